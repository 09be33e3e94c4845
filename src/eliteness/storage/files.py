"""Every file operation of an index, behind one object that tests can make fail."""

import mmap
import os
from collections.abc import Iterable
from pathlib import Path

# A mapping holds a file descriptor, and an index can have more small files than a process has descriptors.
MAP_FROM_BYTES = 1 << 20
# Linux can cache a file that is written in aligned pieces of this size in huge pages, which are far cheaper to map.
_HUGE_PAGE = 1 << 21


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
