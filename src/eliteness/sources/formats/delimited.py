"""CSV and TSV. The separator is the one that gives a header."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, repeat
from operator import add, itemgetter
from typing import TypeAlias

import numpy as np

from eliteness.documents import Fields, Place
from eliteness.errors import InputError
from eliteness.sources.formats import csv_parser
from eliteness.sources.formats.rows import Rows, Skip, in_runs
from eliteness.sources.formats.tables import (
    MOST_TITLE_ROWS,
    ROWS_SAMPLED,
    Cells,
    Grid,
    Header,
    documents_in,
    find_header,
    trimmed,
)
from eliteness.sources.io.decoding import Text

_SEPARATORS = ",;\t|"
# With one column, a comma is text.
_NO_SEPARATOR = "\x1f"
_END_OF_CELL = "\x1e"
# Where a run of quotes stands for one cell's quoted parts: one with text before it or after it.
_STRAY_QUOTE = re.compile(f'"(?:(?<=[^"{_END_OF_CELL}]")|[^"{_END_OF_CELL}])')
_Runs: TypeAlias = Iterator[tuple[Sequence[Place], Grid]]
_LINES_CHECKED = 1000
_EXCELS_HINT = re.compile(r'\s*"?sep=([\t,;|])"?[\t,;|]*\n', re.IGNORECASE)


def sniff(text: Text, keys: Fields, separators: str = _SEPARATORS) -> tuple[str, Header]:
    lines = [line + "\n" for line in text.first_lines(ROWS_SAMPLED)]
    if hint := _EXCELS_HINT.match(text.start):
        separators, lines = hint[1], ["\n" if _EXCELS_HINT.match(line) else line for line in lines]

    def tried(separator: str) -> tuple[tuple[bool, int, int], str, Header]:
        stretches = [[line] for line in lines] if separator == "\t" else [lines]  # A quote may be just text.
        readers = (csv_parser.reader(own, delimiter=separator, skipinitialspace=True) for own in stretches)
        header = find_header(sample := list(chain.from_iterable(readers)), keys)
        return header.merit(sample), separator, header

    return max(map(tried, separators), key=itemgetter(0))[1:]


def separator_of_table(text: Text, keys: Fields) -> str | None:
    """Return the separator of a file whose name does not say that it is a table, if it plainly is one.

    It must have a header that we know, and rows that all have as many cells. Taking a table for prose loses no text.
    """
    separator, header = sniff(text, keys)
    has_ids, width = any(map(keys.is_id, header.names)), len(header.names)
    if not header.has_text or width < 2 or not (separator == "\t" or has_ids):
        return None
    sample = text.first_lines(_LINES_CHECKED)
    # A spreadsheet pads a title with separators. Other lines above a header are prose, unless they are very few.
    above = [line for line in sample[: header.rows_above - 1] if line.strip() and line[0] != "#"]
    if sum(line.count(separator) < width - 1 for line in above) > MOST_TITLE_ROWS * has_ids:
        return None
    lines = sample[header.rows_above :]
    with suppress(csv_parser.Error):
        as_quoted = csv_parser.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
        for rows in (line.split(separator) for line in lines), as_quoted:
            # The sample may end inside a row.
            body = list(filter(trimmed, rows))[: -1 if len(sample) == _LINES_CHECKED else None]
            is_indented = all(not row[0].strip() for row in body)
            if not is_indented and all(len(trimmed(row)) <= width <= len(row) for row in body):
                return separator
    return None


def read_delimited(text: Text, keys: Fields, is_csv: bool, skip: Skip) -> Rows:
    separator, header = sniff(text, keys)
    if not header.has_text and not is_csv and "\t" in text.start:
        separator, header = sniff(text, keys, "\t")  # Prose has commas enough to pass for more columns.
    if len(header.names) == 1 and not text.first_line.endswith(separator):
        separator = _NO_SEPARATOR
    runs = _by_tabs(text, header) if separator == "\t" and not is_csv else _by_csv(text, separator, header)
    return documents_in(text.path, header, runs, keys, skip)


def _by_csv(text: Text, separator: str, header: Header) -> _Runs:
    is_spaced = f"{separator} " in text.first_lines(header.rows_above or 1)[-1]
    stretches, line, rest = (stretch for _, stretch in text.stretches()), 1, ""
    for stretch in () if is_spaced else stretches:
        rest += stretch
        if not (plain := _split_plain(rest, separator, line)):
            break
        starts, grid, rest = plain
        yield starts[:-1], grid
        line = starts[-1]
    lines = chain.from_iterable(map(add, one.split("\n")[:-1], repeat("\n")) for one in chain([rest], stretches))
    reader = csv_parser.reader(lines, delimiter=separator, skipinitialspace=is_spaced, strict=True)

    def rows() -> Iterator[tuple[int, Cells]]:
        start = line
        try:
            for row in reader:
                yield start, row
                start = line + reader.line_num
        except csv_parser.Error as error:
            cause = "a quote is never closed" if "end of data" in str(error) else str(error)
            raise InputError(f'{text.path}, line {start}: {cause}. Inside a quoted cell, write " as ""') from None

    yield from ((places, Grid.of(run)) for places, run in in_runs(rows()))


def _split_plain(stretch: str, separator: str, line: int) -> tuple[Sequence[int], Grid, str] | None:
    """What the csv module gives, in a third of its time, if all quotes are around cells or doubled inside them.

    Returns each row's line and the next one's, the rows, and the start of a row that is not finished.
    """
    pieces = stretch.split('"')
    outside = '"'.join(pieces[::2])
    if len(pieces) % 2 == 0:
        finished = outside[: outside.rfind("\n") + 1]
        end = len('"'.join(pieces[: 2 * finished.count('"')])) + 1 if '"' in finished else 0
        end += len(finished.rpartition('"')[2])
        plain = _split_plain(stretch[:end], separator, line) if end else None
        return plain and (*plain[:2], stretch[end:])
    marked = outside.replace(separator, _END_OF_CELL).replace("\n", _END_OF_CELL)
    if _END_OF_CELL in stretch or _STRAY_QUOTE.search(marked):
        return None
    pieces[::2] = [piece or '"' for piece in f"{_END_OF_CELL}{marked}".split('"')]
    cells = "".join(pieces).split(_END_OF_CELL)[1:-1]
    widths = [row.count(separator) + 1 for row in outside.split("\n")[:-1]]
    if stretch.count("\n") == len(widths):
        return range(line, line + len(widths) + 1), Grid(cells, widths), ""
    breaks = np.cumsum([0, *map(str.count, cells, repeat("\n"))])[np.cumsum([0, *widths])]
    return (line + breaks + np.arange(len(breaks))).tolist(), Grid(cells, widths), ""


def _by_tabs(text: Text, header: Header) -> _Runs:
    """Spreadsheets quote the cells of TSV, and other programs leave quotes as text. Each row shows which."""
    source, waiting = text.line_blocks(), deque[str]()
    for number, lines in source:
        starts, rows = [], []
        waiting += lines
        while waiting:
            starts.append(number)
            has_quotes = '"' in waiting[0] and ('\t"' in waiting[0] or waiting[0][0] == '"')
            if has_quotes and (quoted := _quoted(f"{text.path}, line {number}", waiting, source, header)):
                rows.append(quoted[0])
                for _ in range(quoted[1]):
                    waiting.popleft()
                number += quoted[1]
            else:
                rows.append(waiting.popleft().split("\t"))
                number += 1
            if len(rows) > len(lines):  # Looking ahead has brought in more.
                yield starts, Grid.of(rows)
                starts, rows = [], []
        yield starts, Grid.of(rows)


def _quoted(
    place: str, waiting: deque[str], source: Iterator[tuple[int, list[str]]], header: Header
) -> tuple[Cells, int] | None:
    """The first row, and how many lines it takes, if its quotes are those of CSV."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        while True:
            if not waiting:
                waiting.extend(next(source, (0, []))[1])
            if not waiting:
                return
            taken.append(waiting.popleft())
            yield taken[-1] + "\n"

    cells = None
    with suppress(csv_parser.Error):
        cells = next(csv_parser.reader(lines(), delimiter="\t", strict=True))
    waiting.extendleft(reversed(taken))
    width = len(header.names)
    if cells is None or (len(taken) > 1 and len(trimmed(cells)) > width):
        return None
    if not all(len(line.split("\t")) >= width for line in taken if line.strip()) or len(taken[0].split("\t")) > len(
        cells
    ):
        return cells, len(taken)
    if len(taken) > 1 and header.is_written:
        raise InputError(
            f"{place}: a quote may open a cell of {len(taken):,} lines, or each of them may be a row. "
            "If cells are quoted, pass --format csv (format='csv'); if not, remove the quote"
        )
    is_quoted = len(taken) == 1 and (header.is_written or taken[0][0] == '"' or '""' in taken[0])
    return (cells, 1) if is_quoted else None
