"""The index behind the API: kept fresh, and asked on the event loop only when that is quicker than a thread."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

from pydantic import ValidationError
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eliteness._util.cancellation import Deadline
from eliteness.errors import ElitenessError, StorageError
from eliteness.index import Index, searcher_of
from eliteness.web import answers, schemas
from eliteness.web.pool import Pool, PooledResponse
from eliteness.web.replies import reply

# Less than a commit takes, so that a writer's next request sees what it wrote.
_FRESH_SECONDS = 0.002
_SHORT_QUERY_CHARACTERS, _FEW_HITS, _FEW_WORDS = 200, 100, 5000
_SMALL_BODY_BYTES = 1000
# A request that reads has this long, and as long again for every million documents.
REQUEST_SECONDS = 10.0


class Served:
    def __init__(self, index: Index) -> None:
        self._index, self._checked, self.fault = index, 0.0, ""
        # Writers have threads of their own, so that those that wait for the lock hold up no search.
        self._readers, self._writers = Pool(), Pool()

    def cancel_all(self) -> None:
        self._readers.cancel_all()
        self._writers.cancel_all()

    def newest(self) -> Index:
        """If the newest commit cannot be read, the last one that could be."""
        if (now := time.monotonic()) - self._checked > _FRESH_SECONDS:
            try:
                self._index.refresh()
                self.fault = ""
            except StorageError as error:
                if str(error) != self.fault:
                    logging.getLogger("eliteness").error("%s", error)
                self.fault = str(error)
            self._checked = now
        return self._index

    def answer(self, function: Callable[..., Any], *arguments: Any) -> Response:
        index = self.newest()
        deadline = Deadline(REQUEST_SECONDS * (1 + len(index) // 10**6))
        return PooledResponse(self._readers, partial(function, index, *arguments), deadline)

    def change(self, function: Callable[[Index], Any]) -> Response:
        """A write is bounded by its body's size. It can be cancelled only while it waits for another writer."""
        return PooledResponse(self._writers, partial(function, self._index), Deadline())

    def search(self, asked: schemas.Search) -> Response:
        searcher = searcher_of(index := self.newest())
        words = asked.k * searcher.corpus.average_length * (asked.snippets or asked.documents)
        is_small = (
            len(asked.q) <= _SHORT_QUERY_CHARACTERS and asked.k + asked.offset <= _FEW_HITS and words <= _FEW_WORDS
        )
        is_plain = not (asked.model or asked.where or asked.syntax or asked.count or asked.relevant)
        if is_small and is_plain and not searcher.default_model.first_pass_depth:
            return reply(answers.search(index, asked))
        return self.answer(answers.search, asked)


class Bypass:
    """Answers well-formed searches, for which FastAPI's routing would cost twice the search. It is left all others."""

    def __init__(self, app: ASGIApp, served: Served) -> None:
        self._app, self._served = app, served

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope.get("path") == "/api/search":
            with suppress(ValidationError, ElitenessError):
                if scope["method"] == "GET":
                    pairs = parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True)
                    app = self._served.search(schemas.SearchInUrl.model_validate(dict(pairs)))
                elif scope["method"] == "POST" and _is_small_json(dict(scope["headers"])):
                    receive = partial(_again, [message := await receive()], receive)
                    if not message.get("more_body"):
                        app = self._served.search(schemas.Search.model_validate_json(message.get("body", b"")))
        await app(scope, receive, send)


def _is_small_json(headers: dict[bytes, bytes]) -> bool:
    length = headers.get(b"content-length", b"")
    return headers.get(b"content-type") == b"application/json" and length.isdigit() and int(length) <= _SMALL_BODY_BYTES


async def _again(taken: list[Message], receive: Receive) -> Message:
    return taken.pop() if taken else await receive()
