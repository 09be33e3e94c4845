"""Listening."""

import asyncio
import gc
import socket
from collections.abc import Callable
from typing import Any, cast

import uvicorn

from eliteness.errors import ArgumentError
from eliteness.index import Index
from eliteness.web.api import create_app
from eliteness.web.guard import is_loopback

_SECONDS_TO_FINISH = 2


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Requests get a little time to finish. Then their work is cancelled, and soon their connections are closed."""
        loop = asyncio.get_running_loop()
        loop.call_later(_SECONDS_TO_FINISH, cast(Any, self.config.app).state.served.cancel_all)
        loop.call_later(_SECONDS_TO_FINISH + 0.5, self._close_connections)
        await super().shutdown(sockets)

    def _close_connections(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()


def check_address(host: str, token: str | None) -> None:
    if not is_loopback(host) and not token:
        raise ArgumentError(f"other machines could read the index at {host}, so it needs a token: set ELITENESS_TOKEN")


def serve(
    index: Index,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    token: str | None = None,
    write: bool = False,
    on_listening: Callable[[str], object] = lambda _: None,
) -> None:
    """Until the process is interrupted. `on_listening` is given the page's address."""
    check_address(host, token)
    app = create_app(index, token=token, write=write)
    index.search("ready")  # So that no request waits for the compiler with the others behind it.
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise ArgumentError(f"cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        on_listening(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/")
        gc.freeze()  # Or each full collection would stall all requests, over what the imports made.
        options = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=_SECONDS_TO_FINISH + 1,
        )
        _Server(options).run([listener])
