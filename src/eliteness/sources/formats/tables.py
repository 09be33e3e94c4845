"""Turning rows of cells into documents: finding the header, and naming the columns."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice, pairwise
from typing import Any, NamedTuple, TypeAlias

from eliteness._util.arguments import show
from eliteness.documents import Batches, Columns, Fields, Location, batched, field_name, located
from eliteness.errors import InputError
from eliteness.sources.errors import Skip
from eliteness.sources.formats.rows import with_origin
from eliteness.sources.formats.separators import stripped
from eliteness.sources.io.limits import check_expansion

Cells: TypeAlias = list[Any]
"""The cells of a row. An empty cell is the empty string."""

ROWS_SAMPLED, MAX_TITLE_ROWS = 50, 3
_LIKE_AN_ID = re.compile(r"(?=\S*\d)\S+")
_MAX_WORDS_IN_NAME = 3


class Grid(NamedTuple):
    """The cells of many rows in one list, since a list for each row would keep the garbage collector busy."""

    cells: Cells
    widths: list[int]

    @classmethod
    def of(cls, rows: list[Cells]) -> "Grid":
        return cls(list(chain.from_iterable(rows)), list(map(len, rows)))

    def rows(self) -> Iterator[Cells]:
        return (self.cells[start:end] for start, end in pairwise(accumulate(self.widths, initial=0)))


Grids: TypeAlias = Iterator[tuple[Sequence[Location], Grid]]
"""Each grid comes with the locations of its rows."""


class Header(NamedTuple):
    """The column names of a table, and where its documents start."""

    names: list[str]
    rows_above: int
    """The number of rows above the first document: blank rows, titles and the header itself."""
    is_explicit: bool
    """Whether the file has a header row. Otherwise the names are implied by its shape."""
    has_text: bool
    """Whether the header row names a searched column."""

    def score(self, sample: Sequence[Cells]) -> tuple[bool, int, int]:
        """Return how well a sample fits this header, as a key for choosing among separators."""
        width = len(self.names)
        fitting = sum(len(trimmed(cells)) <= width <= len(cells) for cells in sample)
        return self.has_text, fitting if width > 1 else 0, width


def trimmed(cells: Cells) -> Cells:
    """Return a row without its trailing blank cells."""
    end = len(cells)
    while end and not str(cells[end - 1]).strip():
        end -= 1
    return cells[:end]


def grids_of(rows: Iterable[tuple[Location, Cells]]) -> Grids:
    return ((locations, Grid.of(batch)) for locations, batch in batched(rows))


def find_header(sample: Sequence[Cells], keys: Fields) -> Header:
    """Find the header among the first rows of a table."""
    rows = {index: names for index, cells in enumerate(sample) if (names := stripped(map(str, cells)))}
    if not rows:
        return Header([], 0, False, False)
    candidates = [index for index in rows if _is_header(index, rows, keys)]
    if candidates:
        # A title such as "Summary" can look like a header too, but is narrower, or has fewer names that we know.
        known = {index: sum(keys.is_text(cell) or keys.is_id(cell) for cell in rows[index]) for index in candidates}
        index = max(candidates, key=lambda index: (len(rows[index]), known[index]))
        return Header(rows[index], index + 1, True, True)
    # No row names a text column, so the first that is not a title is either a document or an unknown header.
    widths = Counter(map(len, rows.values()))
    index = next(index for index, cells in rows.items() if len(cells) > 1 or len(widths) == 1 or _starts_with_id(cells))
    usual_width = widths.most_common(1)[0][0]
    if names := _implied_names(rows[index], usual_width, keys):
        return Header(names, index, False, False)
    # A title, or a line such as "Date: 3 May", fills fewer cells than the header. That may lack the name of its first
    # column, if the rows are labelled there.
    filled = {index: sum(map(bool, cells)) for index, cells in rows.items()}
    for index, cells in rows.items():
        if not cells[0] and (below := rows.get(index + 1, [""]))[0]:
            filled[index] += filled[index] > 1 or _starts_with_id(below)
    counts = Counter(filled.values())
    usual_filled = max(counts, key=lambda count: (count * counts[count], count))
    index = next(index for index in rows if filled[index] >= min(usual_filled, 1 + usual_filled * 3 // 4))
    if len(rows) == 1:
        return Header([""] * len(rows[index]), index, False, False)
    return Header(rows[index], index + 1, True, False)


def _starts_with_id(cells: list[str]) -> bool:
    return bool(_LIKE_AN_ID.fullmatch(cells[0]))


def _is_header(index: int, rows: dict[int, list[str]], keys: Fields) -> bool:
    """Return whether a row names a text column, and the rows above it are neither documents nor another header."""
    cells = rows[index]
    if cells[0].isdecimal() or not any(map(keys.is_text, cells)) or all(map(str.isdecimal, keys.text_keys)):
        return False
    is_certain = any(map(keys.is_id, cells))
    is_apart = index - 1 not in rows and sum(above < index for above in rows) <= MAX_TITLE_ROWS

    def is_title(above: int) -> bool:
        row = rows[above]
        # The empty first cell of a header that pandas wrote does not make it narrower.
        filled = sum(map(bool, row))
        if row[0][:1] == "#" or filled + (filled > 1 and not row[0]) < len(cells):
            return True
        # A title can hold the separator. It then reads as a sentence, or an empty row sets it apart.
        return is_certain and not _starts_with_id(row) and (is_apart or not all(map(_is_name, row)))

    return all(is_title(above) for above in rows if above < index)


def _is_name(cell: str) -> bool:
    return len(words := cell.split()) <= _MAX_WORDS_IN_NAME and not any(word[0].isdigit() for word in words)


def _implied_names(cells: list[str], usual_width: int, keys: Fields) -> list[str]:
    """Return the column names of a table without a header, such as MS MARCO's, or [] if the row is no document."""
    if all(map(str.isdecimal, keys.text_keys)):
        return [str(position + 1) for position in range(max(len(cells), usual_width))]
    if len(cells) == 4 and _starts_with_id(cells) and "://" in cells[1]:
        return [keys.id_key, "url", "title", keys.plain_key]
    is_pair = _starts_with_id(cells) or keys.takes_pairs or len(cells[-1].split()) > _MAX_WORDS_IN_NAME
    return [keys.id_key, keys.plain_key] if is_pair and max(len(cells), usual_width) == 2 else []


