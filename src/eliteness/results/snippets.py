"""Choosing the stretch of a document to show for a query."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise

from eliteness._util.cancellation import checkpoint
from eliteness.analysis.analyzer import Analyzer
from eliteness.strings import decode, encode

_BYTES, _BYTES_BEFORE_MATCH = 240, 40
_SECTION_CHARACTERS = 2**15
_MOST_CHARACTERS_IN_PART = 300
_WHITE_SPACE, _GAP = re.compile(r"\s+"), re.compile(r"\W")


@dataclass(frozen=True)
class Snippet:
    parts: tuple[tuple[str, bool], ...]
    """Pieces of plain text, each with whether it matches the query."""

    def __str__(self) -> str:
        return "".join(text for text, _ in self.parts)


def best_snippet(text: str, query: list[str], typed: list[str], analyzer: Analyzer) -> Snippet:
    """All the query's terms are marked, but the `typed` ones choose the stretch, if the text has any."""
    checkpoint()
    is_typed, is_cut = dict.fromkeys(query, False) | dict.fromkeys(typed, True), [False, False]
    if len(text) > _SECTION_CHARACTERS:
        low, high = _best_section(text, is_typed, analyzer)
        text, is_cut = text[low:high], [low > 0, high < len(text)]
    content, terms = encode(text), analyzer.remembered_terms(analyzer.split(text))
    starts, ends = analyzer.scanner.places(content).T.tolist()
    matches = [place for place, term in enumerate(terms) if term in is_typed]
    chosen = [place for place in matches if is_typed[terms[place]]] or matches

    richest = _richest([starts[place] for place in chosen], [terms[place] for place in chosen])
    earliest = min(richest - _BYTES_BEFORE_MATCH, len(content) - _BYTES)
    start = min(richest, *starts[bisect_left(starts, earliest) :][:1], len(content)) if earliest > 0 else 0
    end = len(content)
    if end > start + _BYTES:
        last = bisect_left(starts, start + _BYTES)
        end = max(start, *ends[max(last - 2, 0) : last], 0)
    parts = _cut(content, start, end, [(starts[at], min(ends[at], end)) for at in matches if start <= starts[at] < end])
    return Snippet(
        (*[("… ", False)] * (start > 0 or is_cut[0]), *parts, *[(" …", False)] * (end < len(content) or is_cut[1]))
    )


def _best_section(text: str, is_typed: dict[str, bool], analyzer: Analyzer) -> tuple[int, int]:
    """Of a very long text, so that the rest never becomes a list of words."""

    def richness(section: tuple[int, int]) -> tuple[int, int]:
        checkpoint()
        found = is_typed.keys() & analyzer.remembered_terms(list(set(analyzer.split(text[slice(*section)]))))
        return sum(map(is_typed.__getitem__, found)), len(found)

    gaps = (
        _GAP.search(text, at, at + _BYTES) or at for at in range(_SECTION_CHARACTERS, len(text), _SECTION_CHARACTERS)
    )
    return max(pairwise([0, *(gap if isinstance(gap, int) else gap.end() for gap in gaps), len(text)]), key=richness)


def _richest(positions: list[int], terms: list[str]) -> int:
    """The match that begins the first stretch with the most distinct terms, and among those the most matches."""
    best, best_richness = 0, (0, 0)
    seen: dict[str, int] = {}
    end = 0
    for start, position in enumerate(positions):
        while end < len(positions) and positions[end] < position + _BYTES - _BYTES_BEFORE_MATCH:
            seen[terms[end]] = seen.get(terms[end], 0) + 1
            end += 1
        if (len(seen), end - start) > best_richness:
            best, best_richness = position, (len(seen), end - start)
        seen[terms[start]] -= 1
        if not seen[terms[start]]:
            del seen[terms[start]]
    return best


def _cut(content: bytes, start: int, end: int, spans: list[tuple[int, int]]) -> list[tuple[str, bool]]:
    edges = [start]
    for low, high in spans:
        if len(edges) > 1 and low <= edges[-1]:  # They overlap in scripts without spaces, and in names.
            edges[-1] = max(edges[-1], high)
        else:
            edges += low, high
    parts, whole = [], decode(content[start:end])
    is_tidy = whole.isprintable() and "  " not in whole
    for place, (low, high) in enumerate(pairwise([*edges, end])):
        piece = decode(content[low:high])
        piece = piece if is_tidy else _WHITE_SPACE.sub(" ", piece)
        piece = piece.lstrip() if low == start else piece
        piece = piece.rstrip() if high == end else piece
        if len(piece) > _MOST_CHARACTERS_IN_PART:
            piece = piece[:_MOST_CHARACTERS_IN_PART] + "…"
        if piece:
            parts.append((piece, place % 2 == 1))
    return parts
