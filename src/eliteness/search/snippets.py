"""Choosing the stretch of a document to show for a query."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from eliteness.analysis.analyzer import Analyzer
from eliteness.analysis.vocabulary import Vocabulary
from eliteness.kernels.compiler import Array
from eliteness.strings import Strings, decode, encode

_BYTES, _BYTES_BEFORE_MATCH = 240, 40
_MOST_MATCHES = 10_000
_MOST_CHARACTERS_IN_PART = 300
_WHITE_SPACE = re.compile(r"\s+")


@dataclass(frozen=True)
class Snippet:
    parts: tuple[tuple[str, bool], ...]
    """Pieces of plain text, each with whether it matches the query."""

    def __str__(self) -> str:
        return "".join(text for text, _ in self.parts)


def best_snippet(text: str, query: list[str], typed: list[str], analyzer: Analyzer) -> Snippet:
    """All the query's terms are marked, but the `typed` ones choose the stretch, if the text has any."""
    content = encode(text)
    words, vocabulary = analyzer.scanner.scan([content]), Vocabulary(analyzer)
    tokens = vocabulary.add(words)
    terms = vocabulary.word_terms[tokens]
    kinds = np.zeros(vocabulary.terms.count + 1, np.int8)  # The last is for the terms that the text lacks.
    numbers = vocabulary.terms.table.find(Strings.pack([*query, *typed]))
    kinds[numbers[: len(query)]], kinds[numbers[len(query) :]] = 1, 2
    is_match, chosen = kinds[terms] > 0, np.flatnonzero(kinds[terms] == kinds[:-1].max(initial=1))[:_MOST_MATCHES]
    spans = analyzer.scanner.places(words, content)
    starts, ends = spans.T.astype(np.int64)

    richest = _richest(starts[chosen].tolist(), terms[chosen].tolist())
    earliest = min(richest - _BYTES_BEFORE_MATCH, len(content) - _BYTES)
    start = int(starts[starts >= earliest].min(initial=richest)) if earliest > 0 else 0
    end = len(content)
    if end > start + _BYTES:
        end = int(ends[starts < start + _BYTES].max(initial=start))
    parts = _cut(content, start, end, spans[is_match & (start <= starts) & (starts < end)])
    return Snippet((*[("… ", False)] * (start > 0), *parts, *[(" …", False)] * (end < len(content))))


def _richest(positions: list[int], terms: list[int]) -> int:
    """The match that begins the first stretch with the most distinct terms, and among those the most matches."""
    best, best_richness = 0, (0, 0)
    seen: Counter[int] = Counter()
    end = 0
    for start, position in enumerate(positions):
        while end < len(positions) and positions[end] < position + _BYTES - _BYTES_BEFORE_MATCH:
            seen[terms[end]] += 1
            end += 1
        if (len(seen), end - start) > best_richness:
            best, best_richness = position, (len(seen), end - start)
        seen[terms[start]] -= 1
        if not seen[terms[start]]:
            del seen[terms[start]]
    return best


def _cut(content: bytes, start: int, end: int, spans: Array) -> list[tuple[str, bool]]:
    is_match = np.zeros(end - start, np.bool_)
    for low, high in spans.tolist():  # They overlap in scripts without spaces.
        is_match[low - start : high - start] = True
    edges = [0, *(np.flatnonzero(np.diff(is_match)) + 1).tolist(), end - start]
    parts = []
    for low, high in pairwise(edges if end > start else []):
        piece = _WHITE_SPACE.sub(" ", decode(content[start + low : start + high]))
        piece = piece.lstrip() if low == 0 else piece
        piece = piece.rstrip() if start + high == end else piece
        if len(piece) > _MOST_CHARACTERS_IN_PART:
            piece = piece[:_MOST_CHARACTERS_IN_PART] + "…"
        if piece:
            parts.append((piece, bool(is_match[low])))
    return parts
