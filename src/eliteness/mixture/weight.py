"""The 2-Poisson weight (Robertson, van Rijsbergen and Porter, 1981).

Two Poissons enter it only through the log of their likelihood ratio at a count: `tf * slope - gap`.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels.mixture import LEAST

Values: TypeAlias = Array | float
# Chances stay this far from 0 and 1, so that weights stay finite.
_MARGIN = 1e-9
# With these, one occurrence proves a document elite and none proves it not, at any length.
_CERTAIN_SLOPE, _CERTAIN_GAP = 1e20, 1e10
_LARGEST_EXPONENT = 600
_FEWEST_COUNTS, _MOST_COUNTS = 10, 200
_K1_CANDIDATES = np.concatenate([np.arange(2000) / 100, np.geomspace(20, 1e5, 500).round()])


class Contrast(NamedTuple):
    pi: Array
    slope: Array
    """ln(λE / λN)"""
    gap: Array
    """λE - λN"""

    @classmethod
    def of(cls, pi: Array, elite_rate: Array, non_elite_rate: Array, present: Array, has_two: Array) -> "Contrast":
        """A word without two classes counts as elite wherever it occurs, which is a share `present` of documents."""
        slope = np.log(np.maximum(elite_rate, LEAST) / np.maximum(non_elite_rate, LEAST))
        return cls(
            within_margin(np.where(has_two, pi, present)),
            np.where(has_two, slope, _CERTAIN_SLOPE),
            np.where(has_two, elite_rate - non_elite_rate, _CERTAIN_GAP),
        )

    def posterior(self, words: Array | slice, tf: Values, scale: Values = 1.0) -> Array:
        pi, slope, gap = (values[words] for values in self)
        return np.asarray(pi / (pi + (1 - pi) * _odds_against(tf, slope, scale * gap)))


class Evidence(NamedTuple):
    """What judgments say of each word. Evidence from several queries adds up."""

    queries: Array
    pairs: Array
    """Of a query and a relevant document."""
    elite_pairs: Array
    """The sum of P(elite) over those."""

    def chances(self, pi: Array, documents: int, prior_p1: Values, prior_pairs: Values) -> tuple[Array, Array]:
        """p1 and p0, as if there were `prior_pairs` more pairs of each kind. Over all documents, P(elite) means pi."""
        p1 = (self.elite_pairs + prior_pairs * prior_p1) / np.maximum(self.pairs + prior_pairs, _MARGIN)
        all_pairs = self.queries * documents + prior_pairs
        p0 = (all_pairs * pi - self.elite_pairs) / np.maximum(all_pairs - self.pairs, _MARGIN)
        return within_margin(p1), within_margin(p0)


def within_margin(chance: Array) -> Array:
    return np.minimum(np.maximum(chance, _MARGIN), 1 - _MARGIN)


def _odds_against(tf: Values, slope: Values, gap: Values) -> Array:
    return np.asarray(np.exp(np.minimum(gap - tf * slope, _LARGEST_EXPONENT)))


def weight(tf: Values, p1: Values, p0: Values, slope: Values, gap: Values) -> Array:
    """ln[g(p1, tf) g(p0, 0) / (g(p1, 0) g(p0, tf))], rearranged to keep its precision near zero and at any tf."""
    absent = p1 * np.exp(-gap) + (1 - p1)
    ratio_less_one = (p0 - p1) * np.expm1(-tf * slope) / ((p0 + (1 - p0) * _odds_against(tf, slope, gap)) * absent)
    return np.asarray(np.log1p(np.maximum(ratio_less_one, LEAST - 1)))


def exact_limit(p1: Values, p0: Values, gap: Values) -> Array:
    return weight(np.inf, p1, p0, 1.0, gap)


def approximate_limit(p1: Values, p0: Values) -> Array:
    """What the limit would be if no elite document lacked the word."""
    return exact_limit(p1, p0, _CERTAIN_GAP)


def nearest_k1(p1: float, p0: float, slope: float, gap: float) -> float:
    """The k1 for which tf / (tf + k1) is nearest to the weight over its limit, by least squares.

    It compares tf from 1 to 10, or to twice the count at which the two classes are equally likely.
    """
    last = max(_FEWEST_COUNTS, round(2 * gap / slope))
    tfs = np.linspace(1, last, min(last, _MOST_COUNTS))
    limit = exact_limit(p1, p0, gap)
    if not limit:
        return 0.0
    curves = tfs / (tfs + _K1_CANDIDATES[:, None])
    errors = (curves - weight(tfs, p1, p0, slope, gap) / limit) ** 2
    return float(_K1_CANDIDATES[errors.sum(axis=1).argmin()])
