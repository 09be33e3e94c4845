"""Bringing an index up to date, so that it holds just what a fresh build of its sources would."""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import NamedTuple, Protocol

from msgspec import structs

from eliteness._util.progress import progress_bar
from eliteness._util.text import first_few
from eliteness.documents import STREAM, SourceFile
from eliteness.errors import ArgumentError
from eliteness.indexing.batcher import Batcher
from eliteness.indexing.upsert import Clash, Upsert
from eliteness.indexing.writer import Writer, size_of, without_files
from eliteness.sources.discovery import paths
from eliteness.sources.discovery.scope import Request
from eliteness.sources.parallel import read_files
from eliteness.sources.reading import digests_of
from eliteness.sources.report import Report
from eliteness.sources.source import Source
from eliteness.sources.sync.moves import MoveDetector
from eliteness.storage.registry import FileEntry, Registry
from eliteness.storage.segment import SegmentReader
from eliteness.strings import Strings

# New stamps alone are committed only if they will save the next sync from reading about this much.
_BYTES_WORTH_A_COMMIT, _BYTES_TO_OPEN_A_FILE = 2**24, 2**14
_SOURCES_SHOWN = 5


class Synced(NamedTuple):
    """What `Index.sync` changed.

    Attributes:
        added: The number of documents that were read from new and changed files.
        removed: The number of documents that changed, deleted and forgotten files had.
        unchanged_files: The number of files that did not have to be indexed again.

    Example:
        >>> index = Index()
        >>> index.sync("examples")
        Synced(added=10, removed=0, unchanged_files=0)
        >>> index.sync()
        Synced(added=0, removed=0, unchanged_files=1)
    """

    added: int
    removed: int
    unchanged_files: int


class Builder(Protocol):
    """The two steps that read files, hashing and indexing, which a cluster can take over. Both report failures."""

    def digests(self, files: list[SourceFile], report: Report) -> dict[str, str]: ...

    def segments(self, files: list[SourceFile], digests: dict[str, str], report: Report) -> list[SegmentReader]: ...


class LocalBuilder:
    """Hashes and indexes files in this process."""

    def __init__(self, writer: Writer, threads: int, shows_progress: bool) -> None:
        self._writer, self._threads, self._shows_progress = writer, threads, shows_progress
        self._keys = writer.snapshot.settings.keys()

    def digests(self, files: list[SourceFile], report: Report) -> dict[str, str]:
        return digests_of(files, self._keys, report)

    def segments(self, files: list[SourceFile], digests: dict[str, str], report: Report) -> list[SegmentReader]:
        snapshot, size = self._writer.snapshot, sum(file.size for file in files)
        batcher = Batcher(self._keys, snapshot.settings.store, snapshot.next_auto_id, on_failure=report.fail)
        with (
            progress_bar(self._shows_progress, "Indexing", "B", size or None) as advance,
            closing(read_files(files, self._keys, report, advance, self._threads)) as batches,
        ):
            return self._writer.build(batcher, batches, self._threads)


