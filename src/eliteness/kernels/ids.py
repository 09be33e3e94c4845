"""The ids of some results, from whichever segments have them."""

import numpy as np

from eliteness.kernels.compiler import BYTE_ARRAY, Array, Number, helper, int64, kernel, reads, scalar, together, uint64
from eliteness.kernels.held import Layout
from eliteness.kernels.keys import key_number
from eliteness.kernels.machine import load_64, prefetch, store_64
from eliteness.kernels.strings import AHEAD, PADDING, STRINGS

# The number of a segment's first document, and its ids.
IDS = Layout(together(scalar(np.int64), *STRINGS))
_read = IDS.read


@helper
def _find(segments: Number, count: Number, key: Number) -> tuple[Array, Array, Number]:
    """A segment's ids, and the place of the key's among them."""
    number, home = key_number(key), int64(0)
    while count > 1:
        half = count >> 1
        home, count = home + half * (_read(segments, home + half)[0] <= number), count - half
    first, data, bounds = _read(segments, home)
    return data, bounds, uint64(number - first)


@kernel(scalar(np.int64), scalar(np.int64), reads(np.uint64), BYTE_ARRAY)
def gather_ids(segments: Number, count: Number, keys: Array, joined: Array) -> Number:
    """Copy the ids, each with its zero byte, as far as they leave PADDING to spare. Returns their whole size."""
    size = int64(0)
    for place in range(-2 * AHEAD, len(keys)):
        # Where an id starts is one cache miss, and the id another.
        if place + 2 * AHEAD < len(keys):
            data, bounds, own = _find(segments, count, keys[uint64(place + 2 * AHEAD)])
            prefetch(bounds, own)
        if 0 <= place + AHEAD < len(keys):
            data, bounds, own = _find(segments, count, keys[uint64(place + AHEAD)])
            prefetch(data, bounds[own])
        if place >= 0:
            data, bounds, own = _find(segments, count, keys[uint64(place)])
            start, length = int64(bounds[own]), int64(bounds[own + uint64(1)] - bounds[own])
            for at in range(0, length if size + length + PADDING <= len(joined) else 0, 8):
                store_64(joined, size + at, load_64(data, start + at))
            size += length
    return size
