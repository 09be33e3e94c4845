"""Selecting and sorting ranking keys.

A key holds a score's float32 bits above the complement of a number. Scores are not negative, so a
greater key is a greater score or, among equal scores, a lower number. No two keys are equal.
"""

import numpy as np
from numpy import uint64

from eliteness.kernels.compiler import Array, Number, helper, routine

DIGITS = 256
RADIX_SORT_FROM = 64


@helper
def make_key(score: Number, number: Number) -> Number:
    return uint64(np.float32(score).view(np.uint32)) << uint64(32) | uint64(np.uint32(~number))


@helper
def key_score(key: Number) -> Number:
    return np.uint32(key >> uint64(32)).view(np.float32)


@helper
def key_number(key: Number) -> Number:
    return np.int64(np.uint32(~key))


@helper
def copy(source: Array, target: Array) -> None:
    for position in range(len(source)):
        target[position] = source[position]


@routine
def select(keys: Array, k: Number) -> Number:
    """Move the k greatest keys to the front, and return the least of them."""
    low, high = 0, len(keys) - 1
    state = uint64(len(keys))
    while low < high:
        # The median of three scattered keys: ordered input is common, and must not be the worst case.
        state = state * uint64(6364136223846793005) + uint64(1442695040888963407)
        chosen = low + np.int64((state >> uint64(32)) * uint64(high - low) >> uint64(32))
        if (keys[low] < keys[chosen]) != (keys[low] < keys[high]):
            chosen = low
        elif (keys[high] < keys[chosen]) != (keys[high] < keys[low]):
            chosen = high
        pivot = keys[chosen]
        keys[chosen] = keys[high]
        split = low
        for position in range(low, high):
            key = keys[uint64(position)]
            keys[uint64(position)] = keys[uint64(split)]
            keys[uint64(split)] = key
            split += key > pivot
        keys[high] = keys[split]
        keys[split] = pivot
        if split >= k - 1:
            high = split - 1
        if split <= k - 1:
            low = split + 1
    return keys[k - 1]


@routine
def sort(keys: Array, spare: Array) -> None:
    """Sort, greatest first. `spare` has room for the keys and DIGITS more."""
    if len(keys) < RADIX_SORT_FROM:
        for key in keys:
            place = 0
            for other in range(len(keys)):
                place += keys[other] > key
            spare[place] = key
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
