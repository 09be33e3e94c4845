"""Splitting prose into passages, at headings and paragraphs."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from eliteness.documents import MAX_DOCUMENT_BYTES, Location
from eliteness.errors import InputError

PASSAGE_CHARACTERS = 2000
_HEADING_CHARACTERS = 200
_LIKE_A_HEADING = re.compile(r" {0,3}#{1,6}\s+(.*\S)")
_UNDERLINE = re.compile(r" {0,3}([=~-])\1{2,}\s*")
_FENCE = re.compile(r"\s*(```|~~~)")
_REST_OF_WORD = re.compile(r"[0-9A-Za-z]+")
# A line that is too long is broken after a sentence, or else at a space, or else at punctuation.
_BREAKS = [re.compile(rf"(?s).*{end}") for end in (r"(?:[.!?]\s|[\u3002\uff01\uff1f\u0964])", r"\s", r"\W")]


class Line(NamedTuple):
    """A line of prose, or a paragraph in formats that have no lines."""

    number: int
    """The line, page or paragraph at which a reader would find it."""
    text: str
    starts_paragraph: bool = True
    heading: str = ""


def lines_of_text(lines: Iterable[tuple[int, str]], is_markdown: bool) -> Iterator[Line]:
    """Yield the lines that are not blank, with their headings and paragraphs marked.

    A line that starts with # is a heading only in Markdown. Elsewhere it is more likely a comment.
    """
    previous, fence, after_blank = None, "", True
    for number, text in lines:
        if not text.strip():
            after_blank = True
            continue
        line = Line(number, text, after_blank)
        if is_markdown and (mark := _FENCE.match(text)):
            fence = "" if mark[1] == fence else fence or mark[1]
        elif is_markdown and not fence and (heading := _LIKE_A_HEADING.match(text)):
            line = Line(number, text, True, heading[1].rstrip("# "))
        elif previous and previous.starts_paragraph and not (after_blank or fence) and _UNDERLINE.fullmatch(text):
            previous = previous._replace(heading=previous.heading or previous.text.strip())
        if previous:
            yield previous
        previous, after_blank = line, False
    if previous:
        yield previous


def split_prose(
    lines: Iterable[Line], split: str, unit: str, text_key: str, path: str
) -> Iterator[tuple[Location, dict[str, Any]]]:
    """Yield a document for each passage, line or file, as `split` says.

    A document has its text, its heading if any, and the `unit` (line, page or paragraph) at which it starts.
    """
    if split == "lines":
        groups: Iterable[tuple[str, list[Line]]] = (("", [line]) for line in lines)
    elif split == "files":
        groups = [("", _all_lines(lines, path))]
    else:
        groups = _passages(iter(lines), unit == "page")
    for heading, group in groups:
        if group:
            text = "".join(("\n\n" if line.starts_paragraph else "\n") + line.text for line in group).lstrip("\n")
            section = {"section": heading[:_HEADING_CHARACTERS]} if heading else {}
            yield f"{unit} {group[0].number}", {text_key: text, unit: group[0].number, **section}


def _all_lines(lines: Iterable[Line], path: str) -> list[Line]:
    collected, size = [], 0
    for line in lines:
        collected.append(line)
        if (size := size + len(line.text) + 1) > MAX_DOCUMENT_BYTES:
            raise InputError(f"{path}: a document may have at most {MAX_DOCUMENT_BYTES:,} bytes")
    return collected


def _passages(lines: Iterator[Line], by_page: bool) -> Iterator[tuple[str, list[Line]]]:
    """Yield each passage's heading and lines."""
    head, size = [], 0
    for line in lines:
        head.append(line)
        if (size := size + len(line.text)) > PASSAGE_CHARACTERS or (by_page and line.number != head[0].number):
            break
    else:  # A short file is one document, whatever headings it has.
        yield "", head
        return

    heading, passage, size, has_body = "", list[Line](), 0, False
    for paragraph, length in _paragraphs(chain(head, lines)):
        start = paragraph[0]
        is_full = size + length > PASSAGE_CHARACTERS and (has_body or size > PASSAGE_CHARACTERS)
        if passage and (is_full or (start.heading and has_body) or (by_page and start.number != passage[0].number)):
            yield heading, passage
            passage, size, has_body = [], 0, False
        passage += paragraph
        heading, size = start.heading or heading, size + length
        has_body = has_body or any(not (line.heading or _UNDERLINE.fullmatch(line.text)) for line in paragraph)
    yield heading, passage


def _paragraphs(lines: Iterable[Line]) -> Iterator[tuple[list[Line], int]]:
    """Yield each paragraph's lines and length. A paragraph that is longer than a passage is split between lines."""
    paragraph, size = list[Line](), 0
    for source_line in lines:
        for line in [source_line] if len(source_line.text) <= PASSAGE_CHARACTERS else _split_long_line(source_line):
            if paragraph and (line.starts_paragraph or size + len(line.text) > PASSAGE_CHARACTERS):
                yield paragraph, size
                paragraph, size = [], 0
            paragraph.append(line)
            size += len(line.text)
    yield paragraph, size


def _split_long_line(line: Line) -> Iterator[Line]:
    text, start = line.text, 0
    while len(text) - start > PASSAGE_CHARACTERS:
        low, high = start + PASSAGE_CHARACTERS // 2, start + PASSAGE_CHARACTERS
        end = next((match.end() for pattern in _BREAKS if (match := pattern.match(text, low, high))), 0)
        if not end:  # No word is cut in two, unless its script has no spaces.
            end = rest.end() if (rest := _REST_OF_WORD.match(text, high)) else high
        yield Line(line.number, text[start:end], line.starts_paragraph or bool(start), "" if start else line.heading)
        start = end
    if text[start:].strip():
        yield Line(line.number, text[start:])
