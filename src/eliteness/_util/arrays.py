"""Small array operations, mostly on ragged arrays: many lists end to end, with the offset at which each starts."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def offsets_of(sizes: Array, dtype: type = np.uint32) -> Array:
    """Return where each list starts, and then where the last one ends."""
    offsets: Array = np.zeros(len(sizes) + 1, dtype)
    sizes.cumsum(out=offsets[1:], dtype=dtype)
    return offsets


def sizes_of(offsets: Array) -> Array:
    """Return the size of each list. On short arrays this is several times quicker than `np.diff`."""
    return offsets[1:] - offsets[:-1]


def is_partition(offsets: Array, total: int) -> bool:
    """Return whether some offsets divide so many items into one or more lists, of which none is empty."""
    return bool(len(offsets) > 1 and offsets[0] == 0 and offsets[-1] == total and (offsets[1:] > offsets[:-1]).all())


def ranges(starts: Array, sizes: Array) -> Array:
    """Return `range(start, start + size)` for each pair, end to end."""
    ends = sizes.cumsum(dtype=np.int64)
    return np.asarray(np.arange(ends[-1] if len(ends) else 0) + (starts - (ends - sizes)).repeat(sizes))


def owners(offsets: Array) -> Array:
    """Return the index of each item's list."""
    return np.arange(len(offsets) - 1).repeat(sizes_of(offsets))


def distinct(values: Array) -> Array:
    """Return the distinct values in order. `np.unique` is slower, and its first call imports `numpy.ma`."""
    ordered = np.sort(values, axis=None)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def sums(indexes: Array, values: Array, count: int) -> Array:
    """Return the total of the values at each index."""
    return np.bincount(indexes, values, count).astype(np.float64, copy=False)  # Of nothing, bincount gives integers.


def ratio(above: Array, below: Array) -> Array:
    """Divide, giving 0 where the divisor is not positive."""
    return np.asarray(np.divide(above, below, out=np.zeros(np.broadcast(above, below).shape), where=below > 0))
