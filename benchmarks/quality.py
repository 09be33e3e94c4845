"""nDCG@10 of every model on some judged collections."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.report import print_table
from eliteness import Index, evaluate, learn_two_poisson, read, read_qrels, read_queries, tune
from eliteness.evaluation.measures import paired_test
from eliteness.models import MODELS

# `benchmarks.elite` has the others.
SPECS = [*(name for name in MODELS if not name.startswith(("elite", "rm3"))), "two-poisson:b=0.75"]
FOLDS = 5


def measure(folder):
    """For each row of the table, its mean and its p against BM25."""
    index, qrels = Index(), read_qrels(folder / "qrels/test.tsv")
    queries = {id_: text for id_, text in read_queries(folder / "queries.jsonl").items() if id_ in qrels}
    index.add(read(folder))
    values = dict(zip(SPECS, evaluate(index, queries, qrels, SPECS, measures="nDCG@10").values[..., 0], strict=True))
    learned = values["two-poisson:b=0.75, learned"] = np.zeros(len(queries))
    for fold in range(FOLDS):
        held_out = dict(list(queries.items())[fold::FOLDS])
        others = {id_: text for id_, text in queries.items() if id_ not in held_out}
        model = learn_two_poisson(index, others, qrels, "two-poisson:b=0.75", subset=True)
        learned[fold::FOLDS] = evaluate(index, held_out, qrels, model, measures="nDCG@10", subset=True).values.ravel()
    tuning = tune(index, queries, qrels)
    rows = {name: (scores.mean(), paired_test(scores, values["bm25"])) for name, scores in values.items()}
    return rows | {"bm25, tuned": (tuning.score, tuning.p_value)}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="collections in BEIR's layout")
    folders = parser.parse_args().folders
    columns = list(map(measure, folders))

    def cell(column, name):
        mean, p = column[name]
        return f"{mean:.4f}" + (" ▲" if mean > column["bm25"][0] else " ▼") * (p < 0.05)

    rows = [[name, *(cell(column, name) for column in columns)] for name in columns[0]]
    print_table(["nDCG@10", *(folder.name for folder in folders)], rows)


if __name__ == "__main__":
    main()
