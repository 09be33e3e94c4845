"""Reading JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from eliteness._util.arguments import show
from eliteness.documents import Fields, Location
from eliteness.errors import InputError
from eliteness.sources.errors import Skip
from eliteness.sources.formats.json_shapes import find_records
from eliteness.sources.formats.rows import Batches, batched
from eliteness.sources.io.decoding import Text

MAX_JSON_CHARACTERS = 2**30
_decode_lines = msgspec.json.Decoder(dict).decode_lines
# Python's own parser reads the NaN and lone surrogates that Python writes, and raw tabs. Its errors say more, too.
_decode_at = json.JSONDecoder(strict=False).raw_decode
_NOT_SPACE = re.compile(r"\S")
_SECOND_OBJECT = re.compile(r"\s*\{[^\n]*\}[ \t]*\n\s*\{")


def is_json_lines(text: Text, expects_lines: bool) -> bool:
    """Return whether a text has one object a line. JSON and JSON Lines are often saved under each other's suffix."""
    first = text.first_line.strip()
    return bool(_SECOND_OBJECT.match(text.start) or (expects_lines and first != "{" and not first.startswith("[")))


def read_json(text: Text, keys: Fields, expects_lines: bool, skip: Skip) -> Batches:
    if is_json_lines(text, expects_lines):
        return read_json_lines(text)
    return batched(_read_values(text.path, text.read_all(MAX_JSON_CHARACTERS), keys, skip))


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
        if (records := find_records(value, keys, skip)) is None:
            yield line, value
            continue
        for position, record in enumerate(records, 1):
            if not isinstance(record, dict | str):
                raise InputError(f"{path}, record {position}: expected a JSON object or a text, not {show(record)}")
            yield f"record {position}", record if isinstance(record, dict) else {keys.plain_key: record}
