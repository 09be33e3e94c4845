"""Queries, from the kinds of file that hold records, or one a line."""

import os
import re
from collections.abc import Iterator
from typing import Any

from eliteness._util.arguments import path_text, show
from eliteness.documents import ID_KEYS, Fields, Place, located
from eliteness.errors import InputError
from eliteness.sources.formats.detection import PROSE, Opened
from eliteness.sources.formats.rows import one_by_one
from eliteness.sources.io.decoding import encoding_named
from eliteness.sources.io.inputs import Input

_KEYS = Fields(("title", "text", "query", "question"), (*ID_KEYS, "qid", "query_id"), advice="", takes_pairs=True)
_NUMBERED_QUERY = re.compile(r"\s*((?:[A-Za-z]+\d*-)?\d+):(.*)")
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
        return _from_lines([(f"{unit} {line.number}", line.text) for line in lines])
    rows = one_by_one(opened.records(_KEYS, lambda *_: None))
    if opened.kind == "topics":  # Beside a short query, a topic may have the same need as a question.
        rows = ((place, {"id": row["id"], "query": row["query"]} if row.get("query") else row) for place, row in rows)
    return _numbered_as_judged(list(rows)) if opened.kind in ("tagged", "topics") else rows


def _from_lines(lines: list[tuple[str, str]]) -> Iterator[tuple[Place, dict[str, Any]]]:
    """If every line starts with a number and a colon, as in TREC's tracks of many queries, those are the ids."""
    matches = [match for _, text in lines if (match := _NUMBERED_QUERY.fullmatch(text))]
    # A query can itself start with a time, such as "3:10 to yuma".
    if len(matches) < len(lines) or all(re.match(r"\d\d\b", match[2]) for match in matches):
        return ((place, {"text": text}) for place, text in lines)
    # The Million Query track of 2009 has a priority between the two.
    has_priorities = all(re.match(r"\d:", match[2]) for match in matches)
    rows = ({"id": match[1], "text": match[2][2 * has_priorities :].strip()} for match in matches)
    return zip((place for place, _ in lines), rows, strict=True)


def _numbered_as_judged(rows: list[tuple[Place, dict[str, Any]]]) -> Iterator[tuple[Place, dict[str, Any]]]:
    # Cranfield's judgments number its queries by position, whatever their ids say.
    by_position = [row["id"] for _, row in rows[: len(_FIRST_CRANFIELD_IDS)]] == _FIRST_CRANFIELD_IDS
    for position, (_, row) in enumerate(rows, 1):
        if by_position:
            row["id"] = str(position)
        elif row["id"].isdecimal():  # Topic 051 is judged as 51.
            row["id"] = row["id"].lstrip("0") or "0"
    return iter(rows)
