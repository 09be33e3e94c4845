"""Filters, fields, phrases and small commits beside tantivy; and an index that has aged, beside a fresh one."""

import argparse
import gc
import random
import shutil
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import mean, median

from benchmarks.engines import NOT_A_WORD
from benchmarks.living_engines import ENGINES, SHARES
from benchmarks.measure import isolated
from benchmarks.report import note, print_table
from benchmarks.workload import load_corpus, load_queries, long_queries, split
from eliteness import Index

TITLE_WORDS = 5
COMMITS, TIMED_COMMITS = 1000, 300
# The second is just short of the share at which a segment is rewritten.
DELETED = {"10%": 100, "7.5%": 75}


def rows_of(corpus, has_titles=False):
    rng = random.Random(0)
    for id_, text in zip(*load_corpus(corpus), strict=True):
        words = text.split() if has_titles else []
        texts = (
            {"title": " ".join(words[:TITLE_WORDS]), "text": " ".join(words[TITLE_WORDS:])} if words else {"text": text}
        )
        yield {"id": id_, "bucket": rng.randrange(1000), **texts}


def build(name, corpus, path, kind, limit=None):
    ENGINES[name]().build(list(rows_of(corpus, kind == "fields"))[:limit], path, kind)


def time_task(name, variant, path, task, query_sets, depths):
    engine, rates = ENGINES[name](), {}
    for label, (warm_up, timed) in query_sets.items():
        for k in depths:
            search = engine.open(path, variant, task)
            search(warm_up, k)
            gc.collect()
            start = time.perf_counter()
            search(timed, k)
            rates[label, k] = len(timed) / (time.perf_counter() - start)
    return rates


def phrase_sets(texts, short):
    """Real queries as phrases, and runs of words from the corpus, which each match something."""
    rng, runs = random.Random(0), []
    for words in (NOT_A_WORD.sub(" ", text).split() for text in rng.sample(texts, min(1000, len(texts)))):
        start = rng.randrange(max(len(words) - 2, 1))
        runs.append(" ".join(words[start : start + rng.choice([2, 3])]))
    return {"typed": short, "sampled": split([run for run in runs if " " in run], 1000)}


def print_tasks(folder, tasks, query_sets, options):
    rates = {}
    for _ in range(options.rounds):
        for task in tasks:
            note(task)
            for name, engine in ENGINES.items():
                path = folder / f"{name}-{'plain' if task in SHARES else task}"
                for variant in engine.variants:
                    figures = isolated(time_task, name, variant, path, task, query_sets, options.k)
                    rates.setdefault((task, variant if name == "eliteness" else name), []).append(figures)
    cells = [(label, k) for label in query_sets for k in options.k]
    best = {row: [max(figures[cell] for figures in rounds) for cell in cells] for row, rounds in rates.items()}
    rows = [
        [
            f"{task}: {name}",
            *(
                f"{rate:,.0f}" + f" ({rate / peer:.1f}x)" * (name != "tantivy")
                for rate, peer in zip(figures, best[task, "tantivy"], strict=True)
            ),
        ]
        for (task, name), figures in best.items()
    ]
    print_table(["Queries a second", *(f"{label}, k={k}" for label, k in cells)], rows)


def time_commits(name, path, corpus):
    commit, seconds = ENGINES[name]().committer(path), []
    rows = list(rows_of(corpus))
    for number, row in enumerate(random.Random(0).choices(rows, k=TIMED_COMMITS + 20)):
        start = time.perf_counter()
        commit([row | {"id": f"new{number}"}])
        seconds.append(time.perf_counter() - start)
    return sorted(seconds[20:])


def print_commits(folder, corpus):
    rows = []
    for name in ENGINES:
        isolated(build, name, corpus, folder / f"{name}-small", "plain", 1000)
        for kind, label in ("small", "1,000 documents"), ("plain", "all"):
            seconds = isolated(time_commits, name, shutil.copytree(folder / f"{name}-{kind}", folder / "copy"), corpus)
            rows.append(
                [f"{name}, {label}", *(f"{1000 * took:.1f}" for took in (median(seconds), mean(seconds), seconds[-1]))]
            )
            shutil.rmtree(folder / "copy")
    print_table(["One document's commit, ms", "Median", "Mean", "Longest"], rows)


def age(corpus, folder):
    """The corpus in a thousand commits, less some buckets; and what is left, in one."""
    rows, index, start = list(rows_of(corpus)), Index.create(folder / "commits"), time.perf_counter()
    for number in range(COMMITS):
        index.add(rows[number * len(rows) // COMMITS : (number + 1) * len(rows) // COMMITS])
    notes = [f"{COMMITS:,} commits took {time.perf_counter() - start:.1f} s."]
    for share, buckets in DELETED.items():
        aged = Index.open(shutil.copytree(folder / "commits", folder / f"aged-{share}"))
        aged.delete(row["id"] for row in rows if row["bucket"] < buckets)
        notes.append(
            f"Less {share}: {aged.info()['segments']} segments, which keep {aged.info()['deleted']:,} deleted."
        )
        Index.create(folder / f"fresh-{share}").add(row for row in rows if row["bucket"] >= buckets)
    return " ".join(notes)


def print_ageing(folder, query_sets, options):
    print(isolated(age, options.corpus, folder), end="\n\n")
    cells, rows = [(label, k) for label in query_sets for k in options.k], []
    for share, variant in product(DELETED, ENGINES["eliteness"].variants):
        paths = folder / f"aged-{share}", folder / f"fresh-{share}"
        rounds = [
            [isolated(time_task, "eliteness", variant, path, "plain", query_sets, options.k) for path in paths]
            for _ in range(options.rounds)
        ]
        aged, fresh = ([max(figures[cell] for figures in kind) for cell in cells] for kind in zip(*rounds, strict=True))
        ratios = (f"{rate / other:.0%}" for rate, other in zip(aged, fresh, strict=True))
        rows.append([f"{share} deleted, {variant}", *ratios])
    print_table(["Aged over fresh", *(f"{label}, k={k}" for label, k in cells)], rows)


def main():
    parts = ["filters", "fields", "phrases", "commits", "ageing"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.living", description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with `text`")
    parser.add_argument("queries", type=Path, nargs="+", help="files of one query a line; the first also gives phrases")
    parser.add_argument("-k", type=int, nargs="+", default=[10, 1000])
    parser.add_argument("--rounds", type=int, default=3, help="engines take turns; the best round counts")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    texts = load_corpus(options.corpus)[1]
    query_sets = {path.stem: split(load_queries(path), 500) for path in options.queries}
    query_sets["long"] = split(long_queries(texts, 100), 100)
    with tempfile.TemporaryDirectory() as name:
        folder, kinds = Path(name), {"plain" if part in ("filters", "commits") else part for part in options.parts}
        for engine in ENGINES:
            for kind in kinds - {"ageing"}:
                isolated(build, engine, options.corpus, folder / f"{engine}-{kind}", kind)
        if tasks := [*SHARES] * ("filters" in options.parts) + ["fields"] * ("fields" in options.parts):
            print_tasks(folder, tasks, query_sets, options)
        if "phrases" in options.parts:
            print_tasks(folder, ["phrases"], phrase_sets(texts, query_sets[options.queries[0].stem]), options)
        if "commits" in options.parts:
            print_commits(folder, options.corpus)
        if "ageing" in options.parts:
            print_ageing(folder, query_sets, options)


if __name__ == "__main__":
    main()
