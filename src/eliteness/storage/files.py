"""Every file operation of an index, behind one object that tests can make fail."""

import errno
import mmap
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from eliteness._util.cancellation import wait_for
from eliteness.errors import IndexLockedError

LOCK_WAIT_SECONDS = 30.0
# A mapping holds a file descriptor, and an index can have more small files than a process has descriptors.
MAP_FROM_BYTES = 1 << 20
# Linux can cache a file that is written in aligned chunks of this size in huge pages, which are far cheaper to map.
_HUGE_PAGE = 1 << 21
_NOT_SUPPORTED = (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY)
# The thread that holds each lock file, by the id of its process and its real path.
_lock_holders: dict[tuple[int, str], threading.Thread] = {}


def lock_timeout_error(resource: object) -> IndexLockedError:
    return IndexLockedError(f"another writer has held {resource} for {LOCK_WAIT_SECONDS:g} s: try again later")


def deadlock_error(resource: object) -> IndexLockedError:
    return IndexLockedError(
        f"another writer has a transaction open on {resource}, and waiting here would keep it from ending: "
        "write from the task and the Index that opened it, or let the tasks take turns with a lock"
    )


def _sync_to_disk(descriptor: int) -> None:
    """Flush a file to the disk. On macOS, `fsync` stops at the drive's cache, and only F_FULLFSYNC goes further."""
    with suppress(ImportError, AttributeError):
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # type: ignore[attr-defined, unused-ignore]
            return
        except OSError as error:
            if error.errno not in _NOT_SUPPORTED:  # Network file systems do not have it.
                raise
    os.fsync(descriptor)


class Folder:
    """Durable operations on the files of one folder."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def make(self) -> None:
        created = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        self.path.mkdir(parents=True, exist_ok=True)
        for folder in created:
            Folder(folder.parent).sync()

    def names(self) -> list[str]:
        return [path.name for path in self.path.iterdir()]

    def read(self, name: str) -> bytes | mmap.mmap:
        """Return a file's content, memory-mapped if it is large."""
        with (self.path / name).open("rb") as file:
            if os.fstat(file.fileno()).st_size < MAP_FROM_BYTES:
                return file.read()
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def write(self, name: str, chunks: Iterable[bytes | memoryview]) -> None:
        """Write a new file through to the disk. Its name is durable only after `sync`."""
        with (self.path / name).open("xb", buffering=_HUGE_PAGE) as file:
            for chunk in chunks:
                remaining = memoryview(chunk).cast("B")
                while remaining:
                    written = file.write(remaining[: _HUGE_PAGE - file.tell() % _HUGE_PAGE])
                    remaining = remaining[written:]
                    if not file.tell() % _HUGE_PAGE:
                        file.flush()
            file.flush()
            _sync_to_disk(file.fileno())

    def publish(self, name: str, content: bytes, pending: str) -> None:
        """Create a file atomically, by way of the name `pending`, once the folder's other new files are durable."""
        self.write(pending, [content])
        self.sync()
        self.rename(pending, name)
        self.sync()

    @contextmanager
    def locked(self, name: str, resource: object) -> Iterator[None]:
        """Hold a lock file, which excludes other processes and threads. Errors name the `resource`."""
        # These are slow to import, and readers never need them.
        import filelock

        from eliteness.storage.lock_file import lock_file

        lock = lock_file(self.path / name)

        def attempt(seconds: float) -> bool:
            with suppress(filelock.Timeout):
                return bool(lock.acquire(seconds))
            return False

        key = os.getpid(), os.path.realpath(self.path / name)
        if _lock_holders.get(key) is threading.current_thread():
            raise deadlock_error(resource)
        if not wait_for(attempt, LOCK_WAIT_SECONDS):
            raise lock_timeout_error(resource)
        try:
            _lock_holders[key] = threading.current_thread()
            yield
        finally:
            del _lock_holders[key]
            lock.release()

    def rename(self, name: str, new_name: str) -> None:
        (self.path / name).replace(self.path / new_name)  # On Windows, `rename` refuses a name that exists.

    def remove(self, name: str) -> None:
        (self.path / name).unlink()

    def sync(self) -> None:
        """Make the creation, renaming and removal of the folder's files durable."""
        if os.name == "nt":  # Windows cannot open a folder.
            return
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            _sync_to_disk(descriptor)
        finally:
            os.close(descriptor)
