"""Excel workbooks, through openpyxl. Each sheet is a table."""

import re
import warnings
from collections.abc import Callable, Iterator
from datetime import datetime, time
from itertools import chain, islice
from typing import Any

from eliteness.documents import Fields, Place
from eliteness.sources.inputs import Input, parsing
from eliteness.sources.rows import Rows, in_runs
from eliteness.sources.tables import ROWS_SAMPLED, Cells, Grid, documents_in, find_header, trimmed

MAX_XML_BYTES = 2**32
_PADDED = re.compile("0{2,}")


def read_workbook(source: Input, keys: Fields, skip: Callable[[str, str], None]) -> Rows:
    """Sheets that are hidden, or that have no text column where others have, are skipped."""
    with parsing(source.path, "Excel"):
        from openpyxl import load_workbook

        with warnings.catch_warnings(action="ignore"):  # Of styles and the like, which it would lose in saving.
            book = load_workbook(source.zipped(MAX_XML_BYTES), read_only=True, data_only=True)
        tables = []
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                skip(f"sheet {sheet.title}", "hidden")
            elif sample := list(islice(rows := _filled_rows(sheet), ROWS_SAMPLED)):
                tables.append((sheet.title, find_header([cells for _, cells in sample], keys), chain(sample, rows)))
        has_text = any(header.has_text for _, header, _ in tables)
        for title, header, all_rows in tables:
            if has_text and not header.has_text:
                skip(f"sheet {title}", "no text column")
                continue
            padded = ((place, cells + [""] * (len(header.names) - len(cells))) for place, cells in all_rows)
            yield from documents_in(
                source.path, header, ((places, Grid.of(run)) for places, run in in_runs(padded)), keys
            )


def _filled_rows(sheet: Any) -> Iterator[tuple[Place, Cells]]:
    sheet.reset_dimensions()  # Some programs misstate them, which would cut the table short.
    rows = enumerate(sheet.iter_rows(), 1)
    while True:
        with warnings.catch_warnings(action="ignore"):
            number, row = next(((number, row) for number, row in rows if row), (0, ()))
        if not number:
            return
        if cells := trimmed(list(map(_as_shown, row))):
            yield f"sheet {sheet.title}, row {number}", cells


def _as_shown(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if type(value) is int and _PADDED.fullmatch(cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    if isinstance(value, str) and "_x" in value:  # How Excel writes a carriage return or another control character.
        from openpyxl.utils.escape import unescape

        return unescape(value)
    return "" if value is None else value if isinstance(value, str | int | float) else str(value)
