"""The search itself. Every query, on every path, ends in `search_segments`."""

import numpy as np

from eliteness.kernels.jit.decorators import checkpoint, inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.simd import prefetch
from eliteness.kernels.jit.types import Address, Array, Number, uint64
from eliteness.kernels.postings.accumulate import PostingsScorer
from eliteness.kernels.postings.dictionary import LIST_START, Dictionary
from eliteness.kernels.postings.layout import Postings
from eliteness.kernels.search import structs
from eliteness.kernels.search.match import MatchSource, match_clauses
from eliteness.kernels.search.plan import plan_queries
from eliteness.kernels.search.structs import (
    Batch,
    CollectorArrays,
    ModelParameters,
    ScoredSegment,
    Scratch,
    Segments,
    WeightedTerms,
)
from eliteness.kernels.search.terms import find_weights, look_up_terms
from eliteness.kernels.text.strings import PADDING
from eliteness.kernels.topk.collector import GROUP_SIZE, TopKeys, prune
from eliteness.kernels.topk.keys import RADIX, copy, key_to_hit, sort
from eliteness.kernels.topk.merge import COUNT, START, THRESHOLD, HitLists
from eliteness.kernels.topk.segment import collect_documents, collect_with_pruning, prepare_query
from eliteness.kernels.topk.structs import Leaf, PlannedQuery, RankBuffers


@inline
def _collect_top_k(
    leaf: Leaf, query: PlannedQuery, window_count: Number, has_tiny_weights: Number, doc_ids: Array,
    buffers: RankBuffers, best: Array, row: Array,
) -> None:  # fmt: skip
    """Bring a query's best keys and its row up to date with one more segment, or with just some of its documents."""
    top, count, threshold = TopKeys(buffers.keys, buffers.sort_buffer, len(best)), row[COUNT], uint64(row[THRESHOLD])
    copy(best[:count], top.keys)
    if len(doc_ids):
        count, threshold = collect_documents(leaf, query, doc_ids, has_tiny_weights, buffers, top, count, threshold)
    else:
        count, threshold = collect_with_pruning(
            leaf, query, window_count, has_tiny_weights, buffers, top, count, threshold
        )
    if count > top.k:
        count, threshold = prune(top, count)
    copy(top.keys[:count], best)
    row[COUNT], row[THRESHOLD] = count, threshold


@inline
def _plan(
    model: ModelParameters, batch: Batch, terms: WeightedTerms, collector: CollectorArrays, scratch: Scratch
) -> int:
    """Plan the queries, and give each the start of its hits."""
    plan, (hits, rows), columns = scratch.plan, collector.lists, len(model.field_prefixes.offsets)
    if max(len(batch.tokens) * columns, len(terms.doc_freqs)) > len(plan.terms):
        return structs.NEEDS_LARGER_BUFFERS
    longest = plan_queries(batch.tokens, batch.boosts, terms.doc_freqs, terms.weights, model.options, plan)
    if longest < 0:
        return structs.ILLEGAL_WEIGHTS
    if longest > scratch.rank.blocks.shape[1] or 2 * collector.k + GROUP_SIZE + RADIX > len(scratch.rank.keys):
        return structs.NEEDS_LARGER_BUFFERS
    start = 0
    for query in range(len(rows)):
        rows[query, START], plan.max_hits[query] = start, min(plan.max_hits[query], collector.k)
        start += plan.max_hits[query]
    return structs.DONE if start <= len(hits) else structs.NEEDS_LARGER_BUFFERS


@inline
def _rank(
    postings: Postings, segment: ScoredSegment, ordinal: Number, doc_ids: Array,
    index: Number, terms: WeightedTerms, scratch: Scratch, lists: HitLists,
) -> None:  # fmt: skip
    """Rank one query of the batch in one segment: among some documents, or if there are none, among all."""
    plan = scratch.plan
    tables = segment.tables
    buffers = scratch.rank
    infos = terms.infos[ordinal * len(terms.doc_freqs) :]
    first, end, row = plan.offsets[index], plan.offsets[index + 1], lists.rows[index]
    for term in plan.terms[end : plan.offsets[min(index + 2, len(lists.rows))]]:
        prefetch(postings.data, infos[term, LIST_START])  # These are the next query's.
    curves = terms.curves if len(terms.curves) else tables.curves
    scorer = PostingsScorer(postings, tables.curve_kind, curves, tables.impact_bins, tables.length_codes)
    leaf = Leaf(scorer, tables, segment.doc_base)
    boost_sum = plan.boost_sums[index]
    order = plan.lists[2 * first : 2 * end]
    query = PlannedQuery(
        plan.terms[first:end], plan.weights[first:end], np.float64(boost_sum), order, len(terms.weights)
    )
    window_count, has_tiny_weights = prepare_query(leaf, ordinal, query, infos, terms.curve_starts, buffers)
    if window_count:
        best = lists.hits[row[START] : row[START] + plan.max_hits[index]]
        _collect_top_k(leaf, query, window_count, has_tiny_weights, doc_ids, buffers, best, row)


