"""Making and saving figures, without pyplot and its global state."""

import os
import warnings
from pathlib import Path
from typing import Any, TypeAlias

from eliteness._util.arguments import path_text
from eliteness._util.extras import needing
from eliteness._util.text import printable
from eliteness.errors import ArgumentError

with needing("a plot", "plot", "matplotlib"):
    from matplotlib.figure import Figure

__all__ = ["BLUE", "GREEN", "GREY", "RED", "Destination", "Figure", "check_destination", "finish", "label", "panels"]

Destination: TypeAlias = str | os.PathLike[str] | None

# These are Okabe and Ito's colours, which stay distinct under most kinds of colour blindness.
BLUE, RED, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#8a8a8a"
_DOTS_PER_INCH = 110
_MAX_LINE = 70


def check_destination(path: Destination) -> None:
    if path is not None:
        file = Path(path_text("path", path))
        if file.suffix.lower() not in (".png", ".svg"):
            raise ArgumentError(f"a plot is saved as .png or .svg, and {file} is neither")
        if not file.parent.is_dir():
            raise ArgumentError(f"cannot save {file}: there is no folder {file.parent}")


def panels(rows: int, columns: int, width: float, height: float) -> tuple[Figure, Any]:
    """Return a figure, and its axes by row and column. The sizes are those of one panel, in inches."""
    figure = Figure((width * columns, height * rows), _DOTS_PER_INCH, layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, grid


def label(axes: Any, title: str, x_label: str, y_label: str) -> None:
    """Label a panel with plain text, since a dollar sign in a word or a model's name must not start a formula."""
    for setter, text in (axes.set_title, title), (axes.set_xlabel, x_label), (axes.set_ylabel, y_label):
        lines = [line[:_MAX_LINE] + "…" if len(line) > _MAX_LINE else line for line in text.split("\n")]
        setter("\n".join(map(printable, lines)), parse_math=False, usetex=False, fontsize=10.5)


def finish(figure: Figure, path: Destination) -> Figure:
    """Save the figure if there is a path, and return it."""
    check_destination(path)
    if path is not None:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
                figure.savefig(Path(path))
        except OSError as error:
            raise ArgumentError(f"cannot save {path}: {error.strerror or error}") from error
    return figure
