"""Changes to an index, as steps from one state to the next. Nothing that a state refers to is ever altered."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace as changed
from typing import Any

import msgspec

from eliteness.analysis.analyzer import Analyzer, analyzer_for
from eliteness.documents import SourceFile
from eliteness.errors import StemmerChangedError
from eliteness.storage import deleted_fields
from eliteness.storage.builder import build_segments
from eliteness.storage.intake import Batch, Intake, batches_again
from eliteness.storage.merge import merge
from eliteness.storage.policy import plan_merges
from eliteness.storage.registry import FileEntry, Registry
from eliteness.storage.replacement import Replacement
from eliteness.storage.segment import LiveSegment
from eliteness.storage.shards import next_shard
from eliteness.storage.state import State
from eliteness.storage.store import FolderStore, MemoryStore
from eliteness.strings import Strings
from eliteness.workers import workers


class Writer:
    def __init__(self, store: MemoryStore, state: State) -> None:
        self._store, self.state = store, state

    @property
    def folder(self) -> str:
        """The real path of the index, or an empty one if it is in memory."""
        return os.path.realpath(self._store.path) if isinstance(self._store, FolderStore) else ""

    def add(self, documents: Iterable[Any], replace: bool, threads: int, advance: Callable[[int], object]) -> int:
        intake = Intake(self.state.settings.keys(), self.state.settings.store, self.state.next_number, advance)
        if new := self.build(intake, documents, threads):
            replacement = Replacement(self.state.parts, new)
            if not replace and (clash := next(replacement.accidents(), None)):
                raise clash.error()
            self.set_parts(replacement.result())
            self.merge(threads)
            self._note_origins(intake.record_origins.values())
        return intake.taken

    def _note_origins(self, files: Iterable[SourceFile]) -> None:
        """Register the files that single records came from, so that a sync of their folder takes those over."""
        known, entries = self.state.registry.files, {}
        for file in files:
            entry = known.get(file.real_path) or FileEntry(file.name, has_source=False)
            entries[file.real_path] = msgspec.structs.replace(entry, digest="")
        self.set_registry(self.state.registry.updated({}, entries))

    def build(self, intake: Intake, documents: Iterable[Any], threads: int) -> list[LiveSegment]:
        """Return segments of the documents, which are not yet part of the index."""
        new = self._build(intake.batches(documents), self.state.analyzer(), threads)
        if intake.next_number != self.state.next_number:
            self.state = changed(self.state, next_number=intake.next_number)
        return new

    def _build(self, batches: Iterator[Batch], analyzer: Analyzer, threads: int) -> list[LiveSegment]:
        new: list[LiveSegment] = []
        with workers(threads) as pool:
            for segment in build_segments(batches, analyzer, self.state.settings.store, pool):
                shard = next_shard([*self.state.parts, *new], self.state.shards)
                new.append(self._spill(LiveSegment(segment, shard=shard)))
                del segment  # On disk it is mapped by now, and need not stay in memory while the next is built.
        return new

    def _spill(self, part: LiveSegment) -> LiveSegment:
        return self._store.spill(part, self.state.generation + 1)

    def purged(self, new: Sequence[LiveSegment], paths: Collection[str], threads: int) -> list[LiveSegment]:
        """Return new segments with no trace of some files' documents, whose ids could otherwise hide others."""
        parts = (part for part in without_files(new, paths) if part.size)
        return [self._merged([part], threads) if len(part.deleted) else part for part in parts]

    def delete(self, ids: list[str], threads: int) -> int:
        wanted, old = Strings.pack(ids), self.state.parts
        parts = [part.without(found[found >= 0]) for part in old for found in [part.find(wanted)]]
        if count := size_of(old) - size_of(parts):
            self.set_parts(parts)
            self.merge(threads)
        return count

    def move_files(self, new_paths: Mapping[str, str]) -> None:
        """Record that some files have moved. Their segments are copied, and nothing is analysed again."""
        parts = list(self.state.parts)
        for position, part in enumerate(parts):
            if not new_paths.keys().isdisjoint(origins := part.segment.origins[1]):
                segment = part.segment.with_origins([new_paths.get(origin, origin) for origin in origins])
                parts[position] = self._spill(LiveSegment(segment, part.deleted, shard=part.shard))
        self.set_parts(parts)

    def set_registry(self, registry: Registry) -> None:
        if registry is not self.state.registry:
            self.state = changed(self.state, registry=registry)

    def set_parts(self, parts: Sequence[LiveSegment]) -> None:
        if tuple(parts) != self.state.parts:
            self._note_deleted_fields(part for part in parts if not part.size)
            self.state = changed(self.state, parts=tuple(part for part in parts if part.size))

    def _note_deleted_fields(self, parts: Iterable[LiveSegment]) -> None:
        if self.state.settings.store:
            known = deleted_fields.extended(self.state.deleted_fields, (part for part in parts if len(part.deleted)))
            self.state = changed(self.state, deleted_fields=known)

    def compact(self, threads: int) -> None:
        try:
            self.state.analyzer()
        except StemmerChangedError:
            if self.state.settings.store:
                self._analyze_again(threads)
        self.merge(threads, thoroughly=True)
        # Older layers still hold removed paths. In format 1, the new registry also makes for a commit in format 2.
        if len(self.state.registry.layers) > 1 or self.state.format == 1:
            self.set_registry(self.state.registry.compacted())

    def _analyze_again(self, threads: int) -> None:
        settings = self.state.settings
        analyzer = analyzer_for(settings.analysis, self.state.functions)
        self._note_deleted_fields(old := self.state.parts)
        self.state = changed(self.state, parts=())
        parts = self._build(batches_again(old, settings.keys()), analyzer, threads)
        settings = msgspec.structs.replace(settings, signature=analyzer.signature)
        self.state = changed(self.state, settings=settings, parts=tuple(parts))

    def merge(self, threads: int, thoroughly: bool = False) -> None:
        parts = list(self.state.parts)
        for run in plan_merges(parts, thoroughly):
            merged = self._merged(parts[run], threads)
            self._note_deleted_fields(parts[run])
            parts[run] = [merged]
            self.state = changed(self.state, parts=tuple(parts))

    def _merged(self, parts: Sequence[LiveSegment], threads: int) -> LiveSegment:
        with workers(threads if sum(part.segment.arrays.size for part in parts) > 2**20 else 1) as pool:
            return self._spill(LiveSegment(merge(parts, self.state.settings.store, pool), shard=parts[0].shard))


def size_of(parts: Iterable[LiveSegment]) -> int:
    return sum(part.size for part in parts)


def without_files(parts: Iterable[LiveSegment], paths: Collection[str]) -> list[LiveSegment]:
    """Return the segments, less the documents that came from some files."""
    return [part.without(part.segment.documents_from(paths)) if paths else part for part in parts]
