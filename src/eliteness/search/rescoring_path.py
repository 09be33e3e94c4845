"""The fast path of a model that rescores the hits of a first pass.

A batch is rescored in one call. A query that needs a second pass is then searched for again, by itself.
"""

from collections.abc import Callable, Sequence
from weakref import WeakMethod

from eliteness.kernels.rescoring.driver import FINAL
from eliteness.kernels.topk.merge import COUNT
from eliteness.models import Model
from eliteness.query.arrangement import Arrangement
from eliteness.query.filters.conditions import Group
from eliteness.rerank.rescorer import Rescorer
from eliteness.rerank.scratch import MAX_SECOND_PASS_K
from eliteness.results.hits import Hits
from eliteness.scoring.top_docs import TopDocs
from eliteness.search.context import BatchContext, LazyContext
from eliteness.search.fast_path import FastPath
from eliteness.search.parallel import with_the_rest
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
        if arrangement or not 0 < k <= end <= MAX_SECOND_PASS_K:
            return None
        if not (found := self._first_pass.search_and_rescore(encode(query), 1, end, self._rescorer)):
            return None
        hits, rows = found
        if rows.item(FINAL) < end:
            return None
        return Hits(self._context(), query, hits[offset : min(end, rows.item(COUNT))])

    def search_template(self, *_: object) -> None:
        """Operators take the general path."""

    search_variants = search_template

    def search_many(self, queries: list[str], k: int, general_path: Callable[[list[str]], list[Hits]]) -> list[Hits]:
        if k > MAX_SECOND_PASS_K:
            return general_path(queries)
        together = self._search_together(queries, k) if k <= self._rescorer.depth else [None] * len(queries)
        found = [
            self.search(query, k, 0) if hits is None else hits for query, hits in zip(queries, together, strict=True)
        ]
        return with_the_rest(queries, found, general_path)

    def _search_together(self, queries: list[str], k: int) -> Sequence[Hits | None]:
        """Return the hits of the queries that need no second pass."""
        found = self._first_pass.search_and_rescore(encode("\0".join(queries)), len(queries), k, self._rescorer)
        if not found:
            return [None] * len(queries)
        top, context = TopDocs(*found), self._context()
        by_query = zip(queries, top.split(), top.rows[:, FINAL].tolist(), strict=True)
        return [Hits(context, query, hits[:k]) if final >= k else None for query, hits, final in by_query]
