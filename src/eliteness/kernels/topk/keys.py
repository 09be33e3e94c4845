"""Selecting and sorting ranking keys.

A key holds a score's float32 bits, recoded to sort as an unsigned number, above the complement of an id.
So a greater key is a greater score or, among equal scores, a lower id. No two keys are equal, and none is 0.
A threshold is a key that others must reach. A finished key is turned into a hit, whose score is a plain float32.
"""

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel, subroutine
from eliteness.kernels.jit.types import U64, Array, Mut, Number, float32, int64, uint64

RADIX = 256
_RADIX_SORT_FROM = 160
_SAMPLE = 16
_SIGN = 1 << 31


@inline
def _pack(high: Number, id_: Number) -> Number:
    return uint64(np.uint32(high)) << uint64(32) | uint64(np.uint32(~id_))


@inline
def make_key(score: Number, id_: Number) -> Number:
    bits = int64(float32(score).view(np.int32))
    return _pack(bits ^ (bits >> 31 | _SIGN), id_)


@inline
def _score_bits(key: Number) -> Number:
    high = int64(key) >> 32
    return high ^ (~high >> 31 | _SIGN)


@inline
def key_score(key: Number) -> Number:
    return np.uint32(_score_bits(key)).view(np.float32)


@inline
def key_to_hit(key: Number) -> Number:
    """Return the key with its score as a plain float32, for Python to read."""
    return _pack(_score_bits(key), key_id(key))


@inline
def hit_to_key(hit: Number) -> Number:
    return make_key(np.uint32(hit >> uint64(32)).view(np.float32), key_id(hit))


@inline
def key_id(key: Number) -> Number:
    return int64(np.uint32(~key))


@inline
def copy(source: Array, target: Array) -> None:
    for position in range(len(source)):
        target[position] = source[position]


@inline
def _rank(keys: Array, key: Number) -> Number:
    greater = 0
    for other in range(len(keys)):
        greater += keys[other] > key
    return greater


@inline
def _pivot(keys: Array, k: Number, buffer: Array) -> Number:
    """Return a key that is likely to be near the k-th greatest, judged from an evenly spread sample."""
    sample = buffer[: min(len(keys), _SAMPLE)]
    for index in range(len(sample)):
        sample[index] = keys[uint64(index * len(keys) // len(sample))]
    rank = (k - 1) * len(sample) // len(keys)
    for key in sample:
        if _rank(sample, key) == rank:
            return key
    return sample[0]


@subroutine
def select(keys: Array, k: Number, buffer: Array) -> Number:
    """Put the k greatest keys at the front, and return the least of them. The other keys are lost."""
    while True:
        pivot = _pivot(keys, k, buffer)
        above = below = 0
        for position in range(len(keys)):
            key = keys[position]
            keys[uint64(above)] = buffer[uint64(below)] = key
            above += key > pivot
            below += key < pivot
        keys[above] = pivot
        if above == k - 1:
            return pivot
        if above >= k:
            keys = keys[:above]
        else:
            keys, k = keys[above + 1 :], k - above - 1
            copy(buffer[:below], keys)


@subroutine
def sort(keys: Array, buffer: Array) -> None:
    """Sort, greatest first. The buffer must hold the keys and RADIX more."""
    if len(keys) < _RADIX_SORT_FROM:
        for key in keys:
            buffer[_rank(keys, key)] = key
        copy(buffer[: len(keys)], keys)
    else:
        _radix_sort(keys, buffer)


@kernel
def _radix_sort(keys: Mut[U64], buffer: Mut[U64]) -> None:
    varying, has_ids_in_order = uint64(0), True
    for index in range(1, len(keys)):
        varying |= keys[uint64(index)] ^ keys[0]
        has_ids_in_order &= key_id(keys[uint64(index)]) > key_id(keys[uint64(index - 1)])
    source, target, starts = keys, buffer[: len(keys)], buffer[len(keys) : len(keys) + RADIX]
    passes = 0
    for shift in range(32 * has_ids_in_order, 64, 8):  # Each pass is stable, so ids that are in order need none.
        if not np.uint8(varying >> uint64(shift)):
            continue
        for digit in range(RADIX):
            starts[digit] = 0
        for key in source:
            starts[np.uint8(~key >> uint64(shift))] += uint64(1)
        total = uint64(0)
        for digit in range(RADIX):
            starts[digit], total = total, total + starts[digit]
        for key in source:
            byte = np.uint8(~key >> uint64(shift))
            target[starts[byte]] = key
            starts[byte] += uint64(1)
        source, target, passes = target, source, passes + 1
    if passes & 1:
        copy(source, keys)
