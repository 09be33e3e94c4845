"""Splitting prose and source code into passages, at headings and paragraphs."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, pairwise
from typing import Any, NamedTuple

from eliteness.documents import MAX_DOCUMENT_BYTES, Fields, Location
from eliteness.errors import InputError
from eliteness.sources.io.limits import check_expansion

PASSAGE_CHARACTERS = 2000
HEADING_CHARACTERS = 200
UNDERLINE = re.compile(r" {0,3}([=~-])\1{2,}\s*")
_MAX_HEADINGS = 8
_REST_OF_WORD = re.compile(r"[0-9A-Za-z]+")
# A line that is too long is broken after a sentence, or else at a space, or else at punctuation.
_BREAKS = [re.compile(rf"(?s).*{end}") for end in (r"(?:[.!?]\s|[\u3002\uff01\uff1f\u0964])", r"\s", r"\W")]


class Line(NamedTuple):
    """A line of prose, or a paragraph in formats that have no lines."""

    number: int
    """The line, page, paragraph or cell at which a reader would find it."""
    text: str
    starts_paragraph: bool = True
    heading: str = ""
    level: int = 0
    """Unless this is 0, the line ends the sections whose level is as high or higher, and starts its heading's."""
    spellings: tuple[str, ...] = ()
    """Other readings of the words that a hyphen breaks."""


class Prose(NamedTuple):
    """The text of a file, or of one message in it."""

    lines: Iterable[Line]
    unit: str
    """What the lines' numbers count: "line", "page", "paragraph" or "cell"."""
    fields: Mapping[str, Any] = {}
    """What each passage says of the whole, such as its title."""
    is_verbatim: bool = False
    """Whether the lines are the file's own. Passages then keep its blank lines, so that lines can be counted."""
    module: str | None = None
    """The name that source code defines as a whole. Unless this is None, each passage lists the names it defines."""


def titled(lines: list[Line], unit: str, title: str | None, **fields: Any) -> Prose:
    """Return prose with a title. One that has no other text has the title as its text."""
    if title := " ".join((title or "").split()):
        return Prose(lines or [Line(1, title)], unit, {"title": title[:PASSAGE_CHARACTERS], **fields})
    return Prose(lines, unit, fields)


def renumbered(lines: Iterable[Line], number: int | None = None) -> list[Line]:
    """Give all the lines one number, or else number them from 1."""
    return [Line(number or position, *line[1:]) for position, line in enumerate(lines, 1)]


def split_prose(prose: Prose, split: str, keys: Fields, path: str) -> Iterator[tuple[Location, dict[str, Any]]]:
    """Yield a document for each passage, line or file, as `split` says."""
    groups: Iterable[tuple[list[str], list[Line]]]
    if split == "lines":
        groups = (([], [line]) for line in prose.lines)
    elif split == "files":
        groups = [([], _all_lines(prose.lines, path))]
    else:
        groups = _passages(iter(prose.lines), prose)
    fields = {key: value for key, value in prose.fields.items() if key != keys.plain_key and not keys.is_id(key)}
    fields_size, text_size, repeated_size = len(str(fields)), 0, 0
    for position, (headings, lines) in enumerate(filter(lambda group: group[1], groups)):
        text = _joined(lines, prose.is_verbatim)
        # Long front matter over very short passages would multiply the file.
        text_size, repeated_size = text_size + len(text), repeated_size + fields_size + sum(map(len, headings))
        check_expansion(path, text_size, repeated_size)
        document = {keys.plain_key: text, prose.unit: lines[0].number, **fields}
        if headings:
            document["section"] = headings[-1]
        if outer := [heading for heading in headings[-_MAX_HEADINGS:-1] if heading != document.get("title")]:
            document["breadcrumbs"] = outer
        if prose.module is not None and split != "lines":
            names = [line.heading.split()[-1] for line in lines if line.heading]
            if names := [prose.module, *names] if prose.module and not position else names:
                document["defines"] = names
        if spellings := [spelling for line in lines for spelling in line.spellings]:
            document["spellings"] = spellings
        yield f"{prose.unit} {lines[0].number}", document


def _joined(lines: list[Line], is_verbatim: bool) -> str:
    if is_verbatim:
        rest = ["\n" * (line.number - previous.number) + line.text for previous, line in pairwise(lines)]
    else:
        rest = [("\n\n" if line.starts_paragraph else "\n") + line.text for line in lines[1:]]
    return lines[0].text + "".join(rest)


def _all_lines(lines: Iterable[Line], path: str) -> list[Line]:
    collected, size = [], 0
    for line in lines:
        collected.append(line)
        if (size := size + len(line.text) + 1) + line.number > MAX_DOCUMENT_BYTES:
            raise InputError(f"{path}: a document may have at most {MAX_DOCUMENT_BYTES:,} bytes")
    return collected


def _passages(lines: Iterator[Line], prose: Prose) -> Iterator[tuple[list[str], list[Line]]]:
    """Yield the headings that each passage is under, outermost first, and its lines."""
    # A passage never spans two pages, nor thousands of blank lines.
    max_span = 0 if prose.unit == "page" else PASSAGE_CHARACTERS if prose.is_verbatim else MAX_DOCUMENT_BYTES
    head, size = [], 0
    for line in lines:
        head.append(line)
        if (size := size + len(line.text)) > PASSAGE_CHARACTERS or line.number - head[0].number > max_span:
            break
    else:  # A short file is one document, whatever headings it has.
        yield [], head
        return

    is_code = prose.fields.get("is_code", False)
    headings, passage, size, has_body = dict[int, str](), list[Line](), 0, False
    for paragraph, length in _paragraphs(chain(head, lines)):
        start = paragraph[0]
        is_full = size + length > PASSAGE_CHARACTERS and (has_body or size > PASSAGE_CHARACTERS)
        if passage and (is_full or (start.level and has_body) or start.number - passage[0].number > max_span):
            yield list(headings.values()), passage
            passage, size, has_body = [], 0, False
        if start.level:
            headings = {level: heading for level, heading in headings.items() if level < start.level}
            headings |= {start.level: start.heading[:HEADING_CHARACTERS]} if start.heading else {}
        passage += paragraph
        size += length
        has_body = has_body or is_code or not all(line.heading or UNDERLINE.fullmatch(line.text) for line in paragraph)
    yield list(headings.values()), passage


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
        yield Line(line.number, text[start:end]) if start else line._replace(text=text[:end])
        start = end
    if text[start:].strip():
        yield Line(line.number, text[start:])
