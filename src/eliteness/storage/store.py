"""Where an index's state lives, in memory or in a folder, and how one state becomes the next."""

import re
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace

import numpy as np

from eliteness.errors import DamagedIndexError, IndexLockedError, IndexNotFoundError, StorageError
from eliteness.storage.arrays import ArrayFile, Arrays
from eliteness.storage.files import Folder
from eliteness.storage.manifest import (
    DATA_STEM,
    MANIFEST_NAME,
    Manifest,
    SegmentFiles,
    Settings,
    decode_manifest,
    encode_manifest,
    manifest_name,
)
from eliteness.storage.segment import LiveSegment, Segment

LOCK_WAIT_SECONDS = 30.0
_LOCK_NAME = "write.lock"
_PENDING_NAME = re.compile(rf"{DATA_STEM}\.pending")
_DATA_NAME = re.compile(rf"{DATA_STEM}\.(segment|deletions|pending)")


@dataclass(frozen=True)
class State:
    settings: Settings
    parts: tuple[LiveSegment, ...] = ()
    next_number: int = 0
    generation: int = 0
    model: str = "bm25"


class MemoryStore:
    def writing(self, known: State) -> AbstractContextManager[State]:
        """Exclude other writers, and give the newest state."""
        return nullcontext(known)

    def keep(self, part: LiveSegment, generation: int) -> LiveSegment:
        """Put a new segment where it will live."""
        return part

    def commit(self, state: State) -> State:
        return state


class FolderStore(MemoryStore):
    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def holds_index(self) -> bool:
        with self._failures("read"):
            return self._newest_generation() is not None

    def create(self, settings: Settings) -> State:
        with self._failures("create"):
            self._folder.make()
            self._refuse_if_occupied()
        with self._lock(), self._failures("create"):
            self._refuse_if_occupied()
            return self.commit(State(settings))

    def remove_if_unused(self) -> None:
        """Undo `create`, unless something has been committed since."""
        with self._lock(), self._failures("remove"):
            if self._newest_generation() == 1:
                self._remove_all_but(set())
                self._folder.remove(_LOCK_NAME)

    def load(self, known: State | None = None) -> State:
        """The newest commit. Segments that `known` has open are kept as they are."""
        with self._failures("read"):
            while (generation := self._newest_generation()) is not None:
                try:
                    return self._load(generation, known)
                except FileNotFoundError as error:
                    # A writer may have committed and cleaned up since the folder was listed.
                    if self._newest_generation() == generation:
                        raise DamagedIndexError.of(error.filename, "it is missing") from None
        raise IndexNotFoundError(f"there is no index at {self._folder.path}")

    @contextmanager
    def writing(self, known: State) -> Iterator[State]:
        with self._lock():
            state = self.load(known)
            if state.settings != known.settings:
                raise StorageError(f"{self._folder.path} now holds another index: open it again")
            try:
                yield state
            finally:
                # The folder, not this process, knows whether a commit that raised went through.
                with suppress(OSError, StorageError):
                    self._remove_unused()

    def keep(self, part: LiveSegment, generation: int) -> LiveSegment:
        name = _new_name(generation, "segment")
        with self._failures("write"):
            self._folder.write(name, part.segment.arrays.file_parts())
            return LiveSegment(Segment(self._arrays(name)), part.deleted, name)

    def commit(self, state: State) -> State:
        """Everything that the manifest names is durable before the manifest takes its name."""
        state = replace(state, generation=state.generation + 1)
        with self._failures("write"):
            for part in state.parts:
                if len(part.deleted) and not part.deletions_file:
                    part.deletions_file = _new_name(state.generation, "deletions")
                    self._folder.write(part.deletions_file, Arrays({"deleted": part.deleted}, {}).file_parts())
            files = tuple(SegmentFiles(str(part.file), part.deletions_file) for part in state.parts)
            pending = _new_name(state.generation, "pending")
            manifest = Manifest(state.settings, state.next_number, files, state.model)
            self._folder.write(pending, [encode_manifest(manifest)])
            self._folder.sync()
            self._folder.rename(pending, manifest_name(state.generation))
            self._folder.sync()
        return state

    def _newest_generation(self) -> int | None:
        try:
            names = self._folder.names()
        except (FileNotFoundError, NotADirectoryError):
            return None
        return max((int(match[1]) for match in map(MANIFEST_NAME.fullmatch, names) if match), default=None)

    def _manifest(self, generation: int) -> Manifest:
        name = manifest_name(generation)
        return decode_manifest(str(self._folder.path / name), self._folder.read(name)[:])

    def _arrays(self, name: str) -> ArrayFile:
        return ArrayFile(str(self._folder.path / name), self._folder.read(name))

    def _load(self, generation: int, known: State | None) -> State:
        manifest = self._manifest(generation)
        open_parts = {part.file: part for part in known.parts} if known else {}
        parts = tuple(self._open_part(files, open_parts.get(files.segment)) for files in manifest.segments)
        return State(manifest.settings, parts, manifest.next_number, generation, manifest.model)

    def _open_part(self, files: SegmentFiles, known: LiveSegment | None) -> LiveSegment:
        if known and known.deletions_file == files.deletions:
            return known
        segment = known.segment if known else Segment(self._arrays(files.segment))
        if not files.deletions:
            return LiveSegment(segment, file=files.segment)
        arrays = self._arrays(files.deletions)
        deleted = arrays.get("deleted", np.uint32)
        arrays.require(
            (deleted < segment.size).all() and (deleted[1:] > deleted[:-1]).all(), "it names no such documents"
        )
        return LiveSegment(segment, deleted, files.segment, files.deletions)

    def _remove_unused(self) -> None:
        if (generation := self._newest_generation()) is not None:
            used = {name for files in self._manifest(generation).segments for name in (files.segment, files.deletions)}
            self._remove_all_but({manifest_name(generation), *used})

    def _remove_all_but(self, used: set[str | None]) -> None:
        unused = [name for name in self._folder.names() if name not in used and _is_ours(name)]
        if unused:
            self._folder.sync()  # An older commit may go only once the newest is certain to outlive a crash.
        for name in unused:
            with suppress(OSError):  # Windows keeps a mapped file; a later commit removes it.
                self._folder.remove(name)

    def _refuse_if_occupied(self) -> None:
        if self._newest_generation() is not None:
            raise StorageError(f"there is already an index at {self._folder.path}: open it, or choose another path")
        others = [name for name in self._folder.names() if name != _LOCK_NAME and not _PENDING_NAME.fullmatch(name)]
        if others:
            raise StorageError(f"{self._folder.path} holds other files, such as {min(others)}: choose an empty folder")

    @contextmanager
    def _lock(self) -> Iterator[None]:
        import filelock  # Slow to import, and readers never need it.

        lock = filelock.FileLock(self._folder.path / _LOCK_NAME, thread_local=False, fallback_to_soft=False)
        with self._failures("write"):
            try:
                lock.acquire(LOCK_WAIT_SECONDS)
            except filelock.Timeout:
                message = f"another writer has held {self._folder.path} for {LOCK_WAIT_SECONDS:g} s: try again later"
                raise IndexLockedError(message) from None
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _failures(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(f"cannot {verb} the index at {self._folder.path}: {error.strerror or error}") from error


def _new_name(generation: int, kind: str) -> str:
    # The random part keeps clear of what a failed writer left, and of an earlier index at the same path.
    return f"{generation}-{secrets.token_hex(4)}.{kind}"


def _is_ours(name: str) -> bool:
    return bool(_DATA_NAME.fullmatch(name) or MANIFEST_NAME.fullmatch(name))
