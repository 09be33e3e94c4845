"""The routes."""

from collections.abc import Callable
from importlib.resources import files
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, HTTPException, Query
from starlette.responses import Response

from eliteness import __version__
from eliteness.errors import ArgumentError
from eliteness.index import Index
from eliteness.web import answers, schemas
from eliteness.web.guard import Guard
from eliteness.web.replies import failure, handle_errors, reply
from eliteness.web.served import Bypass, Served

_PAGE = {"/": "index.html", **{f"/{name}": name for name in ("page.css", "page.js", "dom.js", "charts.js", "icon.svg")}}
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_FAILURES: dict[int | str, Any] = {status: {"model": schemas.Failure} for status in ("4XX", 422, 503)}
# A URL of more than 64 KiB is refused before it reaches the app.
_FAILURES["4XX"]["content"] = {"text/plain": {}}


def create_app(index: Index, *, token: str | None = None, write: bool = False) -> FastAPI:
    """With a `token`, the API needs it. Without one, the app answers only to localhost, and cannot `write`."""
    if token is not None and not (token and token.isascii() and token.isprintable() and token == token.strip()):
        raise ArgumentError("a token must be one or more printable ASCII characters")
    if write and not token:
        raise ArgumentError("writing needs a token: set ELITENESS_TOKEN, or pass token=...")
    # The usual pages of documentation load their scripts from the network.
    app = FastAPI(title="eliteness", version=__version__, docs_url=None, redoc_url=None, redirect_slashes=False)
    served = app.state.served = Served(index)
    _add_reading(app.router, served)
    _add_writing(app.router, served, write)
    for path, name in _PAGE.items():
        page = (files("eliteness.web") / "page" / name).read_bytes()
        app.router.add_route(path, _file(page, _TYPES[name.rpartition(".")[2]]), include_in_schema=False)
    handle_errors(app)
    app.add_middleware(Bypass, served=served)
    app.add_middleware(Guard, token=token, public_paths=[*_PAGE, "/api/health", "/openapi.json"])
    if token:
        description = app.openapi()
        description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        description["security"], description["paths"]["/api/health"]["get"]["security"] = [{"token": []}], []
    return app


def _file(content: bytes, media_type: str) -> Any:
    async def send(_: object) -> Response:
        return Response(content, media_type=media_type)

    return send


def _giving(model: Any) -> dict[str, Any]:
    return {"response_model": model, "responses": _FAILURES}


def _add_reading(router: APIRouter, served: Served) -> None:
    @router.get("/api/search", **_giving(schemas.Found))
    async def search(asked: Annotated[schemas.SearchInUrl, Query()]) -> Response:
        """The best hits for a query."""
        return served.search(asked)

    @router.post("/api/search", **_giving(schemas.Found))
    async def search_by_body(asked: schemas.Search) -> Response:
        """The same, from a JSON object."""
        return served.search(asked)

    @router.post("/api/batch", **_giving(schemas.FoundForEach))
    async def search_many(asked: schemas.Batch) -> Response:
        """The hits for each of some queries: at most 100,000 in all, or 1,000 with snippets or documents."""
        return served.answer(answers.search_many, asked)

    @router.get("/api/explain", **_giving(schemas.Explanation))
    async def explain(asked: Annotated[schemas.Explain, Query()]) -> Response:
        """A document's score, term by term."""
        return served.answer(answers.explain, asked)

    @router.get("/api/analyze", **_giving(schemas.Tokens))
    async def analyze(text: schemas.QueryText) -> Response:
        """The words of a text, and their terms."""
        return served.answer(lambda index: [token._asdict() for token in index.analyze(text)])

    @router.get("/api/term", **_giving(schemas.Term))
    async def term(word: schemas.QueryText, k1: Annotated[float, Query(ge=0, le=1000)] = 1.5) -> Response:
        """A word's 2-Poisson fit, and its weight beside BM25's."""
        return served.answer(answers.term, word, k1)

    @router.get("/api/documents", **_giving(schemas.Documents))
    async def get_documents(id: Annotated[schemas.Ids, Query()]) -> Response:
        """Documents, by id. Repeat the parameter for more."""
        return served.answer(answers.documents, id)

    @router.get("/api/info", **_giving(schemas.Info))
    async def info() -> Response:
        """The index's size and options."""
        return served.answer(answers.info)

    @router.get("/api/health", **_giving(schemas.Health))
    async def health() -> Response:
        """Whether the newest commit can be read. It needs no token."""
        served.newest()
        return failure(503, "the newest commit cannot be read") if served.fault else reply({"status": "ok"})


def _add_writing(router: APIRouter, served: Served, is_allowed: bool) -> None:
    def change(function: Callable[[Index], int]) -> Response:
        if not is_allowed:
            raise HTTPException(403, "this server is read-only: start it with --write and a token")
        return served.change(lambda index: {"count": function(index)})

    @router.post("/api/documents", **_giving(schemas.Changed))
    async def add_documents(asked: schemas.NewDocuments) -> Response:
        """Add or replace documents, all or none."""
        return change(lambda index: index.add(asked.documents))

    @router.delete("/api/documents", **_giving(schemas.Changed))
    async def delete_documents(id: Annotated[schemas.Ids, Query()]) -> Response:
        """Delete documents, and say how many there were."""
        return change(lambda index: index.delete(id))
