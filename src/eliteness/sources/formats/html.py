"""Reading the visible text of an HTML page."""

import re
from contextlib import suppress
from html.parser import HTMLParser

from eliteness.documents import MAX_DOCUMENT_BYTES
from eliteness.errors import ArgumentError
from eliteness.sources.formats.passages import Line
from eliteness.sources.io.decoding import Text, encoding_named

_INLINE = re.compile(
    "a|abbr|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|ins|kbd|mark|q|s|samp|small|span|strike|strong|sub|sup|"
    "time|tt|u|var|wbr"
)
_INVISIBLE = {"script", "style", "template"}
_HEADINGS = {"title", "h1", "h2", "h3", "h4", "h5", "h6"}
_IN_PARAGRAPH = {"br": "\n", "td": " ", "th": " "}
_CHARSET = re.compile(rb"""<(?:meta|\?xml)[^<>]{0,200}(?:charset|encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)


class _ParagraphParser(HTMLParser):
    """Collects a page's paragraphs. Every tag that is not inline ends one."""

    def __init__(self) -> None:
        super().__init__()
        self.paragraphs: list[Line] = []
        self._fragments: list[str] = []
        self._line, self._invisible_tag, self._is_heading, self._is_preformatted = 0, "", False, False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self._invisible_tag = self._invisible_tag or (tag if tag in _INVISIBLE else "")
        self._is_heading |= tag in _HEADINGS
        self._is_preformatted |= tag == "pre"

    def handle_endtag(self, tag: str) -> None:
        if tag in _IN_PARAGRAPH:
            self._fragments.append(_IN_PARAGRAPH[tag])
        elif not _INLINE.fullmatch(tag):
            self.end_paragraph()
        self._invisible_tag = "" if tag == self._invisible_tag else self._invisible_tag
        self._is_preformatted &= tag != "pre"

    def handle_data(self, data: str) -> None:
        if not self._invisible_tag:
            if not self._line and data.strip():
                self._line = self.getpos()[0] + data.count("\n", 0, len(data) - len(data.lstrip()))
            self._fragments.append(data)

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """Browsers take <![...]> for a comment, where some releases of Python fail."""
        return self.parse_bogus_comment(i)

    def end_paragraph(self) -> None:
        text = "".join(self._fragments)
        text = text.strip("\n") if self._is_preformatted else " ".join(text.split())
        if self._line:
            self.paragraphs.append(Line(self._line, text, True, text if self._is_heading else ""))
        self._fragments, self._line, self._is_heading = [], 0, False


def declared_encoding(html: bytes) -> str | None:
    """Return the encoding that a page declares, or None if detection will do better.

    As in browsers, Latin-1 means Windows-1252, and a page whose declaration is legible as ASCII is not UTF-16.
    """
    if charset := _CHARSET.search(html[:4096]):
        with suppress(ArgumentError):
            name = str(encoding_named(charset[1].decode()))
            return None if name.startswith(("utf", "ascii")) or name == "iso8859-1" else name
    return None


def read_html(text: Text) -> list[Line]:
    parser = _ParagraphParser()
    parser.feed(text.read_all(MAX_DOCUMENT_BYTES) + "\n")
    # What is left follows a tag that never ends. `close` can take quadratic time over it.
    parser.handle_data(parser.rawdata)
    parser.end_paragraph()
    return parser.paragraphs
