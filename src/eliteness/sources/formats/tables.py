"""From rows of cells to documents: where the header is, and what the columns are called."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, islice, pairwise
from typing import Any, NamedTuple, TypeAlias

from eliteness._util.arguments import show
from eliteness.documents import Columns, Fields, Place, field_name, located
from eliteness.errors import InputError
from eliteness.sources.formats.rows import Rows, Skip

Cells: TypeAlias = list[Any]
"""An empty one is the empty string."""

ROWS_SAMPLED, MOST_TITLE_ROWS = 50, 3
_LIKE_AN_ID = re.compile(r"(?=\S*\d)\S+")
_MOST_WORDS_IN_NAME = 3


class Grid(NamedTuple):
    """Rows in one list, since a list for each would keep the garbage collector busy."""

    cells: Cells
    widths: list[int]

    @classmethod
    def of(cls, rows: list[Cells]) -> "Grid":
        return cls(list(chain.from_iterable(rows)), list(map(len, rows)))


class Header(NamedTuple):
    names: list[str]
    rows_above: int
    """Above the first document: blank rows, titles and the header itself."""
    is_written: bool
    has_text: bool

    def merit(self, sample: Sequence[Cells]) -> tuple[bool, int, int]:
        """For choosing among separators."""
        width = len(self.names)
        fitting = sum(len(trimmed(cells)) <= width <= len(cells) for cells in sample)
        return self.has_text, fitting if width > 1 else 0, width


def trimmed(cells: Cells) -> Cells:
    end = len(cells)
    while end and not str(cells[end - 1]).strip():
        end -= 1
    return cells[:end]


def find_header(sample: Sequence[Cells], keys: Fields) -> Header:
    rows = {place: [str(cell).strip() for cell in own] for place, cells in enumerate(sample) if (own := trimmed(cells))}
    if not rows:
        return Header([], 0, False, False)
    named = [place for place in rows if _is_header(place, rows, keys)]
    if named:
        # A title such as "Summary" can look like a header too, but is narrower, or has fewer names that we know.
        known = {place: sum(keys.is_text(cell) or keys.is_id(cell) for cell in rows[place]) for place in named}
        place = max(named, key=lambda place: (len(rows[place]), known[place]))
        return Header(rows[place], place + 1, True, True)
    widths = Counter(map(len, rows.values()))
    place = next(place for place, cells in rows.items() if len(cells) > 1 or len(widths) == 1 or _is_row(cells))
    cells = rows[place]
    if names := _bare_names(cells, widths.most_common(1)[0][0], keys):
        return Header(names, place, False, False)
    return Header(cells, place + 1, True, False)


def _is_row(cells: list[str]) -> bool:
    return bool(_LIKE_AN_ID.fullmatch(cells[0]))


def _is_header(place: int, rows: dict[int, list[str]], keys: Fields) -> bool:
    """It names a text column, and what is above it can be neither documents nor another header."""
    cells = rows[place]
    if cells[0].isdecimal() or not any(map(keys.is_text, cells)) or all(map(str.isdecimal, keys.text_keys)):
        return False
    is_certain = any(map(keys.is_id, cells))
    is_apart = place - 1 not in rows and sum(at < place for at in rows) <= MOST_TITLE_ROWS

    def is_title(at: int) -> bool:
        row = rows[at]
        # The empty first cell of a header that pandas wrote does not make it narrower.
        filled = sum(map(bool, row))
        if row[0][:1] == "#" or filled + (filled > 1 and not row[0]) < len(cells):
            return True
        # A title can hold the separator. It then reads as a sentence, or an empty row sets it apart.
        return is_certain and not _is_row(row) and (is_apart or not all(map(_is_name, row)))

    return all(is_title(at) for at in rows if at < place)


def _is_name(cell: str) -> bool:
    return len(words := cell.split()) <= _MOST_WORDS_IN_NAME and not any(word[0].isdigit() for word in words)


def _bare_names(cells: list[str], usual_width: int, keys: Fields) -> list[str]:
    """The names of the columns if the row is a document, as in MS MARCO's files, or else none."""
    if all(map(str.isdecimal, keys.text_keys)):
        return [str(number + 1) for number in range(max(len(cells), usual_width))]
    if len(cells) == 4 and _is_row(cells) and "://" in cells[1]:
        return [keys.id_key, "url", "title", keys.plain_key]
    is_pair = _is_row(cells) or keys.takes_pairs or len(cells[-1].split()) > _MOST_WORDS_IN_NAME
    return [keys.id_key, keys.plain_key] if is_pair and max(len(cells), usual_width) == 2 else []


def documents_in(
    path: str, header: Header, runs: Iterable[tuple[Sequence[Place], Grid]], keys: Fields, skip: Skip
) -> Rows:
    """From all the rows. An empty cell is None."""
    names, unskipped = _distinct(path, header.names, keys), header.rows_above
    width, repeated = len(names), header.names if header.is_written else [None]
    for places, (cells, widths) in runs:
        columns = [cells[at::width] for at in range(width)]
        if unskipped or set(widths) != {width} or not any(map(all, columns)) or repeated[0] in columns[0]:
            rows = zip(
                places, (cells[start:end] for start, end in pairwise(accumulate(widths, initial=0))), strict=True
            )
            for place, row in islice(rows, unskipped):
                if [str(cell).strip() for cell in trimmed(row)] not in ([], header.names):
                    skip(f"line {place}" if isinstance(place, int) else place, "above the header")
            kept = [(place, row) for place, row in rows if trimmed(row) not in ([], repeated)]
            places, unskipped = [place for place, _ in kept], max(unskipped - len(widths), 0)
            columns = list(map(list, zip(*(_fitted(path, *one, width) for one in kept), strict=True)))
        by_key = dict(zip(names, columns, strict=False))
        for name, column in by_key.items():
            if keys.is_id(name):
                column = [cell.strip() if type(cell) is str else cell for cell in column]
            by_key[name] = column if all(column) else [None if cell == "" else cell for cell in column]
        yield places, Columns(by_key)


def _fitted(path: str, place: Place, cells: Cells, width: int) -> Cells:
    if len(cells) < width or len(trimmed(cells)) > width:
        raise InputError(
            f"{located(path, place)}: expected {width} cells, not {len(trimmed(cells))}: {show(trimmed(cells))}. "
            "Each column needs a name, and a cell with a separator or a line break in it needs quotes"
        )
    return cells[:width]


def _distinct(path: str, names: list[str], keys: Fields) -> list[str]:
    distinct: dict[str, str] = {}
    for number, name in enumerate(names, 1):
        if field_name(name) in distinct and (keys.is_text(name) or keys.is_id(name)):
            raise InputError(f"{path}: two columns are named {show(name)}")
        while not name or field_name(name) in distinct:
            name = f"{name or 'column'} {number}"
        distinct[field_name(name)] = name
    return list(distinct.values())
