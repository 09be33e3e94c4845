"""The list of results: hits grouped by file, facets, completions, a correction, and any second ranking."""

import json
import re
from itertools import islice
from typing import Any

from pydantic import Field

from eliteness.documents import field_name, unit_of
from eliteness.errors import ArgumentError
from eliteness.index import Index, searcher_of
from eliteness.models import MODELS, Model
from eliteness.query.filters.conditions import Group, parse
from eliteness.results.hits import Hit, Hits, facets_of
from eliteness.web import schemas
from eliteness.web.views.overview import FILE, overview
from eliteness.web.views.queries import PageQuery, TypedQuery

PAGE_SIZE = 10
COMPARED = 200
"""How deep the other ranking is read, to say where a hit has moved from."""
_HITS_IN_A_GROUP, _FACET_VALUES, _COMPLETIONS, _MAX_TITLE_CHARACTERS = 3, 8, 5, 200
_TITLE_KEYS = "title", "name", "subject", "headline"
_SIMPLE_KEY = re.compile(r"\w[\w.-]*")


class ResultsRequest(PageQuery):
    page: int = Field(1, ge=1)
    sort: schemas.ShortText | None = None
    compare: schemas.ShortText | None = None


def results(index: Index, request: ResultsRequest) -> dict[str, Any]:
    facts, query = overview(index), TypedQuery(index, request)
    fields = list(dict.fromkeys([*facts["facets"], *[FILE] * facts["has_files"]]))
    counts = query.search(0 if fields else 1, facets=fields)
    files = facets_of(counts).get(FILE, {}).copy()
    # A comparison is of ranks, and one file's hits need no grouping.
    is_grouped = len(files) > 1 and not request.compare
    rows = len(files) + counts.total - sum(files.values()) if is_grouped else counts.total
    pages = min(max(-(-rows // PAGE_SIZE), 1), schemas.MAX_OFFSET // PAGE_SIZE)
    page = min(request.page, pages)
    offset, sort = PAGE_SIZE * (page - 1), None if request.compare else request.sort
    hits = query.search(PAGE_SIZE, offset=offset, sort=sort, collapse=FILE if is_grouped else None)
    if request.compare:
        columns = _comparison(index, query, hits, searcher_of(index).model(request.compare), offset)
    else:
        groups = [_group(index, query, hit, files if is_grouped else {}, request.sort) for hit in hits]
        columns = [{"model": _label(query.model), "groups": groups}]
    return {
        "overview": facts,
        "total": counts.total,
        "files": len(files),
        "page": page,
        "pages": pages,
        "offset": offset,
        "columns": columns,
        "facets": [facet for field in facts["facets"] if (facet := _facet(field, counts))],
        "words": query.words(),
        "note": query.note,
        **_hints(index, query, request.q),
    }


def _label(model: Model) -> str:
    """Return a model's name, with k1, b and any other setting that is not the usual one."""
    usual = MODELS[model.name].parameters if model.name in MODELS else {}
    shown = {key: value for key, value in model.parameters.items() if key in ("k1", "b") or value != usual.get(key)}
    settings = ", ".join(
        f"{key} = {value:g}" if type(value) is float else f"{key} = {value}" for key, value in shown.items()
    )
    return f"{model.name} with {settings}" if settings else model.name


def describe(id_: str, document: dict[str, Any]) -> dict[str, Any]:
    """Return what names a document: a title, and the file and the place in it that it is from."""
    texts = {field_name(str(key)): value for key, value in document.items() if isinstance(value, str) and value.strip()}
    file = document.get(FILE) if isinstance(document.get(FILE), str) else None
    place = f"{unit} {document[unit]}" if file and (unit := unit_of(tuple(document))) else None
    title = next((texts[key] for key in _TITLE_KEYS if key in texts), file or id_)
    section = texts.get("section") if file else None
    return {"id": id_, "title": title[:_MAX_TITLE_CHARACTERS], "file": file, "place": place, "section": section}


def _row(index: Index, hit: Hit, sort: str | None = None) -> dict[str, Any]:
    if not overview(index)["store"]:
        return describe(hit.id, {}) | {"score": hit.score, "snippet": []}
    document, key = hit.document, (sort or "").removeprefix("-")
    sorted_by = f"{key} {str(document[key])[:_MAX_TITLE_CHARACTERS]}" if key in document else None
    details = {"score": hit.score, "snippet": hit.snippet.parts, "is_code": document.get("is_code") is True}
    if line := hit.line:
        details["place"] = f"line {line.number}"
    return describe(hit.id, document) | details | {"sorted_by": sorted_by}


def _group(index: Index, query: TypedQuery, best: Hit, files: dict[Any, int], sort: str | None) -> dict[str, Any]:
    """Return a hit with the next best of its file."""
    rows = [_row(index, best, sort)]
    if (size := files.get(file := rows[0]["file"], 1)) == 1:
        return {"hits": rows, "more": 0}
    where = Group(tuple(filter(None, [query.options["where"], parse({FILE: file})])))
    others = query.search(_HITS_IN_A_GROUP, where=where, sort=sort)
    rows += islice((_row(index, hit, sort) for hit in others if hit.id != best.id), _HITS_IN_A_GROUP - 1)
    return {"hits": rows, "more": size - len(rows), "filter": _filter(FILE, file)}


def _comparison(index: Index, query: TypedQuery, hits: Hits, other: Model, offset: int) -> list[Any]:
    """Return two columns, in which each hit has its rank under the other's model, or 0 if that is not near the top."""
    sides, columns = [(query.model, hits), (other, query.search(PAGE_SIZE, model=other, offset=offset))], []
    for (model, found), (opposite, _) in zip(sides, reversed(sides), strict=True):
        ranks = {id_: rank for rank, id_ in enumerate(query.search(offset + COMPARED, model=opposite).ids, 1)}
        groups = [{"hits": [_row(index, hit) | {"other_rank": ranks.get(hit.id, 0)}], "more": 0} for hit in found]
        columns.append({"model": _label(model), "groups": groups})
    return columns


def _filter(field: str, value: Any) -> str:
    """Return the filter for one value, as it would be typed."""
    if _SIMPLE_KEY.fullmatch(field):
        return f"{field}={json.dumps(value, ensure_ascii=False, default=str)}"
    return json.dumps({field: value}, ensure_ascii=False, default=str)


def _facet(field: str, hits: Hits) -> dict[str, Any] | None:
    counts = facets_of(hits)[field]
    values = [
        {"label": str(value), "count": count, "filter": _filter(field, value)}
        for value, count in islice(counts.items(), _FACET_VALUES)
    ]
    return {"field": field, "values": values, "more": len(counts) - len(values)} if values else None


def _hints(index: Index, query: TypedQuery, typed: str) -> dict[str, Any]:
    """Return completions of the last word, and a correction of those that are finished."""
    where, completions, correction = query.options["where"], [], typed
    try:
        if typed[-1:].isalnum():
            completions = [text for text in index.suggest(typed, _COMPLETIONS + 1, where=where) if text != typed]
        finished, space, last = typed.rpartition(" ") if completions else (typed, "", "")
        correction = index.correct(finished, where=where) + space + last
    except ArgumentError:  # A text can be too long to correct, and still be searched.
        pass
    return {"completions": completions[:_COMPLETIONS], "correction": None if correction == typed else correction}
