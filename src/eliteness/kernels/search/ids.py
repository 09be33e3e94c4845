"""The ids of documents, which a segment keeps as packed strings or as runs.

In a run, the ids have one prefix and consecutive numbers. An id's number is its last nine digits or fewer, less their
leading zeros. It is kept plus one, so that 0 stands for an id that ends in no digit.
"""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.simd import load_64, prefetch, store_64
from eliteness.kernels.jit.types import I32, I64, U8, U32, U64, Address, Array, Matrix, Mut, Number, int64, uint64
from eliteness.kernels.text.strings import PADDING, PREFETCH_DISTANCE, HashedStrings, PackedStrings, id_of_span
from eliteness.kernels.topk.keys import key_id

MAX_DIGITS = 9
_ZERO, _NINE = b"09"
_POWERS_OF_TEN = tuple(10**exponent for exponent in range(1, MAX_DIGITS))


class IdRuns(NamedTuple):
    doc_bases: U32
    """The first doc id of each run, and then the number of documents."""
    prefixes: U32
    numbers: U32
    """The number of each run's first id."""


class SegmentIds(NamedTuple):
    doc_base: int
    strings: PackedStrings
    """The ids or, if there are any runs, their prefixes."""
    runs: IdRuns


@inline
def _split(ids: PackedStrings, index: Number) -> tuple[Number, Number, Number]:
    """Return the start and the end of an id's prefix, and its number."""
    start, end = int64(ids.offsets[index]), int64(ids.offsets[index + 1]) - 1
    at, prefix_end, number, unit = end - 1, end, int64(0), int64(1)
    while at >= max(start, end - MAX_DIGITS) and _ZERO <= ids.data[uint64(at)] <= _NINE:
        digit = int64(ids.data[uint64(at)]) - _ZERO
        prefix_end = at if digit or at == end - 1 else prefix_end
        at, number, unit = at - 1, number + digit * unit, unit * 10
    return start, prefix_end, number + (prefix_end < end)


@kernel
def split_ids(ids: PackedStrings, prefix_spans: Mut[Matrix[U32]], numbers: Mut[U32]) -> None:
    for index in range(len(numbers)):
        prefix_spans[index, 0], prefix_spans[index, 1], numbers[index] = _split(ids, index)


@inline
def _last_up_to(ascending: Array, value: Number) -> Number:
    """Return the index of the last item that is at most the value, or 0."""
    index, count = int64(0), len(ascending)
    while count > 1:
        half = count >> 1
        index, count = index + half * (ascending[uint64(index + half)] <= value), count - half
    return uint64(index)


@kernel
def find_in_runs(
    prefixes: HashedStrings, runs: IdRuns, keys: I64, order: I64, wanted: PackedStrings, doc_ids: Mut[I32]
) -> None:
    """Write each id's doc id, or -1. `keys` ascend, and have the prefix and the number of the runs in `order`."""
    for index in range(len(doc_ids)):
        start, end, number = _split(wanted, index)
        key = id_of_span(prefixes, wanted.data, start, end) << 32 | number
        position = _last_up_to(keys, key)
        run, step = order[position], key - keys[position]
        is_found = 0 <= step < int64(runs.doc_bases[run + 1]) - int64(runs.doc_bases[run])
        doc_ids[index] = runs.doc_bases[run] + step if is_found else -1


@inline
def _write_id(strings: PackedStrings, runs: IdRuns, doc_id: Number, joined: Array, at: Number) -> Number:
    """Write an id and its zero byte if they leave PADDING free, and return where the next one goes."""
    string, number, digits = uint64(doc_id), uint64(0), int64(0)
    if len(runs.numbers):
        run = _last_up_to(runs.doc_bases, doc_id)
        string, first = uint64(runs.prefixes[run]), int64(runs.numbers[run]) + doc_id - int64(runs.doc_bases[run])
        number, digits = uint64(max(first - 1, 0)), int64(first > 0)
        for power in _POWERS_OF_TEN:
            digits += first > power
    start = int64(strings.offsets[string])
    length = int64(strings.offsets[string + uint64(1)]) - start - 1
    end = at + length + digits
    if end + PADDING < len(joined):
        for done in range(0, length, 8):
            store_64(joined, at + done, load_64(strings.data, start + done))
        for place in range(digits):
            joined[uint64(end - 1 - place)], number = uint64(_ZERO) + number % uint64(10), number // uint64(10)
        joined[uint64(end)] = 0
    return end + 1


@kernel
def write_ids(strings: PackedStrings, runs: IdRuns, doc_ids: U32, joined: Mut[U8], ends: Mut[U32]) -> int:
    """Pack some ids of one segment, as far as they leave PADDING free. Returns their whole size."""
    size = int64(0)
    for index in range(len(doc_ids)):
        size = ends[index] = _write_id(strings, runs, int64(doc_ids[index]), joined, size)
    return size  # type: ignore[no-any-return]


@inline
def _find(segments: Address, count: Number, hit: Number) -> tuple[SegmentIds, Number]:
    """Return the ids of a hit's segment, and its doc id in that segment."""
    doc_id, ordinal = key_id(hit), int64(0)
    while count > 1:
        half = count >> 1
        ordinal = ordinal + half * (unpack(SegmentIds, segments, ordinal + half).doc_base <= doc_id)
        count = count - half
    ids = unpack(SegmentIds, segments, ordinal)
    return ids, int64(doc_id - ids.doc_base)


@kernel
def gather_ids(segments: Address, segment_count: int, hits: U64, joined: bytearray) -> int:
    """Copy the ids, each with its zero byte, as far as they leave PADDING free. Returns their whole size."""
    size = int64(0)
    for index in range(-2 * PREFETCH_DISTANCE, len(hits)):
        # Where an id starts is one cache miss, and the id another.
        if index + 2 * PREFETCH_DISTANCE < len(hits):
            ids, doc_id = _find(segments, segment_count, hits[uint64(index + 2 * PREFETCH_DISTANCE)])
            if not len(ids.runs.numbers):
                prefetch(ids.strings.offsets, doc_id)
        if 0 <= index + PREFETCH_DISTANCE < len(hits):
            ids, doc_id = _find(segments, segment_count, hits[uint64(index + PREFETCH_DISTANCE)])
            if not len(ids.runs.numbers):
                prefetch(ids.strings.data, ids.strings.offsets[uint64(doc_id)])
        if index >= 0:
            ids, doc_id = _find(segments, segment_count, hits[uint64(index)])
            size = _write_id(ids.strings, ids.runs, doc_id, joined, size)  # type: ignore[arg-type]
    return size  # type: ignore[no-any-return]
