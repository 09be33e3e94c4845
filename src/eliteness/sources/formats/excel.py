"""Reading workbooks, in which each sheet is a table.

openpyxl reads .xlsx, since it alone tells a cell's number format. calamine reads .xls, .xlsb and .ods.
"""

import re
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from itertools import chain, islice
from typing import IO, Any, TypeAlias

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
_Rows: TypeAlias = Iterator[tuple[Location, Cells]]


def read_workbook(content: IO[bytes], path: str, skip: Skip, keys: Fields, name: str | None) -> Batches:
    """Yield the documents of the visible sheets. One with nothing to search is skipped if another has something."""
    is_archive = limits.check_archive(path, content, MAX_XML_BYTES)
    is_xlsx = is_archive and "xl/workbook.xml" in zipfile.ZipFile(content).namelist()
    tables = []
    for title, rows in (_xlsx_sheets if is_xlsx else _other_sheets)(content, skip):
        if sample := list(islice(rows, ROWS_SAMPLED)):
            tables.append((title, find_header([cells for _, cells in sample], keys), chain(sample, rows)))
    has_text = any(header.has_text for _, header, _ in tables)
    for title, header, all_rows in tables:
        if has_text and not header.has_text and not keys.searches_files_whole:
            skip(f"sheet {title}", "no text column", True)
        else:
            yield from table_documents(path, header, grids_of(all_rows), keys, skip, name, title)


def _xlsx_sheets(content: IO[bytes], skip: Skip) -> Iterator[tuple[str, _Rows]]:
    from openpyxl import load_workbook

    book = load_workbook(content, read_only=True, data_only=True)
    with zipfile.ZipFile(content) as archive:
        if any(map(_COMMENTS.fullmatch, archive.namelist())):
            skip("the comments on its cells", "not read", True)
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                skip(f"sheet {sheet.title}", "hidden")
                continue
            if cell := _formula_without_value(archive, sheet._worksheet_path):
                skip(f"sheet {sheet.title}, cell {cell}", _NO_SAVED_VALUE, True)
            sheet.reset_dimensions()  # Some programs misstate them, which would cut the table short.
            yield sheet.title, _filled_rows(sheet.title, (map(_xlsx_value, row) for row in sheet.iter_rows()))


def _other_sheets(content: IO[bytes], skip: Skip) -> Iterator[tuple[str, _Rows]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    content.seek(0)
    book = CalamineWorkbook.from_filelike(content)
    for sheet in book.sheets_metadata:
        if sheet.visible != SheetVisibleEnum.Visible:
            skip(f"sheet {sheet.name}", "hidden")
        elif sheet.typ == SheetTypeEnum.WorkSheet:
            rows = book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(skip_empty_area=False)
            yield sheet.name, _filled_rows(sheet.name, (map(_plain_value, row) for row in rows))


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


def _filled_rows(title: str, rows: Iterable[Iterable[Any]]) -> _Rows:
    for row_number, row in enumerate(rows, 1):
        if cells := trimmed(list(row)):
            yield f"sheet {title}, row {row_number}", cells


def _xlsx_value(cell: Any) -> Any:
    """Return a cell's value much as Excel shows it, with its leading zeros."""
    value = _plain_value(cell.value)
    if type(value) is int and _ZERO_PADDED.fullmatch(cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, str) and "_x" in value:  # Excel escapes control characters, as in _x000D_.
        from openpyxl.utils.escape import unescape

        return unescape(value)
    return value


def _plain_value(value: object) -> Any:
    """Return a value as text or a number. A date becomes ISO text."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    return "" if value is None else value if isinstance(value, str | int | float) else str(value)
