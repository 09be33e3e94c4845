"""Queries without operators: plain text, or words with weights."""

from collections.abc import Mapping
from typing import TypeAlias

from eliteness._util.arguments import number_within, show
from eliteness.analysis.analyzer import STOP_MARK, Analyzer
from eliteness.errors import ArgumentError
from eliteness.query.tree import TermsQuery

Query: TypeAlias = str | Mapping[str, float]
"""Plain text, or words with their weights."""

MAX_QUERY_CHARACTERS = 1_000_000
MAX_QUERY_WEIGHT = 1e9


def checked(query: object) -> Query:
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


def analyze(analyzer: Analyzer, query: Query) -> TermsQuery:
    """Return the terms of a query, less its stop words unless it has nothing else."""
    if isinstance(query, str):
        return TermsQuery(analyzer.query_terms(query))
    pairs = [(term, boost) for words, boost in query.items() for term in analyzer.query_terms(words)]
    pairs = [pair for pair in pairs if pair[0][0] != STOP_MARK] or pairs
    return TermsQuery([term for term, _ in pairs], [boost for _, boost in pairs])
