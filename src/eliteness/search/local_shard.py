"""The shard whose segments are in this process."""

from itertools import chain
from sys import getsizeof

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.caching import Memo
from eliteness.models import Corpus, Model
from eliteness.query.filters.columns import column_of
from eliteness.query.filters.conditions import Group, Interval, comparisons
from eliteness.query.filters.selection import select
from eliteness.scoring.scorer import Scorer, model_key
from eliteness.scoring.statistics import IndexStatistics, TermWeights
from eliteness.search.collectors import Collector
from eliteness.search.doc_filter import DocFilter
from eliteness.search.execution import Execution
from eliteness.search.fast_path import FastPath
from eliteness.search.shard import Result
from eliteness.search.shard_search import ShardRequest, ShardSearch
from eliteness.storage.reader import IndexReader

_MODELS_KEPT, _FILTERS_KEPT, _MAX_CACHED_FILTER_BYTES = 4, 8, 2**24


class LocalShard:
    """Threads share it without locks, since whatever two of them both compute is the same."""

    min_batch_size = 16

    def __init__(self, reader: IndexReader, corpus: Corpus | None = None) -> None:
        self._reader, self.statistics, self._live = reader, IndexStatistics(reader, corpus), DocFilter(reader)
        self._scorers, self._filters = Memo[Scorer](_MODELS_KEPT), Memo[DocFilter](_FILTERS_KEPT)
        self._executions, self._fast_paths = Memo[Execution](_FILTERS_KEPT), Memo[FastPath](_FILTERS_KEPT)

    def search(self, request: ShardRequest, terms: TermWeights, collector: Collector[Result]) -> Result:
        scorer = self._scorer(request.model, request.field_averages) if request.model else None
        if request.queries.filters:
            # These stay alive until the search is done, even if the cache drops them.
            sources = [self._filter(where).match_sources(False) for where in request.queries.filters]
            request = request._replace(queries=request.queries.with_filters([source.address for source in sources]))
        return collector.collect(
            ShardSearch(request, terms, self._execution(self._filter(request.where), scorer), scorer)
        )

    def fast_path(self, model: Model, where: Group | None) -> FastPath | None:
        if self._reader.analyzer.has_functions or not self.statistics.corpus.average_length:
            return None
        execution = self._execution(self._filter(where), scorer := self._scorer(model))
        if not execution.fits_usual_buffers:
            return None
        return self._fast_paths.get(execution, lambda: FastPath(self.statistics, execution, scorer))

    def filter_documents(self, where: Group, doc_ids: Array) -> Array:
        masks, reader = self._filter(where).masks, self._reader
        by_segment = zip(masks, reader.split_by_segment(doc_ids), reader.doc_bases, strict=True)
        return np.concatenate([listed[mask[listed]] + doc_base for mask, listed, doc_base in by_segment])

    def has_field(self, field: str, kind: str) -> bool:
        return any(len(column_of(leaf.segment, field).within(Interval(kind))) for leaf in self._reader.leaves)

    def field_names(self, field: str) -> set[str]:
        return set().union(*(column_of(leaf.segment, field).names for leaf in self._reader.leaves))

    def _scorer(self, model: Model, field_averages: Array | None = None) -> Scorer:
        return self._scorers.get(model_key(model), lambda: Scorer(model, self.statistics, field_averages))

    def _execution(self, doc_filter: DocFilter, scorer: Scorer | None) -> Execution:
        return self._executions.get((doc_filter, scorer), lambda: Execution(self._reader, doc_filter, scorer))

    def _filter(self, where: Group | None) -> DocFilter:
        if where is None:
            return self._live

        def make() -> DocFilter:
            return DocFilter(self._reader, [select(leaf, where) for leaf in self._reader.leaves])

        intervals = [interval for _, intervals, _ in comparisons(where) for interval in intervals]
        size = sum(map(getsizeof, chain.from_iterable(intervals)))
        return self._filters.get(where, make) if size <= _MAX_CACHED_FILTER_BYTES else make()
