"""Scoring one window of documents with MaxScore.

A score is `factor * sum`. The factor is the model's value for one occurrence at the document's length.
The sum takes a term's weight from a single, and its weight times the shape's ratio from a repeat.
Lists are always added in the plan's order: the essential ones to every document that they name, and the
rest only to the candidates that can still reach the threshold.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from eliteness.kernels.compiler import Array, Number, helper, routine
from eliteness.kernels.machine import LANES, add_where, lanes_reaching, load_64, trailing_zeros
from eliteness.kernels.postings import WORD_BITS, has_bit, is_bitmap, read_shape, singles_words

# Columns of a window's runs, which have a row for each query term.
START, SINGLES, REPEATS = range(3)
# A document's cap is its factor, rounded up to a whole number of 1/MAX_CAP of the highest. Deleted: 0.
MAX_CAP = 255
# Sums of more lists than this are carried in float64, to keep them within 1e-5.
LISTS_IN_FLOAT32 = 128
# Bounds are summed in another order than scores, so they get room for its rounding.
SLACK = 1e-4
LEAST_CUT = 1e-30

import os
SCAN_DENSITY = int(os.environ.get("T_SCAN", 12))
SEARCH_COST = int(os.environ.get("T_SEARCH", 16))
CANDIDATE_COST = float(os.environ.get("T_CAND", 6))
POWER = int(os.environ.get("T_POWER", 4))
SKIPPED_COST = float(os.environ.get("T_SKIP", 0.3))


class Segment(NamedTuple):
    postings: Array
    window: int
    ratios: Array
    caps: Array
    top_factor: float


class Query(NamedTuple):
    lists: Array
    weights: Array
    ceilings: Array
    remaining: Array


class Scratch(NamedTuple):
    """`sums` and `carried` are all zeros between windows."""

    sums: Array
    carried: Array
    positions: Array
    offsets: Array
    partial: Array


@helper
def list_size(runs: Array, number: Number) -> Number:
    return runs[number >> uint64(1), SINGLES if number & uint64(1) else REPEATS]


@helper
def _open_list(segment: Segment, runs: Array, number: Number) -> tuple[Array, Array, Number]:
    """A list's offsets or bitmap, its shapes (none for singles), and whether it is a bitmap."""
    term = number >> uint64(1)
    start, singles, repeats = runs[term, START], runs[term, SINGLES], runs[term, REPEATS]
    middle = start + singles_words(singles, segment.window)
    if number & uint64(1):
        return segment.postings[start:middle], segment.postings[:0], is_bitmap(singles, segment.window)
    return segment.postings[middle : middle + repeats], segment.postings[middle + repeats :], False


@helper
def _split(segment: Segment, query: Query, runs: Array, threshold: Number) -> tuple[Number, Number]:
    """How many lists to treat as essential (none if the window cannot matter), and their postings.

    Fills `remaining[i]` with (bonus, cut): once i lists are in its sum, a document can reach the threshold
    only if `(sum + bonus) * cap >= cut`.
    """
    postings = 0
    for term in range(len(query.weights)):
        postings += runs[term, SINGLES] + runs[term, REPEATS]
    if len(query.lists) < 2 * len(query.weights):
        postings = 0
        for number in query.lists:
            postings += list_size(runs, number)
    # The most that the remaining lists can add: to the sum by singles, and to the score by repeats.
    by_singles = by_repeats = skipped_cost = 0.0
    best, best_postings, best_cost = len(query.lists), postings, np.inf
    last_group = (len(query.lists) - 1) // LISTS_IN_FLOAT32 * LISTS_IN_FLOAT32
    to_caps = MAX_CAP / segment.top_factor
    for essential in range(len(query.lists), -1, -1):
        if not postings:
            return 0, 0
        query.remaining[essential, 0] = by_singles
        query.remaining[essential, 1] = max((threshold - by_repeats) * to_caps, LEAST_CUT)
        share = (by_singles * segment.top_factor + by_repeats) / max(threshold, LEAST_CUT)
        cost = skipped_cost + postings * (1 + CANDIDATE_COST * share**POWER)
        if cost < best_cost and essential > last_group:
            best, best_postings, best_cost = essential, postings, cost
        number = query.lists[essential - 1]
        size, term = list_size(runs, number), number >> uint64(1)
        if not size:
            continue
        if number & uint64(1):
            by_singles += query.weights[term]
        else:
            # No document is in both of a term's lists, and the ceiling covers both.
            by_repeats += query.ceilings[term]
            if runs[term, SINGLES] and len(query.lists) == 2 * len(query.weights):
                by_singles -= query.weights[term]
        if by_singles * segment.top_factor + by_repeats >= threshold:
            break
        postings -= size
        skipped_cost += SKIPPED_COST * min(size, postings) if not (number & uint64(1) and is_bitmap(size, segment.window)) else 0.0
    return best, best_postings


