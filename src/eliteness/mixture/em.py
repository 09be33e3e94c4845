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
    """How many documents have each count, for each of some words."""

    rows: Array
    """Each is (count, scale, documents): so many documents have that count, at that multiple of the mean length."""
    offsets: Array
    """Where each word's rows start, and the last one's end. They are ordered by count, and no word is without any."""
    is_scaled: bool

    def total(self, values: Array) -> Array:
        return np.asarray(np.add.reduceat(values * self.rows[:, DOCUMENTS], self.offsets[:-1]))

    @property
    def documents(self) -> Array:
        return self.total(np.ones(1))

    @cached_property
    def occurrences(self) -> Array:
        return self.total(self.rows[:, COUNT])

    @cached_property
    def means(self) -> Array:
        """The rate of one Poisson."""
        return np.asarray(self.occurrences / np.maximum(self.total(self.rows[:, SCALE]), LEAST))

    @property
    def repeats(self) -> Array:
        """Whether any document has the word twice."""
        return np.asarray(self.rows[self.offsets[1:] - 1, COUNT] > 1)


class Mixtures(NamedTuple):
    """A row for each word and a column for each class."""

    shares: Array
    rates: Array


class TwoClasses(NamedTuple):
    """An entry for each word. Where no mixture does better than one Poisson, pi is 0 and the rates are equal."""

    pi: Array
    elite_rate: Array
    non_elite_rate: Array
    gain: Array
    """The gain in log-likelihood over one Poisson."""
    is_clear: Array
    """Whether BIC prefers the two classes to one."""


def two_class_start(histograms: Histograms) -> Mixtures:
    """The classic fit has its published start. A word that never repeats starts where it will end, as one class."""
    mean, counts = histograms.means, histograms.rows[:, COUNT]
    pi, rates = np.full(len(mean), 0.1), [0.3 * mean + 0.001, np.maximum(5 * mean, 1)]
    if histograms.is_scaled:
        # If only elite documents had the word, this ratio of moments would be their rate.
        exposure = np.maximum(histograms.total(counts * histograms.rows[:, SCALE]), LEAST)
        rates = [0.5 * mean, np.maximum(1.5 * histograms.total(counts * (counts - 1)) / exposure, 2 * mean + LEAST)]
        pi = 0.5 * mean / (rates[1] - rates[0])
    return Mixtures(np.column_stack([1 - pi, pi]), np.where(histograms.repeats, rates, mean).T)


def converge(histograms: Histograms, start: Mixtures) -> tuple[Mixtures, Array]:
    """Return the fits, with classes in order of rate, and what each gains in log-likelihood over one Poisson."""
    (shares, rates), gains, _ = _run(histograms, start, _MAX_STEPS)
    order = rates.argsort(axis=1, kind="stable")
    return Mixtures(np.take_along_axis(shares, order, 1), np.take_along_axis(rates, order, 1)), gains


def step(histograms: Histograms, mixture: Mixtures) -> tuple[Mixtures, float]:
    """Return where one step of plain EM leads for one word, and the gain of the mixture that it leaves."""
    _, gains, following = _run(histograms, mixture, 0)
    return following, float(gains[0])


def fit_two_classes(histograms: Histograms) -> TwoClasses:
    (shares, rates), gains = converge(histograms, two_class_start(histograms))
    is_mixture = gains > MIN_GAIN
    rates = np.where(is_mixture[:, None], rates, histograms.means[:, None])
    is_clear = is_mixture & (gains > bic_penalty(histograms.documents))
    return TwoClasses(shares[:, 1] * is_mixture, rates[:, 1], rates[:, 0], gains * is_mixture, is_clear)


def bic_penalty(documents: Array | float) -> Array:
    """Return what BIC asks of the log-likelihood for one more share and one more rate."""
    return np.asarray(np.log(documents))


def _run(histograms: Histograms, start: Mixtures, steps: int) -> tuple[Mixtures, Array, Mixtures]:
    packed = np.log(np.maximum(np.hstack(start), LEAST), order="C")
    words, size = packed.shape
    vectors, log_likelihoods = np.empty((VECTORS, size)), np.empty(words)
    fit_mixtures(
        histograms.rows, histograms.offsets, steps, vectors, np.empty((MATRICES, size, size)), packed, log_likelihoods
    )
    of_one_poisson = histograms.occurrences * (np.log(np.maximum(histograms.means, LEAST)) - 1)
    return _unpack(packed), log_likelihoods - of_one_poisson, _unpack(vectors[NEXT_STEP, None])


def _unpack(packed: Array) -> Mixtures:
    values, classes = np.exp(packed), packed.shape[1] // 2
    return Mixtures(values[:, :classes], values[:, classes:])
