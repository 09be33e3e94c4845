"""Finding the terms that visible documents have, and those that complete a prefix, in all the segments."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.simd import prefetch
from eliteness.kernels.jit.types import U8, U32, Address, Array, Mut, Number, int64, uint64
from eliteness.kernels.spelling.order import lower_bound
from eliteness.kernels.text.query_analysis import STOP_BYTE
from eliteness.kernels.text.strings import (
    PADDING,
    PREFETCH_DISTANCE,
    HashedStrings,
    PackedStrings,
    StringBuffer,
    append,
    fill_slots,
    id_of_span,
)

# Whether a visible document has a spelling or a term.
HIDDEN, UNKNOWN, VISIBLE = range(3)
NEEDS_VISIBILITY, NEEDS_ROOM = -1, -2
SCRATCH_PER_TERM = 3


class SegmentSpellings(NamedTuple):
    spellings: PackedStrings
    term_ids: U32
    visibility: U8
    """By spelling, or empty if all are visible."""
    terms: HashedStrings
    term_count: int
    """Any further terms are those of single fields."""


@inline
def _find_term(segment: SegmentSpellings, text: Array, start: Number, end: Number) -> tuple[Number, Number]:
    """Return a term's id, and its visibility as far as one segment's dictionary tells it."""
    term = id_of_span(segment.terms, text, start, end)
    return term, HIDDEN if not 0 <= term < segment.term_count else UNKNOWN if len(segment.visibility) else VISIBLE


@kernel
def find_terms(segments: Address, segment_count: int, terms: bytes, visibilities: bytearray) -> bool:
    """Write the visibility of some terms, each of which a zero follows, before PADDING more.

    Returns whether they are as many as `visibilities` has room for, and none is UNKNOWN.
    """
    count = start = int64(0)
    for end in range(len(terms) - PADDING):
        if terms[end]:
            continue
        visibility = HIDDEN
        for ordinal in range(segment_count):
            _, in_segment = _find_term(unpack(SegmentSpellings, segments, ordinal), terms, start, end)  # type: ignore[arg-type]
            visibility = max(visibility, in_segment)
        if visibility == UNKNOWN or count == len(visibilities):
            return False
        visibilities[count], count, start = visibility, count + 1, end + 1
    return True


@inline
def _starts_with(strings: PackedStrings, index: Number, key: Array) -> Number:
    start, at = int64(strings.offsets[uint64(index)]), int64(0)
    while key[at] and key[at] == strings.data[uint64(start + at)]:
        at += 1
    return not key[at]


@inline
def _drop_repeats(terms: StringBuffer, count: Number, seed: Number, scratch: Array) -> Number:
    """Keep the last of each term, and return how many are left."""
    (data, offsets), slots, is_kept = terms, scratch[: 2 * count], scratch[2 * count : SCRATCH_PER_TERM * count]
    for index in range(SCRATCH_PER_TERM * count):
        scratch[index] = 0
    fill_slots(HashedStrings(data, offsets[: count + 1], slots, seed), slots)
    for slot in slots:
        is_kept[max(int64(slot) - 1, 0)] |= slot != 0
    kept, start = int64(0), int64(offsets[0])
    for index in range(count):
        end = int64(offsets[index + 1])
        if is_kept[index]:
            offsets[kept + 1], kept = append(data, int64(offsets[kept]), data[start : end - 1]), kept + 1
        start = end
    return kept


@kernel
def list_completions(
    segments: Address, segment_count: int, whole: bytes, key: bytes, keeps_stop_words: bool,
    terms: StringBuffer, scratch: Mut[U32],
) -> tuple[int, int]:  # fmt: skip
    """Write the distinct terms of the visible spellings that start with a key, from `terms.offsets[0]` on.

    The prefix's own term, `whole`, is left out. Returns how many they are or why it stopped, and the visibility of
    `whole`. `whole` ends in PADDING zeros, and the key in one.
    """
    (data, offsets), count, of_whole, seed = terms, int64(0), HIDDEN, 0
    for ordinal in range(segment_count):
        segment = unpack(SegmentSpellings, segments, ordinal)
        spellings, term_ids, visibility, table, _ = segment
        whole_id, in_segment = _find_term(segment, whole, 0, len(whole) - PADDING)  # type: ignore[arg-type]
        of_whole, previous, seed = max(of_whole, in_segment), int64(-1), table.seed
        first = lower_bound(spellings, int64(0), len(term_ids), key, int64(0))  # type: ignore[arg-type]
        for index in range(first, len(term_ids)):
            if not _starts_with(spellings, index, key):  # type: ignore[arg-type]
                break
            prefetch(table.offsets, term_ids[min(index + PREFETCH_DISTANCE, len(term_ids) - 1)])
            prefetch(table.data, table.offsets[term_ids[min(index + PREFETCH_DISTANCE // 2, len(term_ids) - 1)]])
            if len(visibility) and visibility[index] != VISIBLE:
                if visibility[index] == UNKNOWN:
                    return NEEDS_VISIBILITY, UNKNOWN
                continue
            term = int64(term_ids[index])
            name = table.data[table.offsets[term] : table.offsets[term + 1] - 1]
            if term == whole_id:
                of_whole = VISIBLE
            elif term != previous and (keeps_stop_words or table.data[table.offsets[term]] != STOP_BYTE):
                if count + 1 == len(offsets) or offsets[count] + len(name) + PADDING >= len(data):
                    return NEEDS_ROOM, UNKNOWN
                offsets[count + 1], count, previous = append(data, int64(offsets[count]), name), count + 1, term
    return _drop_repeats(terms, count, seed, scratch) if count > 1 else count, of_whole
