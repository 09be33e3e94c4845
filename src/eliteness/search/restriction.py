"""A filter's documents, in the forms that the kernels take."""

from typing import TypeAlias

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness.scoring.tables import Tables
from eliteness.storage.segment import SegmentReader

Among: TypeAlias = tuple[Array, Array]
"""Documents of one segment, and for each query where its ascending run of them starts and ends."""

# If fewer than one in this many pass, it is quicker to look each up in the lists than to read the lists.
_SPARSE = 100


def for_all_queries(documents: Array, queries: int) -> Among:
    spans = np.zeros((queries, 2), np.int64)
    spans[:, 1] = len(documents)
    return documents, spans


class Restriction:
    def __init__(self, leaf: SegmentReader, passes: Array) -> None:
        self.passes, self._windows = passes, leaf.segment.windows
        is_sparse = np.count_nonzero(passes) * _SPARSE < leaf.segment.size
        self._documents = np.flatnonzero(passes).astype(np.uint32) if is_sparse else None
        self._last: tuple[Array | None, Array, Array] | None = None

    @cached_property
    def left_out(self) -> Array:
        return ~np.packbits(self.passes, bitorder="little").view(np.uint16)

    def apply(self, tables: Tables, queries: int) -> tuple[Tables, Among | None]:
        if self._documents is not None:
            return tables, for_all_queries(self._documents, queries)
        if not (last := self._last) or last[0] is not tables.caps:
            open_windows = np.asarray(self.passes.reshape(self._windows, -1).any(axis=1))
            last = self._last = tables.caps, tables.caps * self.passes.view(np.uint8), open_windows
        return tables._replace(caps=last[1], open_windows=last[2]), None
