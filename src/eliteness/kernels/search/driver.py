"""The search itself. Every query ends in `search_segments`, and the other two kernels prepare what it needs."""

from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels.indexing.forward_index import MAX_BYTES_PER_TERM
from eliteness.kernels.jit.decorators import checkpoint, inline_early, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.simd import prefetch
from eliteness.kernels.jit.types import I64, U64, Address, Matrix, Mut, Number, uint64
from eliteness.kernels.postings.accumulate import PostingsScorer
from eliteness.kernels.postings.dictionary import LIST_START, Dictionary
from eliteness.kernels.search.match import MatchSource, match_clauses
from eliteness.kernels.search.plan import Plan, plan_queries
from eliteness.kernels.search.structs import (
    DONE,
    ILLEGAL_WEIGHTS,
    NEEDS_LARGER_BUFFERS,
    NEEDS_WEIGHTS,
    TOP_K,
    Batch,
    Collector,
    ModelParameters,
    ScoredSegment,
    Scratch,
    Segments,
    WeightedTerms,
)
from eliteness.kernels.search.terms import find_weights, look_up_terms
from eliteness.kernels.text.query_analysis import (
    ANALYZED,
    BATCH_TERMS,
    BATCH_TOKENS,
    QueryAnalysis,
    cache_terms,
    list_terms,
    look_up_words,
)
from eliteness.kernels.text.strings import PADDING, PackedStrings
from eliteness.kernels.topk.collector import GROUP_SIZE, TopK, prune
from eliteness.kernels.topk.keys import RADIX, copy, key_to_hit, sort
from eliteness.kernels.topk.merge import COUNT, START, THRESHOLD, HitLists
from eliteness.kernels.topk.segment import collect_documents, collect_with_pruning, prepare_query
from eliteness.kernels.topk.structs import Leaf, Query, RankBuffers


@inline_early
def _collect_top_k(
    leaf: Leaf, ordinal: Number, query: Query, infos: Array, curve_starts: Array,
    uses_doc_ids: Number, doc_ids: Array, buffers: RankBuffers, best: Array, row: Array,
) -> None:  # fmt: skip
    """Bring a query's best keys, and its row, up to date with one more segment."""
    window_count, has_tiny_weights = prepare_query(leaf, ordinal, query, infos, curve_starts, buffers)
    if not window_count:
        return
    top, count, threshold = TopK(buffers.keys, buffers.sort_buffer, len(best)), row[COUNT], uint64(row[THRESHOLD])
    copy(best[:count], top.keys)
    if uses_doc_ids:
        count, threshold = collect_documents(leaf, query, doc_ids, has_tiny_weights, buffers, top, count, threshold)
    else:
        count, threshold = collect_with_pruning(
            leaf, query, window_count, has_tiny_weights, buffers, top, count, threshold
        )
    if count > top.k:
        count, threshold = prune(top, count)
    copy(top.keys[:count], best)
    row[COUNT], row[THRESHOLD] = count, threshold


@inline_early
def _plan(model: ModelParameters, batch: Batch, terms: WeightedTerms, collector: Collector, scratch: Scratch) -> int:
    """Plan the queries, and give each the start of its hits."""
    plan, (hits, rows), columns = scratch.plan, collector.lists, len(model.field_prefixes.offsets)
    if max(len(batch.tokens) * columns, len(terms.doc_freqs)) > len(plan.terms):
        return NEEDS_LARGER_BUFFERS
    longest = plan_queries(batch.tokens, batch.boosts, terms.doc_freqs, terms.weights, model.options, plan)
    if longest < 0:
        return ILLEGAL_WEIGHTS
    if longest > scratch.rank.blocks.shape[1] or 2 * collector.k + GROUP_SIZE + RADIX > len(scratch.rank.keys):
        return NEEDS_LARGER_BUFFERS
    start = 0
    for query in range(len(rows)):
        rows[query, START], plan.max_hits[query] = start, min(plan.max_hits[query], collector.k)
        start += plan.max_hits[query]
    return DONE if start <= len(hits) else NEEDS_LARGER_BUFFERS


@inline_early
def _query_of(plan: Plan, index: Number, word_count: Number) -> Query:
    first, end = plan.offsets[index], plan.offsets[index + 1]
    terms, weights, lists = plan.terms[first:end], plan.weights[first:end], plan.lists[2 * first : 2 * end]
    return Query(terms, weights, np.float64(plan.boost_sums[index]), lists, word_count)


