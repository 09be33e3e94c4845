"""Each model's speed beside BM25's."""

import argparse
import gc
import tempfile
import time
from pathlib import Path

from benchmarks.report import note, print_table
from benchmarks.workload import load_corpus, load_queries, long_queries, split
from eliteness import Index, read
from eliteness.models import MODELS

# These differ from another model in the list only by the numbers in their tables. `lucene` stays, to show the noise.
ALIKE = {"robertson", "atire", "bm25l", "bm25+", "tfidf-log", "inl2"}
SPECS = [*(name for name in MODELS if name not in ALIKE), "two-poisson:b=0.75"]


def time_model(path, spec, warm_up, timed, k, is_single):
    """CPU seconds for each query when most of their words are new to the open index, and when none is."""
    index = Index.open(path)

    def seconds_each(queries):
        start = time.thread_time()
        if is_single:
            results = [index.search(query, k, model=spec) for query in queries]
        else:
            results = index.search_many(queries, k, model=spec, threads=1)
        return (time.thread_time() - start) / len(results)

    seconds_each(warm_up)
    gc.collect()
    return [seconds_each(timed) for _ in range(2)]


def print_models(path, query_sets, options):
    cells, times = [(label, k) for label in query_sets for k in options.k], {}
    specs = ["bm25", *(spec for spec in options.models if spec != "bm25")]
    for number in range(options.rounds):
        note(f"round {number + 1}")
        for label, k in cells:
            for spec in specs:
                pair = time_model(path, spec, *query_sets[label], k, options.single)
                times.setdefault((spec, label, k), []).append(pair)
    best = {key: [*map(min, zip(*pairs, strict=True))] for key, pairs in times.items()}

    def shares(spec, cell):
        return " / ".join(
            f"{base / took:.2f}" for base, took in zip(best["bm25", *cell], best[spec, *cell], strict=True)
        )

    def microseconds(spec, cell):
        return " / ".join(f"{took * 1e6:,.0f}" for took in best[spec, *cell])

    columns = [f"{label}, k={k}" for label, k in cells]
    rows = [[spec, *(shares(spec, cell) for cell in cells)] for spec in specs[1:]]
    print_table(["Speed over BM25's, new / known words", *columns], rows)
    rows = [[spec, *(microseconds(spec, cell) for cell in cells)] for spec in specs]
    print_table(["Microseconds a query, new / known words", *columns], rows)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.models", description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with `text`")
    parser.add_argument("queries", type=Path, nargs="+", help="files of one query a line")
    parser.add_argument("-k", type=int, nargs="+", default=[10, 1000])
    parser.add_argument("--rounds", type=int, default=2, help="models take turns; the best round counts")
    parser.add_argument("--models", nargs="+", default=SPECS, help="the specs to compare with bm25")
    parser.add_argument("--single", action="store_true", help="make one call for each query, not one for all")
    options = parser.parse_args()
    query_sets = {path.stem: split(load_queries(path), 1000) for path in options.queries}
    query_sets["long"] = split(long_queries(load_corpus(options.corpus)[1], 300), 300)
    with tempfile.TemporaryDirectory() as path:
        Index.create(path).add(read(options.corpus))
        print_models(path, query_sets, options)


if __name__ == "__main__":
    main()
