"""Cutting prose into passages, at headings and paragraphs."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from eliteness.documents import MAX_DOCUMENT_BYTES, Place
from eliteness.errors import InputError

PASSAGE_CHARACTERS = 2000
_HEADING_CHARACTERS = 200
_LIKE_A_HEADING = re.compile(r" {0,3}#{1,6}\s+(.*\S)")
_UNDERLINE = re.compile(r" {0,3}([=~-])\1{2,}\s*")
_FENCE = re.compile(r"\s*(```|~~~)")
_REST_OF_WORD = re.compile(r"[0-9A-Za-z]+")
# Where to cut a line that is too long, best first.
_CUTS = [re.compile(rf"(?s).*{end}") for end in (r"(?:[.!?]\s|[\u3002\uff01\uff1f\u0964])", r"\s", r"\W")]


class Line(NamedTuple):
    """Or a paragraph, in formats that have no lines of their own."""

    number: int
    text: str
    starts_paragraph: bool = True
    heading: str = ""


def lines_of_text(lines: Iterable[tuple[int, str]], is_markdown: bool) -> Iterator[Line]:
    """Elsewhere than in Markdown, a line that starts with # is more likely a comment."""
    held, fence, after_blank = None, "", True
    for number, text in lines:
        if not text.strip():
            after_blank = True
            continue
        line = Line(number, text, after_blank)
        if is_markdown and (mark := _FENCE.match(text)):
            fence = "" if mark[1] == fence else fence or mark[1]
        elif is_markdown and not fence and (heading := _LIKE_A_HEADING.match(text)):
            line = Line(number, text, True, heading[1].rstrip("# "))
        elif held and held.starts_paragraph and not (after_blank or fence) and _UNDERLINE.fullmatch(text):
            held = held._replace(heading=held.heading or held.text.strip())
        if held:
            yield held
        held, after_blank = line, False
    if held:
        yield held


def cut(
    lines: Iterable[Line], split: str, unit: str, text_key: str, path: str
) -> Iterator[tuple[Place, dict[str, Any]]]:
    """Documents with a text, the `unit` at which it starts, and its heading if it is under one."""
    if split == "lines":
        groups: Iterable[tuple[str, list[Line]]] = (("", [line]) for line in lines)
    elif split == "files":
        groups = [("", _all_of(lines, path))]
    else:
        groups = _passages(iter(lines), unit == "page")
    for heading, group in groups:
        if group:
            text = "".join(("\n\n" if line.starts_paragraph else "\n") + line.text for line in group).lstrip("\n")
            section = {"section": heading[:_HEADING_CHARACTERS]} if heading else {}
            yield f"{unit} {group[0].number}", {text_key: text, unit: group[0].number, **section}


def _all_of(lines: Iterable[Line], path: str) -> list[Line]:
    listed, size = [], 0
    for line in lines:
        listed.append(line)
        if (size := size + len(line.text) + 1) > MAX_DOCUMENT_BYTES:
            raise InputError(f"{path}: a document may have at most {MAX_DOCUMENT_BYTES:,} bytes")
    return listed


def _passages(lines: Iterator[Line], by_page: bool) -> Iterator[tuple[str, list[Line]]]:
    first, size = [], 0
    for line in lines:
        first.append(line)
        if (size := size + len(line.text)) > PASSAGE_CHARACTERS or (by_page and line.number != first[0].number):
            break
    else:  # A short file is one document, whatever headings it has.
        yield "", first
        return

    heading, passage, size, has_body = "", list[Line](), 0, False
    for paragraph, length in _paragraphs(chain(first, lines)):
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
    """With their lengths. One that is longer than a passage is cut between its lines."""
    paragraph, size = list[Line](), 0
    for whole in lines:
        for line in [whole] if len(whole.text) <= PASSAGE_CHARACTERS else _pieces(whole):
            if paragraph and (line.starts_paragraph or size + len(line.text) > PASSAGE_CHARACTERS):
                yield paragraph, size
                paragraph, size = [], 0
            paragraph.append(line)
            size += len(line.text)
    yield paragraph, size


def _pieces(line: Line) -> Iterator[Line]:
    text, start = line.text, 0
    while len(text) - start > PASSAGE_CHARACTERS:
        low, high = start + PASSAGE_CHARACTERS // 2, start + PASSAGE_CHARACTERS
        end = next((found.end() for pattern in _CUTS if (found := pattern.match(text, low, high))), 0)
        if not end:  # No word is cut in two, unless its script has no spaces.
            end = rest.end() if (rest := _REST_OF_WORD.match(text, high)) else high
        yield Line(line.number, text[start:end], line.starts_paragraph or bool(start), "" if start else line.heading)
        start = end
    if text[start:].strip():
        yield Line(line.number, text[start:])
