"""Clauses with so many candidates that the best documents are ranked first, and tested afterwards."""

import random

import pytest
from corpora import EVERYTHING, ONE_PASS

from eliteness import Index

WORDS = "ant", "bee", "cod", "doe", "eel"
# Each has the documents that it matches. The best documents by terms alone often match the first ones, and seldom
# the last ones.
QUERIES = {
    "ant AND bee": lambda text: "ant" in text and "bee" in text,
    '"ant bee"': lambda text: "ant bee" in text,
    '"ant bee" OR "cod doe"': lambda text: "ant bee" in text or "cod doe" in text,
    "+ant eel": lambda text: "ant" in text,
    "ant bee -eel": lambda text: ("ant" in text or "bee" in text) and "eel" not in text,
    '"eel doe cod bee ant"': lambda text: "eel doe cod bee ant" in text,
    "ant -bee -cod -doe -eel": lambda text: set(text.split()) == {"ant"},
    "+ant -ant": lambda text: False,
}


@pytest.fixture(scope="module")
def texts():
    rng = random.Random(0)
    return {str(n): " ".join(rng.choices(WORDS, k=rng.randint(1, 14))) for n in range(16_000)}


@pytest.mark.parametrize("model", ONE_PASS)
def test_the_top_k_is_the_start_of_the_whole_ranking(texts, model, shrink):
    shrink(window=1024, segment=6000, batch_bytes=100_000)
    index = Index(stem=False)
    index.add({"id": id_, "text": text, "n": int(id_) % 10} for id_, text in texts.items())
    index.delete([id_ for id_ in texts if int(id_) % 17 == 0])
    assert index.info()["segments"] > 1
    for query, matches in QUERIES.items():
        for least in 0, 3:
            options = {"model": model, "syntax": True, "where": {"n": {"gte": least}} if least else None}
            # A filter that is new is tested on the candidates, and one that is known is part of the norm bounds.
            first, whole = index.search(query, **options), index.search(query, EVERYTHING, **options)
            live = (id_ for id_ in texts if int(id_) % 17 and int(id_) % 10 >= least)
            assert set(whole.ids) == {id_ for id_ in live if matches(texts[id_])}, query
            assert first == whole[:10], query
            for k in 1, 10, 100:
                assert index.search(query, k, **options) == whole[:k], query
