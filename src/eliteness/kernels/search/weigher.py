"""Working out terms' statistics, and running a model's traced formulas on them."""

from typing import NamedTuple

from eliteness.kernels.formulas import MAX_VALUES, Formula, evaluate, result_of, results_of
from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import F32, F64, I64, U32, U64, Address, Array, Matrix, Mut, Number, int64, uint64
from eliteness.kernels.mixture import COUNT, DOCUMENTS, SCALE, fit_mixtures
from eliteness.kernels.postings.counts import Bins, TermLists, add_repeat_occurrences, fill_histograms
from eliteness.kernels.postings.dictionary import IMPACTS_USED
from eliteness.kernels.search.curves import (
    CurveBuffers,
    CurveTerms,
    UsedBins,
    count_cells,
    lay_out_curves,
    reserve,
    store_curves,
)
from eliteness.kernels.text.strings import HashedStrings, PackedStrings, id_of

# The inputs of a formula. A fit is a mixture of two classes as `fit_mixtures` leaves it, and then its log-likelihood.
# Only a curve's formula has the last two, and in that the others do not vary.
MIXTURE_SIZE = 4
DOC_FREQ, TOTAL_TERM_FREQ, IS_LIGHT, FIT = range(4)
TF, LENGTH = FIT + MIXTURE_SIZE + 1, FIT + MIXTURE_SIZE + 2
# The results of a model's formula. Only a curve's has the last two.
WEIGHT, SATURATION, IS_LEGAL = range(3)


class CountedSegment(NamedTuple):
    """A segment's postings, for no term in particular, and the cache of their totals."""

    lists: TermLists
    occurrence_cache: Mut[U64]


class Fitting(NamedTuple):
    start: Formula
    """From a term's doc freq and total term freq to the mixture at which its fit starts."""
    max_steps: int
    documents: int


class SharedSteps(NamedTuple):
    """The steps of a curve's formula that do not depend on the term, and that the others read."""

    rows: I64
    values: Matrix[F64]
    """By bin id, and then as in `rows`."""


class Weigher(NamedTuple):
    """A formula, with the sources of its inputs. Each address is 0 unless the formula needs it."""

    formula: Formula
    shared: SharedSteps
    segment_count: int
    counted: Address
    """Of `CountedSegment`."""
    light_terms: Address
    """Of `HashedStrings`."""
    fitting: Address
    curves: Address
    """Of `CurveSegment`."""


class FitBuffers(NamedTuple):
    registers: Mut[Matrix[F64]]
    histogram: Mut[U32]
    """By tf. It is all zeros between terms."""
    rows: Mut[Matrix[F64]]
    offsets: Mut[I64]
    """Those of one histogram, so the first is always 0."""
    vectors: Mut[Matrix[F64]]
    matrices: Mut[Matrix[Matrix[F64]]]
    mixtures: Mut[Matrix[F64]]


class WeigherBuffers(NamedTuple):
    registers: Mut[Matrix[F64]]
    curves: CurveBuffers
    used: UsedBins
    saturations: Mut[F64]
    fit: FitBuffers


class FoundTerms(NamedTuple):
    """A batch's terms, as `look_up_terms` leaves them."""

    words: PackedStrings
    infos: Matrix[I64]
    doc_freqs: F64


@inline
def _lists_of(segment: CountedSegment, terms: FoundTerms, ordinal: Number, term: Number) -> TermLists:
    (postings, _, impact_tfs, deleted), row = segment.lists, ordinal * len(terms.doc_freqs) + term
    return TermLists(postings, terms.infos[row : row + 1], impact_tfs, deleted)


@inline
def _count_by_tf(weigher: Weigher, terms: FoundTerms, term: Number, buffers: WeigherBuffers) -> Number:
    """Count a term's tf > 1 postings in the histogram, and return their highest tf. That may be too high to count."""
    highest, histogram = int64(1), buffers.fit.histogram
    for ordinal in range(weigher.segment_count):
        lists = _lists_of(unpack(CountedSegment, weigher.counted, ordinal), terms, ordinal, term)
        if lists.infos[0, IMPACTS_USED]:
            highest = max(highest, int64(lists.impact_tfs[lists.infos[0, IMPACTS_USED] - 1]))
            if highest < len(histogram):
                by_tf = Bins(lists.excluded[:0], lists.impact_tfs[:0], lists.impact_tfs)
                fill_histograms(lists, by_tf, buffers.fit.offsets, buffers.curves.offsets, histogram)
    return highest


