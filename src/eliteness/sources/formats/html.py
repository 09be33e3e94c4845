"""The prose of HTML, PDF and Word files."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from html.parser import HTMLParser
from itertools import count
from typing import IO, Any

from eliteness.documents import MAX_DOCUMENT_BYTES
from eliteness.errors import ArgumentError, InputError
from eliteness.sources.formats.passages import Line
from eliteness.sources.formats.rows import Skip
from eliteness.sources.io.decoding import Text, encoding_named
from eliteness.sources.io.inputs import check_office_file

MAX_WORD_XML_BYTES = 2**28
_INLINE = re.compile(
    "a|abbr|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|ins|kbd|mark|q|s|samp|small|span|strike|strong|sub|sup|"
    "time|tt|u|var|wbr"
)
_UNSEEN = {"script", "style", "template"}
_HEADINGS = {"title", "h1", "h2", "h3", "h4", "h5", "h6"}
_IN_PARAGRAPH = {"br": "\n", "td": " ", "th": " "}
_CHARSET = re.compile(rb"""<(?:meta|\?xml)[^<>]{0,200}(?:charset|encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_WORD_PARTS = re.compile("/(footnotes|endnotes|header|footer|comments)$")


class _Paragraphs(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[Line] = []
        self._pieces: list[str] = []
        self._line, self._unseen, self._is_heading, self._is_preformatted = 0, "", False, False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self._unseen = self._unseen or (tag if tag in _UNSEEN else "")
        self._is_heading |= tag in _HEADINGS
        self._is_preformatted |= tag == "pre"

    def handle_endtag(self, tag: str) -> None:
        if tag in _IN_PARAGRAPH:
            self._pieces.append(_IN_PARAGRAPH[tag])
        elif not _INLINE.fullmatch(tag):
            self.end_paragraph()
        self._unseen = "" if tag == self._unseen else self._unseen
        self._is_preformatted &= tag != "pre"

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            if not self._line and data.strip():
                self._line = self.getpos()[0] + data.count("\n", 0, len(data) - len(data.lstrip()))
            self._pieces.append(data)

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """Browsers take <![...]> for a comment, where some releases of Python fail."""
        return self.parse_bogus_comment(i)

    def end_paragraph(self) -> None:
        text = "".join(self._pieces)
        text = text.strip("\n") if self._is_preformatted else " ".join(text.split())
        if self._line:
            self.found.append(Line(self._line, text, True, text * self._is_heading))
        self._pieces, self._line, self._is_heading = [], 0, False


def declared_encoding(html: bytes) -> str | None:
    """As browsers have it: what is said to be Latin-1 is Windows-1252, and what can say that it is UTF-16 is not."""
    if charset := _CHARSET.search(html[:4096]):
        with suppress(ArgumentError):
            name = str(encoding_named(charset[1].decode()))
            return None if name.startswith(("utf", "ascii")) or name == "iso8859-1" else name
    return None


def read_html(text: Text) -> list[Line]:
    parser = _Paragraphs()
    parser.feed(text.whole(MAX_DOCUMENT_BYTES) + "\n")
    # What is left follows a tag that never ends. `close` can take quadratic time over it.
    parser.handle_data(parser.rawdata)
    parser.end_paragraph()
    return parser.found


def read_pdf(content: IO[bytes], path: str, skip: Skip) -> Iterator[list[Line]]:
    from pypdfium2 import PdfDocument

    with closing(PdfDocument(content)) as document:
        pages = [_page_text(document, number) for number in range(len(document))]
    if not any(map(str.strip, pages)):
        raise InputError(f"{path}: it has no text; if it is a scan, it needs OCR first")
    for number, page in enumerate(pages, 1):
        if not page.strip():
            skip(f"page {number}", "no text")
        yield [Line(number, line, not place) for place, line in enumerate(filter(str.strip, page.splitlines()))]


def _page_text(document: Any, number: int) -> str:
    with closing(document[number]) as page, closing(page.get_textpage()) as text:
        return re.sub("[\x02\ufffe]", "", text.get_text_range())  # PDFium's marks for a word broken by a hyphen.


def read_word(content: IO[bytes], path: str, skip: Skip) -> Iterator[list[Line]]:
    """From the XML, since the library's own paragraphs leave out tables, text boxes, notes and tracked insertions."""
    from docx import Document
    from docx.oxml.ns import qn
    from docx.oxml.parser import parse_xml

    check_office_file(path, content, MAX_WORD_XML_BYTES)
    document = Document(content)
    headings = {style.style_id for style in document.styles if re.match("heading|title", style.name or "", re.I)}
    extras = [rel for rel in document.part.rels.values() if _WORD_PARTS.search(rel.reltype)]
    # Comments come last, so that they shift no other paragraph's number.
    extras.sort(key=lambda rel: rel.reltype.endswith("/comments"))
    signs = {qn("w:t"): "", qn("w:tab"): " ", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
    signs[qn("m:t")] = ""  # The text of an equation.
    numbers = count(1)
    for root in (document.element, *(parse_xml(rel.target_part.blob) for rel in extras)):
        # A text box is written twice, the second time for old programs.
        for copy in list(root.iter("{*}Fallback", qn("w:moveFrom"))):
            copy.clear()
        pieces: dict[Any, list[str]] = {paragraph: [] for paragraph in root.iter(qn("w:p"))}
        for element in root.iter(*signs):
            pieces.get(next(element.iterancestors(qn("w:p")), None), []).append(element.text or signs[element.tag])
        texts = ((paragraph, "".join(own).strip()) for paragraph, own in pieces.items())
        yield [Line(next(numbers), text, True, text * (one.style in headings)) for one, text in texts if text]
