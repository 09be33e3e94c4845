"""The arrays that the shortcut works in, and its table of words. One thread has a room at a time."""

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels import front
from eliteness.kernels.shortcut import ROOM
from eliteness.search.workspace import USUAL_RESULTS, USUAL_WINDOWS, Workspace, new_scratch
from eliteness.strings import SEED, decode

MOST_BYTES, MOST_QUERIES = 2**16, 1024
# With names that are split, a text can have nearly two words for each byte.
_MOST_WORDS = 2 * MOST_BYTES + MOST_QUERIES
_WORDS_KEPT, _BYTES_KEPT, _RECENT = 2**16, 2**20, 2**14
# Not a power of two, so that the windows' rows do not compete for the same lines of the cache.
_MOST_TERMS_IN_QUERY = 500


def _zeros(dtype: type, *shape: int) -> Array:
    """Pages that are never written cost nothing."""
    return np.zeros(shape, dtype)


def _numbering() -> tuple[Array, Array, Array, np.uint32, Array]:
    strings = _zeros(np.uint8, _BYTES_KEPT), _zeros(np.uint32, _WORDS_KEPT)
    return *strings, _zeros(np.uint32, 2 * _WORDS_KEPT), np.uint32(SEED), _zeros(np.uint64, _RECENT)


class Room:
    def __init__(self) -> None:
        words, counts, room = _numbering(), _zeros(np.int64, 3), _MOST_WORDS
        table = words, _numbering(), _zeros(np.uint32, _WORDS_KEPT), counts
        texts = _zeros(np.uint8, 2 * MOST_BYTES), _zeros(np.uint32, MOST_QUERIES + 1)
        found = _zeros(np.uint8, 2 * MOST_BYTES), _zeros(np.uint32, room, 2), _zeros(np.uint32, MOST_QUERIES + 1)
        scan = *texts, *found, _zeros(np.uint32, room, 2), _zeros(np.uint32, room)
        by_term = (_zeros(np.uint32, _WORDS_KEPT) for _ in range(3))
        distinct = _zeros(np.uint8, _BYTES_KEPT), *by_term, _zeros(np.int64, room)
        self.frequencies, self.queries = _zeros(np.float64, _WORDS_KEPT), _zeros(np.int64, MOST_QUERIES + 1, 4)
        terms = self.frequencies, _zeros(np.float64, _WORDS_KEPT), _zeros(np.int64, room, 2)
        work = Workspace(room, _MOST_TERMS_IN_QUERY, USUAL_RESULTS, USUAL_WINDOWS, new_scratch())
        self._held = ROOM.hold([(table, scan, distinct, *terms, self.queries, work.planning, work.plan, work.ranking)])
        self.address = self._held.address
        self._words, self._bounds, self._counts = words[0].data, words[1].data, counts.data

    def new_words(self) -> list[str]:
        bounds, counts = self._bounds, self._counts
        return decode(self._words[bounds[counts[front.KNOWN]] : bounds[counts[front.WORDS]] - 1]).split("\0")

    def dfs(self) -> Array:
        """Of the terms that need weights."""
        return np.maximum(self.frequencies[: (self.frequencies < 0).argmax()], 1).astype(np.int64)
