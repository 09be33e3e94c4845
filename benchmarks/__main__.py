"""Run eliteness beside its peers and print the tables as Markdown."""

import argparse
import importlib.util
import sys
import tempfile
from pathlib import Path

from benchmarks.engines import ENGINES
from benchmarks.measure import isolated, time_build, time_search
from benchmarks.workload import load_corpus, load_queries, long_queries, split


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with `text`, and optionally `_id` and `title`")
    parser.add_argument("queries", type=Path, nargs="*", help="files of one query a line")
    parser.add_argument("--long", type=int, default=500, help="long queries to draw from the corpus")
    parser.add_argument("--most", type=int, default=2000, help="queries to take from each file")
    parser.add_argument("-k", type=int, nargs="+", default=[10, 1000])
    parser.add_argument("--rounds", type=int, default=3, help="engines take turns; the best round counts")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    return parser.parse_args()


def note(message):
    print(message, file=sys.stderr, flush=True)


def print_table(header, rows):
    for row in (header, ["---"] + ["---:"] * (len(header) - 1), *rows):
        print("| " + " | ".join(row) + " |")
    print()


def print_builds(builds):
    rows = [
        [f"{name}, {kind}", f"{best['seconds']:.2f}", f"{best['memory']:,.0f}", f"{best['disk']:,.1f}"]
        for (name, kind), rounds in builds.items()
        for best in [min(rounds, key=lambda measured: measured["seconds"])]
    ]
    print_table(["Build", "Seconds", "Memory, MB", "Disk, MB"], rows)


def print_searches(searches):
    cells = list(next(iter(searches.values()))[0])
    best = {key: [max(rates[cell] for rates in rounds) for cell in cells] for key, rounds in searches.items()}
    rows = [[" ".join(key).strip(), *(f"{rate:,.0f}" for rate in rates)] for key, rates in best.items()]
    ours = best.pop(("eliteness", ""), None)
    if ours and best:
        fastest = [max(column) for column in zip(*best.values(), strict=True)]
        rows.append(
            ["**Against the fastest peer**", *(f"**{a / b:.1f}x**" for a, b in zip(ours, fastest, strict=True))]
        )
    print_table(["Queries a second", *(f"{label}, k={k}" for label, k in cells)], rows)


def main():
    options = parse_arguments()
    names = [name for name in options.engines if importlib.util.find_spec(ENGINES[name].module)]
    for name in sorted(set(options.engines) - set(names)):
        note(f"{name} is not installed: left out")
    query_sets = {path.stem: split(load_queries(path), options.most) for path in options.queries}
    if options.long:
        query_sets["long"] = split(long_queries(load_corpus(options.corpus)[1], options.long), options.long)

    builds, searches = {}, {}
    with tempfile.TemporaryDirectory() as folder:
        for round_number in range(1, options.rounds + 1):
            for name in names:
                note(f"round {round_number}: {name}")
                for kind in ENGINES[name].builds:
                    path = Path(folder, f"{name}-{kind}")
                    measured = isolated(time_build, name, options.corpus, path, kind == "stored")
                    builds.setdefault((name, kind), []).append(measured)
                for variant in ENGINES[name].variants:
                    path = Path(folder, f"{name}-postings")
                    rates = isolated(time_search, name, variant, path, query_sets, options.k)
                    searches.setdefault((name, variant), []).append(rates)
    print_builds(builds)
    print_searches(searches)


if __name__ == "__main__":
    main()
