"""Collectors, which say what a search gathers for each query, and how the answers of several shards make one."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from eliteness._util.arrays import Array
from eliteness.scoring import top_docs
from eliteness.scoring.top_docs import TopDocs, scores_of, thresholds_at
from eliteness.search.shard_search import ShardSearch

_Result = TypeVar("_Result")

# From this k on, each shard is first asked for its likely share of the hits, with some to spare.
_DEEP, _SHARE_FACTOR, _SHARE_MARGIN = 100, 1.2, 10
_OUT_OF_REACH = thresholds_at(np.array([np.finfo(np.float32).max]))


class Collector(Protocol[_Result]):
    def collect(self, search: ShardSearch) -> _Result:
        """Return the result for one shard."""

    def gather(self, search: Callable[["Collector[_Result]"], list[_Result]], shard_count: int) -> _Result:
        """Return the result for a whole index, given a function that runs a collector on each of its shards."""


class Count:
    """Counts each query's matches."""

    def collect(self, search: ShardSearch) -> Array:
        return search.counts()

    def gather(self, search: Callable[[Collector[Array]], list[Array]], shard_count: int) -> Array:
        return np.asarray(np.sum(search(self), axis=0))


class Scores(NamedTuple):
    """Scores some ascending documents for one query."""

    doc_ids: Array

    def collect(self, search: ShardSearch) -> Array:
        reader, scores = search.reader, np.zeros(len(self.doc_ids), np.float32)
        by_segment = map(np.add, reader.split_by_segment(self.doc_ids), reader.doc_bases)
        doc_ids = np.concatenate([self.doc_ids[:0], *by_segment])
        scores[self.doc_ids.searchsorted(doc_ids)] = search.scores(doc_ids)
        return scores

    def gather(self, search: Callable[[Collector[Array]], list[Array]], shard_count: int) -> Array:
        return np.asarray(np.sum(search(self), axis=0))


class TopK(NamedTuple):
    """Keeps each query's best k hits. `thresholds` has, for each query, a key below which hits may be left out."""

    k: int
    thresholds: Array | None = None

    def collect(self, search: ShardSearch) -> TopDocs:
        return search.top_docs(self.k, self.thresholds)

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
