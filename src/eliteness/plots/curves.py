"""Plots of what k1 and b do, drawn from the models' own formulas."""

import numpy as np

from eliteness.models import BM25, TFIDF, Corpus
from eliteness.plots.canvas import BLUE, GREEN, GREY, RED, Destination, Figure, finish, label, panels

# With an average of 1, a length is a multiple of the average.
_CORPUS = Corpus(1, 1.0)
_HIGHEST_TF = 30


def plot_saturation(path: Destination = None) -> Figure:
    """Plot TF-IDF's straight line against BM25's curves at k1 = 1.2 and 2.0, with their ceilings.

    Args:
        path: Where to save the figure, ending in `.png` or `.svg`. By default it is not saved.

    Returns:
        The matplotlib figure.

    Raises:
        ArgumentError: The figure cannot be saved at that path.

    Example:
        >>> plot_saturation("saturation.png").axes[0].get_title()
        'More occurrences soon stop adding evidence'
    """
    figure, [[axes]] = panels(1, 1, 6.4, 4)
    tfs = np.linspace(0, _HIGHEST_TF, 601)
    lengths = np.ones_like(tfs)
    axes.plot(tfs, TFIDF().saturation(tfs, lengths, _CORPUS), color=GREY, label="TF-IDF, which has no ceiling")
    for k1, color in (2.0, RED), (1.2, BLUE):
        axes.plot(tfs, BM25(k1).saturation(tfs, lengths, _CORPUS), color=color, label=f"BM25, k1 = {k1}")
        axes.axhline(k1 + 1, color=color, linestyle=":", linewidth=1.2)
        axes.text(_HIGHEST_TF, k1 + 1.04, f"ceiling k1 + 1 = {k1 + 1:.1f}", color=color, ha="right", va="bottom")
    axes.set(xlim=(0, _HIGHEST_TF), ylim=(0, 5))
    axes.legend(frameon=False, loc="upper right")
    label(axes, "More occurrences soon stop adding evidence", "tf, at average length", "score / idf")
    return finish(figure, path)


def plot_length(path: Destination = None) -> Figure:
    """Plot the effect of BM25's b: the score by length for several values of b, and by tf for several lengths.

    Args:
        path: Where to save the figure, ending in `.png` or `.svg`. By default it is not saved.

    Returns:
        The matplotlib figure.

    Raises:
        ArgumentError: The figure cannot be saved at that path.

    Example:
        >>> len(plot_length("length.svg").axes)
        2
    """
    figure, [[by_length, by_tf]] = panels(1, 2, 4.8, 3.8)
    lengths, tfs = np.linspace(0.1, 4, 400), np.linspace(0, 15, 301)
    for b, color in (0, GREY), (0.3, GREEN), (0.75, BLUE), (1, RED):
        curve = BM25(b=b).saturation(np.full_like(lengths, 3), lengths, _CORPUS)
        by_length.plot(lengths, curve, color=color, label=f"b = {b}")
    label(by_length, "Three occurrences, by length", "length / average length", "score / idf")
    names = "a quarter of the average", "average length", "four times the average"
    for length, color, name in zip((0.25, 1, 4), (GREEN, BLUE, RED), names, strict=True):
        curve = BM25().saturation(tfs, np.full_like(tfs, length), _CORPUS)
        by_tf.plot(tfs, curve, color=color, label=name)
    by_tf.axhline(BM25().k1 + 1, color=GREY, linestyle=":", linewidth=1.2)
    label(by_tf, "At b = 0.75, a long document saturates later", "tf", "score / idf")
    for axes in by_length, by_tf:
        axes.set(xlim=0, ylim=(0, 2.6))
    by_length.legend(frameon=False, loc="lower left")
    by_tf.legend(frameon=False, loc="lower right")
    return finish(figure, path)
