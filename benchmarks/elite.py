"""The elite models beside BM25: as shipped, with constants chosen on other collections, and less each part."""

import argparse
import math
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.report import note, print_table
from eliteness import Elite, EliteFast, Index, evaluate, read, read_qrels, read_queries, tune
from eliteness.evaluation.measures import paired_test

FIRST_PASS = {
    "k1": (0.9, 1.2, 1.5), "growth": (0, 0.2), "rarity": (1, 1.2), "burst": (0, 0.25, 0.5, 0.75), "light": (0.2, 1),
    "k3": (8, 1e9),
}  # fmt: skip
SECOND_PASS = {"lead": (0, 1.5, 3), "near": (0, 1), "passage": (0, 0.5, 1), "rate": (0, 1), "feedback": (0, 0.5, 1)}
TURNED_OFF = {"growth": 0, "rarity": 1, "burst": 0, "light": 1, "k3": 1e9} | dict.fromkeys(SECOND_PASS, 0)
# Settings are compared on at most this many of a collection's queries, and the chosen ones measured on all.
QUERIES_TO_CHOOSE_BY = 150
MOST_LOST = 0.005
OUTLIER = "aila2019-statutes"


class Collection:
    def __init__(self, folder):
        self.name = folder.name
        self.is_questions = self.name.startswith(("xquad-", "jsquad-"))
        self.index = Index(language=self.name[-2:] if self.is_questions else "english")
        self.index.add(read(folder))
        self.judged = read_queries(folder / "queries.jsonl"), read_qrels(folder / "qrels/test.tsv")
        (self.bm25,) = self.values(["bm25"])

    def values(self, models):
        """nDCG@10 by model and query."""
        return evaluate(self.index, *self.judged, models, measures="nDCG@10").values[..., 0]

    def sample_means(self, models):
        """Mean nDCG@10 by model, over evenly spaced queries."""
        queries, qrels = self.judged
        sample = list(qrels)[:: math.ceil(len(qrels) / QUERIES_TO_CHOOSE_BY)]
        judged = {id_: queries[id_] for id_ in sample}, {id_: qrels[id_] for id_ in sample}
        return evaluate(self.index, *judged, models, measures="nDCG@10").values[..., 0].mean(axis=1)

    def result(self, model):
        (values,) = self.values([model])
        return values.mean(), paired_test(values, self.bm25)


def choose(collections, questions, kind, grid):
    """For each collection, the setting with the highest mean nDCG@10 on the others; and last, that on all.

    A setting that loses too much on a set of questions is passed over.
    """
    settings = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    note(f"{len(settings)} settings of {kind.name}")
    means = np.array([collection.sample_means([kind(**setting) for setting in settings]) for collection in collections])

    @cache
    def is_allowed(index):
        return all(
            collection.result(kind(**settings[index]))[0] >= collection.bm25.mean() - MOST_LOST
            for collection in questions
        )

    return [
        settings[next(filter(is_allowed, (left_out - means.sum(axis=0)).argsort(kind="stable")))]
        for left_out in (*means, 0)
    ]


def print_gains(title, collections, rows):
    def cells(results):
        gains = {
            collection.name: mean / collection.bm25.mean() - 1
            for collection, (mean, _) in zip(collections, results, strict=True)
        }
        marked = [f"{gain:+.1%}" + "*" * bool(p < 0.05) for gain, (_, p) in zip(gains.values(), results, strict=True)]
        others = [gain for name, gain in gains.items() if name != OUTLIER] or [np.nan]
        return [*marked, f"{np.mean(list(gains.values())):+.1%}", f"{np.mean(others):+.1%}"]

    baseline = ["bm25", *(f"{collection.bm25.mean():.4f}" for collection in collections), "", ""]
    header = [title, *(collection.name for collection in collections), "Mean", "Without aila"]
    print_table(header, [baseline, *([name, *cells(results)] for name, results in rows.items())])


def print_english(collections, questions):
    def on_each(models):
        return [collection.result(model) for collection, model in zip(collections, models, strict=False)]

    def on_all(model):
        return on_each([model] * len(collections))

    first = choose(collections, questions, EliteFast, FIRST_PASS)
    second = choose(collections, questions, Elite, SECOND_PASS)
    tunings = [tune(collection.index, *collection.judged, "bm25") for collection in collections]
    rows = {
        "bm25, tuned on each": [(tuning.score, tuning.p_value) for tuning in tunings],
        "rm3": on_all("rm3"),
        "elite-fast": on_all("elite-fast"),
        "elite-fast, left out": on_each(EliteFast(**setting) for setting in first),
        "elite": on_all("elite"),
        "elite, second pass left out": on_each(Elite(**setting) for setting in second),
        "elite, left out": on_each(Elite(**setting, **more) for setting, more in zip(first, second, strict=True)),
    }
    print_gains("nDCG@10", collections, rows)
    print(f"Best on all: {first[-1] | second[-1]}\n")
    changes = TURNED_OFF | {"neighbours": 0.25}
    ablations = {f"{name}={value:g}": on_all(Elite(**{name: value})) for name, value in changes.items()}
    print_gains("elite with", collections, ablations)


def print_questions(collections):
    rows = [["bm25", *(f"{collection.bm25.mean():.4f}" for collection in collections)]]
    for model in "elite-fast", "elite":
        rows.append(
            [model, *(f"{collection.result(model)[0] - collection.bm25.mean():+.4f}" for collection in collections)]
        )
    print_table(["nDCG@10", *(collection.name for collection in collections)], rows)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.elite", description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="collections in BEIR's layout")
    collections = list(map(Collection, parser.parse_args().folders))
    questions = [collection for collection in collections if collection.is_questions]
    if english := [collection for collection in collections if not collection.is_questions]:
        print_english(english, questions)
    if questions:
        print_questions(questions)


if __name__ == "__main__":
    main()
