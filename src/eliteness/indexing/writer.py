"""The index writer: adding, deleting and merging."""

import dataclasses
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import msgspec

from eliteness._util.arguments import show
from eliteness._util.arrays import Array
from eliteness._util.workers import workers
from eliteness.analysis.analyzer import Analyzer, analyzer_for
from eliteness.documents import SourceFile
from eliteness.errors import InputError, StemmerChangedError
from eliteness.indexing import upgrade
from eliteness.indexing.batcher import Batch, Batcher, stored_batches
from eliteness.indexing.buffer import BufferedAdd, is_small, may_clash
from eliteness.indexing.builder import build_segments
from eliteness.indexing.merge import merge
from eliteness.indexing.merge_policy import plan_merges
from eliteness.indexing.revisions import revise
from eliteness.indexing.upsert import Upsert
from eliteness.storage import deleted_fields
from eliteness.storage.reader import IndexReader
from eliteness.storage.registry import FileEntry, Registry
from eliteness.storage.segment import SegmentReader
from eliteness.storage.shards import next_shard
from eliteness.storage.snapshot import Snapshot
from eliteness.storage.store import FolderStore, MemoryStore
from eliteness.strings import Strings

# A merge of up to this size is done before threads would have started.
_SMALL_MERGE_BYTES = 2**20
Savepoint: TypeAlias = tuple[Snapshot, BufferedAdd | None]


