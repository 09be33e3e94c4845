"""A lock file that behaves alike in every supported release of filelock."""

import inspect
import os
from pathlib import Path
from typing import Any

import filelock

# Newer releases would otherwise fall back to a marker file, which stays locked after a crash.
_HAS_FALLBACK = "fallback_to_soft" in inspect.signature(filelock.FileLock.__init__).parameters
_OPTIONS: dict[str, Any] = {"fallback_to_soft": False} if _HAS_FALLBACK else {}


class _LockOfOneProcess(filelock.FileLock):
    """In older releases, a forked child unlocks its parent's file when it releases its copy of the lock, or exits."""

    owner: int | None = None

    def release(self, force: bool = False) -> None:
        if self.owner == os.getpid():
            super().release(force)


def lock_file(path: Path) -> filelock.BaseFileLock:
    """Return a lock that any thread of this process can release, and that a forked child cannot."""
    lock = _LockOfOneProcess(path, thread_local=False, **_OPTIONS)
    lock.owner = os.getpid()
    return lock
