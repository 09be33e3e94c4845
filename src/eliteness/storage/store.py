"""Where an index's state lives, in memory or in a folder, and how one state becomes the next."""

import re
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from eliteness.analysis.analyzer import Analyzer, analyzer_for
from eliteness.analysis.recipe import Functions
from eliteness.errors import DamagedIndexError, IndexLockedError, IndexNotFoundError, StemmerChangedError, StorageError
from eliteness.storage import shards
from eliteness.storage.arrays import ArrayFile, Arrays
from eliteness.storage.files import MAP_FROM_BYTES, Folder
from eliteness.storage.ledger import Ledger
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
# A smaller segment stays in memory until its commit, since it may well be merged before that.
_SPILL_BYTES = 2**24
_LOCK_NAME = "write.lock"
_PENDING_NAME = re.compile(rf"{DATA_STEM}\.pending")
_DATA_NAME = re.compile(rf"{DATA_STEM}\.(segment|deletions|ledger|pending)")


@dataclass(frozen=True)
class State:
    settings: Settings
    parts: tuple[LiveSegment, ...] = ()
    next_number: int = 0
    generation: int = 0
    model: str = "bm25"
    ledger: Ledger = Ledger()  # noqa: RUF009 (it is immutable)
    functions: Functions = Functions()  # noqa: RUF009
    shards: int = 0
    is_shard: bool = False

    def analyzer(self) -> Analyzer:
        analyzer, settings = analyzer_for(self.settings.analysis, self.functions), self.settings
        if analyzer.signature != settings.signature:
            cure = "compact it, which analyses the documents again" if settings.store else "build it again"
            raise StemmerChangedError(
                f"the index has the terms of {settings.signature}, but now gets those of {analyzer.signature}, "
                f"so words could be missed: go back to the first, or {cure}"
            )
        return analyzer


def still_locked(what: object) -> IndexLockedError:
    return IndexLockedError(f"another writer has held {what} for {LOCK_WAIT_SECONDS:g} s: try again later")


class MemoryStore:
    def writing(self, known: State) -> AbstractContextManager[State]:
        """Exclude other writers, and give the newest state."""
        return nullcontext(known)

    def has_changed(self, known: State) -> bool:
        return False

    def load(self, known: State) -> State:
        return known

    def spill(self, part: LiveSegment, generation: int) -> LiveSegment:
        """Move a new segment out of memory, if it is large."""
        return part

    def commit(self, state: State) -> State:
        return state


