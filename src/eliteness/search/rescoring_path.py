"""The fast path of a model that rescores the hits of a first pass.

It answers a query if the hits that are wanted are all among the rescored ones, which no second pass could change.
"""

from collections.abc import Callable
from weakref import WeakMethod

from eliteness.kernels.rescoring.driver import FINAL
from eliteness.kernels.topk.merge import COUNT
from eliteness.models import Model
from eliteness.query.arrangement import Arrangement
from eliteness.query.filters.conditions import Group
from eliteness.rerank.rescorer import Rescorer
from eliteness.results.hits import Hits
from eliteness.scoring.top_docs import TopDocs
from eliteness.search.context import BatchContext, LazyContext
from eliteness.search.fast_path import FastPath
from eliteness.storage.reader import IndexReader
from eliteness.strings import encode

MakeContext = Callable[[str, Model, Group | None], BatchContext]


class RescoredContext(LazyContext):
    """If more is asked of its hits than their ids and scores, the query takes the general path."""

    def __init__(self, reader: IndexReader, make: MakeContext, model: Model, where: Group | None) -> None:
        self.reader, self._make, self._model, self._where = reader, make, model, where

    def _make_context(self, query: str) -> BatchContext:
        return self._make(query, self._model, self._where)


class RescoringPath:
    """Searches for plain text under one model and one filter. Its methods are those of `FastPath`."""

    def __init__(
        self, reader: IndexReader, first_pass: FastPath, rescorer: Rescorer,
        make_context: MakeContext, model: Model, where: Group | None,
    ) -> None:  # fmt: skip
        self._reader, self._first_pass, self._rescorer = reader, first_pass, rescorer
        self._model, self._where = model, where
        # The searcher keeps this path, and a cycle would keep the searcher's files open.
        self._make_context = WeakMethod(make_context)

    def _context(self) -> RescoredContext:
        make = self._make_context()
        assert make
        return RescoredContext(self._reader, make, self._model, self._where)

    def search(self, query: str, k: int, offset: int, arrangement: Arrangement | None = None) -> Hits | None:
        end = k + offset
        if arrangement or not 0 < k <= end <= self._rescorer.depth:
            return None
        if not (found := self._first_pass.search_and_rescore(encode(query), 1, self._rescorer)):
            return None
        hits, rows = found
        if rows.item(FINAL) < end:
            return None
        return Hits(self._context(), query, hits[offset : min(end, rows.item(COUNT))])

    def search_template(self, *_: object) -> None:
        """Operators take the general path."""

    search_prefix = search_template

    def search_many(self, queries: list[str], k: int, general_path: Callable[[list[str]], list[Hits]]) -> list[Hits]:
        if k > self._rescorer.depth:
            return general_path(queries)
        if not (found := self._first_pass.search_and_rescore(encode("\0".join(queries)), len(queries), self._rescorer)):
            return general_path(queries)
        top = TopDocs(*found)
        are_final = (top.rows[:, FINAL] >= k).tolist()
        others = [query for query, is_final in zip(queries, are_final, strict=True) if not is_final]
        context, other_hits = self._context(), iter(general_path(others) if others else ())
        return [
            Hits(context, query, hits[:k]) if is_final else next(other_hits)
            for query, hits, is_final in zip(queries, top.split(), are_final, strict=True)
        ]
