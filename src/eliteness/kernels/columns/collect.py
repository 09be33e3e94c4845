"""Sorting and counting some ascending documents by their values in one field, in all the segments of a shard."""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.columns.codes import Codes, code_at, positions_of
from eliteness.kernels.columns.estimates import OTHERS, TEXTS
from eliteness.kernels.jit.decorators import inline, kernel, subroutine
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import F64, I64, U32, U64, Address, Array, Matrix, Mut, Number, int64, uint64
from eliteness.kernels.topk.keys import RADIX, sort

MISSING = -1
LAST_KEY = 2**63 - 1
_SECTION_SHIFT = 60
# Most blocks of this many numbers are ruled out by their least, which takes a few vector operations.
_BLOCK = 64
_STREAMS = 4


class SegmentColumn(NamedTuple):
    codes: Codes
    section_offsets: I64
    estimates: F64
    doc_base: int
    doc_end: int
    value_base: int
    """A value's id in the shard is this plus its code. One more id follows each segment's, for the lack of a value."""


class ShardColumn(NamedTuple):
    segments: Address
    size: int


class Picked(NamedTuple):
    """One value for each document."""

    value_ids: Mut[I64]
    estimates: Mut[F64]
    keys: Mut[I64]
    """These never fall in the order that was asked for, but different values may have the same."""


@subroutine
def _count_below(ascending: Array, limit: Number) -> Number:
    low, high = int64(0), len(ascending)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if ascending[middle] < limit else (low, middle)
    return low


@inline
def _distance(codes: Codes, doc_id: Number, first: Number, end: Number, is_descending: Number) -> Number:
    """Return how far a document's nearest code is from the start of a range, or from its end, or else its size."""
    nearest, (start, stop) = uint64(end - first), positions_of(codes, doc_id)
    for position in range(start, stop):
        code = code_at(codes, position)
        nearest = min(nearest, uint64(end - 1 - code if is_descending else code - first))
    return int64(nearest)


@inline
def _gather(column: SegmentColumn, doc_ids: Array, codes: Array) -> None:
    """Look up documents that have one code each. A loop that does nothing else has many reads under way at once."""
    narrow, wide, doc_base = column.codes.narrow, column.codes.wide, column.doc_base
    for index in range(len(doc_ids) if len(narrow) else 0):
        codes[index] = narrow[uint64(doc_ids[index] - doc_base)]
    for index in range(len(doc_ids) if len(wide) else 0):
        codes[index] = wide[uint64(doc_ids[index] - doc_base)]


@inline
def _least_of_block(numbers: Array, start: Number) -> Number:
    block, least = numbers[uint64(start) : uint64(start + _BLOCK)], np.uint32(2**32 - 1)
    for index in range(len(block)):
        least = min(least, block[index])
    return least


