"""Laying out and filling the curves of single terms, in an arena of float32 cells that start as zeros.

Curves are only ever added, so a thread can rank with some while another writes more. The first cells count those that
are taken, as an int64. Then each term has these, and each curve has a value for each bin of its segment:

    for each segment: where its curve starts, as an int32 in the bits of a cell
    for each segment: the header that `CURVE_HEADER` describes, and then the curve
"""

from typing import Any, NamedTuple

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel, operation
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import F32, F64, I64, U16, Address, Array, Matrix, Mut, Number, float32, uint64
from eliteness.kernels.postings.counts import Bins, TermLists, fill_histograms
from eliteness.kernels.postings.dictionary import IMPACTS_USED
from eliteness.kernels.topk.structs import CURVE_HEADER

ARENA_HEADER = 2
_BINS_SKIPPED = 32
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


@kernel
def count_cells(terms: CurveTerms) -> int:
    size = 0
    for ordinal in range(terms.segment_count):
        needed = unpack(CurveSegment, terms.segments, ordinal).needed
        for term in terms.chosen:
            size += 1 + CURVE_HEADER + needed[terms.infos[_row_of(terms, ordinal, term), IMPACTS_USED]]
    return size


@inline
def _mark_bins(
    segment: CurveSegment, infos: Array, is_frequent: Number, starts: Array, buffer: Array, counts: Array
) -> None:
    """Make nonzero the bins of one term's postings. A frequent term is taken to occur once at every length."""
    (postings, _, impact_tfs, deleted), (length_codes, by_length_code, by_impact) = segment.lists, segment.of_postings
    for bin_ in by_length_code[: len(by_length_code) * is_frequent]:
        counts[starts[0] + bin_] = segment.lengths[bin_] > 0
    bins = Bins(length_codes, by_length_code[: len(by_length_code) * (not is_frequent)], by_impact)
    fill_histograms(TermLists(postings, infos, impact_tfs, deleted), bins, starts, buffer, counts)


@inline
def _list_nonzero(histogram: Array, bins: Array) -> Number:
    """Most of a histogram is long runs of zeros, which are skipped."""
    count = uint64(0)
    for first in range(0, len(histogram), _BINS_SKIPPED):
        is_used: Number = np.uint32(first + _BINS_SKIPPED > len(histogram))
        if not is_used:
            for lane in range(_BINS_SKIPPED):
                is_used |= histogram[uint64(first + lane)]
        for bin_ in range(first, min(first + _BINS_SKIPPED, len(histogram)) if is_used else first):
            bins[count] = bin_
            count += uint64(histogram[uint64(bin_)] != 0)
    return count


@kernel
def lay_out_curves(
    terms: CurveTerms, cells: Mut[F32], at: int, buffer: Mut[U16], term_starts: Mut[I64], used: UsedBins
) -> int:
    """Give the terms their cells from `at` on, and list the bins that need a value. Returns how many those are."""
    count, counts = uint64(0), cells.view(np.uint32)
    for term in terms.chosen:
        term_starts[term], at = at, at + terms.segment_count
        for ordinal in range(terms.segment_count):
            segment, row = unpack(CurveSegment, terms.segments, ordinal), _row_of(terms, ordinal, term)
            start = counts[term_starts[term] + ordinal] = at + CURVE_HEADER
            at, first = start + segment.needed[terms.infos[row, IMPACTS_USED]], count
            # A term has few of all the impacts, and counting costs less than a formula.
            if len(segment.of_postings.by_length_code):
                used.curve_starts[first] = start
                is_frequent = terms.doc_freqs[term] > _FREQUENT * terms.segment_count * segment.needed[0]
                _mark_bins(segment, terms.infos[row : row + 1], is_frequent, used.curve_starts[first:], buffer, counts)
                count += _list_nonzero(counts[start:at], used.bins[first:])
            else:
                for bin_ in range(at - start):
                    used.bins[count], count = bin_, count + uint64(1)
            for index in range(first, count):
                used.terms[index], used.curve_starts[index] = term, start
                used.tfs[index] = segment.tfs[uint64(used.bins[index])]
                used.lengths[index] = segment.lengths[uint64(used.bins[index])]
    return int(np.int64(count))


@kernel
def store_curves(used: UsedBins, values: F64, cells: Mut[F32]) -> None:
    """Write the values of some bins, and their curves' headers."""
    index = 0
    while index < len(values):
        start, tf1_max, any_max, least = used.curve_starts[index], float32(0), float32(0), float32(0)
        while index < len(values) and used.curve_starts[uint64(index)] == start:
            value = cells[uint64(start + used.bins[uint64(index)])] = float32(values[uint64(index)])
            any_max, least = max(any_max, abs(value)), min(least, value)
            tf1_max = any_max if used.tfs[uint64(index)] == 1 else tf1_max  # Bins are in order of tf.
            index += 1
        cells[start - CURVE_HEADER], cells[start - 1] = tf1_max, -any_max if least < 0 else any_max
