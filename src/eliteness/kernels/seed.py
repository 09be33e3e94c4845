"""A first threshold, from a window's sums. Without one, every document that matches would become a candidate."""

from typing import Any

import numpy as np

from eliteness.kernels.compiler import Array, Number, float32, helper, int64, routine, uint64
from eliteness.kernels.keys import make_key
from eliteness.kernels.lists import Segment, list_size
from eliteness.kernels.window import BLOCK, MAX_CAP, SLACK, Query, Scratch

# These were measured, and change the speed alone. One candidate costs as much as seeding and scanning so many sums.
_GROUPS_PER_RESULT, _MOST_IN_GROUP, _CANDIDATE_COST, _HALVINGS = 3, 32, 48, 8
# Far above where float32 loses digits.
_LEAST_SCORE = 1e-20


@helper
def is_worth_seeding(segment: Segment, query: Query, runs: Array, fields: Any, k: Number, floor: Number) -> Number:
    if floor or fields is not None or len(segment.addends):  # With those, a sum does not tell the least score.
        return False
    postings = 0
    for number in query.lists:
        postings += list_size(runs, number)
    return min(postings, segment.window) > _GROUPS_PER_RESULT * k and postings * _CANDIDATE_COST > segment.window


@helper
def first_floor(segment: Segment, caps: Array, k: Number, scratch: Scratch) -> Number:
    """A key that k documents reach, once all lists have been added; or zero."""
    groups = min(-(-max(_GROUPS_PER_RESULT * k, len(caps) // _MOST_IN_GROUP) // BLOCK) * BLOCK, len(caps))
    least = _kth_maximum(scratch.sums, caps, k, scratch.partial[:groups]) * (1 - SLACK) * segment.top_factor / MAX_CAP
    return make_key(least, int64(-1)) if least > _LEAST_SCORE else uint64(0)


@routine
def _kth_maximum(sums: Array, caps: Array, k: Number, maxima: Array) -> Number:
    """Documents are dealt into groups, and each group's best is one document. A factor is above its cap less one."""
    for group in range(len(maxima)):
        maxima[group] = 0
    for start in range(0, len(caps), len(maxima)):
        own_sums, own_caps = sums[uint64(start) :], caps[uint64(start) :]
        for group in range(min(len(maxima), len(own_caps))):
            least = own_sums[group] * float32(np.uint8(max(own_caps[group], np.uint8(1)) - 1))
            maxima[group] = least if least > maxima[group] else maxima[group]
    highest, bits = np.int32(0), maxima.view(np.int32)  # They sort as the floats do, and in vectors.
    for group in range(len(bits)):
        highest = max(highest, bits[group])
    low, step = float32(0), float32(np.int32(highest).view(np.float32))
    for _ in range(_HALVINGS):
        step, reaching = step * float32(0.5), np.int32(0)
        for group in range(len(maxima)):
            reaching = np.int32(reaching + np.int32(maxima[group] >= low + step))
        low += step * float32(reaching >= k)
    return low
