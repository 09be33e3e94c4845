"""The shard interface on Ray. The terms are weighed here, and each actor searches its own segments with those weights.

The functions that take a `LocalShard` run on the actors.
"""

from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from eliteness._util.arrays import Array
from eliteness.cluster.client import Actors, ShardClient
from eliteness.models import Model
from eliteness.query.filters.conditions import Group
from eliteness.scoring.histograms import BinCounts, LengthBuckets
from eliteness.scoring.postings import TermPostings
from eliteness.scoring.statistics import IndexStatistics, Sums, TermWeights, corpus_of
from eliteness.search.collectors import Collector
from eliteness.search.local_shard import LocalShard
from eliteness.search.shard import Result
from eliteness.search.shard_search import ShardRequest
from eliteness.storage.reader import IndexReader

_CACHED_TERMS = 2**18


class RayShard:
    """All the shards of one snapshot, as one."""

    min_batch_size = 512  # A round trip costs about as much as ten queries.

    def __init__(self, actors: Actors, reader: IndexReader) -> None:
        self._client = ShardClient(actors, reader, corpus_of(reader))
        self.statistics = IndexStatistics(reader, sums=_RemoteSums(self._client))

    def search(self, request: ShardRequest, terms: TermWeights, collector: Collector[Result]) -> Result:
        weights = _Weights(np.zeros(0), 0, [])
        if model := request.model:
            parameters = terms.parameters(model) if model.has_term_curves else []
            weights = _Weights(terms.doc_freqs, terms.relevant, [terms.weights(model), *parameters])
            averages = self.statistics.field_averages if model.field_weighting else None
            request = request._replace(caches_weights=False, field_averages=averages)
        client = self._client
        return collector.gather(lambda sent: client.ask(_search, request, weights, sent), client.shard_count)

    def filter_documents(self, where: Group, doc_ids: Array) -> Array:
        return np.sort(np.concatenate(self._client.ask(LocalShard.filter_documents, where, doc_ids)))

    def filter_bitmaps(self, where: Group) -> dict[int, Array]:
        return dict(chain.from_iterable(map(dict.items, self._client.ask(LocalShard.filter_bitmaps, where))))

    def has_field(self, field: str, kind: str) -> bool:
        return any(self._client.ask(LocalShard.has_field, field, kind))

    def field_names(self, field: str) -> set[str]:
        return set().union(*self._client.ask(LocalShard.field_names, field))

    def code_tests(self, where: Group) -> None:
        return None

    def fast_path(self, model: Model, where: Group | None) -> None:
        return None


class _RemoteSums(Sums):
    """Sums over the actors. Postings are opened in this process only to explain a score or to fit by length."""

    are_local = False

    def __init__(self, client: ShardClient) -> None:
        self._client, self._needs_totals, self._cache = client, False, dict[str, list[float]]()

    def doc_freqs(self, postings: TermPostings) -> Array:
        return self._frequencies(postings.names, 0)

    def total_term_freqs(self, postings: TermPostings) -> Array:
        self._needs_totals = True  # From now on they come with the doc freqs, which saves a round trip.
        return self._frequencies(postings.names, 1)

    def _frequencies(self, names: list[str], column: int) -> Array:
        cache = self._cache = self._cache if len(self._cache) < _CACHED_TERMS else {}
        found = {name: row for name in names if len(row := cache.get(name, [])) > column}
        if new := [name for name in names if name not in found]:
            width = 1 + self._needs_totals
            totals = sum(self._client.ask(_frequencies, new, width > 1), np.zeros((width, len(new))))
            found.update(zip(new, totals.T.tolist(), strict=True))
            cache.update(found)
        return np.array([found[name][column] for name in names], np.float64)

    def bin_counts(self, postings: TermPostings, buckets: LengthBuckets) -> list[BinCounts]:
        if buckets.uses_length:
            return super().bin_counts(postings, buckets)
        return list(chain.from_iterable(self._client.ask(_tf_counts, postings.names)))

    def field_totals(self, reader: IndexReader) -> Array:
        return np.asarray(sum(self._client.ask(_field_totals)))


class _Weights(NamedTuple):
    doc_freqs: Array
    relevant: int
    values: list[Array]
    """The terms' weights, and then their parameters."""


class _ReceivedWeights:
    """An actor's `TermWeights`: its own postings, with the whole index's weights."""

    def __init__(self, postings: TermPostings, weights: _Weights) -> None:
        self.postings, (self.doc_freqs, self.relevant, self._values) = postings, weights

    def weights(self, model: Model) -> Array:
        return self._values[0]

    def parameters(self, model: Model) -> list[Array]:
        return self._values[1:]

    def take(self, indexes: Array) -> Self:
        weights = _Weights(self.doc_freqs[indexes], self.relevant, [values[indexes] for values in self._values])
        return type(self)(self.postings.take(indexes), weights)


def _search(shard: LocalShard, request: ShardRequest, weights: _Weights, collector: Collector[Result]) -> Result:
    postings = TermPostings(shard.statistics.reader, request.queries.terms)
    return shard.search(request, _ReceivedWeights(postings, weights), collector)


def _frequencies(shard: LocalShard, names: list[str], with_totals: bool) -> Array:
    postings = TermPostings(shard.statistics.reader, names)
    return np.array([postings.doc_freqs, postings.total_term_freqs()] if with_totals else [postings.doc_freqs])


def _tf_counts(shard: LocalShard, names: list[str]) -> list[BinCounts]:
    return shard.statistics.by_tf.count(TermPostings(shard.statistics.reader, names).infos)


def _field_totals(shard: LocalShard) -> Array:
    return shard.statistics.sums.field_totals(shard.statistics.reader)
