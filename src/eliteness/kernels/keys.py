"""Selecting and sorting ranking keys.

A key holds a score's float32 bits, recoded to sort as an unsigned number, above the complement of a number.
So a greater key is a greater score or, among equal scores, a lower number. No two keys are equal, and none is 0.
"""

import numpy as np

from eliteness.kernels.compiler import Array, Number, float32, helper, int64, routine, uint64

DIGITS = 256
RADIX_SORT_FROM = 160
_SAMPLE = 16
_SIGN = 1 << 31


@helper
def _pack(high: Number, number: Number) -> Number:
    return uint64(np.uint32(high)) << uint64(32) | uint64(np.uint32(~number))


@helper
def make_key(score: Number, number: Number) -> Number:
    bits = int64(float32(score).view(np.int32))
    return _pack(bits ^ (bits >> 31 | _SIGN), number)


@helper
def _score_bits(key: Number) -> Number:
    high = int64(key) >> 32
    return high ^ (~high >> 31 | _SIGN)


@helper
def key_score(key: Number) -> Number:
    return np.uint32(_score_bits(key)).view(np.float32)


@helper
def as_result(key: Number) -> Number:
    """With the score as a plain float32, for Python to read."""
    return _pack(_score_bits(key), key_number(key))


@helper
def key_number(key: Number) -> Number:
    return int64(np.uint32(~key))


@helper
def copy(source: Array, target: Array) -> None:
    for position in range(len(source)):
        target[position] = source[position]


@helper
def _rank(keys: Array, key: Number) -> Number:
    greater = 0
    for other in range(len(keys)):
        greater += keys[other] > key
    return greater


@helper
def _pivot(keys: Array, k: Number, spare: Array) -> Number:
    """A key that is likely to be near the k-th greatest, judged from an evenly spread sample."""
    sample = spare[: min(len(keys), _SAMPLE)]
    for place in range(len(sample)):
        sample[place] = keys[uint64(place * len(keys) // len(sample))]
    wanted = (k - 1) * len(sample) // len(keys)
    for key in sample:
        if _rank(sample, key) == wanted:
            return key
    return sample[0]


@routine
def select(keys: Array, k: Number, spare: Array) -> Number:
    """Put the k greatest keys at the front, and return the least of them. The other keys are lost."""
    while True:
        pivot = _pivot(keys, k, spare)
        above = below = 0
        for position in range(len(keys)):
            key = keys[position]
            keys[uint64(above)] = spare[uint64(below)] = key
            above += key > pivot
            below += key < pivot
        keys[above] = pivot
        if above == k - 1:
            return pivot
        if above >= k:
            keys = keys[:above]
        else:
            keys, k = keys[above + 1 :], k - above - 1
            copy(spare[:below], keys)


@routine
def sort(keys: Array, spare: Array) -> None:
    """Sort, greatest first. `spare` has room for the keys and DIGITS more."""
    if len(keys) < RADIX_SORT_FROM:
        for key in keys:
            spare[_rank(keys, key)] = key
        copy(spare[: len(keys)], keys)
        return
    varying = uint64(0)
    for key in keys:
        varying |= key ^ keys[0]
    source, target, places = keys, spare[: len(keys)], spare[len(keys) : len(keys) + DIGITS]
    passes = 0
    for shift in range(0, 64, 8):
        if not np.uint8(varying >> uint64(shift)):
            continue
        for digit in range(DIGITS):
            places[digit] = 0
        for key in source:
            places[np.uint8(~key >> uint64(shift))] += uint64(1)
        total = uint64(0)
        for digit in range(DIGITS):
            places[digit], total = total, total + places[digit]
        for key in source:
            byte = np.uint8(~key >> uint64(shift))
            target[places[byte]] = key
            places[byte] += uint64(1)
        source, target, passes = target, source, passes + 1
    if passes & 1:
        copy(source, keys)
