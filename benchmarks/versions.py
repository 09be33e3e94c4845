"""Compare this checkout with another: whether every call gives the same bits, and how its speed differs."""

import argparse
import gc
import json
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import geometric_mean

from xxhash import xxh3_64

from benchmarks.engines import NOT_A_WORD
from benchmarks.measure import process_with, seconds
from benchmarks.report import print_table
from benchmarks.workload import load_corpus, load_queries, long_queries, split

SHELVES = 100
MODELS = ("bm25f:title=3", "tfidf-cosine", "bim", "two-poisson", "two-poisson:b=0.75", "dirichlet", "elite-fast")
TWO_PASSES = ("elite", "rm3")


def searches(k=10, spelling="{}", threads=0, **options):
    """Return a function that searches for some queries: one at a time, or with `threads`, in a batch."""

    def run(index, queries):
        queries = [spelling.format(query, " +".join(query.split())) for query in queries]
        if threads:
            return index.search_many(queries, k, threads=threads, **options)
        found = [index.search(query, k, **options) for query in queries]
        for hits in found:
            _ = hits.ids
        return found

    return run


CALLS = {
    **{f"batch, k={k}": searches(k, threads=1) for k in (10, 100, 1000)},
    **{f"two threads, k={k}": searches(k, threads=2) for k in (10, 100, 1000)},
    **{f"single, k={k}": searches(k) for k in (10, 100, 1000, 5000)},
    "offset": searches(offset=10),
    "filter, half": searches(where={"shelf": {"lt": SHELVES // 2}}),
    "filter, one shelf": searches(where={"shelf": 7, "id": {"ne": "0"}}),
    "new filters": lambda index, queries: [
        index.search(query, where={"shelf": {"lt": 1 + number % SHELVES}}) for number, query in enumerate(queries)
    ],
    "phrase": searches(spelling='"{}"', syntax=True),
    "phrase, batch": searches(spelling='"{}"', syntax=True, threads=1),
    "all words": searches(spelling="+{1}", syntax=True),
    "weighted words": lambda index, queries: [index.search({query: 2.0, "water": 0.5}) for query in queries],
    "count": lambda index, queries: list(map(index.count, queries)),
    "explain": lambda index, queries: [index.explain(query, "0") for query in queries],
    **{f"{model}, single": searches(model=model) for model in MODELS + TWO_PASSES},
    **{f"{model}, batch": searches(model=model, threads=1) for model in MODELS + TWO_PASSES},
}


def build(source: Path, corpus: Path, path: Path) -> float:
    """Make this process use one checkout's source, and return the seconds that it takes to build an index."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "eliteness"]:
        del sys.modules[name]
    sys.path.insert(0, str(source))
    import eliteness

    if not Path(eliteness.__file__).is_relative_to(source):
        raise ImportError(f"{source} has no package eliteness")
    with corpus.open(encoding="utf-8") as lines:
        rows = [
            {"id": str(number), "title": row.get("title") or "", "text": row["text"], "shelf": number % SHELVES}
            for number, row in enumerate(map(json.loads, lines))
        ]
    eliteness.Index().add(rows[:1000])
    return seconds(eliteness.Index.create(path).add, rows, threads=1)


def measure(path: Path, call: str, warm_up: list[str], timed: list[str]) -> tuple[float, float, str]:
    """Return the seconds just after opening, the seconds for the same queries again, and a digest of the results."""
    from eliteness import Hits, Index

    index, run = Index.open(path), CALLS[call]
    run(index, warm_up)
    gc.collect()
    times, digest = (seconds(run, index, timed), seconds(run, index, timed)), xxh3_64()
    for result in run(index, timed):
        digest.update(ascii((result.ids, result.scores.tobytes()) if isinstance(result, Hits) else result).encode())
    return *times, digest.hexdigest()


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.versions", description=__doc__)
    parser.add_argument("other", type=Path, help="the other checkout")
    parser.add_argument("corpus", type=Path, help="JSON Lines with `text`, and optionally `title`")
    parser.add_argument("queries", type=Path, nargs="*", help="files of one query a line")
    parser.add_argument("--long", type=int, default=100, help="long queries to draw from the corpus")
    parser.add_argument("--most", type=int, default=300, help="queries to take from each file")
    parser.add_argument("--rounds", type=int, default=5, help="the checkouts take turns; the best round counts")
    parser.add_argument("--calls", nargs="+", choices=CALLS, default=list(CALLS))
    options = parser.parse_args()
    texts = {path.stem: load_queries(path) for path in options.queries}
    texts["long"] = long_queries(load_corpus(options.corpus)[1], options.long)
    # Operators are added to the queries, so they must have none of their own.
    plain = {name: [NOT_A_WORD.sub(" ", query).lower().strip() for query in queries] for name, queries in texts.items()}
    query_sets = {name: split(queries, options.most) for name, queries in plain.items() if queries}

    with ExitStack() as stack:
        folder, sides = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        for name, checkout in ("other", options.other), ("this", Path(__file__).parents[1]):
            sides.append((process := stack.enter_context(process_with(2)), folder / name))
            took = process.submit(build, checkout.resolve() / "src", options.corpus, folder / name).result()
            print(f"Building, {name} checkout: {took:.2f} s\n")
        rows, ratios, differing = [], [], []
        for call in options.calls:
            rows.append([call])
            for name, queries in query_sets.items():
                rounds = [
                    [process.submit(measure, path, call, *queries).result() for process, path in sides]
                    for _ in range(options.rounds)
                ]
                (*other, other_digest), (*this, digest) = (
                    map(min, zip(*side, strict=True)) for side in zip(*rounds, strict=True)
                )
                new, again = other[0] / this[0], other[1] / this[1]
                ratios += new, again
                rows[-1].append(f"{new:.2f} / {again:.2f} ({1e6 * this[1] / len(queries[1]):,.1f} µs)")
                differing += [f"{call}, {name}"] * (digest != other_digest)
    print_table(["Speed over the other's, new / known words", *query_sets], rows)
    print(f"Geometric mean: {geometric_mean(ratios):.2f}x")
    if differing:
        sys.exit(f"The results differ: {'; '.join(differing)}")
    print("All results are identical.")


if __name__ == "__main__":
    main()
