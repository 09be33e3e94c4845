"""The merge policy. Only neighbouring segments merge, so that documents stay in the order in which they were added."""

from collections.abc import Sequence
from operator import add, le

from eliteness.indexing import builder
from eliteness.storage.segment import SegmentReader

# Neighbours merge once the largest is no more than this many times the rest. So sizes fall by about that factor
# from one segment to the next, and a merge always enlarges the largest segment that it rewrites by a good share.
_SKEW = 4
# Past this share, deleted documents would slow a search by more than a fifth.
MAX_DELETED_SHARE = 0.08


def plan_merges(leaves: Sequence[SegmentReader], thoroughly: bool = False) -> list[slice]:
    """Return the slices of segments that should each become one, last first.

    No merge makes a larger segment than a build would. `thoroughly` forces all that fit, and expunges all deletions.
    """
    limits = builder.SEGMENT_DOCUMENTS, builder.SEGMENT_WORDS, builder.SEGMENT_DISTINCT_WORDS, builder.SEGMENT_BYTES
    sizes, merges, end = list(map(_live_sizes, leaves)), [], len(leaves)
    while end:
        start, totals, largest = end - 1, [0.0] * len(limits), 0.0
        for first in reversed(range(end)):
            totals, largest = list(map(add, totals, sizes[first])), max(largest, _cost(sizes[first]))
            if not all(map(le, totals, limits)) or leaves[first].shard != leaves[end - 1].shard:
                break
            if thoroughly or largest <= _SKEW * (_cost(totals) - largest):
                start = first
        last = leaves[end - 1]
        if end - start > 1 or len(last.deleted) > (0 if thoroughly else MAX_DELETED_SHARE * last.segment.size):
            merges.append(slice(start, end))
        end = start
    return merges


def _live_sizes(leaf: SegmentReader) -> list[float]:
    """Estimate a segment's documents, tokens, terms and bytes, less the share of its deleted documents."""
    segment = leaf.segment
    sizes = segment.size, segment.occurrences, segment.plain_terms, segment.arrays.size
    return [size * leaf.size / segment.size for size in sizes]


def _cost(sizes: Sequence[float]) -> float:
    documents, occurrences, *_ = sizes
    return documents + occurrences
