"""Queries without operators: plain text, or words with weights."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from eliteness._util.arguments import number_within, show
from eliteness.analysis.analyzer import Analyzer
from eliteness.errors import ArgumentError
from eliteness.query.tree import MUST, BooleanQuery, Clause, QueryTree, Term, TermsQuery
from eliteness.query.variants import Expander, WordOptions, is_stop

Query: TypeAlias = str | Mapping[str, float]
"""Plain text, or words with their weights."""

MAX_QUERY_CHARACTERS = 1_000_000
MAX_QUERY_WEIGHT = 1e9


def checked(query: object) -> Query | None:
    if query is None:
        return None
    if isinstance(query, str):
        size = len(query)
    elif isinstance(query, Mapping) and all(isinstance(words, str) for words in query):
        limits = -MAX_QUERY_WEIGHT, MAX_QUERY_WEIGHT
        query = {words: number_within(f"the weight of {show(words)}", query[words], *limits) for words in query}
        size = sum(map(len, query))
    else:
        raise ArgumentError(f"a query must be a string, or a mapping of words to weights, not {show(query)}")
    if size > MAX_QUERY_CHARACTERS:
        raise ArgumentError(f"a query has {size:,} characters, and the limit is {MAX_QUERY_CHARACTERS:,}")
    return query


def is_unfinished(text: str) -> bool:
    """Return whether a text ends inside a word, and not in a space or a punctuation mark."""
    return len(text) > 0 and unicodedata.category(text[-1])[0] in "LMN"


def analyze(analyzer: Analyzer, query: Query) -> TermsQuery:
    """Return the terms of a query, less its stop words unless it has nothing else."""
    if isinstance(query, str):
        return TermsQuery(analyzer.query_terms(query))
    return _without_stop_words(
        [(term, boost) for words, boost in query.items() for term in analyzer.query_terms(words)]
    )


def expand(analyzer: Analyzer, expander: Expander, query: Query, options: WordOptions) -> QueryTree:
    """Return what `analyze` does, with the words' variants, and with every word required if the options say so."""
    options = options._replace(prefix=options.prefix and isinstance(query, str) and is_unfinished(query))
    weighted = {query: 1.0} if isinstance(query, str) else query
    terms, boosts, _ = leaf = _without_stop_words(
        [
            (term, boost)
            for text, boost in weighted.items()
            for term in expander.terms(analyzer.split(text), options, options.needs_all)
        ]
    )
    if not options.needs_all:
        return leaf
    pairs = zip(terms, boosts or (), strict=True)
    return BooleanQuery([Clause(MUST, TermsQuery([term], [boost])) for term, boost in pairs])


def _without_stop_words(pairs: Sequence[tuple[Term, float]]) -> TermsQuery:
    pairs = [pair for pair in pairs if not is_stop(pair[0])] or pairs
    return TermsQuery([term for term, _ in pairs], [boost for _, boost in pairs])
