"""The query tree. Plain text, weighted words, the operator syntax and feedback all produce one.

Its terms have been analysed. The tree decides which documents match, and a document's score is the sum over the terms
of all the clauses that score, whichever of them it satisfies.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from eliteness.query.filters.conditions import Group


class Synonyms(NamedTuple):
    """Variants that score as one term, as in Lucene's `SynonymQuery`. Its tf is the weighted sum of theirs."""

    weighed_as: str
    """The term whose statistics stand for them all."""
    variants: tuple[tuple[str, ...], ...]
    """Each is one term, or a phrase."""
    weights: tuple[float, ...]


Term: TypeAlias = str | Synonyms


class TermsQuery(NamedTuple):
    """Matches a document that has any of the terms."""

    terms: Sequence[Term]
    boosts: Sequence[float] | None = None
    """One for each term, unless all are 1."""
    field: int | None = None
    """The id of the field that must have the term, if it matters."""


class PhraseQuery(NamedTuple):
    """Matches a document that has the terms in order, or that would after `slop` moves of one position."""

    terms: Sequence[str]
    boosts: Sequence[float] | None = None
    field: int | None = None
    slop: int = 0


class FilterQuery(NamedTuple):
    """Matches a document whose stored values pass a filter, or with none, every document. It adds to no score."""

    condition: Group | None


MATCH_ALL = FilterQuery(None)


class Occur(Enum):
    """What a clause asks of a document, as in Lucene. The first two score."""

    SHOULD = auto()
    MUST = auto()
    FILTER = auto()
    MUST_NOT = auto()


SHOULD, MUST, FILTER, MUST_NOT = Occur


class Clause(NamedTuple):
    occur: Occur
    query: "QueryTree"


class BooleanQuery(NamedTuple):
    """Matches a document that satisfies every clause but the optional ones, and one of those if nothing is required."""

    clauses: list[Clause]


QueryTree: TypeAlias = TermsQuery | PhraseQuery | FilterQuery | BooleanQuery


def scoring_leaves(query: QueryTree) -> list[TermsQuery | PhraseQuery]:
    if isinstance(query, BooleanQuery):
        scoring = (inner for occur, inner in query.clauses if occur is SHOULD or occur is MUST)
        return [leaf for inner in scoring for leaf in scoring_leaves(inner)]
    return [] if isinstance(query, FilterQuery) else [query]


def scored_terms(query: QueryTree) -> list[str]:
    """Return the terms that add to a score, with each synonym's in place of the synonyms."""
    names: list[str] = []
    for leaf in scoring_leaves(query):
        for term in leaf.terms:
            names += [term] if isinstance(term, str) else [name for variant in term.variants for name in variant]
    return names


def synonyms_in(query: QueryTree) -> list[Synonyms]:
    return [term for leaf in scoring_leaves(query) for term in leaf.terms if isinstance(term, Synonyms)]


def is_disjunction(query: QueryTree) -> bool:
    """Return whether a query matches just the documents that have one of its scoring terms."""
    if isinstance(query, BooleanQuery):
        return all(occur is SHOULD and is_disjunction(inner) for occur, inner in query.clauses)
    return isinstance(query, TermsQuery) and query.field is None


def needs_a_term(query: QueryTree) -> bool:
    """Return whether every document that a query matches is sure to have one of its scoring terms."""
    if not isinstance(query, BooleanQuery):
        return not isinstance(query, FilterQuery)
    if required := [(occur, inner) for occur, inner in query.clauses if occur is MUST or occur is FILTER]:
        return any(occur is MUST and needs_a_term(inner) for occur, inner in required)
    return all(needs_a_term(inner) for occur, inner in query.clauses if occur is SHOULD)


def without_synonyms(query: QueryTree) -> QueryTree:
    """Return a query that has the same weights, in which each group of synonyms is the term that it is weighed as."""
    leaves = (
        TermsQuery([term if isinstance(term, str) else term.weighed_as for term in leaf.terms], leaf.boosts)
        for leaf in scoring_leaves(query)
    )
    return BooleanQuery([Clause(SHOULD, leaf) for leaf in leaves])


def with_new_terms(query: QueryTree, new: TermsQuery) -> QueryTree:
    """Return a query that scores other terms, and keeps the old one's synonyms and any of its constraints."""
    if synonyms := {group.weighed_as: group for group in synonyms_in(query)}:
        new = new._replace(terms=[synonyms.get(term, term) if isinstance(term, str) else term for term in new.terms])
    return new if is_disjunction(query) else BooleanQuery([Clause(SHOULD, new), Clause(FILTER, query)])


def without_constraints(query: QueryTree) -> QueryTree:
    """Return a query that gives the same scores, but neither requires nor prohibits anything."""
    return BooleanQuery([Clause(SHOULD, TermsQuery(leaf.terms, leaf.boosts)) for leaf in scoring_leaves(query)])
