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
    """With one thread, work is done as it is submitted. Work that has not begun is dropped on the way out."""
    pool = ThreadPoolExecutor(threads, "eliteness") if threads > 1 else CALLING_THREAD
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
