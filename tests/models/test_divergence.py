"""PL2 and DPH against Terrier's arrangement of their formulas, and the negative scores that those can give."""

import math
import random

import pytest
from brute_force import BruteForce
from corpora import EVERYTHING, rows

from eliteness import Index


def terrier_pl2(tf, length, average, documents, cf, c=1.0):
    normalised, mean, log2_e = tf * math.log2(1 + c * average / length), cf / documents, math.log2(math.e)
    bits = normalised * math.log2(1 / mean) + mean * log2_e + 0.5 * math.log2(2 * math.pi * normalised)
    return (bits + normalised * (math.log2(normalised) - log2_e)) / (normalised + 1)


def test_scores_of_a_small_corpus():
    index = Index()
    index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
    expected = [terrier_pl2(3, 4, 2.4, 5, 4, c=7), terrier_pl2(1, 2, 2.4, 5, 4, c=7)]
    assert index.score("ox", ["0", "1"], model="pl2:c=7") == pytest.approx(expected, rel=1e-6)
    # In "ox elk", f is 1/2, and ox is 3/2 times as dense as in the corpus.
    by_hand = (1 / 2) ** 2 / 2 * (math.log2(3 / 2) + math.log2(math.pi) / 2)
    assert index.score("ox", ["1"], model="dph") == pytest.approx([by_hand], rel=1e-6)


def test_under_dph_a_term_that_is_the_whole_document_matches_and_adds_nothing():
    index = Index()
    index.add(["yak yak yak", "the the emu"])
    for query in ("yak", "the"):
        assert index.search(query, model="dph").scores == pytest.approx([0], abs=1e-12)


@pytest.mark.parametrize("spec", ["dph", "pl2:c=0.01"])
@pytest.mark.parametrize("seed", range(3))
def test_negative_scores_are_kept_and_ranked_exactly(spec, seed, shrink):
    rng, words = random.Random(seed), ["common", "usual", "rare", "filler"]
    documents = {
        str(number): rng.choices(
            words, [rng.choice([1, 60]), rng.choice([1, 20]), 0.05, 40], k=rng.choice([3, 30, 200])
        )
        for number in range(600)
    }
    shrink(128, 400)
    index, oracle = Index(stem=False, stopwords=[]), BruteForce(documents)
    index.add(rows(documents.items()))
    few, negatives = rng.sample(list(documents), 5), 0
    singles = [{word: weight} for word in ("common", "rare") for weight in (1, -1)]
    for query in (*singles, {"common": 1, "usual": 2, "rare": 1}, {"usual": -3, "rare": 0.1}):
        hits = index.search(query, EVERYTHING, model=spec)
        oracle.check(hits, query, spec)
        negatives += (hits.scores < 0).sum() if min(query.values()) > 0 else 0
        for k in (1, 5, 50, 400):
            assert index.search(query, k, model=spec) == hits[:k]
        # So few documents are scored one by one.
        assert index.search(query, model=spec, where={"id": {"in": few}}) == [hit for hit in hits if hit.id in few]
    assert negatives
