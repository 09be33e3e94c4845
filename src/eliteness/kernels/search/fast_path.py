"""The kernel of the fast path, which goes from the text of some queries to their hits."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import I64, U64, Address, Array, Matrix, Mut, Number, int64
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
    any_term: Mut[Matrix[I64]]
    """The clause that lists a plain query's matches, less the number of its tokens."""
    first_rows: I64


@inline
def _search(
    segments: Segments, model: Address, scratch: Address, batch: Batch, kind: Number, lists: HitLists, doc_ids: Array
) -> int:
    for row in lists.rows:
        row[COUNT] = row[THRESHOLD] = 0
    k = len(lists.hits) // len(lists.rows) if kind == structs.TOP_K else 0
    status = search_terms(segments, model, scratch, batch, CollectorArrays(kind, k, lists, doc_ids))
    return lists.rows[0, COUNT] if status == structs.DONE else status


@kernel
def search_text(
    segments: Segments, model: Address, thread: Address, text: bytes, query_count: int, new_terms: bytes, hits: Mut[U64]
) -> int:
    """Analyse some queries, which are joined by zero bytes, and share `hits` equally among them.

    Returns how many hits the first has, or why it stopped. With `new_terms`, it goes on from where it asked for them.
    Without room for any hits, it only analyses them.
    """
    analysis, _, _, empty, _, _, _, _ = unpack(TextSearch, thread, 0)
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
    analysis, scratch, rows, empty, _, _, any_term, first_rows = unpack(TextSearch, thread, 0)
    terms = PackedStrings(analysis.terms.data, analysis.terms.offsets[: analysis.sizes[query_analysis.BATCH_TERMS] + 1])
    tokens, clause_count = analysis.tokens[: analysis.sizes[query_analysis.BATCH_TOKENS]], int64(kind > structs.SCORES)
    any_term[0, END_TOKEN] = len(tokens) - 1
    clauses = Clauses(any_term[:clause_count], first_rows, tokens[: clause_count * len(tokens)], empty.tokens, 1)
    boosts = analysis.boosts[: analysis.sizes[query_analysis.BATCH_BOOSTS]]
    batch = Batch(terms, tokens, boosts, clauses, True, False)
    return _search(segments, model, scratch, batch, kind, HitLists(hits, rows[:query_count]), doc_ids)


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
    template = unpack(Batch, search.templates[shape], 0)
    terms = PackedStrings(analysis.terms.data, analysis.terms.offsets[: len(template.terms.offsets)])
    batch = Batch(terms, template.tokens, template.boosts, template.clauses, template.matches_have_terms, False)
    lists = HitLists(hits, search.rows[:1])
    return _search(segments, model, search.scratch, batch, int64(structs.TOP_K), lists, search.empty_batch.tokens)
