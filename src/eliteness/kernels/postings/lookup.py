"""Finding which of a window's candidates are in a list, and where."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline
from eliteness.kernels.jit.types import I64, U8, U16, Array, Mut, Number, int64, uint64
from eliteness.kernels.postings.doc_sets import search
from eliteness.kernels.postings.layout import has_bit

# A list is searched for each candidate if it is this many times longer than they are, and otherwise read through.
_SEARCH_COST = 16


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
    elif len(candidates) * _SEARCH_COST < len(stored):
        for index in range(len(candidates)):
            posting = search(stored, candidates[index])
            lookup.found_candidates[count], lookup.found_postings[count] = index, posting
            count += uint64(stored[posting] == candidates[index])
    else:
        return find_by_reading(lookup, candidates, stored)
    return int64(count)
