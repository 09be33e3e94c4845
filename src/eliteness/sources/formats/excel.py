"""Reading Excel workbooks, through openpyxl. Each sheet is a table."""

import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from itertools import chain, islice
from typing import IO, Any

from eliteness.documents import Batches, Fields, Location
from eliteness.sources.errors import Skip
from eliteness.sources.formats.tables import ROWS_SAMPLED, Cells, find_header, grids_of, table_documents, trimmed
from eliteness.sources.io import inputs, limits

MAX_XML_BYTES = 2**32
_ZERO_PADDED = re.compile("0{2,}")
_COMMENTS = re.compile(r"xl/comments.*\.xml")
_LONGEST_FORMULA = 2**16
_UNCALCULATED = re.compile(rb"<c\b([^<>]*)>\s*<f\b[^<>]*(?:/>|>[^<]*</f>)\s*(?:<v\s*/>|<v>\s*</v>)?\s*</c>")
_TEXT_RESULT, _CELL_NAME = re.compile(rb'\bt="str"'), re.compile(rb'\br="(\w+)"')
_NO_SAVED_VALUE = "formulas with no saved value start here: open the file in a spreadsheet program, and save it"


def read_workbook(content: IO[bytes], path: str, skip: Skip, keys: Fields) -> Batches:
    """Yield the documents of the visible sheets. A sheet without a text column is skipped if another has one."""
    from openpyxl import load_workbook

    limits.check_office_file(path, content, MAX_XML_BYTES)
    book, tables = load_workbook(content, read_only=True, data_only=True), []
    with zipfile.ZipFile(content) as archive:
        if any(map(_COMMENTS.fullmatch, archive.namelist())):
            skip("the comments on its cells", "not read", True)
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                skip(f"sheet {sheet.title}", "hidden")
                continue
            if cell := _formula_without_value(archive, sheet._worksheet_path):
                skip(f"sheet {sheet.title}, cell {cell}", _NO_SAVED_VALUE, True)
            if sample := list(islice(rows := _filled_rows(sheet), ROWS_SAMPLED)):
                tables.append((sheet.title, find_header([cells for _, cells in sample], keys), chain(sample, rows)))
    has_text = any(header.has_text for _, header, _ in tables)
    for title, header, all_rows in tables:
        if has_text and not header.has_text:
            skip(f"sheet {title}", "no text column", True)
            continue
        padded = ((location, cells + [""] * (len(header.names) - len(cells))) for location, cells in all_rows)
        yield from table_documents(path, header, grids_of(padded), keys, skip)


def _formula_without_value(archive: zipfile.ZipFile, member: str) -> str | None:
    """Return the name of a sheet's first formula cell that has no saved value.

    The XML is searched directly, since openpyxl could tell only by parsing the sheet a second time.
    """
    with archive.open(member) as xml:
        rest = b""
        while block := xml.read(inputs.BLOCK_BYTES):
            for match in _UNCALCULATED.finditer(rest := rest[-_LONGEST_FORMULA:] + block):
                if not _TEXT_RESULT.search(match[1]):  # Its saved value is the empty text.
                    return (_CELL_NAME.search(match[1]) or [b"", b"?"])[1].decode()
    return None


def _filled_rows(sheet: Any) -> Iterator[tuple[Location, Cells]]:
    sheet.reset_dimensions()  # Some programs misstate them, which would cut the table short.
    for row_number, row in enumerate(sheet.iter_rows(), 1):
        if cells := trimmed(list(map(_displayed_value, row))):
            yield f"sheet {sheet.title}, row {row_number}", cells


def _displayed_value(cell: Any) -> Any:
    """Return a cell's value much as Excel shows it, with its leading zeros, and with a date as ISO text."""
    value = cell.value
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if type(value) is int and _ZERO_PADDED.fullmatch(cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    if isinstance(value, str) and "_x" in value:  # Excel escapes control characters, as in _x000D_.
        from openpyxl.utils.escape import unescape

        return unescape(value)
    return "" if value is None else value if isinstance(value, str | int | float) else str(value)
