"""A first threshold, from a window's sums. Without one, every document that matches would become a candidate."""

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.types import F32, U8, Array, Mut, Number, float32, int64, uint64
from eliteness.kernels.postings.accumulate import MAX_NORM_BOUND, list_size
from eliteness.kernels.topk.keys import make_key
from eliteness.kernels.topk.maxscore import CHUNK, SLACK
from eliteness.kernels.topk.structs import WindowBuffers

# These were measured, and change the speed alone. One candidate costs as much as estimating from so many sums.
_GROUPS_PER_HIT, _MAX_GROUP_SIZE, _CANDIDATE_COST, _HALVINGS = 3, 32, 48, 8
# This is far above where float32 loses digits.
_LEAST_SCORE = 1e-20


@inline
def is_worth_estimating(list_ids: Array, blocks: Array, window_size: Number, k: Number) -> Number:
    size = 0
    for list_id in list_ids:
        size += list_size(blocks, list_id)
    return min(size, window_size) > _GROUPS_PER_HIT * k and size * _CANDIDATE_COST > window_size


@inline
def estimate_threshold(norm_bounds: Array, max_norm: Number, k: Number, buffers: WindowBuffers) -> Number:
    """Return a key that k documents are sure to reach, or zero. All lists must have been added."""
    groups = min(-(-max(_GROUPS_PER_HIT * k, len(norm_bounds) // _MAX_GROUP_SIZE) // CHUNK) * CHUNK, len(norm_bounds))
    least = _kth_maximum(buffers.sums, norm_bounds, k, buffers.candidates.sums[:groups])
    score = least * (1 - SLACK) * max_norm / MAX_NORM_BOUND
    return make_key(score, int64(-1)) if score > _LEAST_SCORE else uint64(0)


@kernel
def _kth_maximum(sums: F32, norm_bounds: U8, k: int, maxima: Mut[F32]) -> np.float32:
    """Split the documents into groups, and return a value that the best of k groups reach.

    A norm is above its bound less one, so that gives a lower bound on each score.
    """
    for group in range(len(maxima)):
        maxima[group] = 0
    for start in range(0, len(norm_bounds), len(maxima)):
        row_sums, row_bounds = sums[uint64(start) :], norm_bounds[uint64(start) :]
        for group in range(min(len(maxima), len(row_bounds))):
            least = row_sums[group] * float32(np.uint8(max(row_bounds[group], np.uint8(1)) - 1))
            maxima[group] = least if least > maxima[group] else maxima[group]
    highest, bits = np.int32(0), maxima.view(np.int32)  # The bits sort as the floats do, and in vectors.
    for group in range(len(bits)):
        highest = max(highest, bits[group])
    low, step = float32(0), float32(np.int32(highest).view(np.float32))
    for _ in range(_HALVINGS):
        step, reaching = step * float32(0.5), np.int32(0)
        for group in range(len(maxima)):
            reaching = np.int32(reaching + np.int32(maxima[group] >= low + step))
        low += step * float32(reaching >= k)
    return np.float32(low)
