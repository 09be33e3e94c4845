"""Filters, sorts, facets, collapses and boosts against brute force, with deletes and several segments."""

import random

import pytest
from column_corpus import WORDS, check_random_search, fill
from column_values import random_filter
from corpora import EVERYTHING, ONE_PASS

from eliteness import Index
from eliteness.models import MODELS
from eliteness.search import arranging, local_shard
from eliteness.storage.columns import stored_columns


@pytest.fixture
def corpus(seed, shrink, monkeypatch, tmp_path):
    """Depending on the seed, a segment stores all its columns, a few of them, or none."""
    rng = random.Random(seed)
    shrink(64, rng.choice([70, 200, 5000]), rng.choice([3000, 10**6]))
    monkeypatch.setattr(stored_columns, "MIN_DOCUMENTS", rng.choice([1, 1, 100]))
    monkeypatch.setattr(stored_columns, "MAX_COLUMNS", rng.choice([4, 128, 128]))
    monkeypatch.setattr(stored_columns, "MAX_DEPTH", rng.choice([2, 16, 16]))
    monkeypatch.setattr(stored_columns, "MAX_MEAN_BYTES", rng.choice([12, 128, 128]))
    monkeypatch.setattr(arranging, "_SPARE", rng.choice([0, 0, 200]))
    live = fill(index := Index.create(tmp_path, stem=False, shards=3 if seed % 5 == 1 else None), rng, 300)
    if seed % 4 == 0:
        index.compact()
    return Index.open(tmp_path), live, rng


@pytest.mark.parametrize("seed", range(12))
def test_a_filter_passes_what_brute_force_does(corpus, seed, monkeypatch):
    index, live, rng = corpus
    model = ONE_PASS[seed % len(ONE_PASS)]
    for _ in range(40):
        (where, passes), query = random_filter(rng), " ".join(rng.sample(WORDS, 3))
        passing = {id_: None for id_, document in live.items() if passes(document)}
        assert index.search(None, EVERYTHING, where=where).ids == list(passing), where
        expected = [hit for hit in index.search(query, EVERYTHING, model=model) if hit.id in passing]
        for uses in 10**9, 0:  # First the filter is tested on each candidate, and then all that pass are flagged.
            monkeypatch.setattr(local_shard, "USES_BEFORE_FLAGGING", uses)
            for k in 3, EVERYTHING:
                hits = index.search(query, k, model=model, where=where)
                assert (hits, hits.total) == (expected[:k], len(expected)), where
            assert index.count(query, where=where) == len(expected)


@pytest.mark.parametrize("seed", range(2 * len(MODELS)))
def test_hits_are_arranged_and_counted_as_brute_force_does(corpus, seed):
    for _ in range(16):
        check_random_search(*corpus, list(MODELS)[seed % len(MODELS)])
