"""Fitting mixtures of Poissons to the histograms of many words at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness.kernels.mixture import COUNT, DOCUMENTS, LEAST, MATRICES, NEXT_STEP, SCALE, VECTORS, fit_mixtures

MAX_STEPS = 500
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


def classic_start(mean: Array, has_repeats: Array) -> list[Array]:
    """Return the two shares and the two rates of the published start."""
    return _start(0.1, [0.3 * mean + 0.001, np.maximum(5 * mean, 1)], mean, has_repeats)


def _start(pi: Array | float, rates: list[Array], mean: Array, has_repeats: Array) -> list[Array]:
    """A word that never repeats starts where it will end, as one class."""
    return [0 * mean + (1 - pi), 0 * mean + pi, *(np.where(has_repeats, rate, mean) for rate in rates)]


def two_class_start(histograms: Histograms) -> Mixtures:
    """Return the mixtures from which EM starts."""
    mean, counts = histograms.means, histograms.rows[:, COUNT]
    has_repeats = counts[histograms.offsets[1:] - 1] > 1
    if histograms.is_scaled:
        # If only elite documents had the word, this ratio of moments would be their rate.
        exposure = np.maximum(histograms.total(counts * histograms.rows[:, SCALE]), LEAST)
        rates = [0.5 * mean, np.maximum(1.5 * histograms.total(counts * (counts - 1)) / exposure, 2 * mean + LEAST)]
        start = _start(0.5 * mean / (rates[1] - rates[0]), rates, mean, has_repeats)
    else:
        start = classic_start(mean, has_repeats)
    return Mixtures(np.column_stack(start[:2]), np.column_stack(start[2:]))


def converge(histograms: Histograms, start: Mixtures) -> tuple[Mixtures, Array]:
    """Return the fits, with classes in order of rate, and what each gains in log-likelihood over one Poisson."""
    packed, log_likelihoods, _ = _optimize(histograms, start, MAX_STEPS)
    (shares, rates), gains = _unpack(packed), _gains(log_likelihoods, histograms.occurrences, histograms.means)
    order = rates.argsort(axis=1, kind="stable")
    return Mixtures(np.take_along_axis(shares, order, 1), np.take_along_axis(rates, order, 1)), gains


def step(histograms: Histograms, mixture: Mixtures) -> tuple[Mixtures, float]:
    """Return where one step of plain EM leads for one word, and the gain of the mixture that it leaves."""
    _, log_likelihoods, next_step = _optimize(histograms, mixture, 0)
    return _unpack(next_step), _gains(log_likelihoods, histograms.occurrences, histograms.means).item()


def fit_two_classes(histograms: Histograms) -> TwoClasses:
    packed, log_likelihoods, _ = _optimize(histograms, two_class_start(histograms), MAX_STEPS)
    return two_classes_of([*packed.T], log_likelihoods, histograms.occurrences, histograms.means, histograms.documents)


def two_classes_of(
    packed: Sequence[Array], log_likelihoods: Array, occurrences: Array, means: Array, documents: Array | float
) -> TwoClasses:
    """Return the fits that the kernel has left as two log shares and two log rates, with the classes in any order."""
    first_share, second_share, first_rate, second_rate = map(np.exp, packed)
    gains = _gains(log_likelihoods, occurrences, means)
    is_mixture = gains > MIN_GAIN
    return TwoClasses(
        pi=np.where(first_rate > second_rate, first_share, second_share) * is_mixture,
        elite_rate=np.where(is_mixture, np.maximum(first_rate, second_rate), means),
        non_elite_rate=np.where(is_mixture, np.minimum(first_rate, second_rate), means),
        gain=gains * is_mixture,
        is_clear=is_mixture & (gains > bic_penalty(documents)),
    )


def bic_penalty(documents: Array | float) -> Array:
    """Return the gain in log-likelihood that BIC requires of one more class, which has a share and a rate."""
    return np.asarray(np.log(documents))


def _optimize(histograms: Histograms, start: Mixtures, steps: int) -> tuple[Array, Array, Array]:
    """Take up to that many steps. Return the packed mixtures, their log-likelihoods, and the last one's next step."""
    packed = pack(np.hstack(start)).copy(order="C")
    words, size = packed.shape
    vectors, matrices, log_likelihoods = np.empty((VECTORS, size)), np.empty((MATRICES, size, size)), np.empty(words)
    fit_mixtures(histograms.rows, histograms.offsets, steps, vectors, matrices, packed, log_likelihoods)
    return packed, log_likelihoods, vectors[NEXT_STEP, None]


def _gains(log_likelihoods: Array, occurrences: Array, means: Array) -> Array:
    """Return how far the kernel's log-likelihoods are above those of one Poisson."""
    gains: Array = log_likelihoods - occurrences * (pack(means) - 1)
    return gains


def pack(values: Array) -> Array:
    """Return shares or rates as the kernel holds them."""
    logarithms: Array = np.log(np.maximum(values, LEAST))
    return logarithms


def _unpack(packed: Array) -> Mixtures:
    """Return the mixtures that the kernel holds as log shares followed by log rates."""
    values, classes = np.exp(packed), packed.shape[1] // 2
    return Mixtures(values[:, :classes], values[:, classes:])
