"""Reading files as text and as JSON Lines, with errors that name the file and the line."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import Any, cast

import msgspec
from xxhash import xxh3_128

from eliteness.arguments import show
from eliteness.documents import MAX_DOCUMENT_BYTES
from eliteness.errors import InputError

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
_LINES_PER_REPORT = 4096
_FIRST_BYTES = 4096


@contextmanager
def naming_failures(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror or error}") from error


@contextmanager
def _opened(path: str) -> Iterator[BufferedReader]:
    with naming_failures(path), Path(path).open("rb") as file:
        yield file


def _decode(content: bytes, path: str, first_line: int) -> str:
    if len(content) > MAX_DOCUMENT_BYTES:
        raise InputError(f"{path}, line {first_line}: a document may have at most {MAX_DOCUMENT_BYTES:,} bytes")
    try:
        return content.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = first_line + error.object.count(b"\n", 0, error.start)
        raise InputError(f"{path}, line {line}: this is not UTF-8 text; save the file as UTF-8") from None


def read_text(path: str) -> str:
    with _opened(path) as file:
        return _decode(file.read(MAX_DOCUMENT_BYTES + 1), path, 1)


def _is_pipe(path: str) -> bool:
    """Or anything else that cannot be read twice."""
    with naming_failures(path):
        return not Path(path).is_file()


def digest_of(path: str) -> str:
    """Of the content, since a file's size and time can stay the same when it changes. A pipe has none."""
    if _is_pipe(path):
        return ""
    with _opened(path) as file:
        return str(hashlib.file_digest(file, cast(Any, xxh3_128)).hexdigest())


def first_line(path: str) -> str:
    """The start of the first line that is not blank, of any file. A pipe has none."""
    if _is_pipe(path):
        return ""
    with _opened(path) as file:
        return file.read(_FIRST_BYTES).decode("utf-8-sig", "replace").lstrip().partition("\n")[0].partition("\r")[0]


def _raw_lines(path: str, on_bytes: Callable[[int], object]) -> Iterator[tuple[int, bytes]]:
    unreported = 0
    with _opened(path) as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_DOCUMENT_BYTES + 1), b""), 1):
            unreported += len(line)
            if not number % _LINES_PER_REPORT:
                on_bytes(unreported)
                unreported = 0
            yield number, line
    on_bytes(unreported)


def read_lines(path: str, on_bytes: Callable[[int], object] = lambda _: None) -> Iterator[tuple[int, str]]:
    """Each line's number and text, without its end."""
    number = 0
    for _, raw in _raw_lines(path, on_bytes):
        for line in _decode(raw, path, number + 1).rstrip("\r\n").split("\r"):
            yield (number := number + 1), line


def read_json_lines(
    path: str, on_bytes: Callable[[int], object] = lambda _: None
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and object. Blank lines are passed over."""
    parse = msgspec.json.Decoder(dict).decode
    for number, line in _raw_lines(path, on_bytes):
        try:
            row = parse(line)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            if not (text := _decode(line, path, number)).strip():
                continue
            row = _parse_as_python_does(text, f"{path}, line {number}")
        yield number, row


def _parse_as_python_does(line: str, place: str) -> dict[str, Any]:
    """Python's own `json` writes NaN and lone surrogates, which the fast parser refuses. Its errors say more, too."""
    try:
        row = json.loads(line)
    except json.JSONDecodeError as error:
        raise InputError(f"{place}: not one JSON object on one line ({error.msg}, column {error.pos + 1})") from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{place}: this JSON is nested too deeply or has too long a number") from error
    if not isinstance(row, dict):
        raise InputError(f"{place}: each line must be a JSON object, not {show(row)}")
    return row
