"""Reading CSV and TSV files."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, repeat
from operator import add

from eliteness.documents import Batches, Fields, located
from eliteness.errors import InputError
from eliteness.sources.errors import Skip
from eliteness.sources.formats import csv_fast_path, tables
from eliteness.sources.formats.separators import csv, sniff, split_rows
from eliteness.sources.formats.tables import MAX_TITLE_ROWS, ROWS_SAMPLED, Cells, Grid, Header, find_header, trimmed
from eliteness.sources.io.decoding import Text

_SEPARATORS = ",;\t|"
# In a table of one column, a comma is text, so the parser is given a character that text does not have.
_NO_SEPARATOR = "\x1f"
_LINES_CHECKED = 1000
# Excel takes a first line such as "sep=;" to name the separator.
_EXCEL_HINT = re.compile(r'\s*"?sep=([\t,;|])"?[\t,;|]*\n', re.IGNORECASE)


def _detect_dialect(text: Text, keys: Fields, separators: str = _SEPARATORS) -> tuple[str, Header]:
    """Return the separator that gives the best header, and that header."""
    lines = text.first_lines(ROWS_SAMPLED)
    if hint := _EXCEL_HINT.match(text.start):
        separators, lines = hint[1], ["" if _EXCEL_HINT.match(line + "\n") else line for line in lines]
    # Between tabs a quote may be just text, so it must not join lines.
    separator, sample = sniff(lines, separators, lambda _, rows: find_header(rows, keys).score(rows), multiline=",;|")
    return separator, find_header(sample, keys)


def separator_of_table(text: Text, keys: Fields) -> str | None:
    """Return the separator of a file whose name does not say that it is a table, if it plainly is one.

    It must have a header that we know, and rows that all have as many cells. Taking a table for prose loses no text.
    """
    separator, header = _detect_dialect(text, keys)
    has_ids, width = any(map(keys.is_id, header.names)), len(header.names)
    if not header.has_text or width < 2 or not (separator == "\t" or has_ids):
        return None
    sample = text.first_lines(_LINES_CHECKED)
    # A spreadsheet pads a title with separators. Other lines above a header are prose, unless they are very few.
    above = [line for line in sample[: header.rows_above - 1] if line.strip() and line[0] != "#"]
    if sum(line.count(separator) < width - 1 for line in above) > MAX_TITLE_ROWS * has_ids:
        return None
    lines = sample[header.rows_above :]
    with suppress(csv.Error):
        for rows in [line.split(separator) for line in lines], split_rows(lines, separator):
            # The sample may end inside a row.
            body = list(filter(trimmed, rows))[: -1 if len(sample) == _LINES_CHECKED else None]
            is_indented = all(not row[0].strip() for row in body)
            if not is_indented and all(len(trimmed(row)) <= width <= len(row) for row in body):
                return separator
    return None


def read_delimited(text: Text, keys: Fields, is_csv: bool, skip: Skip) -> Batches:
    """Yield the documents of a table. `is_csv` says that quotes follow the rules of CSV even between tabs."""
    separator, header = _detect_dialect(text, keys)
    if not header.has_text and not is_csv and "\t" in text.start:
        separator, header = _detect_dialect(text, keys, "\t")  # Prose has commas enough to pass for more columns.
    if len(header.names) == 1 and not text.first_line.endswith(separator):
        separator = _NO_SEPARATOR
    grids = _read_tsv(text, header) if separator == "\t" and not is_csv else _read_csv(text, separator, header)
    return tables.table_documents(text.path, header, grids, keys, skip, text.name)


def _read_csv(text: Text, separator: str, header: Header) -> tables.Grids:
    """Yield the rows through the fast path, and through the `csv` module from the first chunk that it declines."""
    is_spaced = f"{separator} " in text.first_lines(header.rows_above or 1)[-1]
    chunks, line, rest = (chunk for _, chunk in text.chunks()), 1, ""
    for chunk in () if is_spaced else chunks:
        rest += chunk
        if not (parsed := csv_fast_path.split_chunk(rest, separator, line)):
            break
        line_numbers, grid, rest = parsed
        yield line_numbers[:-1], grid
        line = line_numbers[-1]
    lines = chain.from_iterable(map(add, chunk.split("\n")[:-1], repeat("\n")) for chunk in chain([rest], chunks))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=is_spaced, strict=True)

    def rows() -> Iterator[tuple[int, Cells]]:
        start = line
        try:
            for row in reader:
                yield start, row
                start = line + reader.line_num
        except csv.Error as error:
            cause = "a quote is never closed" if "end of data" in str(error) else str(error)
            raise InputError(f'{text.path}, line {start}: {cause}. Inside a quoted cell, write " as ""') from None

    yield from tables.grids_of(rows())


def _read_tsv(text: Text, header: Header) -> tables.Grids:
    """Yield the rows of TSV. Spreadsheets quote its cells and other programs do not, so each row is judged alone."""
    line_batches, pending = text.line_batches(), deque[str]()
    for line_number, lines in line_batches:
        line_numbers, rows = [], []
        pending += lines
        while pending:
            line_numbers.append(line_number)
            has_quotes = '"' in pending[0] and ('\t"' in pending[0] or pending[0][0] == '"')
            if has_quotes and (quoted := _quoted_row(located(text.path, line_number), pending, line_batches, header)):
                cells, line_count = quoted
                rows.append(cells)
                for _ in range(line_count):
                    pending.popleft()
                line_number += line_count
            else:
                rows.append(pending.popleft().split("\t"))
                line_number += 1
            if len(rows) > len(lines):  # Looking ahead has brought in further lines.
                yield line_numbers, Grid.of(rows)
                line_numbers, rows = [], []
        yield line_numbers, Grid.of(rows)


def _quoted_row(
    location: str, pending: deque[str], line_batches: Iterator[tuple[int, list[str]]], header: Header
) -> tuple[Cells, int] | None:
    """Return the next row and its number of lines if it is quoted as in CSV, or else None. No line is consumed."""
    row_lines: list[str] = []

    def lines() -> Iterator[str]:
        while True:
            if not pending:
                pending.extend(next(line_batches, (0, []))[1])
            if not pending:
                return
            row_lines.append(pending.popleft())
            yield row_lines[-1] + "\n"

    cells = None
    with suppress(csv.Error):
        cells = next(csv.reader(lines(), delimiter="\t", strict=True))
    pending.extendleft(reversed(row_lines))
    width = len(header.names)
    if cells is None or (len(row_lines) > 1 and len(trimmed(cells)) > width):
        return None
    # If the lines would not fit the table as rows, or if a tab is inside quotes, the quotes must be those of CSV.
    lines_fit = all(len(line.split("\t")) >= width for line in row_lines if line.strip())
    if not lines_fit or len(row_lines[0].split("\t")) > len(cells):
        return cells, len(row_lines)
    if len(row_lines) > 1 and header.is_explicit:
        raise InputError(
            f"{location}: a quote may open a cell of {len(row_lines):,} lines, or each of them may be a row. "
            "If cells are quoted, pass --format csv (format='csv'); if not, remove the quote"
        )
    is_quoted = len(row_lines) == 1 and (header.is_explicit or row_lines[0][0] == '"' or '""' in row_lines[0])
    return (cells, 1) if is_quoted else None
