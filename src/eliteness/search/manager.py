"""Which state of an index each caller sees, and how a transaction makes the next one."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from weakref import WeakSet

from eliteness._util.cancellation import wait_for
from eliteness.errors import IndexLockedError
from eliteness.indexing.writer import Writer
from eliteness.search.searcher import Searcher
from eliteness.storage import files
from eliteness.storage.snapshot import Snapshot
from eliteness.storage.store import FolderStore, MemoryStore

# The blocks that the running code is inside. Each task and greenlet has its own value, which its children inherit.
_entered: ContextVar[tuple["_Owner", ...]] = ContextVar("transactions", default=())
_all_managers: WeakSet["SearcherManager"] = WeakSet()


def _current_task() -> object:
    with suppress(KeyError, RuntimeError):  # Without asyncio or a running loop, there is no task.
        return sys.modules["asyncio"].current_task()
    return None


class _Owner:
    """The code that has entered one `with` block of a transaction."""

    def __init__(self) -> None:
        self.thread, self.task, self.is_open = threading.current_thread(), _current_task(), True
        _entered.set((*(owner for owner in _entered.get() if owner.is_open), self))

    def is_caller(self) -> bool:
        """A task that the owner starts is not the owner, since it may outlive the block.

        A block that was entered outside any task encloses the event loops that it runs, and so all their tasks.
        """
        return (
            self in _entered.get()
            and self.thread is threading.current_thread()
            and self.task in (None, _current_task())
        )

    def is_held_up_by_caller(self) -> bool:
        """Return whether the block might never end while the caller waits for it."""
        return self.thread is threading.current_thread() or (self.task is not None and self in _entered.get())


class _Transaction:
    def __init__(self, writer: Writer, searcher: Searcher) -> None:
        self.writer, self.searcher = writer, searcher
        self.owners = [_Owner()]
        """One for each nested block, outermost first."""
        self.is_changing = self.belongs_to_parent = False

    def is_visible_to_caller(self) -> bool:
        return any(owner.is_caller() for owner in self.owners)

    def require_own_process(self) -> None:
        if self.belongs_to_parent:
            raise IndexLockedError(
                "this process was forked inside a transaction, which only its parent can commit: "
                "fork outside the transaction, or open the index again"
            )


class SearcherManager:
    """Readers take no lock: a commit swaps in a new searcher, and one in use stays whole."""

    def __init__(
        self, store: MemoryStore, snapshot: Snapshot, searcher_for: Callable[[Snapshot], Searcher] = Searcher
    ) -> None:
        self.store, self._searcher_for = store, searcher_for
        self._committed = self._searcher_for(snapshot)
        self._write_lock, self._swap_lock = threading.Lock(), threading.Lock()
        self._open: _Transaction | None = None
        _all_managers.add(self)

    def searcher(self) -> Searcher:
        """Return the last commit or, inside a transaction, its changes so far."""
        if not (open_ := self._open) or not open_.is_visible_to_caller():
            return self._committed
        if open_.searcher.snapshot is not open_.writer.snapshot:
            open_.searcher = self._searcher_for(open_.writer.snapshot)
        return open_.searcher

    @property
    def is_in_transaction(self) -> bool:
        return bool(self._open and self._open.is_visible_to_caller())

    def refresh(self) -> bool:
        before = self._committed
        if not self.store.has_changed(before.snapshot):
            return False
        snapshot = self.store.load(before.snapshot)
        with self._swap_lock:
            if snapshot is not before.snapshot and self._committed is before:  # Or a commit here has overtaken it.
                self._committed = self._searcher_for(snapshot)
        return self._committed is not before

    @contextmanager
    def transaction(self) -> Iterator[_Transaction]:
        """One inside another is undone alone if it fails, and is committed with the outer one."""
        open_ = self._open
        owners = open_.owners.copy() if open_ else []
        if open_ and owners[-1].is_caller():
            yield from self._nested(open_)
        elif any(owner.is_held_up_by_caller() for owner in owners):
            raise files.held_by_other_task("the index")
        else:
            yield from self._outermost()

    def _nested(self, open_: _Transaction) -> Iterator[_Transaction]:
        open_.require_own_process()
        if open_.is_changing:
            raise IndexLockedError("the index was written to from inside the documents of an add to it")
        before = open_.writer.snapshot
        open_.owners.append(owner := _Owner())
        try:
            yield open_
        except BaseException:
            open_.writer.snapshot = before
            raise
        finally:
            owner.is_open = False
            open_.owners.remove(owner)
        if self._open is not open_:
            raise IndexLockedError("the transaction that this one was inside has ended before it")

    def _outermost(self) -> Iterator[_Transaction]:
        lock = self._write_lock
        if not wait_for(lambda seconds: lock.acquire(timeout=seconds), files.LOCK_WAIT_SECONDS):
            raise files.still_locked("the index")
        try:
            with self.store.writing(self._committed.snapshot) as snapshot:
                self._open = open_ = _Transaction(writer := Writer(self.store, snapshot), self._committed)
                try:
                    yield open_
                finally:
                    open_.owners[0].is_open = False
                open_.require_own_process()
                if len(open_.owners) > 1:
                    raise IndexLockedError("a transaction ended while another task still had one open inside it")
                snapshot = snapshot if writer.snapshot is snapshot else self.store.commit(writer.snapshot)
                with self._swap_lock:
                    if snapshot is not self._committed.snapshot:
                        self._committed = self._searcher_for(snapshot)
        finally:
            self._open = None
            lock.release()

    @contextmanager
    def change(self) -> Iterator[Writer]:
        """Run one call that writes, as a transaction of its own or as a step in the one that is open."""
        with self.transaction() as open_:
            open_.is_changing = True
            try:
                yield open_.writer
            finally:
                open_.is_changing = False

    def after_fork(self) -> None:
        """Release what other threads held, since a child has only the thread that forked."""
        self._swap_lock = threading.Lock()
        if self._open and self._open.owners[0].thread is threading.current_thread():
            # A child's index in memory is its own copy, whose transaction it may finish.
            self._open.belongs_to_parent = isinstance(self.store, FolderStore)
        else:
            self._open, self._write_lock = None, threading.Lock()


def _after_fork() -> None:
    for manager in _all_managers:
        manager.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
