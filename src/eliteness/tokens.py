"""Ranking for those who bring their own tokens."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import count
from typing import Self, TypeAlias, TypeVar

import numpy as np

from eliteness._util.arguments import show
from eliteness.errors import ArgumentError
from eliteness.index import Index, searcher_of
from eliteness.models import Model, resolve
from eliteness.query.plain import Analyzed
from eliteness.results.explanation import Document, break_down
from eliteness.search.asked import Batch

Tokens: TypeAlias = Iterable[Hashable]
_Found = TypeVar("_Found")


class TokenRanker:
    """Tokens are taken as they are, and may be anything hashable. Each stands in an index as a number."""

    def __init__(self, model: Model | str = "bm25") -> None:
        self.model = resolve(model)
        if self.model.field_weighting:
            raise ArgumentError("lists of tokens have no fields: choose bm25, or use an Index")
        if self.model.first_pass_depth:
            raise ArgumentError(
                f"{self.model.name} reads documents in a second pass: choose elite-fast, or use an Index"
            )
        self._fitted: tuple[Index, dict[Hashable, str]] | None = None

    def fit(self, token_lists: Iterable[Tokens]) -> Self:
        """Index these documents, in place of any earlier ones."""
        if isinstance(token_lists, str | bytes) or not isinstance(token_lists, Iterable):
            raise ArgumentError(f"token_lists must be lists of tokens, not {show(token_lists)}")
        words: dict[Hashable, str] = defaultdict(map(str, count()).__next__)
        index = Index(stem=False, stopwords=[], store=False)
        index.add(" ".join(_looked_up(tokens, words.__getitem__)) for tokens in token_lists)
        self._fitted = index, dict(words)
        return self

    def rank(self, query_tokens: Tokens) -> list[tuple[int, float]]:
        """(position, score) for every document, best first, and equal scores in order of position."""
        index, _ = self._state()
        scores = searcher_of(index).score(self._batch(query_tokens), resolve(self.model), np.arange(len(index)))
        order = np.argsort(-scores, kind="stable")
        return list(zip(order.tolist(), scores[order].tolist(), strict=True))

    def score(self, query_tokens: Tokens, doc_tokens: Tokens) -> float:
        """Of any document, by the statistics of the fitted ones. A token that those lack adds nothing."""
        (index, words), batch = self._state(), self._batch(query_tokens)
        counts = Counter(_looked_up(doc_tokens, lambda token: words.get(token) or (token,)))
        tfs = np.array([counts[name] for name in batch.terms.names], np.float64)
        norm = max(float(np.linalg.norm(1 + np.log(list(counts.values())))), 1)
        parts = break_down(searcher_of(index), batch, resolve(self.model), Document(tfs, counts.total(), norm))
        return float(parts.scores.sum() + parts.addend)

    def _state(self) -> tuple[Index, dict[Hashable, str]]:
        if not self._fitted:
            raise ArgumentError("the ranker has no documents yet: call fit first")
        return self._fitted

    def _batch(self, tokens: Tokens) -> Batch:
        index, words = self._state()
        return searcher_of(index).prepare_terms(Analyzed([list(filter(None, _looked_up(tokens, words.get)))]))


def _looked_up(tokens: Tokens, look_up: Callable[[Hashable], _Found]) -> list[_Found]:
    if isinstance(tokens, str | bytes | Mapping) or not isinstance(tokens, Iterable):
        raise ArgumentError(f"expected a list of tokens, not {show(tokens)}")
    try:
        return list(map(look_up, tokens))
    except TypeError as error:
        raise ArgumentError(f"tokens must be hashable, such as strings or integers: {error}") from None
