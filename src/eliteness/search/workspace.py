"""The arrays that the search kernels work in. Each thread keeps a small set, so a query allocates little."""

import threading

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels import pool
from eliteness.kernels.keys import DIGITS
from eliteness.kernels.lists import RUN_COLUMNS
from eliteness.kernels.postings import MAX_WINDOW
from eliteness.kernels.window import BLOCK, Scratch

_CACHE_LINE = 64
# The kept set serves a batch of this many tokens, a query of this many terms and results, and any segment
# of this many windows. Anything larger gets arrays of its own.
_TOKENS, _TERMS, USUAL_RESULTS, USUAL_WINDOWS = 1024, 128, 2048, 64


def _aligned_zeros(count: int, dtype: type) -> Array:
    """Vector loads that straddle two cache lines are slow."""
    spare: Array = np.zeros(count + _CACHE_LINE, dtype)
    skip = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    return spare[skip : skip + count]


def new_scratch() -> Scratch:
    dtypes = np.float32, np.float64, np.uint16, np.uint16, np.float32, np.uint8, np.uint8
    return Scratch(*(_aligned_zeros(MAX_WINDOW + BLOCK, dtype) for dtype in dtypes))


class Workspace:
    def __init__(self, tokens: int, terms: int, results: int, windows: int, window: Scratch) -> None:
        keys = np.empty((3, max(2 * results + pool.STEP, 2 * terms, windows) + DIGITS), np.uint64)
        self.planning = np.zeros((2, tokens)), keys[0]
        weights, masses = np.empty((2, tokens), np.float32)
        self.plan = np.empty(tokens, np.int64), weights, masses, np.empty(2 * tokens, np.uint64)
        runs, by_list = np.empty((windows, terms, RUN_COLUMNS), np.int64), np.empty((2, 2 * terms), np.float32)
        self.ranking = *window, runs, by_list, np.empty((2 * terms + 1, 2), np.float32), keys


class _Kept(threading.local):
    def __init__(self) -> None:
        self.window = new_scratch()
        self.workspace = Workspace(_TOKENS, _TERMS, USUAL_RESULTS, USUAL_WINDOWS, self.window)


_kept = _Kept()


def workspace_for(tokens: int, terms: int, results: int, windows: int) -> Workspace:
    if tokens <= _TOKENS and terms <= _TERMS and results <= USUAL_RESULTS and windows <= USUAL_WINDOWS:
        return _kept.workspace
    return Workspace(tokens, terms, results, windows, _kept.window)
