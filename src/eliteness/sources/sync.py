"""Bringing an index up to date with files."""

import os
from typing import NamedTuple

from eliteness.sources.documents import Source
from eliteness.sources.lines import digest_of
from eliteness.storage.writer import Writer


class Synced(NamedTuple):
    added: int
    """Documents read from new and changed files."""
    removed: int
    """Documents that changed and deleted files had."""
    unchanged_files: int


def sync(writer: Writer, source: Source, replace: bool, threads: int) -> Synced:
    known = writer.state.ledger.entries()
    # Taken before a file is read, so that a change in between is seen the next time.
    digests = {file: digest_of(file.path) for file in source.files}
    held = {path: entry.digest for path, entry in known.items() if entry.digest}
    changed = [file for file, digest in digests.items() if held.get(file.identity) != digest]
    present = {file.identity for file in digests}
    unlisted = (path for path in known.keys() - present if not source.roots.isdisjoint(known[path].roots))
    gone = [path for path in unlisted if not os.path.lexists(path)]  # One that is only skipped keeps its documents.
    removed = writer.delete_files({*gone, *(file.identity for file in changed)})
    added = writer.add(source.documents_of(changed), replace, threads, lambda _: None)
    writer.record(digests, gone)
    if removed and not added:
        writer.merge(threads)
    return Synced(added, removed, len(digests) - len(changed))
