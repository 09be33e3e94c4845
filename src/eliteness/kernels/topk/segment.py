"""One query in one segment: finding its blocks, and then visiting the windows, with pruning or for given documents."""

import numpy as np

from eliteness.kernels.columns.filters import keep_candidates
from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.simd import prefetch
from eliteness.kernels.jit.types import U32, Array, Number, float32, int64, uint64
from eliteness.kernels.postings.accumulate import (
    BY_POSTING,
    CURVES_BY_LENGTH,
    FLAT,
    MAX_NORM_BOUND,
    SHARED_CURVE,
    TF1,
    TFN,
    mark_matches,
    prefetch_blocks,
    prefetch_values,
    store_block,
)
from eliteness.kernels.postings.dictionary import IMPACTS_USED, LIST_START
from eliteness.kernels.postings.layout import next_block, open_list
from eliteness.kernels.topk import maxscore
from eliteness.kernels.topk.bm25f import FieldWindow, collect_exactly
from eliteness.kernels.topk.collector import TopKeys, collect
from eliteness.kernels.topk.first_threshold import estimate_threshold, is_worth_estimating
from eliteness.kernels.topk.keys import key_id, key_score, make_key, sort
from eliteness.kernels.topk.structs import CURVE_HEADER, Leaf, PlannedQuery, QueryLists, RankBuffers

# With weights above this, a document matches if and only if its sum is above zero.
_TINY_WEIGHT = 1e-9
# Above this score, a document whose sum is not above zero cannot be a hit, whether it matches or not.
_TINY_SCORE = 1e-20
_ADDEND_ROUNDING = 1e-6


@inline
def _curve_of(
    leaf: Leaf, ordinal: Number, query: PlannedQuery, curve_starts: Array, term: Number
) -> tuple[Number, Number, Number]:
    """Return where a term's curve starts, where any values by posting do, and where its tf = 1 postings' codes do."""
    tables = leaf.tables
    if tables.curve_kind == SHARED_CURVE:
        return 0, 0, FLAT
    if len(tables.fields.weights):  # Each field has a row of codes, in place of the lengths'.
        column = term // query.word_count
        first_code = (column - 1) * len(tables.fields.weights) if column else FLAT
        return column * tables.fields.curve_size + CURVE_HEADER, 0, first_code
    # `eliteness.kernels.search.curves` describes these cells, which have integers in the floats' bits.
    numbers = leaf.scorer.curves.view(np.int32)
    start = int64(numbers[uint64(curve_starts[term] + ordinal)])
    if start < 0:
        by_bin = int64(numbers[uint64(-start - CURVE_HEADER - 1)])
        return -start, by_bin - start, 0 if by_bin else BY_POSTING
    return start, 0, 0 if tables.curve_kind == CURVES_BY_LENGTH else FLAT


@inline
def prepare_query(
    leaf: Leaf, ordinal: Number, query: PlannedQuery, infos: Array, curve_starts: Array, buffers: RankBuffers
) -> tuple[Number, Number]:
    """Fill each window's table of blocks, the lists' weights and max scores, and a key for each window's promise.

    Returns how many windows are worth visiting, and whether a document could match and gain nothing.
    """
    postings, tables, order = leaf.scorer.postings, leaf.tables, buffers.window_order
    list_weights, max_scores, has_tiny_weights = buffers.list_weights, buffers.list_max_scores, False
    for window in range(len(tables.nonempty_windows)):
        order[window] = 0
        for index in range(len(query.terms)):
            buffers.blocks[window, index, TF1] = buffers.blocks[window, index, TFN] = 0
    for index in range(len(query.terms)):
        term, weight, tf1, tfn = query.terms[index], query.weights[index], 2 * index + TF1, 2 * index + TFN
        has_tiny_weights |= weight < _TINY_WEIGHT
        if infos[term, LIST_START] < 0:
            continue
        curve_start, values_start, first_code = _curve_of(leaf, ordinal, query, curve_starts, term)
        # Under BM25F the lists add bounds, which a negative weight must not lower.
        list_weights[tfn] = list_weights[tf1] = max(weight, float32(0)) if len(tables.fields.weights) else weight
        max_weight = max(weight, float32(0))
        if tables.curve_kind == SHARED_CURVE:
            tf1_max, any_max = float32(1), tables.max_scores[infos[term, IMPACTS_USED]]
        else:
            header = leaf.scorer.curves[curve_start - CURVE_HEADER :]
            tf1_max, any_max = header[0], abs(header[1]) * tables.max_scores[0]
            if header[1] < 0:  # A match can lower a sum, and a negative weight can raise it.
                has_tiny_weights, max_weight = True, abs(weight)
            if first_code == FLAT:
                list_weights[tf1] *= tf1_max
        max_scores[tf1], max_scores[tfn] = np.float64(max_weight) * tf1_max, np.float64(max_weight) * any_max

        block, size = open_list(postings, infos[term, LIST_START]), 0
        while block.blocks_left:
            block = next_block(postings, block)
            row = buffers.blocks[uint64(block.window), uint64(index)]
            values_start += block.tf1_count if first_code == BY_POSTING else 0
            store_block(row, block, curve_start, values_start, first_code + block.window * postings.window_size)
            values_start += block.tfn_count if values_start else 0
            size += block.tf1_count + block.tfn_count
        block, weight_per_posting = open_list(postings, infos[term, LIST_START]), weight / size
        while block.blocks_left:
            block = next_block(postings, block)
            promise = key_score(order[block.window]) if order[block.window] else 0.0
            promise += weight_per_posting * (block.tf1_count + block.tfn_count)
            order[block.window] = make_key(promise, block.window)
    count = 0
    for window in range(len(tables.nonempty_windows)):
        order[count] = order[window]
        count += order[window] != 0 and tables.nonempty_windows[window]
    return count, has_tiny_weights


