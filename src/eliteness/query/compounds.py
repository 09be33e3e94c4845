"""A query's compounds, such as Node.js, which a document may have whole or in parts."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from eliteness.analysis.analyzer import STOP_MARK, Analyzer
from eliteness.analysis.scan import Reading
from eliteness.query.tree import FILTER, MUST, SHOULD, BooleanQuery, Clause, PhraseQuery, QueryTree, Term, TermsQuery

# A phrase with more ways of being written is looked for in only two: in parts throughout, and in wholes throughout.
MAX_PHRASE_VARIANTS = 16


def is_stop(term: Term) -> bool:
    return isinstance(term, str) and term[0] == STOP_MARK


class QueryTerms(NamedTuple):
    """The terms of a `Reading`, member by member."""

    parts: Sequence[Term]
    wholes: Sequence[tuple[Term, int, int]] = ()
    extras: Sequence[Term] = ()

    @property
    def forms(self) -> list[Term]:
        """The terms that take no position. They add to a score, and never decide whether stop words are kept."""
        return [*(term for term, _, _ in self.wholes), *self.extras]

    def required(self, boost: float | None = None) -> list[TermsQuery | BooleanQuery]:
        """Return what a document must have to have every word: each compound whole, or else all its parts."""
        return self._required(0, len(self.parts), list(reversed(self.wholes)), None if boost is None else [boost])

    def _required(
        self, start: int, end: int, wholes: list[tuple[Term, int, int]], boosts: list[float] | None
    ) -> list[TermsQuery | BooleanQuery]:
        queries: list[TermsQuery | BooleanQuery] = []
        while start < end:
            if wholes and wholes[-1][1] == start:
                whole, _, after = wholes.pop()
                parts = BooleanQuery(all_of(self._required(start, after, wholes, boosts)))
                queries.append(BooleanQuery([Clause(SHOULD, TermsQuery([whole], boosts)), Clause(SHOULD, parts)]))
                start = after
            else:
                queries.append(TermsQuery([self.parts[start]], boosts))
                start += 1
        return queries


def is_stop_query(query: QueryTree) -> bool:
    return isinstance(query, TermsQuery) and len(query.terms) > 0 and all(map(is_stop, query.terms))


def all_of(queries: Sequence[QueryTree]) -> list[Clause]:
    """Require some queries, but not those for stop words unless there are no others."""
    return [Clause(MUST, query) for query in [query for query in queries if not is_stop_query(query)] or queries]


def phrase_query(analyzer: Analyzer, reading: Reading, boost: float | None, field: int | None, slop: int) -> QueryTree:
    """Return the query for some words in order, in which each compound may be written whole or in parts."""
    parts = analyzer.cached_terms(reading.words)
    if not reading.wholes and not reading.extras:
        return PhraseQuery(parts, None if boost is None else [boost] * len(parts), field, slop)
    terms = parts + analyzer.cached_terms([*(word for word, _, _ in reading.wholes), *reading.extras])
    variants = list(islice(_variants(reading), MAX_PHRASE_VARIANTS + 1))
    if len(variants) > MAX_PHRASE_VARIANTS:
        variants = [reading.words, reading.outermost()]
    phrases = (PhraseQuery(analyzer.cached_terms(words), None, field, slop) for words in variants)
    scored = TermsQuery(terms, None if boost is None else [boost] * len(terms))
    matched = BooleanQuery([Clause(SHOULD, _simplest(phrase)) for phrase in phrases])
    return BooleanQuery([Clause(MUST, scored), Clause(FILTER, matched)])


def _simplest(phrase: PhraseQuery) -> QueryTree:
    return phrase if len(phrase.terms) > 1 else TermsQuery(phrase.terms, field=phrase.field)


def _variants(reading: Reading) -> Iterator[list[str]]:
    """Yield each way to write the words, with some of the compounds whole. Each is reached by one order of choices."""
    pending: list[list[tuple[str, int, int]]] = [[]]
    for chosen in pending:
        yield reading._replace(wholes=chosen).outermost()
        later = (whole for whole in reading.wholes if not chosen or whole[1] >= chosen[-1][2])
        pending += ([*chosen, whole] for whole in islice(later, MAX_PHRASE_VARIANTS))
