"""Where an index is kept, in memory or in a folder, and how its snapshots are loaded and committed."""

import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote_to_bytes

import msgspec
import numpy as np

from eliteness._util.arguments import path_text
from eliteness.analysis.config import Functions
from eliteness.errors import DamagedIndexError, IndexNotFoundError, StorageError
from eliteness.storage import format_1, shards
from eliteness.storage.arrays import Arrays
from eliteness.storage.directory import Directory
from eliteness.storage.files import MAP_FROM_BYTES, Folder
from eliteness.storage.manifest import FORMAT, Manifest, SegmentFiles, manifest_name
from eliteness.storage.registry import Layer, Registry
from eliteness.storage.segment import Segment, SegmentReader
from eliteness.storage.snapshot import MANIFEST_FIELDS, Snapshot

# A smaller segment stays in memory until its commit, since it may well be merged before that.
_SPILL_BYTES = 2**24


class MemoryStore:
    """The store of an index in memory, which has nothing to load or write. It also defines the interface."""

    def writing(self, current: Snapshot) -> AbstractContextManager[Snapshot]:
        """Exclude other writers for the length of a block, and give the newest snapshot."""
        return nullcontext(current)

    def has_changed(self, current: Snapshot) -> bool:
        """Return whether there may be a commit other than `current`."""
        return False

    def load(self, current: Snapshot) -> Snapshot:
        return current

    def spill(self, leaf: SegmentReader, generation: int) -> SegmentReader:
        """Move a new segment out of memory, if it is large."""
        return leaf

    def commit(self, snapshot: Snapshot) -> Snapshot:
        """Make a snapshot durable, and return it with the names of its files."""
        return snapshot

    def purge(self, snapshot: Snapshot) -> None:
        """Remove every segment file that a committed snapshot has superseded."""


