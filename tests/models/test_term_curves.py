"""A term's curve is kept by posting, by bin or in both ways. Each must give the formula's scores."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from brute_force import BruteForce

from eliteness import Index
from eliteness.models import DPH, PL2, NegativeBinomial, TwoPoisson
from eliteness.scoring import weigher

# Each word has a chance to occur in a document, and then a chance to be repeated.
WORDS = {
    "rare": (0.004, 0.5),
    "some": (0.02, 0.4),
    "often": (0.05, 0.02),
    "common": (0.5, 0.01),
    "bursty": (0.4, 0.7),
    "once": (0.1, 0),
}
QUERIES = [*WORDS, "rare some", "some often common", "rare bursty once", " ".join(WORDS)]


def make_documents(count, lengths):
    rng, documents = np.random.default_rng(0), {"empty": []}
    for number in range(count):
        words = [
            word
            for word, (chance, repeat) in WORDS.items()
            if rng.random() < chance
            for _ in range(rng.geometric(1 - repeat))
        ]
        length = 900 if number % 97 == 0 else rng.integers(lengths)  # A long document makes some values negative.
        documents[str(number)] = words + ["pad"] * (length - len(words))
    return documents


@pytest.fixture(scope="module", params=[(2500, 12), (900, 200)], ids=["few lengths", "many lengths"])
def corpus(request):
    """Two segments with deletions, and the live documents."""
    documents, index = make_documents(*request.param), Index()
    rows = [{"id": id_, "text": " ".join(words)} for id_, words in documents.items()]
    for part in rows[: len(rows) * 4 // 5], rows[len(rows) * 4 // 5 :]:
        index.add(part)
        index.search("pad")
    index.delete(deleted := list(documents)[5::11])
    return index, {id_: words for id_, words in documents.items() if id_ not in deleted}


@pytest.mark.parametrize("spec", ["pl2", "dph", "negative-binomial"])
def test_scores_are_the_formulas_for_any_k(corpus, spec):
    index, documents = corpus
    brute_force = BruteForce(documents)
    for query in QUERIES:
        hits = index.search(query, len(documents), model=spec)
        brute_force.check(hits, query.split(), spec)
        for k in 1, 10, 200:
            assert index.search(query, k, model=spec) == hits[:k]
        assert index.score(query, hits.ids[::7], model=spec).tolist() == hits.scores[::7].tolist()


@dataclass(frozen=True)
class LogTf(PL2):
    """It has a costly step by tf alone, and one that does not depend on the term."""

    def saturation(self, tf, length, corpus, mean, weight):
        return np.log1p(tf / mean) - np.log(length)


@dataclass(frozen=True)
class SameForAll(PL2):
    def saturation(self, tf, length, corpus, mean, weight):
        return tf / length


@pytest.mark.parametrize(
    "model", [PL2(), DPH(), NegativeBinomial(), TwoPoisson(b=0.75), LogTf(), SameForAll()], ids=repr
)
def test_a_kernel_fills_a_curve_with_numpys_bits(corpus, model, monkeypatch):
    index, documents = corpus
    traced = [index.search(query, len(documents), model=model) for query in QUERIES]
    monkeypatch.setattr(weigher, "trace", lambda *_: None)
    twin = type("Twin", (type(model),), {})(**vars(model))  # Another class has another scorer.
    for query, expected in zip(QUERIES, traced, strict=True):
        hits = index.search(query, len(documents), model=twin)
        assert (hits.ids, hits.scores.tobytes()) == (expected.ids, expected.scores.tobytes())


def test_a_weight_of_zero_scores_plain_zero_even_on_a_negative_curve(corpus):
    index, documents = corpus
    hits = index.search({"rare": 0}, len(documents), model=LogTf())
    assert hits.ids == [id_ for id_, words in documents.items() if "rare" in words]
    assert {math.copysign(1, score) for score in hits.scores} == {1}
