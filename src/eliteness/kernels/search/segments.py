"""The loop over segments and queries. Every query, on every path, ends in `search_segments`."""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.columns.filters import NOT_LISTED, clauses_of, keep_documents, list_passing
from eliteness.kernels.jit.decorators import checkpoint, inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.simd import prefetch
from eliteness.kernels.jit.types import I64, U32, Address, Array, Mut, Number, uint64
from eliteness.kernels.postings.accumulate import PostingsScorer
from eliteness.kernels.postings.dictionary import LIST_START, Dictionary
from eliteness.kernels.postings.layout import Postings
from eliteness.kernels.search import structs
from eliteness.kernels.search.match import (
    UNCONSTRAINED,
    MatchSource,
    count_documents,
    has_room,
    match_clauses,
    order_clauses,
)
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
from eliteness.kernels.topk.collector import GROUP_SIZE, TopKeys, prune
from eliteness.kernels.topk.keys import RADIX, copy, key_to_hit, sort
from eliteness.kernels.topk.merge import COUNT, START, THRESHOLD
from eliteness.kernels.topk.segment import collect_documents, collect_with_pruning, prepare_query
from eliteness.kernels.topk.structs import Leaf, PlannedQuery, RankBuffers

# A collector with this k never prunes.
_UNLIMITED = 2**40


class _Candidates(NamedTuple):
    """The documents to rank in a segment, or none for all that have a term."""

    doc_ids: U32
    are_matches: bool
    """Whether each is a hit even if it has none of the query's terms."""
    tests: I64
    """What they must pass, if they are not listed."""


@inline
def _collect(
    leaf: Leaf, query: PlannedQuery, window_count: Number, has_tiny_weights: Number, candidates: _Candidates,
    buffers: RankBuffers, keeps_order: Number, best: Array, row: Array,
) -> None:  # fmt: skip
    """Bring a query's keys and its row up to date with one more segment. It keeps the best, or all in their order."""
    top, count, threshold = TopKeys(buffers.keys, buffers.sort_buffer, len(best)), row[COUNT], uint64(row[THRESHOLD])
    if keeps_order:
        top = TopKeys(best, buffers.sort_buffer, _UNLIMITED)
    else:
        copy(best[:count], top.keys)
    if len(candidates.doc_ids):
        count, threshold = collect_documents(
            leaf, query, candidates.doc_ids, has_tiny_weights, candidates.are_matches, buffers, top, count, threshold
        )
    else:
        count, threshold = collect_with_pruning(
            leaf, query, window_count, has_tiny_weights, buffers, top, count, threshold
        )
    if count > top.k:
        count, threshold = prune(top, count)
    if not keeps_order:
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
        most = min(plan.max_hits[query], collector.k) if batch.matches_have_terms else collector.k
        rows[query, START], plan.max_hits[query] = start, most + len(collector.doc_ids)
        start += plan.max_hits[query]
    return structs.DONE if start <= len(hits) else structs.NEEDS_LARGER_BUFFERS


@inline
def _rank(
    postings: Postings, segment: ScoredSegment, ordinal: Number, candidates: _Candidates,
    index: Number, terms: WeightedTerms, scratch: Scratch, collector: CollectorArrays,
) -> None:  # fmt: skip
    """Score one query of the batch in one segment."""
    lists = collector.lists
    plan = scratch.plan
    tables = segment.tables
    buffers = scratch.rank
    infos = terms.infos[ordinal * len(terms.doc_freqs) :]
    first, end, row = plan.offsets[index], plan.offsets[index + 1], lists.rows[index]
    for term in plan.terms[end : plan.offsets[min(index + 2, len(lists.rows))]]:
        prefetch(postings.data, infos[term, LIST_START])  # These are the next query's.
    curves = terms.curves if len(terms.curves) else tables.curves
    scorer = PostingsScorer(
        postings, tables.curve_kind, curves, tables.impact_bins, tables.length_codes, tables.impact_norm_bounds
    )
    leaf = Leaf(scorer, tables, segment.doc_base, candidates.tests)
    boost_sum = plan.boost_sums[index]
    order = plan.lists[2 * first : 2 * end]
    query = PlannedQuery(
        plan.terms[first:end], plan.weights[first:end], np.float64(boost_sum), order, len(terms.weights)
    )
    window_count, has_tiny_weights = prepare_query(leaf, ordinal, query, infos, terms.curve_starts, buffers)
    # In a damaged segment, a field can have a word that the whole lacks, and so postings but no room for a hit.
    if (window_count or candidates.are_matches) and plan.max_hits[index]:
        best = lists.hits[row[START] : row[START] + plan.max_hits[index]]
        keeps_order = collector.kind == structs.SCORES
        _collect(leaf, query, window_count, has_tiny_weights, candidates, buffers, keeps_order, best, row)


