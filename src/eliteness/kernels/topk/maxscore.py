"""MaxScore in one window of documents.

Lists are always added in the plan's order: the essential ones to every document that they name, and the rest only to
the candidates that can still reach the minimum competitive score.
"""

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.simd import LANES, lanes_reaching, trailing_zeros
from eliteness.kernels.jit.types import F32, F64, I64, U8, Array, Matrix, Mut, Number, float32, int64, uint64
from eliteness.kernels.postings.accumulate import (
    TF1,
    Candidates,
    PostingsScorer,
    add_to_all,
    add_to_candidates,
    drain_list,
    is_dense,
    is_flat,
    is_tf1,
    list_size,
    prefetch_rest,
    set_candidate,
    term_of,
)
from eliteness.kernels.postings.layout import Postings
from eliteness.kernels.topk.structs import MAX_NORM_BOUND, QueryLists, WindowBuffers

# Lists are summed in groups of this many, counted from the last. Carrying the earlier groups in float64
# keeps the score of a very long query within 1e-5. Only lists of the last group can be non-essential.
_LISTS_IN_FLOAT32 = 128
# Bounds are summed in another order than scores, so they get this much slack for rounding.
SLACK = 1e-4
# This is above zero, so that a document with no match, or with a norm bound of zero, is never a candidate.
_LEAST_TARGET = 1e-36
_FLAT, _OTHER = range(2)
CHUNK = 2 * LANES

# These were measured, and change the speed alone.
# The sums are scanned, rather than walked, if more than one in this many has an essential posting.
_SCAN_DENSITY = 14
_SCAN_BATCH = 1024
# Costs are in units of one essential posting. Candidates multiply as the other lists' share of the threshold nears 1.
_CANDIDATE_COST, _SKIPPED_COST = 8, 0.25


@inline
def partition_lists(
    postings: Postings, lists: QueryLists, blocks: Array, max_norm: Number, min_score: Number
) -> tuple[Number, Number]:
    """Return how many lists are essential (none if the window cannot matter), and whether to scan for candidates.

    The rest could be as many as cannot reach the score together, but fewer leave fewer candidates.
    """
    size_left = 0
    for list_id in lists.order:
        size_left += list_size(blocks, list_id)
    flat = other = share = skipped_cost = 0.0
    best, best_size, best_cost = len(lists.order), size_left, np.inf
    last_group = len(lists.order) - _LISTS_IN_FLOAT32
    for essential in range(len(lists.order), 0, -1):
        lists.remaining[essential, _FLAT], lists.remaining[essential, _OTHER] = flat, other
        list_id = lists.order[essential - 1]
        size = list_size(blocks, list_id)
        if not size:
            continue
        cost = skipped_cost + size_left * (1 + _CANDIDATE_COST * share**4)
        if cost < best_cost and essential > last_group:
            best, best_size, best_cost = essential, size_left, cost
        max_score, tf1_list = float32(lists.max_scores[list_id]), list_id | uint64(TF1)
        if is_flat(blocks, list_id):
            flat += max_score
        else:
            other += max_score
        if not is_tf1(list_id) and list_size(blocks, tf1_list):
            # No document is in both of a term's lists, and this list's max score covers both.
            flat -= float32(lists.max_scores[tf1_list] * is_flat(blocks, tf1_list))
            other -= float32(lists.max_scores[tf1_list] * (not is_flat(blocks, tf1_list)))
        bound = flat * max_norm + other
        if bound >= min_score * (1 - SLACK):
            return best, last_group > 0 or best_size * _SCAN_DENSITY > postings.window_size
        share, size_left = bound / min_score, size_left - size
        skipped_cost += 0.0 if is_dense(postings, blocks, list_id) else _SKIPPED_COST * min(size, size_left)
    return 0, False


@inline
def make_all_essential(lists: QueryLists) -> Number:
    """Stand in for `partition_lists`, so that any sum passes the test if its norm bound is not zero."""
    lists.remaining[len(lists.order), _FLAT], lists.remaining[len(lists.order), _OTHER] = np.inf, 0
    return len(lists.order)


@inline
def candidate_test(lists: QueryLists, added: Number, max_norm: Number, min_score: Number) -> tuple[Number, Number]:
    """Return (bonus, target). After `added` lists, a document needs `(sum + bonus) * norm_bound >= target`."""
    target = (min_score * (1 - SLACK) - lists.remaining[added, _OTHER]) * MAX_NORM_BOUND / max_norm
    return lists.remaining[added, _FLAT], float32(max(target, _LEAST_TARGET))


@inline
def add_essential(
    scorer: PostingsScorer, lists: QueryLists, blocks: Array, essential: Number, by_scan: Number, buffers: WindowBuffers
) -> Number:
    """Add the essential lists to the sums, and return whether to scan, which a bitmap always calls for.

    If not, the lists from `_first_deferred` on are left for the walk, which has to read them anyway.
    """
    deferred = _first_deferred(lists, blocks, essential)
    for list_id in lists.order[:essential]:
        by_scan |= is_dense(scorer.postings, blocks, list_id)
    for index in range(essential if by_scan else deferred):
        list_id = lists.order[index]
        _carry_before(lists, index, buffers.sums[: scorer.postings.window_size], buffers.carried)
        if index + 1 < essential:
            prefetch_rest(scorer.postings, blocks, lists.order[index + 1])
        if list_size(blocks, list_id):
            add_to_all(scorer, blocks, list_id, lists.weights[list_id], buffers.sums)
    return by_scan


