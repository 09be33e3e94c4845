"""The best documents so far: an unordered pool of keys, cut back to k when it has half as many again."""

from typing import NamedTuple

from eliteness.kernels.compiler import Array, Number, helper, uint64
from eliteness.kernels.keys import make_key, select

# Keys enter in groups of at most this many, between checks on whether the pool is full.
STEP = 128


class Pool(NamedTuple):
    """Both arrays have room for 2k + STEP keys."""

    keys: Array
    spare: Array
    k: int


@helper
def trim(pool: Pool, found: Number) -> tuple[Number, Number]:
    """The new (found, floor)."""
    return pool.k, select(pool.keys[:found], pool.k, pool.spare)


@helper
def admit(
    pool: Pool, found: Number, floor: Number, first_document: Number, offsets: Array, scores: Array
) -> tuple[Number, Number]:
    """Take in the documents whose keys reach the floor. Returns the new (found, floor)."""
    for start in range(0, len(offsets), STEP):
        for place in range(uint64(start), uint64(min(start + STEP, len(offsets)))):
            key = pool.keys[uint64(found)] = make_key(scores[place], first_document + offsets[place])
            found += key >= floor
        if found > pool.k + pool.k // 2 or (found >= pool.k and not floor):
            found, floor = trim(pool, found)
    return found, floor