class Update:
    """One call's change to an index. Constructing it follows the sources that have moved, and lists their files."""

    def __init__(self, writer: Writer, source: Source, replace: bool, threads: int, forget: Sequence[str] = ()) -> None:
        self._writer, self._threads, self._streams = writer, threads, source.streams(replace)
        forgotten = frozenset(_source_named(writer.snapshot.registry, path) for path in forget)
        is_for_all = source.is_empty and not source.within
        request = Request(source.named, source.options, replace, forgotten, is_for_all, source.within)
        moves = MoveDetector(writer, request)
        moves.follow(writer.folder)
        self._listing = source.list_for(writer.snapshot.registry, request, writer.folder)
        self._request, self._report = request, source.report
        self._report.moved = moves.followed
        self._sharing_ids: set[str] = set()

    def add(self, builder: LocalBuilder) -> int:
        """Read all the files. Their records update those of the same ids, and nothing else is deleted."""
        files = self._in_reading_order(self._listing.files.values())
        new = builder.segments(files, {}, self._report)
        prose = {file.real_path for file in files} - self._report.record_files
        added, _ = self._swap_in(new, files, prose, set())
        self._update_registry({file.real_path: "" for file in files}, files, set())
        return added

    def sync(self, builder: Builder) -> Synced:
        """Read the files that have changed, and drop the documents of those that have gone."""
        files, known, report = self._listing.files, self._listing.known, self._report
        forgotten = self._request.forgotten
        suspects = [file for path, file in files.items() if path in forgotten or not _has_stamp(known.get(path), file)]
        # Digests are taken before the files are read, so that a change in between is seen the next time.
        digests = builder.digests(suspects, report)
        stale = {path for path, digest in digests.items() if not _has_content(known.get(path), files[path], digest)}
        gone = self._listing.gone | (report.passed_over & known.keys())
        for path in self._files_sharing_ids(stale | gone):
            stale.add(path)
            digests.setdefault(path, known[path].digest)
        unchanged = len(files) - len(stale | report.failed | report.passed_over)
        to_read = self._in_reading_order(file for path, file in files.items() if path in stale)
        new = builder.segments(to_read, digests, report) if to_read else []
        gone |= report.passed_over & known.keys()
        added, removed = self._swap_in(new, to_read, stale, gone)
        bytes_saved = sum(files[path].size + _BYTES_TO_OPEN_A_FILE for path in digests if files[path].stamp)
        if not (added or removed or bytes_saved >= _BYTES_WORTH_A_COMMIT):
            digests = {path: digests[path] for path in digests if path in stale or not known[path].has_source}
        self._update_registry(digests, to_read, gone)
        deleted_sources = dict.fromkeys(self._listing.deleted_sources)
        self._writer.set_registry(self._writer.snapshot.registry.updated(deleted_sources, {}))
        return Synced(added, removed, unchanged)

    def _in_reading_order(self, files: Iterable[SourceFile]) -> list[SourceFile]:
        """Put known files before new ones, so that they keep any ids that a new file also claims."""
        return [*sorted(files, key=lambda file: not file.is_known and not file.options.replace), *self._streams]

    def _files_sharing_ids(self, changing: set[str]) -> list[str]:
        """Return the files to read again because a file that shares ids has changed.

        The documents that the changed file had replaced may be needed again. Files outside this call are marked stale.
        """
        known, registry = self._listing.known, self._writer.snapshot.registry
        if not any(known[path].shares_ids for path in changing & known.keys()):
            return []
        sharing = {path: entry for path, entry in registry.files.all().items() if entry.shares_ids}
        elsewhere = {path: structs.replace(entry, digest="") for path, entry in sharing.items() if path not in known}
        self._writer.set_registry(registry.updated({}, elsewhere))
        files = (self._listing.files.get(path) for path in sharing)
        return [file.real_path for file in files if file and not self._report.gave_nothing(file)]

    def _swap_in(
        self, new: list[SegmentReader], files: list[SourceFile], replaced: set[str], gone: set[str]
    ) -> tuple[int, int]:
        """Put new segments in place of the documents of the `replaced` files and of the files that are `gone`.

        A file that claims another's id is refused. It then keeps its earlier documents, whose ids may in turn be among
        those that others claim. So this repeats until there is no clash. The result counts those added and removed.
        """
        writer, report, by_path = self._writer, self._report, {file.real_path: file for file in files}
        before = writer.snapshot.leaves
        while True:
            new = writer.purged(new, report.failed | report.passed_over, self._threads)
            superseded = replaced - report.failed - {STREAM}
            displaced = self._listing.displaced
            superseded |= {displaced[path] for path in displaced.keys() & superseded if _is_prose(new, by_path[path])}
            old = without_files(before, superseded | gone)
            upsert = Upsert(old, new)
            if not self._refuse_clashes(upsert.clashes(), by_path):
                break
        self._listing.require_documents()
        added, removed = size_of(new), size_of(before) - size_of(old)
        writer.set_leaves(upsert.result())
        if (added or removed) and (before or not writer.snapshot.shards):  # A sharded build stays as its tasks made it.
            writer.merge(self._threads)
        return added, removed

    def _refuse_clashes(self, clashes: Iterable[Clash], files: dict[str, SourceFile]) -> set[str]:
        """Report the files that would take others' ids without `replace`, and return their real paths."""
        refused: set[str] = set()
        self._sharing_ids = set()
        for clash in clashes:
            file = files.get(clash.taker) or files[STREAM]
            if file.options.replace:
                self._sharing_ids |= {clash.owner, clash.taker} if clash.owner != clash.taker else set()
            elif refused.isdisjoint((clash.owner, clash.taker)):
                advice = "Give them different ids, or take the ids from another key with --id (id_field=...)"
                if self._writer.snapshot.registry.sources.get(clash.owner) and not os.path.lexists(clash.owner):
                    advice = f"The first file is missing. If it has moved here, add --forget {clash.owner}"
                self._report.fail(file, clash.error(advice))
                refused.add(file.real_path)
        return refused

    def _update_registry(self, digests: dict[str, str], files_read: list[SourceFile], gone: set[str]) -> None:
        """Record the sources, and which content of their files the index now holds."""
        listing, registry = self._listing, self._writer.snapshot.registry
        known, read_paths = registry.files, {file.real_path for file in files_read}
        entries: dict[str, FileEntry | None] = dict.fromkeys(gone)
        for path in self._sharing_ids - read_paths - gone:
            if entry := known.get(path):
                entries[path] = structs.replace(entry, shares_ids=True)
        for path, digest in digests.items():
            if (file := listing.files.get(path)) and not self._report.gave_nothing(file):
                shared_ids = path not in read_paths and listing.known[path].shares_ids
                shares_ids = shared_ids or path in self._sharing_ids
                entries[path] = FileEntry(file.name, digest, file.options.key(), file.stamp, shares_ids)
                if path in listing.displaced:
                    entries[listing.displaced[path]] = FileEntry("")
        registry = registry.updated({**dict.fromkeys(self._request.forgotten), **listing.sources}, entries)
        if registry.layers and registry.index_path != self._writer.folder:
            registry = registry._replace(index_path=self._writer.folder)
        self._writer.set_registry(registry)


