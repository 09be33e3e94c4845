"""What a searcher caches, and what it must not."""

import gc
import weakref

import numpy as np
import pytest

from eliteness import BM25, Index
from eliteness._util.cancellation import Deadline, DeadlineError
from eliteness.index import searcher_of
from eliteness.search.options import SearchOptions


@pytest.mark.parametrize("options", [{}, {"k": 10_000}, {"model": "dirichlet"}], ids=str)
def test_a_filter_is_read_once_whichever_path_is_taken(options):
    index = Index()
    index.add(["tea", "tea"])
    assert index.search("tea", where={"id": iter(["1"])}, **options).ids == ["1"]
    assert index.search_many(["tea"], where={"id": iter(["1"])}, **options)[0].ids == ["1"]


def test_a_filter_that_changes_is_read_again():
    class Allowed:
        def __iter__(self):
            return iter(allowed)

    index, allowed = Index(), ["0"]
    index.add(["tea", "tea"])
    for where in {"id": allowed}, {"id": Allowed()}:
        for allowed[0] in "0", "1":
            assert index.search("tea", where=where).ids == allowed


def test_filters_whose_values_look_alike_are_told_apart():
    index = Index()
    index.add({"text": "tea", "n": n} for n in (5, 0, True, 1.5))
    same_bytes = np.array([5], np.int64), np.array([5, 0], np.int32)
    for value, ids in zip(
        (*same_bytes, True, 1.5, np.float64(1.5)), (["0"], ["0", "1"], ["2"], ["3"], ["3"]), strict=True
    ):
        assert index.search("tea", where={"n": value}).ids == ids


def test_an_old_snapshot_is_freed_without_the_garbage_collector():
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


def test_a_kernel_stops_at_a_deadline_and_leaves_the_index_usable():
    index = Index()
    index.add(["green tea", "tea pot"])
    searcher, deadline = searcher_of(index), Deadline()
    with deadline.running():
        batch = searcher.prepare(["+tea green"], SearchOptions(syntax=True))
        deadline.cancel()
        with pytest.raises(DeadlineError):
            searcher.rank(batch, 10, BM25())
    assert index.search("+tea green", syntax=True).ids == ["0", "1"]


@pytest.mark.parametrize("model", ["bm25", "bm25f:title=2", "dirichlet"])
def test_a_batch_that_outgrows_the_usual_buffers(model):
    index = Index()
    index.add({"title": f"w{n}", "text": f"w{n // 2} w{n // 3} tea"} for n in range(20_000))
    phrase, many = '"' + "w1 tea " * 9000 + '"', " ".join(f"w{n}" for n in range(135_000))
    assert index.search(phrase, syntax=True, model=model) == []
    assert len(index.search(many, 30_000, model=model)) == 20_000
    assert index.search("tea w7", 30_000, model=model)[:50] == index.search("tea w7", 50, model=model)
