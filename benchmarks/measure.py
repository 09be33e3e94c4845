"""The measurements. Each runs in a process of its own."""

import gc
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from benchmarks.engines import ENGINES
from benchmarks.workload import load_corpus

WARM_UP_DOCUMENTS = 1000
COMMAND_RUNS = 5


def isolated(function, *arguments):
    for pool in ("RAYON", "NUMBA", "OMP", "OPENBLAS"):
        os.environ[f"{pool}_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(1, get_context("spawn"), initializer=_confine) as process:
        return process.submit(function, *arguments).result()


def _confine():
    # Some engines index on a second thread whatever they are told, and some print as they work.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


def _megabytes(field: str) -> float:
    rows = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(rows[field].split()[0]) * 1024 / 1e6


def time_build(name: str, corpus: Path, path: Path, stored: bool) -> dict[str, float]:
    """From strings in memory to a saved index: seconds, peak memory beyond the input, and size."""
    engine = ENGINES[name]()
    ids, texts = load_corpus(corpus)
    before = _megabytes("VmRSS")
    shutil.rmtree(path, ignore_errors=True)
    engine.build(ids[:WARM_UP_DOCUMENTS], texts[:WARM_UP_DOCUMENTS], path, stored)
    shutil.rmtree(path)
    start = time.perf_counter()
    engine.build(ids, texts, path, stored)
    seconds = time.perf_counter() - start
    size = sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
    return {"seconds": seconds, "memory": _megabytes("VmHWM") - before, "disk": size / 1e6}


def time_search(name: str, variant: str, path: Path, query_sets: dict, depths: list[int]) -> dict:
    """Queries a second for each (query set, k)."""
    engine = ENGINES[name]()
    for file in filter(Path.is_file, path.rglob("*")):
        file.read_bytes()  # No engine is timed against the disk.
    search = engine.open(path, variant)
    rates = {}
    for label, (warm_up, timed) in query_sets.items():
        for k in depths:
            if engine.caches_terms:
                search = engine.open(path, variant)
            search(warm_up, k)
            gc.collect()
            start = time.perf_counter()
            results = search(timed, k)
            rates[label, k] = len(timed) / (time.perf_counter() - start)
            del results
    return rates


def time_commands(index: Path, corpus: Path, query: str) -> dict[str, float]:
    """Seconds for whole processes, on all cores."""

    def seconds(*arguments, **environment):
        start = time.perf_counter()
        command = [sys.executable, "-m", "eliteness", *arguments]
        subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
        return time.perf_counter() - start

    search = "search", index, "--", query
    with tempfile.TemporaryDirectory() as folder:
        return {
            "`eliteness --help`": median(seconds("--help") for _ in range(COMMAND_RUNS)),
            "`eliteness search`, saved index": median(seconds(*search) for _ in range(COMMAND_RUNS)),
            "The same, the first time ever": seconds(*search, NUMBA_CACHE_DIR=folder),
            "`eliteness index`, from the file": seconds("index", Path(folder, "index"), corpus),
        }
