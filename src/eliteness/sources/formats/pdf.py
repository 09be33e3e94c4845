"""Reading the text of a PDF file, through PDFium, and mending the words that its layout breaks or joins."""

import ctypes
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from typing import IO, Any

from eliteness.errors import InputError
from eliteness.sources.errors import Skip
from eliteness.sources.formats.passages import Line, Prose, titled

# PDFium puts one of these marks where a hyphen ends a line.
_BROKEN_WORD = re.compile(r"(?<!\w)(\w*)[\x02\ufffe](\w*)")
_WORD = re.compile(r"\w+(?:-\w+)?")
_LETTER_BESIDE_DIGIT = re.compile(r"\d(?:(?<=[^\W\d]\d)|(?=[^\W\d]))")
_ARABIC = re.compile("[\u0621-\u064a\u066e-\u06d3]{2,}")
_BETWEEN_SCRIPTS = re.compile("(?<=[A-Za-z])(?=[\u05d0-\u06d3])|(?<=[\u05d0-\u06d3])(?=[A-Za-z])")
_RIGHT_TO_LEFT = re.compile("[\u05d0-\u06d3]")
_LAM = "\u0644"
_ALEFS = "\u0622\u0623\u0625\u0627"


def read_pdf(content: IO[bytes], path: str, skip: Skip) -> Iterator[Prose]:
    """Yield the lines of the file, numbered by their page. Its bookmarks are its headings."""
    from pypdfium2 import PdfDocument

    with closing(PdfDocument(content)) as document:
        pages = [_page_text(document, index) for index in range(len(document))]
        title, bookmarks = document.get_metadata_value("Title"), defaultdict(list)
        for bookmark in document.get_toc():
            if destination := bookmark.get_dest():
                bookmarks[destination.get_index()].append((" ".join(bookmark.get_title().split()), bookmark.level + 1))
    if not any(map(str.strip, pages)):
        raise InputError(f"{path}: it has no text; if it is a scan, it needs OCR first")
    words, lines = set(_WORD.findall(_BROKEN_WORD.sub(" ", " ".join(pages)).lower())), []
    for index, page in enumerate(pages):
        if not page.strip():
            skip(f"page {index + 1}", "no text")
        texts = enumerate(filter(str.strip, page.splitlines()))
        on_page = [_mended(Line(index + 1, text, position == 0), words) for position, text in texts]
        lines += _with_headings(on_page, bookmarks[index])
    yield titled(lines, "page", title)


def _with_headings(lines: list[Line], bookmarks: list[tuple[str, int]]) -> list[Line]:
    """Start a section at each line that is the title of a bookmark, with or without its number."""
    for title, level in bookmarks:
        for index, line in enumerate(lines):
            text = line.text.strip().casefold()
            if title and not line.level and title.casefold() in (text, text.partition(" ")[2]):
                lines[index] = line._replace(starts_paragraph=True, heading=title, level=level)
                break
    return lines


def _mended(line: Line, words: set[str]) -> Line:
    """Rejoin the words that hyphens break, as the rest of the file spells them. In doubt, keep both spellings."""
    spellings = []

    def rejoin(match: re.Match[str]) -> str:
        first, second = match.groups()
        joined, hyphenated = first + second, f"{first}-{second}"
        if joined.lower() in words and hyphenated.lower() not in words:
            return joined
        is_compound = hyphenated.lower() in words or {first.lower(), second.lower()} <= words
        is_compound |= first.isupper() != second.isupper() or second[:1].isupper() != second.isupper()
        spellings.append(joined if is_compound else hyphenated)
        return hyphenated if is_compound else joined

    if "\x02" not in line.text and "\ufffe" not in line.text:
        return line
    return line._replace(text=_BROKEN_WORD.sub(rejoin, line.text), spellings=tuple(spellings))


def _page_text(document: Any, index: int) -> str:
    from pypdfium2 import raw

    with closing(document[index]) as page, closing(page.get_textpage()) as layout:
        text = layout.get_text_range()
        # PDFium counts a character beyond 16 bits as two.
        text = "".join(map(chr, memoryview(text.encode("utf-16-le")).cast("H"))) if max(text + " ") > "\uffff" else text
        characters = list(text)

        def origin(position: int) -> tuple[float, float]:
            x, y = ctypes.c_double(), ctypes.c_double()
            raw.FPDFText_GetCharOrigin(layout, raw.FPDFText_GetCharIndexFromTextIndex(layout, position), x, y)
            return x.value, y.value

        for match in _LETTER_BESIDE_DIGIT.finditer(text):  # A raised number is a footnote's mark, not part of a word.
            digit = match.start()
            for letter in digit - 1, digit + 1:
                if text[letter : letter + 1].isalpha():
                    (x, y), (letter_x, letter_y) = origin(digit), origin(letter)
                    if 0.2 * abs(x - letter_x) < y - letter_y < 3 * abs(x - letter_x):
                        characters[min(digit, letter)] += " "
        for match in _ARABIC.finditer(text):  # PDFium reverses the letters of a ligature, which share one place.
            for _, group in groupby(range(*match.span()), origin):
                start, end = (positions := list(group))[0], positions[-1] + 1
                if not (text[start] == _LAM and text[end - 1] in _ALEFS):
                    characters[start:end] = reversed(characters[start:end])
    text = "".join(characters).encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return _BETWEEN_SCRIPTS.sub(" ", text) if _RIGHT_TO_LEFT.search(text) else text
