"""Building from each kind of file beside a list of strings, and from other languages beside the first."""

import argparse
import csv
import json
import tempfile
import time
from functools import partial
from pathlib import Path

import pyarrow.parquet

from benchmarks.report import print_table
from eliteness import Index, read

THREADS = 1, 2
SUFFIXES = {"JSON Lines": "jsonl", "CSV": "csv", "Parquet": "parquet"}


def best_seconds(builds, rounds):
    """By build and number of threads. They take turns, so that a noisy minute falls on all."""
    seconds = {}
    for _ in range(rounds):
        for name, build in builds.items():
            for threads in THREADS:
                start = time.perf_counter()
                build(threads=threads)
                seconds.setdefault(name, {}).setdefault(threads, []).append(time.perf_counter() - start)
    return {name: [min(times[threads]) for threads in THREADS] for name, times in seconds.items()}


def build(documents, language="english", *, threads):
    Index(language=language).add(documents, threads=threads)


def kinds_of_file(corpus, rounds):
    rows = [{"id": f"d{number}", "text": row["text"]} for number, row in enumerate(read(corpus))]
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, f"a.{suffix}") for name, suffix in SUFFIXES.items()}
        paths["JSON Lines"].write_text("".join(json.dumps(row) + "\n" for row in rows))
        with paths["CSV"].open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([rows[0], *map(dict.values, rows)])
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), paths["Parquet"])
        sources = {"A list of strings": [row["text"] for row in rows]} | {name: read(paths[name]) for name in paths}
        del rows
        seconds = best_seconds({name: partial(build, source) for name, source in sources.items()}, rounds)
    print_beside_first("Seconds", seconds)


def languages(named, rounds):
    texts = {name: [row["text"] for row in read(name.partition("=")[2])] for name in named}
    seconds = best_seconds({name: partial(build, texts[name], name.partition("=")[0]) for name in named}, rounds)
    sizes = {name: sum(len(text.encode()) for text in texts[name]) / 1e6 for name in named}
    speeds = {
        f"{name.partition('=')[0]}, {sizes[name]:.1f} MB": [sizes[name] / took for took in seconds[name]]
        for name in named
    }
    print_beside_first("MB a second", speeds)


def print_beside_first(title, figures):
    firsts = next(iter(figures.values()))
    rows = [
        [name, *(f"{figure:.1f} ({figure / first:.2f}x)" for figure, first in zip(row, firsts, strict=True))]
        for name, row in figures.items()
    ]
    print_table([title, "One thread", "Two threads"], rows)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sources", description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?")
    parser.add_argument("--language", action="append", default=[], metavar="CODE=SOURCE")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.corpus:
        kinds_of_file(arguments.corpus, arguments.rounds)
    if arguments.language:
        languages(arguments.language, arguments.rounds)


if __name__ == "__main__":
    main()
