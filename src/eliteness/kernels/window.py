"""MaxScore in one window of documents.

A score is `factor * sum`. The factor is the model's value for one occurrence at the document's length.
The sum takes a term's weight from a single, and its weight times the shape's ratio from a repeat.
If each term has a curve of its own, the factor is 1 and the ratios are the curve. Lists are always added in the
plan's order: the essential ones to every document that they name, and the rest only to the candidates that
can still reach the threshold.
"""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.compiler import Array, Number, float32, helper, int64, kernel, reads, routine, uint64, writes
from eliteness.kernels.lists import (
    SINGLES,
    Segment,
    add_to_all,
    add_to_candidates,
    has_plain_shapes,
    is_flat,
    is_singles,
    list_is_bitmap,
    list_size,
    open_curve,
    open_list,
    prefetch_rest,
    repeat_ratio,
    term_of,
)
from eliteness.kernels.machine import LANES, lanes_reaching, trailing_zeros

# A document's cap is its factor, rounded up to a whole number of 1/MAX_CAP of the highest. Deleted: 0.
MAX_CAP = 255
# Lists are summed in groups of this many, counted from the last. Carrying the earlier groups in float64
# keeps the score of a very long query within 1e-5. Only lists of the last group can be non-essential.
LISTS_IN_FLOAT32 = 128
# Bounds are summed in another order than scores, so they get room for its rounding.
SLACK = 1e-4
# Above zero, so that a document with no match, or no cap, is never a candidate.
LEAST_CUT = 1e-36
# Columns of the most that the lists from some place on can add: to a sum by flat singles, to a score by
# the others.
BY_SINGLES, BY_REPEATS = range(2)

BLOCK = 2 * LANES

# These were measured, and change the speed alone.
# The sums are scanned, rather than walked, if more than one in this many has an essential posting.
SCAN_DENSITY = 14
SCAN_BATCH = 1024
# Costs in units of one essential posting. Candidates multiply as the other lists' share of the threshold nears 1.
CANDIDATE_COST, SKIPPED_COST = 8, 0.25


class Query(NamedTuple):
    lists: Array
    weights: Array
    """By list."""
    ceilings: Array
    """By list, and never below zero: the most that flat singles add to a sum, or that others add to a score."""
    remaining: Array
    """By place in `lists`, for the current window: see BY_SINGLES."""


class Scratch(NamedTuple):
    sums: Array
    """By offset. This and `carried` are all zeros between windows."""
    carried: Array
    positions: Array
    candidates: Array
    """Offsets, with their sums so far in `partial` and their caps in `candidate_caps`."""
    partial: Array
    candidate_caps: Array
    marked: Array
    """By offset: see `mark_all`."""


@kernel(reads(np.uint8), reads(np.uint16), writes(np.uint8))
def spread_caps(by_code: Array, length_codes: Array, caps: Array) -> None:
    """NumPy would first widen every code, which is most of what a new model costs."""
    for document in range(len(length_codes)):
        caps[document] = by_code[length_codes[document]]


@helper
def split_lists(segment: Segment, query: Query, runs: Array, threshold: Number) -> tuple[Number, Number]:
    """How many lists to treat as essential (none if the window cannot matter), and whether to scan for candidates.

    The rest could be as many as cannot reach the threshold together, but fewer leave fewer candidates.
    """
    postings = 0
    for number in query.lists:
        postings += list_size(runs, number)
    by_singles = by_repeats = share = skipped_cost = 0.0
    best, best_postings, best_cost = len(query.lists), postings, np.inf
    last_group = len(query.lists) - LISTS_IN_FLOAT32
    for essential in range(len(query.lists), 0, -1):
        query.remaining[essential, BY_SINGLES], query.remaining[essential, BY_REPEATS] = by_singles, by_repeats
        number = query.lists[essential - 1]
        size, term = list_size(runs, number), term_of(number)
        if not size:
            continue
        cost = skipped_cost + postings * (1 + CANDIDATE_COST * share**4)
        if cost < best_cost and essential > last_group:
            best, best_postings, best_cost = essential, postings, cost
        ceiling, singles = float32(query.ceilings[number]), number | uint64(SINGLES)
        if is_flat(runs, number):
            by_singles += ceiling
        else:
            by_repeats += ceiling
        if not is_singles(number) and runs[term, SINGLES]:
            # No document is in both of a term's lists, and the ceiling covers both.
            by_singles -= float32(query.ceilings[singles] * is_flat(runs, singles))
            by_repeats -= float32(query.ceilings[singles] * (not is_flat(runs, singles)))
        bound = by_singles * segment.top_factor + by_repeats
        if bound >= threshold * (1 - SLACK):
            return best, last_group > 0 or best_postings * SCAN_DENSITY > segment.window
        share, postings = bound / threshold, postings - size
        skipped_cost += 0.0 if list_is_bitmap(segment, runs, number) else SKIPPED_COST * min(size, postings)
    return 0, False


