"""Keeping an index in step with its sources, by syncing the paths that the system says have changed."""

import os
import queue
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from eliteness.errors import ElitenessError
from eliteness.index import Index, searcher_of
from eliteness.sources.discovery import paths
from eliteness.sources.discovery.walk import VERSION_CONTROL
from eliteness.sources.report import Report
from eliteness.sources.source import Source
from eliteness.sources.sync.update import Synced

# An editor saves a file in several steps. A sync waits for a pause in the changes, but not for long.
_PAUSE_SECONDS, _LONGEST_WAIT_SECONDS = 0.03, 0.3
POLL_SECONDS, _LONGEST_RETRY_SECONDS = 2.0, 60.0
# With more changed paths than this, walking all the sources is quicker.
_MAX_PATHS = 100
# These decide which of their neighbours are read.
_RULES = (".git", ".gitignore", "queries.jsonl", "queries.jsonl.gz", "corpus.jsonl", "corpus.jsonl.gz")
# Reading a file is an event too, which would make each sync cause the next.
_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent, events.FileModifiedEvent, events.FileAttribEvent, events.FileMovedEvent,
    events.FileDeletedEvent, events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent,
    events.EventsLostEvent,
]  # fmt: skip


class _Folder(NamedTuple):
    path: str
    is_recursive: bool
    inode: str
    """A folder that is made anew needs a new watch."""


class Watcher(events.FileSystemEventHandler):
    """Follows the sources that an index remembers. While nothing changes, all its threads are blocked.

    `on_sync` is called after each sync. `on_problem` is called with a message when one fails, and it is then tried
    again. Where the system cannot report changes, the watcher says so and polls.
    """

    def __init__(
        self,
        index: Index,
        on_sync: Callable[[Synced, Report], object],
        on_problem: Callable[[str], object],
        threads: int | None = None,
    ) -> None:
        self._index, self._on_sync, self._on_problem, self._threads = index, on_sync, on_problem, threads
        self._changes: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._observer, self._watches = Observer(), dict[_Folder, ObservedWatch]()
        self._roots = self._above_roots = frozenset[str]()
        self._index_folder, self._last_problem = "", ""
        self._is_polling = self._is_stopped = False

    def run(self) -> None:
        """Sync all the sources, and then whatever changes, until `stop` is called."""
        with self._observer:
            changed, retry_seconds = set[str](), POLL_SECONDS
            while not self._is_stopped:
                # Watches are set before the files are read, so that no change falls in between.
                is_whole = self._set_watches() or not changed or len(changed) > _MAX_PATHS or self._is_polling
                if self._sync(() if is_whole else changed):
                    retry_seconds = POLL_SECONDS
                    has_moved = self._roots != searcher_of(self._index).snapshot.registry.sources.all().keys()
                    changed = set() if has_moved else self._wait(POLL_SECONDS if self._is_polling else None)
                else:
                    self._wait(retry_seconds)
                    changed, retry_seconds = set(), min(2 * retry_seconds, _LONGEST_RETRY_SECONDS)

    def stop(self) -> None:
        self._is_stopped = True
        self._changes.put(None)

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """Run on another thread for the length of a block."""
        thread = threading.Thread(target=self.run, name="eliteness-watcher", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self.stop()
            thread.join()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        for path in filter(None, map(os.fsdecode, (event.src_path, event.dest_path))):
            if affected := self._affected_by(path):
                self._changes.put(affected)

    def _affected_by(self, path: str) -> str | None:
        """Return the path at and below which a change may have altered the documents, if there is one."""
        if path in self._roots or path in self._above_roots:
            return path
        for folder in paths.ancestors(path):
            if self._index_folder in (path, folder):
                return None
            if folder in self._roots:
                return os.path.dirname(path) if os.path.basename(path) in _RULES else path
            if os.path.basename(folder) in VERSION_CONTROL:
                return None
        return None

    def _wait(self, seconds: float | None) -> set[str]:
        """Return the next burst of changed paths, or none if the time runs out or the watcher is stopped."""
        changed = set[str]()
        with suppress(queue.Empty):
            path = self._changes.get(timeout=seconds)
            end = time.monotonic() + _LONGEST_WAIT_SECONDS
            while path is not None:
                changed.add(path)
                if time.monotonic() > end:
                    break
                path = self._changes.get(timeout=_PAUSE_SECONDS)
        return changed

    def _set_watches(self) -> bool:
        """Watch each source, and the folder that it is in or would appear in. Return whether any watch is new."""
        registry = searcher_of(self._index).snapshot.registry
        sources, self._index_folder = registry.sources.all(), registry.index_path
        self._roots = frozenset(sources)
        self._above_roots = frozenset(folder for root in sources for folder in paths.ancestors(root))
        folders = {root for root, entry in sources.items() if entry.is_folder and os.path.isdir(root)}
        outermost = [root for root in sources if folders.isdisjoint(paths.ancestors(root))]
        parents = {next(filter(os.path.isdir, paths.ancestors(root)), root) for root in outermost}
        wanted = {_Folder(path, True, paths.inode_of(path)) for path in folders.intersection(outermost)}
        wanted |= {_Folder(path, False, paths.inode_of(path)) for path in parents}
        for folder in self._watches.keys() - wanted:
            self._observer.unschedule(self._watches.pop(folder))
        new = set() if self._is_polling else wanted - self._watches.keys()
        for folder in new:
            try:
                watch = self._observer.schedule(self, folder.path, recursive=folder.is_recursive, event_filter=_EVENTS)
                self._watches[folder] = watch
            except FileNotFoundError:
                self._changes.put(folder.path)
            except OSError as error:
                reason = error.strerror or error
                self._on_problem(f"cannot watch {folder.path} ({reason}), so it is checked every {POLL_SECONDS:g} s")
                self._is_polling = True
                break
        return bool(new)

    def _sync(self, changed: Collection[str]) -> bool:
        """Sync some paths, or all the sources if there are none, and return whether that worked."""
        source = Source([], within=changed)
        try:
            synced = self._index.sync(source, threads=self._threads)
        except ElitenessError as error:
            if str(error) != self._last_problem:
                self._on_problem(f"{error}. The index is as it was, and the update will be tried again")
            self._last_problem = str(error)
            return False
        self._last_problem = ""
        self._on_sync(synced, source.report)
        return True
