"""Formulas of terms' statistics, traced so that a kernel can apply them to the terms that it meets."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn, cast

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness.kernels.formulas import REGISTERS_SHAPE, Formula
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.jit.simd import LANES
from eliteness.kernels.jit.types import Address
from eliteness.kernels.mixture import MATRICES, VECTORS
from eliteness.kernels.postings.layout import MAX_WINDOW_SIZE
from eliteness.kernels.search import weigher as kernels
from eliteness.kernels.search.curves import MAX_BINS_BY_POSTING, CurveBuffers, CurveSegment, UsedBins
from eliteness.kernels.search.weigher import FIT, MIXTURE_SIZE, TF, CountedSegment, FitBuffers, Fitting, WeigherBuffers
from eliteness.kernels.text.strings import HashedStrings
from eliteness.mixture import em
from eliteness.models import Corpus, Terms
from eliteness.scoring.curve_formula import NO_SHARED_STEPS, rearrange
from eliteness.scoring.postings import NO_INFOS
from eliteness.scoring.statistics import IndexStatistics
from eliteness.scoring.tracing import reads, trace
from eliteness.strings import Strings, StringTable

# A term with a higher tf, or with more bins, is left to Python.
_MAX_TF, _MAX_BINS = 2**14, 2**16
# A trace is checked on these, which are by input.
_SAMPLES = [
    np.array([3.0, 1, 2, 11]),
    np.array([7.0, 1, 2, 230]),
    np.array([False, True, False, True]),
    *np.log([[0.9, 0.7, 0.5, 0.2], [0.1, 0.3, 0.5, 0.8], [0.01, 0.4, 2, 3], [2, 0.4, 0.5, 0.1], [50, 0.3, 1e-3, 0.9]]),
    np.array([1.0, 2, 1, 17]),
    np.array([1.0, 9, 140, 61]),
]


class CurveBins(NamedTuple):
    segments: Packed[CurveSegment]
    tfs: Array
    """By bin id, like `lengths`."""
    lengths: Array


class _InputTerms:
    """The `Terms` that a formula's inputs describe. It cannot be traced if it reads anything else."""

    relevant = 0

    def __init__(self, inputs: Sequence[Any], corpus: Corpus) -> None:
        (self.df, self.cf, self.is_light), self._fit, self._documents = inputs[:FIT], inputs[FIT:TF], corpus.documents

    def __getattr__(self, name: str) -> NoReturn:
        raise TypeError(f"{name} cannot be traced")  # A formula might take an AttributeError for an answer.

    @cached_property
    def fit(self) -> em.TwoClasses:
        *mixture, log_likelihoods = self._fit
        return em.two_classes_of(mixture, log_likelihoods, self.cf, self.cf / self._documents, self._documents)


class Weigher:
    """A function of `Terms`, for the kernels. Its `address` is 0 if it cannot be traced, and Python must call it.

    With `curves`, the function also takes tfs and lengths, and its terms are one at a time.
    """

    def __init__(
        self,
        function: Callable[..., Sequence[Any]],
        statistics: IndexStatistics,
        curves: CurveBins | None = None,
    ) -> None:
        def of_inputs(*inputs: Any) -> Sequence[Any]:
            return function(cast(Terms, _InputTerms(inputs, statistics.corpus)), *inputs[TF:])

        samples = _SAMPLES[:TF]
        if curves:
            samples = [np.full_like(values, values[0]) for values in samples] + _SAMPLES[TF:]
        self.address: Address = 0
        self.is_cheap = False
        """Whether it reads nothing but doc freqs, so that running it costs less than a cache would."""
        varies = [not curves or index >= TF for index in range(len(samples))]
        if statistics.sums.are_local and (formula := trace(of_inputs, samples, varies)):
            sources = *_sources(formula, statistics), curves.segments if curves else None
            addresses = [source.address if source else 0 for source in sources]
            formula, shared = rearrange(formula, curves.tfs, curves.lengths) if curves else (formula, NO_SHARED_STEPS)
            row = kernels.Weigher(formula, shared, len(statistics.reader.leaves), *addresses)
            self._packed, self.is_cheap = Packed(kernels.Weigher, [row], sources), not any(addresses)
            self.address = self._packed.address


def _sources(formula: Formula, statistics: IndexStatistics) -> tuple[Packed[Any] | None, ...]:
    """Return the counted segments, the light terms and the fitting, each only if a formula needs it."""
    reader, documents, counted, light_terms, fitting = statistics.reader, statistics.corpus.documents, None, None, None
    if reads(formula, kernels.TOTAL_TERM_FREQ, *range(FIT, TF)):
        counted = Packed(
            CountedSegment, [CountedSegment(leaf.lists(NO_INFOS), leaf.occurrence_cache) for leaf in reader.leaves]
        )
    if reads(formula, kernels.IS_LIGHT):
        light_terms = Packed(HashedStrings, [StringTable.build(Strings.pack(reader.analyzer.light_terms or [""]))])
    if reads(formula, *range(FIT, TF)):
        start = trace(
            lambda df, cf: [*map(em.pack, em.classic_start(cf / documents, cf > df))], _SAMPLES[:2], [True] * 2
        )
        assert start
        fitting = Packed(Fitting, [Fitting(start, em.MAX_STEPS, documents)])
    return counted, light_terms, fitting


def allocate_used_bins(size: int) -> UsedBins:
    return UsedBins(*np.empty((4, size), np.int64))


def allocate_curve_buffers(bin_count: int = MAX_BINS_BY_POSTING) -> CurveBuffers:
    offsets, bins = np.empty(MAX_WINDOW_SIZE, np.uint16), np.empty(MAX_WINDOW_SIZE, np.uint32)
    marks = np.zeros(bin_count + LANES, np.uint8)
    return CurveBuffers(offsets, bins, marks, np.zeros(min(bin_count, MAX_BINS_BY_POSTING), np.float32))


def allocate_buffers() -> Packed[WeigherBuffers]:
    """Pages that are never written cost nothing."""
    fit = FitBuffers(
        registers=np.empty(REGISTERS_SHAPE),
        histogram=np.zeros(_MAX_TF, np.uint32),
        rows=np.empty((_MAX_TF, 3)),
        offsets=np.zeros(2, np.int64),
        vectors=np.empty((VECTORS, MIXTURE_SIZE)),
        matrices=np.empty((MATRICES, MIXTURE_SIZE, MIXTURE_SIZE)),
        mixtures=np.empty((1, MIXTURE_SIZE)),
    )
    curves, used = allocate_curve_buffers(), allocate_used_bins(_MAX_BINS)
    buffers = WeigherBuffers(np.empty(REGISTERS_SHAPE), curves, used, np.empty(_MAX_BINS), fit)
    return Packed(WeigherBuffers, [buffers])
