"""Bringing an index up to date with files."""

import os
from pathlib import Path
from typing import NamedTuple, Protocol

from eliteness.documents import STREAM, SourceFile
from eliteness.sources.documents import Source
from eliteness.sources.folders import IGNORED
from eliteness.sources.inputs import digest_of
from eliteness.sources.pieces import Piece
from eliteness.storage.ledger import Entry
from eliteness.storage.writer import Writer


class Synced(NamedTuple):
    added: int
    """Documents read from new and changed files."""
    removed: int
    """Documents that changed and deleted files had."""
    unchanged_files: int


class Reading(Protocol):
    """The steps that read files, which a cluster can take over."""

    def digests(self, files: list[SourceFile]) -> list[str]: ...

    def add(self, files: list[SourceFile], required: set[str], replace: bool) -> int: ...


class _Here(NamedTuple):
    writer: Writer
    source: Source
    threads: int

    def digests(self, files: list[SourceFile]) -> list[str]:
        return [digest_of(file.identity) for file in files]

    def add(self, files: list[SourceFile], required: set[str], replace: bool) -> int:
        runs = self.source.runs(self.writer.state.settings.keys(), list(map(Piece, files)), required)
        return self.writer.add(runs, replace, self.threads, lambda _: None)


def sync(writer: Writer, source: Source, replace: bool, threads: int, reading: Reading | None = None) -> Synced:
    """A stream only adds: nothing tells it from the one before."""
    known, how = writer.state.ledger.entries(), " ".join(filter(None, source.options))
    # Taken before a file is read, so that a change in between is seen the next time.
    reading, files = (
        reading or _Here(writer, source, threads),
        [file for file in source.files if file.identity != STREAM],
    )
    digests = {file: f"{digest} {how}" for file, digest in zip(files, reading.digests(files), strict=True)}
    unchanged = {
        file for file, digest in digests.items() if file.identity in known and known[file.identity].digest == digest
    }
    changed = [file for file in source.files if file not in unchanged]
    gone = [path for path in known.keys() - {file.identity for file in digests} if _is_gone(path, known[path], source)]
    removed = writer.delete_files({*gone, *(file.identity for file in changed)} - {STREAM})
    added = reading.add(changed, set(known), replace)
    writer.record({file: digest for file, digest in digests.items() if file.path not in source.skipped}, gone)
    if known and (removed or added):
        writer.merge(threads)
    return Synced(added, removed, len(unchanged))


def _is_gone(path: str, entry: Entry, source: Source) -> bool:
    """Or is now ignored, and was never asked for by name. One that is otherwise skipped keeps its documents."""
    if source.roots.isdisjoint(entry.roots):
        return False
    reasons = (source.absolute_skipped.get(str(place)) for place in (path, *Path(path).parents))
    return not os.path.lexists(path) or (source.roots.issuperset(entry.roots) and IGNORED in reasons)
