"""Finding where a query matches in a stored document."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, TypeAlias

from eliteness._util.cancellation import checkpoint
from eliteness.analysis.analyzer import Analyzer
from eliteness.documents import Fields
from eliteness.nesting import scalars_in
from eliteness.query.tree import PhraseQuery, QueryTree, scoring_leaves

Highlights: TypeAlias = dict[str, list[tuple[int, int]]]
_Phrase: TypeAlias = tuple[str, ...]


def highlights(document: dict[str, Any], query: QueryTree, fields: Fields, analyzer: Analyzer) -> Highlights:
    """Return, by the path of each text that has any, the ascending spans of the words that match."""
    found: Highlights = {}
    for field, texts in _texts_by_field(document, fields).items():
        terms, places = list[str](), list[tuple[str, list[int]]]()
        for path, text in texts:
            checkpoint()
            terms += analyzer.cached_terms(analyzer.split(text))
            places += zip(repeat(path), analyzer.scanner.character_spans(text).tolist())
        matches = map(places.__getitem__, _matching_positions(terms, set(_phrases(query, field))))
        for path, (start, end) in sorted(matches):
            if start < end:  # A user's token need not be in the text.
                _extend(found.setdefault(path, []), start, end)
    return found


def _texts_by_field(document: dict[str, Any], fields: Fields) -> dict[int, list[tuple[str, str]]]:
    """Return the path and the text of each value that was indexed. Only some fields have their numbers indexed."""
    texts, (_, indexed, ordinals) = defaultdict(list), fields.read_fields(document)
    lines = {(field, line) for field, text in zip(ordinals, indexed, strict=True) for line in text.split("\n")}
    for field, key, value in fields.searched_values(document):
        for path, scalar in scalars_in(key, value):
            if isinstance(scalar, str) or (field, str(scalar)) in lines:
                texts[field].append((path, str(scalar)))
    return texts


def _phrases(query: QueryTree, field: int) -> Iterator[_Phrase]:
    """Yield the runs of terms that a query looks for in a field. Most have one term."""
    for leaf in scoring_leaves(query):
        if leaf.field not in (None, field):
            continue
        if isinstance(leaf, PhraseQuery) and not leaf.slop:
            yield tuple(leaf.terms)
            continue
        for term, boost in zip(leaf.terms, leaf.boosts or repeat(1.0), strict=False):
            if boost >= 0:
                yield from [(term,)] if isinstance(term, str) else term.variants


def _matching_positions(terms: Sequence[str], phrases: set[_Phrase]) -> set[int]:
    lengths = defaultdict[str, set[int]](set)
    for phrase in phrases:
        lengths[phrase[0]].add(len(phrase))
    positions: set[int] = set()
    for start in [position for position, term in enumerate(terms) if term in lengths]:
        checkpoint()
        for length in lengths[terms[start]]:
            if tuple(terms[start : start + length]) in phrases:
                positions.update(range(start, min(start + length, len(terms))))
    return positions


def _extend(spans: list[tuple[int, int]], start: int, end: int) -> None:
    if spans and start <= spans[-1][1]:  # Words overlap in scripts without spaces, and in names in code.
        spans[-1] = spans[-1][0], max(spans[-1][1], end)
    else:
        spans.append((start, end))
