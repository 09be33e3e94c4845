import multiprocessing
import os
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from eliteness import BM25, Index
from eliteness._util.caching import cached_property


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


def test_a_cached_value_is_never_replaced():
    """Kernels hold the addresses of such values, so a replaced one would be freed under them."""
    both_computing = threading.Barrier(2)

    class Owner:
        @cached_property
        def value(self):
            both_computing.wait(10)
            return object()

    owner = Owner()
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(lambda _: owner.value, range(2))) == {owner.value}


FORKS = """
import os, signal, sys, threading, time
from eliteness import Index
index = Index(**{"tokenizer": lambda text: time.sleep(0.0005) or text.split()} if sys.argv[1] == "tokenizer" else {})
index.add(" ".join(f"w{n * step % 3000}" for step in range(60)) for n in range(100))
expected = index.search("w1 w2", model="rm3")
def search():
    while True:
        index.search("w1 w2", model="rm3")
threading.Thread(target=search, daemon=True).start()
for _ in range(60):
    time.sleep(0.001)
    if not (child := os.fork()):
        signal.alarm(20)
        os._exit(index.search("w1 w2", model="rm3") != expected)
    if os.waitpid(child, 0)[1]:
        os._exit(1)
os._exit(0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("analysis", ["built-in", "tokenizer"])
def test_a_child_can_search_if_another_thread_was_searching_at_the_fork(analysis):
    assert subprocess.run([sys.executable, "-c", FORKS, analysis]).returncode == 0
