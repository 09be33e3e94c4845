"""Typos, prefixes and suggestions: their quality on judged collections, and their speed beside tantivy."""

import argparse
import gc
import random
import re
import string
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.engines import Tantivy
from benchmarks.measure import isolated
from benchmarks.report import note, print_table
from benchmarks.workload import load_corpus, load_queries, split
from eliteness import Index, evaluate_runs, read, read_qrels, read_queries

WORD = re.compile(r"[^\W\d_]+")
TYPO_SEEDS = 3
TIMED_QUERIES = 1000
K = 10


def with_typo(word, rng):
    """Add, drop or change a letter, or swap two."""
    while True:
        at, letter = rng.randrange(len(word)), rng.choice(string.ascii_lowercase)
        head, tail = word[:at], word[at:]
        typo = head + rng.choice([letter + tail, tail[1:], letter + tail[1:], tail[1::-1] + tail[2:]])
        if typo and typo != word.lower():
            return typo


def with_typo_in_longest_word(text, rng):
    if not (longest := max(WORD.finditer(text), key=lambda match: len(match[0]), default=None)):
        return text
    return text[: longest.start()] + with_typo(longest[0].lower(), rng) + text[longest.end() :]


def quality(folder):
    """Return nDCG@10 of clean queries without and with `typos`, and of misspelt ones without, with, and corrected."""
    index, qrels = Index(), read_qrels(folder / "qrels/test.tsv")
    clean = {id_: text for id_, text in read_queries(folder / "queries.jsonl").items() if id_ in qrels}
    index.add(read(folder))

    def ndcg(queries, **options):
        results = index.search_many(queries.values(), K, threads=1, **options)
        run = {
            id_: dict(zip(hits.ids, range(K, 0, -1), strict=False)) for id_, hits in zip(queries, results, strict=True)
        }
        return evaluate_runs({"run": run}, qrels, measures="nDCG@10").values.mean()

    misspelt = []
    for rng in map(random.Random, range(TYPO_SEEDS)):
        queries = {id_: with_typo_in_longest_word(text, rng) for id_, text in clean.items()}
        corrected = {id_: index.correct(text) for id_, text in queries.items()}
        misspelt.append([ndcg(queries), ndcg(queries, typos=True), ndcg(corrected)])
    return [ndcg(clean), ndcg(clean, typos=True), *np.mean(misspelt, axis=0)]


def print_quality(options):
    figures = {folder.resolve().name: quality(folder) for folder in options.folders}
    figures["Mean"] = np.mean(list(figures.values()), axis=0)
    rows = [
        [name, f"{base:.4f}", *(f"{value / base:.1%}" for value in rest)] for name, (base, *rest) in figures.items()
    ]
    print_table(["nDCG@10", "Clean", "Clean, `typos`", "Misspelt", "Misspelt, `typos`", "Misspelt, `correct`"], rows)


def tasks_of(queries):
    """Return, for each task, some queries as the words before the one that is expanded, and that word."""
    rng, words = random.Random(0), [WORD.findall(query.lower()) for query in queries]
    longest = [max(each, key=len) for each in words if each and len(max(each, key=len)) > 4]
    last = [(each[:-1], each[-1]) for each in words if len(each) > 1 and len(each[-1]) > 4]
    tasks = {
        "word~1": [((), with_typo(word, rng)) for word in longest],
        "word~2": [((), with_typo(word, rng)) for word in longest],
        "typos=True": [(tuple(earlier), with_typo(word, rng)) for earlier, word in last],
        "pre*, 3 letters": [((), word[:3]) for word in longest],
        "pre*, 5 letters": [((), word[:5]) for word in longest],
        "prefix=True": [(tuple(earlier), word[: rng.randint(3, len(word))]) for earlier, word in last],
    }
    return {task: split(listed, TIMED_QUERIES) for task, listed in tasks.items()}


def open_eliteness(path, task):
    index = Index.open(path)
    suffix = task[4:] if "~" in task else "*" * ("*" in task)
    options = {"syntax": True} if suffix else {task.partition("=")[0]: True}
    return lambda earlier, word: index.search(" ".join([*earlier, word]) + suffix, K, **options)


def tantivy_index(path, schema=None):
    """Words are not stemmed, since a stem is neither near a typo nor the start of a prefix."""
    tantivy = Tantivy().library
    return tantivy, tantivy.Index(schema, path=str(path)) if schema else tantivy.Index.open(str(path))