@kernel
def _take_documents(source: MatchSource, doc_ids: I64, taken: Mut[U32]) -> int:
    """Write those of some ascending doc ids that a segment has, which come first, less its doc base."""
    count = 0
    while count < len(doc_ids) and doc_ids[count] < source.doc_base + source.doc_count:
        taken[count] = doc_ids[count] - source.doc_base
        count += 1
    return count


@kernel
def search_segments(
    segments: Segments, model: Address, buffers: Address, batch: Batch, terms: WeightedTerms, collector: CollectorArrays
) -> int:
    """Collect each query's hits from every segment. The collector's rows start with no hits, and any thresholds."""
    scratch, (hits, rows), clauses = unpack(Scratch, buffers, 0), collector.lists, batch.clauses
    kind, match = collector.kind, scratch.match
    if not has_room(match, clauses):
        return structs.NEEDS_LARGER_BUFFERS
    if kind <= structs.SCORES:
        status = _plan(unpack(ModelParameters, model, 0), batch, terms, collector, scratch)
        if status != structs.DONE:
            return status
    if len(clauses.rows):
        order_clauses(clauses, terms.doc_freqs, count_documents(segments.match_sources, segments.size), match)
    for ordinal in range(segments.size):
        postings = unpack(Dictionary, segments.dictionaries, ordinal).postings
        tests = clauses_of(segments.tests, ordinal)
        for index in range(len(rows)):
            if batch.is_interruptible:
                checkpoint()
            # The clauses list the documents that match. Without any, the postings themselves do.
            count, matches, first_row = 0, match.matches[0], clauses.first_rows[index] if len(clauses.rows) else -1
            if kind == structs.SCORES or first_row != UNCONSTRAINED:
                source, done = unpack(MatchSource, segments.match_sources, ordinal), rows[index, COUNT]
                if kind == structs.SCORES:
                    count = _take_documents(source, collector.doc_ids[done:], matches)
                else:
                    infos = terms.infos[ordinal * len(terms.doc_freqs) :]
                    count = match_clauses(source, clauses, first_row, infos, matches[:0], 0, match)
                    count = keep_documents(tests, matches[:count]) if len(tests) else count
                for position in range(count if kind == structs.MATCHES else 0):
                    hits[uint64(done + position)] = source.doc_base + matches[position]
                if not count:
                    continue
            if kind > structs.SCORES:
                rows[index, COUNT] += count
                continue
            segment = unpack(ScoredSegment, segments.scored, ordinal)
            doc_ids = matches[:count] if count else segment.doc_ids
            if len(tests) and not count:
                dictionary = unpack(Dictionary, segments.dictionaries, ordinal)
                listed = list_passing(tests, dictionary, terms.doc_freqs, match.first_marks[0], matches)
                if not listed:
                    continue
                doc_ids = doc_ids if listed == NOT_LISTED else matches[:listed]
            if len(doc_ids) or not segment.has_few_docs:
                candidates = _Candidates(doc_ids, count > 0, tests)
                _rank(postings, segment, ordinal, candidates, index, terms, scratch, collector)
    for index in range(len(rows) if kind <= structs.SCORES else 0):
        best = hits[rows[index, START] : rows[index, START] + rows[index, COUNT]]
        if kind == structs.TOP_K:
            sort(best, scratch.rank.sort_buffer)
        for rank in range(len(best)):
            best[rank] = key_to_hit(best[rank])
    return structs.DONE
