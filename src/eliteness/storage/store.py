"""Where an index's state lives, in memory or in a folder, and how one state becomes the next."""

import gc
import os
from collections.abc import Iterator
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
from eliteness.storage.snapshot import Snapshot

# A smaller segment stays in memory until its commit, since it may well be merged before that.
_SPILL_BYTES = 2**24


class MemoryStore:
    def writing(self, known: Snapshot) -> AbstractContextManager[Snapshot]:
        """Exclude other writers, and give the newest state."""
        return nullcontext(known)

    def has_changed(self, known: Snapshot) -> bool:
        return False

    def load(self, known: Snapshot) -> Snapshot:
        return known

    def spill(self, leaf: SegmentReader, generation: int) -> SegmentReader:
        """Move a new segment out of memory, if it is large."""
        return leaf

    def commit(self, snapshot: Snapshot) -> Snapshot:
        return snapshot

    def purge(self, snapshot: Snapshot) -> None:
        """Make sure that no file is left of the segments that came before a committed state."""


class FolderStore(MemoryStore):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        # Absolute, so that the index stays where it is when the process changes folder.
        self.path = Path(path_text("path", path)).absolute()
        self._files = Directory(Folder(self.path))

    def holds_index(self) -> bool:
        with self._files.failures("read"):
            return self._files.newest_generation() is not None

    def create(self, snapshot: Snapshot) -> Snapshot:
        """Make a new index that holds a copy of the state."""
        leaves = tuple(SegmentReader(leaf.segment, leaf.deleted, shard=leaf.shard) for leaf in snapshot.leaves)
        for leaf in leaves:
            leaf.segment.arrays.verify()
        registry = snapshot.registry.compacted()._replace(
            home=os.path.realpath(self.path) * bool(snapshot.registry.layers)
        )
        self.begin()
        with self._files.locked(), self._files.failures("create"):
            self._files.refuse_if_occupied()
            try:
                snapshot = self.commit(
                    replace(snapshot, leaves=leaves, generation=0, registry=registry, is_shard=False)
                )
                if snapshot.shards:
                    self._files.remove_unused()
                return snapshot
            except BaseException:
                with suppress(OSError):
                    if self._files.newest_generation() is None:
                        self._files.remove_all_but(set())
                raise

    def begin(self) -> None:
        """Make room for an index that appears with its first commit. A failed attempt may have left shards."""
        with self._files.failures("create"):
            self._files.folder.make()
            self._files.refuse_if_occupied()

    def abandon(self) -> None:
        """Undo `begin` or `create`, unless documents have been committed. What a sharded build can take up stays."""
        with self._files.locked(), self._files.failures("remove"):
            newest = self._files.newest_generation()
            if newest is None or (newest == 1 and not self._files.manifest(newest).shards):
                self._files.clear()

    def has_changed(self, known: Snapshot) -> bool:
        """Without opening a file. Data files have random names, so the same names are the same commit."""
        with self._files.failures("read"):
            names = set(self._files.folder.names()) if self.path.is_dir() else set()
        own = {manifest_name(known.generation), *(leaf.file for leaf in known.leaves)}
        return not known.leaves or not own <= names or sum(name.startswith("manifest-") for name in names) > 1

    def load(self, known: Snapshot | None = None) -> Snapshot:
        """The newest commit. What `known` has open is kept as it is, and so is `known` if nothing is new."""
        with self._files.failures("read"):
            while (generation := self._files.newest_generation()) is not None:
                try:
                    return self._load(generation, known)
                except FileNotFoundError as error:
                    # A writer may have committed and cleaned up since the folder was listed.
                    if self._files.newest_generation() == generation:
                        raise DamagedIndexError.of(error.filename, "it is missing") from None
        raise IndexNotFoundError(f"there is no index at {self.path}")

    @contextmanager
    def writing(self, known: Snapshot) -> Iterator[Snapshot]:
        if known.is_shard:
            raise StorageError(f"{self.path} is a shard: change it through the index that it is part of")
        with self._files.locked():
            snapshot = known if not known.generation and not self.holds_index() else self.load(known)
            if msgspec.structs.replace(snapshot.settings, signature=known.settings.signature) != known.settings:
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
        """Windows cannot remove a mapped file, and this process unmaps its old segments only after the commit."""
        with self._files.failures("compact"):
            found = self._files.segment_files(snapshot.shards, snapshot.generation) if snapshot.generation else set()
        if left := found - {str(leaf.file) for leaf in snapshot.leaves}:
            gc.collect()
        for name in sorted(left):
            try:
                self._files.folder.remove(name)
            except FileNotFoundError:
                pass
            except OSError as error:
                raise StorageError(
                    f"the index is compacted, but {self.path / name} may still hold deleted text, and cannot be "
                    f"removed ({error.strerror}): refresh its readers, drop their hits, and compact again"
                ) from error

    def spill(self, leaf: SegmentReader, generation: int) -> SegmentReader:
        return leaf if leaf.segment.arrays.size < _SPILL_BYTES else self.with_segment_file(leaf, generation)

    def with_segment_file(self, leaf: SegmentReader, generation: int) -> SegmentReader:
        segment, name = leaf.segment, self._files.write(leaf.segment.arrays, generation, "segment", leaf.shard)
        with self._files.failures("read"):
            segment = segment if segment.arrays.size < MAP_FROM_BYTES else Segment(self._files.arrays(name))
        return SegmentReader(segment, leaf.deleted, name, shard=leaf.shard)

    def _with_files(self, leaf: SegmentReader, generation: int) -> SegmentReader:
        leaf = leaf if leaf.file else self.with_segment_file(leaf, generation)
        if leaf.deletions_file or not len(leaf.deleted):
            return leaf
        name = self._files.write(Arrays({"deleted": leaf.deleted}, {}), generation, "deletions", leaf.shard)
        return SegmentReader(leaf.segment, leaf.deleted, leaf.file, name, leaf.shard)

    def commit(self, snapshot: Snapshot) -> Snapshot:
        """Everything that the manifest names is durable before the manifest takes its name."""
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
        with suppress(OSError):  # What the build has not used is of no more use.
            for shard in range(snapshot.shards):
                self._files.of_shard(shard).remove_receipts()
        return snapshot

    def write_receipt(self, shard: int, key: str, snapshot: Snapshot) -> None:
        """Note that some work is done, and which segments it made."""
        with self._files.failures("write"):
            (own := self._files.of_shard(shard)).folder.make()
        own.publish(f"{key}.built", snapshot.manifest(), 0)

    def built(self, shard: int, key: str) -> list[SegmentReader] | None:
        """The segments of that work, if it is done."""
        name = f"{shards.prefix_of(shard)}{key}.built"
        with suppress(OSError, DamagedIndexError):
            return [self._open_part(files, None) for files in self._files.read_manifest(name).segments]
        return None

    def _load(self, generation: int, known: Snapshot | None) -> Snapshot:
        manifest = self._files.manifest(generation)
        if known and known.generation == generation and known.manifest() == manifest:
            return known
        open_parts = {leaf.file: leaf for leaf in known.leaves} if known else {}
        leaves = tuple(self._open_part(files, open_parts.get(files.segment)) for files in manifest.segments)
        if any(leaf.shard is not None and leaf.shard >= manifest.shards for leaf in leaves):
            raise DamagedIndexError.of(self.path / manifest_name(generation), "it names a shard that it does not have")
        functions = known.functions if known else Functions()
        return Snapshot(
            manifest.settings,
            leaves,
            manifest.next_number,
            generation,
            manifest.model,
            self._open_registry(manifest, leaves, known),
            functions,
            manifest.shards,
            manifest.is_shard,
            manifest.deleted_fields,
            manifest.format,
        )

    def _open_registry(self, manifest: Manifest, leaves: tuple[SegmentReader, ...], known: Snapshot | None) -> Registry:
        if manifest.ledger:
            return Registry((format_1.Ledger(self._files.arrays(manifest.ledger), leaves).as_layer(manifest.ledger),))
        open_layers = {layer.file: layer for layer in known.registry.layers} if known else {}
        layers = (
            open_layers.get(name) or Layer.from_file(name, self._files.arrays(name)) for name in manifest.registry
        )
        return Registry(tuple(layers), os.fsdecode(unquote_to_bytes(manifest.home)), manifest.next_source)

    def _open_part(self, files: SegmentFiles, known: SegmentReader | None) -> SegmentReader:
        if known and known.deletions_file == files.deletions:
            return known
        segment = known.segment if known else Segment(self._files.arrays(files.segment))
        if not files.deletions:
            return SegmentReader(segment, file=files.segment, shard=shards.shard_of(files.segment))
        arrays = self._files.arrays(files.deletions)
        deleted = arrays.get("deleted", np.uint32)
        arrays.require(
            (deleted < segment.size).all() and (deleted[1:] > deleted[:-1]).all(), "it names no such documents"
        )
        arrays.verify()
        return SegmentReader(segment, deleted, files.segment, files.deletions, shards.shard_of(files.segment))