def _has_stamp(entry: FileEntry | None, file: SourceFile) -> bool:
    """Return whether a file's stamp shows that it is as the index read it, so that it need not be hashed."""
    return bool(
        entry and entry.digest and file.stamp and (entry.stamp, entry.options) == (file.stamp, file.options.key())
    )


def _has_content(entry: FileEntry | None, file: SourceFile, digest: str) -> bool:
    return bool(entry and (entry.name, entry.digest, entry.options) == (file.name, digest, file.options.key()))


def _is_prose(leaves: list[SegmentReader], file: SourceFile) -> bool:
    """Return whether a file's documents are named after it, and so stand for all those of a file of the same name."""
    ids = Strings.pack([file.name, f"{file.name}#1"])
    return any((leaf.find(ids) >= 0).any() for leaf in leaves)


def _source_named(registry: Registry, path: str) -> str:
    """Return the key of the source that a path names."""
    real, typed = paths.real_path(path), paths.absolute_path(path)
    as_typed = (root for root, entry in registry.sources.with_key(typed.casefold()) if entry.typed_path == typed)
    if root := real if registry.sources.get(real) else next(as_typed, None):
        return root
    if outer := next(filter(registry.sources.get, paths.ancestors(real)), None):
        raise ArgumentError(f"{path} is not a source, but part of {outer}: to leave it out, index that with --exclude")
    sources = first_few(list(registry.sources.all()), _SOURCES_SHOWN)
    raise ArgumentError(f"{path} is not a source of this index, which has {sources or 'none'}")
