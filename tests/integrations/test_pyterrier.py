import pandas as pd
import pyterrier as pt
import pytest

from eliteness import evaluate, read_qrels, read_queries
from eliteness.integrations.pyterrier import Reranker, Retriever

pytestmark = pytest.mark.slow


def test_an_experiment_agrees_with_evaluate(cranfield):
    index, queries, qrels = cranfield
    topics = pd.DataFrame(read_queries(queries).items(), columns=["qid", "query"])
    rows = [(query, id_, grade) for query, grades in read_qrels(qrels).items() for id_, grade in grades.items()]
    systems = [Retriever(index), Retriever(index, "tfidf", 1400) >> Reranker(index), Retriever(index, "elite") % 10]
    table = pt.Experiment(systems, topics, pd.DataFrame(rows, columns=["qid", "docno", "label"]), ["ndcg_cut_10"])
    expected = evaluate(index, queries, qrels, ["bm25", "bm25", "elite"], measures="nDCG@10").values.mean(axis=(1, 2))
    assert table["ndcg_cut_10"].tolist() == pytest.approx(expected)


def test_columns(cranfield):
    index, hits = cranfield[0], cranfield[0].search("wing flutter", 3)
    results = Retriever(index, num_results=3, metadata=["title"]).search("wing flutter")
    assert results[["docno", "rank", "title"]].to_numpy().tolist() == [
        [hit.id, rank, hit.document["title"]] for rank, hit in enumerate(hits)
    ]
    assert Reranker(index)(results[::-1].drop(columns=["score", "rank"]))["docno"].tolist() == hits.ids
    assert Reranker(index)(Retriever(index).search("zzzz")).empty
