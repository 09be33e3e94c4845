"""nDCG@10 of BM25 fused with embeddings, and reranked by a cross-encoder. It needs sentence-transformers."""

import argparse
import hashlib
import shelve
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.report import note, print_table
from benchmarks.workload import load_corpus
from eliteness import Index, evaluate_runs, fuse, read, read_qrels, read_queries

ENCODER, CROSS_ENCODER = "sentence-transformers/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"
FUSED, RERANKED = 100, 10
BATCH_SIZE = 4


@cache
def load(name):
    """The models run on one thread, and in bfloat16, which is quicker where the processor has it."""
    import sentence_transformers
    import torch

    torch.set_num_threads(1)
    kind = sentence_transformers.SentenceTransformer if name == ENCODER else sentence_transformers.CrossEncoder
    return kind(name, device="cpu", model_kwargs={"dtype": torch.bfloat16})


def cached(store, compute, inputs):
    """Return the result for each input, and compute only those that no earlier run has."""
    keys = [hashlib.sha256(repr(item).encode()).hexdigest() for item in inputs]
    if missing := {key: item for key, item in zip(keys, inputs, strict=True) if key not in store}:
        store.update(zip(missing, compute(list(missing.values())), strict=True))
    return np.array([store[key] for key in keys])


def embed(store, texts):
    return cached(store, lambda new: load(ENCODER).encode(new, batch_size=BATCH_SIZE, normalize_embeddings=True), texts)


def cross_encode(store, query, texts):
    pairs = [(query, text) for text in texts]
    return cached(store, lambda new: load(CROSS_ENCODER).predict(new, batch_size=1), pairs)


def rankings(index, query, nearest, texts, score):
    """Return one query's ranking under each system, as (id, score) pairs."""
    hits = index.search(query, FUSED)
    by_rank = fuse(hits, nearest)
    best = [id_ for id_, _ in by_rank[:RERANKED]]
    reranked = dict(zip(best, score(query, [texts[id_] for id_ in best]).tolist(), strict=True))
    return {
        "BM25": [(hit.id, hit.score) for hit in hits],
        "Embeddings": nearest,
        "Both, fused by rank": by_rank,
        "Both, fused by min-max scores": fuse(hits, nearest, method="min-max"),
        f"The best {RERANKED} fused by rank, reranked": reranked,
        "BM25, embeddings and that reranking, fused by rank": fuse(hits, nearest, reranked),
    }


def measure(folder, store):
    index, qrels = Index(), read_qrels(folder / "qrels/test.tsv")
    index.add(read(folder), threads=1)
    queries = {id_: text for id_, text in read_queries(folder / "queries.jsonl").items() if id_ in qrels}
    ids, texts = load_corpus(folder / "corpus.jsonl")
    texts_by_id, runs = dict(zip(ids, texts, strict=True)), {}
    note("embedding")
    all_cosines = embed(store, list(queries.values())) @ embed(store, texts).T
    note("reranking")
    for (query_id, query), cosines in zip(queries.items(), all_cosines, strict=True):
        nearest = {ids[row]: float(cosines[row]) for row in np.argsort(-cosines)[:FUSED]}
        for name, ranking in rankings(index, query, nearest, texts_by_id, partial(cross_encode, store)).items():
            runs.setdefault(name, {})[query_id] = dict(ranking)
    return evaluate_runs(runs, qrels, measures="nDCG@10")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.hybrid", description=__doc__)
    parser.add_argument("folder", type=Path, help="a collection in BEIR's layout")
    parser.add_argument("cache", help="a file in which to keep what the models compute")
    options = parser.parse_args()
    with shelve.open(options.cache) as store:
        result = measure(options.folder, store)
    means, p_values = result.values.mean(axis=(1, 2)), result.corrected_p_values
    rows = [[result.systems[0], f"{means[0]:.4f}", "", ""]]
    for name, mean in zip(result.systems[1:], means[1:], strict=True):
        rows.append([name, f"{mean:.4f}", f"{mean / means[0] - 1:+.1%}", f"{p_values[name]['nDCG@10']:.2g}"])
    print_table([options.folder.name, "nDCG@10", "Gain", "Corrected p"], rows)


if __name__ == "__main__":
    main()
