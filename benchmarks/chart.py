"""Draw every cell that `python -m benchmarks --keep FOLDER` has measured."""

import argparse
import json
from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure

from benchmarks.race import GOAL, WAYS, Cell

STYLES = ("#0072b2", "o"), ("#e69f00", "s"), ("#009e73", "^")
TICKS = 1, 2, 4, 8


def draw(by_corpus):
    figure = Figure((8, 0.9 + 1.05 * len(by_corpus)), dpi=130, layout="constrained")
    panels = figure.subplots(len(by_corpus), sharex=True, squeeze=False)[:, 0]
    ways = [way.name for way in WAYS]
    for panel, (label, cells) in zip(panels, by_corpus.items(), strict=True):
        for place, (k, (color, marker)) in enumerate(zip(sorted({cell.k for cell in cells}), STYLES, strict=False)):
            points = [(cell.ratio, ways.index(cell.way) + 0.22 * (place - 1)) for cell in cells if cell.k == k]
            panel.scatter(*zip(*points, strict=True), 20, color, marker=marker, label=f"k = {k}", zorder=3)
        panel.set_title(f"{label}: {geometric_mean(cell.ratio for cell in cells):.1f}x", loc="left", size=10, pad=3)
        panel.set(xscale="log", ylim=(len(ways) - 0.5, -0.5))
        panel.set_yticks(range(len(ways)), ways, size=9)
        panel.set_xticks(TICKS, [f"{tick}x" for tick in TICKS])
        panel.minorticks_off()
        panel.tick_params(length=0)
        panel.spines[:].set_visible(False)
        panel.set_facecolor("#f4f4f4")
        panel.axvline(1, color="black", linewidth=1)
        panel.axvline(GOAL, color="gray", linewidth=1, linestyle=":")
    panels[-1].set_xlabel(
        "Speed over the fastest peer. A mark is one set of queries; a title gives the geometric mean.", size=9
    )
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False, fontsize=9)
    return figure


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chart", description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("corpora", nargs="+", metavar="LABEL=FOLDER/NAME")
    options = parser.parse_args()
    pairs = (corpus.split("=", 1) for corpus in options.corpora)
    cells = {label: [Cell(*row) for row in json.loads(Path(path, "cells.json").read_text())] for label, path in pairs}
    draw(cells).savefig(options.picture)
    print(f"Geometric mean: {geometric_mean(cell.ratio for group in cells.values() for cell in group):.2f}x")


if __name__ == "__main__":
    main()
