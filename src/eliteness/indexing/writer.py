"""Changes to an index, as steps from one state to the next. Nothing that a state refers to is ever altered."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace as changed
from typing import Any

import msgspec

from eliteness._util.workers import workers
from eliteness.analysis.analyzer import Analyzer, analyzer_for
from eliteness.documents import SourceFile
from eliteness.errors import StemmerChangedError
from eliteness.indexing.batcher import Batch, Batcher, batches_again
from eliteness.indexing.builder import build_segments
from eliteness.indexing.merge import merge
from eliteness.indexing.merge_policy import plan_merges
from eliteness.indexing.upsert import Upsert
from eliteness.storage import deleted_fields
from eliteness.storage.registry import FileEntry, Registry
from eliteness.storage.segment import SegmentReader
from eliteness.storage.shards import next_shard
from eliteness.storage.snapshot import Snapshot
from eliteness.storage.store import FolderStore, MemoryStore
from eliteness.strings import Strings


class Writer:
    def __init__(self, store: MemoryStore, snapshot: Snapshot) -> None:
        self._store, self.snapshot = store, snapshot

    @property
    def folder(self) -> str:
        """The real path of the index, or an empty one if it is in memory."""
        return os.path.realpath(self._store.path) if isinstance(self._store, FolderStore) else ""

    def add(self, documents: Iterable[Any], replace: bool, threads: int, advance: Callable[[int], object]) -> int:
        batcher = Batcher(
            self.snapshot.settings.keys(), self.snapshot.settings.store, self.snapshot.next_number, advance
        )
        if new := self.build(batcher, documents, threads):
            replacement = Upsert(self.snapshot.leaves, new)
            if not replace and (clash := next(replacement.accidents(), None)):
                raise clash.error()
            self.set_parts(replacement.result())
            self.merge(threads)
            self._note_origins(batcher.record_origins.values())
        return batcher.taken

    def _note_origins(self, files: Iterable[SourceFile]) -> None:
        """Register the files that single records came from, so that a sync of their folder takes those over."""
        known, entries = self.snapshot.registry.files, {}
        for file in files:
            entry = known.get(file.real_path) or FileEntry(file.name, has_source=False)
            entries[file.real_path] = msgspec.structs.replace(entry, digest="")
        self.set_registry(self.snapshot.registry.updated({}, entries))

    def build(self, batcher: Batcher, documents: Iterable[Any], threads: int) -> list[SegmentReader]:
        """Return segments of the documents, which are not yet part of the index."""
        new = self._build(batcher.batches(documents), self.snapshot.analyzer(), threads)
        if batcher.next_number != self.snapshot.next_number:
            self.snapshot = changed(self.snapshot, next_number=batcher.next_number)
        return new

    def _build(self, batches: Iterator[Batch], analyzer: Analyzer, threads: int) -> list[SegmentReader]:
        new: list[SegmentReader] = []
        with workers(threads) as pool:
            for segment in build_segments(batches, analyzer, self.snapshot.settings.store, pool):
                shard = next_shard([*self.snapshot.leaves, *new], self.snapshot.shards)
                new.append(self._spill(SegmentReader(segment, shard=shard)))
                del segment  # On disk it is mapped by now, and need not stay in memory while the next is built.
        return new

    def _spill(self, leaf: SegmentReader) -> SegmentReader:
        return self._store.spill(leaf, self.snapshot.generation + 1)

    def purged(self, new: Sequence[SegmentReader], paths: Collection[str], threads: int) -> list[SegmentReader]:
        """Return new segments with no trace of some files' documents, whose ids could otherwise hide others."""
        leaves = (leaf for leaf in without_files(new, paths) if leaf.size)
        return [self._merged([leaf], threads) if len(leaf.deleted) else leaf for leaf in leaves]

    def delete(self, ids: list[str], threads: int) -> int:
        wanted, old = Strings.pack(ids), self.snapshot.leaves
        leaves = [leaf.without(found[found >= 0]) for leaf in old for found in [leaf.find(wanted)]]
        if count := size_of(old) - size_of(leaves):
            self.set_parts(leaves)
            self.merge(threads)
        return count

    def move_files(self, new_paths: Mapping[str, str]) -> None:
        """Record that some files have moved. Their segments are copied, and nothing is analysed again."""
        leaves = list(self.snapshot.leaves)
        for position, leaf in enumerate(leaves):
            if not new_paths.keys().isdisjoint(origins := leaf.segment.origins[1]):
                segment = leaf.segment.with_origins([new_paths.get(origin, origin) for origin in origins])
                leaves[position] = self._spill(SegmentReader(segment, leaf.deleted, shard=leaf.shard))
        self.set_parts(leaves)

    def set_registry(self, registry: Registry) -> None:
        if registry is not self.snapshot.registry:
            self.snapshot = changed(self.snapshot, registry=registry)

    def set_parts(self, leaves: Sequence[SegmentReader]) -> None:
        if tuple(leaves) != self.snapshot.leaves:
            self._note_deleted_fields(leaf for leaf in leaves if not leaf.size)
            self.snapshot = changed(self.snapshot, leaves=tuple(leaf for leaf in leaves if leaf.size))

    def _note_deleted_fields(self, leaves: Iterable[SegmentReader]) -> None:
        if self.snapshot.settings.store:
            known = deleted_fields.extended(
                self.snapshot.deleted_fields, (leaf for leaf in leaves if len(leaf.deleted))
            )
            self.snapshot = changed(self.snapshot, deleted_fields=known)

    def compact(self, threads: int) -> None:
        try:
            self.snapshot.analyzer()
        except StemmerChangedError:
            if self.snapshot.settings.store:
                self._analyze_again(threads)
        self.merge(threads, thoroughly=True)
        # Older layers still hold removed paths. In format 1, the new registry also makes for a commit in format 2.
        if len(self.snapshot.registry.layers) > 1 or self.snapshot.format == 1:
            self.set_registry(self.snapshot.registry.compacted())

    def _analyze_again(self, threads: int) -> None:
        settings = self.snapshot.settings
        analyzer = analyzer_for(settings.analysis, self.snapshot.functions)
        self._note_deleted_fields(old := self.snapshot.leaves)
        self.snapshot = changed(self.snapshot, leaves=())
        leaves = self._build(batches_again(old, settings.keys()), analyzer, threads)
        settings = msgspec.structs.replace(settings, signature=analyzer.signature)
        self.snapshot = changed(self.snapshot, settings=settings, leaves=tuple(leaves))

    def merge(self, threads: int, thoroughly: bool = False) -> None:
        leaves = list(self.snapshot.leaves)
        for run in plan_merges(leaves, thoroughly):
            merged = self._merged(leaves[run], threads)
            self._note_deleted_fields(leaves[run])
            leaves[run] = [merged]
            self.snapshot = changed(self.snapshot, leaves=tuple(leaves))

    def _merged(self, leaves: Sequence[SegmentReader], threads: int) -> SegmentReader:
        with workers(threads if sum(leaf.segment.arrays.size for leaf in leaves) > 2**20 else 1) as pool:
            return self._spill(SegmentReader(merge(leaves, self.snapshot.settings.store, pool), shard=leaves[0].shard))


def size_of(leaves: Iterable[SegmentReader]) -> int:
    return sum(leaf.size for leaf in leaves)


def without_files(leaves: Iterable[SegmentReader], paths: Collection[str]) -> list[SegmentReader]:
    """Return the segments, less the documents that came from some files."""
    return [leaf.without(leaf.segment.documents_from(paths)) if paths else leaf for leaf in leaves]
