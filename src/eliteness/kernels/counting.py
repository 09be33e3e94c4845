"""Reading verified records for their counts: as lists of postings, or as histograms."""

import numpy as np

from eliteness.kernels.compiler import Array, Number, helper, int64, kernel, reads, scalar, uint64, writes
from eliteness.kernels.keys import copy
from eliteness.kernels.machine import load_64, trailing_zeros
from eliteness.kernels.postings import (
    CHECKSUM_WORDS,
    HEADER_WORDS,
    RECORD_START,
    RUN_WORDS,
    SHAPES_USED,
    WORD_BITS,
    has_bit,
    is_bitmap,
    read_run,
    read_shape,
    run_words,
    singles_words,
)
from eliteness.kernels.strings import MULTIPLIER

# The postings, the window, a bitmap of the documents to leave out (or nothing), and the terms' entries.
RECORDS = (reads(np.uint16), scalar(np.int64), reads(np.uint16), reads(np.int64, 2))


@helper
def open_record(postings: Array, start: Number) -> tuple[Number, Number]:
    """The number of runs, and where the first one's postings are."""
    runs = int64(postings[start + CHECKSUM_WORDS]) if start >= 0 else 0
    return runs, start + HEADER_WORDS + RUN_WORDS * runs


@helper
def list_singles(run: Array, singles: Number, window: Number, offsets: Array) -> Number:
    """Returns how many there are."""
    if not is_bitmap(singles, window):
        copy(run[:singles], offsets)
        return singles
    listed = int64(0)
    for at in range(0, window // WORD_BITS, 4):
        bits = load_64(run, at)
        while bits:
            offsets[uint64(listed)] = at * WORD_BITS + trailing_zeros(bits)
            listed += 1
            bits &= bits - uint64(1)
    return listed


@helper
def is_kept(left_out: Array, document: Number) -> Number:
    return not (len(left_out) and has_bit(left_out, document))


@kernel(*RECORDS, reads(np.bool_), reads(np.uint32), writes(np.uint16), writes(np.int64, 2))
def list_postings(
    postings: Array, window: Number, left_out: Array, entries: Array,
    open_windows: Array, repeat_tfs: Array, spare: Array, rows: Array,
) -> Number:  # fmt: skip
    """Write a row of (term, document, tf) for each kept posting of the open windows, while there is room."""
    written = 0
    for term in range(len(entries)):
        runs, at = open_record(postings, entries[term, RECORD_START])
        for run in range(runs):
            number, singles, repeats = read_run(postings[entries[term, RECORD_START] :], run)
            if open_windows[number]:
                offsets = spare[: list_singles(postings[at:], singles, window, spare)]
                rest = postings[at + singles_words(singles, window) :]
                for posting in range(-len(offsets), repeats):
                    document = number * window + (offsets[posting] if posting < 0 else rest[posting])
                    if is_kept(left_out, document) and written < len(rows):
                        rows[written, 0], rows[written, 1], rows[written, 2] = term, document, 1
                        if posting >= 0:
                            rows[written, 2] = repeat_tfs[read_shape(rest[repeats:], posting, repeats, len(repeat_tfs))]
                        written += 1
            at += run_words(singles, repeats, window, len(repeat_tfs))
    return written


@kernel(
    *RECORDS, reads(np.uint16),
    reads(np.uint32), reads(np.uint32), reads(np.int64), writes(np.uint16), writes(np.uint32),
)  # fmt: skip
def tally(
    postings: Array, window: Number, left_out: Array, entries: Array, length_codes: Array,
    single_cells: Array, shape_cells: Array, starts: Array, spare: Array, histograms: Array,
) -> None:  # fmt: skip
    """Count each term's kept postings in `histograms[starts[term] + cell]`.

    A repeat's cell goes by its shape, and a single's by its length code. With no `single_cells`, singles are left out.
    """
    for term in range(len(entries)):
        runs, at = open_record(postings, entries[term, RECORD_START])
        histogram = histograms[starts[term] :]
        for run in range(runs):
            number, singles, repeats = read_run(postings[entries[term, RECORD_START] :], run)
            first, middle = number * window, at + singles_words(singles, window)
            if len(single_cells):
                for offset in spare[: list_singles(postings[at:], singles, window, spare)]:
                    histogram[single_cells[length_codes[uint64(first + offset)]]] += is_kept(left_out, first + offset)
            offsets, shapes = postings[middle : middle + repeats], postings[middle + repeats :]
            for posting in range(len(offsets)):
                shape = read_shape(shapes, posting, repeats, len(shape_cells))
                histogram[shape_cells[shape]] += is_kept(left_out, first + offsets[posting])
            at += run_words(singles, repeats, window, len(shape_cells))


@kernel(*RECORDS, reads(np.uint32), writes(np.uint64), writes(np.float64))
def add_repeats(
    postings: Array, window: Number, left_out: Array, entries: Array, repeat_tfs: Array, memory: Array, totals: Array
) -> None:
    """Add each term's kept occurrences, less the first in each document.

    A cell of `memory` has a record's start plus one above its sum, so that threads read and write it whole.
    """
    for term in range(len(entries)):
        start = entries[term, RECORD_START]
        if not entries[term, SHAPES_USED]:
            continue
        cell = (uint64(start) * MULTIPLIER >> uint64(32)) * uint64(len(memory)) >> uint64(32)
        known = memory[cell]
        if known >> uint64(32) != start + 1:
            (runs, at), total = open_record(postings, start), int64(0)
            for run in range(runs):
                number, singles, repeats = read_run(postings[start:], run)
                offsets = postings[at + singles_words(singles, window) :]
                shapes = offsets[repeats:]
                for posting in range(repeats):
                    tf = repeat_tfs[read_shape(shapes, posting, repeats, len(repeat_tfs))]
                    total += (tf - 1) * is_kept(left_out, number * window + offsets[posting])
                at += run_words(singles, repeats, window, len(repeat_tfs))
            known = memory[cell] = uint64(start + 1) << uint64(32) | uint64(np.uint32(total))
        totals[term] += np.uint32(known)
