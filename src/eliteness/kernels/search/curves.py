"""Laying out and filling the curves of single terms, in an arena of float32 cells that start as zeros.

Curves are only ever added, so a thread can rank with some while another writes more. The first cells count those that
are taken, as an int64. Then each term has these:

    for each segment: where its curve starts, as an int32 in the bits of a cell, negated if the curve is by posting
    for each segment: the header that `CURVE_HEADER` describes, and then the curve

A curve has a value for each bin of its segment, up to the last that the term reaches. But most terms have far fewer
postings than there are bins by length. Their curves have a value for each posting instead, in the order of the list.
"""

from typing import Any, NamedTuple

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel, operation
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import F32, F64, I64, U16, U32, Address, Array, Matrix, Mut, Number, float32, int64, uint64
from eliteness.kernels.postings.bins import count_indexed, list_bins
from eliteness.kernels.postings.counts import Bins, TermLists
from eliteness.kernels.postings.dictionary import IMPACTS_USED, LIST_START
from eliteness.kernels.topk.structs import CURVE_HEADER

ARENA_HEADER = 2
MAX_BINS_BY_POSTING = 2**18
# With so many postings for each length, reading them costs more than the formula does for all lengths.
_FREQUENT = 4


class CurveSegment(NamedTuple):
    """A segment's postings, for no term in particular, and its bins."""

    lists: TermLists
    of_postings: Bins
    needed: I64
    """By n: how many bins the tf = 1 postings and the first n impacts reach."""
    tfs: F64
    """By bin, like `lengths`."""
    lengths: F64


class CurveTerms(NamedTuple):
    """The terms that are to get curves."""

    segments: Address
    """Of `CurveSegment`."""
    segment_count: int
    infos: Matrix[I64]
    """For each segment in turn, a row for each term of a batch."""
    doc_freqs: F64
    chosen: I64


class UsedBins(NamedTuple):
    """The bins that need a value. Each array has an entry for each."""

    terms: Mut[I64]
    curve_starts: Mut[I64]
    bins: Mut[I64]
    tfs: Mut[F64]
    lengths: Mut[F64]


class CurveBuffers(NamedTuple):
    offsets: Mut[U16]
    """By posting of a block, like `bins`."""
    bins: Mut[U32]
    by_bin: Mut[F32]
    """It is all zeros between curves. Only a term with at most MAX_BINS_BY_POSTING bins uses it."""


@operation(int, Array, int)
def _add_atomically(emitter: Any, array: Any, amount: Any) -> Any:
    """Add to the int64 that an array starts with, and return what it was."""
    counter = emitter.element(array, emitter.int(64)(0), emitter.int(64), ARENA_HEADER)
    return emitter.builder.atomic_rmw("add", counter, amount, "monotonic")


@kernel
def reserve(cells: Mut[F32], size: int) -> int:
    """Return where some cells start that no other thread will take, or -1 if the arena is full."""
    first = ARENA_HEADER + _add_atomically(cells, size)
    return int(first) if first + size <= len(cells) else -1


@inline
def _row_of(terms: CurveTerms, ordinal: Number, term: Number) -> Number:
    return len(terms.doc_freqs) * ordinal + term


@inline
def _size_of(segment: CurveSegment, info: Array) -> tuple[Number, Number]:
    """Return how many values a term's curve has, and whether they are by posting."""
    bins = segment.needed[info[IMPACTS_USED]]
    if len(segment.of_postings.by_length_code) and bins <= MAX_BINS_BY_POSTING:
        postings = count_indexed(segment.lists.postings, info[LIST_START])
        if postings <= bins and (postings or info[LIST_START] < 0):
            return postings, True
    return bins, False


@kernel
def count_cells(terms: CurveTerms) -> int:
    size = 0
    for ordinal in range(terms.segment_count):
        segment = unpack(CurveSegment, terms.segments, ordinal)
        for term in terms.chosen:
            size += 1 + CURVE_HEADER + _size_of(segment, terms.infos[_row_of(terms, ordinal, term)])[0]
    return size


