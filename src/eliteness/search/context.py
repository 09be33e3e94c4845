"""A prepared batch of queries, and what its hits may later ask about it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeAlias, TypeVar

import numpy as np

from eliteness._util.arrays import Array, ratio
from eliteness._util.caching import Memo, cached_property
from eliteness.analysis.analyzer import Analyzer, display_term
from eliteness.models import Model, formulas
from eliteness.query.encoding import EncodedQueries, encode
from eliteness.query.filters.code_tests import CodeTests
from eliteness.query.plain import Query, analyze
from eliteness.query.tree import SHOULD, BooleanQuery, Clause, QueryTree, TermsQuery, scored_terms, scoring_leaves
from eliteness.rerank.feedback import Rescored
from eliteness.results.lines import LineFinder
from eliteness.scoring.statistics import NO_DOCUMENTS, IndexStatistics, TermStatistics
from eliteness.search.execution import Execution
from eliteness.search.passages import best_passage
from eliteness.search.shard_search import ShardRequest, ShardSearch
from eliteness.storage.reader import IndexReader

WithOperators: TypeAlias = tuple[str, int, Callable[[str, int], QueryTree]]
"""A query's text, its `SearchOptions.template_syntax`, and the function that parses those two."""
QueryText: TypeAlias = str | WithOperators

_Arguments = ParamSpec("_Arguments")
_Answer = TypeVar("_Answer")


class QueryBatch(NamedTuple):
    """Queries with the statistics of their terms. Any model can rank them, until one has rewritten them."""

    trees: list[QueryTree]
    encoded: EncodedQueries
    terms: TermStatistics
    original: "QueryBatch | None" = None
    """The batch of the first pass, if this is one for a second."""
    rescored: Rescored | None = None
    typed: Sequence[Query | None] = ()
    """The queries as the caller gave them, if a caller did."""

    @classmethod
    def of(
        cls,
        statistics: IndexStatistics,
        trees: list[QueryTree],
        relevant: Array = NO_DOCUMENTS,
        is_exhaustive: bool = False,
    ) -> "QueryBatch":
        encoded = encode(trees, is_exhaustive)
        if encoded.needs_forward_index:
            statistics.reader.require_stored("phrases, synonyms of several words and field:word")
        return cls(trees, encoded, statistics.look_up(encoded.terms, relevant))


class BatchContext:
    """The context of a batch's hits, which name their query by its index. `similar` makes queries that nobody typed."""

    def __init__(
        self,
        statistics: IndexStatistics,
        model: Model,
        batch: QueryBatch,
        count: Callable[[QueryTree], int],
        is_typed: bool = True,
    ) -> None:
        self.reader, self._corpus, self._model, self._is_typed = statistics.reader, statistics.corpus, model, is_typed
        self._trees, self._original, self._count = batch.trees, batch.original or batch, count
        self._statistics = statistics
        self._totals: dict[int, int] = {}
        self._line_finders: dict[int, LineFinder] = {}

    def total(self, query: int) -> int:
        if query not in self._totals:
            self._totals[query] = self._count(self._trees[query])
        return self._totals[query]

    def tree(self, query: int) -> QueryTree:
        """Return the query to mark. Feedback loosens phrases into words, so the typed query stands beside its terms."""
        tree, typed = self._trees[query], self._original.trees[query]
        if tree is typed:
            return tree
        added = TermsQuery([term for term, boost in self._added(query) if boost >= 0])
        return BooleanQuery([Clause(SHOULD, typed), Clause(SHOULD, added)])

    def terms(self, query: int) -> tuple[list[str], list[str]]:
        return scored_terms(self._trees[query]), scored_terms(self._original.trees[query])

    def line_finder(self, query: int) -> LineFinder:
        if query not in self._line_finders:
            self._line_finders[query] = LineFinder(self.reader, self.tree(query), self.terms(query)[1], self._idfs)
        return self._line_finders[query]

    @cached_property
    def _idfs(self) -> dict[str, float]:
        terms = self._original.terms
        return dict(zip(terms.names, np.log1p(self._corpus.documents / terms.df).tolist(), strict=True))

    def text(self, query: int) -> str | None:
        typed = self._original.typed[query] if self._original.typed else None
        return " ".join(word for word, weight in typed.items() if weight > 0) if isinstance(typed, Mapping) else typed

    def added_terms(self, query: int) -> dict[str, float]:
        return {display_term(term): boost for term, boost in sorted(self._added(query), key=lambda pair: -pair[1])}

    def _added(self, query: int) -> list[tuple[str, float]]:
        typed = set(self.terms(query)[1] if self._is_typed else ())
        return [
            (term, boost)
            for leaf in scoring_leaves(self._trees[query])
            for term, boost in zip(leaf.terms, leaf.boosts or (), strict=False)
            if isinstance(term, str) and term not in typed
        ]

    def best_passage(self, query: int, doc_id: int) -> tuple[int, int] | None:
        return best_passage(self._statistics, self._model, self._original.trees[query], doc_id)

    def normalize(self, query: int, scores: Array) -> Array:
        gains = np.maximum(scores.astype(np.float64), 0)
        if self._model.is_cosine or not len(scores):
            return np.minimum(gains, 1)
        return ratio(gains, gains + self._usual_scores[query])

    @cached_property
    def _usual_scores(self) -> Array:
        """By query: the score of a document of average length that has each word once, even an unknown one."""
        encoded, terms, model, corpus = self._original.encoded, self._original.terms, self._model, self._corpus
        ones, tokens, boosts = np.ones(len(terms.names)), encoded.batch.tokens, encoded.batch.boosts
        once = formulas.saturations(model, corpus, ones, ones * max(corpus.average_length, 1), *terms.parameters(model))
        by_token = np.append(terms.weights(model) * once, 0)[tokens] * (boosts if len(boosts) else 1)
        return np.bincount(encoded.queries_of_tokens(), abs(by_token))


