"""Bringing an index up to date with files."""

import os
from pathlib import Path
from typing import NamedTuple

from eliteness.documents import STREAM
from eliteness.sources.documents import Source
from eliteness.sources.folders import IGNORED
from eliteness.sources.inputs import digest_of
from eliteness.storage.ledger import Entry
from eliteness.storage.writer import Writer


class Synced(NamedTuple):
    added: int
    """Documents read from new and changed files."""
    removed: int
    """Documents that changed and deleted files had."""
    unchanged_files: int


def sync(writer: Writer, source: Source, replace: bool, threads: int) -> Synced:
    """A stream only adds: nothing tells it from the one before."""
    known, how = writer.state.ledger.entries(), " ".join(filter(None, source.options))
    # Taken before a file is read, so that a change in between is seen the next time.
    digests = {file: f"{digest_of(file.path)} {how}" for file in source.files if file.identity != STREAM}
    unchanged = {
        file for file, digest in digests.items() if file.identity in known and known[file.identity].digest == digest
    }
    changed = [file for file in source.files if file not in unchanged]
    gone = [path for path in known.keys() - {file.identity for file in digests} if _is_gone(path, known[path], source)]
    removed = writer.delete_files({*gone, *(file.identity for file in changed)} - {STREAM})
    added = writer.add(source.runs(writer.state.settings.keys(), changed, known), replace, threads, lambda _: None)
    writer.record({file: digest for file, digest in digests.items() if file.path not in source.skipped}, gone)
    if removed and not added:
        writer.merge(threads)
    return Synced(added, removed, len(unchanged))


def _is_gone(path: str, entry: Entry, source: Source) -> bool:
    """Or is now ignored, and was never asked for by name. One that is otherwise skipped keeps its documents."""
    if source.roots.isdisjoint(entry.roots):
        return False
    reasons = (source.absolute_skipped.get(str(place)) for place in (path, *Path(path).parents))
    return not os.path.lexists(path) or (source.roots.issuperset(entry.roots) and IGNORED in reasons)
