"""Plots of fits, curves and tuning. They need the extra `plot`.

Each function returns a matplotlib figure, and saves it if given a path.
"""

from eliteness.plots.curves import plot_length, plot_saturation
from eliteness.plots.terms import plot_term
from eliteness.plots.tuning import plot_tuning

__all__ = ["plot_length", "plot_saturation", "plot_term", "plot_tuning"]
