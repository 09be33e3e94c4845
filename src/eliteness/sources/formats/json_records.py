"""Reading JSON Lines, and finding the records of JSON in the shapes that programs export them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import msgspec

from eliteness._util.arguments import show
from eliteness.documents import Batches, Fields, Location, batched, field_name, nested_strings
from eliteness.errors import InputError
from eliteness.sources.errors import Skip
from eliteness.sources.formats.rows import with_origin
from eliteness.sources.io.decoding import Text
from eliteness.sources.io.limits import MAX_EXPANSION

MAX_JSON_CHARACTERS = 2**30
_decode_lines = msgspec.json.Decoder(dict).decode_lines
# Python's own parser reads the NaN and lone surrogates that Python writes, and raw tabs. Its errors say more, too.
_decode_at = json.JSONDecoder(strict=False).raw_decode
_NOT_SPACE = re.compile(r"\S")
_SECOND_OBJECT = re.compile(r"\s*\{[^\n]*\}[ \t]*\n\s*\{")
# A list under one of these keys is the whole content, and a title beside it names only the file.
_ENVELOPE_KEYS = ("data", "items", "results", "records", "rows", "documents", "docs", "hits", "value")
_MAX_ENVELOPES = 8


def is_json_lines(text: Text, expects_lines: bool) -> bool:
    """Return whether a text has one object a line. JSON and JSON Lines are often saved under each other's suffix."""
    first = text.first_line.strip()
    return bool(_SECOND_OBJECT.match(text.start) or (expects_lines and first != "{" and not first.startswith("[")))


def starts_with_text(text: Text, keys: Fields) -> bool:
    """Return whether the first object of JSON Lines has a searched key, so that the lines need no further keys."""
    return any(map(keys.is_text, _parse_line(text.path, 1, next(filter(str.strip, text.first_lines(100)), "{}"))))


def read_json(text: Text, keys: Fields, expects_lines: bool, skip: Skip) -> Batches:
    if is_json_lines(text, expects_lines):
        batches = read_json_lines(text)
    else:
        batches = batched(_read_values(text.path, text.read_all(MAX_JSON_CHARACTERS), keys, skip))
    head = list(islice((batch for batch in batches if batch[1]), 2))
    first = list(islice(chain.from_iterable(records for _, records in head), 2))
    # Records with no searched key are the rows of a table, but a single object is more likely a file of settings.
    is_table = len(first) > 1 and not any(map(keys.is_text, first[0] | first[1]))
    return with_origin(chain(head, batches), keys, text.name) if is_table else chain(head, batches)


def read_json_lines(text: Text) -> Batches:
    for line_numbers, chunk in text.chunks():
        rows = []
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            rows = _decode_lines(chunk)
        if len(rows) == len(line_numbers):
            yield line_numbers, rows
            continue
        # Some lines are blank, or need the more lenient parser.
        lines = zip(line_numbers, (line.lstrip("\ufeff") for line in chunk.split("\n")), strict=False)
        filled = {line_number: line for line_number, line in lines if line.strip()}
        if len(rows) != len(filled):
            rows = [_parse_line(text.path, line_number, line) for line_number, line in filled.items()]
        yield list(filled), rows


def _parse_line(path: str, line_number: int, line: str) -> dict[str, Any]:
    (_, row), *more = _parse_values(path, line, line_number)
    if more or not isinstance(row, dict):
        raise InputError(f"{path}, line {line_number}: each line must be one JSON object, not {show(line)}")
    return row


def _parse_values(path: str, content: str, line: int) -> Iterator[tuple[int, Any]]:
    """Yield each JSON value of a text that starts at `line`, with the line where the value starts."""
    first_line, offset, end = line, 0, 0
    while start := _NOT_SPACE.search(content, end):
        line, offset = line + content.count("\n", offset, start.start()), start.start()
        try:
            value, end = _decode_at(content, offset)
        except json.JSONDecodeError as error:
            location = f"{path}, line {first_line + error.lineno - 1}"
            raise InputError(f"{location}: this is not JSON ({error.msg}, column {error.colno})") from None
        except (RecursionError, ValueError):
            raise InputError(f"{path}, line {line}: this JSON is nested too deeply or has too long a number") from None
        yield line, value


def _read_values(path: str, content: str, keys: Fields, skip: Skip) -> Iterator[tuple[Location, dict[str, Any]]]:
    for line, value in _parse_values(path, content, 1):
        if (records := _find_records(value, keys, skip)) is None:
            yield line, value
            continue
        for position, record in enumerate(records, 1):
            if not isinstance(record, dict | str):
                raise InputError(f"{path}, record {position}: expected a JSON object or a text, not {show(record)}")
            yield f"record {position}", record if isinstance(record, dict) else {keys.plain_key: record}


