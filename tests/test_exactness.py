"""Pruned search against brute force, over seeded random corpora."""

import random
from itertools import pairwise

import pytest
from brute_force import BruteForce

from eliteness import BM25, Index

STOP_WORDS = ["w0", "w3"]
EVERYTHING = 10**9


def random_documents(rng, count):
    vocabulary = [f"w{n}" for n in range(rng.choice([3, 12, 80, 600]))]
    skew, longest = rng.choice([0.3, 1.0, 1.6]), rng.choice([2, 8, 40, 150])
    weights = [1 / (rank + 1) ** skew for rank in range(len(vocabulary))]
    documents = []
    for _ in range(count):
        if rng.random() < 0.01:  # A new topic, so that windows differ in what they hold.
            vocabulary = rng.sample(vocabulary, len(vocabulary))
        if documents and rng.random() < 0.15:
            documents.append(rng.choice(documents))
        else:
            words = rng.choices(vocabulary, weights, k=rng.randint(0, longest))
            documents.append(words + words[:1] * rng.choice([0, 0, 0, 0, 1, 30]))
    return documents, vocabulary, weights


def random_query(rng, vocabulary, weights):
    size = rng.choice([1, 2, 2, 3, 5, 12, 40, 300])
    return rng.choices(vocabulary, rng.choice([weights, None]), k=size) + ["unknown"] * (rng.random() < 0.1)


def random_model(rng):
    return BM25(rng.choice([0, 0.4, 1.2, 1.5, 8, 1e6, rng.uniform(0, 3)]), rng.choice([0, 0.75, 1, rng.random()]))


def rows(pairs):
    return [{"id": id_, "text": " ".join(words)} for id_, words in pairs]


@pytest.mark.parametrize("seed", range(80))
def test_hits_scores_and_ties_match_brute_force(seed, shrink):
    rng = random.Random(seed)
    documents, vocabulary, weights = random_documents(rng, rng.choice([1, 7, 150, 700, 2500]))
    replacing = rng.choice([0, 0, 0.3])
    added = [(f"d{rng.randint(0, n) if rng.random() < replacing else n}", words) for n, words in enumerate(documents)]
    live = {}
    for id_, words in added:
        live.pop(id_, None)
        live[id_] = words
    oracle = BruteForce(live, STOP_WORDS)
    whole = Index(stem=False, stopwords=STOP_WORDS)
    whole.add(rows(live.items()))

    shrink(rng.choice([64, 128, 512]), rng.choice([100, 900, 5000]), rng.choice([300, 20_000]))
    pieced = Index(stem=False, stopwords=STOP_WORDS, store=False)
    cuts = [0, *sorted(rng.choices(range(len(added) + 1), k=rng.randint(0, 3))), len(added)]
    for first, last in pairwise(cuts):
        pieced.add(rows(added[first:last]), threads=rng.choice([1, 3]))
    assert len(pieced) == len(live)

    for _ in range(3):
        model = random_model(rng)
        queries = [random_query(rng, vocabulary, weights) for _ in range(6)]
        texts = [" ".join(query) for query in queries]
        complete = whole.search_many(texts, EVERYTHING, model=model)
        for query, hits in zip(queries, complete, strict=True):
            oracle.check(hits, query, model.k1, model.b)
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
    assert len(index._searcher.state.parts[0].segment.shapes.repeat_tfs) > 2**16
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
