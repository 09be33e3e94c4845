"""Threads that live for one call, so that none is left over to be lost in a fork."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

_Result = TypeVar("_Result")


class _CallingThread(Executor):
    def submit(self, fn: Callable[..., _Result], /, *args: Any, **kwargs: Any) -> Future[_Result]:
        future: Future[_Result] = Future()
        future.set_result(fn(*args, **kwargs))
        return future

    def map(self, fn: Callable[..., _Result], *iterables: Iterable[Any], **_: Any) -> Iterator[_Result]:
        return map(fn, *iterables)


CALLING_THREAD: Executor = _CallingThread()


@contextmanager
def workers(threads: int) -> Iterator[Executor]:
    """Give a thread pool, or with one thread, an executor that works inline. Pending work is dropped on exit."""
    pool = ThreadPoolExecutor(threads, "eliteness") if threads > 1 else CALLING_THREAD
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