class FolderStore(MemoryStore):
    """The store of an index on disk."""

    def __init__(self, path: str | os.PathLike[str], folder: Folder | None = None) -> None:
        # The path is absolute, so that the index stays where it is when the process changes folder.
        self.path = Path(path_text("path", path)).absolute()
        self._files = Directory(self.path, folder)

    def holds_index(self) -> bool:
        with self._files.translating_errors("read"):
            return self._files.newest_generation() is not None

    def create(self, snapshot: Snapshot) -> Snapshot:
        """Commit a copy of a snapshot as a new index."""
        for leaf in snapshot.leaves:
            leaf.segment.arrays.verify()
        snapshot = snapshot.detached(os.path.realpath(self.path) if snapshot.registry.layers else "")
        self.begin()
        with self._files.locked(), self._files.translating_errors("create"):
            self._files.refuse_if_occupied()
            try:
                snapshot = self.commit(snapshot)
                if snapshot.shards:
                    self._files.remove_unused()
                return snapshot
            except BaseException:
                with suppress(OSError):
                    if self._files.newest_generation() is None:
                        self._files.remove_all_but(set())
                raise

    def begin(self) -> None:
        """Prepare the folder for an index that appears with its first commit. A failed build may have left shards."""
        with self._files.translating_errors("create"):
            self._files.folder.make()
            self._files.refuse_if_occupied()

    def abandon(self) -> None:
        """Undo `begin` or `create`, unless documents have been committed. A sharded build can still resume."""
        with self._files.locked(), self._files.translating_errors("remove"):
            newest = self._files.newest_generation()
            if newest is None or (newest == 1 and not self._files.manifest(newest).shards):
                self._files.clear()

    def has_changed(self, current: Snapshot) -> bool:
        """Compare only names. Data files have random ones, so the same names mean the same commit."""
        with self._files.translating_errors("read"):
            names = set(self._files.folder.names()) if self.path.is_dir() else set()
        expected = {manifest_name(current.generation), *(leaf.file for leaf in current.leaves)}
        return not current.leaves or not expected <= names or sum(name.startswith("manifest-") for name in names) > 1

    def load(self, current: Snapshot | None = None) -> Snapshot:
        """Return the newest commit. It reuses the files that `current` has open, and is `current` if nothing is new."""
        with self._files.translating_errors("read"):
            while (generation := self._files.newest_generation()) is not None:
                try:
                    return self._load(generation, current)
                except FileNotFoundError as error:
                    # A writer may have committed and cleaned up since the folder was listed.
                    if self._files.newest_generation() == generation:
                        raise DamagedIndexError.of(error.filename, "it is missing") from None
                except PermissionError:
                    # Windows raises this instead while a file is being removed.
                    if self._files.newest_generation() == generation:
                        raise
        raise IndexNotFoundError(f"there is no index at {self.path}")

    @contextmanager
    def writing(self, current: Snapshot) -> Iterator[Snapshot]:
        if current.is_shard:
            raise StorageError(f"{self.path} is a shard: change it through the index that it is part of")
        with self._files.locked():
            snapshot = current if not current.generation and not self.holds_index() else self.load(current)
            if msgspec.structs.replace(snapshot.settings, signature=current.settings.signature) != current.settings:
                raise StorageError(f"{self.path} now holds another index: open it again")
            process = os.getpid()
            try:
                yield snapshot
            finally:
                # The folder, not this process, knows whether a commit that raised went through.
                with suppress(OSError, StorageError):
                    if os.getpid() == process:  # A forked child would remove files that its parent is about to commit.
                        self._files.remove_unused()

    def purge(self, snapshot: Snapshot) -> None:
        # Windows cannot remove a mapped file, and this process unmaps its old segments only after the commit.
        with self._files.translating_errors("compact"):
            found = self._files.segment_files(snapshot.shards, snapshot.generation) if snapshot.generation else set()
        if stale := found - {str(leaf.file) for leaf in snapshot.leaves}:
            gc.collect()
        for name in sorted(stale):
            try:
                with suppress(FileNotFoundError):
                    self._files.folder.remove(name)
            except OSError as error:
                raise StorageError(
                    f"the index is compacted, but {self.path / name} may still hold deleted text, and cannot be "
                    f"removed ({error.strerror}): refresh its readers, drop their hits, and compact again"
                ) from error

    def spill(self, leaf: SegmentReader, generation: int) -> SegmentReader:
        return leaf if leaf.segment.arrays.size < _SPILL_BYTES else self.with_segment_file(leaf, generation)

    def with_segment_file(self, leaf: SegmentReader, generation: int) -> SegmentReader:
        """Write a segment's file, and return a reader that names it and, if it is large, maps it."""
        segment, name = leaf.segment, self._files.write(leaf.segment.arrays, generation, "segment", leaf.shard)
        with self._files.translating_errors("read"):
            segment = segment if segment.arrays.size < MAP_FROM_BYTES else Segment(self._files.arrays(name))
        return SegmentReader(segment, leaf.deleted, name, shard=leaf.shard)

    def _with_files(self, leaf: SegmentReader, generation: int) -> SegmentReader:
        leaf = leaf if leaf.file else self.with_segment_file(leaf, generation)
        if leaf.deletions_file or not len(leaf.deleted):
            return leaf
        name = self._files.write(Arrays({"deleted": leaf.deleted}, {}), generation, "deletions", leaf.shard)
        return SegmentReader(leaf.segment, leaf.deleted, leaf.file, name, leaf.shard)

    def commit(self, snapshot: Snapshot) -> Snapshot:
        """Write the new files and then the manifest, so that all that the manifest names is durable before it is."""
        generation = snapshot.generation + 1
        leaves = tuple(self._with_files(leaf, generation) for leaf in snapshot.leaves)
        registry = snapshot.registry if snapshot.format == FORMAT else snapshot.registry.compacted()
        layers = (
            layer if layer.file else layer._replace(file=self._files.write(layer.encode(), generation, "registry"))
            for layer in registry.layers
        )
        registry = registry._replace(layers=tuple(layers))
        snapshot = replace(snapshot, leaves=leaves, generation=generation, registry=registry, format=FORMAT)
        self._files.publish(manifest_name(generation), snapshot.manifest(), generation)
        with suppress(OSError):  # Once a build is committed, it has nothing to resume.
            for shard in range(snapshot.shards):
                self._files.of_shard(shard).remove_receipts()
        return snapshot

    def write_receipt(self, shard: int, key: str, snapshot: Snapshot) -> None:
        """Record that the build task with that key is done, and which segments it wrote."""
        with self._files.translating_errors("write"):
            (directory := self._files.of_shard(shard)).folder.make()
        directory.publish(f"{key}.built", snapshot.manifest(), 0)

    def read_receipt(self, shard: int, key: str) -> list[SegmentReader] | None:
        """Return the segments of the build task with that key, or None if it has no sound receipt."""
        name = f"{shards.prefix_of(shard)}{key}.built"
        with suppress(OSError, DamagedIndexError):
            return [self._open_leaf(files, None) for files in self._files.read_manifest(name).segments]
        return None

    def _load(self, generation: int, current: Snapshot | None) -> Snapshot:
        manifest = self._files.manifest(generation)
        if current and current.generation == generation and current.manifest() == manifest:
            return current
        open_leaves = {leaf.file: leaf for leaf in current.leaves} if current else {}
        leaves = tuple(self._open_leaf(files, open_leaves.get(files.segment)) for files in manifest.segments)
        if any(leaf.shard is not None and leaf.shard >= manifest.shards for leaf in leaves):
            raise DamagedIndexError.of(self.path / manifest_name(generation), "it names a shard that it does not have")
        functions = current.functions if current else Functions()
        registry = self._open_registry(manifest, leaves, current)
        shared = {name: getattr(manifest, name) for name in MANIFEST_FIELDS}
        return Snapshot(leaves=leaves, generation=generation, registry=registry, functions=functions, **shared)

    def _open_registry(self, manifest: Manifest, leaves: Sequence[SegmentReader], current: Snapshot | None) -> Registry:
        if manifest.ledger:
            return Registry((format_1.Ledger(self._files.arrays(manifest.ledger), leaves).as_layer(manifest.ledger),))
        open_layers = {layer.file: layer for layer in current.registry.layers} if current else {}
        layers = (
            open_layers.get(name) or Layer.from_file(name, self._files.arrays(name)) for name in manifest.registry
        )
        return Registry(tuple(layers), os.fsdecode(unquote_to_bytes(manifest.index_path)), manifest.next_source)

    def _open_leaf(self, files: SegmentFiles, current: SegmentReader | None) -> SegmentReader:
        if current and current.deletions_file == files.deletions:
            return current
        segment = current.segment if current else Segment(self._files.arrays(files.segment))
        shard = shards.shard_of(files.segment)
        if not files.deletions:
            return SegmentReader(segment, file=files.segment, shard=shard)
        arrays = self._files.arrays(files.deletions)
        deleted = arrays.get("deleted", np.uint32)
        is_ascending = (deleted[1:] > deleted[:-1]).all()
        arrays.require(is_ascending and (deleted < segment.size).all(), "it names no such documents")
        arrays.verify()
        return SegmentReader(segment, deleted, files.segment, files.deletions, shard)
