"""From what a query tree matches to the clauses that the kernels take: nested conjunctions and disjunctions."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from eliteness.kernels.search import match
from eliteness.kernels.search.match import ANY_OF, ANY_TERM, CLAUSE_COLUMNS, UNCONSTRAINED, Clauses
from eliteness.kernels.search.phrases import EVERY_FIELD
from eliteness.query.filters.conditions import Group
from eliteness.query.tree import MUST_NOT, SHOULD, BooleanQuery, FilterQuery, PhraseQuery, QueryTree, TermsQuery

_NOTHING = np.zeros(0, np.int64)
NO_CLAUSES = Clauses(_NOTHING.reshape(0, CLAUSE_COLUMNS), _NOTHING, _NOTHING, _NOTHING, 0)


class _Clause(NamedTuple):
    """The first columns of a row, and then its tokens or, for ANY_OF, its conjunctions."""

    kind: int
    is_required: bool = True
    field: int = EVERY_FIELD
    slop: int = 0
    tokens: Sequence[int] = ()
    conjunctions: Sequence[list["_Clause"]] = ()


class ClauseEncoder:
    """Encodes the queries of one batch. `index_of` gives a term's index among the batch's."""

    def __init__(self, index_of: Callable[[str], int]) -> None:
        self._index_of, self._depth = index_of, 0
        self._rows, self._tokens = list[int](), list[int]()
        self.filters: list[Group] = []
        self.needs_forward_index = False

    def encode(self, queries: Sequence[QueryTree | None]) -> Clauses:
        """None stands for a query that needs no clauses. The addresses of the `filters` are left to the shard."""
        first_rows = [UNCONSTRAINED if query is None else self._write(self._conjunction(query), 1) for query in queries]
        rows = np.array(self._rows, np.int64).reshape(-1, CLAUSE_COLUMNS)
        return Clauses(rows, np.array(first_rows, np.int64), np.array(self._tokens, np.int64), _NOTHING, self._depth)

    def _write(self, conjunction: list[_Clause], depth: int) -> int:
        """Write a conjunction's rows after those of the conjunctions in it, and return the first."""
        self._depth = max(self._depth, depth)
        inner_rows = [[self._write(inner, depth + 1) for inner in clause.conjunctions] for clause in conjunction]
        first_row = len(self._rows) // CLAUSE_COLUMNS
        for clause, inner in zip(conjunction, inner_rows, strict=True):
            first_token = len(self._tokens)
            self._tokens += inner or clause.tokens
            self._rows += *clause[:4], first_token, len(self._tokens), first_row + len(conjunction)
        return first_row

    def _conjunction(self, query: QueryTree) -> list[_Clause]:
        if isinstance(query, BooleanQuery):
            return self._boolean(query)
        if isinstance(query, TermsQuery):
            return self._terms(query)
        if isinstance(query, FilterQuery):
            if query.condition is None:
                return [_Clause(match.EVERYTHING)]
            self.filters.append(query.condition)
            return [_Clause(match.FILTER, tokens=[len(self.filters) - 1])]
        # What the forward index must show is first asked of the postings, which leave few documents to read.
        self.needs_forward_index, tokens = True, list(map(self._index_of, query.terms))
        phrase = _Clause(match.PHRASE, True, EVERY_FIELD if query.field is None else query.field, query.slop, tokens)
        return [phrase, *(_Clause(ANY_TERM, tokens=[token]) for token in tokens)]

    def _terms(self, query: TermsQuery) -> list[_Clause]:
        names, phrases = list[str](), list[list[_Clause]]()
        for term in query.terms:
            for variant in [(term,)] if isinstance(term, str) else term.variants:
                if len(variant) == 1:
                    names += variant
                else:
                    phrases.append(self._conjunction(PhraseQuery(variant, field=query.field)))
        conjunction = [_Clause(ANY_TERM, tokens=(tokens := list(map(self._index_of, dict.fromkeys(names)))))]
        if query.field is not None and tokens:
            self.needs_forward_index = True
            conjunction.append(_Clause(match.ANY_TERM_IN_FIELD, field=query.field, tokens=tokens))
        return _disjunction([conjunction, *phrases]) if phrases else conjunction

    def _boolean(self, query: BooleanQuery) -> list[_Clause]:
        required, prohibited = list[_Clause](), list[_Clause]()
        for occur, inner in query.clauses:
            if occur is MUST_NOT:
                prohibited.append(_negation(self._conjunction(inner)))
            elif occur is not SHOULD:
                required += self._conjunction(inner)
        optional = (self._conjunction(inner) for occur, inner in query.clauses if occur is SHOULD)
        return (required or _disjunction(list(optional))) + prohibited


def _negation(conjunction: list[_Clause]) -> _Clause:
    if len(conjunction) == 1:
        return conjunction[0]._replace(is_required=not conjunction[0].is_required)
    return _Clause(ANY_OF, is_required=False, conjunctions=[conjunction])


def _disjunction(conjunctions: list[list[_Clause]]) -> list[_Clause]:
    """Those that only ask for one of some terms become one clause."""
    tokens, others = list[int](), []
    for conjunction in conjunctions:
        if len(conjunction) == 1 and conjunction[0].kind == ANY_TERM and conjunction[0].is_required:
            tokens += conjunction[0].tokens
        else:
            others.append(conjunction)
    if tokens or not others:
        others.append([_Clause(ANY_TERM, tokens=list(dict.fromkeys(tokens)))])
    return others[0] if len(others) == 1 else [_Clause(ANY_OF, conjunctions=others)]
