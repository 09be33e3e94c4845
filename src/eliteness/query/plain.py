"""From what callers pass as queries to terms."""

from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from eliteness._util.arguments import number_within, show
from eliteness._util.arrays import Array
from eliteness.analysis.analyzer import STOP_MARK, Analyzer
from eliteness.errors import ArgumentError

Query: TypeAlias = str | Mapping[str, float]
"""Plain text, or words with their weights."""

MAX_QUERY_CHARACTERS = 1_000_000
MAX_QUERY_WEIGHT = 1e9
ALL_ONES = np.zeros(0)


class Analyzed(NamedTuple):
    terms: list[list[str]]
    amounts: Array = ALL_ONES
    """A weight for each of those, and one unused after each query; or none if all are 1."""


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


def analyze(analyzer: Analyzer, queries: list[Query]) -> Analyzed:
    texts = [query for query in queries if isinstance(query, str)]
    if len(texts) == len(queries):
        return Analyzed(list(map(analyzer.query_terms, texts)))
    weighted = [_weighted(analyzer, {query: 1.0} if isinstance(query, str) else query) for query in queries]
    amounts = chain.from_iterable([*(amount for _, amount in pairs), 0.0] for pairs in weighted)
    return Analyzed([[term for term, _ in pairs] for pairs in weighted], np.fromiter(amounts, np.float64))


def _weighted(analyzer: Analyzer, query: Mapping[str, float]) -> list[tuple[str, float]]:
    by_key = zip(map(analyzer.query_terms, query), query.values(), strict=True)
    pairs = [(term, amount) for terms, amount in by_key for term in terms]
    return [pair for pair in pairs if pair[0][0] != STOP_MARK] or pairs
