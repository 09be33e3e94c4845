import multiprocessing
import os
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from eliteness import BM25, Index


def texts(count, words, seed):
    rng = random.Random(seed)
    return [" ".join(f"word{int(rng.paretovariate(0.5))}s" for _ in range(words)) for _ in range(count)]


QUERIES = texts(200, 4, seed=1)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("concurrency") / "index"
    Index.create(path).add(texts(5000, 20, seed=0))
    return path


def test_threads_change_no_result(path, shrink):
    shrink(window=256, segment=2000, batch_bytes=5000)
    threaded = Index()
    threaded.add(texts(5000, 20, seed=0), threads=4)
    expected = [Index.open(path).search(query) for query in QUERIES]
    assert threaded.search_many(iter(QUERIES), threads=4) == threaded.search_many(QUERIES, threads=1) == expected


def test_many_threads_search_one_index(path):
    def search_all(index, k1):
        return [index.search(query, model=BM25(k1=k1)) for query in QUERIES]

    shared, settings = Index.open(path), [0.5 + n / 4 for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda k1: search_all(shared, k1), settings))
    assert together == [search_all(Index.open(path), k1) for k1 in settings]


def test_readers_see_whole_adds_only(tmp_path):
    index, counts, done = Index.create(tmp_path / "i"), [], threading.Event()

    def read():
        while not done.is_set():
            counts.extend(len(reader.search("tea", k=1000)) for reader in (index, Index.open(tmp_path / "i")))

    with ThreadPoolExecutor(4) as pool:
        reading = pool.submit(read)
        try:
            list(pool.map(lambda _: index.add(["tea"] * 10), range(20)))
        finally:
            done.set()
        reading.result()
    assert {count % 10 for count in counts} == {0}
    assert sorted(map(int, index.search("tea", k=1000).ids)) == list(range(200))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_searches_and_adds(path):
    index, context = Index.open(path), multiprocessing.get_context("fork")
    expected = index.search_many(QUERIES, threads=2)

    def child():
        assert index.search_many(QUERIES, threads=2) == expected
        assert Index().add(QUERIES, threads=2) == len(QUERIES)

    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(index.search_many, QUERIES * 50, threads=2)
        process = context.Process(target=child, daemon=True)
        process.start()
        process.join(60)
        busy.result()
    assert process.exitcode == 0


def test_two_processes_take_turns_to_write(tmp_path):
    Index.create(tmp_path / "i").add(["tea"])
    program = "import sys, eliteness; i = eliteness.Index.open(sys.argv[1]); [i.add(['tea']) for _ in range(15)]"
    writers = [subprocess.Popen([sys.executable, "-c", program, tmp_path / "i"]) for _ in range(2)]
    assert [writer.wait(120) for writer in writers] == [0, 0]
    assert Index.open(tmp_path / "i").search("tea", k=100).ids == [str(n) for n in range(31)]
