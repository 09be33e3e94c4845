"""The documents that pass a filter."""

from functools import lru_cache, reduce
from typing import Protocol

import numpy as np
from msgspec.structs import astuple

from eliteness._util.arguments import show
from eliteness._util.arrays import Array
from eliteness._util.cancellation import checkpoint
from eliteness._util.text import first_few
from eliteness.errors import ArgumentError, NotStoredError
from eliteness.query.filters.columns import column_of
from eliteness.query.filters.conditions import ID, MAX_FIELD_CHARACTERS, Group, Within, comparisons
from eliteness.query.filters.intervals import codes_within
from eliteness.storage import deleted_fields
from eliteness.storage.segment import SegmentReader
from eliteness.storage.snapshot import Snapshot
from eliteness.strings import Strings
from eliteness.values import ANYTHING, PRESENT, TEXT

_NAMES_SHOWN, _CHECKS_KEPT = 30, 1000


class FieldSource(Protocol):
    """What the stored documents of a whole index say of their fields."""

    def has_field(self, field: str, kind: str) -> bool:
        """Return whether any document has a value of that kind there, even a deleted one that is still stored."""

    def field_names(self, field: str) -> set[str]:
        """Return some of the documents' fields, as they were seen in reading this one."""


class FilterChecker:
    """Refuses a field that no document has ever had, so that a misspelling is not taken for a lack of hits."""

    def __init__(self, snapshot: Snapshot, source: FieldSource) -> None:
        self._snapshot, self._source, self.has_field = snapshot, source, lru_cache(_CHECKS_KEPT)(source.has_field)
        self._passed: set[tuple[str, str | None]] = set()

    def check(self, condition: Group) -> Group:
        """Return the condition, or raise."""
        for comparison in comparisons(condition):
            field, kind = comparison.field, comparison.intervals[0].kind if comparison.is_range else None
            if (field, kind) not in self._passed:
                self._check_exists(field, "filtered on")
                if kind:
                    self.check_kind(field, kind, "compared with one")
                self._passed = {*self._passed, (field, kind)} if len(self._passed) < _CHECKS_KEPT else set()
        return condition

    def check_field(self, option: str, field: object) -> str:
        """Return the field that an option such as `sort` names, or raise."""
        if not isinstance(field, str) or not 0 < len(field) <= MAX_FIELD_CHARACTERS:
            raise ArgumentError(
                f"{option} needs the name of a field, of up to {MAX_FIELD_CHARACTERS:,} characters, not {show(field)}"
            )
        self._check_exists(field, f"used in {option}")
        return field

    def _check_exists(self, field: str, use: str) -> None:
        if field != ID and not self._snapshot.settings.store:
            raise NotStoredError(f"this index was created with store=False, so only id can be {use}, not {show(field)}")
        if self._snapshot.leaves and field != ID and not self.has_had(field, ANYTHING):
            shown = first_few(sorted({ID, *self._source.field_names(field)} - {field}), _NAMES_SHOWN)
            raise ArgumentError(f"no document has the field {show(field)}; there are {shown}")

    def check_kind(self, field: str, kind: str, use: str) -> None:
        if self._snapshot.leaves and not self.has_had(field, kind) and self.has_field(field, PRESENT):
            raise ArgumentError(f"the field {show(field)} holds no {kind}, so it cannot be {use}")

    def has_had(self, field: str, kind: str) -> bool:
        return deleted_fields.includes(self._snapshot.deleted_fields, field, kind) or self.has_field(field, kind)


def select(leaf: SegmentReader, condition: Group) -> Array:
    """Return a flag for each live document that passes, through the end of the last window."""
    mask = _passing(leaf, condition)
    mask[leaf.segment.size :] = mask[leaf.deleted] = False
    return mask


def _passing(leaf: SegmentReader, condition: Group | Within) -> Array:
    segment = leaf.segment
    size = segment.padded_size
    if isinstance(condition, Group):
        masks = (_passing(leaf, clause) for clause in condition.clauses)
        combine = np.logical_and if condition.needs_all else np.logical_or
        mask: Array = reduce(combine, masks) if condition.clauses else np.full(size, condition.needs_all)
        return ~mask if condition.is_negated else mask
    mask = np.zeros(size, np.bool_)
    field, intervals, is_range = astuple(condition)
    if field == ID and not is_range and all(interval.kind == TEXT for interval in intervals):
        found = segment.ids.find(Strings.pack([interval.low for interval in intervals]))
        mask[found[found >= 0]] = True
    else:
        column = column_of(segment, field)
        ranges = []
        for interval in intervals:
            checkpoint()
            ranges += codes_within(column, interval)
        column.mark(ranges, mask)
    return mask