@helper
def take_every_mark(query: Query) -> Number:
    """In place of `split_lists`: all lists are essential, and any sum passes the test if its cap is not zero."""
    query.remaining[len(query.lists), BY_SINGLES], query.remaining[len(query.lists), BY_REPEATS] = np.inf, 0
    return len(query.lists)


@helper
def _candidate_test(segment: Segment, query: Query, added: Number, threshold: Number) -> tuple[Number, Number]:
    """(bonus, cut): with `added` lists in its sum, a document needs `(sum + bonus) * cap >= cut`."""
    cut = (threshold * (1 - SLACK) - query.remaining[added, BY_REPEATS]) * MAX_CAP / segment.top_factor
    return query.remaining[added, BY_SINGLES], float32(max(cut, LEAST_CUT))


@helper
def add_essential(
    segment: Segment, query: Query, runs: Array, essential: Number, by_scan: Number, scratch: Scratch
) -> Number:
    """Add the essential lists to the sums. Returns whether to scan, which a bitmap always calls for.

    Else the lists from `_first_unadded` on are left for the walk, which has to read them anyway.
    """
    unadded = _first_unadded(query, runs, essential)
    for number in query.lists[:essential]:
        by_scan |= list_is_bitmap(segment, runs, number)
    for place in range(essential if by_scan else unadded):
        number = query.lists[place]
        _carry_before(query, place, scratch.sums[: segment.window], scratch.carried)
        if place + 1 < essential:
            prefetch_rest(segment, runs, query.lists[place + 1])
        if list_size(runs, number):
            add_to_all(segment, runs, number, query.weights[number], scratch.sums)
    return by_scan


@helper
def _first_unadded(query: Query, runs: Array, essential: Number) -> Number:
    """Where the last term's lists start. They share no document, so each is the last to add to its own."""
    place, term = essential - 1, term_of(query.lists[essential - 1])
    while place and (term_of(query.lists[place - 1]) == term or not list_size(runs, query.lists[place - 1])):
        place -= 1
    return place


@helper
def _carry_before(query: Query, place: Number, sums: Array, carried: Array) -> None:
    left = len(query.lists) - place
    if place and not left % LISTS_IN_FLOAT32:
        _carry(sums, carried, left == LISTS_IN_FLOAT32)


@routine
def _carry(sums: Array, carried: Array, is_last: Number) -> None:
    for offset in range(len(sums)):
        total = carried[offset] + sums[offset]
        sums[offset] = total if is_last else 0.0
        carried[offset] = 0.0 if is_last else total


@helper
def _reaching(sums: Array, caps: Array, start: Number, bonus: Number, cut: Number) -> Number:
    """A bit for each of the next BLOCK sums that passes the test."""
    later = lanes_reaching(sums, caps, start + LANES, bonus, cut)
    return lanes_reaching(sums, caps, start, bonus, cut) | later << uint64(LANES)


@helper
def _set_candidate(scratch: Scratch, place: Number, offset: Number, total: Number, cap: Number) -> None:
    place = uint64(place)
    scratch.candidates[place], scratch.partial[place], scratch.candidate_caps[place] = offset, total, cap


@helper
def collect_by_scan(
    segment: Segment, query: Query, essential: Number, threshold: Number, caps: Array, start: Number, scratch: Scratch
) -> tuple[Number, Number]:
    """Test and clear the sums from `start` on. Returns the number of candidates, and where to go on.

    It pauses once it has a batch, since that may raise the threshold.
    """
    bonus, cut = _candidate_test(segment, query, essential, threshold)
    count, sums = int64(0), scratch.sums
    while start < len(caps) and count < SCAN_BATCH:
        bits = _reaching(sums, caps, start, bonus, cut)
        while bits:
            offset = uint64(start + trailing_zeros(bits))
            _set_candidate(scratch, count, offset, sums[offset], caps[offset])
            count += 1
            bits &= bits - uint64(1)
        for lane in range(BLOCK):
            sums[uint64(start + lane)] = 0
        start += BLOCK
    return count, start


