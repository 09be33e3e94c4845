"""Responses, and the status that each error gets."""

import json
import logging
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from eliteness._util.cancellation import DeadlineError
from eliteness.errors import ElitenessError, IndexLockedError, NotFoundError, StorageError

_PROBLEMS_SHOWN = 3
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode  # As ASCII, which can hold a lone surrogate.


def reply(content: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(_encode(content), status, headers, "application/json")


def failure(status: int, message: str, headers: Any = None) -> Response:
    return reply({"error": message}, status, {"www-authenticate": "Bearer"} if status == 401 else headers)


def failure_for(error: ElitenessError) -> Response:
    if isinstance(error, IndexLockedError):
        return failure(409, "another writer holds the index: try again later")
    if isinstance(error, StorageError):  # Its message has paths of this machine.
        logging.getLogger("eliteness").error("%s", error)
        return failure(503, "the index cannot be read or written: see the server's messages")
    if isinstance(error, DeadlineError):
        return failure(503, str(error))
    return failure(404 if isinstance(error, NotFoundError) else 400, str(error))


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(ElitenessError)
    async def ours(_: Request, error: ElitenessError) -> Response:
        return failure_for(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        def described(problem: Any) -> str:
            if problem["type"] == "json_invalid":
                return f"the body is not JSON: {problem['ctx']['error']}"
            if problem["loc"] == ("body",):
                return "the body must be a JSON object, sent as application/json"
            return f"{'.'.join(str(part)[:50] for part in problem['loc'][1:])}: {problem['msg']}"

        return failure(422, "; ".join(map(described, error.errors()[:_PROBLEMS_SHOWN])))

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        if error.status_code == 405 and (methods := app.openapi()["paths"].get(request.url.path)):
            return failure(
                405, error.detail, {"allow": ", ".join(methods).upper()}
            )  # Starlette names only one route's.
        return failure(error.status_code, error.detail, error.headers)
