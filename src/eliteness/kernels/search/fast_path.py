"""The kernel of the fast path, which goes from the text of some queries to their hits."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import I64, U64, Address, Matrix, Mut, int64
from eliteness.kernels.search import structs
from eliteness.kernels.search.driver import search_terms
from eliteness.kernels.search.match import END_TOKEN, Clauses
from eliteness.kernels.search.structs import (
    Batch,
    CollectorArrays,
    Segments,
)
from eliteness.kernels.text import query_analysis
from eliteness.kernels.text.query_analysis import QueryAnalysis, cache_terms, list_terms, look_up_words
from eliteness.kernels.text.strings import PackedStrings
from eliteness.kernels.topk.merge import COUNT, THRESHOLD, HitLists


class TextSearch(NamedTuple):
    """What one thread needs to search for plain text."""

    analysis: QueryAnalysis
    scratch: Address
    rows: Mut[Matrix[I64]]
    empty_batch: Batch
    any_term: Mut[Matrix[I64]]
    """The clause that lists a query's matches, less the number of its tokens."""
    first_rows: I64


@kernel
def search_text(
    segments: Segments, model: Address, thread: Address, text: bytes, query_count: int, new_terms: bytes, hits: Mut[U64]
) -> int:
    """Analyse some queries, which are joined by zero bytes, and share `hits` equally among them.

    Returns how many hits the first has, or why it stopped. With `new_terms`, it goes on from where it asked for them.
    Without room for any hits, it only analyses them.
    """
    analysis, _, _, empty, _, _ = unpack(TextSearch, thread, 0)
    status = cache_terms(analysis, new_terms) if len(new_terms) else look_up_words(analysis, text, query_count)
    if status != query_analysis.ANALYZED:
        return status
    list_terms(analysis, query_count)
    return search_analyzed(segments, model, thread, query_count, structs.TOP_K, empty.tokens, hits) if len(hits) else 0


@kernel
def search_analyzed(
    segments: Segments, model: Address, thread: Address, query_count: int, kind: int, doc_ids: I64, hits: Mut[U64]
) -> int:
    """Run any kind of collector on the queries that `search_text` last analysed, and answer as that does."""
    analysis, scratch, rows, empty, any_term, first_rows = unpack(TextSearch, thread, 0)
    terms = PackedStrings(analysis.terms.data, analysis.terms.offsets[: analysis.sizes[query_analysis.BATCH_TERMS] + 1])
    tokens, clause_count = analysis.tokens[: analysis.sizes[query_analysis.BATCH_TOKENS]], int64(kind > structs.SCORES)
    any_term[0, END_TOKEN] = len(tokens) - 1
    clauses = Clauses(any_term[:clause_count], first_rows, tokens[: clause_count * len(tokens)], empty.tokens, 1)
    batch = Batch(terms, tokens, empty.boosts, clauses, True, False)
    for query in range(query_count):
        rows[query, COUNT] = rows[query, THRESHOLD] = 0
    k = len(hits) // query_count if kind == structs.TOP_K else 0
    collector = CollectorArrays(kind, k, HitLists(hits, rows[:query_count]), doc_ids)
    status = search_terms(segments, model, scratch, batch, collector)
    return rows[0, COUNT] if status == structs.DONE else status
