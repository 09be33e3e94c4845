"""The best hits of a batch of queries, as arrays."""

import numpy as np
from numpy.typing import NDArray

from eliteness._util.arrays import Array, offsets_of, ranges, sizes_of
from eliteness.kernels.topk.keys import RADIX
from eliteness.kernels.topk.merge import COUNT, ROW_COLUMNS, START, HitLists, merge_lists, merge_rescored


def scores_of(hits: Array) -> NDArray[np.float32]:
    return hits.view(np.float32)[1::2]


def doc_ids_of(hits: Array) -> Array:
    return ~hits.astype(np.uint32)


def thresholds_at(scores: Array) -> Array:
    """Return keys that every document with such a score reaches. Only a positive score makes one."""
    keys = (scores.view(np.uint32).astype(np.uint64) | np.uint64(2**31)) << np.uint64(32)
    return np.where(scores > 0, keys.view(np.int64), 0)


class TopDocs(HitLists):
    __slots__ = ()

    @classmethod
    def allocate(cls, query_count: int, size: int = 0) -> "TopDocs":
        """Return lists that have no hits yet, and can take `size` in all."""
        return cls(np.empty(size, np.uint64), np.zeros((query_count, ROW_COLUMNS), np.int64))

    @property
    def starts(self) -> Array:
        return self.rows[:, START]

    @property
    def counts(self) -> Array:
        return self.rows[:, COUNT]

    def split(self, offset: int = 0) -> list[Array]:
        """Return each query's hits, less the first `offset`."""
        hits = self.hits
        return [hits[start + offset : start + count] for start, count, _ in self.rows.tolist()]

    def flatten(self) -> tuple[Array, Array]:
        """Return all the hits with no gaps, and the offset of each query's."""
        return self.hits[ranges(self.starts, self.counts)], offsets_of(self.counts, np.int64)

    def __reduce__(self) -> tuple[type, tuple[Array, Array]]:
        """Leave the gaps out, since they can be far larger than the hits."""
        (hits, offsets), rows = self.flatten(), self.rows.copy()
        rows[:, START] = offsets[:-1]
        return TopDocs, (hits, rows)

    def with_rescored(self, doc_ids: Array, scores: Array, offsets: Array, k: int) -> "TopDocs":
        """Return each query's best k, once some documents have been added or given new scores."""
        k, buffers, merged = _prepare_merge(self.counts + sizes_of(offsets), k)
        merge_rescored(self, doc_ids, scores, offsets, k, buffers, merged)
        return merged


def hits_of(doc_ids: Array, scores: Array) -> Array:
    hits = (~doc_ids.astype(np.int64, copy=False)).view(np.uint64)
    scores_of(hits)[:] = scores
    return hits


def best(doc_ids: Array, scores: Array, k: int) -> TopDocs:
    """Return the best k of some ascending documents, as the hits of one query."""
    if len(scores) > k:
        kept = np.flatnonzero(scores >= np.partition(scores, -k)[-k])
        doc_ids, scores = doc_ids[kept], scores[kept]
    return merge(hits_of(doc_ids, scores), np.zeros((1, 1), np.int64), np.array([[len(scores)]]), k)


def merge(hits: Array, starts: Array, counts: Array, k: int) -> TopDocs:
    """Return each query's best k of several lists, which `starts` and `counts` give by list and query."""
    k, buffers, merged = _prepare_merge(counts.sum(axis=0), k)
    merge_lists(hits, starts, counts, k, buffers, merged)
    return merged


def _prepare_merge(counts: Array, k: int) -> tuple[int, Array, TopDocs]:
    k, buffers = min(k, int(counts.max())), np.empty((2, counts.max() + 1 + RADIX), np.uint64)
    return k, buffers, TopDocs.allocate(len(counts), np.minimum(counts, k).sum())
