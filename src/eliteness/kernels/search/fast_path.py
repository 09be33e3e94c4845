"""The kernel of the fast path, which goes from the text of some queries to their hits."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import I64, U64, Address, Matrix, Mut
from eliteness.kernels.search import structs
from eliteness.kernels.search.driver import search_terms
from eliteness.kernels.search.match import END_TOKEN, Clauses
from eliteness.kernels.search.structs import Batch, CollectorArrays, Segments
from eliteness.kernels.text import query_analysis
from eliteness.kernels.text.query_analysis import QueryAnalysis, cache_terms, list_terms, look_up_words
from eliteness.kernels.text.shapes import NO_SHAPE, SHAPES_FULL, Shapes, find_shape
from eliteness.kernels.text.strings import PackedStrings
from eliteness.kernels.topk.merge import COUNT, THRESHOLD, HitLists

NO_TEMPLATE = -1


class TextSearch(NamedTuple):
    """What one thread needs to search for text."""

    analysis: QueryAnalysis
    scratch: Address
    rows: Mut[Matrix[I64]]
    empty_batch: Batch
    shapes: Shapes
    templates: I64
    """By shape: the address of a packed `Batch`, or NO_TEMPLATE, or 0 if that is not yet known."""
    template: Mut[I64]
    """The address of the template of the query that was last analysed, or 0 for plain text."""
    any_term: Mut[Matrix[I64]]
    """The clause that lists a disjunction's matches, less the number of its tokens."""
    first_rows: I64


@kernel
def search_text(
    segments: Segments, model: Address, thread: Address, text: bytes, query_count: int, new_terms: bytes, hits: Mut[U64]
) -> int:
    """Analyse some queries, which are joined by zero bytes, and share `hits` equally among them.

    Returns how many hits the first has, or why it stopped. With `new_terms`, it goes on from where it asked for them.
    Without room for any hits, it only analyses them.
    """
    search = unpack(TextSearch, thread, 0)
    analysis, no_doc_ids, search.template[0] = search.analysis, search.empty_batch.tokens, 0
    status = cache_terms(analysis, new_terms) if len(new_terms) else look_up_words(analysis, text, query_count)
    if status != query_analysis.ANALYZED:
        return status
    list_terms(analysis, query_count)
    return search_analyzed(segments, model, thread, query_count, structs.TOP_K, no_doc_ids, hits) if len(hits) else 0


@kernel
def search_analyzed(
    segments: Segments, model: Address, thread: Address, query_count: int, kind: int, doc_ids: I64, hits: Mut[U64]
) -> int:
    """Run any kind of collector on the queries that were last analysed, and answer as `search_text` does."""
    search = unpack(TextSearch, thread, 0)
    analysis, sizes, rows = search.analysis, search.analysis.sizes, search.rows[:query_count]
    template = unpack(Batch, search.template[0], 0) if search.template[0] else search.empty_batch
    _, tokens, boosts, (clause_rows, first_rows, clause_tokens, filters, depth), matches_have_terms, _ = template
    if not search.template[0]:
        tokens = analysis.tokens[: sizes[query_analysis.BATCH_TOKENS]]
        boosts = analysis.boosts[: sizes[query_analysis.BATCH_BOOSTS]]
    if kind > structs.SCORES and not len(clause_rows):
        search.any_term[0, END_TOKEN] = len(tokens) - 1
        clause_rows, first_rows, clause_tokens, depth = search.any_term, search.first_rows, tokens, 1
    terms = PackedStrings(analysis.terms.data, analysis.terms.offsets[: sizes[query_analysis.BATCH_TERMS] + 1])
    clauses = Clauses(clause_rows, first_rows, clause_tokens, filters, depth)
    batch = Batch(terms, tokens, boosts, clauses, matches_have_terms, False)
    for row in rows:
        row[COUNT] = row[THRESHOLD] = 0
    collector = CollectorArrays(kind, len(hits) // query_count * (kind == structs.TOP_K), HitLists(hits, rows), doc_ids)
    status = search_terms(segments, model, search.scratch, batch, collector)
    return rows[0, COUNT] if status == structs.DONE else status


@kernel
def search_template(
    segments: Segments, model: Address, thread: Address, text: bytes, options: int, new_terms: bytes, hits: Mut[U64]
) -> int:
    """Like `search_text`, for one query with operators. `options` is a byte that tells how it is to be parsed."""
    search = unpack(TextSearch, thread, 0)
    analysis, status = search.analysis, query_analysis.ANALYZED
    if len(new_terms):
        status = cache_terms(analysis, new_terms)
    if status == query_analysis.ANALYZED:  # Caching terms overwrites the words' spans, so they are found again.
        status = look_up_words(analysis, text, 1)
    if status != query_analysis.ANALYZED:
        return status
    shape = find_shape(analysis, text, options, search.shapes)
    if shape == SHAPES_FULL:
        return query_analysis.CACHE_FULL
    if shape == NO_SHAPE or search.templates[shape] == NO_TEMPLATE:
        return query_analysis.UNSUPPORTED_TEXT
    if not search.templates[shape]:
        return structs.NEEDS_TEMPLATE
    search.template[0] = search.templates[shape]
    return (
        search_analyzed(segments, model, thread, 1, structs.TOP_K, search.empty_batch.tokens, hits) if len(hits) else 0
    )
