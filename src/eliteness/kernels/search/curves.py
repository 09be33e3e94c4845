"""Laying out and filling the curves of single terms, in an arena of float32 cells that start as zeros.

Curves are only ever added, so a thread can rank with some while another writes more. The first cells count those that
are taken, as an int64. Then each term has these:

    for each segment: where its curve starts, as an int32 in the bits of a cell, negated if it has values by posting
    for each segment: how many values are by bin, as another int32, the header (see `CURVE_HEADER`), and the curve

A curve has a value for each bin of its segment, up to the last that the term reaches. But most terms have far fewer
postings than there are bins by length, so their curves have a value for each posting instead, in the order of the list.
A frequent term's curve has the bins of tf = 1, and then a value for each of its other postings.
"""

from typing import Any, NamedTuple

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel, operation
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.simd import LANES, lanes_equal, trailing_zeros
from eliteness.kernels.jit.types import (
    F32,
    F64,
    I64,
    U8,
    U16,
    U32,
    Address,
    Array,
    Matrix,
    Mut,
    Number,
    float32,
    int64,
    uint64,
)
from eliteness.kernels.postings.bins import count_postings, mark_bins
from eliteness.kernels.postings.counts import Bins, TermLists
from eliteness.kernels.postings.dictionary import IMPACTS_USED, LIST_START
from eliteness.kernels.topk.structs import CURVE_HEADER

ARENA_HEADER = 2
# A curve that reaches more bins than this is by bin, so that the buffers have a fixed size.
MAX_BINS_BY_POSTING = 2**18
# With so many postings for each length, reading them costs more than the formula does for all lengths.
_FREQUENT = 4


class CurveSegment(NamedTuple):
    """A segment's postings, for no term in particular, and its bins."""

    lists: TermLists
    of_postings: Bins
    needed: I64
    """By n: how many bins the tf = 1 postings and the first n impacts reach."""
    first_id: int
    """A bin's id is its index among those of all segments."""
    has_empty_documents: bool
    """If so, the first bin is for the length 0."""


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
    ids: Mut[I64]


class CurveBuffers(NamedTuple):
    offsets: Mut[U16]
    """By posting of a block, like `bins`."""
    bins: Mut[U32]
    marks: Mut[U8]
    """By bin, with room for a vector more. This and `by_bin` are all zeros between curves."""
    by_bin: Mut[F32]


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
def _is_frequent(terms: CurveTerms, segment: CurveSegment, term: Number) -> Number:
    return terms.doc_freqs[term] > _FREQUENT * terms.segment_count * segment.needed[0]


@inline
def _sizes_of(segment: CurveSegment, info: Array, is_frequent: Number) -> tuple[Number, Number]:
    """Return how many of a curve's values are by bin, and how many then follow by posting."""
    bins = segment.needed[info[IMPACTS_USED]]
    if len(segment.of_postings.by_length_code) and bins <= MAX_BINS_BY_POSTING:
        tf1_count, tfn_count, has_bitmap = count_postings(segment.lists.postings, info[LIST_START])
        if is_frequent and tf1_count and segment.needed[0] + tfn_count <= bins:
            return segment.needed[0], tfn_count
        if not has_bitmap and tf1_count + tfn_count <= bins:  # A posting in a bitmap has no index.
            return int64(0), tf1_count + tfn_count
    return bins, int64(0)


@kernel
def count_cells(terms: CurveTerms) -> int:
    size = 0
    for ordinal in range(terms.segment_count):
        segment = unpack(CurveSegment, terms.segments, ordinal)
        for term in terms.chosen:
            info = terms.infos[_row_of(terms, ordinal, term)]
            by_bin, by_posting = _sizes_of(segment, info, _is_frequent(terms, segment, term))
            size += 2 + CURVE_HEADER + by_bin + by_posting
    return size


@inline
def _mark_used(
    segment: CurveSegment, infos: Array, is_frequent: Number, by_bin: Number, curve: Array, buffers: CurveBuffers
) -> None:
    """Mark the bins of one term's postings. If its curve has values by posting, each cell is left with its bin.

    A term has few of all the impacts, and finding them costs less than a formula. A frequent term is taken to occur
    once at every length.
    """
    (postings, _, impact_tfs, deleted), bins = segment.lists, segment.of_postings
    lists, is_by_posting = TermLists(postings, infos, impact_tfs, deleted), by_bin < len(curve)
    if is_frequent and by_bin:
        for bin_ in range(uint64(segment.has_empty_documents), uint64(segment.needed[0])):
            buffers.marks[bin_], curve[bin_] = 1, bin_
        bins = Bins(bins.length_codes, bins.by_length_code[:0], bins.by_impact)
    found = curve[by_bin:] if is_by_posting else buffers.bins
    mark_bins(lists, bins, buffers.offsets, found, is_by_posting, buffers.marks)


@inline
def _take_marked(marks: Array, size: Number, bins: Array) -> Number:
    """List and clear the marks of the first bins, and return how many there were."""
    count = int64(0)
    for first in range(0, size, LANES):
        bits = lanes_equal(marks, first, 1)
        while bits:
            bin_ = bins[uint64(count)] = first + trailing_zeros(bits)
            marks[uint64(bin_)], count, bits = 0, count + 1, bits & bits - uint64(1)
    return count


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
            is_frequent, start, first = _is_frequent(terms, segment, term), at + 1 + CURVE_HEADER, count
            by_bin, by_posting = _sizes_of(segment, terms.infos[row], is_frequent)
            numbers[term_starts[term] + ordinal], numbers[at] = -start if by_posting else start, by_bin
            at = start + by_bin + by_posting
            if len(segment.of_postings.by_length_code):
                _mark_used(segment, terms.infos[row : row + 1], is_frequent, by_bin, numbers[start:at], buffers)
                count += _take_marked(buffers.marks, segment.needed[terms.infos[row, IMPACTS_USED]], used.bins[first:])
            else:
                for bin_ in range(by_bin):
                    used.bins[count], count = bin_, count + 1
            if count > first:  # `store_curves` finds here how many bins have tf = 1, and how many cells hold a bin.
                numbers[start - CURVE_HEADER], numbers[start - 1] = segment.needed[0], at - start if by_posting else 0
            for index in range(uint64(first), uint64(count)):
                used.terms[index], used.curve_starts[index] = term, start
                used.ids[index] = segment.first_id + used.bins[index]
    return int(count)


@kernel
def store_curves(used: UsedBins, values: F64, buffers: CurveBuffers, cells: Mut[F32]) -> None:
    """Write the values of some bins, and their curves' headers."""
    index, numbers = uint64(0), cells.view(np.uint32)
    while index < len(values):
        first, start, tf1_max, any_max, least = index, used.curve_starts[index], float32(0), float32(0), float32(0)
        cell_bins, curve = numbers[start : start + numbers[start - 1]], cells[start:]
        by_bin = buffers.by_bin if len(cell_bins) else curve
        tf1_bins = numbers[start - CURVE_HEADER]
        while index < len(values) and used.curve_starts[index] == start:
            value = by_bin[uint64(used.bins[index])] = float32(values[index])
            any_max, least = max(any_max, abs(value)), min(least, value)
            tf1_max = any_max if used.bins[index] < tf1_bins else tf1_max  # The bins ascend.
            index += uint64(1)
        cells[start - CURVE_HEADER], cells[start - 1] = tf1_max, -any_max if least < 0 else any_max
        if len(cell_bins):
            for cell in range(len(cell_bins)):
                curve[cell] = by_bin[cell_bins[cell]]
            for bin_ in used.bins[first:index]:
                by_bin[uint64(bin_)] = 0
