"""What every request must pass before it reaches the API."""

import hmac
import ipaddress
from collections.abc import Iterable

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eliteness.web.replies import failure

MAX_BODY_BYTES = 2**24
_TOO_LARGE = f"a request's body may have at most {MAX_BODY_BYTES:,} bytes"
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


class Guard:
    """Without a token, only this machine's own names are answered, so that no site can rebind its name to us."""

    def __init__(self, app: ASGIApp, token: str | None, public_paths: Iterable[str]) -> None:
        self._app, self._public_paths = app, frozenset(public_paths)
        self._token = token.encode() if token else None
        self._last_own_host: bytes | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        size = 0

        async def receive_within_limit() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        refusal = self._refusal(scope["path"].removeprefix(scope.get("root_path", "")), dict(scope["headers"]))
        answer = failure(*refusal) if refusal else self._app
        return await answer(scope, receive_within_limit, send_with_headers)

    def _refusal(self, path: str, headers: dict[bytes, bytes]) -> tuple[int, str] | None:
        host, is_public = headers.get(b"host", b""), path in self._public_paths
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        has_token = self._token is not None and scheme.lower() == b"bearer" and hmac.compare_digest(given, self._token)
        if not self._token and not self._is_own(host):
            return 403, "this server answers only to localhost: to use another name, start it with a token"
        is_foreign = headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin")
        # A link to the page may be followed from anywhere. The page is the same for all, and cannot be framed.
        is_link = path == "/" and headers.get(b"sec-fetch-mode") == b"navigate"
        if (is_foreign and not is_link) or headers.get(b"origin", b"//" + host).partition(b"//")[2] != host:
            return 403, "requests from other sites are refused"
        if self._token and not (is_public or has_token):
            return 401, "this server needs its token, in the header Authorization: Bearer TOKEN"
        length = headers.get(b"content-length", b"0")
        return (413, _TOO_LARGE) if length.isdigit() and float(length) > MAX_BODY_BYTES else None

    def _is_own(self, host: bytes) -> bool:
        if host != self._last_own_host:
            name, _, port = host.decode("latin-1").rpartition(":")
            if not is_loopback(name if name and port.isdecimal() else host.decode("latin-1")):
                return False
            self._last_own_host = host
        return True
