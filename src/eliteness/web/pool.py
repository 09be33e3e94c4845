"""The threads that work on requests. Work stops at its deadline, when its client leaves, or when the server does."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from eliteness._util.caching import cached_property
from eliteness._util.cancellation import Deadline
from eliteness.errors import ElitenessError
from eliteness.web.responses import json_response, response_for_error

# More threads would only wait for the interpreter, each with its own scratch buffers.
_THREADS = 6


class Pool:
    """A limit on threads, and the deadlines of the requests that are running or waiting for one."""

    def __init__(self) -> None:
        self.deadlines: set[Deadline] = set()

    @cached_property
    def threads(self) -> anyio.CapacityLimiter:
        return anyio.CapacityLimiter(_THREADS)

    def cancel_all(self) -> None:
        for deadline in self.deadlines:
            deadline.cancel()


class PooledResponse(Response):
    """A response whose content is computed on a thread as it is sent, since only then can it see the client leave."""

    def __init__(self, pool: Pool, work: Callable[[], Any], deadline: Deadline) -> None:
        self._pool, self._work, self._deadline, self.background = pool, work, deadline, None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._pool.deadlines.add(self._deadline)
        try:
            async with anyio.create_task_group() as watchers:
                watchers.start_soon(self._cancel_when_client_leaves, receive)
                response = await anyio.to_thread.run_sync(self._respond, limiter=self._pool.threads)
                watchers.cancel_scope.cancel()
        finally:
            self._deadline.cancel()
            self._pool.deadlines.remove(self._deadline)
        await response(scope, receive, send)

    def _respond(self) -> Response:
        try:
            with self._deadline.running():
                return json_response(self._work())
        except ElitenessError as error:
            return response_for_error(error)

    async def _cancel_when_client_leaves(self, receive: Receive) -> None:
        with suppress(HTTPException):  # A body that nothing has read can still be too large.
            while (await receive())["type"] != "http.disconnect":
                pass
        self._deadline.cancel()
