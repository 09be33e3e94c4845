"""The query tree. Plain text, weighted words, the operator syntax and feedback all produce one.

Its terms have been analysed. A document's score is the sum over the terms of the clauses that score.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple, TypeAlias


class TermsQuery(NamedTuple):
    """Matches a document that has any of the terms."""

    terms: list[str]
    boosts: Sequence[float] | None = None
    """One for each term, unless all are 1."""
    field: int | None = None
    """The id of the field that must have the term, if it matters."""


class PhraseQuery(NamedTuple):
    """Matches a document that has the terms next to each other, in order."""

    terms: list[str]
    boosts: Sequence[float] | None = None
    field: int | None = None


class Occur(Enum):
    """What a clause asks of a document, as in Lucene. The first two score."""

    SHOULD = auto()
    MUST = auto()
    FILTER = auto()
    MUST_NOT = auto()


SHOULD, MUST, FILTER, MUST_NOT = Occur


class Clause(NamedTuple):
    """An optional clause only scores its terms, so it is never a phrase, nor tied to a field."""

    occur: Occur
    query: TermsQuery | PhraseQuery


class BooleanQuery(NamedTuple):
    """Matches a document that satisfies every clause but the optional ones, and one of those if nothing is required."""

    clauses: list[Clause]


QueryTree: TypeAlias = TermsQuery | BooleanQuery


def scoring_leaves(query: QueryTree) -> list[TermsQuery | PhraseQuery]:
    if isinstance(query, TermsQuery):
        return [query]
    return [leaf for occur, leaf in query.clauses if occur is SHOULD or occur is MUST]


def scored_terms(query: QueryTree) -> list[str]:
    return [term for leaf in scoring_leaves(query) for term in leaf.terms]


def constraints(query: QueryTree, is_exhaustive: bool = False) -> list[Clause]:
    """Return the required and prohibited clauses that decide what a query matches.

    If the query only needs one of its terms, which ranking sees to, there are none unless `is_exhaustive`.
    """
    clauses = [clause for clause in query.clauses if clause.occur is not SHOULD] if type(query) is BooleanQuery else []
    if (clauses or is_exhaustive) and all(occur is MUST_NOT for occur, _ in clauses):
        clauses.append(Clause(FILTER, TermsQuery(list(dict.fromkeys(scored_terms(query))))))
    return clauses


def with_new_terms(query: QueryTree, terms: TermsQuery) -> QueryTree:
    """Return a query that scores other terms, and keeps to any constraints of the old one."""
    kept = [Clause(MUST_NOT if occur is MUST_NOT else FILTER, leaf) for occur, leaf in constraints(query)]
    return BooleanQuery([Clause(SHOULD, terms), *kept]) if kept else terms


def without_constraints(query: QueryTree) -> QueryTree:
    """Return a query that gives the same scores, but neither requires nor prohibits anything."""
    return BooleanQuery([Clause(SHOULD, leaf) for leaf in scoring_leaves(query)])