def _find_records(value: Any, keys: Fields, skip: Skip, depth: int = 0) -> list[Any] | None:
    """Return the records of a value, or None if it is itself one."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    types, has_text, has_id = set(map(type, value.values())), any(map(keys.is_text, value)), any(map(keys.is_id, value))
    if has_text and types == {dict} and (labels := _row_labels(value, keys)) is not None:
        return [{name: column.get(label) for name, column in value.items()} for label in labels]
    if has_text and types == {list} and has_id and len(set(map(len, value.values()))) == 1:
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    has_body = any(isinstance(value[key], str) for key in value if keys.is_body(key))
    text_keys = [key for key in value if keys.is_text(key) and not _is_table(value[key])]
    # An export may have an id and a name too, but only a record has an id and a title, or a body.
    is_record = has_body or (has_id and not all(map(keys.is_secondary, text_keys)))
    if not is_record and (tables := _tables_in(value, keys, bool(text_keys))):
        return _records_of_tables(value, tables, keys, skip)
    if types == {dict} and _all_have_text(value, keys):
        return _by_id(value, keys)
    if has_text:
        return None
    envelope = next((key for key in value if field_name(key) in _ENVELOPE_KEYS and isinstance(value[key], dict)), None)
    if envelope and depth < _MAX_ENVELOPES and (records := _find_records(value[envelope], keys, skip, depth + 1)):
        _report_unread({key: rest for key, rest in value.items() if key != envelope}, keys, skip)
        return records
    if types == {dict}:
        return _by_id(value, keys)
    if types == {str} and keys.takes_pairs and not has_id:
        return [{keys.id_key: id_, keys.plain_key: text} for id_, text in value.items()]
    return None


def _by_id(value: dict[str, dict[str, Any]], keys: Fields) -> list[dict[str, Any]]:
    """Return the objects of a mapping, each with its key as its id unless it has one."""
    return [row if any(map(keys.is_id, row)) else {keys.id_key: id_, **row} for id_, row in value.items()]


def _all_have_text(objects: dict[str, dict[str, Any]], keys: Fields) -> bool:
    return all(any(map(keys.is_text, row)) for row in objects.values())


def _row_labels(columns: dict[str, dict[str, Any]], keys: Fields) -> list[str] | None:
    """Return the row labels of a table that is written by column, as pandas does, or None if this is no such table.

    Columns may lack some rows. They must then be told from records by id, and from one record with nested objects.
    """
    labels = list(dict.fromkeys(chain.from_iterable(columns.values())))
    cells, filled_cells = len(labels) * len(columns), sum(map(len, columns.values()))
    if filled_cells == cells:
        return labels
    if _all_have_text(columns, keys) or cells > MAX_EXPANSION * filled_cells:
        return None
    # In one record, as in {"name": {"first": ...}, "address": {"city": ...}}, only a secondary key may hold an object.
    may_be_record = all(map(keys.is_secondary, filter(keys.is_text, columns)))
    look_like_labels = filled_cells > len(labels) or all(map(str.isdecimal, labels))
    return labels if look_like_labels or not may_be_record else None


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(type(row) is dict for row in value)


def _tables_in(value: dict[str, Any], keys: Fields, has_text: bool) -> dict[str, list[dict[str, Any]]]:
    """Return the lists of records that have text or, failing that, the one list that the error should be about."""
    tables = {key: rows for key, rows in value.items() if _is_table(rows)}
    with_text = {key: rows for key, rows in tables.items() if any(map(keys.is_text, rows[0]))}
    return with_text or (tables if len(tables) == 1 and not has_text else {})


def _records_of_tables(value: dict[str, Any], tables: dict[str, list[Any]], keys: Fields, skip: Skip) -> list[Any]:
    """Return the records of an object's lists. The rest of the object is one more record if it has text."""
    rest = {key: item for key, item in value.items() if key not in tables}
    text_names = [field_name(key) for key in rest if keys.is_text(key)]
    is_envelope = text_names == ["title"] and all(field_name(key) in _ENVELOPE_KEYS for key in tables)
    is_record = bool(text_names) and not is_envelope and not keys.takes_pairs
    if not is_record:
        _report_unread(rest, keys, skip)
    records = list(chain.from_iterable(_with_distinct_ids(tables, keys)))
    return [*records, rest] if is_record else records


def _with_distinct_ids(tables: dict[str, list[Any]], keys: Fields) -> list[list[Any]]:
    """Return the lists of records. If two share an id, all ids get their list's key, as in posts/1."""
    if len(tables) == 1:
        return list(tables.values())
    ids = [{str(row[key]) for row in rows for key in filter(keys.is_id, row)} for rows in tables.values()]
    if sum(map(len, ids)) == len(set().union(*ids)):
        return list(tables.values())
    return [
        [row | {key: f"{name}/{row[key]}" for key in filter(keys.is_id, row) if row[key] is not None} for row in rows]
        for name, rows in tables.items()
    ]


def _report_unread(rest: dict[str, Any], keys: Fields, skip: Skip) -> None:
    """Report the text beside the records. A title, a status or a date is no loss, but a sentence or a list may be."""
    for key, item in rest.items():
        if texts := list(nested_strings(item)):
            is_loss = not keys.is_text(key) and (_is_table(item) or any(" " in text for text in texts))
            skip(f"key {show(key)}", "outside its records", is_loss)
