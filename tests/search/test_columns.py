"""Filters, sorts, facets, collapses and boosts against brute force, with deletes and several segments."""

import pickle
import random
from itertools import islice

import pytest
from column_corpus import WORDS, check_random_search, fill
from column_values import random_filter
from corpora import EVERYTHING, ONE_PASS

from eliteness import ArgumentError, Index
from eliteness.index import searcher_of
from eliteness.models import MODELS
from eliteness.query.filters import code_tests
from eliteness.query.filters.columns import column_of
from eliteness.results.hits import facets_of
from eliteness.search import arranging, local_shard
from eliteness.storage.columns import stored_columns
from eliteness.storage.columns.column import Column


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


@pytest.mark.parametrize("model", ["bm25", "dirichlet", "bm25f:title=2"])
def test_an_inverted_column_lists_what_brute_force_passes(model, shrink, monkeypatch):
    rng, index = random.Random(model), Index()
    shrink(64, 1500, 10**6)
    monkeypatch.setattr(local_shard, "USES_BEFORE_FLAGGING", 10**9)
    documents = {
        str(n): {"text": " ".join(rng.choices(WORDS, k=5)), "tags": rng.sample(range(900), rng.randrange(3))}
        | ({"shop": rng.randrange(400)} if n % 5 else {})
        for n in range(3000)
    }
    index.add({"id": id_, **document} for id_, document in documents.items())
    index.delete(list(documents)[::17])
    for _ in range(4 * code_tests.USES_BEFORE_INVERTING):
        query, n = " ".join(rng.sample(WORDS, 3)), rng.randrange(-2, 400)
        everything = list(index.search(query, EVERYTHING, model=model))
        for where, passes in [
            ({"shop": n}, lambda shop, tags, n=n: shop == n),
            ({"shop": {"gte": n, "lt": n + 3}}, lambda shop, tags, n=n: shop in range(n, n + 3)),
            ({"tags": [n, n + 1, n + 9]}, lambda shop, tags, n=n: bool({n, n + 1, n + 9} & set(tags))),
            ({"shop": {"ne": 7}, "tags": n}, lambda shop, tags, n=n: shop != 7 and n in tags),
        ]:
            expected = [hit for hit in everything if passes(documents[hit.id].get("shop"), documents[hit.id]["tags"])]
            assert index.search(query, 4, model=model, where=where) == expected[:4], where
    columns = [column_of(leaf.segment, "tags") for leaf in searcher_of(index).reader.leaves]
    assert all(code_tests._inversions[column].address(column, 0) for column in columns)


@pytest.mark.parametrize("query", ["tea", "tea AND green", "te*", None])
def test_facets_need_no_hits(query):
    index = Index()
    assert index.search(query, 0, syntax=True, facets="shop").facets == {"shop": {}}
    index.add(
        [{"text": "green tea", "shop": "a"}, {"text": "green tea", "shop": "b"}, {"text": "green tea", "shop": "b"}]
    )
    options = {"syntax": True, "facets": "shop", "sort": "shop", "offset": 1}
    for hits in index.search(query, 0, **options), *index.search_many([query], 0, **options):
        assert (hits.ids, hits.total, hits.facets) == ([], 3, {"shop": {"b": 2, "a": 1}})
    for k, facets in (0, None), (-1, "shop"):
        with pytest.raises(ArgumentError, match="k must"):
            index.search(query, k, syntax=True, facets=facets, sort="shop", offset=2)


def test_a_large_facet_decodes_only_the_values_that_are_read(monkeypatch):
    (index := Index()).add({"text": "tea", "serial": f"number {n % 9000:05}"} for n in range(9500))
    hits, decoded = index.search("tea", 0, facets="serial"), []
    decode = Column.decode
    monkeypatch.setattr(Column, "decode", lambda column, codes: decoded.extend(codes) or decode(column, codes))
    expected = [(f"number {n:05}", 1 + (n < 500)) for n in range(9000)]
    counts = facets_of(hits)["serial"]
    assert (len(counts), list(islice(counts.items(), 10))) == (9000, expected[:10])
    assert 10 <= len(decoded) < 100
    assert list(counts.items()) == list(hits.facets["serial"].items()) == expected
    assert pickle.loads(pickle.dumps(hits)).facets == {"serial": dict(expected)}
