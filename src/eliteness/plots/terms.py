"""Plots of a word's counts, its posterior and its weight."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from eliteness._util.arguments import show
from eliteness.errors import ArgumentError
from eliteness.mixture.fit import Fit
from eliteness.plots.canvas import BLUE, GREEN, GREY, RED, Destination, Figure, finish, label, panels
from eliteness.words.judged_weight import JudgedWeight
from eliteness.words.term import TermFit, table_to_draw

MAX_WORDS = 20
_REFERENCE_K1 = 1.2
_MIN_DOCUMENTS_SHOWN = 0.1
_MAX_TICKS = 8


def plot_term(fits: Fit | Iterable[Fit], path: Destination = None) -> Figure:
    """Plot the fits of words, a row for each.

    A row shows the observed and fitted counts, and P(elite | tf). With judgments, it also shows w(tf) beside BM25.

    Args:
        fits: One result of `Index.term` or `fit_counts`, or up to 20.
        path: Where to save the figure, ending in `.png` or `.svg`. By default it is not saved.

    Returns:
        The matplotlib figure.

    Raises:
        ArgumentError: The figure cannot be saved at that path, or there are no fits or too many.

    Example:
        >>> fit = fit_counts([0] * 90 + [1, 1, 4, 5, 5, 6, 6, 7, 8, 9])
        >>> [axes.get_ylabel() for axes in plot_term(fit, "fit.png").axes]
        ['documents', 'P(elite | tf)']
    """
    listed = list(fits) if isinstance(fits, Iterable) else [fits]
    if not 0 < len(listed) <= MAX_WORDS or not all(isinstance(fit, Fit) for fit in listed):
        raise ArgumentError(f"a plot takes the fits of 1 to {MAX_WORDS} words, not {show(fits)}")
    weights = [fit.judged if isinstance(fit, TermFit) else None for fit in listed]
    figure, grid = panels(len(listed), 2 + any(weights), 4.2, 3.4)
    for fit, judged, (counts, posterior, *weight) in zip(listed, weights, grid, strict=True):
        name = f"{fit.term[:30]}: " if isinstance(fit, TermFit) else ""
        _draw_counts(counts, fit, name)
        _draw_posterior(posterior, fit, name)
        if judged:
            _draw_weight(weight[0], judged, fit.counts_shown(), name)
        elif weight:
            weight[0].set_axis_off()
            weight[0].text(0.5, 0.5, "No judged query has this word.", ha="center")
    return finish(figure, path)


def _draw_counts(axes: Any, fit: Fit, name: str) -> None:
    table = table_to_draw(fit)
    # High counts share bins, so each bin shows its mean. The last has no end and is empty, so it is left out.
    observed, one_poisson, mixture = (column[:-1] / np.diff(table.counts) for column in table[1:])
    positions = np.arange(len(observed))
    axes.bar(positions, observed, color="#c8c8c8", label="observed")
    axes.plot(positions, one_poisson, "o--", color=RED, markersize=3, linewidth=1.2, label="one Poisson")
    if math.isfinite(fit.negative_binomial.shape):
        expected = fit.negative_binomial_expected(table)[:-1] / np.diff(table.counts)
        axes.plot(positions, expected, ":", color=GREEN, linewidth=1.5, label="negative binomial")
    if fit.classes > 1:
        axes.plot(positions, mixture, "o-", color=BLUE, markersize=3, label=fit.label)
    lowest = min(_MIN_DOCUMENTS_SHOWN, observed[observed > 0].min() / 2)
    axes.set(yscale="log", ylim=(lowest, 4 * observed.max()))
    ticks = positions[:: math.ceil(len(positions) / _MAX_TICKS)]
    axes.set_xticks(ticks, map(str, table.counts[ticks]))
    axes.yaxis.set_major_formatter("{x:,.10g}")
    axes.legend(frameon=False, loc="upper right")
    label(axes, f"{name}documents by count", "tf", "documents")


def _draw_posterior(axes: Any, fit: Fit, name: str) -> None:
    tfs = fit.counts_shown()
    curves = {"half the average length": (0.5, GREEN), "average": (1, BLUE), "twice": (2, RED)}
    for title, (scale, color) in curves.items() if fit.is_scaled and fit.pi else [("", (1, BLUE))]:
        axes.plot(tfs, fit.posterior(tfs, scale), "o-", color=color, markersize=3, label=title)
    if fit.is_scaled and fit.pi:
        axes.legend(loc="lower right", edgecolor="none")
    axes.locator_params(axis="x", integer=True)
    axes.set_ylim(-0.03, 1.03)
    parameters = f"π = {fit.pi:.3g}, λE = {fit.elite_rate:.3g}, λN = {round(fit.non_elite_rate, 9):.2g}"
    label(axes, name + (parameters if fit.pi else "no elite class"), "tf", "P(elite | tf)")


def _draw_weight(axes: Any, judged: JudgedWeight, tfs: Any, name: str) -> None:
    axes.locator_params(axis="x", integer=True)
    smooth = np.linspace(0, tfs[-1], 400)
    axes.axhline(judged.exact_limit, color=GREY, linestyle=":", linewidth=1.2, label="limit")
    axes.plot(tfs, judged.weight(tfs), "o-", color=BLUE, markersize=3, label="2-Poisson weight")
    for k1, color, note in (judged.nearest_k1, GREEN, " (nearest)"), (_REFERENCE_K1, RED, ""):
        axes.plot(smooth, judged.bm25_curve(smooth, k1), "--", color=color, lw=1.2, label=f"BM25, k1 = {k1:g}{note}")
    axes.legend(edgecolor="none", loc="lower right" if judged.exact_limit > 0 else "upper right")
    label(axes, f"{name}p1 = {judged.p1:.3f}, p0 = {judged.p0:.3f}", "tf", "w(tf)")
