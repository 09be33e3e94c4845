"""Ranking a batch of queries: statistics summed over segments, a plan, then each segment in turn."""

from collections import defaultdict
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from eliteness.errors import ArgumentError
from eliteness.kernels.compiler import Array
from eliteness.kernels.plan import END_OF_QUERY, FIRST_RESULT, FOUND, MAX_WEIGHT, plan_queries
from eliteness.kernels.rank import rank_segment
from eliteness.models import Model, formulas, resolve
from eliteness.search.catalog import Catalog
from eliteness.search.hits import Hits, numbers_of, scores_of
from eliteness.search.queries import Analyzed, Query, analyze
from eliteness.search.scorer import Scorers
from eliteness.search.statistics import NO_DOCUMENTS, Statistics, TermStatistics
from eliteness.search.workspace import USUAL_RESULTS, workspace_for
from eliteness.storage.store import State

# A kernel cannot be interrupted, so batches shrink as the index grows.
_DOCUMENTS_TIMES_QUERIES = 2**28
FEWEST_QUERIES, _MOST_QUERIES, _MOST_WITH_LARGE_CURVES = 16, 1024, 64


class Batch(NamedTuple):
    """Queries whose terms have been looked up. Any model can rank them."""

    queries: Analyzed
    tokens: Array
    """The place of each query's terms among the batch's distinct ones, and END_OF_QUERY."""
    terms: TermStatistics


class Ranking(NamedTuple):
    results: Array
    queries: Array
    """See `eliteness.kernels.plan`."""
    plan: tuple[Array, ...]
    """It holds until this thread ranks again."""


class Searcher:
    """Searches one state. Threads share it without locks: whatever two of them both compute is the same."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.catalog = Catalog(state)
        self.statistics = Statistics(state.parts, self.catalog)
        self.corpus = self.statistics.corpus
        self._scorers = Scorers(self.statistics)
        self._windows = max((part.segment.windows for part in state.parts), default=0)

    @cached_property
    def default_model(self) -> Model:
        return resolve(self.state.model)

    def model(self, model: Model | str | None) -> Model:
        return self.default_model if model is None else resolve(model)

    def batch_size(self, model: Model) -> int:
        most = _MOST_WITH_LARGE_CURVES if formulas.has_term_curves(model) and model.uses_length else _MOST_QUERIES
        return max(min(most, _DOCUMENTS_TIMES_QUERIES // max(self.corpus.documents, 1)), FEWEST_QUERIES)

    def prepare(self, queries: list[Query], relevant: Array = NO_DOCUMENTS) -> Batch:
        return self.prepare_terms(analyze(self.catalog.analyzer, queries), relevant)

    def prepare_terms(self, queries: Analyzed, relevant: Array = NO_DOCUMENTS) -> Batch:
        numbers: dict[str, int] = defaultdict(count().__next__)
        tokens: list[int] = []
        for terms in queries.terms:
            tokens += map(numbers.__getitem__, terms)
            tokens.append(END_OF_QUERY)
        return Batch(queries, np.array(tokens, np.int64), self.statistics.look_up(list(numbers), relevant))

    def rank(self, batch: Batch, k: int, model: Model, among: Array | None = None) -> Ranking:
        (analyzed, amounts), tokens, terms = batch
        parts, frequencies = self.state.parts, terms.frequencies
        if k > USUAL_RESULTS:  # No query has more hits than its terms have documents.
            k = min(k, self.corpus.documents, int(frequencies.sum()))
        workspace = workspace_for(len(tokens), min(max(map(len, analyzed)), len(frequencies)), k, self._windows)
        if not self.corpus.average_length or not terms.names:
            return Ranking(np.zeros(0, np.uint64), np.zeros((len(analyzed) + 1, 4), np.int64), ())

        scorer = self._scorers.of(model)
        weights, tables = scorer.tables_for(terms)
        if among is not None:
            owned = zip(tables, parts, self.catalog.by_segment(among), strict=True)
            tables = [own.only(part, documents) for own, part, documents in owned]
        queries = np.empty((len(analyzed) + 1, 4), np.int64)
        weighing = tokens, amounts, frequencies, weights, model.is_cosine, scorer.repeats_priority
        room = plan_queries(*weighing, k, *workspace.planning, *workspace.plan, queries)
        if room < 0:
            raise ArgumentError(f"the weights of a query under {model} must be finite, and at most {MAX_WEIGHT:g}")
        results = np.empty(room, np.uint64)
        rest = *workspace.plan, queries, *workspace.ranking, results
        for part, first, own, entries in zip(parts, self.catalog.firsts, tables, terms.entries, strict=True):
            segment = part.segment
            layout = segment.postings, segment.window, first, segment.shapes.length_codes
            arguments: tuple[Any, ...] = *layout, entries, *own, *rest, part is parts[-1]
            rank_segment(*arguments)
        return Ranking(results, queries, workspace.plan)

    def search(self, batch: Batch, k: int, model: Model) -> list[Hits]:
        results, queries, _ = self.rank(batch, k, model)
        return [
            Hits(self.catalog, terms, results[start : start + found])
            for terms, (_, start, found, _) in zip(batch.queries.terms, queries.tolist(), strict=False)
        ]

    def score(self, batch: Batch, model: Model, documents: Array) -> Array:
        """The scores of some documents for the batch's one query, whether they match or not."""
        distinct, places = np.unique(documents, return_inverse=True)
        scores = np.zeros(len(distinct), np.float32)
        results, queries, plan = self.rank(batch, max(len(distinct), 1), model, distinct)
        if plan:
            _, _, masses, _ = plan
            scores += masses[0] * formulas.addends(model, self.corpus, self.catalog.lengths(distinct))
            keys = results[queries[0, FIRST_RESULT] : queries[0, FOUND]]
            scores[distinct.searchsorted(numbers_of(keys))] = scores_of(keys)
        return scores[places]
