"""A filter as tests on codes, which kernels apply to the documents that a query finds.

Making them takes microseconds, where flagging all the documents that pass takes time in proportion to the index. So
they serve a filter until it has been used a few times.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels.columns.filters import FIRST_RANGE
from eliteness.query.filters.columns import column_of
from eliteness.query.filters.conditions import ID, Group, Within
from eliteness.query.filters.intervals import codes_within
from eliteness.storage.columns.column import Column
from eliteness.storage.segment import SegmentReader

_MAX_CLAUSES = _MAX_RANGES = 16


class CodeTests(NamedTuple):
    words: Array
    """In the form that `eliteness.kernels.columns.filters` describes."""
    columns: list[Column]
    """The words have their addresses, so they must stay alive."""


def code_tests(leaves: Sequence[SegmentReader], condition: Group) -> CodeTests | None:
    """Return None unless the filter is a conjunction of a few comparisons, each with a few ranges of codes."""
    clauses: list[tuple[Within, bool]] = []
    if not _add_clauses(condition, False, clauses) or len(clauses) > _MAX_CLAUSES:
        return None
    words, columns = [len(leaves) + 1] * (len(leaves) + 1), []
    for ordinal, leaf in enumerate(leaves, 1):
        for (field, intervals, _), is_negated in clauses:
            columns.append(column := column_of(leaf.segment, field))
            codes = [code for interval in intervals for pair in codes_within(column, interval) for code in pair]
            if len(codes) > 2 * _MAX_RANGES:
                return None
            words += column.packed.address, is_negated, FIRST_RANGE + len(codes), *codes
        words[ordinal] = len(words)
    return CodeTests(np.array(words, np.int64), columns)


def _add_clauses(condition: Group | Within, is_negated: bool, clauses: list[tuple[Within, bool]]) -> bool:
    """Append the comparisons that must all hold, or all fail if they are negated. Returns whether that is possible."""
    if isinstance(condition, Within):
        clauses.append((condition, is_negated))
        field, intervals, is_range = condition
        is_scan = is_range and (intervals[0].substring is not None or intervals[0].pattern is not None)
        return field != ID and len(intervals) <= _MAX_RANGES and not is_scan
    is_negated ^= condition.is_negated
    if len(condition.clauses) != 1 and condition.needs_all == is_negated:
        return False
    for clause in condition.clauses:  # noqa: SIM110 (a loop is quicker)
        if not _add_clauses(clause, is_negated, clauses):
            return False
    return True