@subroutine
def _kth_least(numbers: Array, heap: Array, is_reversed: Number) -> Number:
    """Values such as dates tend to rise with the doc id, so the search starts at the end that should have the best."""
    for node in range(len(heap)):
        heap[node] = 2**32 - 1
    block_count = -(-len(numbers) // _BLOCK)
    for turn in range(block_count):
        start = _BLOCK * (block_count - 1 - turn if is_reversed else turn)
        if _least_of_block(numbers, start) >= heap[0]:
            continue
        for number in numbers[start : start + _BLOCK]:
            if number >= heap[0]:
                continue
            node = int64(0)
            while 2 * node + 1 < len(heap):
                child = 2 * node + 1
                child += child + 1 < len(heap) and heap[child + 1] > heap[child]
                if heap[child] <= number:
                    break
                heap[node], node = heap[child], child
            heap[node] = number
    return int64(heap[0])


@inline
def _last_tied(column: SegmentColumn, distance: Number, is_descending: Number) -> Number:
    """Go on over the values that may equal this one, as "7" does 7."""
    end, step = column.section_offsets[OTHERS], -1 if is_descending else 1
    code = end - 1 - distance if is_descending else distance
    while min(code, code + step) >= 0 and max(code, code + step) < column.section_offsets[TEXTS]:
        if column.estimates[code + step] != column.estimates[code]:
            break
        code, distance = code + step, distance + 1
    return distance


@kernel
def keep_first(shard: ShardColumn, doc_ids: I64, k: int, is_descending: bool, scratch: Mut[U32], kept: Mut[I64]) -> int:
    """Write each segment's first k documents and all that may tie with them, and return how many they are.

    `scratch` needs an entry for each document, and k more.
    """
    count, heap, distances = int64(0), scratch[:k], scratch[k:]
    for ordinal in range(shard.size):
        column = unpack(SegmentColumn, shard.segments, ordinal)
        size, end = _count_below(doc_ids, column.doc_end), column.section_offsets[OTHERS]
        if len(column.codes.offsets):
            for index in range(size):
                doc_id = doc_ids[index] - column.doc_base
                distances[index] = _distance(column.codes, doc_id, int64(0), end, is_descending)
        else:
            _gather(column, doc_ids[:size], distances)
            last = np.uint32(end - 1)
            for index in range(size):  # A code past the last wraps around.
                code = distances[index]
                distances[index] = min(np.uint32(last - code) if is_descending else code, np.uint32(end))
        limit = end
        if size > k:
            limit = _last_tied(column, _kth_least(distances[:size], heap, is_descending), is_descending)
        for start in range(0, size, _BLOCK):
            if _least_of_block(distances[:size], start) <= limit:
                for index in range(start, min(start + _BLOCK, size)):
                    kept[uint64(count)] = doc_ids[index]
                    count += distances[index] <= limit
        doc_ids = doc_ids[size:]
    return int(count)


@inline
def _key_of(section: Number, estimate: Number) -> Number:
    bits = np.float64(estimate + 0.0).view(np.int64)  # Adding 0.0 turns -0.0 into 0.0.
    ascending = uint64(bits ^ (bits >> 63 & LAST_KEY)) ^ uint64(1) << uint64(63)
    return section << _SECTION_SHIFT | int64(ascending >> uint64(64 - _SECTION_SHIFT))


@kernel
def pick(
    shard: ShardColumn, doc_ids: I64, first_section: int, end_section: int, is_descending: bool, picked: Picked
) -> None:
    """Find each document's least value in some sections, or its greatest."""
    done = int64(0)
    for ordinal in range(shard.size):
        column = unpack(SegmentColumn, shard.segments, ordinal)
        size, offsets = _count_below(doc_ids[done:], column.doc_end), column.section_offsets
        first, end = offsets[first_section], offsets[end_section]
        for index in range(done, done + size):
            distance = _distance(column.codes, doc_ids[index] - column.doc_base, first, end, is_descending)
            if distance == end - first:
                picked.value_ids[index], picked.estimates[index], picked.keys[index] = MISSING, np.nan, LAST_KEY
                continue
            code, section = end - 1 - distance if is_descending else first + distance, first_section
            while code >= offsets[section + 1]:
                section += 1
            key = _key_of(section, column.estimates[code])
            picked.value_ids[index], picked.estimates[index] = column.value_base + code, column.estimates[code]
            picked.keys[index] = -key if is_descending else key
        done += size


@kernel
def count_values(shard: ShardColumn, doc_ids: I64, counts: Mut[U32]) -> None:
    """Count the documents by value id."""
    for ordinal in range(shard.size):
        column = unpack(SegmentColumn, shard.segments, ordinal)
        size, codes, by_code = _count_below(doc_ids, column.doc_end), column.codes, counts[column.value_base :]
        if len(codes.offsets) or len(codes.wide):
            for index in range(size):
                start, stop = positions_of(codes, doc_ids[index] - column.doc_base)
                for position in range(start, stop):
                    by_code[uint64(code_at(codes, position))] += 1
        else:  # Neighbours often have the same value, so taking turns between distant documents avoids waiting.
            part = size // _STREAMS
            for index in range(part):
                for stream in range(_STREAMS):
                    by_code[codes.narrow[uint64(doc_ids[uint64(index + stream * part)] - column.doc_base)]] += 1
            for doc_id in doc_ids[_STREAMS * part : size]:
                by_code[codes.narrow[uint64(doc_id - column.doc_base)]] += 1
        doc_ids = doc_ids[size:]


@kernel
def order_counts(counts: U32, keys: Mut[U64]) -> int:
    """Write a key for each count above zero, greatest first. Its score is the count, and its id the count's index.

    Returns how many there are. `keys` needs two entries for each count, and RADIX more.
    """
    size = int64(0)
    for index in range(len(counts)):
        keys[uint64(size)] = uint64(counts[index]) << uint64(32) | uint64(np.uint32(~index))
        size += counts[index] != 0
    sort(keys[:size], keys[size : 2 * size + RADIX])
    return int(size)


@kernel
def count_ranges(shard: ShardColumn, doc_ids: I64, edges: Matrix[I64], counts: Mut[U32]) -> None:
    """Count the documents that have a code below a segment's first edge, up to each next one, and from the last on."""
    for ordinal in range(shard.size):
        column = unpack(SegmentColumn, shard.segments, ordinal)
        size, codes, segment_edges = _count_below(doc_ids, column.doc_end), column.codes, edges[ordinal]
        for index in range(size):
            previous, (start, stop) = -1, positions_of(codes, doc_ids[index] - column.doc_base)
            for position in range(start, stop):
                code, bucket = code_at(codes, position), 0
                for edge in segment_edges:
                    bucket += edge <= code
                counts[uint64(bucket)] += bucket != previous
                previous = bucket
        doc_ids = doc_ids[size:]
