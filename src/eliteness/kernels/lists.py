"""Reading one list of postings in one window: a term's singles, or its repeats."""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.compiler import Array, Number, float32, helper, routine, uint64
from eliteness.kernels.machine import LANES, add_where, choose, load_64, prefetch, trailing_zeros
from eliteness.kernels.postings import NARROW_SHAPES, WORD_BITS, has_bit, is_bitmap, read_shape, singles_words

# Columns of a window's runs, which have a row for each query term. The query's list 2t + 1 is term t's singles.
REPEATS, SINGLES, START, CURVE, FIRST_CODE = range(5)
RUN_COLUMNS = 5
# In place of the first length code, for a term whose singles all add the same.
FLAT = -(2**40)
# What the ratios vary with: the shape alone, the term and tf, or the term and the shape (or a single's length).
SHARED, BY_TF, BY_LENGTH = range(3)
# A list is searched for each candidate if it is this many times longer than they are, and else scattered.
SEARCH_COST = 40
_PREFETCHED_WORDS, _MOST_PREFETCHED, _WORDS_PER_LINE = 128, 1024, 32


class Segment(NamedTuple):
    """What ranking reads of a segment, with one model's tables (see `search.tables`)."""

    postings: Array
    window: int
    first_document: int
    length_codes: Array
    factors: Array
    document_factors: Array
    addends: Array
    caps: Array
    top_factor: float
    layout: int
    ratios: Array
    shape_cells: Array


@helper
def term_of(number: Number) -> Number:
    return uint64(number) >> uint64(1)


@helper
def is_singles(number: Number) -> Number:
    return uint64(number) & uint64(1) == SINGLES


@helper
def is_flat(runs: Array, number: Number) -> Number:
    """Whether every posting of the list adds just the list's weight."""
    return is_singles(number) and runs[term_of(number), FIRST_CODE] < 0


@helper
def list_size(runs: Array, number: Number) -> Number:
    return runs[term_of(number), uint64(number) & uint64(1)]


@helper
def list_is_bitmap(segment: Segment, runs: Array, number: Number) -> Number:
    return is_singles(number) and is_bitmap(list_size(runs, number), segment.window)


@helper
def open_list(segment: Segment, runs: Array, number: Number) -> tuple[Array, Array]:
    """A list's offsets or bitmap, and what follows them: for repeats, the shapes."""
    start, size = runs[term_of(number), START], singles_words(runs[term_of(number), SINGLES], segment.window)
    if not is_singles(number):
        start, size = start + size, list_size(runs, number)
    return segment.postings[uint64(start) : uint64(start + size)], segment.postings[uint64(start + size) :]


@helper
def open_curve(segment: Segment, runs: Array, number: Number) -> tuple[Array, Array]:
    """The ratios of a list's term, and the length codes of its window."""
    run = runs[term_of(number)]
    return segment.ratios[uint64(run[CURVE]) :], segment.length_codes[uint64(max(run[FIRST_CODE], 0)) :]


@helper
def repeat_ratio(segment: Segment, curve: Array, shapes: Array, posting: Number, size: Number) -> Number:
    shape = read_shape(shapes, uint64(posting), uint64(size), len(segment.shape_cells))
    return curve[shape if segment.layout == SHARED else uint64(segment.shape_cells[shape])]


@helper
def has_plain_shapes(segment: Segment) -> Number:
    """Whether `repeat_ratio` is just `curve[shapes[posting]]`. LLVM leaves its tests inside a loop."""
    return segment.layout == SHARED and len(segment.shape_cells) <= NARROW_SHAPES


@helper
def prefetch_runs(segment: Segment, runs: Array, terms: Number) -> None:
    """Windows are not visited in the order of the file, so the processor cannot guess what comes next."""
    for term in range(terms):
        start, singles, repeats = runs[term, START], runs[term, SINGLES], runs[term, REPEATS]
        if singles + repeats:
            middle = start + singles_words(singles, segment.window)
            for at in range(0, _PREFETCHED_WORDS, _WORDS_PER_LINE):
                prefetch(segment.postings, start + min(at, singles))
                prefetch(segment.postings, middle + min(at, repeats))
                prefetch(segment.postings, middle + repeats + min(at, repeats))


@helper
def prefetch_rest(segment: Segment, runs: Array, number: Number) -> None:
    """More of a list, once it is known to be read whole."""
    offsets, shapes = open_list(segment, runs, number)
    for at in range(_PREFETCHED_WORDS, min(len(offsets), _MOST_PREFETCHED), _WORDS_PER_LINE):
        prefetch(offsets, at)
        prefetch(offsets if is_singles(number) else shapes, at)