@helper
def collect_by_walk(
    segment: Segment, query: Query, runs: Array, essential: Number, threshold: Number, caps: Array, scratch: Scratch
) -> Number:
    """Test and clear the sums that the essential lists name. Returns the number of candidates.

    All are gathered before any is tested, so that no read of memory waits for a test. They are far fewer than a window.
    """
    unadded, count = _first_unadded(query, runs, essential), int64(0)
    for place in range(essential - 1, -1, -1):
        number = query.lists[place]
        if not list_size(runs, number):
            continue
        offsets, shapes = open_list(segment, runs, number)
        weight = float32(query.weights[number] if place >= unadded else 0)
        if place >= unadded and not is_singles(number) and has_plain_shapes(segment):
            for posting in range(len(offsets)):
                _visit(offsets[posting], weight * segment.ratios[shapes[posting]], caps, scratch, count + posting)
        elif place >= unadded and not is_flat(runs, number):
            curve, length_codes = open_curve(segment, runs, number)
            for posting in range(len(offsets)):
                if is_singles(number):
                    ratio = curve[length_codes[offsets[posting]]]
                else:
                    ratio = repeat_ratio(segment, curve, shapes, posting, len(offsets))
                _visit(offsets[posting], weight * ratio, caps, scratch, count + posting)
        else:
            for posting in range(len(offsets)):
                _visit(offsets[posting], weight, caps, scratch, count + posting)
        count += len(offsets)
    bonus, cut = _candidate_test(segment, query, essential, threshold)
    return _narrow(scratch, count, bonus, cut)


@helper
def _visit(offset: Number, gain: Number, caps: Array, scratch: Scratch, place: Number) -> None:
    _set_candidate(scratch, place, offset, scratch.sums[offset] + gain, caps[offset])
    # Cleared at once: a document's other lists then offer it with no sum, which fails the test.
    scratch.sums[offset] = 0


@helper
def _narrow(scratch: Scratch, count: Number, bonus: Number, cut: Number) -> Number:
    kept = int64(0)
    for start in range(0, count, BLOCK):
        bits = _reaching(scratch.partial, scratch.candidate_caps, start, bonus, cut)
        bits &= ~uint64(0) >> uint64(max(start + BLOCK - count, 0))
        while bits:
            place = uint64(start + trailing_zeros(bits))
            _set_candidate(
                scratch, kept, scratch.candidates[place], scratch.partial[place], scratch.candidate_caps[place]
            )
            kept += 1
            bits &= bits - uint64(1)
    return kept


@helper
def add_remaining(
    segment: Segment, query: Query, runs: Array, essential: Number, threshold: Number, scratch: Scratch, count: Number
) -> Number:
    """Complete the candidates' sums, dropping each as soon as it cannot reach the threshold. Returns how many stay."""
    for place in range(essential, len(query.lists)):
        number = query.lists[place]
        if count and list_size(runs, number):
            weight, candidates = query.weights[number], scratch.candidates[:count]
            add_to_candidates(segment, runs, number, weight, candidates, scratch.partial, scratch.positions)
            bonus, cut = _candidate_test(segment, query, place + 1, threshold)
            count = _narrow(scratch, count, bonus, cut)
    return count


@helper
def add_every_list(
    segment: Segment, query: Query, runs: Array, has_slight_terms: Number, scratch: Scratch, count: Number
) -> Number:
    """Sum given candidates from nothing, and drop those that do not match. Returns how many stay.

    If a match could gain nothing, the lists are first added with weights of 1, only to find the matches.
    """
    for turn in range(1 + has_slight_terms):
        candidates, sums = scratch.candidates[:count], scratch.partial[:count]
        for candidate in range(count):
            sums[candidate] = 0
        for place, number in enumerate(query.lists):
            _carry_before(query, place, sums, scratch.carried)
            if list_size(runs, number):
                weight = query.weights[number] if turn == has_slight_terms else float32(1)
                add_to_candidates(segment, runs, number, weight, candidates, sums, scratch.positions)
        if not turn:
            count = int64(0)
            for candidate in range(len(candidates)):
                candidates[uint64(count)], sums[uint64(count)] = candidates[candidate], sums[candidate]
                count += sums[uint64(count)] > 0
    return count
