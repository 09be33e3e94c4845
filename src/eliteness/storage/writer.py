"""Changes to an index, as steps from one state to the next. Nothing that a state refers to is ever altered."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace as changed
from typing import Any

import msgspec
import numpy as np

from eliteness.analysis.analyzer import Analyzer, analyzer_for
from eliteness.documents import STREAM, SourceFile
from eliteness.errors import StemmerChangedError
from eliteness.kernels.compiler import Array
from eliteness.storage import replacement
from eliteness.storage.builder import build_segments
from eliteness.storage.intake import Batch, Intake, batches_again
from eliteness.storage.ledger import Entry, Ledger
from eliteness.storage.merge import merge
from eliteness.storage.policy import plan_merges
from eliteness.storage.segment import LiveSegment
from eliteness.storage.shards import next_shard
from eliteness.storage.state import State
from eliteness.storage.store import MemoryStore
from eliteness.strings import Strings
from eliteness.workers import workers


class Writer:
    def __init__(self, store: MemoryStore, state: State) -> None:
        self._store, self.state = store, state

    def add(self, documents: Iterable[Any], replace: bool, threads: int, advance: Callable[[int], object]) -> int:
        state, settings = self.state, self.state.settings
        intake = Intake(settings.keys(), settings.store, state.next_number, advance)
        with workers(threads) as pool:
            parts = self._append(state.parts, intake.batches(documents), state.analyzer(), replace, pool)
        if intake.whole_prose:
            old = parts[: len(state.parts)]
            parts[: len(old)] = (part.without(_documents_of(part, intake.whole_prose)) for part in old)
        if intake.taken:
            self._set_parts(parts)
            self.merge(threads)
            self.state = changed(self.state, next_number=intake.next_number)
            self.record({file: "" for file in intake.files if file.identity != STREAM})
        return intake.taken

    def _append(
        self, old: Sequence[LiveSegment], batches: Iterator[Batch], analyzer: Analyzer, replace: bool, pool: Executor
    ) -> list[LiveSegment]:
        parts = list(old)
        for new in build_segments(batches, analyzer, self.state.settings.store, pool):
            part = LiveSegment(new.segment, shard=next_shard(parts, self.state.shards))
            parts = replacement.append(parts, part, new.earlier, len(old), replace)
            parts[-1] = self._store.spill(parts[-1], self.state.generation + 1)
            del new, part  # On disk it is mapped by now, and need not stay in memory while the next is built.
        return parts

    def adopt(self, parts: list[LiveSegment], replace: bool) -> None:
        """Segments that others have built."""
        if parts:
            self._set_parts(replacement.append_all(list(self.state.parts), parts, replace))

    def delete(self, ids: list[str], threads: int) -> int:
        wanted = Strings.pack(ids)
        if count := self._delete([found[found >= 0] for part in self.state.parts for found in [part.find(wanted)]]):
            self.merge(threads)
        return count

    def delete_files(self, paths: set[str]) -> int:
        """The documents that came from some files. Their segments are left for the next change to merge."""
        return self._delete([_documents_of(part, paths) for part in self.state.parts])

    def _delete(self, chosen: list[Array]) -> int:
        old = self.state.parts
        parts = [part.without(documents) for part, documents in zip(old, chosen, strict=True)]
        if count := sum(part.size for part in old) - sum(part.size for part in parts):
            self._set_parts(parts)
        return count

    def record(self, digests: dict[SourceFile, str], forgotten: Iterable[str] = ()) -> None:
        """Note which content of some files the index now holds."""
        if digests or forgotten:
            old = self.state.ledger.entries()
            entries = {path: old[path] for path in old.keys() - set(forgotten)}
            for file, digest in digests.items():
                roots = entries.get(file.identity, Entry("", [])).roots
                entries[file.identity] = Entry(digest, sorted({*roots, file.root}))
            if entries != old:
                self.state = changed(self.state, ledger=Ledger.of(entries))

    def compact(self, threads: int) -> None:
        try:
            self.state.analyzer()
        except StemmerChangedError:
            if self.state.settings.store:
                self._analyze_again(threads)
        self.merge(threads, thoroughly=True)

    def _analyze_again(self, threads: int) -> None:
        settings = self.state.settings
        analyzer = analyzer_for(settings.analysis, self.state.functions)
        with workers(threads) as pool:
            parts = self._append([], batches_again(self.state.parts, settings.keys()), analyzer, True, pool)
        settings = msgspec.structs.replace(settings, signature=analyzer.signature)
        self.state = changed(self.state, settings=settings, parts=tuple(parts))

    def _set_parts(self, parts: list[LiveSegment]) -> None:
        self.state = changed(self.state, parts=tuple(part for part in parts if part.size))

    def merge(self, threads: int, thoroughly: bool = False) -> None:
        parts = list(self.state.parts)
        for run in plan_merges(parts, thoroughly):
            with workers(threads if sum(part.segment.arrays.size for part in parts[run]) > 2**20 else 1) as pool:
                merged = LiveSegment(merge(parts[run], self.state.settings.store, pool), shard=parts[run.start].shard)
            parts[run] = [self._store.spill(merged, self.state.generation + 1)]
            self.state = changed(self.state, parts=tuple(parts))


def _documents_of(part: LiveSegment, paths: set[str]) -> Array:
    codes, names = part.segment.origins
    return np.flatnonzero(np.array([name in paths for name in names])[codes])
