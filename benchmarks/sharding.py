"""One and two one-core workers on a Ray cluster on this machine, beside one process."""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import seconds
from benchmarks.ray_cluster import cluster_of
from benchmarks.report import note, print_table
from benchmarks.workload import load_queries
from eliteness import Index

DEPTHS = 10, 1000
BATCH, SINGLE = 5000, 100


def search_times(index, queries, threads):
    """Seconds for a batch at each k, and the mean and p99 of one call."""
    batches = [seconds(index.search_many, queries, k, threads=threads) for k in DEPTHS]
    calls = [seconds(index.search, query) for query in queries[:SINGLE]]
    return [*batches, np.mean(calls), np.percentile(calls, 99)]


def measure(folder, address, corpus, queries, rounds):
    """An index of one shard keeps one worker busy. Searches take turns, and the first round warms up."""
    (small := folder / "small.jsonl").write_text('{"text": "so that workers have started"}\n' * 10)
    Index.create(folder / "small", shards=2, ray=address).sync(small)
    ways, builds = {}, {}
    for name, shards in ("One worker", 1), ("Two workers", 2):
        note(name)
        ways[name] = Index.create(folder / name, shards=shards, ray=address), 2
        builds[name] = seconds(ways[name][0].sync, corpus)
    ways |= {
        f"{name}, without Ray": (Index.open(folder / "Two workers"), threads)
        for name, threads in (("One thread", 1), ("Two threads", 2))
    }
    times = np.min(
        [[search_times(index, queries, threads) for index, threads in ways.values()] for _ in range(1 + rounds)], axis=0
    )
    rows = [
        [
            name,
            f"{builds[name]:.1f}" if name in builds else "",
            *(f"{len(queries) / took:,.0f}" for took in batches),
            f"{1000 * mean:.1f} / {1000 * p99:.1f}",
        ]
        for name, (*batches, mean, p99) in zip(ways, times, strict=True)
    ]
    gains = builds["One worker"] / builds["Two workers"], *(times[0] / times[1])[:-2]
    rows.insert(2, ["**Two over one**", *(f"**{gain:.2f}x**" for gain in gains), ""])
    info = ways["Two workers"][0].info()
    size = f"{info['documents']:,} documents, {info['bytes'] / 1e6:,.0f} MB"
    print_table([size, "Seconds to build", *(f"Queries a second, k={k}" for k in DEPTHS), "Mean / p99, ms"], rows)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sharding", description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    queries = load_queries(options.queries)[:BATCH]
    with tempfile.TemporaryDirectory() as path, cluster_of(2, sorted(os.sched_getaffinity(0))) as cluster:
        measure(Path(path), cluster.address, options.corpus, queries, options.rounds)


if __name__ == "__main__":
    main()
