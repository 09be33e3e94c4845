"""The ASGI application and its routes."""

from collections.abc import Callable, Iterable
from importlib.resources import files
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, HTTPException, Query
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.routing import Route

from eliteness import __version__
from eliteness.errors import ArgumentError
from eliteness.index import Index
from eliteness.web import handlers, schemas
from eliteness.web.middleware import SearchFastPath, SecurityMiddleware, checked_origins
from eliteness.web.responses import add_error_handlers, error_response, json_response
from eliteness.web.service import IndexService
from eliteness.web.views.overview import overview
from eliteness.web.views.reader import ReaderRequest, reader
from eliteness.web.views.results import ResultsRequest, results

_PAGE = {f"/{file.name}".removesuffix("index.html"): file for file in (files("eliteness.web") / "page").iterdir()}
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_FAILURES: dict[int | str, Any] = {status: {"model": schemas.Failure} for status in ("4XX", 422, 503)}
# A URL of more than 64 KiB is refused before it reaches the app.
_FAILURES["4XX"]["content"] = {"text/plain": {}}


def create_app(index: Index, *, token: str | None = None, write: bool = False, origins: Iterable[str] = ()) -> FastAPI:
    """Return an ASGI application that serves an index's JSON API and search page.

    It follows the commits that other processes make to the index. `/openapi.json` describes its routes.

    Args:
        index: The index to serve.
        token: A secret that every route under `/api` but `health` then needs, as `Authorization: Bearer TOKEN`.
            Without one, the application answers only requests that are addressed to localhost.
        write: Whether requests may add and delete documents. It needs a token.
        origins: The sites whose pages may call the API from a browser, such as `"https://example.com"`. There are none
            by default. Without a token, such a site can read the whole index.

    Returns:
        A FastAPI application, which any ASGI server can run.

    Raises:
        ArgumentError: The token is not printable ASCII, `write` is set without a token, or an origin is malformed.

    Example:
        >>> from fastapi.testclient import TestClient
        >>> index = Index()
        >>> index.add([{"id": "a", "text": "wing flutter"}, {"id": "b", "text": "heat transfer"}])
        2
        >>> client = TestClient(create_app(index), base_url="http://localhost")
        >>> [hit["id"] for hit in client.get("/api/search?q=flutter").json()["hits"]]
        ['a']
    """
    if token is not None and not (token and token.isascii() and token.isprintable() and token == token.strip()):
        raise ArgumentError("a token must be one or more printable ASCII characters")
    if write and not token:
        raise ArgumentError("writing needs a token: set ELITENESS_TOKEN, or pass token=...")
    # FastAPI's documentation pages are off, because they load their scripts from the network.
    app = FastAPI(title="eliteness", version=__version__, docs_url=None, redoc_url=None, redirect_slashes=False)
    service = app.state.service = IndexService(index)
    _add_read_routes(app.router, service)
    _add_write_routes(app.router, service, write)
    _add_page_routes(app.router, service)
    for path, file in _PAGE.items():
        content, media_type = file.read_bytes(), _MEDIA_TYPES.get(file.name.rpartition(".")[2])
        # A response is itself an ASGI application, which sends the same content each time.
        app.routes.append(Route(path, Response(content, media_type=media_type), methods=["GET"]))
    add_error_handlers(app)
    app.add_middleware(SearchFastPath, service=service)
    public_paths, origins = [*_PAGE, "/api/health", "/openapi.json"], checked_origins(origins)
    app.add_middleware(SecurityMiddleware, token=token, public_paths=public_paths, origins=origins)
    if origins:
        app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["authorization"])
    if token:
        description = app.openapi()
        description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        description["security"], description["paths"]["/api/health"]["get"]["security"] = [{"token": []}], []
    return app


def _returns(model: Any) -> dict[str, Any]:
    return {"response_model": model, "responses": _FAILURES}


