"""The shard whose segments are in this process."""

from collections.abc import Iterator
from itertools import chain, count
from sys import getsizeof

import numpy as np
from msgspec.structs import astuple

from eliteness._util.arrays import Array
from eliteness._util.caching import Memo
from eliteness.models import Corpus, Model
from eliteness.query.filters.code_tests import CodeTests, compile_filter
from eliteness.query.filters.columns import column_of, names_near
from eliteness.query.filters.conditions import Group, comparisons
from eliteness.query.filters.intervals import has_kind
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
# By then, testing a filter anew for each query has cost about as much as flagging the documents that pass it.
USES_BEFORE_FLAGGING = 8


class LocalShard:
    """Threads share it without locks, since whatever two of them both compute is the same."""

    min_batch_size = 16

    def __init__(self, reader: IndexReader, corpus: Corpus | None = None) -> None:
        self._reader, self.statistics, self._live = reader, IndexStatistics(reader, corpus), DocFilter(reader)
        self._scorers, self._filters = Memo[Scorer](_MODELS_KEPT), Memo[DocFilter](_FILTERS_KEPT)
        self._executions, self._fast_paths = Memo[Execution](_FILTERS_KEPT), Memo[FastPath](_FILTERS_KEPT)
        self._filter_uses = Memo[Iterator[int]](_FILTERS_KEPT)

    def search(self, request: ShardRequest, terms: TermWeights, collector: Collector[Result]) -> Result:
        scorer = self._scorer(request.model, request.field_averages) if request.model else None
        if request.queries.filters:
            # These stay alive until the search is done, even if the cache drops them.
            sources = [self._filter(where).match_sources(False) for where in request.queries.filters]
            request = request._replace(queries=request.queries.with_filters([source.address for source in sources]))
        where, queries = request.where, request.queries
        # The documents of a group of synonyms are listed outside the kernels that apply such tests.
        finds_few = queries.size == 1 and queries.batch.matches_have_terms and not queries.synonyms
        if where is not None and finds_few and (tests := self.code_tests(where)):
            execution = self._execution(self._live, scorer).with_tests(tests)
        else:
            execution = self._execution(self._filter(where), scorer)
        return collector.collect(ShardSearch(request, terms, execution, scorer))

    def code_tests(self, where: Group) -> CodeTests | None:
        uses = self._filter_uses.get(hash(where), count)
        compiled = compile_filter(self._reader.leaves, where) if next(uses) < USES_BEFORE_FLAGGING else None
        return compiled.tests() if compiled else None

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

    def filter_bitmaps(self, where: Group) -> dict[int, Array]:
        bitmaps = (np.packbits(mask, bitorder="little").view(np.uint16) for mask in self._filter(where).masks)
        return dict(zip(self._reader.doc_bases, bitmaps, strict=True))

    def has_field(self, field: str, kind: str) -> bool:
        return any(has_kind(column_of(leaf.segment, field), kind) for leaf in self._reader.leaves)

    def field_names(self, field: str) -> set[str]:
        return set().union(*(names_near(leaf.segment, field) for leaf in self._reader.leaves))

    def _scorer(self, model: Model, field_averages: Array | None = None) -> Scorer:
        return self._scorers.get(model_key(model), lambda: Scorer(model, self.statistics, field_averages))

    def _execution(self, doc_filter: DocFilter, scorer: Scorer | None) -> Execution:
        return self._executions.get((doc_filter, scorer), lambda: Execution(self._reader, doc_filter, scorer))

    def _filter(self, where: Group | None) -> DocFilter:
        if where is None:
            return self._live

        def make() -> DocFilter:
            return DocFilter(self._reader, [select(leaf, where) for leaf in self._reader.leaves])

        intervals = [interval for comparison in comparisons(where) for interval in comparison.intervals]
        size = sum(map(getsizeof, chain.from_iterable(map(astuple, intervals))))
        return self._filters.get(where, make) if size <= _MAX_CACHED_FILTER_BYTES else make()
