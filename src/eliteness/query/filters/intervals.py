"""The codes of a column's values that lie in an interval."""

import fnmatch
import re
from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np
from msgspec.structs import astuple

from eliteness._util.arrays import Array
from eliteness._util.cancellation import checkpoint
from eliteness.kernels.columns.estimates import BOOLEANS, NULLS, NUMBERS, TEXTS, TIMES
from eliteness.query.filters.conditions import Interval
from eliteness.storage.columns.column import Column
from eliteness.storage.columns.ordering import sort_key
from eliteness.values import ANYTHING, BOOLEAN, NUMBER, PRESENT, TEXT, TIME, UNQUOTED_NUMBER

_SECTIONS = {NUMBER: NUMBERS, UNQUOTED_NUMBER: NUMBERS, TIME: TIMES, BOOLEAN: BOOLEANS, TEXT: TEXTS}
_CHUNK_VALUES = 4096


def has_kind(column: Column, kind: str) -> bool:
    """Return whether a column has a value of some kind."""
    if kind == TEXT:
        return column.section_offsets[TEXTS] < column.section_offsets[TEXTS + 1] or len(column.spelled_codes) > 0
    return bool(codes_within(column, Interval(kind)))


def codes_within(column: Column, interval: Interval) -> list[tuple[int, int]]:
    """Return the codes as `CodeRanges`, none of which is empty."""
    kind = interval.kind
    if kind == TEXT:
        return _texts_within(column, interval)
    if kind in (PRESENT, ANYTHING):
        first, end = 0, column.section_offsets[NULLS] if kind == PRESENT else column.value_count
    else:
        first, end = bounds(column, _SECTIONS[kind], interval)
    if kind == UNQUOTED_NUMBER:
        return _matching(column, first, end, lambda value: not isinstance(value, str))
    return [(first, end)] if first < end else []


def bounds(column: Column, section: int, interval: Interval) -> tuple[int, int]:
    """Return the first code of a section that lies between an interval's bounds, and the one after the last."""
    low, high, offsets = interval.low, interval.high, column.section_offsets
    return (
        offsets[section] if low is None else column.count_below(section, low, interval.excludes_low),
        offsets[section + 1] if high is None else column.count_below(section, high, not interval.excludes_high),
    )


def _matching(column: Column, first: int, end: int, is_match: Callable[[Any], bool]) -> list[tuple[int, int]]:
    return [(code, code + 1) for code in range(first, end) if is_match(column.value_and_key(code)[0])]


def _texts_within(column: Column, interval: Interval) -> list[tuple[int, int]]:
    _, low, high, excludes_low, excludes_high, *_ = astuple(interval)
    if low is not None and low == high and not (excludes_low or excludes_high):
        section, key = sort_key(low)
        if section != TEXTS:
            return _matching(column, *bounds(column, section, Interval(TEXT, key, key)), lambda value: value == low)
        first, end = bounds(column, TEXTS, interval)
        return [(first, end)] if first < end else []

    def is_between(text: str) -> bool:
        is_above = low is None or (text > low if excludes_low else text >= low)
        return is_above and (high is None or (text < high if excludes_high else text <= high))

    # Texts that spell another kind of value are in the order of that kind, so each has to be looked at.
    spelled = column.spelled_codes
    spelled = spelled if low is None and high is None else _scan(column, spelled, is_between)
    first, end = bounds(column, TEXTS, interval)
    if not (is_match := _matcher(interval)):
        return _as_ranges(spelled) + [(first, end)] * (first < end)
    return _as_ranges(_scan(column, np.concatenate([spelled, np.arange(first, end)]), is_match))


def _matcher(interval: Interval) -> Callable[[str], object] | None:
    if interval.pattern is not None:
        return re.compile(fnmatch.translate(interval.pattern)).match
    if (substring := interval.substring) is None:
        return None
    folded = substring.casefold()
    return (lambda text: folded in text.casefold()) if interval.ignores_case else (lambda text: substring in text)


def _scan(column: Column, codes: Array, is_match: Callable[[str], object]) -> Array:
    """Return those of some texts' codes that pass a test."""
    found: list[int] = []
    for start in range(0, len(codes), _CHUNK_VALUES):
        checkpoint()
        chunk = codes[start : start + _CHUNK_VALUES]
        found += compress(chunk.tolist(), map(is_match, column.texts(chunk)))
    return np.array(found, np.int64)


def _as_ranges(codes: Array) -> list[tuple[int, int]]:
    if not len(codes):
        return []
    lasts = np.flatnonzero(codes[1:] != codes[:-1] + 1)
    return list(zip(codes[np.append(0, lasts + 1)].tolist(), (codes[np.append(lasts, -1)] + 1).tolist(), strict=True))
