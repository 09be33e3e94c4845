"""The negative binomial: a mixture of Poissons whose rate varies continuously, with a gamma distribution."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, gammaln, pdtrc, xlogy

from eliteness._util.arrays import Array
from eliteness.kernels.mixture import COUNT, DOCUMENTS, SCALE

_SHAPES = 1e-12, 1e6


class NegativeBinomialFit(NamedTuple):
    """A negative binomial that was fitted by maximum likelihood, as `Fit.negative_binomial` gives it.

    Each document has a Poisson rate of its own, from a gamma distribution. A count's variance is mean + mean² / shape.

    Attributes:
        mean: The mean rate. If the fit is scaled, it is the rate at average length.
        shape: The gamma's shape. The lower it is, the more the word gathers in a few documents. It is infinite if the
            counts vary no more than one Poisson's.
        log_likelihood: The log-likelihood of the counts.

    Example:
        >>> fit = fit_counts([0] * 90 + [1, 1, 4, 5, 5, 6, 6, 7, 8, 9]).negative_binomial
        >>> round(fit.mean, 2), round(fit.shape, 3)
        (0.52, 0.041)
    """

    mean: float
    shape: float
    log_likelihood: float


def fit_negative_binomial(rows: Array, one_poisson: NegativeBinomialFit) -> NegativeBinomialFit:
    """Fit the rows of a histogram. `one_poisson` is the best fit with an infinite shape."""
    from scipy.optimize import brentq, minimize_scalar  # This import is slow, and most fits never need it.

    # A document of length 0 has a count of 0 under any parameters.
    counts, scales, documents = (rows[rows[:, SCALE] > 0, column] for column in (COUNT, SCALE, DOCUMENTS))
    if documents @ ((counts - one_poisson.mean * scales) ** 2 - counts) <= 0:
        return one_poisson

    def best_with(log_shape: float) -> NegativeBinomialFit:
        shape = math.exp(log_shape)

        def slope(mean: float) -> float:
            return float(documents @ ((counts - mean * scales) / (shape + mean * scales)))

        mean = brentq(slope, 0, 2 * (counts / scales).max(), xtol=1e-20)
        means = mean * scales
        coefficients = gammaln(counts + shape) - gammaln(shape) - gammaln(counts + 1)
        by_row = coefficients + xlogy(counts, means / (shape + means)) - shape * np.log1p(means / shape)
        return NegativeBinomialFit(mean, shape, float(documents @ by_row))

    bounds = math.log(_SHAPES[0]), math.log(_SHAPES[1])
    found = minimize_scalar(lambda log_shape: -best_with(log_shape).log_likelihood, bounds=bounds, method="bounded")
    return max(one_poisson, best_with(found.x), key=lambda fit: fit.log_likelihood)


def chance_of_at_least(fit: NegativeBinomialFit, count: int, scales: Array) -> Array:
    """Return the chance of a count or more, in documents of some scales."""
    means = fit.mean * scales
    if math.isinf(fit.shape):
        return np.asarray(pdtrc(count - 1, means))
    return np.asarray(betainc(count, fit.shape, means / (means + fit.shape)))
