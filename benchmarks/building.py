"""Building on one core and on two, the index's size, and single adds in a transaction, beside tantivy."""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks.engines import Tantivy
from benchmarks.measure import process_with
from benchmarks.report import print_table
from benchmarks.workload import load_corpus
from eliteness import Index

WARM_UP_DOCUMENTS, SINGLE_ADDS = 5000, 50_000
RUNS = {"eliteness": 1, "eliteness, two cores": 2, "tantivy": 1}


def build(name, ids, texts, path, stored):
    if name == "tantivy":
        Tantivy().build(ids, texts, path, stored)
    else:
        documents = ({"id": id_, "text": text} for id_, text in zip(ids, texts, strict=True))
        Index.create(path, store=stored).add(documents, threads=RUNS[name])


def time_build(name, corpus, stored):
    """Return the elapsed seconds, the processor's seconds, and the megabytes on disk."""
    ids, texts = load_corpus(corpus)
    with tempfile.TemporaryDirectory() as folder:
        build(name, ids[:WARM_UP_DOCUMENTS], texts[:WARM_UP_DOCUMENTS], Path(folder, "small"), stored)
        start, used = time.perf_counter(), time.process_time()
        build(name, ids, texts, path := Path(folder, "index"), stored)
        seconds = time.perf_counter() - start, time.process_time() - used
        return *seconds, sum(file.stat().st_size for file in path.iterdir()) / 1e6


def time_single_adds(corpus):
    """Return the processor's microseconds for each add, with the merges and the commit, by the kind of document."""
    ids, texts = (column[:SINGLE_ADDS] for column in load_corpus(corpus))
    kinds = {"With an id": [{"id": id_, "text": text} for id_, text in zip(ids, texts, strict=True)], "Numbered": texts}
    microseconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for number, (kind, documents) in enumerate([*kinds.items()] * 2):  # The first round loads the kernels.
            index, start = Index.create(Path(folder, str(number))), time.process_time()
            with index.transaction():
                for document in documents:
                    index.add(document)
            microseconds[kind] = 1e6 * (time.process_time() - start) / len(documents)
    return microseconds


def on_cores(count, function, *arguments):
    with process_with(count) as process:
        return process.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.building", description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with `text`")
    parser.add_argument("--rounds", type=int, default=2, help="engines take turns; the best round counts")
    options, rows = parser.parse_args(), []
    for kind in "postings", "stored":
        rounds = [
            [on_cores(cores, time_build, name, options.corpus, kind == "stored") for name, cores in RUNS.items()]
            for _ in range(options.rounds)
        ]
        for name, results in zip(RUNS, zip(*rounds, strict=True), strict=True):
            rows.append([f"{name}, {kind}", *(f"{min(figures):.2f}" for figures in zip(*results, strict=True))])
    print_table(["Build", "Elapsed, s", "Processor, s", "Disk, MB"], rows)
    adds = on_cores(1, time_single_adds, options.corpus)
    print_table(["One add in a transaction", "Microseconds"], [[kind, f"{took:.1f}"] for kind, took in adds.items()])


if __name__ == "__main__":
    main()