@helper
def add_to_all(segment: Segment, runs: Array, number: Number, weight: Number, sums: Array) -> None:
    """Add the list to the sum of every document in it."""
    offsets, shapes = open_list(segment, runs, number)
    curve, length_codes = open_curve(segment, runs, number)
    if not is_singles(number) and has_plain_shapes(segment):
        for posting in range(len(offsets)):
            sums[offsets[posting]] += weight * curve[shapes[posting]]
    elif not is_singles(number):
        for posting in range(len(offsets)):
            sums[offsets[posting]] += weight * repeat_ratio(segment, curve, shapes, posting, len(offsets))
    elif not is_flat(runs, number):
        _add_by_length(offsets, list_is_bitmap(segment, runs, number), curve, length_codes, weight, sums)
    elif list_is_bitmap(segment, runs, number):
        _add_bitmap(offsets, weight, sums)
    else:
        _add_singles(offsets, weight, sums)


@routine
def mark_all(segment: Segment, runs: Array, lists: Array, caps: Array, sums: Array, marked: Array) -> None:
    """Give `marked` the caps of the documents that are in any list, and zero for the others."""
    for number in lists:
        if list_size(runs, number):
            offsets, _ = open_list(segment, runs, number)
            if list_is_bitmap(segment, runs, number):
                _add_bitmap(offsets, float32(1), sums)
            else:
                _add_singles(offsets, float32(1), sums)
    for offset in range(len(caps)):
        marked[offset] = caps[offset] if sums[offset] else 0
        sums[offset] = 0


@helper
def _add_bitmap(bitmap: Array, weight: Number, sums: Array) -> None:
    for at in range(0, len(bitmap), 4):
        bits = load_64(bitmap, at)
        add_where(sums, at * WORD_BITS, bits, weight)
        add_where(sums, at * WORD_BITS + LANES, bits >> uint64(LANES), weight)


@helper
def _add_singles(offsets: Array, weight: Number, sums: Array) -> None:
    for posting in range(len(offsets)):
        sums[offsets[posting]] += weight


@routine
def _add_by_length(
    singles: Array, as_bitmap: Number, curve: Array, length_codes: Array, weight: Number, sums: Array
) -> None:
    if not as_bitmap:
        for posting in range(len(singles)):
            sums[singles[posting]] += weight * curve[length_codes[singles[posting]]]
        return
    for at in range(0, len(singles), 4):
        bits = load_64(singles, at)
        while bits:
            offset = uint64(at * WORD_BITS + trailing_zeros(bits))
            sums[offset] += weight * curve[length_codes[offset]]
            bits &= bits - uint64(1)


@helper
def search(offsets: Array, offset: Number) -> Number:
    """The position of `offset`, if it is there. Without branches, so that searches overlap."""
    low, width = uint64(0), uint64(len(offsets))
    while width > uint64(1):
        half = width >> uint64(1)
        low = choose(offsets[low + half] <= offset, low + half, low)
        width -= half
    return low


@helper
def add_to_candidates(
    segment: Segment, runs: Array, number: Number, weight: Number, candidates: Array, sums: Array, positions: Array
) -> None:
    """Add the list to the sums of some documents. One that it does not hold gets an exact zero."""
    offsets, shapes = open_list(segment, runs, number)
    curve, length_codes = open_curve(segment, runs, number)
    by_length = not is_flat(runs, number)
    if list_is_bitmap(segment, runs, number):
        for candidate in range(len(candidates)):
            gain = weight * float32(np.int32(has_bit(offsets, candidates[candidate])))
            if by_length:
                gain *= curve[length_codes[candidates[candidate]]]
            sums[candidate] += gain
        return
    by_search = len(candidates) * SEARCH_COST < len(offsets)
    if not by_search:
        # Stale positions need no clearing: each is checked against the list below.
        for posting in range(len(offsets)):
            positions[offsets[posting]] = posting
    for candidate in range(len(candidates)):
        offset = candidates[candidate]
        found = search(offsets, offset) if by_search else min(uint64(positions[offset]), uint64(len(offsets) - 1))
        gain = weight * float32(offsets[found] == offset)
        if not is_singles(number):
            gain *= repeat_ratio(segment, curve, shapes, found, len(offsets))
        elif by_length:
            gain *= curve[length_codes[offset]]
        sums[candidate] += gain
