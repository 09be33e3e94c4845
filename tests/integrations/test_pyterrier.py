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


def test_weights_in_a_query_or_as_query_toks(cranfield):
    index, weights = cranfield[0], {"wing": 5, "flutter": 1, "heat": 0.25}
    hits = index.search(weights, 5)
    for column in {"query": "applypipeline:off wing^5 flutter heat^.25"}, {"query_toks": weights}:
        results = Retriever(index, num_results=5)(pd.DataFrame([{"qid": "1", **column}]))
        for frame in results, Reranker(index)(results[::-1]):
            assert (frame["docno"].tolist(), frame["score"].tolist()) == (hits.ids, hits.scores.tolist())


def test_a_retriever_ranks_results_again(cranfield):
    index = cranfield[0]
    first = Retriever(index, "tfidf", 20).search("wing flutter")
    expected = Reranker(index)(first)
    pd.testing.assert_frame_equal(Retriever(index)(first), expected)
    kept = expected["docno"].tolist()[1::2]
    again = Retriever(index, num_results=3, where={"id": kept}, metadata=["title"])(first)
    assert again[["docno", "title"]].to_numpy().tolist() == [[id_, index.get(id_)["title"]] for id_ in kept[:3]]


@pytest.mark.parametrize("fields", ["*", "title", ["title", "text"]])
def test_get_text_and_the_types_of_an_empty_result(cranfield, fields):
    index = cranfield[0]
    pipeline = Retriever(index, num_results=3) >> Retriever(index) >> pt.text.get_text(index, fields)
    results = pipeline.search("wing flutter")
    assert results["title"].tolist() == [hit.document["title"] for hit in index.search("wing flutter", 3)]
    for transformer in pipeline, Retriever(index, metadata=["title"]):
        assert transformer.search("zzzz").dtypes.to_dict() == transformer.search("wing").dtypes.to_dict()
