"""Pruned search against brute force, over seeded random corpora."""

import random

import pytest
from brute_force import BruteForce
from corpora import EVERYTHING, RandomCorpus, rows

from eliteness import BM25, Index


def random_model(rng):
    return BM25(rng.choice([0, 0.4, 1.2, 1.5, 8, 1e6, rng.uniform(0, 3)]), rng.choice([0, 0.75, 1, rng.random()]))


@pytest.mark.parametrize("seed", range(80))
def test_hits_scores_and_ties_match_brute_force(seed, shrink):
    rng = random.Random(seed)
    corpus = RandomCorpus(rng, rng.choice([1, 7, 150, 700, 2500]), shrink)
    whole, pieced = corpus.whole, corpus.pieced
    assert len(pieced) == len(corpus.live)

    for _ in range(3):
        model = random_model(rng)
        queries = [corpus.query() for _ in range(6)]
        texts = [" ".join(query) for query in queries]
        complete = whole.search_many(texts, EVERYTHING, model=model)
        for query, hits in zip(queries, complete, strict=True):
            corpus.oracle.check(hits, query, str(model))
        for k in (1, 2, 10, rng.randint(3, 300), EVERYTHING):
            for index in (whole, pieced):
                for hits, expected in zip(index.search_many(texts, k, model=model), complete, strict=True):
                    assert hits.ids == expected.ids[:k]
                    assert hits.scores.tolist() == expected.scores[:k].tolist()
        assert pieced.search(texts[0], model=model) == complete[0][:10]


def test_a_query_of_thousands_of_words_keeps_its_precision():
    words = [f"w{n}" for n in range(20_000)]
    documents = {"all": words, "half": words[::2] * 2, "few": words[:5], "none": ["other"]}
    index = Index(stem=False, stopwords=[])
    index.add(rows(documents.items()))
    BruteForce(documents).check(index.search(" ".join(words)), words)


def test_more_shapes_than_sixteen_bits_can_number():
    # 150 counts at each of 450 lengths.
    counts = [f"w{n}" for n in range(150) for _ in range(n + 2)]
    documents = {str(n): counts + ["filler"] * n for n in range(450)}
    index = Index(stem=False, stopwords=[], store=False)
    index.add(rows(documents.items()))
    assert len(index._searcher.snapshot.leaves[0].segment.impacts.tfs) > 2**16
    oracle = BruteForce(documents)
    for query in (["w149"], ["w0", "w148", "filler"], ["filler", "w149"]):
        hits = index.search(" ".join(query), EVERYTHING)
        oracle.check(hits, query)
        assert index.search(" ".join(query), 3) == hits[:3]


def test_a_full_window_in_which_every_document_matches():
    documents = {str(n): ["tea", "pot", "pot"] + ["lid"] * (n % 7 == 0) for n in range(33_000)}
    index = Index(stem=False, stopwords=[], store=False)
    index.add(rows(documents.items()))
    hits = index.search("tea pot lid", EVERYTHING)
    BruteForce(documents).check(hits, ["tea", "pot", "lid"])
    assert index.search("tea pot lid", 5000) == hits[:5000]
