import pickle

import numpy as np
import pytest
from scipy.special import expit

from eliteness import ArgumentError, Index, NotStoredError


@pytest.fixture(scope="module")
def index():
    index = Index()
    index.add(["tea", {"title": "Tea pots", "text": "green tea", "year": 1}, "black tea", "white tea", "coffee"])
    return index


def by_length(query, texts):
    return [len(text) - 9 for text in texts]


def test_hits_take_the_new_scores_and_keep_all_else(index):
    hits = index.search("tea")
    reranked = hits.rerank(by_length)
    assert (reranked.ids, reranked.scores.tolist()) == (["1", "2", "3", "0"], [10, 0, 0, -6])
    assert reranked.normalized_scores == pytest.approx(expit([10, 0, 0, -6]))
    assert reranked[3].normalized_score == pytest.approx(expit(-6))
    assert (reranked.total, str(reranked[1].snippet), reranked[0].document["year"]) == (4, "black tea", 1)
    assert pickle.loads(pickle.dumps(reranked)) == reranked
    assert reranked.rerank(lambda query, texts: np.zeros((4, 1))).ids == reranked.ids
    assert hits == index.search("tea")
    assert reranked[1].highlights == {"text": [(6, 9)]}
    assert index.search("tea", facets=["year"]).rerank(by_length).facets == {"year": {1: 1}}


@pytest.mark.parametrize("model", ["bm25", "elite"])
@pytest.mark.parametrize(
    ("query", "options", "expected"),
    [
        ("Green teas", {}, "Green teas"),
        ("+Green tea", {"syntax": True}, "+Green tea"),
        ("Green tea", {"match": "all"}, "Green tea"),
        ("Green tea", {"sort": "-year", "facets": ["year"]}, "Green tea"),
        ("Verdant", {"synonyms": {"verdant": ["green"]}}, "Verdant"),
        ({"Green": 2, "black": -1, "pots": 1}, {}, "Green pots"),
    ],
)
def test_the_function_is_given_the_query_as_typed_and_the_texts(index, model, query, options, expected):
    calls = []
    batch = index.search_many(["coffee", query], 1, model=model, **options)
    for hits in (index.search(query, 1, model=model, **options), batch[1]):
        hits.rerank(lambda *arguments: calls.append(arguments) or iter([1]))
    assert calls == [(expected, ["Tea pots\n\ngreen tea"])] * 2


def test_hits_without_a_query_need_one_and_no_hits_need_no_call(index):
    for hits in (index.search(None), index.similar("2")):
        with pytest.raises(ArgumentError, match="pass a string as query"):
            hits.rerank(by_length)
        assert hits.rerank(lambda query, texts: [query in text for text in texts], "white")[0].id == "3"
    assert index.search("unknown").rerank(lambda query, texts: 1 / 0) == []


@pytest.mark.parametrize("returned", [None, 1.0, [1], [1, 2, 3], [1, np.nan], [1, 1e300], ["a", "b"], [[1, 2], [3, 4]]])
def test_anything_but_a_number_for_each_text_is_refused(index, returned):
    with pytest.raises(ArgumentError, match="one finite number for each of its 2 texts"):
        index.search("tea", 2).rerank(lambda query, texts: returned)


def test_reranking_needs_a_function_and_stored_texts(index):
    with pytest.raises(ArgumentError, match="must be a function"):
        index.search("tea").rerank([1, 2])
    bare = Index(store=False)
    bare.add("tea")
    for hits in (bare.search("tea"), pickle.loads(pickle.dumps(index.search("tea")))):
        with pytest.raises(NotStoredError):
            hits.rerank(by_length)
