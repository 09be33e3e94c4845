"""A plot of the measure over a grid of parameters."""

import math
from typing import Any

import numpy as np

from eliteness.evaluation.tuning import Tuning
from eliteness.plots.canvas import BLUE, RED, Destination, Figure, finish, label, panels

_MAX_TICKS = 12


def plot_tuning(tuning: Tuning, path: Destination = None) -> Figure:
    """Plot the measure over the first two parameters that vary in a grid. Any others are held at the best setting.

    Args:
        tuning: The result of `tune`.
        path: Where to save the figure, ending in `.png` or `.svg`. By default it is not saved.

    Returns:
        The matplotlib figure.

    Raises:
        ArgumentError: The figure cannot be saved at that path.

    Example:
        >>> index = Index()
        >>> index.add(read("examples"))
        10
        >>> queries = {"1": "why do wings flutter", "2": "a twisting wing"}
        >>> qrels = {"1": {"flutter": 2, "divergence": 1}, "2": {"divergence": 1}}
        >>> tuning = tune(index, queries, qrels, grid={"k1": [1, 2], "b": [0, 0.5, 1]})
        >>> axes = plot_tuning(tuning, "tuning.png").axes[0]
        >>> axes.get_xlabel(), axes.get_ylabel()
        ('k1', 'b')
    """
    figure, [[axes]] = panels(1, 1, 7, 4.4)
    best, names = np.unravel_index(tuning.surface.argmax(), tuning.surface.shape), list(tuning.grid)
    shown = [axis for axis, size in enumerate(tuning.surface.shape) if size > 1][:2] or [0]
    surface = tuning.surface[tuple(slice(None) if axis in shown else index for axis, index in enumerate(best))]
    if len(shown) == 1:
        axes.plot(surface, "o-", color=BLUE, markersize=4)
        axes.axhline(tuning.baseline_score, color=RED, linestyle=":", label="untuned")
        best_point, y_label = (best[shown[0]], surface.max()), tuning.measure
    else:
        # A few bad corners would otherwise take all the colours.
        image = axes.imshow(surface.T, origin="lower", aspect="auto", vmin=np.quantile(surface, 0.15))
        figure.colorbar(image, extend="min").set_label(f"{tuning.measure} on all queries", parse_math=False)
        _set_ticks(axes.yaxis, tuning.grid[names[shown[1]]])
        best_point, y_label = (best[shown[0]], best[shown[1]]), names[shown[1]]
    axes.plot(*best_point, "*", color=RED, markeredgecolor="white", markersize=16, label=f"best, {surface.max():.4f}")
    _set_ticks(axes.xaxis, tuning.grid[names[shown[0]]])
    figure.legend(frameon=False, loc="outside lower right", ncols=2)
    gain = f"Cross-validated gain {tuning.gain:+.4f} over {tuning.baseline_score:.4f}, p = {tuning.p_value:.2g}"
    label(axes, f"{tuning.model}\n{gain}", names[shown[0]], y_label)
    return finish(figure, path)


def _set_ticks(axis: Any, values: list[Any]) -> None:
    step = math.ceil(len(values) / _MAX_TICKS)
    axis.set_ticks(range(0, len(values), step), [str(v).removesuffix(".0") for v in values[::step]], parse_math=False)
