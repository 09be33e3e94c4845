"""The tuning surface."""

from typing import Any

import numpy as np

from eliteness.evaluation.tuning import Tuning
from eliteness.plots.canvas import BLUE, RED, Destination, Figure, finish, label, panels

_MOST_TICKS = 12


def plot_tuning(tuning: Tuning, path: Destination = None) -> Figure:
    """The measure over the first two parameters that vary. Any others are held at the best setting."""
    figure, [[axes]] = panels(1, 1, 7, 4.4)
    best, names = np.unravel_index(tuning.surface.argmax(), tuning.surface.shape), list(tuning.grid)
    shown = [axis for axis, size in enumerate(tuning.surface.shape) if size > 1][:2] or [0]
    surface = tuning.surface[tuple(slice(None) if axis in shown else place for axis, place in enumerate(best))]
    if len(shown) == 1:
        axes.plot(surface, "o-", color=BLUE, markersize=4)
        axes.axhline(tuning.baseline_score, color=RED, linestyle=":", label="untuned")
        spot, up = (best[shown[0]], surface.max()), tuning.measure
    else:
        # A few bad corners would otherwise take all the colours.
        image = axes.imshow(surface.T, origin="lower", aspect="auto", vmin=np.quantile(surface, 0.15))
        figure.colorbar(image, extend="min").set_label(f"{tuning.measure} on all queries", parse_math=False)
        _mark(axes.yaxis, tuning.grid[names[shown[1]]])
        spot, up = (best[shown[0]], best[shown[1]]), names[shown[1]]
    axes.plot(*spot, "*", color=RED, markeredgecolor="white", markersize=16, label=f"best, {surface.max():.4f}")
    _mark(axes.xaxis, tuning.grid[names[shown[0]]])
    figure.legend(frameon=False, loc="outside lower right", ncols=2)
    gain = f"Cross-validated gain {tuning.gain:+.4f} over {tuning.baseline_score:.4f}, p = {tuning.p_value:.2g}"
    label(axes, f"{tuning.model}\n{gain}", names[shown[0]], up)
    return finish(figure, path)


def _mark(axis: Any, values: list[Any]) -> None:
    step = -(-len(values) // _MOST_TICKS)
    axis.set_ticks(range(0, len(values), step), [str(v).removesuffix(".0") for v in values[::step]], parse_math=False)
