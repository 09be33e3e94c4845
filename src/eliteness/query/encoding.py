"""From a batch of query trees to the arrays that the kernels take."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.cancellation import has_deadline
from eliteness.kernels.search.structs import Batch
from eliteness.kernels.text.query_analysis import END_OF_QUERY
from eliteness.query.clauses import NO_CLAUSES, ClauseEncoder
from eliteness.query.filters.conditions import Group
from eliteness.query.tree import QueryTree, Synonyms, Term, is_disjunction, needs_a_term, scoring_leaves
from eliteness.strings import NO_STRINGS, Strings

EMPTY_BATCH = Batch(NO_STRINGS, np.zeros(0, np.int64), np.zeros(0), NO_CLAUSES, True, False)


class EncodedQueries(NamedTuple):
    size: int
    terms: list[str]
    """The terms to which the tokens refer. A group of synonyms has an entry, with the term that it is weighed as."""
    batch: Batch
    synonyms: dict[int, Synonyms]
    """By index among the terms. Only a batch of one query can be searched if there are any."""
    filters: Sequence[Group] = ()
    needs_forward_index: bool = False

    def with_filters(self, addresses: list[int]) -> "EncodedQueries":
        """Return the queries with the addresses of their `filters` on one shard."""
        clauses = self.batch.clauses._replace(filters=np.array(addresses, np.int64))
        return self._replace(batch=self.batch._replace(clauses=clauses))

    def queries_of_tokens(self) -> Array:
        """Return the index of each token's query."""
        is_end = self.batch.tokens == END_OF_QUERY
        return np.asarray(is_end.cumsum() - is_end)


def encode(
    queries: Sequence[QueryTree], is_exhaustive: bool = False, known_terms: Sequence[str] = ()
) -> EncodedQueries:
    """A plain disjunction gets clauses only if `is_exhaustive`, since ranking finds its best matches without them.

    One with a synonym of several words always does. Any `known_terms` are the first of the batch's terms.
    """
    indexes: dict[Term, int] = defaultdict(count(len(known_terms)).__next__, zip(known_terms, count()))
    index_of, tokens, boosted = indexes.__getitem__, list[int](), []
    for query in queries:
        for leaf in scoring_leaves(query):
            if leaf.boosts is not None:
                boosted.append((len(tokens), leaf.boosts))
            tokens += map(index_of, leaf.terms)
        tokens.append(END_OF_QUERY)
    boosts = np.ones(len(tokens)) if boosted else EMPTY_BATCH.boosts
    for first, values in boosted:
        boosts[first : first + len(values)] = values

    synonyms = {index: term for term, index in indexes.items() if isinstance(term, Synonyms)}
    is_exhaustive = is_exhaustive or any(max(map(len, group.variants)) > 1 for group in synonyms.values())
    constrained = [query if is_exhaustive or not is_disjunction(query) else None for query in queries]
    encoder, clauses, need_terms = ClauseEncoder(index_of), NO_CLAUSES, True
    if any(constrained):
        clauses, need_terms = encoder.encode(constrained), all(map(needs_a_term, queries))
    terms = [term if isinstance(term, str) else term.weighed_as for term in indexes]
    batch = Batch(Strings.pack(terms), np.array(tokens, np.int64), boosts, clauses, need_terms, has_deadline())
    return EncodedQueries(len(queries), terms, batch, synonyms, encoder.filters, encoder.needs_forward_index)
