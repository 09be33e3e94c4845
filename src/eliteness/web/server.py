"""Runs the application under Uvicorn."""

import asyncio
import gc
import socket
from collections.abc import Callable, Iterable
from typing import Any, cast

import uvicorn

from eliteness.errors import ArgumentError
from eliteness.index import Index, searcher_of
from eliteness.web.api import create_app
from eliteness.web.middleware import is_loopback

_SECONDS_TO_FINISH = 2
# uvloop accepts one connection for each socket in a turn of its loop, which under load is long. With one socket, the
# last of a burst of clients would wait for seconds.
_ACCEPTS_PER_TURN = 32


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Give requests a little time to finish, then cancel their work, and then close their connections."""
        loop = asyncio.get_running_loop()
        loop.call_later(_SECONDS_TO_FINISH, cast(Any, self.config.app).state.service.cancel_all)
        loop.call_later(_SECONDS_TO_FINISH + 0.5, self._close_connections)
        await super().shutdown(sockets)

    def _close_connections(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()


def check_address(host: str, token: str | None) -> None:
    """Raise `ArgumentError` if other machines could reach the host without a token."""
    if not is_loopback(host) and not token:
        raise ArgumentError(f"other machines could read the index at {host}, so it needs a token: set ELITENESS_TOKEN")


def serve(
    index: Index,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    token: str | None = None,
    write: bool = False,
    origins: Iterable[str] = (),
    on_listening: Callable[[str], object] = lambda _: None,
) -> None:
    """Serve an index over HTTP, as `eliteness serve` does, until the process is interrupted.

    Args:
        index: The index to serve.
        host: The address to listen on. Any but a loopback address needs a token.
        port: The port to listen on, or 0 for a free one.
        token: A secret that requests to the API must then carry. See `create_app`.
        write: Whether requests may add and delete documents. It needs a token.
        origins: The sites whose pages may call the API from a browser. See `create_app`.
        on_listening: A function that is called with the page's URL once the port is open.

    Raises:
        ArgumentError: A token is needed or is invalid, or the address cannot be listened on.

    Example:
        This server stops as soon as it listens. Without `on_listening`, the call would block.

        >>> def stop(url):
        ...     raise SystemExit(url.rpartition(":")[0])
        >>> try:
        ...     serve(Index(), port=0, on_listening=stop)
        ... except SystemExit as stopped:
        ...     print(stopped)
        http://127.0.0.1
    """
    check_address(host, token)
    app = create_app(index, token=token, write=write, origins=origins)
    # This compiles the kernels now, so that no request stalls the others while it does.
    index.search("ready")
    index.search(None, 1).as_dict(["snippet"] * searcher_of(index).reader.is_stored)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise ArgumentError(f"cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        on_listening(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/")
        gc.freeze()  # Otherwise each full collection would stall all requests to scan what the imports made.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=_SECONDS_TO_FINISH + 1,
        )
        _Server(config).run([listener.dup() for _ in range(_ACCEPTS_PER_TURN)])