@inline
def _collect_candidates(
    leaf: Leaf, query: PlannedQuery, window: Number, size: Number,
    buffers: RankBuffers, top: TopKeys, count: Number, threshold: Number,
) -> tuple[Number, Number]:  # fmt: skip
    """Turn the candidates' sums into scores, collect them, and return the collector's new state."""
    tables, first = leaf.tables, window * leaf.scorer.postings.window_size
    offsets, scores = buffers.window.candidates.offsets[:size], buffers.window.candidates.sums
    length_codes, doc_norms, boost_sum = tables.length_codes[first:], tables.doc_norms[first:], float32(query.boost_sum)
    if len(doc_norms):
        for candidate in range(len(offsets)):
            scores[candidate] *= doc_norms[offsets[candidate]]
    else:
        for candidate in range(len(offsets)):
            scores[candidate] *= tables.length_norms[length_codes[offsets[candidate]]]
    if len(tables.addends):
        for candidate in range(len(offsets)):
            scores[candidate] += boost_sum * tables.addends[length_codes[offsets[candidate]]]
    if size and len(tables.fields.weights):
        blocks, lookup = buffers.blocks[window], buffers.window.lookup
        fields = FieldWindow(leaf.scorer.postings, tables.fields, blocks, first, lookup, buffers.field_sums)
        return collect_exactly(fields, query, top, count, threshold, leaf.doc_base + first, offsets, scores)
    return collect(top, count, threshold, leaf.doc_base + first, offsets, scores)


@inline
def _min_competitive_score(threshold: Number, max_added: Number) -> Number:
    """Return what `norm * sum` must reach."""
    if not threshold:
        return 0.0
    score = np.float64(key_score(threshold))
    return score - max_added - _ADDEND_ROUNDING * abs(score)


