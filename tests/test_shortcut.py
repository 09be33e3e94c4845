"""One call takes a shorter way than a batch, and must give the same."""

import gc
import random
import weakref

import numpy as np
import pytest
from corpora import RandomCorpus

from eliteness import BM25, ArgumentError, Index, Model
from eliteness.index import searcher_of
from eliteness.models import MODELS
from eliteness.search import shortcut

LONGER_WAY = {"bm25f", "two-poisson", "dirichlet", "elite", "elite-fast", "rm3"}


def assert_same(index, query, k=10, **how):
    alone, (in_batch,) = index.search(query, k, **how), index.search_many([query], k, **how)
    assert alone == in_batch
    assert alone.normalized_scores.tolist() == in_batch.normalized_scores.tolist()
    assert [hit.snippet for hit in alone[:2]] == [hit.snippet for hit in in_batch[:2]]
    return alone


@pytest.mark.parametrize("name", sorted(MODELS.keys() - LONGER_WAY))
def test_on_random_corpora(name, shrink, monkeypatch):
    monkeypatch.setattr(shortcut, "_WEIGHTS_AT_ONCE", 8)
    rng = random.Random(name)
    corpus = RandomCorpus(rng, 700, shrink, store=True)
    ids = list(corpus.live)
    for index in corpus.whole, corpus.pieced:
        assert searcher_of(index).shortcuts.of(name, None)
        for where in None, {"id": ids[::2]}, {"id": ids[:1]}, {"id": ids[:1] + ids[-100:]}:
            for k in 1, 10, 2048:
                assert_same(index, " ".join(corpus.query()), k, model=name, where=where)


@pytest.mark.parametrize(
    "query",
    [
        "",
        "the",
        "unknown",
        "東京 café w1",
        *(" ".join(f"w{n}" for n in range(count)) for count in (127, 128, 129)),
        *("w1 " * count for count in (1022, 1023, 1024)),
        *(" ".join(f"{n}{'é' * 80}ж" * 3 for n in range(count)) + " w2" for count in (30, 31, 32, 33)),
        "ж" * 250 + " ж" * 3000,
    ],
    ids=len,
)
def test_at_the_edges_of_its_room(query):
    index = Index()
    index.add(["the café 東京 ж", *(f"w{n} w{n // 2} the" for n in range(200))])
    assert_same(index, query)


def test_more_terms_and_segments_than_it_has_entries_for(shrink):
    shrink(segment=1, batch_bytes=1)
    index = Index()
    index.add(f"w{n} w{n + 1}" for n in range(40))
    assert index.info()["segments"] == 40
    for count in 102, 103:
        assert len(assert_same(index, " ".join(f"w{n}" for n in range(count)), 50)) == 40


class Scaled(Model):
    def __init__(self, scale):
        self.scale = scale

    def weight(self, term, corpus):
        return self.scale / (term.df - 2)

    def saturation(self, tf, length, corpus):
        return tf


def test_a_model_that_changes_or_fails_for_some_counts():
    index, model = Index(), Scaled(1.0)
    index.add(["tea pot", "tea pot", "tea"])
    assert index.search("tea", model=model).scores.tolist() == [1, 1, 1]
    model.scale = 0.0
    assert index.search("tea", model=model).scores.tolist() == [0, 0, 0]
    model.scale = 3.0
    assert index.search("tea", model=model).scores.tolist() == [3, 3, 3]
    with np.errstate(all="ignore"), pytest.raises(ArgumentError, match="must be finite"):
        index.search("pot", model=model)


@pytest.mark.parametrize("how", [{"k": True}, {"k": 0}, {"offset": False}, {"syntax": 0}, {"model": 1}])
def test_it_lets_no_bad_argument_through(how):
    index = Index()
    index.add("tea")
    index.search("tea")
    with pytest.raises(ArgumentError):
        index.search("tea", **how)


def test_ids_of_any_size_outlive_the_index(shrink):
    shrink(segment=2, batch_bytes=1)
    ids, index = ["a", "é" * 9000, "x" * 39, "y" * 40, "\ud800", "z" * 47, "b\0c"], Index()
    index.add({"id": id_, "text": "tea"} for id_ in ids)
    hits = index.search("tea")
    index.delete(ids)
    gc.collect()
    assert [hits[:count].ids for count in range(8)] == [ids[:count] for count in range(8)]
    assert [hits[place].id for place in range(7)] == ids


def test_an_old_state_is_freed_without_the_collector():
    index = Index()
    index.add("tea")
    gc.disable()
    try:
        assert index.search("tea", model=BM25(), where={"id": "0"}).ids == ["0"]
        segment = weakref.ref(searcher_of(index).state.parts[0].segment)
        index.delete("0")
        assert segment() is None
    finally:
        gc.enable()
