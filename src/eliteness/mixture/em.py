"""Fitting mixtures of Poissons to the histograms of many words at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness.kernels.mixture import COUNT, DOCUMENTS, LEAST, MATRICES, NEXT_STEP, SCALE, VECTORS, fit_mixtures

_MAX_STEPS = 500
# Below this gain in log-likelihood, EM has only found one Poisson twice.
MIN_GAIN = 1e-6


@dataclass(frozen=True)
class Histograms:
    """The number of documents that have each count, for each of some words."""

    rows: Array
    """A row is (count, scale, documents): that many documents have the count, at that multiple of the mean length."""
    offsets: Array
    """The offsets of each word's rows. A word has at least one row, and its rows are in order of count."""
    is_scaled: bool

    def total(self, values: Array) -> Array:
        """Return for each word the sum over its documents, given a value for each row."""
        return np.asarray(np.add.reduceat(values * self.rows[:, DOCUMENTS], self.offsets[:-1]))

    @property
    def documents(self) -> Array:
        return self.total(np.ones(1))

    @cached_property
    def occurrences(self) -> Array:
        return self.total(self.rows[:, COUNT])

    @cached_property
    def means(self) -> Array:
        """The rate of one Poisson, for each word."""
        return np.asarray(self.occurrences / np.maximum(self.total(self.rows[:, SCALE]), LEAST))


class Mixtures(NamedTuple):
    """The shares and rates of some mixtures, with a row for each word and a column for each class."""

    shares: Array
    rates: Array


class TwoClasses(NamedTuple):
    """The 2-Poisson fit of each of some words. Where one Poisson does as well, pi is 0 and the rates are equal."""

    pi: Array
    elite_rate: Array
    non_elite_rate: Array
    gain: Array
    """The gain in log-likelihood over one Poisson."""
    is_clear: Array
    """Whether BIC prefers the two classes to one."""


def two_class_start(histograms: Histograms) -> Mixtures:
    """Return the mixtures from which EM starts.

    The classic fit has its published start. A word that never repeats starts where it will end, as one class.
    """
    mean, counts = histograms.means, histograms.rows[:, COUNT]
    pi, rates = np.full(len(mean), 0.1), [0.3 * mean + 0.001, np.maximum(5 * mean, 1)]
    if histograms.is_scaled:
        # If only elite documents had the word, this ratio of moments would be their rate.
        exposure = np.maximum(histograms.total(counts * histograms.rows[:, SCALE]), LEAST)
        rates = [0.5 * mean, np.maximum(1.5 * histograms.total(counts * (counts - 1)) / exposure, 2 * mean + LEAST)]
        pi = 0.5 * mean / (rates[1] - rates[0])
    has_repeats = counts[histograms.offsets[1:] - 1] > 1
    return Mixtures(np.column_stack([1 - pi, pi]), np.where(has_repeats, rates, mean).T)


def converge(histograms: Histograms, start: Mixtures) -> tuple[Mixtures, Array]:
    """Return the fits, with classes in order of rate, and what each gains in log-likelihood over one Poisson."""
    (shares, rates), gains, _ = _optimize(histograms, start, _MAX_STEPS)
    order = rates.argsort(axis=1, kind="stable")
    return Mixtures(np.take_along_axis(shares, order, 1), np.take_along_axis(rates, order, 1)), gains


def step(histograms: Histograms, mixture: Mixtures) -> tuple[Mixtures, float]:
    """Return where one step of plain EM leads for one word, and the gain of the mixture that it leaves."""
    _, gains, next_mixture = _optimize(histograms, mixture, 0)
    return next_mixture, float(gains[0])


def fit_two_classes(histograms: Histograms) -> TwoClasses:
    (shares, rates), gains = converge(histograms, two_class_start(histograms))
    is_mixture = gains > MIN_GAIN
    rates = np.where(is_mixture[:, None], rates, histograms.means[:, None])
    is_clear = is_mixture & (gains > bic_penalty(histograms.documents))
    return TwoClasses(shares[:, 1] * is_mixture, rates[:, 1], rates[:, 0], gains * is_mixture, is_clear)


def bic_penalty(documents: Array | float) -> Array:
    """Return the gain in log-likelihood that BIC requires of one more class, which has a share and a rate."""
    return np.asarray(np.log(documents))


def _optimize(histograms: Histograms, start: Mixtures, steps: int) -> tuple[Mixtures, Array, Mixtures]:
    """Take up to that many steps. Return the mixtures, their gains, and the last word's next step of plain EM."""
    packed, rows = np.log(np.maximum(np.hstack(start), LEAST), order="C"), histograms.rows
    words, size = packed.shape
    vectors, matrices, log_likelihoods = np.empty((VECTORS, size)), np.empty((MATRICES, size, size)), np.empty(words)
    fit_mixtures(rows, histograms.offsets, steps, vectors, matrices, packed, log_likelihoods)
    one_poisson = histograms.occurrences * (np.log(np.maximum(histograms.means, LEAST)) - 1)
    return _unpack(packed), log_likelihoods - one_poisson, _unpack(vectors[NEXT_STEP, None])


def _unpack(packed: Array) -> Mixtures:
    """Return the mixtures that the kernel holds as log shares followed by log rates."""
    values, classes = np.exp(packed), packed.shape[1] // 2
    return Mixtures(values[:, :classes], values[:, classes:])
