"""BM25 beside Anserini's, at its defaults of k1 = 0.9 and b = 0.4, on some judged collections."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from benchmarks.report import print_table
from benchmarks.workload import load_corpus
from eliteness import Index, evaluate, read, read_qrels, read_queries

MEASURES = "nDCG@10", "AP", "R@100"


def run_anserini(java, jar, folder, queries, work):
    """Index each title and text as one field, as Anserini's flat BEIR baselines do, and return the path of the run."""
    if (work / "run").exists():
        return work / "run"
    (work / "documents").mkdir(parents=True, exist_ok=True)
    rows = zip(*load_corpus(folder / "corpus.jsonl"), strict=True)
    lines = (json.dumps({"id": id_, "contents": text}) + "\n" for id_, text in rows)
    (work / "documents/corpus.jsonl").write_text("".join(lines))
    topics = (f"{id_}\t{' '.join(text.split())}\n" for id_, text in queries.items())
    (work / "topics.tsv").write_text("".join(topics), encoding="utf-8")
    for command in (
        "io.anserini.index.IndexCollection -collection JsonCollection -input documents",
        "io.anserini.search.SearchCollection -topics topics.tsv -topicReader TsvString -bm25 -output run",
    ):
        arguments = [java, "-cp", jar.resolve(), *command.split(), "-index", "index", "-threads", "1"]
        subprocess.run(arguments, cwd=work, check=True, stdout=subprocess.DEVNULL)
    return work / "run"


def compare(java, jar, folder, work):
    index, qrels = Index(), read_qrels(folder / "qrels/test.tsv")
    index.add(read(folder), threads=1)
    queries = {id_: text for id_, text in read_queries(folder / "queries.jsonl").items() if id_ in qrels}
    runs = {"anserini": run_anserini(java, jar, folder, queries, work / folder.name)}
    result = evaluate(index, queries, qrels, "bm25:k1=0.9,b=0.4", runs=runs, measures=MEASURES, threads=1)
    (ours, theirs), p_values = result.means.values(), result.p_values["anserini"]
    return [
        folder.name,
        *(f"{ours[name]:.4f} / {theirs[name]:.4f}" + "\\*" * (p_values[name] < 0.05) for name in MEASURES),
    ]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.anserini", description=__doc__)
    parser.add_argument("jar", type=Path, help="Anserini's fat jar, which the package pyserini contains")
    parser.add_argument("folders", type=Path, nargs="+", help="collections in BEIR's layout")
    parser.add_argument("--java", default="java", help="the command of Java 21 or later")
    parser.add_argument("--keep", type=Path, help="a folder for Anserini's runs, to use again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = options.keep or Path(temporary)
        rows = [compare(options.java, options.jar, folder, work) for folder in options.folders]
    print_table(["eliteness / Anserini", *MEASURES], rows)


if __name__ == "__main__":
    main()
