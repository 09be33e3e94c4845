"""Reading one list of postings in one window: a term's singles, or its repeats."""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.compiler import Array, Number, float32, helper, int64, uint64
from eliteness.kernels.machine import LANES, add_where, load_64, prefetch
from eliteness.kernels.postings import WORD_BITS, has_bit, is_bitmap, read_shape, singles_words

# Columns of a window's runs, which have a row for each query term. The query's list 2t + 1 is term t's singles.
REPEATS, SINGLES, START = range(3)
# A list is searched for each candidate if it is this many times longer than they are, and else scattered.
SEARCH_COST = 40
_PREFETCHED_WORDS, _WORDS_PER_LINE = 128, 32


class Segment(NamedTuple):
    """What ranking reads of a segment, with one model's tables (see `search.tables`)."""

    postings: Array
    window: int
    first_document: int
    length_codes: Array
    factors: Array
    ratios: Array
    caps: Array
    top_factor: float


@helper
def term_of(number: Number) -> Number:
    return uint64(number) >> uint64(1)


@helper
def is_singles(number: Number) -> Number:
    return uint64(number) & uint64(1) == SINGLES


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
def add_to_all(segment: Segment, runs: Array, number: Number, weight: Number, sums: Array) -> None:
    """Add the list to the sum of every document in it."""
    offsets, shapes = open_list(segment, runs, number)
    if list_is_bitmap(segment, runs, number):
        _add_bitmap(offsets, weight, sums)
    elif is_singles(number):
        _add_singles(offsets, weight, sums)
    else:
        _add_repeats(offsets, shapes, segment.ratios, weight, sums)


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


@helper
def _add_repeats(offsets: Array, shapes: Array, ratios: Array, weight: Number, sums: Array) -> None:
    for posting in range(len(offsets)):
        sums[offsets[posting]] += weight * ratios[read_shape(shapes, posting, len(offsets), len(ratios))]


@helper
def _search(offsets: Array, offset: Number) -> Number:
    """The position of `offset`, if it is there. Without branches, so that searches overlap."""
    low, width = uint64(0), uint64(len(offsets))
    while width > uint64(1):
        half = width >> uint64(1)
        low += half & uint64(-int64(offsets[low + half] <= offset))
        width -= half
    return low


@helper
def add_to_candidates(
    segment: Segment, runs: Array, number: Number, weight: Number, candidates: Array, sums: Array, positions: Array
) -> None:
    """Add the list to the sums of some documents. One that it does not hold gets an exact zero."""
    offsets, shapes = open_list(segment, runs, number)
    if list_is_bitmap(segment, runs, number):
        for candidate in range(len(candidates)):
            sums[candidate] += weight * float32(np.int32(has_bit(offsets, candidates[candidate])))
        return
    by_search = len(candidates) * SEARCH_COST < len(offsets)
    if not by_search:
        # Stale positions need no clearing: each is checked against the list below.
        for posting in range(len(offsets)):
            positions[offsets[posting]] = posting
    for candidate in range(len(candidates)):
        offset = candidates[candidate]
        found = _search(offsets, offset) if by_search else min(uint64(positions[offset]), uint64(len(offsets) - 1))
        gain = weight * float32(offsets[found] == offset)
        if not is_singles(number):
            gain *= segment.ratios[read_shape(shapes, found, uint64(len(offsets)), len(segment.ratios))]
        sums[candidate] += gain