@inline
def collect_with_pruning(
    leaf: Leaf, query: PlannedQuery, window_count: Number, has_tiny_weights: Number,
    buffers: RankBuffers, top: TopKeys, count: Number, threshold: Number,
) -> tuple[Number, Number]:  # fmt: skip
    """Visit the windows, and return the collector's new state.

    With no threshold yet, the most promising go first so that it rises early. Otherwise the file's order is quicker.
    """
    (scorer, tables, _, tests), scratch, order = leaf, buffers.window, buffers.window_order[:window_count]
    lists = QueryLists(query.lists, buffers.list_weights, buffers.list_max_scores, buffers.remaining)
    postings, max_norm, boost_sum = scorer.postings, np.float64(tables.max_scores[0]), float32(query.boost_sum)
    max_added = np.float64(max(boost_sum * float32(tables.min_addend), boost_sum * float32(tables.max_addend)))
    # With addends or fields, a sum does not tell the least that a document scores. With tests, it may not be a hit.
    can_estimate = not len(tables.addends) and not len(tables.fields.weights) and not len(tests)
    scale = MAX_NORM_BOUND / max_norm
    if not threshold:
        sort(order, top.buffer)
    for turn in range(len(order)):
        if turn + 1 < len(order):
            prefetch_blocks(postings, buffers.blocks[key_id(order[turn + 1])], len(query.terms), True)
            if scorer.curve_kind == CURVES_BY_LENGTH:
                prefetch_values(scorer, buffers.blocks[key_id(order[turn + 1])], len(query.terms))
        window, min_score = key_id(order[turn]), _min_competitive_score(threshold, max_added)
        blocks, first = buffers.blocks[window], window * postings.window_size
        norm_bounds = tables.norm_bounds[first : first + postings.window_size]
        takes_every_match = has_tiny_weights and min_score < _TINY_SCORE
        least = 0.0 if takes_every_match else min_score
        essential, by_scan = maxscore.partition_lists(postings, lists, blocks, max_norm, least)
        if not essential:
            continue
        estimates = can_estimate and not threshold and is_worth_estimating(query.lists, blocks, len(norm_bounds), top.k)
        by_scan, done = by_scan | estimates | maxscore.has_bitmap(postings, lists, blocks, essential), int64(0)
        if by_scan:
            maxscore.add_essential(scorer, lists, blocks, essential, scratch)
        if estimates:
            threshold = estimate_threshold(norm_bounds, max_norm, top.k, scratch)
        if takes_every_match and _min_competitive_score(threshold, max_added) < _TINY_SCORE:
            essential = maxscore.make_all_essential(lists)
            if by_scan:
                mark_matches(postings, blocks, query.lists, norm_bounds, scratch.marks)
                norm_bounds = scratch.marks[: postings.window_size]
        while done < len(norm_bounds):
            min_score = _min_competitive_score(threshold, max_added)
            if by_scan:
                test = maxscore.candidate_test(lists, essential, scale, min_score)
                size, done = maxscore.candidates_by_scan(test, norm_bounds, done, scratch)
            else:
                size = maxscore.candidates_by_walk(scorer, lists, blocks, essential, norm_bounds, scratch)
                done = len(norm_bounds)
                for candidate in range(size * takes_every_match):  # As in a scan, a sum of -0 must become 0.
                    scratch.candidates.sums[candidate] += float32(0)
            if size and (essential < len(query.lists) or not by_scan):
                size = maxscore.add_non_essential(scorer, lists, blocks, essential, scale, min_score, scratch, size)
            if not size:
                continue
            if not by_scan:
                test = maxscore.candidate_test(lists, len(query.lists), scale, min_score)
                size = maxscore.keep_by_own_norms(test, norm_bounds, tables.length_codes[first:], scratch, size)
            if len(tests):
                size = keep_candidates(tests, first, scratch.candidates, size)
            count, threshold = _collect_candidates(leaf, query, window, size, buffers, top, count, threshold)
    return count, threshold


@kernel
def collect_documents(
    leaf: Leaf, query: PlannedQuery, doc_ids: U32, has_tiny_weights: bool, keeps_all: bool,
    buffers: RankBuffers, top: TopKeys, count: int, threshold: np.uint64,
) -> tuple[int, np.uint64]:  # fmt: skip
    """Score some ascending documents, looking each up in every list. Returns the collector's new state."""
    postings, offsets, done = leaf.scorer.postings, buffers.window.candidates.offsets, 0
    lists = QueryLists(query.lists, buffers.list_weights, buffers.list_max_scores, buffers.remaining)
    while done < len(doc_ids):
        window, size = doc_ids[done] // postings.window_size, int64(0)
        first = window * postings.window_size
        while done < len(doc_ids) and doc_ids[uint64(done)] < first + postings.window_size:
            offsets[uint64(size)] = doc_ids[uint64(done)] - first
            prefetch(leaf.tables.length_codes, doc_ids[uint64(done)])
            size, done = size + 1, done + 1
        if done < len(doc_ids):
            prefetch_blocks(postings, buffers.blocks[doc_ids[done] // postings.window_size], len(query.terms), False)
        size = maxscore.add_every_list(
            leaf.scorer, lists, buffers.blocks[window], has_tiny_weights, keeps_all, buffers.window, size
        )
        count, threshold = _collect_candidates(leaf, query, window, size, buffers, top, count, threshold)
    return count, threshold
