"""Choosing the line of a text file at which an editor should open a hit."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import fsum
from typing import Any

import numpy as np

from eliteness.query.tree import QueryTree
from eliteness.results.highlights import add_span, matching_words, phrases_in
from eliteness.results.passages import place_of
from eliteness.storage.reader import IndexReader

_DEFINES = re.compile(r"\b(?:def|class|fn|func|function|struct|enum|interface|trait|type|sub) +_*\Z")
_BEFORE_NAME_CHARACTERS = 16


@dataclass(frozen=True)
class MatchingLine:
    """The line of a text file that shows most of a query.

    Attributes:
        number: The number of the line in its file, from 1.
        column: The character of `text` at which the first match starts, from 1.
        text: The line, without its end. Of a line that is longer than a passage, it is the passage's part.
        highlights: The ascending `(start, end)` of the matches in `text`.

    Example:
        >>> with open("notes.txt", "w") as file:
        ...     for line in "Black coffee", "Milk", "Some green tea":
        ...         print(line, file=file)
        >>> index = Index()
        >>> index.add(read("notes.txt"))
        1
        >>> index.search("teas")[0].line
        MatchingLine(number=3, column=12, text='Some green tea', highlights=((11, 14),))
    """

    number: int
    column: int
    text: str
    highlights: tuple[tuple[int, int], ...]


class LineFinder:
    """Finds the best line of each of a query's hits.

    That is the line whose distinct terms have the greatest sum of idf. Only the terms that the user `typed` count, if
    the passage has any. Ties go to the line with more of them in the query's order, to a definition, and to the first.
    """

    def __init__(self, reader: IndexReader, query: QueryTree, typed: Sequence[str], idfs: Mapping[str, float]) -> None:
        self._analyzer, self._text_key = reader.analyzer, reader.fields.plain_key
        self._phrases = set(phrases_in(query, reader.fields.plain_ordinals[0]))
        self._weights, self._pairs = {term: idfs.get(term, 1.0) for term in typed}, set(pairwise(typed))

    def best_line(self, document: Mapping[str, Any]) -> MatchingLine | None:
        if not (place := place_of(document, self._text_key)) or place.last is None:
            return None
        lines, analyzer = (text := document[self._text_key]).split("\n"), self._analyzer
        words, extents, spans = analyzer.scanner.split_with_places(text)
        terms = analyzer.cached_terms(words)
        if not (positions := sorted(matching_words(terms, extents, self._phrases))):
            return MatchingLine(place.first, 1, lines[0], ())
        positions = [position for position in positions if terms[position] in self._weights] or positions
        spans = spans[positions].astype(np.int64)
        line_starts = np.cumsum([0, *(len(line) + 1 for line in lines)])
        rows = line_starts.searchsorted(spans[:, 0], "right") - 1
        spans -= line_starts[rows, None]
        matches = defaultdict[int, list[tuple[str, list[int]]]](list)
        for row, position, span in zip(rows.tolist(), positions, spans.tolist(), strict=True):
            matches[row].append((terms[position], span))

        def quality(row: int) -> tuple[float, int, int, bool]:
            found, start = [term for term, _ in matches[row]], matches[row][0][1][0]
            weight = fsum([self._weights.get(term, 0.0) for term in set(found)])
            defines = _DEFINES.search(lines[row], max(start - _BEFORE_NAME_CHARACTERS, 0), start)
            return weight, len(self._pairs.intersection(pairwise(found))), len(set(found)), bool(defines)

        best, marked = max(matches, key=quality), list[tuple[int, int]]()
        for start, end in sorted(span for _, span in matches[best]):
            add_span(marked, start, end)
        return MatchingLine(place.first + best, marked[0][0] + 1, lines[best], tuple(marked))
