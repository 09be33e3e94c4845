"""A batch of queries, and what its hits may later want to know of it."""

from collections import defaultdict
from itertools import count
from typing import Any, NamedTuple, Protocol

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness.analysis.analyzer import spelled
from eliteness.kernels.plan import END_OF_QUERY
from eliteness.models import Corpus, Model, formulas
from eliteness.models.top import ratio
from eliteness.query.parser import Step
from eliteness.query.plain import Analyzed, analyze
from eliteness.rerank.feedback import Rescored
from eliteness.scoring.statistics import NO_DOCUMENTS, Statistics, TermStatistics
from eliteness.search.matching import Steps
from eliteness.search.restriction import Among
from eliteness.storage.reader import IndexReader


class Batch(NamedTuple):
    """Queries whose terms have been looked up. Any model can rank them, until one has refined them."""

    queries: Analyzed
    tokens: Array
    """The place of each query's terms among the batch's distinct ones, and END_OF_QUERY."""
    terms: TermStatistics
    steps: Steps | None
    original: "Batch | None" = None
    """This and the rest are what a first pass leaves."""
    rescored: Rescored | None = None
    among: list[Among] | None = None


def batch_of(
    statistics: Statistics, queries: Analyzed, relevant: Array = NO_DOCUMENTS, steps: list[list[Step]] | None = None
) -> Batch:
    numbers: dict[str, int] = defaultdict(count().__next__)
    tokens: list[int] = []
    for terms in queries.terms:
        tokens += map(numbers.__getitem__, terms)
        tokens.append(END_OF_QUERY)
    planned = Steps.of(steps, queries.terms, numbers.__getitem__) if steps else None
    if planned and planned.needs_word_order:
        statistics.reader.require_stored("phrases and field:word")
    return Batch(queries, np.array(tokens, np.int64), statistics.look_up(list(numbers), relevant), planned)


class Asked(Protocol):
    """`query` is whatever tells this which of its queries is meant."""

    reader: IndexReader

    def terms(self, query: Any) -> tuple[list[str], list[str]]:
        """With and without those that feedback added."""

    def added_terms(self, query: Any) -> dict[str, float]: ...

    def normalize(self, query: Any, scores: Array) -> Array: ...


class AskedInBatch:
    def __init__(self, reader: IndexReader, corpus: Corpus, model: Model, batch: Batch, is_typed: bool = True) -> None:
        self.reader, self._corpus, self._model, self._is_typed = reader, corpus, model, is_typed
        self._queries, self._original = batch.queries, batch.original or batch

    def terms(self, query: int) -> tuple[list[str], list[str]]:
        return self._queries.terms[query], self._original.queries.terms[query]

    def added_terms(self, query: int) -> dict[str, float]:
        if self._queries is self._original.queries and self._is_typed:
            return {}
        (terms, amounts), typed = self._queries, set(self._original.queries.terms[query] if self._is_typed else ())
        first = sum(map(len, terms[:query])) + query
        added = [(spelled(term), amounts.item(at)) for at, term in enumerate(terms[query], first) if term not in typed]
        return dict(sorted(added, key=lambda pair: -pair[1]))

    def normalize(self, query: int, scores: Array) -> Array:
        gains = np.maximum(scores.astype(np.float64), 0)
        if self._model.is_cosine or not len(scores):
            return np.minimum(gains, 1)
        return ratio(gains, gains + self._usual_scores[query])

    @cached_property
    def _usual_scores(self) -> Array:
        """Of a document of average length that has each word once, even a word that no document has."""
        (_, amounts), tokens, terms = self._original[:3]
        model, corpus, ones = self._model, self._corpus, np.ones(len(terms.names))
        of_term = formulas.term_parameters(model, terms, corpus)
        once = formulas.saturations(model, corpus, ones, ones * max(corpus.average_length, 1), *of_term)
        leaves = np.append(formulas.weights(model, terms, corpus) * once, 0)[tokens] * (amounts if len(amounts) else 1)
        is_end = tokens == END_OF_QUERY
        return np.bincount(is_end.cumsum() - is_end, abs(leaves))


class AskedAgain:
    """For queries of which only the text was kept."""

    def __init__(self, statistics: Statistics, model: Model) -> None:
        self.reader, self._statistics, self._model = statistics.reader, statistics, model
        self._last: tuple[str, AskedInBatch] | None = None

    def terms(self, query: str) -> tuple[list[str], list[str]]:
        return (terms := self.reader.analyzer.query_terms(query)), terms

    def added_terms(self, query: str) -> dict[str, float]:
        return {}

    def normalize(self, query: str, scores: Array) -> Array:
        if not (last := self._last) or last[0] is not query:
            batch = batch_of(self._statistics, analyze(self.reader.analyzer, [query]))
            last = self._last = query, AskedInBatch(self.reader, self._statistics.corpus, self._model, batch)
        return last[1].normalize(0, scores)
