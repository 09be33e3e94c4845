"""Collectors, which say what a search gathers for each query, and how the answers of several shards make one."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels.search import structs
from eliteness.kernels.text.query_analysis import END_OF_QUERY
from eliteness.kernels.topk.merge import THRESHOLD
from eliteness.query.encoding import EncodedQueries
from eliteness.scoring import top_docs
from eliteness.scoring.statistics import TermWeights
from eliteness.scoring.top_docs import TopDocs, scores_of, thresholds_at

_Result = TypeVar("_Result")

# Up to this k, each query gets an array of k hits, however few documents it may match.
MAX_SHALLOW_K = 2048
# From this k on, each shard is first asked for its likely share of the hits, with some to spare.
_DEEP, _SHARE_FACTOR, _SHARE_MARGIN = 100, 1.2, 10
_OUT_OF_REACH = thresholds_at(np.array([np.finfo(np.float32).max]))


class Collector(Protocol[_Result]):
    def start(self, queries: EncodedQueries, terms: TermWeights) -> structs.CollectorArrays:
        """Return the arrays that the kernels fill."""

    def finish(self, filled: structs.CollectorArrays) -> _Result:
        """Return the result that those arrays hold."""

    def gather(self, search: Callable[["Collector[_Result]"], list[_Result]], shard_count: int) -> _Result:
        """Return the result for a whole index, given a function that runs a collector on each of its shards."""


class Count:
    """Counts each query's matches. It needs no model, but every query must have a required clause."""

    def start(self, queries: EncodedQueries, terms: TermWeights) -> structs.CollectorArrays:
        return structs.CollectorArrays(structs.COUNT_ONLY, 0, TopDocs.allocate(queries.size))

    def finish(self, filled: structs.CollectorArrays) -> Array:
        return TopDocs(*filled.lists).counts

    def gather(self, search: Callable[[Collector[Array]], list[Array]], shard_count: int) -> Array:
        return np.asarray(np.sum(search(self), axis=0))


class TopK(NamedTuple):
    """Keeps each query's best k hits. `thresholds` has, for each query, a key that a hit must reach."""

    k: int
    thresholds: Array | None = None

    def start(self, queries: EncodedQueries, terms: TermWeights) -> structs.CollectorArrays:
        k, size = self.k, self.k * queries.size
        if k > MAX_SHALLOW_K:  # No query has more hits than its terms have postings.
            tokens = queries.batch.tokens
            k = min(k, int(terms.doc_freqs.sum()))
            size = min(k * queries.size, int(terms.doc_freqs[tokens[tokens != END_OF_QUERY]].sum()))
        top = TopDocs.allocate(queries.size, size)
        if self.thresholds is not None:
            top.rows[:, THRESHOLD] = self.thresholds
        return structs.CollectorArrays(structs.TOP_K, k, top)

    def finish(self, filled: structs.CollectorArrays) -> TopDocs:
        return TopDocs(*filled.lists)

    def gather(self, search: Callable[[Collector[TopDocs]], list[TopDocs]], shard_count: int) -> TopDocs:
        """Merge the shards' hits. A deep ranking is much dearer than a share of it, so shares are asked for first."""
        k = self.k
        share = min(k, int(_SHARE_FACTOR * k / shard_count) + _SHARE_MARGIN) if k >= _DEEP else k
        answers = search(self._replace(k=share))
        hits, starts, counts = _stack(answers)
        top = top_docs.merge(hits, starts, counts, k)
        if share == k or not (is_cut := counts == share).any():
            return top

        kth_scores, is_full = np.full(len(top.rows), -np.inf, np.float32), top.counts == k
        kth_scores[is_full] = scores_of(top.hits)[top.starts[is_full] + k - 1]
        is_unsure = (is_cut & (scores_of(hits)[starts + counts - 1] >= kth_scores)).any(axis=0)
        if not is_unsure.any():
            return top
        thresholds = np.where(is_unsure, thresholds_at(kth_scores), _OUT_OF_REACH)
        hits, starts, counts = _stack(answers + search(self._replace(thresholds=thresholds)))
        counts[:shard_count, is_unsure] = counts[shard_count:, ~is_unsure] = 0
        return top_docs.merge(hits, starts, counts, k)


def _stack(answers: list[TopDocs]) -> tuple[Array, Array, Array]:
    """Return all the hits and, by answer and query, where they start and how many they are."""
    bases = np.cumsum([0, *(len(top.hits) for top in answers[:-1])])
    starts, counts = np.array([top.starts for top in answers]), np.array([top.counts for top in answers])
    return np.concatenate([top.hits for top in answers]), starts + bases[:, None], counts
