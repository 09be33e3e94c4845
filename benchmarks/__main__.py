"""Run eliteness beside its peers and print the tables as Markdown."""

import argparse
import importlib.util
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from benchmarks.engines import ENGINES
from benchmarks.measure import isolated, time_build, time_commands, time_search
from benchmarks.report import note, print_table
from benchmarks.workload import load_corpus, load_queries, long_queries, split

# The other engines are much slower to build, so they are timed once.
BUILT_EVERY_ROUND = ("eliteness", "tantivy")


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with `text`, and optionally `_id` and `title`")
    parser.add_argument("queries", type=Path, nargs="*", help="files of one query a line")
    parser.add_argument("--long", type=int, default=300, help="long queries to draw from the corpus")
    parser.add_argument("--most", type=int, default=1000, help="queries to take from each file")
    parser.add_argument("-k", type=int, nargs="+", default=[10, 1000])
    parser.add_argument("--rounds", type=int, default=4, help="engines take turns; the best round counts")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    return parser.parse_args()


def print_builds(builds):
    rows = [
        [f"{name}, {kind}", f"{best['seconds']:.2f}", f"{best['memory']:,.0f}", f"{best['disk']:,.1f}"]
        for (name, kind), rounds in builds.items()
        for best in [min(rounds, key=lambda measured: measured["seconds"])]
    ]
    print_table(["Build", "Seconds", "Memory, MB", "Disk, MB"], rows)


def print_searches(searches):
    """A row for each way of calling eliteness, and one for each peer with its best variant in each cell."""
    cells = list(next(iter(searches.values()))[0])
    rounds_by_row = {}
    for (name, variant), rounds in searches.items():
        rounds_by_row.setdefault(f"{name} {variant}".strip() if name == "eliteness" else name, []).extend(rounds)
    best = {row: [max(rates[cell] for rates in rounds) for cell in cells] for row, rounds in rounds_by_row.items()}
    rows = [[row, *(f"{rate:,.0f}" for rate in rates)] for row, rates in best.items()]
    peers = [rates for row, rates in best.items() if row in ENGINES and row != "eliteness"]
    if peers and "eliteness" in best:
        ratios = [ours / max(theirs) for ours, *theirs in zip(best["eliteness"], *peers, strict=True)]
        rows.append(["**eliteness over the fastest peer**", *(f"**{ratio:.2f}x**" for ratio in ratios)])
    print_table(["Queries a second", *(f"{label}, k={k}" for label, k in cells)], rows)


def main():
    options = parse_arguments()
    names = [name for name in options.engines if importlib.util.find_spec(ENGINES[name].module)]
    for name in sorted(set(options.engines) - set(names)):
        note(f"{name} is not installed: left out")
    query_sets = {path.stem: split(load_queries(path), options.most) for path in options.queries}
    if options.long:
        query_sets["long"] = split(long_queries(load_corpus(options.corpus)[1], options.long), options.long)

    if not names or not query_sets or not all(timed for _, timed in query_sets.values()):
        sys.exit("nothing to measure: it takes an installed engine, and two or more distinct queries in each set")

    builds, searches = {}, {}
    with tempfile.TemporaryDirectory() as folder:
        for round_number in range(1, options.rounds + 1):
            for name in names:
                note(f"round {round_number}: {name} {version(ENGINES[name].module)}")
                for kind in ENGINES[name].builds if round_number == 1 or name in BUILT_EVERY_ROUND else ():
                    path = Path(folder, f"{name}-{kind}")
                    measured = isolated(time_build, name, options.corpus, path, kind == "stored")
                    builds.setdefault((name, kind), []).append(measured)
                for variant in ENGINES[name].variants:
                    path = Path(folder, f"{name}-postings")
                    rates = isolated(time_search, name, variant, path, query_sets, options.k)
                    searches.setdefault((name, variant), []).append(rates)
                    note(f"  {variant or name}: " + ", ".join(f"{rate:,.0f}" for rate in rates.values()))
        print_searches(searches)
        print_builds(builds)
        if "eliteness" in names:
            _, timed = next(iter(query_sets.values()))
            commands = time_commands(Path(folder, "eliteness-stored"), options.corpus, timed[0])
            print_table(["Command", "Seconds"], [[name, f"{seconds:.2f}"] for name, seconds in commands.items()])


if __name__ == "__main__":
    main()
