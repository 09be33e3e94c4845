"""The measurements, and the processes that they run in."""

import gc
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.engines import ENGINES, Searches
from benchmarks.references import REFERENCES
from benchmarks.workload import load_corpus

WARM_UP_DOCUMENTS = 1000
COMMAND_RUNS = 15
TWO_TEXTS = "import eliteness; index = eliteness.Index(); index.add(['Green tea', 'Coffee']); index.search('tea').ids"
FEWEST_TIMED = 8
EVERY_ENGINE = ENGINES | REFERENCES


class Way(NamedTuple):
    name: str
    is_batch: bool
    threads: int


def process_with(threads: int) -> ProcessPoolExecutor:
    """Held to as many cores."""
    for pool in ("RAYON", "NUMBA", "OMP", "OPENBLAS"):
        os.environ[f"{pool}_NUM_THREADS"] = str(threads)
    process = ProcessPoolExecutor(1, get_context("spawn"), initializer=_confine, initargs=(threads,))
    process.submit(int).result()  # It starts now, with that environment.
    return process


def isolated(function, *arguments):
    with process_with(1) as process:
        return process.submit(function, *arguments).result()


def _confine(threads):
    # Some engines index on a second thread whatever they are told, and some print as they work.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    _results = function(*arguments, **options)  # They are freed outside the timing.
    return time.perf_counter() - start


def _megabytes(field: str) -> float:
    rows = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(rows[field].split()[0]) * 1024 / 1e6


def time_build(name: str, corpus: Path, path: Path, stored: bool) -> dict[str, float]:
    """From strings in memory to a saved index: seconds, peak memory beyond the input, and size."""
    engine = EVERY_ENGINE[name]()
    ids, texts = load_corpus(corpus)
    before = _megabytes("VmRSS")
    shutil.rmtree(path, ignore_errors=True)
    engine.build(ids[:WARM_UP_DOCUMENTS], texts[:WARM_UP_DOCUMENTS], path, stored)
    shutil.rmtree(path)
    took = seconds(engine.build, ids, texts, path, stored)
    size = sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
    return {"seconds": took, "memory": _megabytes("VmHWM") - before, "disk": size / 1e6}


def time_opening(name: str, path: Path, ids: Path, queries: list[str]) -> dict[str, float]:
    """Memory less mapped files, once it has answered; and the seconds to open again and answer one query."""
    engine, listed = EVERY_ENGINE[name](), _read_ids(ids)
    before = _megabytes("RssAnon")

    def open_and_ask(texts):
        searches = engine.open(path, engine.variants[0], 1, listed)
        return searches, [searches.one(text, 10) for text in texts]

    opened = open_and_ask(queries[:FEWEST_TIMED])
    memory = _megabytes("RssAnon") - before
    del opened
    return {"memory": memory, "seconds": min(seconds(open_and_ask, queries[:1]) for _ in range(2))}


@cache
def _read_ids(path: Path) -> list[str]:
    return json.loads(path.read_bytes())


@cache
def _read_through(path: Path) -> None:
    for file in filter(Path.is_file, path.rglob("*")):
        file.read_bytes()  # No engine is timed against the disk.


@cache
def _opened(name: str, variant: str, path: Path, ids: Path, threads: int) -> Searches:
    searches = EVERY_ENGINE[name]().open(path, variant, threads, _read_ids(ids))
    searches.one("so that its code is compiled", 1)
    return searches


def time_search(
    name: str, variant: str, path: Path, ids: Path, way: Way, k: int, warm_up: list[str], timed: list[str],
    enough: float = math.inf,
) -> float:  # fmt: skip
    """Queries a second. With `enough`, it is estimated from as few as take that many seconds."""
    _read_through(path)
    opened = _opened.__wrapped__ if EVERY_ENGINE[name].caches_terms else _opened
    one, many, map_pages, timer = opened(name, variant, path, ids, way.threads)
    map_pages()
    search = many if way.is_batch else lambda queries, k: [one(query, k) for query in queries]
    timer = partial(timer, is_batch=way.is_batch) if timer else partial(seconds, search)
    size = len(timed) if enough == math.inf else FEWEST_TIMED
    timer(warm_up[: size // 2] if EVERY_ENGINE[name].module else warm_up, k)
    gc.collect()
    gc.freeze()  # Or collections would walk the benchmark's own lists.
    while (took := timer(timed[:size], k)) < enough and size < len(timed):
        size *= 4
    return len(timed[:size]) / took


def time_commands(index: Path, corpus: Path, query: str) -> dict[str, float]:
    """Seconds for whole processes, on all cores and with no home folder. The short ones take turns."""

    def run(*arguments):
        return seconds(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True, env=environment)

    environment = os.environ | {"HOME": os.devnull}
    commands = {
        "Importing NumPy": ("-c", "import numpy"),
        "`eliteness --help`": ("-m", "eliteness", "--help"),
        "`eliteness search`, saved index": ("-m", "eliteness", "search", index, "--", query),
        "A program that indexes two texts and searches them": ("-c", TWO_TEXTS),
    }
    rounds = [[run(*arguments) for arguments in commands.values()] for _ in range(COMMAND_RUNS)]
    with tempfile.TemporaryDirectory() as folder:
        building = run("-m", "eliteness", "index", Path(folder, "index"), corpus)
    medians = map(median, zip(*rounds, strict=True))
    return {**dict(zip(commands, medians, strict=True)), "`eliteness index`, from the file": building}
