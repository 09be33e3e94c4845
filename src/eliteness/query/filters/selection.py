"""The documents that pass a filter."""

from functools import reduce

import numpy as np

from eliteness._util.arguments import show
from eliteness._util.arrays import Array
from eliteness._util.cancellation import checkpoint
from eliteness._util.text import first_few
from eliteness.errors import ArgumentError, NotStoredError
from eliteness.query.filters.columns import column_of
from eliteness.query.filters.conditions import ID, Group, Interval, Within, comparisons
from eliteness.storage import deleted_fields
from eliteness.storage.segment import SegmentReader
from eliteness.storage.snapshot import Snapshot
from eliteness.strings import Strings
from eliteness.values import ANYTHING, PRESENT, TEXT

_NAMES_SHOWN, _MOST_CHECKS_KEPT = 30, 1000


class Selector:
    def __init__(self, snapshot: Snapshot) -> None:
        self._leaves, self._is_stored, self._deleted_fields = (
            snapshot.leaves,
            snapshot.settings.store,
            snapshot.deleted_fields,
        )
        self._held: set[tuple[str, str]] = set()

    def select(self, condition: Group) -> list[Array]:
        """For each segment, a flag for each live document that passes, through the end of the last window."""
        masks = [_passing(leaf, condition) for leaf in self._leaves]
        for leaf, mask in zip(self._leaves, masks, strict=True):
            mask[leaf.segment.size :] = mask[leaf.deleted] = False
        return masks

    def check(self, condition: Group) -> None:
        """Refuse a field that no document has ever had, so that a misspelling is not taken for a lack of hits."""
        for field, intervals, is_range in comparisons(condition):
            if field != ID and not self._is_stored:
                raise NotStoredError(
                    f"this index was created with store=False, so only id can be filtered on, not {show(field)}"
                )
            if not self._leaves:
                continue
            if field != ID and not self._has_held(field, ANYTHING):
                shown = first_few(sorted({ID, *self.names(field)} - {field}), _NAMES_SHOWN)
                raise ArgumentError(f"no document has the field {show(field)}; there are {shown}")
            if is_range and not self._has_held(field, kind := intervals[0].kind) and self._has_held(field, PRESENT):
                raise ArgumentError(f"the field {show(field)} holds no {kind}, so it cannot be compared with one")

    def _has_held(self, field: str, kind: str) -> bool:
        if (field, kind) in self._held:
            return True
        was_deleted = kind != PRESENT and deleted_fields.includes(self._deleted_fields, field, kind)
        if (is_held := was_deleted or self.holds(field, kind)) and len(self._held) < _MOST_CHECKS_KEPT:
            self._held.add((field, kind))
        return is_held

    def holds(self, field: str, kind: str) -> bool:
        """Return whether any document has such a value, even a deleted one that its segment still keeps."""
        return any(len(column_of(leaf.segment, field).within(Interval(kind))) for leaf in self._leaves)

    def names(self, field: str) -> set[str]:
        """Some of the documents' fields, as they were seen in reading this one."""
        return set().union(*(column_of(leaf.segment, field).names for leaf in self._leaves))


def _passing(leaf: SegmentReader, condition: Group | Within) -> Array:
    segment = leaf.segment
    size = segment.windows * segment.window
    if isinstance(condition, Group):
        masks = (_passing(leaf, one) for one in condition.parts)
        combine = np.logical_and if condition.needs_all else np.logical_or
        mask: Array = reduce(combine, masks) if condition.parts else np.full(size, condition.needs_all)
        return ~mask if condition.is_negated else mask
    mask = np.zeros(size, np.bool_)
    if condition.field == ID and not condition.is_range and all(one.kind == TEXT for one in condition.intervals):
        found = segment.ids.find(Strings.pack([one.low for one in condition.intervals]))
        mask[found[found >= 0]] = True
    else:
        column = column_of(segment, condition.field)
        for interval in condition.intervals:
            checkpoint()
            mask[column.within(interval)] = True
    return mask
