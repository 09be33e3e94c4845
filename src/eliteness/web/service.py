"""The index behind the API: when it is refreshed, and on which thread each request runs."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from starlette.responses import Response

from eliteness._util.cancellation import Deadline
from eliteness.errors import StorageError
from eliteness.index import Index, pinned, searcher_of
from eliteness.web import handlers, schemas
from eliteness.web.options import OPTIONS
from eliteness.web.pool import Pool, PooledResponse
from eliteness.web.responses import json_response

# This is less than a commit takes, so that a writer's next request sees what it wrote.
_REFRESH_SECONDS = 0.002
_SHORT_QUERY_CHARACTERS, _FEW_HITS, _FEW_WORDS = 200, 100, 5000
_COSTLY = OPTIONS - {"offset"} | {"count", "total", "highlights", "lines"}
# A request that reads has this long, and as long again for every million documents.
REQUEST_SECONDS = 10.0


class IndexService:
    """Runs handlers on the newest commit of an index."""

    def __init__(self, index: Index) -> None:
        self._index, self._refreshed_at, self.refresh_error = index, 0.0, ""
        self._refreshed_loop: asyncio.AbstractEventLoop | None = None
        # Writers have threads of their own, so that those that wait for the lock hold up no search.
        self._readers, self._writers = Pool(), Pool()

    def cancel_all(self) -> None:
        self._readers.cancel_all()
        self._writers.cancel_all()

    def newest(self) -> Index:
        """Refresh the index and return it. If the newest commit cannot be read, it stays at the last that could be."""
        if (now := time.monotonic()) - self._refreshed_at > _REFRESH_SECONDS and self._is_first_in_turn():
            try:
                self._index.refresh()
                self.refresh_error = ""
            except StorageError as error:
                if str(error) != self.refresh_error:
                    logging.getLogger("eliteness").error("%s", error)
                self.refresh_error = str(error)
            self._refreshed_at = now
        return self._index

    def _is_first_in_turn(self) -> bool:
        """The requests of one turn of the event loop all arrived before it began, so one refresh serves them all."""
        with suppress(RuntimeError):  # The server may not use asyncio.
            if (loop := asyncio.get_running_loop()) is self._refreshed_loop:
                return False
            self._refreshed_loop = loop
            loop.call_soon(setattr, self, "_refreshed_loop", None)
        return True

    def read(self, handler: Callable[..., Any], *arguments: Any) -> Response:
        """Return a response that calls `handler(index, *arguments)` on a reader's thread, under a deadline.

        The handler sees one commit throughout, however many calls it makes.
        """
        index = pinned(self.newest())
        deadline = Deadline(REQUEST_SECONDS * (1 + len(index) // 10**6))
        return PooledResponse(self._readers, partial(handler, index, *arguments), deadline)

    def write(self, handler: Callable[[Index], Any]) -> Response:
        """Return a response that calls `handler(index)` on a writer's thread.

        A write needs no deadline, since its body's size bounds it. It can be cancelled while it waits for the lock.
        """
        return PooledResponse(self._writers, partial(handler, self._index), Deadline())

    def search(self, request: schemas.Search) -> Response:
        """Search on the event loop if that is quicker than handing over to a thread, and otherwise as `read` does."""
        searcher = searcher_of(index := self.newest())
        words = request.k * searcher.corpus.average_length * (request.snippets or request.documents)
        is_short = request.q is not None and len(request.q) <= _SHORT_QUERY_CHARACTERS
        has_few_hits = request.k + request.offset <= _FEW_HITS
        is_plain = not any(getattr(request, name) for name in request.model_fields_set & _COSTLY)
        if (
            is_short
            and has_few_hits
            and words <= _FEW_WORDS
            and is_plain
            and not searcher.default_model.first_pass_depth
        ):
            return json_response(handlers.search(index, request))
        return self.read(handlers.search, request)
