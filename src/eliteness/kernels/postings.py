"""The layout of a term's postings, and how they are written, verified and counted.

Documents fall into windows of equal size, and a posting names its document by a 16-bit offset in
its window. A term's record is an array of 16-bit words:

    checksum (2 words), number of runs
    for each window that holds the term, a run: window, number of singles, number of repeats
    for each run: the singles, the repeats' offsets, the repeats' shapes

A single is a document that holds the term once. Its score depends only on its length, so it needs
no shape, and a run with many singles keeps them as a bitmap. A repeat's shape numbers its
(tf, length) pair. In a wide segment the shapes' high halves follow their low halves.
"""

import numpy as np

from eliteness.kernels.compiler import (
    Array,
    Number,
    helper,
    int64,
    kernel,
    reads,
    routine,
    scalar,
    section,
    uint64,
    writes,
)
from eliteness.kernels.machine import count_ones, load_64, prefetch
from eliteness.kernels.strings import STRINGS, TABLE, locate, mix

MAX_WINDOW = 32768
WINDOW_STEP = 64
WORD_BITS = 16
NARROW_SHAPES = 1 << WORD_BITS
CHECKSUM_WORDS, HEADER_WORDS, RUN_WORDS = 2, 3, 3
BITMAP_DENSITY = 16

# Columns of a term's entry, for a query.
RECORD_START, SHAPES_USED = range(2)
# What is remembered of a verified record has its live documents in the first column. Both columns hold
# one more than the value, so that zero means not yet verified.
LIVE_COUNT = 0


@helper
def is_bitmap(singles: Number, window: Number) -> Number:
    return singles * BITMAP_DENSITY >= window


@helper
def singles_words(singles: Number, window: Number) -> Number:
    return window // WORD_BITS if is_bitmap(singles, window) else singles


@helper
def run_words(singles: Number, repeats: Number, window: Number, shape_count: Number) -> Number:
    return singles_words(singles, window) + repeats * (3 if shape_count > NARROW_SHAPES else 2)


@helper
def read_run(record: Array, run: Number) -> tuple[Number, Number, Number]:
    at = HEADER_WORDS + RUN_WORDS * run
    return int64(record[uint64(at)]), int64(record[uint64(at + 1)]), int64(record[uint64(at + 2)])


@helper
def read_shape(shapes: Array, repeat: Number, repeats: Number, shape_count: Number) -> Number:
    shape = uint64(shapes[uint64(repeat)])
    if shape_count > NARROW_SHAPES:
        shape |= uint64(shapes[uint64(repeat + repeats)]) << uint64(WORD_BITS)
    return shape


@helper
def has_bit(bitmap: Array, offset: Number) -> Number:
    return uint64(bitmap[uint64(offset) >> uint64(4)]) >> (uint64(offset) & uint64(15)) & uint64(1)


@routine
def _checksum(record: Array) -> Number:
    """Of everything after the checksum's own words. Four chains keep the multiplier busy."""
    a, b, c, d = uint64(len(record)), uint64(1), uint64(2), uint64(3)
    at = CHECKSUM_WORDS
    while at + 16 <= len(record):
        a, b = mix(a, load_64(record, at)), mix(b, load_64(record, at + 4))
        c, d = mix(c, load_64(record, at + 8)), mix(d, load_64(record, at + 12))
        at += 16
    for word in record[at:]:
        a = mix(a, uint64(word))
    return np.uint32(mix(mix(mix(a, b), c), d))


@helper
def _write_run(
    run: Array, documents: Array, shapes: Array, singles: Number, window: Number, shape_count: Number
) -> None:
    repeats = len(documents) - singles
    first_document = documents[0] // window * window
    single, repeat = 0, singles_words(singles, window)
    for posting in range(len(documents)):
        offset = documents[posting] - first_document
        if shapes[posting] >= 0:
            run[repeat] = offset
            run[repeat + repeats] = shapes[posting]
            if shape_count > NARROW_SHAPES:
                run[repeat + 2 * repeats] = shapes[posting] >> WORD_BITS
            repeat += 1
        elif is_bitmap(singles, window):
            run[offset >> 4] |= 1 << (offset & 15)
        else:
            run[single] = offset
            single += 1