@helper
def _add_lists(segment: Segment, query: Query, runs: Array, essential: Number, scratch: Scratch) -> Number:
    """Add the essential lists to the sums. Returns whether every sum must be looked at afterwards."""
    sums, must_scan = scratch.sums, essential > LISTS_IN_FLOAT32
    for place in range(essential):
        number = query.lists[place]
        if place and not place % LISTS_IN_FLOAT32:
            _carry(sums[: segment.window], scratch.carried, essential - place <= LISTS_IN_FLOAT32)
        if not list_size(runs, number):
            continue
        offsets, shapes, as_bitmap = _open_list(segment, runs, number)
        weight = query.weights[number >> uint64(1)]
        if as_bitmap:
            must_scan = True
            for at in range(0, len(offsets), 4):
                bits = load_64(offsets, at)
                add_where(sums, at * WORD_BITS, bits, weight)
                add_where(sums, at * WORD_BITS + LANES, bits >> uint64(LANES), weight)
        elif number & uint64(1):
            for posting in range(len(offsets)):
                sums[offsets[posting]] += weight
        else:
            for posting in range(len(offsets)):
                shape = read_shape(shapes, posting, len(offsets), len(segment.ratios))
                sums[offsets[posting]] += weight * segment.ratios[shape]
    return must_scan


@routine
def _carry(sums: Array, carried: Array, is_last: Number) -> None:
    for offset in range(len(sums)):
        total = carried[offset] + sums[offset]
        sums[offset] = total if is_last else 0.0
        carried[offset] = 0.0 if is_last else total


@helper
def _collect_by_scan(caps: Array, bonus: Number, cut: Number, scratch: Scratch) -> Number:
    count, sums = uint64(0), scratch.sums
    for block in range(0, len(caps), 2 * LANES):
        bits = lanes_reaching(sums, caps, block, bonus, cut)
        bits |= lanes_reaching(sums, caps, block + LANES, bonus, cut) << uint64(LANES)
        while bits:
            offset = uint64(block + trailing_zeros(bits))
            scratch.offsets[count], scratch.partial[count] = offset, sums[offset]
            count += uint64(1)
            bits &= bits - uint64(1)
        for lane in range(2 * LANES):
            sums[uint64(block + lane)] = 0
    return np.int64(count)


@helper
def _collect_by_walk(
    offsets: Array, caps: Array, bonus: Number, cut: Number, scratch: Scratch, count: Number
) -> Number:
    for posting in range(len(offsets)):
        offset = offsets[posting]
        total = scratch.sums[offset]
        # Cleared at once, so a document in several lists is collected from the first alone.
        scratch.sums[offset] = 0
        scratch.offsets[uint64(count)], scratch.partial[uint64(count)] = offset, total
        count += (total + bonus) * float32(caps[offset]) >= cut
    return count


@helper
def _search(offsets: Array, offset: Number) -> Number:
    """The position of `offset`, if it is there. Without branches, so that searches overlap."""
    low, width = uint64(0), uint64(len(offsets))
    while width > uint64(1):
        half = width >> uint64(1)
        low += half & uint64(-np.int64(offsets[low + half] <= offset))
        width -= half
    return low


@helper
def _apply_list(
    segment: Segment, query: Query, runs: Array, place: Number, caps: Array, scratch: Scratch, count: Number
) -> Number:
    """Add one list to the candidates, and keep those that can still reach the threshold."""
    number = query.lists[place]
    offsets, shapes, as_bitmap = _open_list(segment, runs, number)
    weight = query.weights[number >> uint64(1)]
    bonus, cut = query.remaining[place + 1, 0], query.remaining[place + 1, 1]
    candidates, partial = scratch.offsets[:count], scratch.partial[:count]
    if as_bitmap:
        for candidate in range(len(candidates)):
            partial[candidate] += weight * float32(np.int32(has_bit(offsets, candidates[candidate])))
    else:
        by_search = count * SEARCH_COST < len(offsets)
        if not by_search:
            # Stale positions need no clearing: each is checked against the list below.
            for posting in range(len(offsets)):
                scratch.positions[offsets[posting]] = posting
        for candidate in range(len(candidates)):
            offset = candidates[candidate]
            if by_search:
                posting = _search(offsets, offset)
            else:
                posting = min(uint64(scratch.positions[offset]), uint64(len(offsets) - 1))
            gain = weight * float32(offsets[posting] == offset)
            if len(shapes):
                gain *= segment.ratios[read_shape(shapes, posting, uint64(len(offsets)), len(segment.ratios))]
            partial[candidate] += gain
    kept = uint64(0)
    for candidate in range(len(candidates)):
        offset, total = candidates[candidate], partial[candidate]
        candidates[kept], partial[kept] = offset, total
        kept += uint64((total + bonus) * float32(caps[offset]) >= cut)
    return np.int64(kept)


@helper
def score_window(segment: Segment, query: Query, runs: Array, first: Number, floor: Number, scratch: Scratch) -> Number:
    """Leave in the scratch the offset and full sum of every document that may score `floor`. Returns how many."""
    essential, postings = _split(segment, query, runs, floor * (1 - SLACK))
    if not essential:
        return 0
    caps = segment.caps[first : first + segment.window]
    bonus, cut = query.remaining[essential, 0], query.remaining[essential, 1]
    if _add_lists(segment, query, runs, essential, scratch) or postings * SCAN_DENSITY > segment.window:
        count = _collect_by_scan(caps, bonus, cut, scratch)
    else:
        count = 0
        for number in query.lists[:essential]:
            if list_size(runs, number):
                count = _collect_by_walk(_open_list(segment, runs, number)[0], caps, bonus, cut, scratch, count)
    for place in range(essential, len(query.lists)):
        if count and list_size(runs, query.lists[place]):
            count = _apply_list(segment, query, runs, place, caps, scratch, count)
    return count
