"""Queries, from the kinds of file that hold records, or one a line."""

import os
from collections.abc import Iterator
from typing import Any

from eliteness.arguments import path_text, show
from eliteness.documents import ID_KEYS, Fields, Place, located
from eliteness.errors import InputError
from eliteness.sources.decoding import encoding_named
from eliteness.sources.formats import PROSE, Opened
from eliteness.sources.inputs import Input
from eliteness.sources.rows import one_by_one

_KEYS = Fields(("title", "text", "query", "question"), (*ID_KEYS, "qid", "query_id"), advice="", takes_pairs=True)
_FIRST_CRANFIELD_IDS = ["001", "002", "004", "008", "009"]


def read_queries(path: str | os.PathLike[str], *, encoding: str | None = None) -> dict[str, str]:
    """Texts by id, in the file's order. Without ids, queries are numbered from 1."""
    queries: dict[str, str] = {}
    with Input(path_text("path", path), encoding_named(encoding)) as source:
        for place, row in _rows(Opened.of(source, _KEYS)):
            try:
                id_, text = _KEYS.read(row)
                if (name := id_ or str(len(queries) + 1)) in queries:
                    raise InputError(f"the query id {show(name)} is used twice")
            except InputError as error:
                raise InputError(f"{located(source.path, place)}: {error}") from None
            queries[name] = text
    if not queries:
        raise InputError(f"{source.path} holds no queries")
    return queries


def _rows(opened: Opened) -> Iterator[tuple[Place, dict[str, Any]]]:
    if opened.text and opened.kind == "text" and "\t" in opened.text.first_line.strip():
        opened = opened._replace(kind="tsv")
    if opened.kind in PROSE:
        lines, unit = opened.prose(lambda *_: None)
        return ((f"{unit} {line.number}", {"text": line.text}) for line in lines)
    rows = one_by_one(opened.records(_KEYS, lambda *_: None))
    return _numbered_as_judged(list(rows)) if opened.kind == "tagged" else rows


def _numbered_as_judged(rows: list[tuple[Place, dict[str, Any]]]) -> Iterator[tuple[Place, dict[str, Any]]]:
    # Cranfield's judgments number its queries by position, whatever their ids say.
    by_position = [row["id"] for _, row in rows[: len(_FIRST_CRANFIELD_IDS)]] == _FIRST_CRANFIELD_IDS
    for position, (_, row) in enumerate(rows, 1):
        if by_position:
            row["id"] = str(position)
        elif row["id"].isdecimal():  # Topic 051 is judged as 51.
            row["id"] = row["id"].lstrip("0") or "0"
    return iter(rows)