@section
def write_record(record: Array, documents: Array, shapes: Array, window: Number, shape_count: Number) -> Number:
    """Write ascending documents and their shapes (-1 for a single) over zeros. Returns the words used."""
    runs = posting = int64(0)
    while posting < len(documents):
        number = int64(documents[posting] // window)
        first, repeats = posting, int64(0)
        while posting < len(documents) and documents[uint64(posting)] < (number + 1) * window:
            repeats += int64(shapes[uint64(posting)] >= 0)
            posting += 1
        at = HEADER_WORDS + RUN_WORDS * runs
        record[at], record[at + 1], record[at + 2] = number, posting - first - repeats, repeats
        runs += 1
    record[CHECKSUM_WORDS] = runs
    at, first = HEADER_WORDS + RUN_WORDS * runs, int64(0)
    for run in range(runs):
        _, singles, repeats = read_run(record, run)
        last = first + singles + repeats
        _write_run(record[at:], documents[first:last], shapes[first:last], singles, window, shape_count)
        at, first = at + run_words(singles, repeats, window, shape_count), last
    checksum = _checksum(record[:at])
    record[0], record[1] = checksum, checksum >> WORD_BITS
    return at


@routine
def _count_offsets(offsets: Array, limit: Number, deleted: Array) -> Number:
    """How many are live, or -1 unless they ascend and stay under `limit`."""
    later, disorder = offsets[1:], np.uint16(0)
    for posting in range(len(later)):
        disorder |= np.uint16(later[posting] <= offsets[posting])
    if disorder or (len(offsets) and offsets[-1] >= limit):
        return -1
    live = len(offsets)
    if len(deleted):
        for offset in offsets:
            live -= int64(has_bit(deleted, offset))
    return live


@helper
def _count_bitmap(bitmap: Array, limit: Number, deleted: Array) -> Number:
    """Likewise for a bitmap."""
    live = 0
    for at in range(limit // WORD_BITS, len(bitmap)):
        if bitmap[at] >> max(limit - at * WORD_BITS, 0):
            return -1
    for at in range(0, len(bitmap), 4):
        live += count_ones(load_64(bitmap, at) & ~(load_64(deleted, at) if len(deleted) else uint64(0)))
    return live


@helper
def _highest_shape(shapes: Array, repeats: Number, shape_count: Number) -> Number:
    highest = np.uint32(0)
    for repeat in range(repeats):
        highest = max(highest, np.uint32(read_shape(shapes, repeat, repeats, shape_count)))
    return int64(highest)


@section
def _verify(
    record: Array, document_count: Number, window: Number, shape_count: Number, deleted: Array
) -> tuple[Number, Number]:
    """The record's live documents and its highest shape plus one; a count of -1 if it cannot be trusted.

    The checksum finds accidents. The other checks keep a forged record from leading a kernel out of bounds.
    """
    if len(record) < HEADER_WORDS or _checksum(record) != record[0] | record[1] << WORD_BITS:
        return -1, 0
    at = HEADER_WORDS + RUN_WORDS * record[CHECKSUM_WORDS]
    if at > len(record):
        return -1, 0
    live = shapes_used = next_window = 0
    for run in range(record[CHECKSUM_WORDS]):
        number, singles, repeats = read_run(record, run)
        limit = min(window, document_count - number * window)
        end = at + run_words(singles, repeats, window, shape_count)
        if number < next_window or limit <= 0 or end > len(record) or not singles + repeats:
            return -1, 0
        gone = deleted[number * window // WORD_BITS :]
        middle = at + singles_words(singles, window)
        if is_bitmap(singles, window):
            live_singles = _count_bitmap(record[at:middle], limit, gone)
        else:
            live_singles = _count_offsets(record[at:middle], limit, gone)
        live_repeats = _count_offsets(record[middle : middle + repeats], limit, gone)
        if min(live_singles, live_repeats) < 0:
            return -1, 0
        live += live_singles + live_repeats
        if repeats:
            shapes_used = max(shapes_used, _highest_shape(record[middle + repeats : end], repeats, shape_count) + 1)
        at, next_window = end, number + 1
    return (live if shapes_used <= shape_count else -1), shapes_used


DICTIONARY = (
    *TABLE, reads(np.uint16), reads(np.uint32), scalar(np.int64), scalar(np.int64), scalar(np.int64),
    reads(np.uint16), writes(np.uint32, 2),
)  # fmt: skip


@kernel(*DICTIONARY, *STRINGS, writes(np.int64, 2), writes(np.float64))
def look_up(
    data: Array, bounds: Array, slots: Array, seed: Number,
    postings: Array, record_bounds: Array, document_count: Number, window: Number, shape_count: Number,
    deleted: Array, memory: Array, terms: Array, term_bounds: Array, entries: Array, frequencies: Array,
) -> bool:  # fmt: skip
    """Find terms in a segment: each one's (record start or -1, shapes used), and its live df added to `frequencies`.

    Returns False if a record is damaged. Threads may verify one record at once: they write the same values.
    """
    for wanted in range(len(entries)):
        slot = locate(data, bounds, slots, seed, terms, term_bounds[wanted], term_bounds[wanted + 1] - 1)
        entries[wanted, RECORD_START] = int64(slots[slot]) - 1
    # Each step is a cache miss that needs the one before, so all terms take a step together.
    for wanted in range(len(entries)):
        prefetch(postings, record_bounds[entries[wanted, RECORD_START]])
    for wanted in range(len(entries)):
        term = entries[wanted, RECORD_START]
        entries[wanted, RECORD_START], entries[wanted, SHAPES_USED] = -1, 0
        if term < 0:
            continue
        start = record_bounds[term]
        live = shapes_used = -1
        if term < len(memory):
            live, shapes_used = int64(memory[term, LIVE_COUNT]) - 1, int64(memory[term, SHAPES_USED]) - 1
        if min(live, shapes_used) < 0:
            record = postings[start : record_bounds[term + 1]]
            live, shapes_used = _verify(record, document_count, window, shape_count, deleted)
            if live < 0:
                return False
            if term < len(memory):
                memory[term, LIVE_COUNT], memory[term, SHAPES_USED] = live + 1, shapes_used + 1
        if live:
            entries[wanted, RECORD_START], entries[wanted, SHAPES_USED] = start, shapes_used
            frequencies[wanted] += live
    return True
