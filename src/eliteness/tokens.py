"""`TokenRanker`, which ranks documents that are already lists of tokens."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import count
from typing import Self, TypeAlias, TypeVar

import numpy as np

from eliteness._util.arguments import show
from eliteness.errors import ArgumentError
from eliteness.index import Index, searcher_of
from eliteness.models import Model, resolve
from eliteness.query.tree import TermsQuery
from eliteness.search.context import QueryBatch
from eliteness.search.explain import Document, break_down

Tokens: TypeAlias = Iterable[Hashable]
_Mapped = TypeVar("_Mapped")


class TokenRanker:
    """Rank documents that are already lists of tokens.

    Tokens may be anything hashable, and are taken as they are, with no analysis.

    Args:
        model: A model or its spec. It must have one pass, and not be `bm25f`.

    Raises:
        ArgumentError: The model needs fields or a second pass.

    Example:
        >>> ranker = TokenRanker("bm25").fit([["New York", "tea"], ["york"]])
        >>> [position for position, score in ranker.rank(["york"])]
        [1, 0]
        >>> round(ranker.score(["tea"], ["tea", "tea", "cake"]), 3)
        0.749
    """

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
        """Index documents, in place of any earlier ones.

        Args:
            token_lists: The tokens of each document.

        Returns:
            This ranker.

        Raises:
            ArgumentError: A document is not a list of hashable tokens.
        """
        if isinstance(token_lists, str | bytes) or not isinstance(token_lists, Iterable):
            raise ArgumentError(f"token_lists must be lists of tokens, not {show(token_lists)}")
        # Each distinct token is indexed as a number, which analysis leaves unchanged.
        words: dict[Hashable, str] = defaultdict(map(str, count()).__next__)
        index = Index(stem=False, stopwords=[], store=False)
        index.add(" ".join(_map_tokens(tokens, words.__getitem__)) for tokens in token_lists)
        self._fitted = index, dict(words)
        return self

    def rank(self, query_tokens: Tokens) -> list[tuple[int, float]]:
        """Rank all the fitted documents, including those that do not match.

        Args:
            query_tokens: The tokens of the query.

        Returns:
            A `(position, score)` pair for every document, best first. Equal scores come in order of position.

        Raises:
            ArgumentError: `fit` has not been called.
        """
        index, _ = self._require_fitted()
        scores = searcher_of(index).score(self._batch(query_tokens), resolve(self.model), np.arange(len(index)))
        order = np.argsort(-scores, kind="stable")
        return list(zip(order.tolist(), scores[order].tolist(), strict=True))

    def score(self, query_tokens: Tokens, doc_tokens: Tokens) -> float:
        """Score any document, by the statistics of the fitted ones.

        Args:
            query_tokens: The tokens of the query. One that no fitted document has adds nothing.
            doc_tokens: The tokens of the document.

        Returns:
            The score.

        Raises:
            ArgumentError: `fit` has not been called.
        """
        (index, words), batch = self._require_fitted(), self._batch(query_tokens)
        # An unknown token still adds to the length and the norm. The tuple keeps it apart from the known words.
        counts = Counter(_map_tokens(doc_tokens, lambda token: words.get(token) or (token,)))
        tfs = np.array([counts[name] for name in batch.terms.names], np.float64)
        norm = max(float(np.linalg.norm(1 + np.log(list(counts.values())))), 1)
        breakdown = break_down(searcher_of(index), batch, resolve(self.model), Document(tfs, counts.total(), norm))
        return float(breakdown.scores.sum() + breakdown.addend)

    def _require_fitted(self) -> tuple[Index, dict[Hashable, str]]:
        if not self._fitted:
            raise ArgumentError("the ranker has no documents yet: call fit first")
        return self._fitted

    def _batch(self, tokens: Tokens) -> QueryBatch:
        index, words = self._require_fitted()
        query = TermsQuery(list(filter(None, _map_tokens(tokens, words.get))))
        return QueryBatch.of(searcher_of(index).statistics, [query])


def _map_tokens(tokens: Tokens, look_up: Callable[[Hashable], _Mapped]) -> list[_Mapped]:
    if isinstance(tokens, str | bytes | Mapping) or not isinstance(tokens, Iterable):
        raise ArgumentError(f"expected a list of tokens, not {show(tokens)}")
    try:
        return list(map(look_up, tokens))
    except TypeError as error:
        raise ArgumentError(f"tokens must be hashable, such as strings or integers: {error}") from None
