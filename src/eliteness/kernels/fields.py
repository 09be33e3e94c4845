"""BM25F, whose scores are no function of a shape. The lists give upper bounds, and the best are then scored exactly.

In the plan, a word's term is followed by its terms for single fields. Those count it in every field but the
document's longest, which has whatever they leave of its tf.
"""

from typing import Any

import numpy as np

from eliteness.kernels.compiler import Array, Number, float32, helper, reads, routine, scalar, together, uint64, writes
from eliteness.kernels.keys import make_key
from eliteness.kernels.lists import (
    BY_LENGTH,
    FLAT,
    REPEATS,
    SEARCH_COST,
    SINGLES,
    Segment,
    is_singles,
    list_is_bitmap,
    list_size,
    open_list,
    search,
)
from eliteness.kernels.pool import Pool, admit
from eliteness.kernels.postings import has_bit, read_shape

# What an occurrence is worth, by document: in its longest field, and then in each field. Then the shapes' tfs, k1,
# the number of the batch's terms that are not for one field, scratch rows of MOST_AT_ONCE numbers, and room
# for each offset of a window.
FIELDS = together(
    reads(np.float32, 2), reads(np.uint32), scalar(np.float64), scalar(np.int64),
    writes(np.float64, 2), writes(np.uint16),
)  # fmt: skip
_COUNTS, _LEFT, _WORTH, _SCORES, _IN_LONGEST = range(5)
SCRATCH_ROWS = 5
_FEWEST_AT_ONCE, MOST_AT_ONCE = 16, 1024
_LEAST_DIVISOR = 1e-300


@helper
def _count(
    segment: Segment, runs: Array, number: Number, repeat_tfs: Array, offsets: Array, positions: Array, counts: Array
) -> None:
    """Add each candidate's tf in the list to its count."""
    listed, shapes = open_list(segment, runs, number)
    if list_is_bitmap(segment, runs, number):
        for candidate in range(len(offsets)):
            counts[candidate] += np.int32(has_bit(listed, offsets[candidate]))
        return
    # Stale positions need no clearing: each is checked against the list.
    by_search, size = len(offsets) * SEARCH_COST < len(listed), uint64(len(listed))
    if not by_search:
        for posting in range(len(listed)):
            positions[listed[posting]] = posting
    for candidate in range(len(offsets) if size else 0):
        offset = offsets[candidate]
        found = search(listed, offset) if by_search else min(uint64(positions[offset]), size - uint64(1))
        tf: Number = np.uint32(listed[found] == offset)
        if not is_singles(number):
            tf *= repeat_tfs[read_shape(shapes, found, size, len(repeat_tfs))]
        counts[candidate] += np.int32(tf)


@helper
def _score(
    segment: Segment, fields: Any, terms: Array, weights: Array,
    runs: Array, first: Number, offsets: Array, scores: Array,
) -> None:  # fmt: skip
    factors, repeat_tfs, k1, words, scratch, positions = fields
    counts, left, worth, totals = scratch[_COUNTS], scratch[_LEFT], scratch[_WORTH], scratch[_SCORES]
    in_longest, per_tf, at_least = scratch[_IN_LONGEST], 1 / (k1 + 1), max(k1 / (k1 + 1), _LEAST_DIVISOR)
    for candidate, offset in enumerate(offsets):
        left[candidate] = worth[candidate] = totals[candidate] = 0.0
        in_longest[candidate] = factors[uint64(first + offset), 0]
    for place in range(len(terms) - 1, -1, -1):
        if not list_size(runs, 2 * place + SINGLES) + list_size(runs, 2 * place + REPEATS):
            continue
        for candidate in range(len(offsets)):
            counts[candidate] = 0.0
        for kind in range(2):
            _count(segment, runs, 2 * place + kind, repeat_tfs, offsets, positions, counts)
        column, weight = uint64(terms[place] // words), np.float64(weights[place])
        if column:
            for candidate in range(len(offsets)):
                if counts[candidate]:
                    left[candidate] -= counts[candidate]
                    worth[candidate] += counts[candidate] * factors[uint64(first + offsets[candidate]), column]
        else:
            for candidate in range(len(offsets)):
                tf = worth[candidate] + (left[candidate] + counts[candidate]) * in_longest[candidate]
                totals[candidate] += weight * tf / (tf * per_tf + at_least)
                left[candidate] = worth[candidate] = 0.0
    for candidate in range(len(offsets)):
        scores[candidate] = float32(totals[candidate])


@routine
def _admit_exactly(
    segment: Segment, fields: Any, terms: Array, weights: Array, runs: Array, first: Number,
    offsets: Array, bounds: Array, pool: Pool, found: Number, floor: Number,
) -> tuple[Number, Number]:  # fmt: skip
    """A few at a time, since each few may raise the floor for the rest."""
    done, most, first_document = 0, min(max(pool.k, _FEWEST_AT_ONCE), MOST_AT_ONCE), segment.first_document + first
    while done < len(offsets):
        count = 0
        while done < len(offsets) and count < most:
            offsets[uint64(count)] = offset = offsets[uint64(done)]
            count += make_key(bounds[uint64(done)], first_document + offset) >= floor
            done += 1
        _score(segment, fields, terms, weights, runs, first, offsets[:count], bounds)
        found, floor = admit(pool, found, floor, first_document, offsets[:count], bounds)
    return found, floor


@helper
def admit_scored(
    segment: Segment, fields: Any, terms: Array, weights: Array, runs: Array, first: Number,
    offsets: Array, scores: Array, pool: Pool, found: Number, floor: Number,
) -> tuple[Number, Number]:  # fmt: skip
    """`admit`, for scores that are only bounds if there are fields. Only one branch is compiled."""
    if fields is None:
        return admit(pool, found, floor, segment.first_document + first, offsets, scores)
    return _admit_exactly(segment, fields, terms, weights, runs, first, offsets, scores, pool, found, floor)


@helper
def first_code(segment: Segment, fields: Any, term: Number) -> Number:
    """Where the codes of a term's singles start. With fields, each has a row of codes in place of the lengths'."""
    if fields is None:
        return 0 if segment.layout == BY_LENGTH else FLAT
    return (term // fields[3] - 1) * len(fields[0]) if term >= fields[3] else FLAT