class FolderStore(MemoryStore):
    def __init__(self, folder: Folder) -> None:
        self._folder, self.path = folder, folder.path

    def holds_index(self) -> bool:
        with self._failures("read"):
            return self._newest_generation() is not None

    def create(self, state: State) -> State:
        """Make a new index that holds a copy of the state."""
        parts = tuple(LiveSegment(part.segment, part.deleted, shard=part.shard) for part in state.parts)
        for part in parts:
            part.segment.arrays.verify()
        ledger = Ledger.of(state.ledger.entries())
        with self._failures("create"):
            self._folder.make()
            self._refuse_if_occupied()
        with self._lock(), self._failures("create"):
            self._refuse_if_occupied()
            try:
                state = self.commit(replace(state, parts=parts, generation=0, ledger=ledger, is_shard=False))
                if state.shards:
                    self._remove_unused()
                return state
            except BaseException:
                with suppress(OSError):
                    if self._newest_generation() is None:
                        self._remove_all_but(set())
                raise

    def begin(self) -> None:
        """Make room for an index that appears with its first commit. A failed attempt may have left shards."""
        with self._failures("create"):
            self._folder.make()
            self._refuse_if_occupied()

    def abandon(self) -> None:
        """Undo `begin` or `create`, unless documents have been committed. What a sharded build can take up stays."""
        with self._lock(), self._failures("remove"):
            newest = self._newest_generation()
            if newest is None or (newest == 1 and not self._manifest(newest).shards):
                self._remove_all_but(set())
                for name in filter(self._is_begun_shard, self._folder.names()):
                    folder = type(self._folder)(self.path / name)
                    FolderStore(folder)._remove_all_but({*shards.receipted(folder)})
                    if not folder.names():
                        folder.path.rmdir()
                self._folder.remove(_LOCK_NAME)

    def has_changed(self, known: State) -> bool:
        """Without opening a file. Data files have random names, so the same names are the same commit."""
        with self._failures("read"):
            names = set(self._folder.names()) if self._folder.path.is_dir() else set()
        own = {manifest_name(known.generation), *(part.file for part in known.parts)}
        return not known.parts or not own <= names or sum(name.startswith("manifest-") for name in names) > 1

    def load(self, known: State | None = None) -> State:
        """The newest commit. What `known` has open is kept as it is, and so is `known` if nothing is new."""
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
        if known.is_shard:
            raise StorageError(f"{self.path} is a shard: change it through the index that it is part of")
        with self._lock():
            state = known if not known.generation and not self.holds_index() else self.load(known)
            if msgspec.structs.replace(state.settings, signature=known.settings.signature) != known.settings:
                raise StorageError(f"{self._folder.path} now holds another index: open it again")
            try:
                yield state
            finally:
                # The folder, not this process, knows whether a commit that raised went through.
                with suppress(OSError, StorageError):
                    self._remove_unused()

    def spill(self, part: LiveSegment, generation: int) -> LiveSegment:
        return part if part.segment.arrays.size < _SPILL_BYTES else self.with_segment_file(part, generation)

    def _write(self, arrays: Arrays, generation: int, kind: str, shard: int | None = None) -> str:
        name, folder = _new_name(generation, kind), self._folder_of(shard)
        with self._failures("write"):
            if shard is not None:
                folder.make()
            folder.write(name, arrays.file_parts(name))
            if shard is not None:
                folder.sync()
        return shards.prefix_of(shard) + name

    def _folder_of(self, shard: int | None) -> Folder:
        return self._folder if shard is None else type(self._folder)(self.path / shards.prefix_of(shard))

    def with_segment_file(self, part: LiveSegment, generation: int) -> LiveSegment:
        segment, name = part.segment, self._write(part.segment.arrays, generation, "segment", part.shard)
        with self._failures("read"):
            segment = segment if segment.arrays.size < MAP_FROM_BYTES else Segment(self._arrays(name))
        return LiveSegment(segment, part.deleted, name, shard=part.shard)

    def _with_files(self, part: LiveSegment, generation: int) -> LiveSegment:
        part = part if part.file else self.with_segment_file(part, generation)
        if part.deletions_file or not len(part.deleted):
            return part
        name = self._write(Arrays({"deleted": part.deleted}, {}), generation, "deletions", part.shard)
        return LiveSegment(part.segment, part.deleted, part.file, name, part.shard)

    def commit(self, state: State) -> State:
        """Everything that the manifest names is durable before the manifest takes its name."""
        generation, ledger = state.generation + 1, state.ledger
        parts = tuple(self._with_files(part, generation) for part in state.parts)
        if ledger.arrays and not ledger.file:
            ledger = Ledger(ledger.arrays, self._write(ledger.arrays, generation, "ledger"))
        state = replace(state, parts=parts, generation=generation, ledger=ledger)
        self._publish(manifest_name(generation), _manifest_of(state), generation)
        with suppress(OSError):  # What the build has not used is of no more use.
            for folder in map(self._folder_of, range(state.shards)):
                for name in filter(shards.RECEIPT_NAME.fullmatch, folder.names() if folder.path.exists() else ()):
                    folder.remove(name)
        return state

    def _publish(self, name: str, manifest: Manifest, generation: int) -> None:
        with self._failures("write"):
            self._folder.write(pending := _new_name(generation, "pending"), [encode_manifest(manifest)])
            self._folder.sync()
            self._folder.rename(pending, name)
            self._folder.sync()

    def write_receipt(self, shard: int, key: str, state: State) -> None:
        """Note that some work is done, and which segments it made."""
        with self._failures("write"):
            (folder := self._folder_of(shard)).make()
        FolderStore(folder)._publish(f"{key}.built", _manifest_of(state), 0)

    def built(self, shard: int, key: str) -> list[LiveSegment] | None:
        """The segments of that work, if it is done."""
        name = f"{shards.prefix_of(shard)}{key}.built"
        with suppress(OSError, DamagedIndexError):
            return [
                self._open_part(files, None) for files in decode_manifest(name, self._folder.read(name)[:]).segments
            ]
        return None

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
        return ArrayFile(self._folder.path / name, self._folder.read(name))

    def _load(self, generation: int, known: State | None) -> State:
        manifest = self._manifest(generation)
        if known and known.generation == generation and _manifest_of(known) == manifest:
            return known
        open_parts = {part.file: part for part in known.parts} if known else {}
        parts = tuple(self._open_part(files, open_parts.get(files.segment)) for files in manifest.segments)
        if any(part.shard is not None and part.shard >= manifest.shards for part in parts):
            raise DamagedIndexError.of(self.path / manifest_name(generation), "it names a shard that it does not have")
        ledger = Ledger(self._arrays(manifest.ledger), manifest.ledger) if manifest.ledger else Ledger()
        functions = known.functions if known else Functions()
        return State(
            manifest.settings,
            parts,
            manifest.next_number,
            generation,
            manifest.model,
            ledger,
            functions,
            manifest.shards,
            manifest.is_shard,
        )

    def _open_part(self, files: SegmentFiles, known: LiveSegment | None) -> LiveSegment:
        if known and known.deletions_file == files.deletions:
            return known
        segment = known.segment if known else Segment(self._arrays(files.segment))
        if not files.deletions:
            return LiveSegment(segment, file=files.segment, shard=shards.shard_of(files.segment))
        arrays = self._arrays(files.deletions)
        deleted = arrays.get("deleted", np.uint32)
        arrays.require(
            (deleted < segment.size).all() and (deleted[1:] > deleted[:-1]).all(), "it names no such documents"
        )
        arrays.verify()
        return LiveSegment(segment, deleted, files.segment, files.deletions, shards.shard_of(files.segment))

    def _remove_unused(self) -> None:
        if (generation := self._newest_generation()) is not None:
            manifest = self._manifest(generation)
            used = {name for files in manifest.segments for name in (files.segment, files.deletions)}
            for shard in range(manifest.shards):
                FolderStore(self._folder_of(shard))._follow(shards.own_manifest(manifest, shard), generation)
            receipted = shards.receipted(self._folder) if manifest.is_shard else ()
            self._remove_all_but({manifest_name(generation), manifest.ledger, *used, *receipted})

    def _follow(self, manifest: Manifest, generation: int) -> None:
        """As a shard, catch up with a commit of the whole index."""
        self._folder.make()
        if (newest := self._newest_generation()) is None or self._manifest(newest) != manifest:
            self._publish(manifest_name(generation), manifest, generation)
        self._remove_unused()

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
        names = self._folder.names()
        begun = [name for name in names if self._is_begun_shard(name)]
        left_over = _DATA_NAME if begun else _PENDING_NAME
        others = [name for name in names if name not in (_LOCK_NAME, *begun) and not left_over.fullmatch(name)]
        if others:
            raise StorageError(f"{self._folder.path} holds other files, such as {min(others)}: choose an empty folder")

    def _is_begun_shard(self, name: str) -> bool:
        if not shards.SHARD_NAME.fullmatch(name):
            return False
        names = type(self._folder)(self.path / name).names()
        return all(_DATA_NAME.fullmatch(own) or shards.RECEIPT_NAME.fullmatch(own) for own in names)

    @contextmanager
    def _lock(self) -> Iterator[None]:
        import filelock  # Slow to import, and readers never need it.

        lock = filelock.FileLock(self._folder.path / _LOCK_NAME, thread_local=False, fallback_to_soft=False)
        with self._failures("write"):
            try:
                lock.acquire(LOCK_WAIT_SECONDS)
            except filelock.Timeout:
                raise still_locked(self._folder.path) from None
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


def _manifest_of(state: State) -> Manifest:
    files = tuple(SegmentFiles(str(part.file), part.deletions_file) for part in state.parts)
    return Manifest(
        state.settings, state.next_number, files, state.model, state.ledger.file, state.shards, state.is_shard
    )


def _new_name(generation: int, kind: str) -> str:
    # The random part keeps clear of what a failed writer left, and of an earlier index at the same path.
    return f"{generation}-{secrets.token_hex(4)}.{kind}"


def _is_ours(name: str) -> bool:
    return bool(_DATA_NAME.fullmatch(name) or MANIFEST_NAME.fullmatch(name))
