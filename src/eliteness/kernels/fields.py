"""BM25F, whose scores are no function of a shape. The lists give upper bounds, and the best are then scored exactly.

In the plan, a word's term is followed by its terms for single fields. Those count it in every field but the
document's longest, which has whatever they leave of its tf.
"""

from typing import Any

import numpy as np

from eliteness.kernels.compiler import Array, Number, float32, helper, reads, routine, scalar, together, uint64, writes
from eliteness.kernels.keys import make_key
from eliteness.kernels.lists import REPEATS, SINGLES, Segment, list_is_bitmap, list_size, open_list, search
from eliteness.kernels.pool import STEP, Pool, admit
from eliteness.kernels.postings import has_bit, read_shape

# What an occurrence is worth, by document: in its longest field, and then in each field. Then the shapes' tfs, k1,
# the number of the batch's terms that are not for one field, and scratch rows of STEP numbers.
FIELDS = together(reads(np.float32, 2), reads(np.uint32), scalar(np.float64), scalar(np.int64), writes(np.float64, 2))
_COUNTS, _LEFT, _WORTH, _SCORES = range(4)
SCRATCH_ROWS = 4
_FEWEST_AT_ONCE = 16


@helper
def _count(segment: Segment, runs: Array, place: Number, repeat_tfs: Array, candidates: Array, counts: Array) -> None:
    singles, _ = open_list(segment, runs, 2 * place + SINGLES)
    repeats, shapes = open_list(segment, runs, 2 * place + REPEATS)
    is_bitmap = list_is_bitmap(segment, runs, 2 * place + SINGLES)
    for candidate, offset in enumerate(candidates):
        tf = uint64(0)
        if is_bitmap:
            tf = has_bit(singles, offset)
        elif len(singles):
            tf = uint64(singles[search(singles, offset)] == offset)
        if len(repeats):
            found = search(repeats, offset)
            if repeats[found] == offset:
                tf = uint64(repeat_tfs[read_shape(shapes, found, uint64(len(repeats)), len(repeat_tfs))])
        counts[candidate] = tf


@helper
def _score(
    segment: Segment, fields: Any, terms: Array, weights: Array,
    runs: Array, first: Number, offsets: Array, scores: Array,
) -> None:  # fmt: skip
    factors, repeat_tfs, k1, words, scratch = fields
    counts, left, worth, totals = scratch[_COUNTS], scratch[_LEFT], scratch[_WORTH], scratch[_SCORES]
    for candidate in range(len(offsets)):
        left[candidate] = worth[candidate] = totals[candidate] = 0.0
    for place in range(len(terms) - 1, -1, -1):
        if not list_size(runs, 2 * place + SINGLES) + list_size(runs, 2 * place + REPEATS):
            continue
        _count(segment, runs, place, repeat_tfs, offsets, counts)
        column = terms[place] // words
        for candidate in range(len(offsets)):
            document = uint64(first + offsets[candidate])
            if column:
                left[candidate] -= counts[candidate]
                worth[candidate] += counts[candidate] * factors[document, column]
            else:
                tf = worth[candidate] + (left[candidate] + counts[candidate]) * factors[document, 0]
                totals[candidate] += weights[place] * tf / (tf / (k1 + 1) + k1 / (k1 + 1)) if tf > 0 else 0.0
                left[candidate] = worth[candidate] = 0.0
    for candidate in range(len(offsets)):
        scores[candidate] = float32(totals[candidate])


@routine
def _admit_exactly(
    segment: Segment, fields: Any, terms: Array, weights: Array, runs: Array, first: Number,
    offsets: Array, bounds: Array, pool: Pool, found: Number, floor: Number,
) -> tuple[Number, Number]:  # fmt: skip
    """A few at a time, since each few may raise the floor for the rest."""
    done, most, first_document = 0, min(max(pool.k, _FEWEST_AT_ONCE), STEP), segment.first_document + first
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
