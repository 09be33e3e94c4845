"""JSON Lines, and JSON in the shapes that programs write records in."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from eliteness._util.arguments import show
from eliteness.documents import Fields, Place
from eliteness.errors import InputError
from eliteness.sources.formats.json_shapes import records_in
from eliteness.sources.formats.rows import Rows, Skip, in_runs
from eliteness.sources.io.decoding import Text

MAX_JSON_CHARACTERS = 2**30
_parse_quickly = msgspec.json.Decoder(dict).decode_lines
# Python's own parser reads the NaN and lone surrogates that Python writes, and raw tabs. Its errors say more, too.
_parse_from = json.JSONDecoder(strict=False).raw_decode
_NOT_SPACE = re.compile(r"\S")
_SECOND_OBJECT = re.compile(r"\s*\{[^\n]*\}[ \t]*\n\s*\{")


def is_lines(text: Text, is_named_lines: bool) -> bool:
    """Either kind is often saved under the other's name."""
    first = text.first_line.strip()
    return bool(_SECOND_OBJECT.match(text.start) or (is_named_lines and first != "{" and not first.startswith("[")))


def read_json(text: Text, keys: Fields, is_named_lines: bool, skip: Skip) -> Rows:
    if is_lines(text, is_named_lines):
        return read_lines(text)
    return in_runs(_read_values(text.path, text.whole(MAX_JSON_CHARACTERS), keys, skip))


def read_lines(text: Text) -> Rows:
    for numbers, stretch in text.stretches():
        rows = []
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            rows = _parse_quickly(stretch)
        if len(rows) == len(numbers):
            yield numbers, rows
            continue
        lines = zip(numbers, stretch.split("\n"), strict=False)
        filled = {number: own for number, line in lines if (own := line.lstrip("\ufeff")).strip()}
        yield (
            list(filled),
            rows if len(rows) == len(filled) else [_parse_line(text.path, *one) for one in filled.items()],
        )


def _parse_line(path: str, number: int, line: str) -> dict[str, Any]:
    (_, row), *more = _values(path, line, number)
    if more or not isinstance(row, dict):
        raise InputError(f"{path}, line {number}: each line must be one JSON object, not {show(line)}")
    return row


def _values(path: str, content: str, line: int) -> Iterator[tuple[int, Any]]:
    """Each with its line."""
    first_line, at, end = line, 0, 0
    while start := _NOT_SPACE.search(content, end):
        line, at = line + content.count("\n", at, start.start()), start.start()
        try:
            value, end = _parse_from(content, at)
        except json.JSONDecodeError as error:
            place = f"{path}, line {first_line + error.lineno - 1}"
            raise InputError(f"{place}: this is not JSON ({error.msg}, column {error.colno})") from None
        except (RecursionError, ValueError):
            raise InputError(f"{path}, line {line}: this JSON is nested too deeply or has too long a number") from None
        yield line, value


def _read_values(path: str, content: str, keys: Fields, skip: Skip) -> Iterator[tuple[Place, dict[str, Any]]]:
    for line, value in _values(path, content, 1):
        if (records := records_in(value, keys, skip)) is None:
            yield line, value
            continue
        for number, record in enumerate(records, 1):
            if not isinstance(record, dict | str):
                raise InputError(f"{path}, record {number}: expected a JSON object or a text, not {show(record)}")
            yield f"record {number}", record if isinstance(record, dict) else {keys.plain_key: record}