def _forwarded(
    method: Callable[Concatenate[BatchContext, int, _Arguments], _Answer],
) -> Callable[Concatenate["LazyContext", QueryText, _Arguments], _Answer]:
    def forward(
        self: "LazyContext", query: QueryText, /, *arguments: _Arguments.args, **options: _Arguments.kwargs
    ) -> _Answer:
        context = self._contexts.get(_key_of(query), lambda: self._make_context(query))
        return method(context, 0, *arguments, **options)

    return forward


class LazyContext:
    """The context of hits that keep only their query's text. If more is asked, it makes a batch of that query."""

    reader: IndexReader

    def _make_context(self, query: Any) -> BatchContext:
        raise NotImplementedError

    @cached_property
    def _contexts(self) -> Memo[BatchContext]:
        return Memo(1)

    def text(self, query: QueryText) -> str:
        return query if isinstance(query, str) else query[0]

    added_terms = _forwarded(BatchContext.added_terms)
    best_passage = _forwarded(BatchContext.best_passage)
    line_finder = _forwarded(BatchContext.line_finder)
    normalize = _forwarded(BatchContext.normalize)
    terms = _forwarded(BatchContext.terms)
    total = _forwarded(BatchContext.total)
    tree = _forwarded(BatchContext.tree)


class TextContext(LazyContext):
    """The context of the fast path's hits. A model with one pass needs no batch for most answers.

    `count` returns None for a query that the fast path cannot count. Any `tests` are a filter that the execution lacks.
    """

    def __init__(
        self, statistics: IndexStatistics, model: Model, execution: Execution,
        count: Callable[[Execution, QueryText], int | None], tests: CodeTests | None = None,
    ) -> None:  # fmt: skip
        self.reader, self._statistics, self._model = statistics.reader, statistics, model
        self._untested, self._count, self._tests = execution, count, tests

    def with_tests(self, tests: CodeTests) -> "TextContext":
        return TextContext(self._statistics, self._model, self._untested, self._count, tests)

    @cached_property
    def _execution(self) -> Execution:
        return self._untested.with_tests(self._tests) if self._tests else self._untested

    def _make_context(self, query: QueryText) -> BatchContext:
        batch = QueryBatch.of(self._statistics, [self.tree(query)])
        return BatchContext(self._statistics, self._model, batch, partial(_count, self._statistics, self._execution))

    def tree(self, query: QueryText, /) -> QueryTree:
        return tree_of(self.reader.analyzer, query)

    def terms(self, query: QueryText, /) -> tuple[list[str], list[str]]:
        terms = self.reader.analyzer.query_terms(query)[0] if isinstance(query, str) else scored_terms(self.tree(query))
        return terms, terms

    def added_terms(self, query: QueryText, /) -> dict[str, float]:
        return {}

    def best_passage(self, query: QueryText, /, doc_id: int) -> None:
        """A model with one pass scores no passages."""

    @cached_property
    def _totals(self) -> Memo[int | None]:
        return Memo(1)

    def total(self, query: QueryText, /) -> int:
        total = self._totals.get(_key_of(query), lambda: self._count(self._execution, query))
        return super().total(query) if total is None else total


def tree_of(analyzer: Analyzer, query: QueryText) -> QueryTree:
    return analyze(analyzer, query) if isinstance(query, str) else query[2](query[0], query[1])


def _key_of(query: QueryText) -> Hashable:
    """A cache that kept the parser would keep its searcher, in a cycle."""
    return query if isinstance(query, str) else query[:2]


def _count(statistics: IndexStatistics, execution: Execution, query: QueryTree) -> int:
    batch = QueryBatch.of(statistics, [query], is_exhaustive=True)
    return int(ShardSearch(ShardRequest(batch.encoded, None), batch.terms, execution, None).counts()[0])
