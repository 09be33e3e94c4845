"""What a request passes through before routing: the security checks, and then a fast path for searches."""

import hmac
import ipaddress
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache, partial
from urllib.parse import parse_qsl

from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eliteness._util.arguments import show, strings
from eliteness.errors import ArgumentError, ElitenessError
from eliteness.web import schemas
from eliteness.web.responses import error_response
from eliteness.web.service import IndexService

MAX_BODY_BYTES = 2**24
_SMALL_BODY_BYTES = 1000
_ORIGIN = re.compile(r"(https?://(?:[a-z0-9.-]+|\[[0-9a-f:]+\])(?::[0-9]{1,5})?)/?")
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


def checked_origins(origins: Iterable[str]) -> list[str]:
    """Return origins as browsers send them: in lower case, with no final slash and no default port."""
    checked = []
    for origin in strings("origins", [origins] if isinstance(origins, str) else origins):
        if not (match := _ORIGIN.fullmatch(origin.strip().lower())):
            raise ArgumentError(f"an origin is like https://example.com or http://localhost:3000, not {show(origin)}")
        checked.append(match[1].removesuffix(":443" if match[1].startswith("https:") else ":80"))
    return checked


@lru_cache(16)
def _is_loopback_header(host: bytes) -> bool:
    name, _, port = host.decode("latin-1").rpartition(":")
    return is_loopback(name if name and port.isdecimal() else host.decode("latin-1"))


class SecurityMiddleware:
    """Checks a request's host, origin, token and size, and adds security headers to the response.

    Without a token, only loopback hosts are answered, which defeats DNS rebinding.
    """

    def __init__(self, app: ASGIApp, token: str | None, public_paths: Iterable[str], origins: Iterable[str]) -> None:
        self._origins = frozenset(origin.encode() for origin in origins)
        self._app, self._public_paths = app, frozenset(public_paths)
        self._token = token.encode() if token else None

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
        app = error_response(*refusal) if refusal else self._app
        return await app(scope, receive_within_limit, send_with_headers)

    def _refusal(self, path: str, headers: dict[bytes, bytes]) -> tuple[int, str] | None:
        """Return the status and the message with which to refuse a request, or None if it may pass."""
        host, is_public = headers.get(b"host", b""), path in self._public_paths
        scheme, _, credentials = headers.get(b"authorization", b"").partition(b" ")
        has_token = (
            self._token is not None and scheme.lower() == b"bearer" and hmac.compare_digest(credentials, self._token)
        )
        if not self._token and not _is_loopback_header(host):
            return 403, "this server answers only to localhost: to use another name, start it with a token"
        is_foreign = headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin")
        # A link to the page may be followed from anywhere. The page is the same for all, and cannot be framed.
        is_link = path == "/" and headers.get(b"sec-fetch-mode") == b"navigate"
        origin = headers.get(b"origin", b"//" + host)
        if origin not in self._origins and ((is_foreign and not is_link) or origin.partition(b"//")[2] != host):
            return 403, "requests from other sites are refused"
        if self._token and not (is_public or has_token):
            return 401, "this server needs its token, in the header Authorization: Bearer TOKEN"
        length = headers.get(b"content-length", b"0")
        return (413, _TOO_LARGE) if length.isdigit() and float(length) > MAX_BODY_BYTES else None


class SearchFastPath:
    """Answers valid searches itself, since FastAPI's routing would cost twice the search. All else passes through."""

    def __init__(self, app: ASGIApp, service: IndexService) -> None:
        self._app, self._service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope.get("path") == "/api/search":
            with suppress(ValidationError, ElitenessError):
                if scope["method"] == "GET":
                    pairs = parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True)
                    app = self._service.search(schemas.SearchInUrl.model_validate(dict(pairs)))
                elif scope["method"] == "POST" and _is_small_json(dict(scope["headers"])):
                    receive = partial(_replay, [message := await receive()], receive)
                    if not message.get("more_body"):
                        app = self._service.search(schemas.Search.model_validate_json(message.get("body", b"")))
        await app(scope, receive, send)


def _is_small_json(headers: dict[bytes, bytes]) -> bool:
    length = headers.get(b"content-length", b"")
    return headers.get(b"content-type") == b"application/json" and length.isdigit() and int(length) <= _SMALL_BODY_BYTES


async def _replay(received: list[Message], receive: Receive) -> Message:
    """Return the messages that were already received, and then new ones."""
    return received.pop() if received else await receive()
