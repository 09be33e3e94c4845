"""Finding which of a window's candidates are in a list, and where."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline
from eliteness.kernels.jit.simd import LANES, choose, first_lanes, lanes_equal
from eliteness.kernels.jit.types import I64, U8, U16, Array, Mut, Number, int64, uint64
from eliteness.kernels.postings.layout import has_bit

_READS_PER_SEARCH = 16


class Lookup(NamedTuple):
    """Each array but the last has an entry for each offset of a window."""

    found_candidates: Mut[U16]
    """With `found_postings`, the result: the index of each match among the candidates, and in the list."""
    found_postings: Mut[U16]
    is_marked: Mut[U8]
    """By offset. It fits in the nearest cache, which `indexes` and a window's sums do not."""
    indexes: Mut[U16]
    """By offset: a marked candidate's index."""
    marked_count: Mut[I64]
    """How many of the first candidates are marked. They stay so from one list to the next, until `unmark`."""


@inline
def is_worth_searching(candidate_count: Number, size: Number) -> Number:
    """Return whether to search a list for each candidate, rather than read it through."""
    return candidate_count * _READS_PER_SEARCH < size


@inline
def _narrow_down(values: Array, value: Number, most: Number) -> Number:
    """Return an index from which a value is within the next `most` of an ascending array, if it is there at all."""
    low, width = uint64(0), uint64(len(values))
    while width > uint64(most):
        half = width >> uint64(1)
        low = choose(values[low + half] <= value, low + half, low)
        width -= half
    return low


@inline
def search(values: Array, value: Number) -> Number:
    """Return the index of a value in an ascending array, if it is there. It has no branches, so searches overlap."""
    return _narrow_down(values, value, 1)


@inline
def contains(data: Array, start: Number, size: Number, offset: Number) -> Number:
    """Return whether some ascending offsets in the data have one. A vector takes the last five steps, if it fits."""
    offsets = data[uint64(start) : uint64(start + size)]
    if start + size + LANES > len(data):
        return size > 0 and offsets[search(offsets, offset)] == offset
    low = int64(_narrow_down(offsets, offset, LANES))
    return lanes_equal(data, start + low, offset) & first_lanes(size - low) != 0


@inline
def unmark(lookup: Lookup, candidates: Array) -> None:
    """Call this before the candidates change, other than by growing."""
    for offset in candidates[: uint64(lookup.marked_count[0])]:
        lookup.is_marked[offset] = 0
    lookup.marked_count[0] = 0


@inline
def find_by_reading(lookup: Lookup, candidates: Array, offsets: Array) -> Number:
    """Return how many candidates a sparse list has. They are found in the list's order."""
    found_candidates, found_postings, is_marked, indexes, marked_count = lookup
    for index in range(uint64(marked_count[0]), uint64(len(candidates))):
        offset = candidates[index]
        is_marked[offset], indexes[offset] = 1, index
    marked_count[0], count = len(candidates), uint64(0)
    for posting in range(len(offsets)):
        found_postings[count] = posting
        count += uint64(is_marked[offsets[posting]])
    for match in range(count):
        found_candidates[match] = indexes[offsets[found_postings[match]]]
    return int64(count)


@inline
def find(lookup: Lookup, candidates: Array, stored: Array, is_bitmap: Number) -> Number:
    """Return how many of the candidates a list has. A bitmap's postings have no indexes, so it writes none."""
    count = uint64(0)
    if is_bitmap:
        for index in range(len(candidates)):
            lookup.found_candidates[count] = index
            count += has_bit(stored, candidates[index])
    elif is_worth_searching(len(candidates), len(stored)):
        for index in range(len(candidates)):
            posting = search(stored, candidates[index])
            lookup.found_candidates[count], lookup.found_postings[count] = index, posting
            count += uint64(stored[posting] == candidates[index])
    else:
        return find_by_reading(lookup, candidates, stored)
    return int64(count)
