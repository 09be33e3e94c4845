"""Which state of an index each thread sees, and how a transaction makes the next one."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from eliteness.errors import IndexLockedError
from eliteness.search.searcher import Searcher
from eliteness.storage import files
from eliteness.storage.state import State
from eliteness.storage.store import MemoryStore
from eliteness.storage.writer import Writer


class Versions:
    """Readers take no lock: a commit swaps in a new searcher, and one in use stays whole."""

    def __init__(self, store: MemoryStore, state: State, searcher_for: Callable[[State], Searcher] = Searcher) -> None:
        self.store, self._searcher_for = store, searcher_for
        self._committed = self._pending = self._searcher_for(state)
        self._write_lock, self._swap_lock = threading.Lock(), threading.Lock()
        # The thread that has a transaction open, and its writer.
        self._open: tuple[int, Writer] | None = None
        self._is_changing = False

    def _own_writer(self) -> Writer | None:
        thread, writer = self._open or (None, None)
        return writer if thread == threading.get_ident() else None

    def searcher(self) -> Searcher:
        """The last commit, or inside a transaction, its changes so far."""
        if not self._open or not (writer := self._own_writer()):
            return self._committed
        if self._pending.state is not writer.state:
            self._pending = self._searcher_for(writer.state)
        return self._pending

    def refresh(self) -> bool:
        before = self._committed
        if not self.store.has_changed(before.state):
            return False
        state = self.store.load(before.state)
        with self._swap_lock:
            if state is not before.state and self._committed is before:  # Or a commit here has overtaken it.
                self._committed = self._pending = self._searcher_for(state)
        return self._committed is not before

    @contextmanager
    def transaction(self) -> Iterator[Writer]:
        """One inside another is undone alone if it fails, and is committed with the outer one."""
        if writer := self._own_writer():
            if self._is_changing:
                raise IndexLockedError("the index was written to from inside the documents of an add to it")
            before = writer.state
            try:
                yield writer
            except BaseException:
                writer.state = before
                raise
            return
        if not self._write_lock.acquire(timeout=files.LOCK_WAIT_SECONDS):
            raise files.still_locked("the index")
        try:
            with self.store.writing(self._committed.state) as state:
                self._open = threading.get_ident(), (writer := Writer(self.store, state))
                yield writer
                state = state if writer.state is state else self.store.commit(writer.state)
                with self._swap_lock:
                    if state is not self._committed.state:
                        self._committed = self._searcher_for(state)
        finally:
            self._open, self._pending = None, self._committed
            self._write_lock.release()

    @contextmanager
    def change(self) -> Iterator[Writer]:
        """One call that writes: a transaction of its own, or a step in the one that is open."""
        with self.transaction() as writer:
            self._is_changing = True
            try:
                yield writer
            finally:
                self._is_changing = False
