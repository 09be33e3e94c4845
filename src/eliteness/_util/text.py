"""Formatting text for a terminal, which users' text must not be able to control."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence

# These are control characters, the marks that reorder a line, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_AS_IN_JSON = frozenset([str, int, bool, type(None)])


def printable(text: str) -> str:
    """Return the text with unsafe characters written as escapes, which JSON reads back as they were."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def printable_lines(text: str) -> str:
    """Return what `printable` does, but keep the tabs and the line feeds."""
    return _UNSAFE.sub(lambda match: match[0] if match[0] in "\t\n" else printable(match[0]), text)


def jsonable(document: object) -> object:
    """Return a copy that JSON can hold: NaN becomes None, and dates and bytes become strings."""
    if type(document) is dict and _AS_IN_JSON.issuperset(map(type, document.values())) and _are_texts(document):
        return document.copy()
    return json.loads(json.dumps(document, default=str, skipkeys=True), parse_constant=lambda _: None)


def _are_texts(keys: Iterable[object]) -> bool:
    return {str}.issuperset(map(type, keys))


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def first_few(names: Sequence[str], limit: int) -> str:
    """Join the first names, and end with an ellipsis if there are more."""
    return ", ".join(names[:limit]) + ", ..." * (len(names) > limit)


def table(header: Sequence[str], rows: Sequence[Sequence[str]], names: int = 1) -> str:
    """Return an aligned table. The first `names` columns are set to the left, and the others to the right."""
    lines = [list(map(printable, row)) for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]

    def padded(column: int, cell: str) -> str:
        space = " " * (widths[column] - _width(cell))
        return cell + space if column < names else space + cell

    return "\n".join("  ".join(map(padded, range(len(line)), line)).rstrip() for line in lines)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    spacing = (character for character in text if unicodedata.category(character) != "Mn")
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spacing)
