"""Queries from JSON Lines, from lines of an id, a tab and a text, or from plain lines."""

import re
from collections.abc import Iterator
from pathlib import Path

from eliteness.arguments import show
from eliteness.documents import ID_KEYS, Fields
from eliteness.errors import InputError
from eliteness.sources.lines import JSON_LINES_SUFFIXES, read_json_lines, read_text

_ID_KEYS = (*ID_KEYS, "qid", "query_id", "query-id")
_TEXT_KEYS = ("title", "text", "query", "question")
_LINE_SUFFIXES = (".tsv", ".txt", "")


def read_queries(path: str) -> dict[str, str]:
    """Texts by id, in the file's order. A query without an id is named by its line number."""
    suffix = Path(path).suffix.lower()
    if suffix not in JSON_LINES_SUFFIXES + _LINE_SUFFIXES:
        raise InputError(f"{path} is of an unknown kind: queries are read from .jsonl, .tsv and .txt files")
    queries: dict[str, str] = {}
    for line, id_, text in _from_json(path) if suffix in JSON_LINES_SUFFIXES else _from_lines(path, suffix == ".tsv"):
        if (name := id_ or str(line)) in queries:
            raise InputError(f"{path}, line {line}: the query id {show(name)} is used twice")
        queries[name] = text
    if not queries:
        raise InputError(f"{path} holds no queries")
    return queries


def _from_json(path: str) -> Iterator[tuple[int, str | None, str]]:
    fields = Fields(_TEXT_KEYS, _ID_KEYS, advice="")
    for line, row in read_json_lines(path):
        try:
            yield line, *fields.read(row)
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None


def _unquoted(cell: str) -> str:
    """Spreadsheets quote cells. A quote at one end only is just text, which a CSV reader would take to span lines."""
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _from_lines(path: str, has_ids: bool) -> Iterator[tuple[int, str | None, str]]:
    lines = [(number, line) for number, line in enumerate(re.split("\r\n?|\n", read_text(path)), 1) if line.strip()]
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
