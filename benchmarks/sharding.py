"""One and two one-core workers on a Ray cluster on this machine, beside one process."""

import argparse
import os
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.ray_cluster import cluster_of
from benchmarks.report import note, print_table
from benchmarks.workload import load_queries
from eliteness import Index

DEPTHS = 10, 1000
BATCH, SINGLE = 3000, 300


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def searches(index, queries, rounds, threads):
    """Queries a second for each k, and milliseconds for one call."""
    batches = [min(seconds(index.search_many, queries, k, threads=threads) for _ in range(1 + rounds)) for k in DEPTHS]
    single = median(seconds(index.search, query) for query in queries[:SINGLE])
    return [*(len(queries) / own for own in batches), 1000 * single]


def measure(workers, corpus, queries, rounds):
    note(f"{workers} workers")
    with tempfile.TemporaryDirectory() as path, cluster_of(workers, sorted(os.sched_getaffinity(0))) as cluster:
        Path(path, "small.jsonl").write_text('{"text": "so that workers have started"}\n' * 10)
        Index.create(Path(path, "small"), shards=workers, ray=cluster.address).sync(Path(path, "small.jsonl"))
        index = Index.create(Path(path, "index"), shards=workers, ray=cluster.address)
        figures = [seconds(index.sync, corpus), *searches(index, queries, rounds, 2)]
        return figures, searches(Index.open(Path(path, "index")), queries, rounds, 1), index.info()


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sharding", description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    queries = load_queries(options.queries)[:BATCH]
    (one, alone, info), (two, _, _) = (measure(workers, options.corpus, queries, options.rounds) for workers in (1, 2))

    def cells(figures):
        return [
            f"{figure:{form}}"
            for figure, form in zip(figures, (".1f", ",.0f", ",.0f", ".2f")[-len(figures) :], strict=True)
        ]

    gains = [one[0] / two[0], *(two[place] / one[place] for place in (1, 2))]
    rows = [["One thread, without Ray", "", *cells(alone)], ["One worker", *cells(one)], ["Two workers", *cells(two)]]
    rows.append(["**Two over one**", *(f"**{gain:.2f}x**" for gain in gains), ""])
    size = f"{info['documents']:,} documents, {info['bytes'] / 1e6:,.0f} MB"
    print_table([size, "Seconds to build", *(f"Queries a second, k={k}" for k in DEPTHS), "One query, ms"], rows)


if __name__ == "__main__":
    main()
