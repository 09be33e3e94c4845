"""Sharing a list of queries among threads, a batch at a time."""

import threading
import time
from collections.abc import Callable
from itertools import chain
from typing import Any

from eliteness._util.cancellation import checkpoint, has_deadline
from eliteness._util.workers import workers
from eliteness.results.hits import Hits

_MIN_BATCH_SIZE = 8
_CHARACTERS_BETWEEN_CHECKPOINTS = 1000
# The first batch is about this share of all, and shows whether the rest will take long enough to be worth threads.
_FIRST_SHARE, _WORTH_THREADS_SECONDS = 32, 0.003


def search_in_batches(
    search: Callable[[list[Any]], list[Hits]], queries: list[Any], batch_size: int, threads: int,
    advance: Callable[[int], object],
) -> list[Hits]:  # fmt: skip
    """Return each query's hits. Batches shrink toward the end, so that the threads finish together."""
    found: dict[int, list[Hits]] = {}
    if has_deadline():  # A batch cannot be interrupted, so long queries go a few at a time.
        batch_size = min(
            batch_size, max(_CHARACTERS_BETWEEN_CHECKPOINTS // max([1, *map(len, filter(None, queries))]), 1)
        )
    taken, lock = 0, threading.Lock()

    def search_next(share: int) -> int:
        nonlocal taken
        with lock:
            first = taken
            taken = end = first + min(max((len(queries) - first) // share, _MIN_BATCH_SIZE), batch_size)
        checkpoint()
        if batch := queries[first:end]:
            found[first] = search(batch)
            advance(len(batch))
        return len(batch)

    def work() -> None:
        nonlocal taken
        try:
            while search_next(2 * threads - 1):
                pass
        finally:
            with lock:  # This lets an error stop the other threads.
                taken = len(queries)

    if threads > 1:
        start, done = time.perf_counter(), search_next(_FIRST_SHARE)
        if (time.perf_counter() - start) * (len(queries) - done) <= _WORTH_THREADS_SECONDS * done:
            threads = 1
        threads = min(threads, 1 + (len(queries) - done) // _MIN_BATCH_SIZE)
    with workers(threads) as pool:
        others = [pool.submit(work) for _ in range(threads - 1)]
        work()
        for other in others:
            other.result()
    return list(chain.from_iterable(map(found.__getitem__, sorted(found))))


def with_the_rest(
    queries: list[str], found: list[Hits | None], search: Callable[[list[str]], list[Hits]]
) -> list[Hits]:
    """Return each query's hits, after searching in one batch for those that have none yet."""
    others = [query for query, hits in zip(queries, found, strict=True) if hits is None]
    other_hits = iter(search(others) if others else ())
    return [next(other_hits) if hits is None else hits for hits in found]
