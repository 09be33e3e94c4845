"""Putting a filter's numbers into its tests, as ranges of codes."""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.columns.filters import FIRST_RANGE, INVERTED, IS_NEGATED
from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.simd import load_64
from eliteness.kernels.jit.types import F64, I64, Address, Array, Mut, Number, int64

OPEN = -1
_NARROW = 20


class NumberRange(NamedTuple):
    """A clause that has one range, in a column whose numbers are all exact."""

    numbers: F64
    value_count: int
    start: int
    """Where the clause is in the tests."""
    low: int
    """The index of an operand, or OPEN, like `high`."""
    high: int
    excludes_low: bool
    excludes_high: bool


@kernel
def is_narrow(width: int, value_count: int) -> bool:
    """Return whether a comparison takes so few of a column's values that the column may be worth inverting."""
    return width <= 1 or width * _NARROW < value_count


@inline
def _count_below(numbers: Array, operands: Array, index: Number, includes_equal: Number) -> Number:
    limit, low, high = np.uint64(load_64(operands, 8 * index)).view(np.float64), int64(0), len(numbers)
    while low < high:
        middle = (low + high) >> 1
        is_below = (numbers[middle] < limit) | (includes_equal & (numbers[middle] == limit))
        low, high = (middle + 1, high) if is_below else (low, middle)
    return low


@kernel
def fill_ranges(ranges: Address, count: int, operands: bytes, tests: Mut[I64]) -> bool:
    """`operands` are packed floats. Returns whether some clause is narrow, in a column that has not been inverted."""
    wants_inversion = False
    for index in range(count):
        numbers, value_count, start, low, high, excludes_low, excludes_high = unpack(NumberRange, ranges, index)
        first = 0 if low == OPEN else _count_below(numbers, operands, low, excludes_low)  # type: ignore[arg-type]
        end = len(numbers) if high == OPEN else _count_below(numbers, operands, high, not excludes_high)  # type: ignore[arg-type]
        tests[start + FIRST_RANGE], tests[start + FIRST_RANGE + 1] = first, max(first, end)
        if not tests[start + IS_NEGATED] and not tests[start + INVERTED]:
            wants_inversion |= is_narrow(end - first, value_count)
    return wants_inversion
