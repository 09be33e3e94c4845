"""Each integration beside the BM25 that its framework comes with, or the nearest thing: building, and k = 10."""

import argparse
import gc
import os
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.report import note, print_table
from benchmarks.workload import load_corpus, load_queries
from eliteness import Index

K = 10
MOST_QUERIES, SECONDS_OF_QUERIES = 300, 5


def one_by_one(ask):
    return lambda queries: [ask(query) for query in queries]


def langchain(texts):
    from langchain_community.retrievers import BM25Retriever
    from langchain_core.documents import Document

    from eliteness.integrations.langchain import ElitenessRetriever

    documents = [Document(text, id=str(number), metadata={"n": number}) for number, text in enumerate(texts)]
    return (
        lambda: one_by_one(ElitenessRetriever.from_documents(documents, k=K).invoke),
        lambda: one_by_one(BM25Retriever.from_documents(documents, k=K).invoke),
    )


def llama_index(texts):
    from llama_index.core.schema import TextNode
    from llama_index.retrievers.bm25 import BM25Retriever

    from eliteness.integrations.llama_index import ElitenessRetriever

    nodes = [TextNode(id_=str(number), text=text, metadata={"n": number}) for number, text in enumerate(texts)]
    return [
        lambda kind=kind: one_by_one(kind.from_defaults(nodes=nodes, similarity_top_k=K).retrieve)
        for kind in (ElitenessRetriever, BM25Retriever)
    ]


def haystack(texts):
    os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"
    from haystack import Document
    from haystack.components.retrievers.in_memory import InMemoryBM25Retriever
    from haystack.document_stores.in_memory import InMemoryDocumentStore

    from eliteness.integrations.haystack import ElitenessBM25Retriever, ElitenessDocumentStore

    documents = [Document(id=str(number), content=text, meta={"n": number}) for number, text in enumerate(texts)]

    def build(store, retriever):
        store.write_documents(documents)
        return one_by_one(retriever(store, top_k=K).run)

    return (
        lambda: build(ElitenessDocumentStore(), ElitenessBM25Retriever),
        lambda: build(InMemoryDocumentStore(), InMemoryBM25Retriever),
    )


def pyterrier(texts):
    import pyterrier as pt
    from pyterrier_pisa import PisaIndex

    from eliteness.integrations.pyterrier import Retriever

    rows, folder = (
        [{"docno": str(number), "text": text} for number, text in enumerate(texts)],
        tempfile.TemporaryDirectory(),
    )

    def ours():
        (index := Index.create(tempfile.mkdtemp(dir=folder.name), store=False)).add(rows)
        return lambda queries: Retriever(index, num_results=K)(pt.new.queries(queries))

    def theirs():
        (index := PisaIndex(f"{tempfile.mkdtemp(dir=folder.name)}/index", text_field="text", threads=2)).index(
            iter(rows)
        )
        retriever = index.bm25(k1=1.5, b=0.75, num_results=K, threads=2)
        return lambda queries: retriever(pt.new.queries(queries))

    return ours, theirs


def vectorizer(texts):
    from sklearn.feature_extraction.text import TfidfVectorizer

    from eliteness.integrations.sklearn import BM25Vectorizer

    def build(estimator):
        estimator.fit_transform(texts)
        return estimator.transform

    return lambda: build(BM25Vectorizer()), lambda: build(TfidfVectorizer(stop_words="english"))


def transformer(texts):
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

    from eliteness.integrations.sklearn import BM25Transformer

    counts = CountVectorizer().fit_transform(texts).sorted_indices()

    def build(estimator):
        estimator.fit_transform(counts)
        return lambda queries: estimator.transform(counts[: len(queries)])

    return lambda: build(BM25Transformer()), lambda: build(TfidfTransformer())


PAIRS = {
    "LangChain, BM25Retriever": (langchain, "langchain_community"),
    "LlamaIndex, BM25Retriever": (llama_index, "llama_index.retrievers"),
    "Haystack, InMemoryBM25Retriever": (haystack, "haystack"),
    "PyTerrier, PISA": (pyterrier, "pyterrier_pisa"),
    "scikit-learn, TfidfVectorizer": (vectorizer, "sklearn"),
    "scikit-learn, TfidfTransformer": (transformer, "sklearn"),
}


def measure(build, queries):
    """Seconds to build, and milliseconds a query. A slow engine gets fewer queries."""
    gc.collect()
    start = time.perf_counter()
    ask = build()
    built = time.perf_counter()
    ask(queries[-1:])
    warm = time.perf_counter()
    ask(queries[-2:-1])
    timed = queries[: max(min(int(SECONDS_OF_QUERIES / (time.perf_counter() - warm)), MOST_QUERIES), 3)]
    started = time.perf_counter()
    ask(timed)
    return built - start, 1000 * (time.perf_counter() - started) / len(timed)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.integrations", description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="part of a row's name")
    options = parser.parse_args()
    texts, queries, rows = load_corpus(options.corpus)[1], load_queries(options.queries), []
    for name, (pair, module) in PAIRS.items():
        if options.only in name and find_spec(module):
            note(name)
            measure(pair(texts[:100])[0], queries)  # So that no kernel is loaded on the clock.
            builds = pair(texts)
            ours, theirs = np.min(
                [[measure(build, queries) for build in builds] for _ in range(options.rounds)], axis=0
            )
            rows.append(
                [
                    name,
                    *(
                        f"{figure:.3g} / {other:.3g} (**{other / figure:.1f}x**)"
                        for figure, other in zip(ours, theirs, strict=True)
                    ),
                ]
            )
    print_table(["eliteness / the peer", "Seconds to build", "Milliseconds a query"], rows)


if __name__ == "__main__":
    main()
