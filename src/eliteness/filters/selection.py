"""The documents that pass a filter."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from eliteness.arguments import show
from eliteness.errors import ArgumentError, NotStoredError
from eliteness.filters.columns import column_of
from eliteness.filters.conditions import ID, Group, Interval, Within
from eliteness.filters.values import ANYTHING, PRESENT, TEXT
from eliteness.kernels.compiler import Array
from eliteness.storage.segment import LiveSegment
from eliteness.strings import Strings

_NAMES_SHOWN = 30


class Selector:
    def __init__(self, parts: Sequence[LiveSegment], is_stored: bool) -> None:
        self._parts, self._is_stored = parts, is_stored
        self._held: set[tuple[str, str]] = set()

    def select(self, condition: Group) -> list[Array]:
        """For each segment, a flag for each live document that passes, through the end of the last window."""
        masks = [_passing(part, condition) for part in self._parts]
        for part, mask in zip(self._parts, masks, strict=True):
            mask[part.segment.size :] = mask[part.deleted] = False
        return masks

    def check(self, condition: Group | Within) -> None:
        """A misspelt field must not look like a filter that nothing passes."""
        if isinstance(condition, Group):
            for part in condition.parts:
                self.check(part)
            return
        field = condition.field
        if field != ID and not self._is_stored:
            raise NotStoredError(
                f"this index was created with store=False, so only id can be filtered on, not {show(field)}"
            )
        if self._parts and field != ID and not self._holds(field, ANYTHING):
            names = sorted({ID, *self.names(field)} - {field})
            shown = ", ".join(names[:_NAMES_SHOWN]) + ", ..." * (len(names) > _NAMES_SHOWN)
            raise ArgumentError(f"no document has the field {show(field)}; there are {shown}")
        kind = condition.intervals[0].kind if condition.is_range else None
        if kind and not self._holds(field, kind) and self._holds(field, PRESENT):
            raise ArgumentError(f"the field {show(field)} holds no {kind}, so it cannot be compared with one")

    def _holds(self, field: str, kind: str) -> bool:
        if (field, kind) not in self._held and self.holds(field, kind):
            self._held.add((field, kind))
        return (field, kind) in self._held

    def holds(self, field: str, kind: str) -> bool:
        """Whether any live document does."""
        found = ((part, column_of(part.segment, field).within(Interval(kind))) for part in self._parts)
        return any(part.is_live(documents).any() for part, documents in found)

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
            mask[column.within(interval)] = True
    return mask
