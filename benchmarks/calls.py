"""What is easy to forget: each call's mean and p99, the gain from a second thread, and the time for a posting."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import seconds
from benchmarks.report import print_table
from benchmarks.workload import load_corpus, load_queries, long_queries
from eliteness import BM25, Index, evaluate, read
from eliteness.index import searcher_of
from eliteness.judgments.runs import run_lines

CALLS, SLOW_CALLS, ROUNDS = 1000, 100, 5
BYTES_TO_READ = 2**30


def milliseconds(function, *columns):
    times = 1000 * np.array([seconds(function, *arguments) for arguments in zip(*columns, strict=False)])
    return [f"{value:.3g}" for value in (times.mean(), np.percentile(times, 99))]


def after_commits(index, queries):
    """Each commit is made as its query is drawn, outside the timing."""
    for query in queries:
        index.add({"id": "new", "text": query})
        yield query


def print_calls(path, queries):
    index = Index.open(path)
    queries = [query for query in queries if index.search(query)][: CALLS + SLOW_CALLS]
    hits, few = index.search_many(queries), queries[:SLOW_CALLS]
    ids, deep = [found.ids[0] for found in hits], index.search_many(few, 1000)
    words = [next(term.term for term in index.explain(*pair).terms if term.df) for pair in zip(few, ids, strict=False)]
    models = [BM25(1 + number / CALLS) for number in range(len(few))]
    calls = {
        "`search`, with ids": (lambda query: index.search(query).ids, queries),
        "Ten documents": (lambda found: found.documents, hits),
        "Ten snippets": (lambda found: [hit.snippet for hit in found], hits),
        "Opening, and a first search": (lambda query: Index.open(path).search(query).ids, few),
        "A search with a new k1": (lambda query, model: index.search(query, model=model).ids, few, models),
        "`count`": (index.count, queries),
        "`explain`": (index.explain, queries, ids),
        "`score`, 100 ids": (index.score, few, [found.ids[:100] for found in deep]),
        "`term`": (index.term, words),
        "`keywords`": (index.keywords, ids[:SLOW_CALLS]),
        "`evaluate`, one query": (lambda query, id_: evaluate(index, {"q": query}, {"q": {id_: 1}}), few, ids),
        "A run's lines, k = 1000": (lambda found: run_lines("q", found.ids, found.scores, 1000, False), deep),
    }
    rows = []
    for name, (function, *columns) in calls.items():
        function(*(column[-1] for column in columns))  # So that no import or compilation is timed.
        rows.append([name, *milliseconds(function, *columns)])
    rows.append(["The first search after a commit", *milliseconds(index.search, after_commits(index, few))])
    print_table(["Milliseconds", "Mean", "p99"], rows)


def print_jobs(path, queries):
    index, named = Index.open(path), dict(enumerate(queries[:CALLS]))
    judged = {number: {hits.ids[-1]: 1} for number, hits in enumerate(index.search_many(named.values())) if hits}
    with tempfile.NamedTemporaryFile("w", suffix=".tsv") as file:
        file.writelines(f"{number}\t{' '.join(query.split())}\n" for number, query in named.items())
        file.flush()
        command = [sys.executable, "-m", "eliteness", "run", path, file.name]
        jobs = {
            f"`evaluate`, {len(judged):,} queries": lambda: evaluate(index, named, judged),
            f"`eliteness run`, {len(named):,} queries": lambda: subprocess.run(
                command, stdout=subprocess.DEVNULL, check=True
            ),
            "`topics`, just after opening": lambda: Index.open(path).topics(),
        }
        rows = [[name, f"{min(seconds(job) for _ in range(3)):.2f}"] for name, job in jobs.items()]
    print_table(["On all cores", "Seconds"], rows)


def postings_of(index, queries):
    """Of each query's distinct terms, and the bytes that one takes on average."""
    searcher = searcher_of(index)
    batch = searcher.prepare(queries)
    dfs = dict(zip(batch.terms.names, batch.terms.doc_freqs, strict=True))
    size = sum(leaf.segment.postings.data.nbytes for leaf in searcher.snapshot.leaves)
    total = sum(dfs[term] for query in batch.trees for term in set(query.terms))
    return total, size / searcher.statistics.live_terms().doc_freqs.sum()


def print_batches(path, query_sets):
    index, block, rows = Index.open(path), np.ones(BYTES_TO_READ // 8, np.uint64), []
    seconds_a_byte = min(seconds(np.bitwise_or.reduce, block) for _ in range(ROUNDS)) / block.nbytes
    for label, queries in query_sets.items():
        postings, size = postings_of(index, queries)
        for k in 10, 1000:
            rounds = [[seconds(index.search_many, queries, k, threads=n) for n in (1, 2)] for _ in range(ROUNDS)]
            one, two = np.min(rounds, axis=0)
            figures = f"{len(queries) / one:,.0f}", f"{one / two:.2f}x", f"{postings / len(queries):,.0f}"
            rows.append([f"{len(queries):,} {label}, k={k}", *figures, f"{1e9 * one / postings:.2f}"])
    print_table(["One batch", "Queries a second", "Two threads", "Postings a query", "ns a posting"], rows)
    print(f"One core reads {1e-9 / seconds_a_byte:.1f} GB a second, and a posting takes {size:.1f} bytes: ", end="")
    print(f"{1e9 * size * seconds_a_byte:.2f} ns.\n")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calls", description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with `text`")
    parser.add_argument("queries", type=Path, nargs="+", help="files of one query a line; single calls take the last")
    options = parser.parse_args()
    query_sets = {path.stem: load_queries(path) for path in options.queries}
    last = query_sets[options.queries[-1].stem]
    with tempfile.TemporaryDirectory() as path:
        Index.create(path).add(read(options.corpus))
        print_batches(path, query_sets | {"long": long_queries(load_corpus(options.corpus)[1], CALLS)})
        print_jobs(path, last)
        print_calls(path, last)


if __name__ == "__main__":
    main()