@inline
def _first_deferred(lists: QueryLists, blocks: Array, essential: Number) -> Number:
    """Return where the last essential term's lists start. They share no document, so each adds last to its own."""
    order, index = lists.order, essential - 1
    while index and (
        term_of(order[index - 1]) == term_of(order[essential - 1]) or not list_size(blocks, order[index - 1])
    ):
        index -= 1
    return index


@inline
def _carry_before(lists: QueryLists, index: Number, sums: Array, carried: Array) -> None:
    left = len(lists.order) - index
    if index and not left % _LISTS_IN_FLOAT32:
        _carry(sums, carried, left == _LISTS_IN_FLOAT32)


@kernel
def _carry(sums: Mut[F32], carried: Mut[F64], is_last: bool) -> None:
    for offset in range(len(sums)):
        total = carried[offset] + sums[offset]
        sums[offset] = total if is_last else 0.0
        carried[offset] = 0.0 if is_last else total


@inline
def _passing(sums: Array, norm_bounds: Array, start: Number, test: tuple[Number, Number]) -> Number:
    """Return a bit for each of the next CHUNK sums that passes the test."""
    later = lanes_reaching(sums, norm_bounds, start + LANES, test[0], test[1])
    return lanes_reaching(sums, norm_bounds, start, test[0], test[1]) | later << uint64(LANES)


@inline
def candidates_by_scan(
    test: tuple[Number, Number], norm_bounds: Array, start: Number, buffers: WindowBuffers
) -> tuple[Number, Number]:
    """Test and clear the sums from `start` on. Returns the number of candidates, and where to go on.

    It pauses once it has a batch, since that may raise the threshold.
    """
    count, sums = int64(0), buffers.sums
    while start < len(norm_bounds) and count < _SCAN_BATCH:
        bits = _passing(sums, norm_bounds, start, test)
        while bits:
            offset = uint64(start + trailing_zeros(bits))
            set_candidate(buffers.candidates, count, offset, sums[offset], norm_bounds[offset])
            count += 1
            bits &= bits - uint64(1)
        for lane in range(CHUNK):
            sums[uint64(start + lane)] = 0
        start += CHUNK
    return count, start


@kernel
def candidates_by_walk(
    scorer: PostingsScorer, lists: QueryLists, blocks: Matrix[I64], essential: int,
    test: tuple[np.float32, np.float32], norm_bounds: U8, buffers: WindowBuffers,
) -> int:  # fmt: skip
    """Test and clear the sums that the essential lists name. Returns the number of candidates.

    All are gathered before any is tested, so that no read of memory waits for a test. They are far fewer than a window.
    """
    deferred, count = _first_deferred(lists, blocks, essential), int64(0)
    for index in range(essential - 1, -1, -1):
        list_id = lists.order[index]
        if list_size(blocks, list_id):
            weight, is_added = lists.weights[list_id], index < deferred
            count = drain_list(
                scorer, blocks, list_id, weight, is_added, buffers.sums, norm_bounds, buffers.candidates, count
            )
    return int(_keep_passing(buffers.candidates, count, test))


@inline
def _keep_passing(candidates: Candidates, count: Number, test: tuple[Number, Number]) -> Number:
    (offsets, sums, norm_bounds), kept = candidates, int64(0)
    for start in range(0, count, CHUNK):
        bits = _passing(sums, norm_bounds, start, test) & ~uint64(0) >> uint64(max(start + CHUNK - count, 0))
        while bits:
            index = uint64(start + trailing_zeros(bits))
            set_candidate(candidates, kept, offsets[index], sums[index], norm_bounds[index])
            kept += 1
            bits &= bits - uint64(1)
    return kept


@kernel
def add_non_essential(
    scorer: PostingsScorer, lists: QueryLists, blocks: Matrix[I64], essential: int,
    max_norm: float, min_score: float, buffers: WindowBuffers, count: int,
) -> int:  # fmt: skip
    """Complete the candidates' sums, dropping each as soon as it cannot reach the score. Returns how many stay."""
    offsets, sums, _ = buffers.candidates
    for index in range(essential, len(lists.order)):
        list_id = lists.order[index]
        if count and list_size(blocks, list_id):
            weight = lists.weights[list_id]
            add_to_candidates(scorer, blocks, list_id, weight, offsets[:count], sums, buffers.positions, False)
            count = _keep_passing(buffers.candidates, count, candidate_test(lists, index + 1, max_norm, min_score))
    return count


@inline
def add_every_list(
    scorer: PostingsScorer,
    lists: QueryLists,
    blocks: Array,
    has_tiny_weights: Number,
    keeps_all: Number,
    buffers: WindowBuffers,
    count: Number,
) -> Number:
    """Sum the candidates from nothing, and unless it `keeps_all`, drop those in no list. Returns how many stay.

    If a match could gain nothing, the lists' magnitudes are first added with weights of 1, only to find the matches.
    """
    last_turn = int64(has_tiny_weights and not keeps_all)
    for turn in range(1 + last_turn):
        offsets, sums = buffers.candidates.offsets[:count], buffers.candidates.sums[:count]
        for candidate in range(count):
            sums[candidate] = 0
        for index, list_id in enumerate(lists.order):
            _carry_before(lists, index, sums, buffers.carried)
            if list_size(blocks, list_id):
                weight = lists.weights[list_id] if turn == last_turn else float32(1)
                add_to_candidates(scorer, blocks, list_id, weight, offsets, sums, buffers.positions, turn != last_turn)
        if not turn and not keeps_all:
            count = int64(0)
            for candidate in range(len(offsets)):
                offsets[uint64(count)], sums[uint64(count)] = offsets[candidate], sums[candidate]
                count += sums[uint64(count)] > 0
    return count