@kernel
def search_segments(
    segments: Segments, model: Address, buffers: Address, batch: Batch, terms: WeightedTerms, collector: CollectorArrays
) -> int:
    """Collect each query's hits from every segment. The collector's rows start with no hits, and any thresholds."""
    scratch, (hits, rows), (clauses, offsets, tokens) = unpack(Scratch, buffers, 0), collector.lists, batch.clauses
    if max(len(clauses), len(tokens)) > len(scratch.match.order):
        return structs.NEEDS_LARGER_BUFFERS
    if collector.kind == structs.TOP_K:
        status = _plan(unpack(ModelParameters, model, 0), batch, terms, collector, scratch)
        if status != structs.DONE:
            return status
    for ordinal in range(segments.size):
        postings = unpack(Dictionary, segments.dictionaries, ordinal).postings
        for index in range(len(rows)):
            if batch.is_interruptible:
                checkpoint()
            # The clauses list the documents that match. Without any, the postings themselves do.
            matches = scratch.match.matches[:0]
            if len(offsets) and offsets[index] < offsets[index + 1]:
                source = unpack(MatchSource, segments.match_sources, ordinal)
                infos = terms.infos[ordinal * len(terms.doc_freqs) :]
                query = clauses[offsets[index] : offsets[index + 1]]
                count = match_clauses(source, query, tokens, infos, terms.doc_freqs, scratch.match)
                if not count:
                    continue
                matches = scratch.match.matches[:count]
            if collector.kind == structs.COUNT_ONLY:
                rows[index, COUNT] += len(matches)
                continue
            segment = unpack(ScoredSegment, segments.scored, ordinal)
            doc_ids = matches if len(matches) else segment.doc_ids
            if len(doc_ids) or not segment.has_few_docs:
                _rank(postings, segment, ordinal, doc_ids, index, terms, scratch, collector.lists)
    for index in range(len(rows) if collector.kind == structs.TOP_K else 0):
        best = hits[rows[index, START] : rows[index, START] + rows[index, COUNT]]
        sort(best, scratch.rank.sort_buffer)
        for rank in range(len(best)):
            best[rank] = key_to_hit(best[rank])
    return structs.DONE


@kernel
def search_terms(
    segments: Segments, model_address: Address, scratch: Address, batch: Batch, collector: CollectorArrays
) -> int:
    """Look up a batch's terms, and search if their weights are known."""
    model, buffers = unpack(ModelParameters, model_address, 0), unpack(Scratch, scratch, 0).terms
    prefixes, word_count = model.field_prefixes, len(batch.terms.offsets) - 1
    term_count = word_count * len(prefixes.offsets)
    text_size = batch.terms.offsets[-1] + word_count * prefixes.offsets[-1]
    if term_count * max(segments.size, 1) > len(buffers.infos) or text_size + PADDING > len(buffers.field_terms.data):
        return structs.NEEDS_LARGER_BUFFERS
    infos, doc_freqs = buffers.infos[: term_count * segments.size], buffers.doc_freqs[:term_count]
    status = look_up_terms(
        segments.dictionaries, segments.size, batch.terms, prefixes, buffers.field_terms, infos, doc_freqs
    )
    if status != structs.DONE:
        return status
    if collector.kind == structs.TOP_K and not find_weights(model, infos, doc_freqs, word_count, buffers):
        return structs.NEEDS_WEIGHTS
    terms = WeightedTerms(doc_freqs, infos, buffers.weights[:word_count], buffers.curve_starts, model.curves)
    return search_segments(segments, model_address, scratch, batch, terms, collector)
