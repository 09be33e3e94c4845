"""BM25's grid of 200 settings, by `tune` and by a loop over bm25s and ir-measures, each on one core."""

import argparse
import time
from itertools import product
from pathlib import Path

import ir_measures

from benchmarks.engines import Bm25s
from benchmarks.measure import isolated
from benchmarks.report import print_table
from benchmarks.workload import load_corpus
from eliteness import BM25, Index, read_qrels, read_queries, tune

DEPTH = 10


def with_eliteness(ids, texts, queries, qrels, grid):
    index = Index()
    index.add(({"id": id_, "text": text} for id_, text in zip(ids, texts, strict=True)), threads=1)
    return tune(index, queries, qrels, grid=grid, measure=f"nDCG@{DEPTH}", threads=1).surface.max()


def with_bm25s(ids, texts, queries, qrels, grid, backend):
    """Texts are tokenized once, and the evaluator is made once. Only the index must be built for each setting."""
    peer, evaluator, scores = Bm25s(), ir_measures.evaluator([ir_measures.nDCG @ DEPTH], qrels), []
    documents, query_tokens = peer.tokenize(texts), peer.tokenize([queries[id_] for id_ in qrels], return_ids=False)
    for k1, b in product(grid["k1"], grid["b"]):
        retriever = peer.library.BM25(k1=k1, b=b, backend=backend)
        retriever.index(documents, show_progress=False)
        found, values = retriever.retrieve(query_tokens, k=min(DEPTH, len(ids)), show_progress=False)
        run = {
            id_: {ids[number]: value for number, value in zip(numbers, scores, strict=True)}
            for id_, numbers, scores in zip(qrels, found.tolist(), values.tolist(), strict=True)
        }
        scores += evaluator.calc_aggregate(run).values()
    return max(scores)


def time_grid(folder, function, *options):
    """From strings in memory, after one setting has warmed up the compilers."""
    data = (
        *load_corpus(folder / "corpus.jsonl"),
        read_queries(folder / "queries.jsonl"),
        read_qrels(folder / "qrels/test.tsv"),
    )
    function(*data, {"k1": [1.5], "b": [0.75]}, *options)
    start = time.perf_counter()
    best = function(*data, BM25.grid, *options)
    return time.perf_counter() - start, float(best)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tuning", description=__doc__)
    parser.add_argument("folder", type=Path, help="a collection in BEIR's layout")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    ways = {"eliteness": [with_eliteness]} | {f"bm25s, {name}": [with_bm25s, name] for name in ("numba", "numpy")}
    rounds = [[isolated(time_grid, options.folder, *way) for way in ways.values()] for _ in range(options.rounds)]
    best = dict(zip(ways, map(min, zip(*rounds, strict=True)), strict=True))
    rows = [
        [name, f"{took:.2f}", f"{took / best['eliteness'][0]:.1f}x", f"{top:.4f}"] for name, (took, top) in best.items()
    ]
    print_table(["200 settings", "Seconds", "Over eliteness", f"Best nDCG@{DEPTH}"], rows)


if __name__ == "__main__":
    main()
