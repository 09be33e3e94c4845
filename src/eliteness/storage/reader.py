"""Between a document's number in the whole index and its id, length and content."""

from bisect import bisect_right
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from eliteness._util.arguments import show
from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness.analysis.analyzer import Analyzer
from eliteness.documents import field_names
from eliteness.errors import NotFoundError, NotStoredError
from eliteness.kernels.ids import IDS, gather_ids
from eliteness.kernels.strings import PADDING
from eliteness.storage.segment import Segment, SegmentReader
from eliteness.storage.snapshot import Snapshot
from eliteness.strings import Strings, decode_packed

_USUAL_ID_BYTES = 48
# More would be no quicker to find in memory than to make anew.
_MOST_IDS_KEPT = 2**15


class IndexReader:
    """Documents are numbered through the segments, in the order in which they were added."""

    def __init__(self, snapshot: Snapshot) -> None:
        settings = snapshot.settings
        self._snapshot = snapshot
        self.fields = settings.keys()
        self.field_names = field_names(settings.fields)
        self.is_stored = settings.store
        self._leaves = snapshot.leaves
        self._segments = [leaf.segment for leaf in snapshot.leaves]
        *self.firsts, self._size = accumulate((segment.size for segment in self._segments), initial=0)
        self._ids_read = 0
        self._ids_backward: Array | None = None

    @cached_property
    def analyzer(self) -> Analyzer:
        return self._snapshot.analyzer()

    def ids(self, numbers: Array) -> list[str]:
        return self.ids_of_keys(~numbers.astype(np.uint64))

    def ids_of_keys(self, keys: Array) -> list[str]:
        """Of results, as a contiguous array."""
        if self._ids_backward is not None:  # A key ends in its number's complement, which counts from the end.
            return self._ids_backward.take(keys.astype(np.int32)).tolist()  # type: ignore[no-any-return]
        self._ids_read += len(keys)
        if self._size <= min(self._ids_read, _MOST_IDS_KEPT):  # Keeping all then costs no more than has been spent.
            self._ids_backward = np.array(self._unpack_ids(~np.arange(self._size, dtype=np.uint64))[::-1], object)
        return self._unpack_ids(keys)

    def _unpack_ids(self, keys: Array) -> list[str]:
        if not len(keys):
            return []
        gather, joined = self._gather_ids, bytearray(_USUAL_ID_BYTES * len(keys))
        if (size := gather(keys, joined)) + PADDING > len(joined):
            gather(keys, joined := bytearray(size + PADDING))
        del joined[size - 1 :]
        if len(ids := decode_packed(joined).split("\0")) == len(keys):
            return ids
        # Some id holds a zero of its own.
        return [segment.id_strings.get(own) for segment, own in map(self.locate, (~keys.astype(np.uint32)).tolist())]

    @cached_property
    def _gather_ids(self) -> Callable[[Array, bytearray], int]:
        held = IDS.hold([(first, *leaf.id_strings) for first, leaf in zip(self.firsts, self._segments, strict=True)])
        gather = partial(gather_ids.unchecked, held.address, len(self._segments))
        vars(gather)["held"] = held  # It must live as long.
        return gather

    def find(self, ids: list[str]) -> Array:
        """The number of each id's live document, or -1."""
        wanted, numbers = Strings.pack(ids), np.full(len(ids), -1)
        for leaf, first in zip(self._leaves, self.firsts, strict=True):
            own = leaf.find(wanted).astype(np.int64)
            numbers = np.where(own >= 0, first + own, numbers)
        return numbers

    def require(self, ids: list[str]) -> Array:
        numbers = self.find(ids)
        if (numbers < 0).any():
            raise NotFoundError(f"no document has the id {show(ids[numbers.argmin()])}")
        return numbers

    def by_segment(self, numbers: Array) -> list[Array]:
        """Ascending numbers, as each segment's own."""
        groups = np.split(numbers, numbers.searchsorted(self.firsts))[1:]
        return [group - first for group, first in zip(groups, self.firsts, strict=True)]

    def lengths(self, numbers: Array) -> Array:
        return self._from_each(numbers, np.uint32, SegmentReader.lengths)

    def _from_each(self, numbers: Array, dtype: type, read: Callable[[SegmentReader, Array], Array]) -> Array:
        """What the documents' segments give for them, in their order."""
        homes = self.homes_of(numbers)
        values: Array = np.empty(len(numbers), dtype)
        for home in np.flatnonzero(np.bincount(homes)).tolist():
            values[homes == home] = read(self._leaves[home], numbers[homes == home] - self.firsts[home])
        return values

    def homes_of(self, numbers: Array) -> Array:
        return np.asarray(np.searchsorted(self.firsts, numbers, "right") - 1)

    def home_of(self, number: int) -> tuple[int, int]:
        """Which segment has the document, and under what number."""
        home = bisect_right(self.firsts, number) - 1
        return home, number - self.firsts[home]

    def locate(self, number: int) -> tuple[Segment, int]:
        home, own = self.home_of(number)
        return self._segments[home], own

    def norms(self, numbers: Array) -> Array:
        return self._from_each(numbers, np.float64, lambda leaf, own: leaf.segment.norms[own])

    def require_stored(self, feature: str = "") -> None:
        if not self.is_stored:
            needed = f"{feature} need the documents, and " if feature else ""
            raise NotStoredError(f"{needed}this index keeps no documents, because it was created with store=False")

    def documents(self, numbers: Array) -> list[dict[str, Any]]:
        self.require_stored()
        return list(map(self.document, numbers.tolist()))

    def document(self, number: int) -> dict[str, Any]:
        self.require_stored()
        segment, own = self.locate(number)
        return segment.stored.get(own)

    def searched_text(self, number: int) -> str:
        return self.fields.read(self.document(number))[1]
