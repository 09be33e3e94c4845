"""The documents that pass a filter."""

from functools import reduce

import numpy as np

from eliteness.arguments import show
from eliteness.cancellation import checkpoint
from eliteness.errors import ArgumentError, NotStoredError
from eliteness.filters.columns import column_of
from eliteness.filters.conditions import ID, Group, Interval, Within, comparisons
from eliteness.kernels.compiler import Array
from eliteness.storage import deleted_fields
from eliteness.storage.segment import LiveSegment
from eliteness.storage.state import State
from eliteness.strings import Strings
from eliteness.text import first_few
from eliteness.values import ANYTHING, PRESENT, TEXT

_NAMES_SHOWN, _MOST_CHECKS_KEPT = 30, 1000


class Selector:
    def __init__(self, state: State) -> None:
        self._parts, self._is_stored, self._deleted_fields = state.parts, state.settings.store, state.deleted_fields
        self._held: set[tuple[str, str]] = set()

    def select(self, condition: Group) -> list[Array]:
        """For each segment, a flag for each live document that passes, through the end of the last window."""
        masks = [_passing(part, condition) for part in self._parts]
        for part, mask in zip(self._parts, masks, strict=True):
            mask[part.segment.size :] = mask[part.deleted] = False
        return masks

    def check(self, condition: Group) -> None:
        """Refuse a field that no document has ever had, so that a misspelling is not taken for a lack of hits."""
        for field, intervals, is_range in comparisons(condition):
            if field != ID and not self._is_stored:
                raise NotStoredError(
                    f"this index was created with store=False, so only id can be filtered on, not {show(field)}"
                )
            if not self._parts:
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
        return any(len(column_of(part.segment, field).within(Interval(kind))) for part in self._parts)

    def names(self, field: str) -> set[str]:
        """Some of the documents' fields, as they were seen in reading this one."""
        return set().union(*(column_of(part.segment, field).names for part in self._parts))


def _passing(part: LiveSegment, condition: Group | Within) -> Array:
    segment = part.segment
    size = segment.windows * segment.window
    if isinstance(condition, Group):
        masks = (_passing(part, one) for one in condition.parts)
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
