"""The files of an index's folder: how they are named, which manifest is the newest, and which can be removed."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from eliteness.errors import StorageError
from eliteness.storage import shards
from eliteness.storage.arrays import ArrayFile, Arrays
from eliteness.storage.files import Folder
from eliteness.storage.manifest import DATA_NAME, DATA_STEM, MANIFEST_NAME, Manifest, manifest_name

_LOCK_NAME = "write.lock"
# Windows gives this error for a path that cannot be a folder's, such as one with a wildcard.
_WINDOWS_INVALID_NAME = 123
_PENDING_NAME = re.compile(rf"{DATA_STEM}\.pending")
_DATA_NAME = re.compile(rf"{DATA_NAME}|{_PENDING_NAME.pattern}")

# File managers and version control leave these in folders that their owners see as empty.
_CLUTTER = re.compile(
    r"\.DS_Store|\._.*|\.localized|\.directory|Thumbs\.db|desktop\.ini|lost\+found|\.(git)?keep|\.gitignore", re.I
)


class Directory:
    """The folder of an index or of one of its shards. It knows the kinds of file, and `Folder` does the I/O."""

    def __init__(self, path: Path, folder: Folder | None = None) -> None:
        self.path, self.folder = path, folder or Folder(path)

    def of_shard(self, shard: int | None) -> "Directory":
        return self if shard is None else Directory(self.path / shards.prefix_of(shard))

    @contextmanager
    def translating_errors(self, verb: str) -> Iterator[None]:
        """Turn an `OSError` in the block into a `StorageError` that names the index."""
        try:
            yield
        except OSError as error:
            raise StorageError(f"cannot {verb} the index at {self.path}: {error.strerror or error}") from error

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the write lock."""
        with ExitStack() as stack:
            with self.translating_errors("write"):
                stack.enter_context(self.folder.locked(_LOCK_NAME, self.path))
            yield

    def newest_generation(self) -> int | None:
        try:
            names = self.folder.names()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            if getattr(error, "winerror", None) == _WINDOWS_INVALID_NAME:
                return None
            raise
        return max((int(match[1]) for match in map(MANIFEST_NAME.fullmatch, names) if match), default=None)

    def manifest(self, generation: int) -> Manifest:
        return self.read_manifest(manifest_name(generation))

    def read_manifest(self, name: str) -> Manifest:
        return Manifest.decode(str(self.path / name), self.folder.read(name)[:])

    def arrays(self, name: str) -> ArrayFile:
        return ArrayFile(self.path / name, self.folder.read(name))

    def write(self, arrays: Arrays, generation: int, kind: str, shard: int | None = None) -> str:
        """Write a new data file, and return its path relative to this folder."""
        name, folder = _new_name(generation, kind), self.of_shard(shard).folder
        with self.translating_errors("write"):
            if shard is not None:
                folder.make()
            folder.write(name, arrays.file_chunks(name))
            if shard is not None:
                folder.sync()
        return shards.prefix_of(shard) + name

    def publish(self, name: str, manifest: Manifest, generation: int) -> None:
        with self.translating_errors("write"):
            self.folder.publish(name, manifest.encode(), _new_name(generation, "pending"))

    def remove_unused(self) -> None:
        """Remove the files that the newest commit does not name, and bring the shards' manifests up to date."""
        if (generation := self.newest_generation()) is not None:
            manifest = self.manifest(generation)
            used = {name for files in manifest.segments for name in (files.segment, files.deletions)}
            for shard in range(manifest.shards):
                self.of_shard(shard)._update_shard(shards.shard_manifest(manifest, shard), generation)
            receipted = self._receipted_files() if manifest.is_shard else ()
            self.remove_all_but({manifest_name(generation), manifest.ledger, *manifest.registry, *used, *receipted})

    def _update_shard(self, manifest: Manifest, generation: int) -> None:
        """Make this shard's manifest match a commit of the whole index."""
        self.folder.make()
        if (newest := self.newest_generation()) is None or self.manifest(newest) != manifest:
            self.publish(manifest_name(generation), manifest, generation)
        self.remove_unused()

    def remove_all_but(self, used: set[str | None]) -> None:
        names = self.folder.names()
        if unused := {name for name in names if _DATA_NAME.fullmatch(name) or MANIFEST_NAME.fullmatch(name)} - used:
            self.folder.sync()  # An older commit may go only once the newest is certain to outlive a crash.
        for name in sorted(unused):
            with suppress(OSError):  # Windows keeps a mapped file; a later commit removes it.
                self.folder.remove(name)

    def segment_files(self, shard_count: int, generation: int) -> set[str]:
        """Return the segment files written up to a generation, which leaves out those of a later writer."""
        return {
            shards.prefix_of(shard) + name
            for shard in (None, *range(shard_count))
            for name in self.of_shard(shard).folder.names()
            if _DATA_NAME.fullmatch(name) and name.endswith(".segment") and int(name.partition("-")[0]) <= generation
        }

    def _receipted_files(self) -> set[str]:
        """Return the names of this shard's receipts and of their segments, which a resumed build reuses."""
        names = set()
        for name in filter(shards.RECEIPT_NAME.fullmatch, self.folder.names()):
            with suppress(StorageError):
                names |= {name, *(files.segment.rpartition("/")[2] for files in self.read_manifest(name).segments)}
        return names

    def remove_receipts(self) -> None:
        for name in filter(shards.RECEIPT_NAME.fullmatch, self.folder.names() if self.path.exists() else ()):
            self.folder.remove(name)

    def clear(self) -> None:
        """Remove the index's files, except those from which a sharded build can resume."""
        self.remove_all_but(set())
        for name in filter(self._is_unfinished_shard, self.folder.names()):
            shard = Directory(self.path / name)
            shard.remove_all_but({*shard._receipted_files()})
            if not shard.folder.names():
                shard.path.rmdir()
        self.folder.remove(_LOCK_NAME)

    def refuse_if_occupied(self) -> None:
        """Raise `StorageError` unless the folder is empty, apart from clutter and the remains of a failed build."""
        if self.newest_generation() is not None:
            raise StorageError(f"there is already an index at {self.path}: open it, or choose another path")
        names = [name for name in self.folder.names() if not _CLUTTER.fullmatch(name)]
        unfinished = [name for name in names if self._is_unfinished_shard(name)]
        leftover = _DATA_NAME if unfinished else _PENDING_NAME
        others = [name for name in names if name not in (_LOCK_NAME, *unfinished) and not leftover.fullmatch(name)]
        if others:
            raise StorageError(f"{self.path} holds other files, such as {min(others)}: choose an empty folder")

    def _is_unfinished_shard(self, name: str) -> bool:
        if not shards.SHARD_NAME.fullmatch(name):
            return False
        names = Folder(self.path / name).names()
        return all(_DATA_NAME.fullmatch(file) or shards.RECEIPT_NAME.fullmatch(file) for file in names)


def _new_name(generation: int, kind: str) -> str:
    # The random part keeps clear of what a failed writer left, and of an earlier index at the same path.
    return f"{generation}-{os.urandom(4).hex()}.{kind}"
