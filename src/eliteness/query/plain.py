"""Queries without operators: plain text, or words with weights."""

import unicodedata
from collections.abc import Mapping
from itertools import repeat
from typing import TypeAlias

from eliteness._util.arguments import number_within, show
from eliteness.analysis.analyzer import Analyzer
from eliteness.errors import ArgumentError
from eliteness.query.compounds import all_of, any_of, is_stop, without_stop_words
from eliteness.query.tree import SHOULD, BooleanQuery, Clause, QueryTree, TermsQuery
from eliteness.query.variants import Expander, WordOptions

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
        return TermsQuery(*analyzer.query_terms(query))
    pairs, has_content = [], False
    for text, weight in query.items():
        terms, boosts = analyzer.query_terms(text)
        pairs += [(term, weight * boost) for term, boost in zip(terms, boosts or repeat(1.0), strict=False)]
        has_content |= len(terms) > 0 and not any(map(is_stop, terms))  # A text keeps them if it has nothing else.
    return any_of([pair for pair in pairs if not (has_content and is_stop(pair[0]))])


def expand(analyzer: Analyzer, expander: Expander, query: Query, options: WordOptions) -> QueryTree:
    """Return what `analyze` does, with the words' variants, and with every word required if the options say so."""
    options = options._replace(prefix=options.prefix and isinstance(query, str) and is_unfinished(query))
    weighted = {query: 1.0} if isinstance(query, str) else query
    by_text = [expander.read(analyzer.read(text), options, options.needs_all, weighted[text]) for text in weighted]
    if options.needs_all:
        required = all_of([inner for terms in by_text for inner in terms.required()])
        return BooleanQuery(required + [Clause(SHOULD, any_of(terms.extras)) for terms in by_text if terms.extras])
    parts = without_stop_words([pair for terms in by_text for pair in terms.parts])
    return any_of(parts + [pair for terms in by_text for pair in terms.forms])
