"""Choosing the stretch of a document to show for a query."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from eliteness.analysis.analyzer import Analyzer
from eliteness.analysis.scan import scan
from eliteness.analysis.vocabulary import Vocabulary
from eliteness.kernels.compiler import Array
from eliteness.strings import decode, encode

_WORDS = 36
_WORDS_BEFORE_MATCH = 6
_MOST_CHARACTERS_IN_PART = 300
_WHITE_SPACE = re.compile(r"\s+")


@dataclass(frozen=True)
class Snippet:
    parts: tuple[tuple[str, bool], ...]
    """Pieces of plain text, each with whether it matches the query."""

    def __str__(self) -> str:
        return "".join(text for text, _ in self.parts)


def best_snippet(text: str, query: str, analyzer: Analyzer) -> Snippet:
    content = encode(text)
    words, vocabulary = scan([content]), Vocabulary(analyzer)
    tokens = vocabulary.add(words)
    terms = np.array(vocabulary.word_terms, np.int64)[tokens]
    matches = np.flatnonzero(np.isin(terms, [vocabulary.terms.get(term, -1) for term in analyzer.query_terms(query)]))

    first = max(0, min(_richest(matches.tolist(), terms[matches].tolist()) - _WORDS_BEFORE_MATCH, len(terms) - _WORDS))
    last = first + _WORDS
    start = int(words.spans[first, 0]) if first else 0
    end = int(words.spans[last - 1, 1]) if last < len(terms) else len(content)
    parts = _cut(content, start, end, words.spans[matches[(first <= matches) & (matches < last)]])
    return Snippet((*[("… ", False)] * (start > 0), *parts, *[(" …", False)] * (end < len(content))))


def _richest(positions: list[int], terms: list[int]) -> int:
    """The match that begins the first stretch with the most distinct terms, and among those the most matches."""
    best, best_richness = 0, (0, 0)
    seen: Counter[int] = Counter()
    end = 0
    for start, position in enumerate(positions):
        while end < len(positions) and positions[end] < position + _WORDS - _WORDS_BEFORE_MATCH:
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
        is_match[max(low - start, 0) : high - start] = True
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
