"""Queries from JSON Lines, from SMART and TREC files, from lines of an id, a tab and a text, or from plain lines."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from eliteness.arguments import path_text, show
from eliteness.documents import ID_KEYS, Fields
from eliteness.errors import InputError
from eliteness.sources import tagged
from eliteness.sources.lines import JSON_LINES_SUFFIXES, read_json_lines, read_lines

_ID_KEYS = (*ID_KEYS, "qid", "query_id", "query-id")
_TEXT_KEYS = ("title", "text", "query", "question")
_LINE_SUFFIXES = (".tsv", ".txt", "")
_FIRST_CRANFIELD_IDS = ["001", "002", "004", "008", "009"]


def read_queries(path: str | os.PathLike[str]) -> dict[str, str]:
    """Texts by id, in the file's order. A query without an id is named by its line number."""
    path, queries = path_text("path", path), dict[str, str]()
    for line, id_, text in _rows(path):
        if (name := id_ or str(line)) in queries:
            raise InputError(f"{path}, line {line}: the query id {show(name)} is used twice")
        queries[name] = text
    if not queries:
        raise InputError(f"{path} holds no queries")
    return queries


def _rows(path: str) -> Iterator[tuple[int, str | None, str]]:
    suffix = Path(path).suffix.lower()
    if suffix in JSON_LINES_SUFFIXES:
        return _from_fields(path, read_json_lines(path))
    if reader := tagged.reader_for(path):
        return _from_tagged(path, reader)
    if suffix not in _LINE_SUFFIXES:
        raise InputError(
            f"{path} is of an unknown kind: queries are read from .jsonl, .tsv, .txt, SMART and TREC files"
        )
    return _from_lines(path, suffix == ".tsv")


def _from_tagged(path: str, reader: tagged.Reader) -> Iterator[tuple[int, str | None, str]]:
    rows = list(reader(path, lambda _: None))
    # Cranfield's judgments number its queries by position, whatever their ids say.
    by_position = [row["id"] for _, row in rows[: len(_FIRST_CRANFIELD_IDS)]] == _FIRST_CRANFIELD_IDS
    for position, (_, row) in enumerate(rows, 1):
        if by_position:
            row["id"] = str(position)
        elif row["id"].isdecimal():  # Topic 051 is judged as 51.
            row["id"] = row["id"].lstrip("0") or "0"
    return _from_fields(path, rows)


def _from_fields(path: str, rows: Iterable[tuple[int, dict[str, Any]]]) -> Iterator[tuple[int, str | None, str]]:
    fields = Fields(_TEXT_KEYS, _ID_KEYS, advice="")
    for line, row in rows:
        try:
            yield line, *fields.read(row)
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None


def _unquoted(cell: str) -> str:
    """Spreadsheets quote cells. A quote at one end only is just text, which a CSV reader would take to span lines."""
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _from_lines(path: str, has_ids: bool) -> Iterator[tuple[int, str | None, str]]:
    lines = [(number, line) for number, line in read_lines(path) if line.strip()]
    if not has_ids and not any("\t" in line.strip() for _, line in lines):
        yield from ((number, None, line) for number, line in lines)
        return
    for number, line in lines:
        cells = [_unquoted(cell.strip()) for cell in line.rstrip("\t ").split("\t")]
        if len(cells) > 2 or "\t" not in line or not cells[0]:
            raise InputError(f"{path}, line {number}: expected an id, a tab and a query, not {show(line)}")
        id_, text = cells[0], "".join(cells[1:])
        is_header = number == lines[0][0] and id_.lower() in _ID_KEYS and text.lower() in _TEXT_KEYS
        if not is_header:
            yield number, id_, text
