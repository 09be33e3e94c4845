"""Text for a terminal, where users' text must stay text."""

import json
import re
import unicodedata
from collections.abc import Sequence

# Control characters, the marks that reorder a line, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """With unsafe characters written as escapes, which JSON reads back as they were."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def jsonable(document: object) -> object:
    """JSON has no NaN, dates or bytes."""
    return json.loads(json.dumps(document, default=str, skipkeys=True), parse_constant=lambda _: None)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def first_few(names: Sequence[str], most: int) -> str:
    """Join the first names, and end with an ellipsis if there are more."""
    return ", ".join(names[:most]) + ", ..." * (len(names) > most)


def table(header: Sequence[str], rows: Sequence[Sequence[str]], names: int = 1) -> str:
    """The first `names` columns are set to the left, and the others to the right."""
    lines = [list(map(printable, row)) for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]

    def padded(place: int, cell: str) -> str:
        space = " " * (widths[place] - _width(cell))
        return cell + space if place < names else space + cell

    return "\n".join("  ".join(map(padded, range(len(line)), line)).rstrip() for line in lines)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(sign) in "WF") for sign in text if unicodedata.category(sign) != "Mn")
