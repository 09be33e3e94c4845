"""Locks that survive a fork. A child has only the thread that forked, so an ordinary lock may stay taken for ever."""

import os
import threading

no_fork = threading.RLock()
"""Guards a change that a child must not inherit half done. A fork waits for it, so it must not guard users' code."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=no_fork.acquire, after_in_parent=no_fork.release, after_in_child=no_fork.release)


class ProcessLock:
    """Gives each process a lock of its own."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.Lock] = {}

    def __call__(self) -> threading.Lock:
        return self._locks.get(os.getpid()) or self._locks.setdefault(os.getpid(), threading.Lock())
