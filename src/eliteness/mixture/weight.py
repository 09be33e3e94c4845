"""The 2-Poisson weight (Robertson, van Rijsbergen and Porter, 1981).

Two Poissons enter it only through the log of their likelihood ratio at a count: `tf * slope - gap`.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels.mixture import LEAST

Values: TypeAlias = Array | float
# Probabilities stay this far from 0 and 1, so that weights stay finite.
_MARGIN = 1e-9
# With these, one occurrence proves that a document is elite and absence proves that it is not, at any length.
_CERTAIN_SLOPE, _CERTAIN_GAP = 1e20, 1e10
_MAX_EXPONENT = 600
_MIN_TFS, _MAX_TFS = 10, 200
_K1_CANDIDATES = np.concatenate([np.arange(2000) / 100, np.geomspace(20, 1e5, 500).round()])


class Contrast(NamedTuple):
    """How the two classes of each term differ.

    Attributes:
        pi: The share of elite documents.
        slope: ln(elite rate / non-elite rate).
        gap: The elite rate less the non-elite rate.
    """

    pi: Array
    slope: Array
    gap: Array

    @classmethod
    def of(cls, pi: Array, elite_rate: Array, non_elite_rate: Array, present: Array, has_two: Array) -> "Contrast":
        """Make it from fits. A term without two classes is elite in the share `present` of documents that have it."""
        slope = np.log(np.maximum(elite_rate, LEAST) / np.maximum(non_elite_rate, LEAST))
        return cls(
            _clamp(np.where(has_two, pi, present)),
            np.where(has_two, slope, _CERTAIN_SLOPE),
            np.where(has_two, elite_rate - non_elite_rate, _CERTAIN_GAP),
        )

    def posterior(self, terms: Array | slice, tf: Values, scale: Values = 1.0) -> Array:
        """Return P(elite | tf) for the selected terms. `scale` is the document's length over the average."""
        pi, slope, gap = (values[terms] for values in self)
        return np.asarray(pi / (pi + (1 - pi) * _odds_against(tf, slope, scale * gap)))


class Evidence(NamedTuple):
    """What judgments say of each term. Evidence from several queries adds up.

    Attributes:
        queries: The number of judged queries that have the term.
        pairs: The number of their (query, relevant document) pairs.
        elite_pairs: The sum of P(elite) over those pairs.
    """

    queries: Array
    pairs: Array
    elite_pairs: Array

    def probabilities(self, pi: Array, documents: int, prior_p1: Values, prior_pairs: Values) -> tuple[Array, Array]:
        """Return p1 and p0, smoothed with `prior_pairs` more pairs of each kind.

        P(elite) averages pi over all documents, so p0 needs no pass over those that are not relevant.
        """
        p1 = (self.elite_pairs + prior_pairs * prior_p1) / np.maximum(self.pairs + prior_pairs, _MARGIN)
        all_pairs = self.queries * documents + prior_pairs
        p0 = (all_pairs * pi - self.elite_pairs) / np.maximum(all_pairs - self.pairs, _MARGIN)
        return _clamp(p1), _clamp(p0)


def _clamp(probability: Array) -> Array:
    return np.minimum(np.maximum(probability, _MARGIN), 1 - _MARGIN)


def _odds_against(tf: Values, slope: Values, gap: Values) -> Array:
    odds: Array = np.exp(np.minimum(gap - tf * slope, _MAX_EXPONENT))
    return odds


def weight(tf: Values, p1: Values, p0: Values, slope: Values, gap: Values) -> Array:
    """Return w(tf) = ln[g(p1, tf) g(p0, 0) / (g(p1, 0) g(p0, tf))], where g is the mixture's probability of a count.

    The formula is rearranged to keep its precision near zero and at any tf.
    """
    absent = p1 * np.exp(-gap) + (1 - p1)
    ratio_less_one = (p0 - p1) * np.expm1(-tf * slope) / ((p0 + (1 - p0) * _odds_against(tf, slope, gap)) * absent)
    weights: Array = np.log1p(np.maximum(ratio_less_one, LEAST - 1))
    return weights


def exact_limit(p1: Values, p0: Values, gap: Values) -> Array:
    return weight(np.inf, p1, p0, 1.0, gap)


def approximate_limit(p1: Values, p0: Values) -> Array:
    """Return what the weight's limit would be if every elite document had the term."""
    return exact_limit(p1, p0, _CERTAIN_GAP)


def nearest_k1(p1: float, p0: float, slope: float, gap: float) -> float:
    """Return the k1 for which tf / (tf + k1) is nearest to the weight over its limit, by least squares.

    It compares tf from 1 to 10, or to twice the count at which the two classes are equally likely.
    """
    last = max(_MIN_TFS, round(2 * gap / slope))
    tfs = np.linspace(1, last, min(last, _MAX_TFS))
    limit = exact_limit(p1, p0, gap)
    if not limit:
        return 0.0
    curves = tfs / (tfs + _K1_CANDIDATES[:, None])
    errors = (curves - weight(tfs, p1, p0, slope, gap) / limit) ** 2
    return float(_K1_CANDIDATES[errors.sum(axis=1).argmin()])
