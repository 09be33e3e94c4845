"""The searcher manager, which decides which snapshot each caller sees, and runs the transactions that make the next."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import NoReturn, cast
from weakref import WeakSet

from eliteness._util.cancellation import wait_for
from eliteness.errors import IndexLockedError, StorageError
from eliteness.indexing.writer import Writer
from eliteness.search.searcher import Searcher
from eliteness.storage import files
from eliteness.storage.snapshot import Snapshot
from eliteness.storage.store import FolderStore, MemoryStore

# This lists the blocks that the running code is in. Each task and greenlet has a value, which its children inherit.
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
        """Return whether the running code is this owner.

        A task that the owner starts is not, since it may outlive the block. A block that was entered outside any task
        encloses the event loops that it runs, and so all their tasks.
        """
        return (
            self in _entered.get()
            and self.thread is threading.current_thread()
            and self.task in (None, _current_task())
        )

    def is_blocked_by_caller(self) -> bool:
        """Return whether the block might never end while the caller waits for it."""
        return self.thread is threading.current_thread() or (self.task is not None and self in _entered.get())


class _Transaction:
    def __init__(self, writer: Writer, searcher: Searcher) -> None:
        self.writer, self.searcher = writer, searcher
        self.owners = [_Owner()]
        """There is one owner for each nested block, outermost first."""
        self.is_changing = self.belongs_to_parent = False

    def is_visible_to_caller(self) -> bool:
        return any(owner.is_caller() for owner in self.owners)

    def require_not_forked(self) -> None:
        if self.belongs_to_parent:
            raise IndexLockedError(
                "this process was forked inside a transaction, which only its parent can commit: "
                "fork outside the transaction, or open the index again"
            )


class SearcherManager:
    """Holds an index's current searcher. Readers take no lock: a commit swaps in a new one, and the old stays valid."""

    def __init__(
        self, store: MemoryStore, snapshot: Snapshot, searcher_for: Callable[[Snapshot], Searcher] = Searcher
    ) -> None:
        self.store, self._searcher_for = store, searcher_for
        self._committed = self._searcher_for(snapshot)
        self._write_lock, self._swap_lock = threading.Lock(), threading.Lock()
        self._active: _Transaction | None = None
        _all_managers.add(self)

    def searcher(self) -> Searcher:
        """Return a searcher of the last commit or, inside a transaction, of its changes so far."""
        if not (transaction := self._active) or not transaction.is_visible_to_caller():
            return self._committed
        if transaction.searcher.snapshot is not transaction.writer.snapshot:
            transaction.searcher = self._searcher_for(transaction.writer.snapshot)
        return transaction.searcher

    @property
    def is_in_transaction(self) -> bool:
        return bool(self._active and self._active.is_visible_to_caller())

    def refresh(self) -> bool:
        """Load the newest commit, and return whether the searcher has changed."""
        before = self._committed
        if not self.store.has_changed(before.snapshot):
            return False
        snapshot = self.store.load(before.snapshot)
        with self._swap_lock:
            if snapshot is not before.snapshot and self._committed is before:  # A commit here may have overtaken it.
                self._committed = self._searcher_for(snapshot)
        return self._committed is not before

    @contextmanager
    def transaction(self) -> Iterator[_Transaction]:
        """Run a block as a transaction. A nested one is undone alone if it fails, and commits with the outer one."""
        transaction = self._active
        owners = transaction.owners.copy() if transaction else []
        if transaction and owners[-1].is_caller():
            yield from self._nested(transaction)
        elif any(owner.is_blocked_by_caller() for owner in owners):
            raise files.deadlock_error("the index")
        else:
            yield from self._outermost()

    def _nested(self, transaction: _Transaction) -> Iterator[_Transaction]:
        transaction.require_not_forked()
        if transaction.is_changing:
            raise IndexLockedError("the index was written to from inside the documents of an add to it")
        savepoint = transaction.writer.savepoint()
        transaction.owners.append(owner := _Owner())
        try:
            yield transaction
        except BaseException:
            transaction.writer.roll_back(savepoint)
            raise
        finally:
            owner.is_open = False
            transaction.owners.remove(owner)
        if self._active is not transaction:
            raise IndexLockedError("the transaction that this one was inside has ended before it")

    def _outermost(self) -> Iterator[_Transaction]:
        lock = self._write_lock
        if not wait_for(lambda seconds: lock.acquire(timeout=seconds), files.LOCK_WAIT_SECONDS):
            raise files.lock_timeout_error("the index")
        try:
            with self.store.writing(self._committed.snapshot) as snapshot:
                self._active = transaction = _Transaction(writer := Writer(self.store, snapshot), self._committed)
                try:
                    yield transaction
                finally:
                    transaction.owners[0].is_open = False
                transaction.require_not_forked()
                if len(transaction.owners) > 1:
                    raise IndexLockedError("a transaction ended while another task still had one open inside it")
                snapshot = snapshot if writer.snapshot is snapshot else self.store.commit(writer.upgraded())
                with self._swap_lock:
                    if snapshot is not self._committed.snapshot:
                        self._committed = self._searcher_for(snapshot)
        finally:
            self._active = None
            lock.release()

    @contextmanager
    def change(self) -> Iterator[Writer]:
        """Run one call that writes, as a transaction of its own or as a step in the one that is open."""
        with self.transaction() as transaction:
            transaction.is_changing = True
            try:
                yield transaction.writer
            finally:
                transaction.is_changing = False

    def after_fork(self) -> None:
        """Release what other threads held, since a child has only the thread that forked."""
        self._swap_lock = threading.Lock()
        if self._active and self._active.owners[0].thread is threading.current_thread():
            # A child's index in memory is its own copy, whose transaction it may finish.
            self._active.belongs_to_parent = isinstance(self.store, FolderStore)
            self._active.writer.store = MemoryStore()  # A search indexes the buffered adds, and must write no file.
        else:
            self._active, self._write_lock = None, threading.Lock()


class _Closed:
    def __getattr__(self, _: str) -> NoReturn:
        raise StorageError("this index is closed: open it again")


CLOSED = cast(SearcherManager, _Closed())
"""Takes the place of a closed index's manager, so that an open one pays for no check."""


def _after_fork() -> None:
    for manager in _all_managers:
        manager.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
