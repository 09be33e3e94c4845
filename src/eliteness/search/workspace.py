"""The arrays that the search kernels work in. Each thread keeps a small set, so a query allocates little."""

import threading
from typing import NamedTuple

import numpy as np

from eliteness.kernels import pool
from eliteness.kernels.compiler import Array
from eliteness.kernels.keys import DIGITS
from eliteness.kernels.postings import MAX_WINDOW
from eliteness.kernels.window import BLOCK

_CACHE_LINE = 64


class Needs(NamedTuple):
    tokens: int
    """In the whole batch, counting the end of each query."""
    terms: int
    """In the longest query."""
    results: int
    """For one query."""
    windows: int


_KEPT = Needs(tokens=1024, terms=128, results=2048, windows=64)


def _aligned_zeros(count: int, dtype: type) -> Array:
    """Vector loads that straddle two cache lines are slow."""
    spare: Array = np.zeros(count + _CACHE_LINE, dtype)
    skip = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    return spare[skip : skip + count]


class Workspace:
    def __init__(self, needs: Needs, window: tuple[Array, ...]) -> None:
        tokens, terms, results, windows = needs
        keys = np.empty((3, max(2 * results + pool.STEP, 2 * terms, windows + 1) + DIGITS), np.uint64)
        self.planning = np.zeros(tokens, np.int64), keys[0]
        self.plan = np.empty(tokens, np.int64), np.empty(tokens, np.float32), np.empty(2 * tokens, np.uint64)
        runs, ceilings = np.empty((windows + 1, terms, 3), np.int64), np.empty(terms, np.float32)
        self.ranking = *window, runs, ceilings, np.empty((2 * terms + 1, 2), np.float32), keys


class _Kept(threading.local):
    def __init__(self) -> None:
        # The fields of `kernels.window.Scratch`.
        dtypes = np.float32, np.float64, np.uint16, np.uint16, np.float32, np.uint8
        self.window = tuple(_aligned_zeros(MAX_WINDOW + BLOCK, dtype) for dtype in dtypes)
        self.workspace = Workspace(_KEPT, self.window)


_kept = _Kept()


def workspace_for(tokens: int, terms: int, results: int, windows: int) -> Workspace:
    if tokens <= _KEPT.tokens and terms <= _KEPT.terms and results <= _KEPT.results and windows <= _KEPT.windows:
        return _kept.workspace
    return Workspace(Needs(tokens, terms, results, windows), _kept.window)
