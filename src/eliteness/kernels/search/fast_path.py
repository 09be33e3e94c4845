"""The kernel of the fast path, which goes from the text of some queries to their hits."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import I64, U64, Address, Array, Matrix, Mut
from eliteness.kernels.search import structs
from eliteness.kernels.search.driver import search_terms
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


@inline
def _search(segments: Segments, model: Address, scratch: Address, batch: Batch, lists: HitLists, nothing: Array) -> int:
    for row in lists.rows:
        row[COUNT] = row[THRESHOLD] = 0
    collector = CollectorArrays(structs.TOP_K, len(lists.hits) // len(lists.rows), lists, nothing)
    status = search_terms(segments, model, scratch, batch, collector)
    return lists.rows[0, COUNT] if status == structs.DONE else status


@kernel
def search_text(
    segments: Segments, model: Address, thread: Address, text: bytes, query_count: int, new_terms: bytes, hits: Mut[U64]
) -> int:
    """Analyse some queries, which are joined by zero bytes, and share `hits` equally among them.

    Returns how many hits the first has, or why it stopped. With `new_terms`, it goes on from where it asked for them.
    """
    analysis, scratch, rows, empty, _, _ = unpack(TextSearch, thread, 0)
    status = cache_terms(analysis, new_terms) if len(new_terms) else look_up_words(analysis, text, query_count)
    if status != query_analysis.ANALYZED:
        return status
    list_terms(analysis, query_count)
    terms = PackedStrings(analysis.terms.data, analysis.terms.offsets[: analysis.sizes[query_analysis.BATCH_TERMS] + 1])
    tokens = analysis.tokens[: analysis.sizes[query_analysis.BATCH_TOKENS]]
    boosts = analysis.boosts[: analysis.sizes[query_analysis.BATCH_BOOSTS]]
    batch = Batch(terms, tokens, boosts, empty.clauses, True, False)
    return _search(segments, model, scratch, batch, HitLists(hits, rows[:query_count]), empty.tokens)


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
    return _search(segments, model, search.scratch, batch, HitLists(hits, search.rows[:1]), search.empty_batch.tokens)
