"""A query's compounds, such as Node.js, which a document may have whole or in parts."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

from eliteness.analysis.analyzer import STOP_MARK, Analyzer
from eliteness.analysis.scan import Reading
from eliteness.kernels.text.forms import COMPOUND_WEIGHT
from eliteness.query.tree import FILTER, MUST, SHOULD, BooleanQuery, Clause, PhraseQuery, QueryTree, Term, TermsQuery

# A phrase with more ways of being written is looked for in only two: in parts throughout, and in wholes throughout.
MAX_PHRASE_VARIANTS = 16

Weighted: TypeAlias = tuple[Term, float]


def is_stop(term: Term) -> bool:
    return isinstance(term, str) and term[0] == STOP_MARK


def any_of(terms: Sequence[Weighted], field: int | None = None) -> TermsQuery:
    boosts = [boost for _, boost in terms]
    return TermsQuery([term for term, _ in terms], None if boosts.count(1) == len(boosts) else boosts, field)


def without_stop_words(terms: Sequence[Weighted]) -> list[Weighted]:
    """Leave out the stop words, unless there is nothing else."""
    return [pair for pair in terms if not is_stop(pair[0])] or list(terms)


class QueryTerms(NamedTuple):
    """The terms of a `Reading`, with their boosts."""

    parts: list[Weighted]
    wholes: list[tuple[Weighted, int, int]]
    extras: list[Weighted]

    @classmethod
    def of(
        cls, analyzer: Analyzer, reading: Reading, parts: Sequence[Term], wholes: Sequence[Term], boost: float
    ) -> "QueryTerms":
        """Take the terms of a reading's words and wholes, which may have variants."""
        if not reading.weights:
            return cls([(term, boost) for term in parts], [], [])
        ranges = [(start, end) for _, start, end in reading.wholes]
        extras = [(analyzer.term(word), boost * weight) for word, weight in reading.extras]
        return cls(
            [(term, boost * weight) for term, weight in zip(parts, reading.weights, strict=True)],
            [((term, boost * COMPOUND_WEIGHT), *range_) for term, range_ in zip(wholes, ranges, strict=True)],
            [pair for pair in extras if not is_stop(pair[0])],
        )

    @property
    def forms(self) -> list[Weighted]:
        """The terms that take no position. They add to a score, and never decide whether stop words are kept."""
        return [whole for whole, _, _ in self.wholes] + self.extras

    def required(self) -> list[QueryTree]:
        """Return what a document must have to have every word: each compound whole, or else all its parts."""
        if not self.wholes:
            return [TermsQuery([term], None if boost == 1 else [boost]) for term, boost in self.parts]
        return self._required(0, len(self.parts), self.wholes[::-1])

    def _required(self, start: int, end: int, wholes: list[tuple[Weighted, int, int]]) -> list[QueryTree]:
        queries: list[QueryTree] = []
        while start < end:
            if wholes and wholes[-1][1] == start:
                whole, _, after = wholes.pop()
                parts = BooleanQuery(all_of(self._required(start, after, wholes)))
                queries.append(BooleanQuery([Clause(SHOULD, any_of([whole])), Clause(SHOULD, parts)]))
                start = after
            else:
                queries.append(any_of([self.parts[start]]))
                start += 1
        return queries


def is_stop_query(query: QueryTree) -> bool:
    return isinstance(query, TermsQuery) and len(query.terms) > 0 and all(map(is_stop, query.terms))


def all_of(queries: Sequence[QueryTree]) -> list[Clause]:
    """Require some queries, but not those for stop words unless there are no others."""
    return [Clause(MUST, query) for query in [query for query in queries if not is_stop_query(query)] or queries]


def phrase_query(analyzer: Analyzer, reading: Reading, boost: float, field: int | None, slop: int) -> QueryTree:
    """Return the query for some words in order, in which each compound may be written whole or in parts."""
    parts = analyzer.cached_terms(reading.words)
    if not reading.weights:
        return PhraseQuery(parts, None if boost == 1 else [boost] * len(parts), field, slop)
    wholes = analyzer.cached_terms([word for word, _, _ in reading.wholes])
    terms = QueryTerms.of(analyzer, reading, parts, wholes, boost)
    variants = list(islice(_variants(reading), MAX_PHRASE_VARIANTS + 1))
    if len(variants) > MAX_PHRASE_VARIANTS:
        variants = [reading.words, reading.outermost()]
    phrases = (PhraseQuery(analyzer.cached_terms(words), None, field, slop) for words in variants)
    matched = BooleanQuery([Clause(SHOULD, _simplest(phrase)) for phrase in phrases])
    return BooleanQuery([Clause(MUST, any_of(terms.parts + terms.forms)), Clause(FILTER, matched)])


def _simplest(phrase: PhraseQuery) -> QueryTree:
    return phrase if len(phrase.terms) > 1 else TermsQuery(phrase.terms, field=phrase.field)


def _variants(reading: Reading) -> Iterator[list[str]]:
    """Yield each way to write the words, with some of the compounds whole. Each is reached by one order of choices."""
    pending: list[list[tuple[str, int, int]]] = [[]]
    for chosen in pending:
        yield reading._replace(wholes=chosen).outermost()
        later = (whole for whole in reading.wholes if not chosen or whole[1] >= chosen[-1][2])
        pending += ([*chosen, whole] for whole in islice(later, MAX_PHRASE_VARIANTS))
