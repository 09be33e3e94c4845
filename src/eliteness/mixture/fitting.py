"""Fitting one word's counts, with as many classes as are asked for or as BIC chooses."""

from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, xlogy

from eliteness._util import arguments
from eliteness._util.arrays import Array
from eliteness.errors import ArgumentError
from eliteness.mixture import em
from eliteness.mixture.em import Histograms, Mixtures
from eliteness.mixture.fit import Fit, Step, elite_part

Classes: TypeAlias = int | Literal["auto"]

MAX_CLASSES = 8
MAX_COUNT = 2**32
_MAX_TRACED_STEPS = 10_000
_MIN_TRACED_GAIN = 1e-9


def fit_counts(
    counts: ArrayLike, lengths: ArrayLike | None = None, *, classes: Classes = 2, trace: bool = False
) -> Fit:
    """Fit a mixture of Poissons to a word's counts, without an index.

    The classic fit has two classes and no lengths. It is the maximum of the likelihood that is reached from pi = 0.1,
    an elite rate of max(5m, 1) and a non-elite rate of 0.3m + 0.001, where m is the mean count. EM takes two steps and
    Newton's method finishes, since EM alone can need thousands.

    Args:
        counts: One whole number for each document, zeros included.
        lengths: The length of each document. Its rates are then in proportion to its length, and the reported rates
            are those at average length.
        classes: How many Poissons to fit, from 1 to 8, or `"auto"` to add classes while BIC falls.
        trace: Whether to keep the steps of plain EM, up to 10,000.

    Returns:
        A `Fit`. Print it for a report.

    Raises:
        ArgumentError: The counts or lengths are not lists of numbers of 0 or more, or they differ in size.

    Example:
        >>> fit = fit_counts([0] * 90 + [1, 1, 4, 5, 5, 6, 6, 7, 8, 9])
        >>> round(fit.pi, 2), round(fit.elite_rate, 1)
        (0.08, 6.2)
        >>> fit_counts([0] * 50 + [5] * 20 + [40] * 9, classes="auto").classes
        3
    """
    tfs = _checked_array("counts", counts)
    if (tfs % 1).any() or tfs.max() > MAX_COUNT:
        wrong = tfs[(tfs % 1 > 0) | (tfs > MAX_COUNT)][0]
        raise ArgumentError(f"counts must be whole numbers of at most {MAX_COUNT:,}, not {wrong:g}")
    scales = np.ones(len(tfs))
    if lengths is not None:
        scales = _checked_array("lengths", lengths)
        if len(scales) != len(tfs):
            raise ArgumentError(f"there are {len(tfs):,} counts and {len(scales):,} lengths: give one for each")
        if not scales.any() or tfs[scales == 0].any():
            raise ArgumentError("lengths must be above zero, except for some documents whose counts are zero")
        scales /= scales.max()  # Otherwise their sum might overflow.
        scales /= scales.mean()
    # Finding distinct complex numbers is much faster than finding distinct rows.
    pairs, documents = np.unique(tfs + 1j * scales, return_counts=True)
    rows = np.column_stack([pairs.real, pairs.imag, documents])
    return Fit(**fit_histogram(rows, classes, lengths is not None, trace))


def _checked_array(name: str, values: ArrayLike) -> Array:
    try:
        array = np.asarray(values)
        numbers: Array = array.astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        numbers = np.zeros(0)
    if numbers.ndim != 1 or not len(numbers) or not (np.isfinite(numbers) & (numbers >= 0)).all():
        raise ArgumentError(f"{name} must be a list of finite numbers of 0 or more, not {arguments.show(values)}")
    return numbers


def fit_histogram(rows: Array, classes: Classes, is_scaled: bool, trace: bool) -> dict[str, Any]:
    """Fit rows of (count, scale, documents), adding one class at a time, and return the fields of a `Fit`."""
    is_auto = isinstance(classes, str) and classes == "auto"
    if not is_auto and (isinstance(classes, str) or arguments.positive_integer("classes", classes) > MAX_CLASSES):
        raise ArgumentError(f"classes must be from 1 to {MAX_CLASSES}, or 'auto', not {arguments.show(classes)}")
    max_classes = MAX_CLASSES if is_auto else int(classes)
    histogram = Histograms(rows, np.array([0, len(rows)]), is_scaled)
    min_gain = max(em.MIN_GAIN, em.bic_penalty(histogram.documents.item()) if is_auto else 0)

    start = best = Mixtures(np.ones((1, 1)), histogram.means[:, None])
    best_gain = 0.0
    for count in range(2, max_classes + 1):
        starts = [em.two_class_start(histogram)] if count == 2 else _with_one_more_class(best, histogram)
        outcomes = [(*em.converge(histogram, start), start) for start in starts]
        mixture, gains, mixture_start = max(outcomes, key=lambda outcome: outcome[1].item())
        if gains.item() <= best_gain + min_gain:
            break
        best, best_gain, start = mixture, gains.item(), mixture_start

    tfs, scales, documents = rows.T
    means = scales * histogram.means
    baseline = float(documents @ (xlogy(tfs, means) - means - gammaln(tfs + 1)))
    shares, rates = best.shares[0] / best.shares.sum(), best.rates[0]
    return {
        "shares": shares,
        "rates": rates,
        **dict(zip(("pi", "elite_rate", "non_elite_rate"), elite_part(shares, rates), strict=True)),
        "log_likelihood": baseline + best_gain,
        "mean": histogram.means.item(),
        "one_poisson_log_likelihood": baseline,
        "is_scaled": is_scaled,
        "trace": tuple(_trace(histogram, start, baseline)) if arguments.boolean("trace", trace) else (),
        "_rows": rows,
    }


def _with_one_more_class(mixture: Mixtures, histogram: Histograms) -> Iterator[Mixtures]:
    """Yield starts with one more class: each class split in two, then a new highest class, then a new low one."""
    (shares,), (rates,) = mixture
    for index, (share, rate) in enumerate(zip(shares, rates, strict=True)):
        others = np.delete(shares, index), np.delete(rates, index)
        yield Mixtures(np.append(others[0], [share / 2] * 2)[None], np.append(others[1], [rate / 2, rate * 1.5])[None])
    highest, scale, _ = histogram.rows[-1]
    for share, rate in (1 / histogram.documents.item(), highest / scale), (shares.min() / 2, rates[:2].mean() / 2):
        yield Mixtures(np.append(shares * (1 - share), share)[None], np.append(rates, rate)[None])


def _trace(histogram: Histograms, mixture: Mixtures, baseline: float) -> Iterator[Step]:
    previous = -np.inf
    for iteration in range(_MAX_TRACED_STEPS + 1):
        next_mixture, gain = em.step(histogram, mixture)
        if gain - previous < _MIN_TRACED_GAIN:
            return
        order = mixture.rates[0].argsort()
        yield Step(iteration, *elite_part(mixture.shares[0, order], mixture.rates[0, order]), baseline + gain)
        mixture, previous = next_mixture, gain
