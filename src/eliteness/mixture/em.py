"""Fitting mixtures of Poissons to the histograms of many words at once."""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.compiler import Array
from eliteness.kernels.mixture import COUNT, DOCUMENTS, LEAST, NEXT_STEP, SCALE, SCRATCH_ROWS, fit_mixtures

MOST_LEAPS = 300
# Below this gain in log-likelihood, EM has only found one Poisson twice.
LEAST_GAIN = 1e-6


class Histograms(NamedTuple):
    rows: Array
    """Of (count, scale, documents): that many documents have that count, at that multiple of the average length."""
    bounds: Array
    """Where each word's rows start, and the last one's end. They are ordered by count, and no word is without any."""

    def _total(self, values: Array) -> Array:
        return np.add.reduceat(values * self.rows[:, DOCUMENTS], self.bounds[:-1])

    @property
    def documents(self) -> Array:
        return self._total(np.ones(1))

    @property
    def occurrences(self) -> Array:
        return self._total(self.rows[:, COUNT])

    @property
    def means(self) -> Array:
        """The rate of one Poisson."""
        return self.occurrences / np.maximum(self._total(self.rows[:, SCALE]), LEAST)

    @property
    def repeats(self) -> Array:
        """Whether any document has the word twice."""
        return self.rows[self.bounds[1:] - 1, COUNT] > 1


class Mixtures(NamedTuple):
    """A row for each word and a column for each class."""

    shares: Array
    rates: Array


class TwoClasses(NamedTuple):
    """An entry for each word. Where no mixture does better than one Poisson, pi is 0 and the rates are equal."""

    pi: Array
    elite_rate: Array
    non_elite_rate: Array
    is_clear: Array
    """Whether BIC prefers the two classes to one."""


def classic_start(histograms: Histograms) -> Mixtures:
    """A word that never repeats has no second class to find, so it starts where it will end."""
    mean = histograms.means[:, None]
    rates = np.hstack([0.3 * mean + 0.001, np.maximum(5 * mean, 1)])
    return Mixtures(np.tile([0.9, 0.1], (len(mean), 1)), np.where(histograms.repeats[:, None], rates, mean))


def converge(histograms: Histograms, start: Mixtures) -> tuple[Mixtures, Array]:
    """The fits, with classes in order of rate, and what each gains in log-likelihood over one Poisson."""
    (shares, rates), gains, _ = _run(histograms, start, MOST_LEAPS)
    order = rates.argsort(axis=1, kind="stable")
    return Mixtures(np.take_along_axis(shares, order, 1), np.take_along_axis(rates, order, 1)), gains


def step(histograms: Histograms, mixture: Mixtures) -> tuple[Mixtures, float]:
    """For one word: where one step of plain EM leads, and the gain of the mixture that it leaves."""
    _, gains, following = _run(histograms, mixture, 0)
    return following, float(gains[0])


def fit_two_classes(histograms: Histograms) -> TwoClasses:
    (shares, rates), gains = converge(histograms, classic_start(histograms))
    is_mixture = gains > LEAST_GAIN
    rates = np.where(is_mixture[:, None], rates, histograms.means[:, None])
    is_clear = is_mixture & (gains > cost_of_a_class(histograms.documents))
    return TwoClasses(shares[:, 1] * is_mixture, rates[:, 1], rates[:, 0], is_clear)


def cost_of_a_class(documents: Array | float) -> Array:
    """What BIC asks of the log-likelihood for one more share and one more rate."""
    return np.asarray(np.log(documents))


def _run(histograms: Histograms, start: Mixtures, leaps: int) -> tuple[Mixtures, Array, Mixtures]:
    packed = np.log(np.maximum(np.hstack(start), LEAST))
    scratch, log_likelihoods = np.empty((SCRATCH_ROWS, packed.shape[1])), np.empty(len(packed))
    fit_mixtures(*histograms, leaps, scratch, packed, log_likelihoods)
    of_one_poisson = histograms.occurrences * (np.log(np.maximum(histograms.means, LEAST)) - 1)
    return _unpack(packed), log_likelihoods - of_one_poisson, _unpack(scratch[NEXT_STEP, None])


def _unpack(packed: Array) -> Mixtures:
    values, classes = np.exp(packed), packed.shape[1] // 2
    return Mixtures(values[:, :classes], values[:, classes:])
