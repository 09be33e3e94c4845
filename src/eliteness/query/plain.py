"""Queries without operators: plain text, or words with weights."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from eliteness._util.arguments import number_within, show
from eliteness.analysis.analyzer import Analyzer
from eliteness.errors import ArgumentError
from eliteness.query.compounds import all_of, is_stop
from eliteness.query.tree import SHOULD, BooleanQuery, Clause, QueryTree, Term, TermsQuery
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
        return TermsQuery(analyzer.query_terms(query))
    by_text = [(analyzer.query_terms(text), boost) for text, boost in query.items()]
    pairs = [(term, boost) for terms, boost in by_text for term in terms]
    # A text has kept its stop words if it has nothing else.
    has_content = any(terms and not any(map(is_stop, terms)) for terms, _ in by_text)
    return _terms_query([pair for pair in pairs if not (has_content and is_stop(pair[0]))])


def expand(analyzer: Analyzer, expander: Expander, query: Query, options: WordOptions) -> QueryTree:
    """Return what `analyze` does, with the words' variants, and with every word required if the options say so."""
    options = options._replace(prefix=options.prefix and isinstance(query, str) and is_unfinished(query))
    weighted = {query: 1.0} if isinstance(query, str) else query
    by_text = [
        (expander.read(analyzer.read(text), options, options.needs_all), boost) for text, boost in weighted.items()
    ]
    if options.needs_all:
        required = all_of([inner for terms, boost in by_text for inner in terms.required(boost)])
        extras = [Clause(SHOULD, TermsQuery([term], [boost])) for terms, boost in by_text for term in terms.extras]
        return BooleanQuery(required + extras)
    pairs = [(term, boost) for terms, boost in by_text for term in terms.parts]
    pairs = [pair for pair in pairs if not is_stop(pair[0])] or pairs
    return _terms_query(pairs + [(term, boost) for terms, boost in by_text for term in terms.forms])


def _terms_query(pairs: Sequence[tuple[Term, float]]) -> TermsQuery:
    return TermsQuery([term for term, _ in pairs], [boost for _, boost in pairs])
