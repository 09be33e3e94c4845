"""Running batches of queries on this process's segments, under one model and one filter."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.search import structs
from eliteness.kernels.search.driver import search_terms
from eliteness.kernels.search.plan import PlanOptions
from eliteness.kernels.search.segments import search_segments
from eliteness.kernels.search.structs import Batch, CollectorArrays, ModelParameters, Scratch, Segments
from eliteness.query.encoding import EncodedQueries
from eliteness.query.filters.code_tests import CodeTests
from eliteness.scoring.plan import illegal_weights
from eliteness.scoring.scorer import Scorer
from eliteness.scoring.statistics import TermWeights
from eliteness.scoring.tables import NO_FLOATS
from eliteness.search import scratch
from eliteness.search.doc_filter import DocFilter
from eliteness.search.scratch import USUAL, Capacity
from eliteness.storage.reader import IndexReader
from eliteness.strings import NO_STRINGS

_idle_buffers: list[Packed[Scratch]] = []


@cache
def _no_model() -> Packed[ModelParameters]:
    return Packed(ModelParameters, [ModelParameters(PlanOptions(False, 0, 0), NO_STRINGS, NO_FLOATS, 0)])


class Task(NamedTuple):
    """One attempt to run a batch."""

    segments: Segments
    buffers: Packed[Scratch]
    batch: Batch
    terms: TermWeights
    collector: CollectorArrays


class Execution:
    """Without a scorer, it serves only collectors that need no scores."""

    def __init__(self, reader: IndexReader, doc_filter: DocFilter, scorer: Scorer | None) -> None:
        self.reader, self._filter, self._scorer = reader, doc_filter, scorer
        self._scored = doc_filter.apply(scorer.tables) if scorer else None
        scored_address = self._scored.address if self._scored else 0
        self.segments = Segments(len(reader.leaves), reader.dictionaries.address, scored_address, 0)
        self._matching: dict[bool, Segments] = {}
        self._windows = max((leaf.segment.window_count for leaf in reader.leaves), default=0)
        self.fits_usual_buffers = self._windows <= USUAL.windows

    def with_tests(self, tests: CodeTests) -> "Execution":
        """Return an execution that shares this one's tables, and tests a filter on the documents that it finds."""
        tested, (size, dictionaries, scored, _, _) = object.__new__(Execution), self.segments
        segments = Segments(size, dictionaries, scored, 0, tests.words)
        vars(tested).update(vars(self), segments=segments, _matching={}, _tested_columns=tests.columns)
        return tested

    def matching_segments(self, needs_forward_index: bool) -> Segments:
        """Return the segments with what clauses are matched against."""
        if needs_forward_index not in self._matching:
            address = self._filter.match_sources(needs_forward_index).address
            self._matching[needs_forward_index] = self.segments._replace(match_sources=address)
        return self._matching[needs_forward_index]

    def run(
        self, queries: EncodedQueries, terms: TermWeights, collector: CollectorArrays, caches_weights: bool
    ) -> None:
        """Fill the collector. With `caches_weights`, `terms` is consulted only for weights that are not yet known."""
        segments, status = self.segments, structs.NEEDS_LARGER_BUFFERS
        if len(queries.batch.clauses.rows) or len(collector.doc_ids):
            segments = self.matching_segments(queries.needs_forward_index)
        try:
            buffers = _idle_buffers.pop()
        except IndexError:
            buffers = scratch.allocate()
        search = self._search_with_cache
        if self._scorer and collector.kind <= structs.SCORES and (queries.synonyms or not caches_weights):
            search = partial(self._weigh_and_search, skipped=list(queries.synonyms))
        if self.fits_usual_buffers and collector.k <= USUAL.k:
            status = search(Task(segments, buffers, queries.batch, terms, collector))
        if status == structs.NEEDS_LARGER_BUFFERS:
            larger = scratch.allocate(self._capacity_for(queries, collector.k), buffers)
            status = search(Task(segments, larger, queries.batch, terms, collector))
        _idle_buffers.append(buffers)  # After an exception they are dropped, since they may not be clean.
        if status == structs.ILLEGAL_WEIGHTS and self._scorer:
            raise illegal_weights(self._scorer.model)
        if status <= structs.DAMAGED:
            self.reader.leaves[structs.DAMAGED - status].report_damaged_postings()
        assert status == structs.DONE

    @property
    def excluded(self) -> list[Array]:
        """For each segment, a bitmap of the documents that are deleted or filtered out."""
        return [source.excluded for source in self._filter.match_sources(False).rows]

    def _search_with_cache(self, task: Task) -> int:
        (segments, buffers, batch, _, collector), model = task, self._scorer.parameters if self._scorer else _no_model()
        status = search_terms.native(segments, model.address, buffers.address, batch, collector)
        return self.supply_weights(task) if status == structs.NEEDS_WEIGHTS else status

    def supply_weights(self, task: Task) -> int:
        """Finish a search whose kernel has found that it cannot work out a weight."""
        return self._weigh_and_search(task, caches_weights=True)

    def _weigh_and_search(self, task: Task, caches_weights: bool = False, skipped: Sequence[int] = ()) -> int:
        assert self._scorer
        (segments, buffers, batch, terms, collector), model = task, self._scorer.parameters
        weighted = self._scorer.weigh(terms, skipped)
        if caches_weights:
            self._scorer.cache_by_term(weighted, buffers.address)
        return search_segments.native(segments, model.address, buffers.address, batch, weighted, collector)

    def _capacity_for(self, queries: EncodedQueries, k: int) -> Capacity:
        batch, term_count = queries.batch, len(queries.terms)
        prefixes = self._scorer.parameters.rows[0].field_prefixes if self._scorer else NO_STRINGS
        columns, longest = len(prefixes.offsets), np.bincount(queries.queries_of_tokens()).max()
        return Capacity(
            tokens=columns * max(len(batch.tokens), term_count * max(self.segments.size, 1)),
            term_bytes=len(batch.terms.data) + term_count * len(prefixes.data),
            clauses=max(len(batch.clauses.rows), len(batch.clauses.tokens)),
            query_terms=columns * min(longest, term_count),
            k=k,
            windows=self._windows,
            documents=max(leaf.segment.padded_size for leaf in self.reader.leaves),
            depth=max(batch.clauses.depth, 1),
        )
