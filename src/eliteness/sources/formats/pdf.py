"""Reading the text of a PDF file, through PDFium."""

import re
from collections.abc import Iterator
from contextlib import closing
from typing import IO, Any

from eliteness.errors import InputError
from eliteness.sources.errors import Skip
from eliteness.sources.formats.passages import Line


def read_pdf(content: IO[bytes], path: str, skip: Skip) -> Iterator[list[Line]]:
    """Yield the lines of each page, numbered by their page."""
    from pypdfium2 import PdfDocument

    with closing(PdfDocument(content)) as document:
        pages = [_page_text(document, index) for index in range(len(document))]
    if not any(map(str.strip, pages)):
        raise InputError(f"{path}: it has no text; if it is a scan, it needs OCR first")
    for page_number, page in enumerate(pages, 1):
        if not page.strip():
            skip(f"page {page_number}", "no text")
        lines = filter(str.strip, page.splitlines())
        yield [Line(page_number, line, starts_paragraph=index == 0) for index, line in enumerate(lines)]


def _page_text(document: Any, index: int) -> str:
    with closing(document[index]) as page, closing(page.get_textpage()) as text:
        return re.sub("[\x02\ufffe]", "", text.get_text_range())  # These mark a word that a hyphen breaks.
