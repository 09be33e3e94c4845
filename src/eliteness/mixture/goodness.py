"""Observed counts beside those that a mixture expects, and Pearson's test of the difference."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, pdtrc

from eliteness._util.arrays import Array
from eliteness.kernels.mixture import COUNT, DOCUMENTS, SCALE

# Counts have a bin each up to here. Above, each bin is a tenth wider than the last.
_UNIT_BINS, _GROWTH = 40, 1.1
_MIN_EXPECTED = 5


class Goodness(NamedTuple):
    """The result of Pearson's chi-square test of a fit. Neighbouring bins are pooled until each expects 5 documents.

    Attributes:
        chi_square: The statistic.
        degrees_of_freedom: The number of bins, less one, less the number of fitted parameters, and at least 0.
        p_value: It is small if the counts reject the model, and None if there are too few bins to test it.

    Example:
        >>> fit = fit_counts([0] * 900 + [1] * 50 + [2] * 10 + [5] * 40)
        >>> fit.one_poisson_goodness.p_value < 0.001
        True
    """

    chi_square: float
    degrees_of_freedom: int
    p_value: float | None


def bin_starts(highest: int) -> Array:
    """Return the lowest count of each bin, for counts up to `highest`."""
    starts = list(range(min(highest, _UNIT_BINS) + 1))
    while (next_start := round(starts[-1] * _GROWTH)) <= highest and len(starts) > _UNIT_BINS:
        starts.append(next_start)
    return np.array(starts)


def observed_documents(rows: Array, starts: Array) -> Array:
    bins = starts.searchsorted(rows[:, COUNT], "right") - 1
    return np.bincount(bins, rows[:, DOCUMENTS], len(starts)).astype(np.int64)


def expected_documents(rows: Array, starts: Array, shares: Array, rates: Array) -> Array:
    """Return how many documents a mixture expects in each bin. The last bin has no upper end."""
    return expected_from_tail(rows, starts, lambda count, scales: pdtrc(count - 1, np.outer(scales, rates)) @ shares)


def expected_from_tail(rows: Array, starts: Array, tail: Callable[[int, Array], Array]) -> Array:
    """Return how many documents are expected in each bin. `tail` gives the chance of a count or more, by scale."""
    scales, scale_indices = np.unique(rows[:, SCALE], return_inverse=True)
    documents = np.bincount(scale_indices, rows[:, DOCUMENTS])
    at_least = [documents.sum(), *(documents @ tail(start, scales) for start in starts[1:]), 0]
    return np.maximum(-np.diff(np.array(at_least, np.float64)), 0)


def pearson(observed: Array, expected: Array, parameters: int) -> Goodness:
    """Test a fit with that many parameters, after pooling neighbouring bins until each expects five documents."""
    starts, pending, remaining = [0], 0.0, expected.sum()
    for end, documents in enumerate(expected.tolist(), 1):
        pending, remaining = pending + documents, remaining - documents
        if min(pending, remaining) >= _MIN_EXPECTED:
            starts.append(end)
            pending = 0.0
    observed, expected = np.add.reduceat(observed, starts), np.add.reduceat(expected, starts)
    statistic, freedom = float(((observed - expected) ** 2 / expected).sum()), max(len(starts) - 1 - parameters, 0)
    return Goodness(statistic, freedom, float(chdtrc(freedom, statistic)) if freedom else None)