def open_tantivy(path, task):
    """It gives every match of a fuzzy word or a prefix the same score, which is less work than ours."""
    tantivy, index = tantivy_index(path)
    searcher, schema, query = index.searcher(), index.schema, tantivy.Query

    def search(earlier, word):
        if task.startswith("pre"):
            expanded = query.fuzzy_term_query(schema, "text", word, distance=0, prefix=True)
        else:
            expanded = query.fuzzy_term_query(schema, "text", word, distance=2 if task == "word~2" else 1)
        clauses = [*(query.term_query(schema, "text", each, index_option="freq") for each in earlier), expanded]
        whole = query.boolean_query([(tantivy.Occur.Should, clause) for clause in clauses]) if earlier else expanded
        return searcher.search(whole, K, count=False).hits

    return search


def build(corpus, folder):
    Index.create(folder / "eliteness").add(read(corpus))
    schema = Tantivy().library.SchemaBuilder()
    schema.add_text_field("text", index_option="freq")
    (folder / "tantivy").mkdir()
    tantivy, index = tantivy_index(folder / "tantivy", schema.build())
    writer = index.writer(1_000_000_000, 1)
    for text in load_corpus(corpus)[1]:
        writer.add_document(tantivy.Document(text=text))
    writer.commit()
    writer.wait_merging_threads()


def microseconds(call, warm_up, timed):
    """Return the processor time of each timed call."""
    for arguments in warm_up:
        call(*arguments)
    gc.collect()
    times = []
    for arguments in timed:
        start = time.process_time()
        call(*arguments)
        times.append(1e6 * (time.process_time() - start))
    return times


def time_tasks(open_engine, path, tasks):
    return [np.mean(microseconds(open_engine(path, task), *queries)) for task, queries in tasks.items()]


def time_suggestions(path, queries):
    index, rng = Index.open(path), random.Random(0)
    warm_up, timed = split(queries, 3 * TIMED_QUERIES)
    kinds = {
        "`suggest`, one letter": (index.suggest, lambda text: text[0]),
        "`suggest`, words and one letter": (index.suggest, lambda text: text[: text.rfind(" ") + 2]),
        "`suggest`, cut anywhere": (index.suggest, lambda text: text[: rng.randint(1, len(text))]),
        "`correct`": (index.correct, lambda text: with_typo_in_longest_word(text, rng)),
    }
    rows = []
    for name, (call, typed) in kinds.items():
        times = microseconds(call, *([(typed(text),) for text in texts] for texts in (warm_up, timed)))
        rows.append([name, *(f"{value:,.0f}" for value in np.percentile(times, [50, 99, 100]))])
    return rows


def print_speed(options):
    queries = load_queries(options.queries)
    with tempfile.TemporaryDirectory() as name:
        folder, tasks = options.keep or Path(name), tasks_of(queries)
        if not (folder / "eliteness").exists():
            note("building")
            isolated(build, options.corpus, folder)
        rounds = [
            [
                isolated(time_tasks, open_engine, folder / engine, tasks)
                for engine, open_engine in [("eliteness", open_eliteness), ("tantivy", open_tantivy)]
            ]
            for _ in range(options.rounds)
        ]
        by_task = zip(tasks, *np.min(rounds, axis=0), strict=True)
        rows = [
            [f"`{task}`", f"{ours:,.0f}", f"{theirs:,.0f}", f"{theirs / ours:.1f}x"] for task, ours, theirs in by_task
        ]
        print_table(["Mean µs a query", "eliteness", "tantivy", "Speed"], rows)
        print("tantivy gives all the matches of a prefix or a fuzzy word one score, and eliteness ranks them.\n")
        print_table(
            ["µs a call", "Median", "p99", "Longest"], isolated(time_suggestions, folder / "eliteness", queries)
        )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.spelling", description=__doc__)
    parts = parser.add_subparsers(required=True)
    part = parts.add_parser("quality")
    part.add_argument("folders", type=Path, nargs="+", help="English collections in BEIR's layout")
    part.set_defaults(run=print_quality)
    part = parts.add_parser("speed")
    part.add_argument("corpus", type=Path, help="JSON Lines with `text`")
    part.add_argument("queries", type=Path, help="a file of one query a line")
    part.add_argument("--rounds", type=int, default=3, help="engines take turns; the best round counts")
    part.add_argument("--keep", type=Path, help="a folder in which to keep the indexes for the next run")
    part.set_defaults(run=print_speed)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
