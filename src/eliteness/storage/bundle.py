"""An index as a dict of its files' bytes, which is how one in memory is pickled. Later releases can then read it."""

from collections.abc import Iterable
from pathlib import Path

from eliteness.storage.files import Folder
from eliteness.storage.snapshot import Snapshot
from eliteness.storage.store import FolderStore

_NAME = "pickled index"


class _FolderInMemory(Folder):
    """Has just the operations of one commit and of one load."""

    def __init__(self, files: dict[str, bytes]) -> None:
        super().__init__(Path(_NAME))
        self._files = files

    def names(self) -> list[str]:
        return list(self._files)

    def read(self, name: str) -> bytes:
        return self._files[name]

    def write(self, name: str, chunks: Iterable[bytes | memoryview]) -> None:
        self._files[name] = b"".join(chunks)

    def publish(self, name: str, content: bytes, pending: str) -> None:
        self._files[name] = content


def pack(snapshot: Snapshot) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    FolderStore(_NAME, _FolderInMemory(files)).commit(snapshot.detached())
    return files


def unpack(files: dict[str, bytes]) -> Snapshot:
    return FolderStore(_NAME, _FolderInMemory(files)).load().detached()
