"""JSON responses, and the HTTP status that each error gets."""

import json
import logging
from typing import Any

import msgspec
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from eliteness._util.cancellation import DeadlineError
from eliteness.errors import ElitenessError, IndexLockedError, NotFoundError, StorageError

_PROBLEMS_SHOWN = 3
_encode = msgspec.json.Encoder().encode


def json_response(content: Any, status: int = 200, headers: Any = None) -> Response:
    try:
        body = _encode(content)
    except (UnicodeEncodeError, TypeError):  # The slower encoder can write a lone surrogate, and NumPy's floats.
        body = json.dumps(content, separators=(",", ":"), allow_nan=False).encode()
    return Response(body, status, headers, "application/json")


def error_response(status: int, message: str, headers: Any = None) -> Response:
    return json_response({"error": message}, status, {"www-authenticate": "Bearer"} if status == 401 else headers)


def response_for_error(error: ElitenessError) -> Response:
    if isinstance(error, IndexLockedError):
        return error_response(409, "another writer holds the index: try again later")
    if isinstance(error, StorageError):  # Its message has paths of this machine.
        logging.getLogger("eliteness").error("%s", error)
        return error_response(503, "the index cannot be read or written: see the server's messages")
    if isinstance(error, DeadlineError):
        return error_response(503, str(error))
    return error_response(404 if isinstance(error, NotFoundError) else 400, str(error))


def add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(ElitenessError)
    async def on_library_error(_: Request, error: ElitenessError) -> Response:
        return response_for_error(error)

    @app.exception_handler(RequestValidationError)
    async def on_invalid_request(_: Request, error: RequestValidationError) -> Response:
        def describe(problem: Any) -> str:
            if problem["type"] == "json_invalid":
                return f"the body is not JSON: {problem['ctx']['error']}"
            if problem["loc"] == ("body",):
                return "the body must be a JSON object, sent as application/json"
            return f"{'.'.join(str(part)[:50] for part in problem['loc'][1:])}: {problem['msg']}"

        return error_response(422, "; ".join(map(describe, error.errors()[:_PROBLEMS_SHOWN])))

    @app.exception_handler(HTTPException)
    async def on_http_error(request: Request, error: HTTPException) -> Response:
        if error.status_code == 405 and (methods := app.openapi()["paths"].get(request.url.path)):
            # Starlette would name the methods of only one of the path's routes.
            return error_response(405, error.detail, {"allow": ", ".join(methods).upper()})
        return error_response(error.status_code, error.detail, error.headers)
