"""Every file operation of an index, behind one object that tests can make fail."""

import mmap
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from eliteness.errors import IndexLockedError

LOCK_WAIT_SECONDS = 30.0
# A mapping holds a file descriptor, and an index can have more small files than a process has descriptors.
MAP_FROM_BYTES = 1 << 20
# Linux can cache a file that is written in aligned pieces of this size in huge pages, which are far cheaper to map.
_HUGE_PAGE = 1 << 21


def still_locked(what: object) -> IndexLockedError:
    return IndexLockedError(f"another writer has held {what} for {LOCK_WAIT_SECONDS:g} s: try again later")


class Folder:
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
        with (self.path / name).open("rb") as file:
            if os.fstat(file.fileno()).st_size < MAP_FROM_BYTES:
                return file.read()
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def write(self, name: str, parts: Iterable[bytes | memoryview]) -> None:
        """Write a new file through to the disk. Its name is durable only after `sync`."""
        with (self.path / name).open("xb", buffering=_HUGE_PAGE) as file:
            for part in parts:
                remaining = memoryview(part).cast("B")
                while remaining:
                    written = file.write(remaining[: _HUGE_PAGE - file.tell() % _HUGE_PAGE])
                    remaining = remaining[written:]
                    if not file.tell() % _HUGE_PAGE:
                        file.flush()
            file.flush()
            os.fsync(file.fileno())

    def publish(self, name: str, content: bytes, pending: str) -> None:
        """The name gets all of the content or none, and only once the folder's other new files are durable."""
        self.write(pending, [content])
        self.sync()
        self.rename(pending, name)
        self.sync()

    @contextmanager
    def locked(self, name: str, what: object) -> Iterator[None]:
        """Exclude other processes and threads from `what`, by a lock file."""
        import filelock  # Slow to import, and readers never need it.

        lock = filelock.FileLock(self.path / name, thread_local=False, fallback_to_soft=False)
        try:
            lock.acquire(LOCK_WAIT_SECONDS)
        except filelock.Timeout:
            raise still_locked(what) from None
        try:
            yield
        finally:
            lock.release()

    def rename(self, name: str, new_name: str) -> None:
        (self.path / name).rename(self.path / new_name)

    def remove(self, name: str) -> None:
        (self.path / name).unlink()

    def sync(self) -> None:
        if os.name == "nt":  # Windows cannot open a folder.
            return
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
