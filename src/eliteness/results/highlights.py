"""Finding where a query matches in a stored document."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, compress, repeat
from operator import not_
from typing import Any, TypeAlias, TypeVar

from eliteness._util.cancellation import checkpoint
from eliteness.analysis.analyzer import Analyzer
from eliteness.documents import Fields
from eliteness.nesting import scalars_in
from eliteness.query.tree import FILTER, MUST, SHOULD, BooleanQuery, PhraseQuery, QueryTree, TermsQuery, scoring_leaves

Highlights: TypeAlias = dict[str, list[tuple[int, int]]]
_Phrase: TypeAlias = tuple[str, ...]
_Term = TypeVar("_Term", str, int)


def highlights(document: dict[str, Any], query: QueryTree, fields: Fields, analyzer: Analyzer) -> Highlights:
    """Return, by the path of each text that has any, the ascending spans of the words that match."""
    found: Highlights = {}
    for field, texts in _texts_by_field(document, fields).items():
        terms, extents, places = list[str](), list[int](), list[tuple[str, list[int]]]()
        for path, text in texts:
            checkpoint()
            words, word_extents = analyzer.scanner.split_with_extents(text)
            terms += analyzer.cached_terms(words)
            extents += word_extents or [0] * len(words)
            places += zip(repeat(path), analyzer.scanner.character_spans(text).tolist())
        matches = map(places.__getitem__, matching_words(terms, extents, set(phrases_in(query, field))))
        for path, (start, end) in sorted(matches):
            if start < end:  # A user's token need not be in the text.
                add_span(found.setdefault(path, []), start, end)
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


def phrases_in(query: QueryTree, field: int | None) -> Iterator[_Phrase]:
    """Yield the runs of terms that a query looks for in a field, or with None, in any. Most have one term."""
    for leaf in _marked_leaves(query):
        if field is not None and leaf.field not in (None, field):
            continue
        if isinstance(leaf, PhraseQuery) and not leaf.slop:
            yield tuple(leaf.terms)
            continue
        for term, boost in zip(leaf.terms, leaf.boosts or repeat(1.0), strict=False):
            if boost >= 0:
                yield from [(term,)] if isinstance(term, str) else term.variants


def _marked_leaves(query: QueryTree) -> Iterator[TermsQuery | PhraseQuery]:
    if not isinstance(query, BooleanQuery):
        yield from scoring_leaves(query)
    elif [occur for occur, _ in query.clauses] == [MUST, FILTER]:  # This is a phrase with compounds, in each spelling.
        yield from scoring_leaves(query.clauses[1].query)
    else:
        for occur, inner in query.clauses:
            yield from _marked_leaves(inner) if occur in (SHOULD, MUST) else ()


def matching_words(terms: Sequence[_Term], extents: Sequence[int], phrases: set[tuple[_Term, ...]]) -> set[int]:
    """Return the indexes of the words that form a phrase. A form stands at the position of the first of its parts."""
    wanted, indexes = set(chain.from_iterable(phrases)), defaultdict[_Term, dict[int, int]](dict)
    positions = list(accumulate(map(not_, extents), initial=0))
    for index in compress(range(len(terms)), map(wanted.__contains__, terms)):
        indexes[terms[index]].setdefault(positions[index], index)
    matching: set[int] = set()
    for phrase in phrases:
        for position in indexes[phrase[0]]:
            checkpoint()
            run = []
            for term in phrase:
                if (found := indexes[term].get(position)) is None:
                    break
                run.append(found)
                position += extents[found] or 1
            else:
                matching.update(run)
    return matching


def add_span(spans: list[tuple[int, int]], start: int, end: int) -> None:
    """Append a span to those that start before it, or merge it with the last if the two touch."""
    if spans and start <= spans[-1][1]:  # Words overlap in scripts without spaces, and in names in code.
        spans[-1] = spans[-1][0], max(spans[-1][1], end)
    else:
        spans.append((start, end))