class Writer:
    """Applies changes by replacing `snapshot` with a new one. No snapshot is altered, and nothing is committed here.

    Small adds are checked at once, but are indexed together when the snapshot is next read.
    """

    def __init__(self, store: MemoryStore, snapshot: Snapshot) -> None:
        self.store, self._snapshot = store, snapshot
        self._buffered: BufferedAdd | None = None
        self.keys = snapshot.settings.keys()

    @property
    def snapshot(self) -> Snapshot:
        self._flush()
        return self._snapshot

    @snapshot.setter
    def snapshot(self, snapshot: Snapshot) -> None:
        self._snapshot, self._buffered = snapshot, None

    def savepoint(self) -> Savepoint:
        return self._snapshot, self._buffered

    def roll_back(self, savepoint: Savepoint) -> None:
        self._snapshot, self._buffered = savepoint
        if self._buffered and self._buffered.flushed:
            self._flush()

    def _flush(self) -> None:
        if not (buffered := self._buffered):
            return
        if not buffered.flushed:  # Another writer does the work, so that a failure leaves this one as it was.
            writer = Writer(self.store, dataclasses.replace(self._snapshot, next_auto_id=buffered.next_auto_id))
            writer._add_batches([buffered.joined()], True, buffered.threads)
            buffered.flushed = writer.snapshot
        self.snapshot = buffered.flushed

    def _update(self, **changes: Any) -> None:
        self.snapshot = dataclasses.replace(self.snapshot, **changes)

    @property
    def folder(self) -> str:
        """The real path of the index, or an empty string if it is in memory."""
        return os.path.realpath(self.store.path) if isinstance(self.store, FolderStore) else ""

    def add(self, documents: Iterable[Any], replace: bool, threads: int, advance: Callable[[int], object]) -> int:
        """Add or replace documents, and return how many. `advance` is called with the size of each batch."""
        previous, settings = self._buffered, self._snapshot.settings
        batcher = Batcher(self.keys, settings.store, (previous or self._snapshot).next_auto_id, advance)
        batches: Iterable[Batch] = batcher.batches(documents)
        # A user's function may raise, and must do so in the add that it fails on.
        if is_small(documents) and not settings.analysis.functions:
            if not previous:
                self._snapshot.analyzer()  # This raises if the stemmer has changed.
            batches = list(batches)
            ids = [id_ for batch in batches for id_ in batch.ids]
            if replace or not may_clash(ids, batcher.next_auto_id > 0, previous, self._snapshot.leaves):
                self._buffered = BufferedAdd.after(previous, batches, batcher.next_auto_id, threads)
                if self._buffered.is_full:
                    self._flush()
                return len(ids)
        self._add_batches(batches, replace, threads)
        self._keep_numbering(batcher)
        if batcher.document_count:
            self._register_origins(batcher.record_origins.values())
        return batcher.document_count

    def _add_batches(self, batches: Iterable[Batch], replace: bool, threads: int) -> None:
        if new := self._build(batches, self.snapshot.analyzer(), threads):
            upsert = Upsert(self.snapshot.leaves, new)
            if not replace and (clash := next(upsert.clashes(), None)):
                raise clash.error()
            self.set_leaves(upsert.result())
            self.merge(threads)

    def _keep_numbering(self, batcher: Batcher) -> None:
        if batcher.next_auto_id != self.snapshot.next_auto_id:
            self._update(next_auto_id=batcher.next_auto_id)

    def update(self, id_: str, changes: object, threads: int) -> None:
        """Replace a document with a copy in which some keys have changed."""
        revision = revise(IndexReader(self.snapshot), id_, changes)
        try:
            self.add([revision], True, threads, lambda _: None)
        except InputError as error:
            raise InputError(f"cannot update {show(id_)}: {str(error).removeprefix('documents[0]: ')}") from None

    def _register_origins(self, files: Iterable[SourceFile]) -> None:
        """Register the files that single records came from, so that a sync of their folder adopts those records."""
        registered, entries = self.snapshot.registry.files, {}
        for file in files:
            entry = registered.get(file.real_path) or FileEntry(file.name, has_source=False)
            entries[file.real_path] = msgspec.structs.replace(entry, digest="")
        self.set_registry(self.snapshot.registry.updated({}, entries))

    def build(self, batcher: Batcher, documents: Iterable[Any], threads: int) -> list[SegmentReader]:
        """Return segments of the documents, which are not yet part of the index."""
        new = self._build(batcher.batches(documents), self.snapshot.analyzer(), threads)
        self._keep_numbering(batcher)
        return new

    def _build(self, batches: Iterable[Batch], analyzer: Analyzer, threads: int) -> list[SegmentReader]:
        new: list[SegmentReader] = []
        with workers(threads) as pool:
            for segment in build_segments(batches, analyzer, self.snapshot.settings, pool):
                shard = next_shard([*self.snapshot.leaves, *new], self.snapshot.shards)
                new.append(self._spill(SegmentReader(segment, shard=shard)))
                del segment  # On disk it is mapped by now, and need not stay in memory while the next is built.
        return new

    def _spill(self, leaf: SegmentReader) -> SegmentReader:
        return self.store.spill(leaf, self.snapshot.generation + 1)

    def purged(self, new: Sequence[SegmentReader], paths: Collection[str], threads: int) -> list[SegmentReader]:
        """Return new segments with no trace of some files' documents, whose ids could otherwise hide others."""
        leaves = (leaf for leaf in without_files(new, paths) if leaf.size)
        return [self._merged([leaf], threads) if len(leaf.deleted) else leaf for leaf in leaves]

    def delete(self, ids: list[str], threads: int) -> int:
        """Delete the documents with those ids, and return how many there were."""
        packed = Strings.pack(ids)
        found = (leaf.find(packed) for leaf in self.snapshot.leaves)
        return self.delete_docs([doc_ids[doc_ids >= 0] for doc_ids in found], threads)

    def delete_docs(self, doc_ids: Sequence[Array], threads: int) -> int:
        """Delete some documents of each segment, and return how many were live."""
        old = self.snapshot.leaves
        leaves = [leaf.without(doomed) for leaf, doomed in zip(old, doc_ids, strict=True)]
        if count := size_of(old) - size_of(leaves):
            self.set_leaves(leaves)
            self.merge(threads)
        return count

    def move_files(self, new_paths: Mapping[str, str]) -> None:
        """Record that some files have moved. Their segments are copied, and nothing is analysed again."""
        leaves = list(self.snapshot.leaves)
        for ordinal, leaf in enumerate(leaves):
            if not new_paths.keys().isdisjoint(origins := leaf.segment.origins[1]):
                segment = leaf.segment.with_origins([new_paths.get(origin, origin) for origin in origins])
                leaves[ordinal] = self._spill(SegmentReader(segment, leaf.deleted, shard=leaf.shard))
        self.set_leaves(leaves)

    def upgraded(self) -> Snapshot:
        """Bring any segments of an earlier format up to date, and return the snapshot, which is ready to commit."""
        leaves = list(self.snapshot.leaves)
        for ordinal, leaf in enumerate(leaves):
            if not upgrade.is_current(leaf.segment):
                segment = upgrade.upgraded(leaf.segment, self.snapshot)
                leaves[ordinal] = self._spill(SegmentReader(segment, leaf.deleted, shard=leaf.shard))
        self.set_leaves(leaves)
        return self.snapshot

    def set_registry(self, registry: Registry) -> None:
        if registry is not self.snapshot.registry:
            self._update(registry=registry)

    def set_leaves(self, leaves: Sequence[SegmentReader]) -> None:
        """Replace the index's segments, dropping those that have no live document."""
        if tuple(leaves) != self.snapshot.leaves:
            self._record_deleted_fields(leaf for leaf in leaves if not leaf.size)
            self._update(leaves=tuple(leaf for leaf in leaves if leaf.size))

    def _record_deleted_fields(self, leaves: Iterable[SegmentReader]) -> None:
        if self.snapshot.settings.store:
            with_deletions = (leaf for leaf in leaves if len(leaf.deleted))
            self._update(deleted_fields=deleted_fields.extended(self.snapshot.deleted_fields, with_deletions))

    def compact(self, threads: int) -> None:
        """Merge as far as possible, and analyse the stored documents again if the stemmer has changed."""
        try:
            self.snapshot.analyzer()
        except StemmerChangedError:
            if self.snapshot.settings.store:
                self._reanalyze(threads)
        self.merge(threads, thoroughly=True)
        # Older layers still hold removed paths. For format 1, a new registry also forces a commit, which upgrades it.
        if len(self.snapshot.registry.layers) > 1 or self.snapshot.format == 1:
            self.set_registry(self.snapshot.registry.compacted())

    def _reanalyze(self, threads: int) -> None:
        settings = self.snapshot.settings
        analyzer = analyzer_for(settings.analysis, self.snapshot.functions)
        self._record_deleted_fields(old := self.snapshot.leaves)
        self._update(leaves=())
        leaves = self._build(stored_batches(old, settings.keys()), analyzer, threads)
        settings = msgspec.structs.replace(settings, signature=analyzer.signature)
        self._update(settings=settings, leaves=tuple(leaves))

    def merge(self, threads: int, thoroughly: bool = False) -> None:
        leaves = list(self.snapshot.leaves)
        for neighbours in plan_merges(leaves, thoroughly):
            merged = self._merged(leaves[neighbours], threads)
            self._record_deleted_fields(leaves[neighbours])
            leaves[neighbours] = [merged]
            self._update(leaves=tuple(leaves))

    def _merged(self, leaves: Sequence[SegmentReader], threads: int) -> SegmentReader:
        with workers(threads if sum(leaf.segment.arrays.size for leaf in leaves) > _SMALL_MERGE_BYTES else 1) as pool:
            return self._spill(SegmentReader(merge(leaves, self.snapshot, pool), shard=leaves[0].shard))


def size_of(leaves: Iterable[SegmentReader]) -> int:
    """Return the number of live documents."""
    return sum(leaf.size for leaf in leaves)


def without_files(leaves: Iterable[SegmentReader], paths: Collection[str]) -> list[SegmentReader]:
    """Return the segments, less the documents that came from some files."""
    return [leaf.without(leaf.segment.documents_from(paths)) if paths else leaf for leaf in leaves]
