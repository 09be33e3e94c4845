"""The top-k collector: an unordered array of keys, pruned back to k when it has half as many again."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline
from eliteness.kernels.jit.types import U64, Array, Mut, Number, uint64
from eliteness.kernels.topk.keys import make_key, select

# Keys enter in groups of at most this many, between checks on whether to prune.
GROUP_SIZE = 128


class TopKeys(NamedTuple):
    """Both arrays must hold 2k + GROUP_SIZE keys.

    Its state is a pair that callers keep in registers: how many keys it has, and the threshold, which is the key that
    a new one must reach, or 0.
    """

    keys: Mut[U64]
    buffer: Mut[U64]
    k: int


@inline
def prune(top: TopKeys, count: Number) -> tuple[Number, Number]:
    """Keep the best k, and return the new state."""
    return top.k, select(top.keys[:count], top.k, top.buffer)


@inline
def collect(
    top: TopKeys, count: Number, threshold: Number, first_doc_id: Number, offsets: Array, scores: Array
) -> tuple[Number, Number]:
    """Take in the documents whose keys reach the threshold, and return the new state."""
    for start in range(0, len(offsets), GROUP_SIZE):
        for index in range(uint64(start), uint64(min(start + GROUP_SIZE, len(offsets)))):
            key = top.keys[uint64(count)] = make_key(scores[index], first_doc_id + offsets[index])
            count += key >= threshold
        if count > top.k + top.k // 2 or (count >= top.k and not threshold):
            count, threshold = prune(top, count)
    return count, threshold