def table_documents(
    path: str, header: Header, grids: Grids, keys: Fields, skip: Skip, name: str | None, sheet: str = ""
) -> Batches:
    """Turn all the rows of a table, from its very first, into documents. An empty cell becomes None."""
    titles: list[str] = []
    is_whole = keys.searches_all_columns(header.names) and name is not None

    def on_title(location: Location, cells: list[str]) -> None:
        if is_whole:
            titles.append(" ".join(filter(None, cells)))
        else:
            skip(f"line {location}" if isinstance(location, int) else location, "above the header")

    # A sheet shows which column each cell is in, and where all are searched, a misplaced one is still found.
    may_be_ragged = bool(sheet) or (is_whole and not header.has_text)
    return with_origin(_columns(path, header, grids, keys, on_title, may_be_ragged), keys, name, sheet, titles)


def _columns(
    path: str,
    header: Header,
    grids: Grids,
    keys: Fields,
    on_title: Callable[[Location, list[str]], None],
    may_be_ragged: bool,
) -> Batches:
    names, rows_to_skip = _distinct_names(path, header.names, keys), header.rows_above
    width, header_row = len(names), header.names if header.is_explicit else [None]
    for locations, grid in grids:
        columns = [grid.cells[index::width] for index in range(width)]
        # Rows are looked at one by one only if some may be titles, ragged, empty or repeats of the header.
        if rows_to_skip or set(grid.widths) != {width} or not any(map(all, columns)) or header_row[0] in columns[0]:
            rows = zip(locations, grid.rows(), strict=True)
            for location, row in islice(rows, rows_to_skip):
                if (cells := stripped(map(str, row))) not in ([], header.names):
                    on_title(location, cells)
            kept = [(location, row) for location, row in rows if trimmed(row) not in ([], header_row)]
            locations, rows_to_skip = [location for location, _ in kept], max(rows_to_skip - len(grid.widths), 0)
            if may_be_ragged:
                width = max([width, *(len(trimmed(row)) for _, row in kept)])
                check_expansion(path, len(grid.cells), 8 * width * len(kept))
                names = _distinct_names(path, names + [""] * (width - len(names)), keys)
                kept = [(location, row + [""] * (width - len(row))) for location, row in kept]
            fitted = (_fit_to_width(path, location, row, width) for location, row in kept)
            columns = list(map(list, zip(*fitted, strict=True)))
        by_key = dict(zip(names, columns, strict=False))
        for name, column in by_key.items():
            if keys.is_id(name):
                column = [cell.strip() if type(cell) is str else cell for cell in column]
            by_key[name] = column if all(column) else [None if cell == "" else cell for cell in column]
        yield locations, Columns(by_key)


def _fit_to_width(path: str, location: Location, cells: Cells, width: int) -> Cells:
    if len(cells) < width or len(trimmed(cells)) > width:
        raise InputError(
            f"{located(path, location)}: expected {width} cells, not {len(trimmed(cells))}: {show(trimmed(cells))}. "
            "Each column needs a name, and a cell with a separator or a line break in it needs quotes"
        )
    return cells[:width]


def _distinct_names(path: str, names: list[str], keys: Fields) -> list[str]:
    """Number the columns whose names are empty or repeated. A repeated id or text column is an error."""
    distinct: dict[str, str] = {}
    for position, name in enumerate(names, 1):
        if field_name(name) in distinct and (keys.is_text(name) or keys.is_id(name)):
            raise InputError(f"{path}: two columns are named {show(name)}")
        while not name or field_name(name) in distinct:
            name = f"{name or 'column'} {position}"
        distinct[field_name(name)] = name
    return list(distinct.values())
