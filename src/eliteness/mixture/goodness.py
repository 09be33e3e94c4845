"""Observed counts beside those that a mixture expects, and Pearson's test of the difference."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, pdtrc

from eliteness._util.arrays import Array
from eliteness.kernels.mixture import COUNT, DOCUMENTS, SCALE

# Counts have a cell each up to here. Above, each cell is a tenth wider than the last.
_SINGLE_CELLS, _GROWTH = 40, 1.1
_LEAST_EXPECTED = 5


class Goodness(NamedTuple):
    chi_square: float
    degrees_of_freedom: int
    p_value: float | None
    """Small if the model is rejected. None if there are too few cells to test it."""


def cell_starts(highest: int) -> Array:
    starts = list(range(min(highest, _SINGLE_CELLS) + 1))
    while (following := round(starts[-1] * _GROWTH)) <= highest and len(starts) > _SINGLE_CELLS:
        starts.append(following)
    return np.array(starts)


def observed(rows: Array, starts: Array) -> Array:
    cells = starts.searchsorted(rows[:, COUNT], "right") - 1
    return np.bincount(cells, rows[:, DOCUMENTS], len(starts)).astype(np.int64)


def expected(rows: Array, starts: Array, shares: Array, rates: Array) -> Array:
    """The last cell has no upper end."""
    scales, places = np.unique(rows[:, SCALE], return_inverse=True)
    documents, means = np.bincount(places, rows[:, DOCUMENTS]), np.outer(scales, rates)
    at_least = [documents.sum(), *(documents @ pdtrc(start - 1, means) @ shares for start in starts[1:]), 0]
    return np.maximum(-np.diff(at_least), 0)


def pearson(seen: Array, wanted: Array, parameters: int) -> Goodness:
    """Neighbouring cells are pooled until each expects five documents."""
    firsts, pending, remaining = [0], 0.0, wanted.sum()
    for cell, documents in enumerate(wanted.tolist(), 1):
        pending, remaining = pending + documents, remaining - documents
        if min(pending, remaining) >= _LEAST_EXPECTED:
            firsts.append(cell)
            pending = 0.0
    seen, wanted = np.add.reduceat(seen, firsts), np.add.reduceat(wanted, firsts)
    statistic, freedom = float(((seen - wanted) ** 2 / wanted).sum()), max(len(firsts) - 1 - parameters, 0)
    return Goodness(statistic, freedom, float(chdtrc(freedom, statistic)) if freedom else None)
