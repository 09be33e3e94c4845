"""A filter as tests on codes, which kernels apply to the documents that a query finds.

Making them takes microseconds, where flagging all the documents that pass takes time in proportion to the index. So
they serve a filter until it has been used a few times. A column on which narrow filters keep coming is inverted, so
that the kernels can list the documents that pass instead.
"""

import struct
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from eliteness._util.arrays import Array
from eliteness.kernels.columns.codes import DocsByCode, invert
from eliteness.kernels.columns.filters import FIRST_RANGE
from eliteness.kernels.columns.ranges import OPEN, NumberRange, fill_ranges, is_narrow
from eliteness.kernels.jit.packed import Packed
from eliteness.query.filters.columns import column_of
from eliteness.query.filters.conditions import ID, Group, Interval, Within
from eliteness.query.filters.intervals import codes_within
from eliteness.storage.columns.column import Column
from eliteness.storage.segment import Segment, SegmentReader
from eliteness.values import NUMBER

_MAX_CLAUSES = _MAX_RANGES = 16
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

    @property
    def known_address(self) -> int:
        return self._packed[0].address if self._packed else 0

    def address(self, column: Column, doc_count: int) -> int:
        """Count a use, and return the address, or 0 if the uses are still too few."""
        self._uses += 1
        if not self._packed and self._uses > USES_BEFORE_INVERTING:
            self._uses = 0  # Other threads go on without it meanwhile.
            inverted = DocsByCode(np.empty(len(column.codes), np.uint32), np.zeros(column.value_count + 3, np.uint32))
            invert(column.by_document, doc_count, inverted)
            self._packed.append(Packed(DocsByCode, [inverted]))
        return self.known_address


_inversions: WeakKeyDictionary[Column, _Inversion] = WeakKeyDictionary()


class _Clause(NamedTuple):
    column: Column
    inversion: _Inversion
    doc_count: int
    intervals: tuple[Interval, ...]
    is_negated: bool


class CompiledFilter:
    """Comparisons that must all hold, or fail if they are negated, with their columns in each segment.

    With any `placeholders`, each bound is one of those, and stands for the operand at the same position.
    """

    def __init__(self, by_segment: list[list[_Clause]], placeholders: Sequence[Any]) -> None:
        self._by_segment, self._placeholders = by_segment, placeholders
        self._columns = [clause.column for clauses in by_segment for clause in clauses]

    def tests(self, operands: Sequence[Any] = ()) -> CodeTests | None:
        """Return None if a comparison has many ranges of codes."""
        words = [len(self._by_segment) + 1] * (len(self._by_segment) + 1)
        bounds = dict(zip(self._placeholders, operands, strict=False))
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
                wants_inversion = not is_negated and is_narrow.native(width, column.value_count)
                inverted = inversion.address(column, doc_count) if wants_inversion else 0
                words += column.packed.address, inverted, is_negated, FIRST_RANGE + len(codes), *codes
            words[ordinal] = len(words)
        return CodeTests(np.array(words, np.int64), self._columns)


class _NumberFilter(CompiledFilter):
    """Each clause is one range of exact numbers, so its tests always have the same layout, and a kernel fills them."""

    def __init__(self, by_segment: list[list[_Clause]], placeholders: Sequence[Any]) -> None:
        super().__init__(by_segment, placeholders)
        self._words, starts = self._blank_tests()
        ranges = []
        for (column, _, _, (interval,), _), start in zip(chain(*by_segment), starts, strict=True):
            bounds, numbers = (interval.low, interval.high), np.asarray(column.exact_numbers)
            low, high = (OPEN if bound is None else placeholders.index(bound) for bound in bounds)
            excludes = interval.excludes_low, interval.excludes_high
            ranges.append(NumberRange(numbers, column.value_count, start, low, high, *excludes))
        self._ranges, self._pack = Packed(NumberRange, ranges), struct.Struct(f"{len(placeholders)}d").pack

    def _blank_tests(self) -> tuple[Array, list[int]]:
        """Return the tests with empty ranges, and where each clause starts."""
        words, starts = [len(self._by_segment) + 1] * (len(self._by_segment) + 1), []
        for ordinal, clauses in enumerate(self._by_segment, 1):
            for column, inversion, _, _, is_negated in clauses:
                starts.append(len(words))
                inverted = 0 if is_negated else inversion.known_address
                words += column.packed.address, inverted, is_negated, FIRST_RANGE + 2, 0, 0
            words[ordinal] = len(words)
        return np.array(words, np.int64), starts

    def tests(self, operands: Sequence[Any] = ()) -> CodeTests | None:
        try:
            # An int that a float rounds is beyond all the exact numbers, and stays so.
            packed, words = self._pack(*operands), self._words.copy()
        except (OverflowError, struct.error):
            return super().tests(operands)
        if not fill_ranges.native(self._ranges.address, len(self._columns), packed, words):
            return CodeTests(words, self._columns)
        tests = super().tests(operands)  # This counts the use, and may invert a column.
        self._words, _ = self._blank_tests()
        return tests


def compile_filter(
    leaves: Sequence[SegmentReader], condition: Group, placeholders: Sequence[Any] = ()
) -> CompiledFilter | None:
    """Return None unless the filter is a conjunction of a few comparisons."""
    comparisons: list[tuple[Within, bool]] = []
    if not _add_clauses(condition, False, comparisons) or len(comparisons) > _MAX_CLAUSES:
        return None
    by_segment = [[_clause(leaf.segment, *comparison) for comparison in comparisons] for leaf in leaves]
    has_numbers = placeholders and all(map(_is_range_of_numbers, chain(*by_segment)))
    return (_NumberFilter if has_numbers else CompiledFilter)(by_segment, placeholders)


def _clause(segment: Segment, comparison: Within, is_negated: bool) -> _Clause:
    column = column_of(segment, comparison.field)
    inversion = _inversions.get(column) or _inversions.setdefault(column, _Inversion())
    return _Clause(column, inversion, segment.size, comparison.intervals, is_negated)


def _is_range_of_numbers(clause: _Clause) -> bool:
    return [interval.kind for interval in clause.intervals] == [NUMBER] and clause.column.exact_numbers is not None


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