@kernel
def _fit(weigher_address: Address, buffers_address: Address, terms: FoundTerms, term: int, index: int) -> bool:
    """Load a term's classic 2-Poisson fit and its total term freq. Returns False if the buffers are too small."""
    weigher, buffers = unpack(Weigher, weigher_address, 0), unpack(WeigherBuffers, buffers_address, 0)
    fitting, doc_freq = unpack(Fitting, weigher.fitting, 0), terms.doc_freqs[term]
    registers, histogram, rows, offsets, vectors, matrices, mixtures = buffers.fit
    highest, size, occurrences = _count_by_tf(weigher, terms, term, buffers), 0, 0.0
    histogram[0], histogram[1] = fitting.documents - doc_freq, doc_freq
    for documents in histogram[2 : highest + 1]:
        histogram[1] -= documents
    for tf, documents in enumerate(histogram[: highest + 1]):
        rows[size, COUNT], rows[size, SCALE], rows[size, DOCUMENTS] = tf, 1, documents
        size, occurrences, histogram[tf] = size + (documents > 0), occurrences + float(tf) * documents, 0
    if highest >= len(histogram):
        return False
    registers[DOC_FREQ, 0], registers[TOTAL_TERM_FREQ, 0], offsets[1] = doc_freq, occurrences, size
    evaluate(fitting.start, registers, 1, False)
    for entry in range(MIXTURE_SIZE):
        mixtures[0, entry] = result_of(fitting.start, registers, entry, int64(0))
    log_likelihoods = buffers.registers[FIT + MIXTURE_SIZE][index:]
    fit_mixtures(rows, offsets, fitting.max_steps, vectors, matrices, mixtures, log_likelihoods)
    for entry in range(MIXTURE_SIZE):
        buffers.registers[FIT + entry, index] = mixtures[0, entry]
    buffers.registers[TOTAL_TERM_FREQ, index] = occurrences
    return True


@inline
def _load(weigher_address: Address, buffers_address: Address, terms: FoundTerms, chosen: Array) -> Number:
    """Put the statistics of at most MAX_VALUES terms in the registers. Returns whether that could be done."""
    weigher, registers = unpack(Weigher, weigher_address, 0), unpack(WeigherBuffers, buffers_address, 0).registers
    for index, term in enumerate(chosen):
        registers[DOC_FREQ, index] = registers[TOTAL_TERM_FREQ, index] = terms.doc_freqs[term]
        if weigher.light_terms:
            registers[IS_LIGHT, index] = id_of(unpack(HashedStrings, weigher.light_terms, 0), terms.words, term) >= 0
        if weigher.fitting:
            if not _fit(weigher_address, buffers_address, terms, term, index):
                return False
        elif weigher.counted:
            for ordinal in range(weigher.segment_count):
                segment, total = unpack(CountedSegment, weigher.counted, ordinal), registers[TOTAL_TERM_FREQ][index:]
                add_repeat_occurrences(_lists_of(segment, terms, ordinal, term), segment.occurrence_cache, total)
    return True


@kernel
def weigh_terms(weigher: Address, buffers: Address, terms: FoundTerms, chosen: I64, results: Mut[F64]) -> bool:
    """Write the formula's results for some terms that documents have, by term and result. Returns whether it could."""
    formula, registers = unpack(Weigher, weigher, 0).formula, unpack(WeigherBuffers, buffers, 0).registers
    for first in range(0, len(chosen), MAX_VALUES):
        some = chosen[first : first + MAX_VALUES]
        if not _load(weigher, buffers, terms, some):
            return False
        evaluate(formula, registers, len(some), False)
        for index, term in enumerate(some):
            for result in range(len(formula.results)):
                results[term * len(formula.results) + result] = result_of(formula, registers, result, index)
    return True


@inline
def _saturate(weigher: Weigher, buffers: WeigherBuffers, count: Number) -> Number:
    """Work out the saturations of the used bins, and return whether all are legal."""
    formula, shared, registers, illegal = weigher.formula, weigher.shared, buffers.registers, 0
    for first in range(0, count, MAX_VALUES):
        size = min(count - first, MAX_VALUES)
        ids, saturations = buffers.used.ids[first:], buffers.saturations[first:]
        for column, row in enumerate(shared.rows):
            register = registers[row]
            for index in range(size):
                register[index] = shared.values[uint64(ids[index]), uint64(column)]
        evaluate(formula, registers, size, first > 0)
        values, are_legal = (
            results_of(formula, registers, SATURATION, size),
            results_of(formula, registers, IS_LEGAL, size),
        )
        for index in range(size):
            saturations[index] = values[index]
            illegal += not are_legal[index]
    return not illegal


@kernel
def weigh_with_curves(
    weigher_address: Address, buffers_address: Address, terms: FoundTerms, chosen: I64,
    weights: Mut[F64], curve_starts: Mut[I64], cells: Mut[F32],
) -> bool:  # fmt: skip
    """Like `weigh_terms`, and add each term's curves to an arena. If that is full or a value illegal, it cannot."""
    weigher, buffers = unpack(Weigher, weigher_address, 0), unpack(WeigherBuffers, buffers_address, 0)
    for index, term in enumerate(chosen):
        one = CurveTerms(weigher.curves, weigher.segment_count, terms.infos, terms.doc_freqs, chosen[index : index + 1])
        size = count_cells(one)
        first = reserve(cells, size) if size <= len(buffers.saturations) else -1
        if first < 0 or not _load(weigher_address, buffers_address, terms, one.chosen):
            return False
        count = lay_out_curves(one, cells, first, buffers.curves, curve_starts, buffers.used)
        if not _saturate(weigher, buffers, count):
            return False
        store_curves(buffers.used, buffers.saturations[:count], buffers.curves, cells)
        weights[term] = result_of(weigher.formula, buffers.registers, WEIGHT, int64(0))
    return True