@kernel
def search_segments(
    segments: Segments,
    model: Address,
    scratch_address: Address,
    batch: Batch,
    terms: WeightedTerms,
    collector: Collector,
) -> int:
    """Collect each query's hits from every segment. The collector's rows start with no hits, and any thresholds."""
    scratch, (hits, rows), term_count = unpack(Scratch, scratch_address, 0), collector.lists, len(terms.doc_freqs)
    plan, clause_offsets, needs_scores = scratch.plan, batch.clauses.offsets, collector.kind == TOP_K
    pattern_size = MAX_BYTES_PER_TERM * (len(batch.clauses.tokens) + 1)
    if len(batch.clauses.rows) > len(scratch.match.order) or pattern_size > len(scratch.match.pattern):
        return NEEDS_LARGER_BUFFERS
    if needs_scores:
        status = _plan(unpack(ModelParameters, model, 0), batch, terms, collector, scratch)
        if status != DONE:
            return status
    for ordinal in range(segments.size):
        postings = unpack(Dictionary, segments.dictionaries, ordinal).postings
        infos = terms.infos[ordinal * term_count :]
        for index in range(len(rows)):
            if batch.is_interruptible:
                checkpoint()
            doc_ids = scratch.match.matches[:0]
            has_clauses = len(clause_offsets) and clause_offsets[index] < clause_offsets[index + 1]
            if has_clauses:
                source = unpack(MatchSource, segments.match_sources, ordinal)
                clauses = batch.clauses.rows[clause_offsets[index] : clause_offsets[index + 1]]
                count = match_clauses(source, clauses, batch.clauses.tokens, infos, terms.doc_freqs, scratch.match)
                doc_ids = scratch.match.matches[:count]
            if not needs_scores:
                rows[index, COUNT] += len(doc_ids)
                continue
            tables, doc_base, has_few_docs, few_doc_ids = unpack(ScoredSegment, segments.scored, ordinal)
            uses_doc_ids, candidates = has_clauses or has_few_docs, doc_ids if has_clauses else few_doc_ids
            if uses_doc_ids and not len(candidates):
                continue
            for term in plan.terms[plan.offsets[index + 1] : plan.offsets[min(index + 2, len(rows))]]:
                prefetch(postings.data, infos[term, LIST_START])  # These are the next query's.
            curves = terms.curves if len(terms.curves) else tables.curves
            scorer = PostingsScorer(postings, tables.curve_kind, curves, tables.impact_bins, tables.length_codes)
            leaf, query = Leaf(scorer, tables, doc_base), _query_of(plan, index, len(terms.weights))
            best = hits[rows[index, START] : rows[index, START] + plan.max_hits[index]]
            _collect_top_k(
                leaf,
                ordinal,
                query,
                infos,
                terms.curve_starts,
                uses_doc_ids,
                candidates,
                scratch.rank,
                best,
                rows[index],
            )
    for index in range(len(rows) if needs_scores else 0):
        best = hits[rows[index, START] : rows[index, START] + rows[index, COUNT]]
        sort(best, scratch.rank.sort_buffer)
        for rank in range(len(best)):
            best[rank] = key_to_hit(best[rank])
    return DONE


@kernel
def search_terms(
    segments: Segments, model_address: Address, scratch: Address, batch: Batch, collector: Collector
) -> int:
    """Look up a batch's terms, and search if their weights are known."""
    model, buffers = unpack(ModelParameters, model_address, 0), unpack(Scratch, scratch, 0).terms
    prefixes, word_count = model.field_prefixes, len(batch.terms.offsets) - 1
    term_count, text_size = (
        word_count * len(prefixes.offsets),
        batch.terms.offsets[-1] + word_count * prefixes.offsets[-1],
    )
    if term_count * max(segments.size, 1) > len(buffers.infos) or text_size + PADDING > len(buffers.field_terms.data):
        return NEEDS_LARGER_BUFFERS
    infos, doc_freqs = buffers.infos[: term_count * segments.size], buffers.doc_freqs[:term_count]
    status = look_up_terms(
        segments.dictionaries, segments.size, batch.terms, prefixes, buffers.field_terms, infos, doc_freqs
    )
    if status != DONE:
        return status
    if collector.kind == TOP_K and not find_weights(model, infos, doc_freqs, word_count, buffers):
        return NEEDS_WEIGHTS
    terms = WeightedTerms(doc_freqs, infos, buffers.weights[:word_count], buffers.curve_starts, model.curves)
    return search_segments(segments, model_address, scratch, batch, terms, collector)


class TextSearch(NamedTuple):
    """What one thread needs to search for plain text."""

    analysis: QueryAnalysis
    scratch: Address
    rows: Mut[Matrix[I64]]
    empty_batch: Batch


@kernel
def search_text(
    segments: Segments, model: Address, thread: Address, text: bytes, query_count: int, new_terms: bytes, hits: Mut[U64]
) -> int:
    """Analyse some queries, which are joined by zero bytes, and share `hits` equally among them.

    Returns how many hits the first has, or why it stopped. With `new_terms`, it goes on from where it asked for them.
    """
    analysis, scratch, rows, empty = unpack(TextSearch, thread, 0)
    status = cache_terms(analysis, new_terms) if len(new_terms) else look_up_words(analysis, text, query_count)
    if status != ANALYZED:
        return status
    list_terms(analysis, query_count)
    terms = PackedStrings(analysis.terms.data, analysis.terms.offsets[: analysis.sizes[BATCH_TERMS] + 1])
    tokens = analysis.tokens[: analysis.sizes[BATCH_TOKENS]]
    batch = Batch(terms, tokens, empty.boosts, empty.clauses, False)
    for query in range(query_count):
        rows[query, COUNT] = rows[query, THRESHOLD] = 0
    collector = Collector(TOP_K, len(hits) // query_count, HitLists(hits, rows[:query_count]))
    status = search_terms(segments, model, scratch, batch, collector)
    return rows[0, COUNT] if status == DONE else status
