"""No write that returned is lost, among asyncio's tasks or across a fork."""

import asyncio
import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import filelock
import pytest
from files import texts_by_id

from eliteness import Index, IndexLockedError
from eliteness.storage import store

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture(params=["memory", "disk"])
def index(request, tmp_path):
    return Index() if request.param == "memory" else Index.create(tmp_path)


def add(index, id_):
    index.add({"id": id_, "text": "tea"})


@pytest.mark.parametrize("other", ["sibling", "child", "thread of a child"])
async def test_another_task_neither_sees_nor_joins_a_transaction(index, other):
    is_open, is_done = asyncio.Event(), asyncio.Event()

    async def meddle():
        await is_open.wait()
        try:
            assert len(index) == 0
            with pytest.raises(IndexLockedError, match="transaction open"):
                await asyncio.to_thread(add, index, "b") if "thread" in other else add(index, "b")
        finally:
            is_done.set()

    tasks = [asyncio.create_task(meddle())] if other == "sibling" else []
    with suppress(KeyError), index.transaction():
        add(index, "a")
        tasks = tasks or [asyncio.create_task(meddle())]
        is_open.set()
        await is_done.wait()
        assert len(index) == 1
        raise KeyError
    await tasks[0]
    add(index, "c")
    assert list(texts_by_id(index)) == ["c"]


async def test_a_task_that_outlives_a_transaction_writes_on_its_own(index):
    async def later():
        add(index, "b")

    with suppress(KeyError), index.transaction():
        add(index, "a")
        task = asyncio.create_task(later())
        raise KeyError
    await task
    assert list(texts_by_id(index)) == ["b"]


async def overlap(*indexes):
    async def transact(index, id_):
        with index.transaction():
            add(index, id_)
            await asyncio.sleep(0)

    return [type(outcome) for outcome in await asyncio.gather(*map(transact, indexes, "ab"), return_exceptions=True)]


async def test_transactions_of_two_tasks_do_not_overlap(tmp_path):
    index = Index.create(tmp_path)
    for other in index, Index.open(tmp_path):
        assert await overlap(index, other) == [type(None), IndexLockedError]
    assert list(texts_by_id(Index.open(tmp_path))) == ["a"]


def test_a_transaction_encloses_an_event_loop_that_it_runs(index):
    with index.transaction():
        assert asyncio.run(overlap(index, index)) == [type(None), IndexLockedError]
    assert list(texts_by_id(index)) == ["a"]


def in_child(function):
    (process := multiprocessing.get_context("fork").Process(target=function, daemon=True)).start()
    return process


def succeeds(process):
    process.join(60)
    return process.exitcode == 0


@needs_fork
def test_a_child_cannot_write_to_its_parents_transaction(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_SPILL_BYTES", 1)
    index, parent = Index.create(tmp_path), os.getpid()

    def child():
        assert len(index) == 1
        with pytest.raises(IndexLockedError, match="forked inside a transaction"):
            add(index, "b")

    try:
        with index.transaction():
            add(index, "a")
            assert succeeds(in_child(child))
            if process := os.fork():  # This child leaves the block, which must neither commit nor clean up.
                assert os.waitpid(process, 0)[1] == 0
                assert len(Index.open(tmp_path)) == 0
                with pytest.raises(filelock.Timeout):
                    filelock.FileLock(tmp_path / "write.lock").acquire(0)
    except IndexLockedError:
        if os.getpid() != parent:
            os._exit(0)
        raise
    finally:
        if os.getpid() != parent:
            os._exit(1)
    Index.open(tmp_path).check()
    assert list(texts_by_id(Index.open(tmp_path))) == ["a"]


@needs_fork
def test_a_child_writes_although_another_thread_was_writing_at_the_fork(index):
    is_writing, may_finish = threading.Event(), threading.Event()

    def slowly():
        is_writing.set()
        may_finish.wait(60)
        yield {"id": "a", "text": "tea"}

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(index.add, slowly())
        is_writing.wait(60)
        process = in_child(lambda: add(index, "b"))
        may_finish.set()
        assert (writing.result(), succeeds(process)) == (1, True)
    assert sorted(texts_by_id(index)) == ["a"]
    assert not index.refresh() or sorted(texts_by_id(index)) == ["a", "b"]
