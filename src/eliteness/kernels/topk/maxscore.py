"""MaxScore in one window of documents.

Lists are always added in the plan's order: the essential ones to every document that they name, and the rest only to
the candidates that can still reach the minimum competitive score.
"""

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.simd import LANES, count_ones, lanes_reaching, prefetch, trailing_zeros
from eliteness.kernels.jit.types import F32, F64, I64, Array, Matrix, Mut, Number, float32, int64, uint64
from eliteness.kernels.postings.accumulate import (
    TF1,
    Candidates,
    PostingsScorer,
    add_as_candidates,
    add_to_all,
    add_to_candidates,
    is_dense,
    is_flat,
    is_tf1,
    list_size,
    prefetch_rest,
    set_candidate,
)
from eliteness.kernels.postings.layout import Postings
from eliteness.kernels.postings.lookup import unmark
from eliteness.kernels.topk.structs import QueryLists, WindowBuffers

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
_SCAN_BATCH, _MANY_CANDIDATES, _PREFETCHED_LENGTHS = 1024, 400, 8
# Costs are in units of one essential posting. Candidates multiply as the other lists' share of the threshold nears 1.
_CANDIDATE_COST, _SKIPPED_COST = 4, 0.25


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
def candidate_test(lists: QueryLists, added: Number, scale: Number, min_score: Number) -> tuple[Number, Number]:
    """Return (bonus, target). After `added` lists, a document needs `(sum + bonus) * norm_bound >= target`.

    `scale` is the norm bound for a norm of 1.
    """
    target = (min_score * (1 - SLACK) - lists.remaining[added, _OTHER]) * scale
    return lists.remaining[added, _FLAT], float32(max(target, _LEAST_TARGET))


@inline
def has_bitmap(postings: Postings, lists: QueryLists, blocks: Array, essential: Number) -> Number:
    is_any = False
    for list_id in lists.order[:essential]:
        is_any |= is_dense(postings, blocks, list_id)
    return is_any


@kernel
def add_essential(
    scorer: PostingsScorer, lists: QueryLists, blocks: Matrix[I64], essential: int, buffers: WindowBuffers
) -> None:
    """Add the essential lists to the window's sums, which are then scanned."""
    for index in range(essential):
        list_id = lists.order[index]
        _carry_before(lists, index, buffers.sums[: scorer.postings.window_size], buffers.carried)
        if index + 1 < essential:
            prefetch_rest(scorer.postings, blocks, lists.order[index + 1])
        if list_size(blocks, list_id):
            add_to_all(scorer, blocks, list_id, lists.weights[list_id], buffers.sums)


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


@inline
def _read_norm_bounds(norm_bounds: Array, candidates: Candidates, count: Number) -> None:
    for index in range(count):
        candidates.norm_bounds[index] = norm_bounds[candidates.offsets[index]]


@inline
def candidates_by_walk(
    scorer: PostingsScorer, lists: QueryLists, blocks: Array, essential: Number,
    norm_bounds: Array, buffers: WindowBuffers,
) -> Number:  # fmt: skip
    """Make a candidate of each document in the essential lists, which are short. Returns how many there are.

    Most will fail for want of another term. So unless they are many, which lets the reads overlap, they do not yet
    read their own norm bounds. They have their impacts', or the highest.
    """
    count = int64(0)
    for list_id in lists.order[:essential]:
        if list_size(blocks, list_id):
            weight = lists.weights[list_id]
            count = add_as_candidates(scorer, blocks, list_id, weight, buffers.candidates, count, buffers.lookup)
    if count > _MANY_CANDIDATES:
        _read_norm_bounds(norm_bounds, buffers.candidates, count)
    return count


@inline
def _passing_candidates(candidates: Candidates, start: Number, count: Number, test: tuple[Number, Number]) -> Number:
    bits = _passing(candidates.sums, candidates.norm_bounds, start, test)
    return bits & ~uint64(0) >> uint64(max(start + CHUNK - count, 0))


@inline
def _count_passing(candidates: Candidates, count: Number, test: tuple[Number, Number]) -> Number:
    passing = int64(0)
    for start in range(0, count, CHUNK):
        passing += count_ones(_passing_candidates(candidates, start, count, test))
    return passing


@inline
def _keep_passing(buffers: WindowBuffers, count: Number, test: tuple[Number, Number]) -> Number:
    (offsets, sums, norm_bounds), kept = buffers.candidates, int64(0)
    unmark(buffers.lookup, offsets)
    for start in range(0, count, CHUNK):
        bits = _passing_candidates(buffers.candidates, start, count, test)
        while bits:
            index = uint64(start + trailing_zeros(bits))
            set_candidate(buffers.candidates, kept, offsets[index], sums[index], norm_bounds[index])
            kept += 1
            bits &= bits - uint64(1)
    return kept


@inline
def add_non_essential(
    scorer: PostingsScorer, lists: QueryLists, blocks: Array, essential: Number,
    scale: Number, min_score: Number, buffers: WindowBuffers, count: Number,
) -> Number:  # fmt: skip
    """Complete the candidates' sums, dropping those that cannot reach the score. Returns how many stay."""
    candidates = buffers.candidates
    for index in range(essential, len(lists.order)):
        list_id = lists.order[index]
        if not list_size(blocks, list_id):
            continue
        test = candidate_test(lists, index, scale, min_score)
        # Moving the candidates up, and marking them again, costs more than keeping a few that have failed.
        if 2 * _count_passing(candidates, count, test) <= count:
            count = _keep_passing(buffers, count, test)
            if not count:
                return count
        offsets, weight = candidates.offsets[: uint64(count)], lists.weights[list_id]
        add_to_candidates(scorer, blocks, list_id, weight, offsets, candidates.sums, buffers.lookup, False)
    return _keep_passing(buffers, count, candidate_test(lists, len(lists.order), scale, min_score))


@inline
def keep_by_own_norms(
    test: tuple[Number, Number], norm_bounds: Array, length_codes: Array, buffers: WindowBuffers, count: Number
) -> Number:
    """Test the last candidates of a walk with their own norm bounds, which is where deletions and filters apply."""
    for offset in buffers.candidates.offsets[: min(count, _PREFETCHED_LENGTHS)]:
        prefetch(length_codes, offset)  # Scoring reads these next, and they miss the cache as the norm bounds do.
    _read_norm_bounds(norm_bounds, buffers.candidates, count)
    return _keep_passing(buffers, count, test)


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
                add_to_candidates(scorer, blocks, list_id, weight, offsets, sums, buffers.lookup, turn != last_turn)
        unmark(buffers.lookup, offsets)
        if not turn and not keeps_all:
            count = int64(0)
            for candidate in range(len(offsets)):
                offsets[uint64(count)], sums[uint64(count)] = offsets[candidate], sums[candidate]
                count += sums[uint64(count)] > 0
    return count
