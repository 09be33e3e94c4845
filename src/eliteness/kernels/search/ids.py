"""The ids of some hits, from whichever segments have them."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.simd import load_64, prefetch, store_64
from eliteness.kernels.jit.types import U64, Address, Array, Number, int64, uint64
from eliteness.kernels.text.strings import PADDING, PREFETCH_DISTANCE, PackedStrings
from eliteness.kernels.topk.keys import key_id


class SegmentIds(NamedTuple):
    doc_base: int
    ids: PackedStrings


@inline
def _find(segments: Address, count: Number, hit: Number) -> tuple[Array, Array, Number]:
    """Return the data and offsets of a segment's ids, and the hit's doc id in that segment."""
    doc_id, ordinal = key_id(hit), int64(0)
    while count > 1:
        half = count >> 1
        ordinal = ordinal + half * (unpack(SegmentIds, segments, ordinal + half).doc_base <= doc_id)
        count = count - half
    doc_base, ids = unpack(SegmentIds, segments, ordinal)
    return ids.data, ids.offsets, uint64(doc_id - doc_base)


@kernel
def gather_ids(segments: Address, segment_count: int, hits: U64, joined: bytearray) -> int:
    """Copy the ids, each with its zero byte, as far as they leave PADDING free. Returns their whole size."""
    size = 0
    for index in range(-2 * PREFETCH_DISTANCE, len(hits)):
        # Where an id starts is one cache miss, and the id another.
        if index + 2 * PREFETCH_DISTANCE < len(hits):
            data, offsets, doc_id = _find(segments, segment_count, hits[uint64(index + 2 * PREFETCH_DISTANCE)])
            prefetch(offsets, doc_id)
        if 0 <= index + PREFETCH_DISTANCE < len(hits):
            data, offsets, doc_id = _find(segments, segment_count, hits[uint64(index + PREFETCH_DISTANCE)])
            prefetch(data, offsets[doc_id])
        if index >= 0:
            data, offsets, doc_id = _find(segments, segment_count, hits[uint64(index)])
            start, length = int64(offsets[doc_id]), int64(offsets[doc_id + uint64(1)] - offsets[doc_id])
            for at in range(0, length if size + length + PADDING <= len(joined) else 0, 8):
                store_64(joined, size + at, load_64(data, start + at))
            size += length
    return size