def _add_read_routes(router: APIRouter, service: IndexService) -> None:
    @router.get("/api/search", **_returns(schemas.Found))
    async def search(request: Annotated[schemas.SearchInUrl, Query()]) -> Response:
        """The best hits for a query."""
        return service.search(request)

    @router.post("/api/search", **_returns(schemas.Found))
    async def search_by_body(request: schemas.Search) -> Response:
        """The best hits for a query that is sent as a JSON object."""
        return service.search(request)

    @router.post("/api/batch", **_returns(schemas.FoundForEach))
    async def search_many(request: schemas.Batch) -> Response:
        """The hits for each of some queries: at most 100,000 in all, or 1,000 with any of their text."""
        return service.read(handlers.search_many, request)

    @router.get("/api/explain", **_returns(schemas.Explanation))
    async def explain(request: Annotated[schemas.ExplainInUrl, Query()]) -> Response:
        """A document's score, term by term."""
        return service.read(handlers.explain, request)

    @router.post("/api/explain", **_returns(schemas.Explanation))
    async def explain_by_body(request: schemas.Explain) -> Response:
        """A document's score for a query that is sent as a JSON object."""
        return service.read(handlers.explain, request)

    @router.get("/api/suggest", **_returns(schemas.Suggestions))
    async def suggest(request: Annotated[schemas.Suggest, Query()]) -> Response:
        """A text with each likely completion of its last word."""
        return service.read(handlers.suggest, request)

    @router.get("/api/correct", **_returns(schemas.Correction))
    async def correct(request: Annotated[schemas.Correct, Query()]) -> Response:
        """A text with its typos replaced by words that the index has."""
        return service.read(handlers.correct, request)

    @router.get("/api/analyze", **_returns(schemas.Tokens))
    async def analyze(text: schemas.QueryText) -> Response:
        """The words of a text, and their terms."""
        return service.read(lambda index: [token._asdict() for token in index.analyze(text)])

    @router.get("/api/term", **_returns(schemas.Term))
    async def term(word: schemas.QueryText, k1: Annotated[float, Query(ge=0, le=1000)] = 1.5) -> Response:
        """A word's 2-Poisson fit, and its weight beside BM25's."""
        return service.read(handlers.term, word, k1)

    @router.get("/api/documents", **_returns(schemas.Documents))
    async def get_documents(id: Annotated[schemas.Ids, Query()]) -> Response:
        """Documents, by id. Repeat the parameter for more."""
        return service.read(handlers.documents, id)

    @router.get("/api/info", **_returns(schemas.Info))
    async def info() -> Response:
        """The index's size and options."""
        return service.read(handlers.info)

    @router.get("/api/health", **_returns(schemas.Health))
    async def health() -> Response:
        """Whether the newest commit can be read. It needs no token."""
        service.newest()
        if service.refresh_error:
            return error_response(503, "the newest commit cannot be read")
        return json_response({"status": "ok"})


def _add_page_routes(router: APIRouter, service: IndexService) -> None:
    @router.get("/api/page/overview", include_in_schema=False)
    async def page_overview() -> Response:
        return service.read(overview)

    @router.post("/api/page/results", include_in_schema=False)
    async def page_results(request: ResultsRequest) -> Response:
        return service.read(results, request)

    @router.post("/api/page/reader", include_in_schema=False)
    async def page_reader(request: ReaderRequest) -> Response:
        return service.read(reader, request)


def _add_write_routes(router: APIRouter, service: IndexService, is_allowed: bool) -> None:
    def write(function: Callable[[Index], int]) -> Response:
        if not is_allowed:
            raise HTTPException(403, "this server is read-only: start it with --write and a token")
        return service.write(lambda index: {"count": function(index)})

    @router.post("/api/documents", **_returns(schemas.Changed))
    async def add_documents(request: schemas.NewDocuments) -> Response:
        """Add or replace documents, all or none."""
        return write(lambda index: index.add(request.documents))

    @router.patch("/api/documents", **_returns(schemas.Changed))
    async def update_document(request: schemas.Update) -> Response:
        """Change some keys of a document, and keep the others."""
        return write(lambda index: handlers.update(index, request))

    @router.delete("/api/documents", **_returns(schemas.Changed))
    async def delete_documents(request: Annotated[schemas.Deletion, Query()]) -> Response:
        """Delete the documents that have some ids or pass a filter, and say how many there were."""
        return write(lambda index: handlers.delete(index, request))
