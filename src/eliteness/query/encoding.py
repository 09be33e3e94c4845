"""From a batch of query trees to the arrays that the kernels take."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.cancellation import has_deadline
from eliteness.kernels.search.match import ANY_TERM, ANY_TERM_IN_FIELD, CLAUSE_COLUMNS, EVERY_FIELD, KIND, PHRASE
from eliteness.kernels.search.structs import Batch, Clauses
from eliteness.kernels.text.query_analysis import END_OF_QUERY
from eliteness.query.tree import MUST_NOT, Clause, PhraseQuery, QueryTree, constraints, scoring_leaves
from eliteness.strings import NO_STRINGS, Strings

_NOTHING = np.zeros(0, np.int64)
_NO_CLAUSES = Clauses(_NOTHING.reshape(0, CLAUSE_COLUMNS), _NOTHING, _NOTHING)
EMPTY_BATCH = Batch(NO_STRINGS, _NOTHING, np.zeros(0), _NO_CLAUSES, False)


class EncodedQueries(NamedTuple):
    size: int
    terms: list[str]
    """The distinct terms, to which the tokens refer."""
    batch: Batch
    needs_forward_index: bool = False

    def queries_of_tokens(self) -> Array:
        """Return the index of each token's query."""
        is_end = self.batch.tokens == END_OF_QUERY
        return np.asarray(is_end.cumsum() - is_end)


def encode(queries: Sequence[QueryTree]) -> EncodedQueries:
    indexes: dict[str, int] = defaultdict(count().__next__)
    index_of, tokens, boosted = indexes.__getitem__, list[int](), []
    for query in queries:
        for terms, boosts, _ in scoring_leaves(query):
            if boosts is not None:
                boosted.append((len(tokens), boosts))
            tokens += map(index_of, terms)
        tokens.append(END_OF_QUERY)
    all_boosts = np.ones(len(tokens)) if boosted else EMPTY_BATCH.boosts
    for first, boosts in boosted:
        all_boosts[first : first + len(boosts)] = boosts

    by_query = list(map(constraints, queries))
    clauses, needs_forward_index = _encode_clauses(by_query, index_of) if any(by_query) else (_NO_CLAUSES, False)
    batch = Batch(Strings.pack(indexes), np.array(tokens, np.int64), all_boosts, clauses, has_deadline())
    return EncodedQueries(len(queries), list(indexes), batch, needs_forward_index)


def _encode_clauses(by_query: list[list[Clause]], index_of: Callable[[str], int]) -> tuple[Clauses, bool]:
    """Return the clauses, and whether any of them needs the forward index."""
    rows, offsets, tokens = list[int](), [0], list[int]()
    for clauses in by_query:
        for occur, query in clauses:
            (terms, _, field), first, is_required = query, len(tokens), occur is not MUST_NOT
            tokens += map(index_of, terms)
            kind = PHRASE if type(query) is PhraseQuery else ANY_TERM if field is None else ANY_TERM_IN_FIELD
            rows += kind, is_required, EVERY_FIELD if field is None else field, first, len(tokens)
            # What the forward index must show is first asked of the postings, which leave few documents to read.
            if kind == PHRASE and is_required:
                for token in range(first, len(tokens)):
                    rows += ANY_TERM, True, EVERY_FIELD, token, token + 1
            elif kind == ANY_TERM_IN_FIELD and is_required:
                rows += ANY_TERM, True, EVERY_FIELD, first, len(tokens)
        offsets.append(len(rows) // CLAUSE_COLUMNS)
    table = np.array(rows, np.int64).reshape(-1, CLAUSE_COLUMNS)
    return Clauses(table, np.array(offsets, np.int64), np.array(tokens, np.int64)), any(rows[KIND::CLAUSE_COLUMNS])