@inline
def _list_used(
    segment: CurveSegment, infos: Array, is_frequent: Number, is_by_posting: Number,
    curve: Array, buffers: CurveBuffers, used: Array,
) -> Number:  # fmt: skip
    """List the bins of one term's postings, and return how many they are. A curve by posting is left with theirs.

    A term has few of all the impacts, and finding them costs less than a formula. A frequent term is taken to occur
    once at every length.
    """
    (postings, _, impact_tfs, deleted), bins, count = segment.lists, segment.of_postings, int64(0)
    lists = TermLists(postings, infos, impact_tfs, deleted)
    if is_by_posting:
        is_seen = buffers.by_bin.view(np.uint32)
        count = list_bins(lists, bins, buffers.offsets, curve, True, is_seen, used)
        for bin_ in used[:count]:
            is_seen[uint64(bin_)] = 0
        return count
    if is_frequent:
        for bin_ in bins.by_length_code:
            used[count], is_new = bin_, segment.lengths[bin_] > 0 and not curve[bin_]
            curve[bin_] |= is_new
            count += is_new
        bins = Bins(bins.length_codes, bins.by_length_code[:0], bins.by_impact)
    return count + list_bins(lists, bins, buffers.offsets, buffers.bins, False, curve, used[count:])


@kernel
def lay_out_curves(
    terms: CurveTerms, cells: Mut[F32], at: int, buffers: CurveBuffers, term_starts: Mut[I64], used: UsedBins
) -> int:
    """Give the terms their cells from `at` on, and list the bins that need a value. Returns how many those are."""
    count, numbers = int64(0), cells.view(np.uint32)
    for term in terms.chosen:
        term_starts[term], at = at, at + terms.segment_count
        for ordinal in range(terms.segment_count):
            segment, row = unpack(CurveSegment, terms.segments, ordinal), _row_of(terms, ordinal, term)
            (size, is_by_posting), start = _size_of(segment, terms.infos[row]), at + CURVE_HEADER
            numbers[term_starts[term] + ordinal] = -start if is_by_posting else start
            at, first = start + size, count
            numbers[start - 1] = size * is_by_posting  # This is for `store_curves`, which overwrites it.
            if len(segment.of_postings.by_length_code):
                is_frequent = terms.doc_freqs[term] > _FREQUENT * terms.segment_count * segment.needed[0]
                infos, curve = terms.infos[row : row + 1], numbers[start:at]
                count += _list_used(segment, infos, is_frequent, is_by_posting, curve, buffers, used.bins[first:])
            else:
                for bin_ in range(size):
                    used.bins[count], count = bin_, count + 1
            for index in range(uint64(first), uint64(count)):
                used.terms[index], used.curve_starts[index] = term, start
                used.tfs[index] = segment.tfs[uint64(used.bins[index])]
                used.lengths[index] = segment.lengths[uint64(used.bins[index])]
    return int(count)


@kernel
def store_curves(used: UsedBins, values: F64, buffers: CurveBuffers, cells: Mut[F32]) -> None:
    """Write the values of some bins, and their curves' headers."""
    index, numbers = uint64(0), cells.view(np.uint32)
    while index < len(values):
        first, start, tf1_max, any_max, least = index, used.curve_starts[index], float32(0), float32(0), float32(0)
        bins_by_posting, curve = numbers[start : start + numbers[start - 1]], cells[start:]
        by_bin = buffers.by_bin if len(bins_by_posting) else curve
        while index < len(values) and used.curve_starts[index] == start:
            value = by_bin[uint64(used.bins[index])] = float32(values[index])
            any_max, least = max(any_max, abs(value)), min(least, value)
            tf1_max = max(tf1_max, abs(value) * float32(used.tfs[index] == 1))
            index += uint64(1)
        cells[start - CURVE_HEADER], cells[start - 1] = tf1_max, -any_max if least < 0 else any_max
        if len(bins_by_posting):
            for posting in range(len(bins_by_posting)):
                curve[posting] = by_bin[bins_by_posting[posting]]
            for bin_ in used.bins[first:index]:
                by_bin[uint64(bin_)] = 0
