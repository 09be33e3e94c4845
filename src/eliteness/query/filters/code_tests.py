"""A filter as tests on codes, which kernels apply to the documents that a query finds.

Making them takes microseconds, where flagging all the documents that pass takes time in proportion to the index. So
they serve a filter until it has been used a few times. A column on which narrow filters keep coming is inverted, so
that the kernels can list the documents that pass instead.
"""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from eliteness._util.arrays import Array
from eliteness.kernels.columns.codes import DocsByCode, invert
from eliteness.kernels.columns.filters import FIRST_RANGE
from eliteness.kernels.jit.packed import Packed
from eliteness.query.filters.columns import column_of
from eliteness.query.filters.conditions import ID, Group, Interval, Within
from eliteness.query.filters.intervals import codes_within
from eliteness.storage.columns.column import Column
from eliteness.storage.segment import SegmentReader

_MAX_CLAUSES = _MAX_RANGES = 16
# A comparison is narrow if it takes one value, or under one in this many.
_NARROW = 20
USES_BEFORE_INVERTING = 16


class CodeTests(Struct, frozen=True):
    words: Array
    """In the form that `eliteness.kernels.columns.filters` describes."""
    columns: list[Column]
    """The words have their addresses, so they must stay alive."""


class _Inversion:
    """One column's documents by code, once enough narrow comparisons have asked for them."""

    def __init__(self) -> None:
        self._uses = 0
        self._packed: list[Packed[DocsByCode]] = []
        """Threads may each make one, and none is dropped while a kernel may be reading it."""

    def address(self, column: Column, doc_count: int) -> int:
        self._uses += 1
        if not self._packed and self._uses > USES_BEFORE_INVERTING:
            self._uses = 0  # Other threads go on without it meanwhile.
            inverted = DocsByCode(np.empty(len(column.codes), np.uint32), np.zeros(column.value_count + 3, np.uint32))
            invert(column.by_document, doc_count, inverted)
            self._packed.append(Packed(DocsByCode, [inverted]))
        return self._packed[0].address if self._packed else 0


_inversions: WeakKeyDictionary[Column, _Inversion] = WeakKeyDictionary()


class CompiledFilter:
    """Comparisons that must all hold, or fail if they are negated, with their columns in each segment."""

    def __init__(self, leaves: Sequence[SegmentReader], clauses: list[tuple[Within, bool]]) -> None:
        self._columns: list[Column] = []
        self._by_segment: list[list[tuple[Column, _Inversion, int, tuple[Interval, ...], bool]]] = []
        for leaf in leaves:
            self._by_segment.append(found := [])
            for comparison, is_negated in clauses:
                self._columns.append(column := column_of(leaf.segment, comparison.field))
                inversion = _inversions.get(column) or _inversions.setdefault(column, _Inversion())
                found.append((column, inversion, leaf.segment.size, comparison.intervals, is_negated))

    def tests(self, bounds: dict[Any, Any] | None = None) -> CodeTests | None:
        """Return None if a comparison has many ranges of codes. Any `bounds` replace the intervals' own."""
        words = [len(self._by_segment) + 1] * (len(self._by_segment) + 1)
        for ordinal, clauses in enumerate(self._by_segment, 1):
            for column, inversion, doc_count, intervals, is_negated in clauses:
                codes: list[int] = []
                width = 0
                for each in intervals:
                    interval = replace(each, low=bounds.get(each.low), high=bounds.get(each.high)) if bounds else each
                    for first, end in codes_within(column, interval):
                        codes += first, end
                        width += end - first
                if len(codes) > 2 * _MAX_RANGES:
                    return None
                is_narrow = not is_negated and (width <= 1 or width * _NARROW < column.value_count)
                inverted = inversion.address(column, doc_count) if is_narrow else 0
                words += column.packed.address, inverted, is_negated, FIRST_RANGE + len(codes), *codes
            words[ordinal] = len(words)
        return CodeTests(np.array(words, np.int64), self._columns)


def compile_filter(leaves: Sequence[SegmentReader], condition: Group) -> CompiledFilter | None:
    """Return None unless the filter is a conjunction of a few comparisons."""
    clauses: list[tuple[Within, bool]] = []
    is_simple = _add_clauses(condition, False, clauses) and len(clauses) <= _MAX_CLAUSES
    return CompiledFilter(leaves, clauses) if is_simple else None


def _add_clauses(condition: Group | Within, is_negated: bool, clauses: list[tuple[Within, bool]]) -> bool:
    """Append the comparisons that must all hold, or all fail if they are negated. Returns whether that is possible."""
    if isinstance(condition, Within):
        clauses.append((condition, is_negated))
        intervals = condition.intervals
        is_scan = condition.is_range and (intervals[0].substring is not None or intervals[0].pattern is not None)
        return condition.field != ID and len(intervals) <= _MAX_RANGES and not is_scan
    is_negated ^= condition.is_negated
    if len(condition.clauses) != 1 and condition.needs_all == is_negated:
        return False
    for clause in condition.clauses:  # noqa: SIM110 (a loop is quicker)
        if not _add_clauses(clause, is_negated, clauses):
            return False
    return True
