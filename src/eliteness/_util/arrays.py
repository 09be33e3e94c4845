"""Ragged arrays: many lists kept end to end in one array, with the offset at which each starts."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def offsets_of(sizes: Array, dtype: type = np.uint32) -> Array:
    """Return where each list starts, and then where the last one ends."""
    offsets: Array = np.zeros(len(sizes) + 1, dtype)
    np.cumsum(sizes, out=offsets[1:], dtype=dtype)
    return offsets


def ranges(starts: Array, sizes: Array) -> Array:
    """Return `range(start, start + size)` for each pair, end to end."""
    ends = sizes.cumsum(dtype=np.int64)
    return np.asarray(np.arange(ends[-1] if len(ends) else 0) + np.repeat(starts - (ends - sizes), sizes))
