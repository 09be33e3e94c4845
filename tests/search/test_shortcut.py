"""Plain queries take a shorter way than others, and must give the same."""

import copy
import gc
import pickle
import random
import weakref

import numpy as np
import pytest
from corpora import RandomCorpus

from eliteness import BM25, ArgumentError, Index, Model, NotStoredError
from eliteness.index import searcher_of
from eliteness.models import MODELS
from eliteness.search import room, shortcut
from eliteness.search.room import MOST_BYTES
from eliteness.search.searcher import Request

LONGER_WAY = {"bm25f", "two-poisson", "dirichlet", "elite", "elite-fast", "rm3"}


def assert_same(index, query, k=10, **how):
    searcher, alone = searcher_of(index), index.search(query, k, **how)
    request = Request(restrictions=searcher.restrictions(how.get("where")))
    (longer,) = searcher.search([query], k, searcher.model(how.get("model")), request)
    assert [alone, alone] == [longer, longer] == index.search_many([query, "", query], k, **how)[::2]
    assert alone.normalized_scores.tolist() == longer.normalized_scores.tolist()
    assert [hit.snippet for hit in alone[:2]] == [hit.snippet for hit in longer[:2]]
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
        "w1\0w2",
        "\ud800 w1",
        *(" ".join(f"w{n}" for n in range(count)) for count in (499, 500, 501)),
        *("w1" + " 1" * (MOST_BYTES // 2 - 1) + "1" * more for more in (0, 1)),
        "東京" * (MOST_BYTES // 6),
        "ж" * 30_000,
        "ﷺ" * 14 + " " + " ".join(f"ﷺ{n}ﷺ" for n in range(5000)),
    ],
    ids=len,
)
@pytest.mark.parametrize("options", [{}, {"code": True}, {"language": "turkish"}], ids=str)
def test_at_the_edges_of_its_room(query, options):
    index = Index(**options)
    index.add(["the café 東京 ж", *(f"w{n} w{n // 2} the" for n in range(200))])
    assert_same(index, query)


def test_more_terms_and_segments_than_it_has_entries_for(shrink):
    shrink(segment=1, batch_bytes=1)
    index = Index()
    index.add(f"w{n} w{n + 1}" for n in range(40))
    assert index.info()["segments"] == 40
    queries = [" ".join(f"w{n}" for n in range(first, first + 400)) for first in range(0, 4000, 400)]
    assert list(map(len, index.search_many(queries, 50, threads=1))) == [40] + [0] * 9


def test_when_the_table_of_words_fills_up(monkeypatch):
    monkeypatch.setattr(room, "_WORDS_KEPT", 16)
    index = Index(stopwords=["so that the analyzer is a new one"])
    index.add(f"w{n} w{n // 2}" for n in range(100))
    for first in range(0, 100, 3):
        assert assert_same(index, f"w{first} W{first + 1} w{first // 2}")


def test_threads_give_batches_in_order_and_pass_on_errors(monkeypatch):
    monkeypatch.setattr("eliteness.search.batches._WORTH_THREADS_SECONDS", 0)
    index = Index()
    index.add(f"w{n}" for n in range(3000))
    queries = [f"w{n} the" + " x" * 50 for n in range(3000)]
    for threads in 1, 2, 5:
        assert [hits.ids for hits in index.search_many(queries, threads=threads)] == [[str(n)] for n in range(3000)]
        with pytest.raises(ArgumentError, match="the limit is"):
            index.search_many([*queries, "x" * 1_000_001, *queries], threads=threads)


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


@pytest.mark.parametrize("how", [{}, {"k": 10_000}, {"model": "dirichlet"}], ids=str)
def test_a_filter_is_read_once_whichever_way_is_taken(how):
    index = Index()
    index.add(["tea", "tea"])
    assert index.search("tea", where={"id": iter(["1"])}, **how).ids == ["1"]
    assert index.search_many(["tea"], where={"id": iter(["1"])}, **how)[0].ids == ["1"]


def test_a_df_above_the_number_of_documents_is_not_looked_up():
    index = Index()
    index.add(["tea", "tea", "tea pot"])
    searcher = searcher_of(index)
    weights = shortcut.WeightsByDf(BM25(), searcher.corpus._replace(documents=2))
    forged = shortcut.Shortcut(searcher.statistics, searcher.scorers.of(BM25()), weights, ())
    assert forged.search("pot", 10).ids == ["2"]
    assert forged.search("pot tea", 10) is None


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
        segment = weakref.ref(searcher_of(index).snapshot.leaves[0].segment)
        index.delete("0")
        assert segment() is None
    finally:
        gc.enable()


def test_copied_hits_keep_their_documents_and_pickled_ones_their_ids():
    index = Index()
    index.add(["tea", "tea pot", "pot"])
    hits = index.search("tea")
    for copied in copy.copy(hits), copy.deepcopy(hits), copy.deepcopy(list(hits)), [*map(copy.copy, hits)]:
        assert copied[1].document == {"text": "tea pot"}
    pickled, (_, second) = pickle.loads(pickle.dumps((hits, list(hits))))
    assert (pickled, pickled[1:].ids, second) == (hits, ["1"], hits[1])
    for read in lambda: pickled.documents, lambda: second.snippet, lambda: pickled.normalized_scores:
        with pytest.raises(NotStoredError, match="pickled"):
            read()
