"""Choosing the passage of a document to show for a query."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

from eliteness._util.cancellation import checkpoint
from eliteness.analysis.analyzer import Analyzer
from eliteness.results.highlights import add_span, matching_words
from eliteness.strings import decode, encode

_PASSAGE_BYTES, _BYTES_BEFORE_MATCH = 240, 40
_SECTION_CHARACTERS = 2**15
_MAX_PART_CHARACTERS = 300
_WHITE_SPACE, _NON_WORD = re.compile(r"\s+"), re.compile(r"\W")


@dataclass(frozen=True)
class Snippet:
    """The passage of a document that shows most of a query, with its matches marked.

    `str(snippet)` is its text. Nothing is escaped, so escape each part before you put it in HTML.

    Attributes:
        parts: The text in order, as `(text, is_match)` pairs. An ellipsis marks where the document goes on.

    Example:
        >>> index = Index()
        >>> index.add("Teas of Japan")
        1
        >>> snippet = index.search("tea")[0].snippet
        >>> snippet.parts
        (('Teas', True), (' of Japan', False))
        >>> "".join(f"*{text}*" if is_match else text for text, is_match in snippet.parts)
        '*Teas* of Japan'
    """

    parts: tuple[tuple[str, bool], ...]

    def __str__(self) -> str:
        return "".join(text for text, _ in self.parts)


class Sought(NamedTuple):
    """What a snippet is to show."""

    terms: list[str]
    """These are marked."""
    typed: list[str]
    """If the text has any of these, they alone choose the passage, and not those from feedback."""
    phrases: set[tuple[str, ...]]
    """If the text has one of these, it is shown."""


def best_snippet(
    text: str, sought: Sought, analyzer: Analyzer, is_code: bool = False, within: tuple[int, int] | None = None
) -> Snippet:
    """Return the best passage of a text. Source code keeps its line breaks and indentation.

    `within` is a range of the text, if a model has already found where to look.
    """
    checkpoint()
    is_typed = dict.fromkeys(sought.terms, False) | dict.fromkeys(sought.typed, True)
    if within and not sought.phrases:
        low, high = _edge_near(text, within[0] - _PASSAGE_BYTES), _edge_near(text, within[1] + _PASSAGE_BYTES)
    else:
        low, high = _best_section(text, is_typed, analyzer) if len(text) > _SECTION_CHARACTERS else (0, len(text))
    section = text[low:high]
    words, word_spans = analyzer.scanner.split_with_spans(section, content := encode(section))
    terms, (starts, ends) = analyzer.cached_terms(words), word_spans.T.tolist()
    matches = [i for i, term in enumerate(terms) if term in is_typed]
    chosen = [i for i in matches if is_typed[terms[i]]] or matches
    if sought.phrases:
        extents = analyzer.scanner.split_with_extents(section)[1] or [0] * len(terms)
        chosen = sorted(matching_words(terms, extents, sought.phrases)) or chosen
    elif within:
        first, last = (len(encode(text[low:edge])) for edge in within)
        chosen = [i for i in chosen if first <= starts[i] < last]

    # The passage starts at a word shortly before its first match, and ends with a whole word.
    first_match = _best_start([starts[i] for i in chosen], [terms[i] for i in chosen])
    earliest = min(first_match - _BYTES_BEFORE_MATCH, len(content) - _PASSAGE_BYTES)
    start = min(first_match, *starts[bisect_left(starts, earliest) :][:1], len(content)) if earliest > 0 else 0
    if is_code and first_match - (line_start := content.rfind(b"\n", 0, first_match) + 1) < _PASSAGE_BYTES // 2:
        start = min(line_start, content.find(b"\n", start - 1) + 1 or line_start) if start else 0
    end = len(content)
    if end > start + _PASSAGE_BYTES:
        last = bisect_left(starts, start + _PASSAGE_BYTES)
        end = max(start, *ends[max(last - 2, 0) : last], 0)
    marked = [(starts[i], min(ends[i], end)) for i in matches if start <= starts[i] < end]
    parts = _split(content, start, end, marked, is_code)
    if start > 0 or low > 0:
        parts.insert(0, ("…\n" if is_code else "… ", False))
    if end < len(content) or high < len(text):
        parts.append((" …", False))
    return Snippet(tuple(parts))


def _best_section(text: str, is_typed: dict[str, bool], analyzer: Analyzer) -> tuple[int, int]:
    """Return the range of a very long text that has most of the query, so that only it becomes a list of words."""

    def coverage(section: tuple[int, int]) -> tuple[int, int]:
        checkpoint()
        found = is_typed.keys() & analyzer.cached_terms(list(set(analyzer.split(text[slice(*section)]))))
        return sum(map(is_typed.__getitem__, found)), len(found)

    return max(sections_of(text), key=coverage)


def sections_of(text: str) -> list[tuple[int, int]]:
    """Cut a text, between words if possible, into ranges that are short enough to become lists of words."""
    edges = [_edge_near(text, offset) for offset in range(0, len(text), _SECTION_CHARACTERS)]
    return list(pairwise([*edges, len(text)]))


def _edge_near(text: str, offset: int) -> int:
    """Return the start of a word shortly after an offset, or else the offset."""
    if not 0 < offset < len(text):
        return max(min(offset, len(text)), 0)
    gap = _NON_WORD.search(text, offset, offset + _PASSAGE_BYTES)
    return gap.end() if gap else offset


def _best_start(offsets: list[int], terms: list[str]) -> int:
    """Return the offset of the match that starts the first passage with the most distinct terms, then matches."""
    best, best_coverage = 0, (0, 0)
    counts: dict[str, int] = {}
    end = 0
    for start, offset in enumerate(offsets):
        while end < len(offsets) and offsets[end] < offset + _PASSAGE_BYTES - _BYTES_BEFORE_MATCH:
            counts[terms[end]] = counts.get(terms[end], 0) + 1
            end += 1
        if (len(counts), end - start) > best_coverage:
            best, best_coverage = offset, (len(counts), end - start)
        counts[terms[start]] -= 1
        if not counts[terms[start]]:
            del counts[terms[start]]
    return best


def _split(
    content: bytes, start: int, end: int, matches: list[tuple[int, int]], is_code: bool
) -> list[tuple[str, bool]]:
    """Split a passage at the edges of its matches, and collapse its white space unless it is code."""
    spans: list[tuple[int, int]] = []
    for low, high in matches:
        add_span(spans, low, high)
    parts, passage = [], decode(content[start:end])
    is_tidy = is_code or (passage.isprintable() and "  " not in passage)
    for index, (low, high) in enumerate(pairwise([start, *chain.from_iterable(spans), end])):
        text = decode(content[low:high])
        text = text if is_tidy else _WHITE_SPACE.sub(" ", text)
        text = text.lstrip() if low == start and not is_code else text
        text = text.rstrip() if high == end else text
        if len(text) > _MAX_PART_CHARACTERS:
            text = text[:_MAX_PART_CHARACTERS] + "…"
        if text:
            parts.append((text, index % 2 == 1))
    return parts
