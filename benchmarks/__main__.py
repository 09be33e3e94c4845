"""Run eliteness beside its peers and print the tables as Markdown."""

import argparse
import json
import sys
import tempfile
from itertools import groupby
from pathlib import Path
from statistics import geometric_mean

from benchmarks.engines import ENGINES
from benchmarks.measure import EVERY_ENGINE, time_commands
from benchmarks.race import GOAL, OURS, WAYS, Race
from benchmarks.report import note, print_table
from benchmarks.workload import load_queries, split

SECONDS_FOR_EACH_ENGINE = 1


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with `text`, and optionally `_id` and `title`")
    parser.add_argument("queries", type=Path, nargs="*", help="files of one query a line")
    parser.add_argument("--name", help="of the corpus, in place of its file's")
    parser.add_argument("--long", type=int, default=300, help="long queries to draw from the corpus")
    parser.add_argument("--most", type=int, default=1000, help="queries to take from each file")
    parser.add_argument("-k", type=int, nargs="+", default=[10, 100, 1000])
    parser.add_argument("--rounds", type=int, default=3, help="engines take turns; the best round counts")
    parser.add_argument("--peers", nargs="+", choices=[*EVERY_ENGINE][1:], default=[*ENGINES][1:])
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--keep", type=Path, help="a folder for the indexes, to use again, and for the chart's figures")
    return parser.parse_args()


def print_cells(race, peers, options):
    cells = list(race.cells([peer for peer in peers if peer in ENGINES], options.k, options.rounds))
    (race.folder / "cells.json").write_text(json.dumps(cells))

    def shown(cell):
        ratio = f"{cell.ratio:.2f}x" if cell.ratio >= GOAL else f"**{cell.ratio:.2f}x**"
        return f"{cell.rate:,.0f} ({ratio} {cell.peer.split()[0]}{'~' * _is_approximate(cell.peer)})"

    rows = [[f"{label}, k={k}", *map(shown, group)] for (label, k), group in groupby(cells, lambda cell: cell[1:3])]
    print_table([race.name, *dict.fromkeys(cell.way for cell in cells)], rows)
    print(f"Geometric mean: {geometric_mean(cell.ratio for cell in cells):.2f}x\n")


def _is_approximate(peer):
    return "adaptive" in peer or "quantized" in peer


def print_engines(race, peers, options):
    label, rows = [*race.query_sets][max(len(options.queries) - 1, 0)], []
    for name in OURS, *peers:
        engine = EVERY_ENGINE[name]
        for kind in engine.builds if engine.module else ():  # Another process's time and memory are not comparable.
            built = race.build(name, kind)
            rows.append(
                [f"{name}, {kind}", f"{built['seconds']:.3g}", f"{built['memory']:,.0f}", f"{built['disk']:,.1f}"]
            )
            if kind != engine.builds[0]:
                rows[-1] += [""] * 3
                continue
            opened = race.opening(name, label)
            rate = max(
                race.rate(name, variant, label, 10, WAYS[0], SECONDS_FOR_EACH_ENGINE) for variant in engine.variants
            )
            rows[-1] += f"{1000 * opened['seconds']:,.1f}", f"{opened['memory']:,.0f}", f"{rate:,.{int(rate < 10)}f}"
            race.close()
    header = "Build, s", "Build, MB", "Disk, MB", "Open, ms", "Search, MB", f"Calls a second, {label}"
    print_table([race.name, *header], rows)


def print_commands(race, peers, options):
    race.build(OURS, "stored")
    commands = time_commands(race.path(OURS, "stored"), race.corpus, next(iter(race.query_sets.values()))[1][0])
    first = next(iter(commands.values()))
    rows = [[name, f"{seconds:.3f}", f"{seconds / first:.1f}x"] for name, seconds in commands.items()]
    print_table(["Whole process", "Seconds", "Over the first"], rows)


TABLES = {"cells": print_cells, "engines": print_engines, "commands": print_commands}


def main():
    options = parse_arguments()
    peers = [name for name in options.peers if EVERY_ENGINE[name].is_installed()]
    for name in sorted(set(options.peers) - set(peers)):
        note(f"{name} is not installed: left out")
    query_sets = {path.stem: split(load_queries(path), options.most) for path in options.queries}
    with tempfile.TemporaryDirectory() as folder:
        name = options.name or options.corpus.stem
        race = Race(name, options.corpus, options.keep or Path(folder), query_sets, options.long)
        if not ENGINES.keys() & peers or not race.query_sets or not all(timed for _, timed in race.query_sets.values()):
            sys.exit("nothing to measure: it takes an installed peer, and two or more distinct queries in each set")
        for name in OURS, *peers:
            race.build(name, EVERY_ENGINE[name].builds[0])
        for table in options.tables:
            with race:
                TABLES[table](race, peers, options)


if __name__ == "__main__":
    main()
