"""A batch of queries, and what its hits may later want to know of it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from eliteness.analysis.analyzer import spelled
from eliteness.kernels.compiler import Array
from eliteness.kernels.plan import END_OF_QUERY
from eliteness.models import Corpus, Model, formulas
from eliteness.models.top import ratio
from eliteness.search.catalog import Catalog
from eliteness.search.feedback import Rescored
from eliteness.search.matching import Steps
from eliteness.search.queries import Analyzed
from eliteness.search.restriction import Among
from eliteness.search.statistics import TermStatistics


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


class Asked:
    def __init__(self, catalog: Catalog, corpus: Corpus, model: Model, batch: Batch, is_typed: bool = True) -> None:
        self.catalog, self._corpus, self._model, self._is_typed = catalog, corpus, model, is_typed
        self._queries, self._original = batch.queries, batch.original or batch

    def terms(self, query: int) -> tuple[list[str], list[str]]:
        """With and without those that feedback added."""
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
        parts = np.append(formulas.weights(model, terms, corpus) * once, 0)[tokens] * (amounts if len(amounts) else 1)
        is_end = tokens == END_OF_QUERY
        return np.bincount(is_end.cumsum() - is_end, abs(parts))
