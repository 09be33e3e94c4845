"""Sorting packed strings by their bytes, and searching sorted ones. No string here holds a zero byte."""

from eliteness.kernels.jit.decorators import inline, kernel, subroutine
from eliteness.kernels.jit.types import I64, U32, U64, Array, Bools, Mut, Number, int64, uint64
from eliteness.kernels.text.strings import PackedStrings


@inline
def compare(data: Array, at: Number, other: Array, other_at: Number) -> Number:
    """Return a number below, at or above zero as the first string comes before, with or after the second."""
    at, other_at = uint64(at), uint64(other_at)
    while data[at] and data[at] == other[other_at]:
        at, other_at = at + uint64(1), other_at + uint64(1)
    return int64(data[at]) - int64(other[other_at])


@inline
def _compare_tagged(strings: PackedStrings, tags: Array, first: Number, second: Number) -> Number:
    difference = compare(strings.data, strings.offsets[first], strings.data, strings.offsets[second])
    return difference if difference else int64(tags[first]) - int64(tags[second])


@kernel
def read_heads(strings: PackedStrings, heads: Mut[U64]) -> None:
    """Write each string's first eight bytes as a number. The numbers are in the same order as the strings."""
    for index in range(len(heads)):
        start, head, is_inside = int64(strings.offsets[index]), uint64(0), uint64(1)
        for at in range(start, start + 8):
            byte = uint64(strings.data[uint64(at)]) * is_inside
            head, is_inside = head << uint64(8) | byte, uint64(byte != 0)
        heads[index] = head


@subroutine
def _merge_sort(strings: PackedStrings, tags: Array, order: Array, buffer: Array) -> None:
    width = 1
    while width < len(order):
        for start in range(0, len(order) - width, 2 * width):
            for left in range(width):
                buffer[left] = order[start + left]
            left, right, end = 0, start + width, min(start + 2 * width, len(order))
            while left < width:
                if right < end and _compare_tagged(strings, tags, order[right], buffer[left]) < 0:
                    order[left + right - width] = order[right]
                    right += 1
                else:
                    order[left + right - width] = buffer[left]
                    left += 1
        width *= 2


@kernel
def finish_sort(
    strings: PackedStrings, tags: U32, heads: U64, order: Mut[U32], buffer: Mut[U32], is_first: Mut[Bools]
) -> None:
    """Sort by string and then by tag, given an order and the `heads` in it, which ascend.

    `is_first` tells for each position whether it differs from the one before.
    """
    start = 0
    for end in range(1, len(order) + 1):
        if end == len(order) or heads[end] != heads[start]:
            is_first[start] = True
            if end - start > 1:
                _merge_sort(strings, tags, order[start:end], buffer)
            for at in range(start + 1, end):
                is_first[at] = _compare_tagged(strings, tags, order[at - 1], order[at]) != 0
            start = end


@inline
def lower_bound(strings: PackedStrings, low: Number, high: Number, text: Array, at: Number) -> Number:
    while low < high:
        middle = (low + high) >> 1
        if compare(strings.data, strings.offsets[uint64(middle)], text, at) < 0:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def add_weights(strings: PackedStrings, first: int, weights: I64, wanted: PackedStrings, totals: Mut[I64]) -> None:
    """Add to each wanted string's total its weight, if it is among the sorted strings from `first` on that have one."""
    end = first + len(weights)
    for index in range(len(totals)):
        at = wanted.offsets[index]
        found = lower_bound(strings, first, end, wanted.data, at)
        while found < end and compare(strings.data, strings.offsets[found], wanted.data, at) == 0:
            totals[index] += weights[found - first]
            found += 1
