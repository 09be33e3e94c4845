"""Saying why a search has no hits."""

from contextlib import suppress
from typing import Any

from eliteness._util.text import counted, first_few
from eliteness.errors import ArgumentError
from eliteness.index import Index, searcher_of
from eliteness.query.plain import Query
from eliteness.query.tree import scored_terms
from eliteness.search.options import SearchArguments

_WORDS_SHOWN = 10


def explanation(index: Index, query: Query | None, options: dict[str, Any], total: int) -> str:
    """`options` are those of the search, and `total` is its number of matches."""
    if total:
        return f"No hits after --offset {options['offset']}, of {counted(total, 'match', 'matches')}."
    if not (lacking := _lacking_words(index, query, options)):
        return "No hits."
    message = f"No hits. The index lacks {first_few(lacking, _WORDS_SHOWN)}."
    with suppress(ArgumentError):  # Weighted words, and a very long text, have no correction.
        if isinstance(query, str) and not options["typos"] and (corrected := index.correct(query)) != query:
            message += f" Did you mean: {corrected}"
    return message


def _lacking_words(index: Index, query: Query | None, options: dict[str, Any]) -> list[str]:
    """Return the words, as they were typed, that would score if any document had them or a variant."""
    searcher = searcher_of(index)
    terms = scored_terms(searcher.parse(query, searcher.options.check(options, SearchArguments)))
    doc_freqs = searcher.statistics.doc_freqs(terms).tolist() if terms else []
    unknown = {term for term, doc_freq in zip(terms, doc_freqs, strict=True) if not doc_freq}
    tokens = index.analyze(query if isinstance(query, str) else " ".join(query or ()))
    return list(dict.fromkeys(word for word, _, _ in tokens if searcher.reader.analyzer.term(word) in unknown))
