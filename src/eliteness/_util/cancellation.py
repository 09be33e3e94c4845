"""Stopping work that nobody waits for any more. Python cannot interrupt a thread, so long loops call `checkpoint`."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from eliteness.errors import ElitenessError

_SECONDS_BETWEEN_CHECKPOINTS = 0.1
_current: ContextVar["Deadline | None"] = ContextVar("deadline", default=None)


class DeadlineError(ElitenessError):
    """The work ran past its deadline, or was cancelled."""


class Deadline:
    """A limit on the time of one task, which another thread can also cancel."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._seconds, self.end, self._is_cancelled = seconds, math.inf, False

    def cancel(self) -> None:
        self._is_cancelled = True

    @contextmanager
    def running(self) -> Iterator[None]:
        """Start the clock, and apply it to the checkpoints that this block reaches."""
        self.end, token = time.monotonic() + self._seconds, _current.set(self)
        try:
            self.check()
            yield
        finally:
            _current.reset(token)

    def check(self) -> None:
        if self._is_cancelled:
            raise DeadlineError("the request was cancelled")
        if time.monotonic() > self.end:
            raise DeadlineError(f"a request may take at most {self._seconds:g} s: ask for less at a time")


def has_deadline() -> bool:
    return _current.get() is not None


def checkpoint() -> None:
    """Raise `DeadlineError` if the calling work has a deadline that has passed."""
    if deadline := _current.get():
        deadline.check()


@contextmanager
def off_the_clock() -> Iterator[None]:
    """Leave a block's time out of the deadline, for work that is done once for all callers, such as compiling."""
    start = time.monotonic()
    try:
        yield
    finally:
        if deadline := _current.get():
            deadline.end += time.monotonic() - start


def wait_for(attempt: Callable[[float], bool], seconds: float) -> bool:
    """Repeat an attempt that takes a timeout, with checkpoints between, and return whether it succeeded in time."""
    end = time.monotonic() + seconds
    while not attempt(min(seconds, _SECONDS_BETWEEN_CHECKPOINTS)):
        checkpoint()
        if time.monotonic() >= end:
            return False
    return True
