"""The order of a column's values: numbers, then times, booleans and other texts, and then values that have no order.

A text that spells a number, a time or a boolean stands among those, after any value that it equals.
"""

import math
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from eliteness._util.arrays import Array, offsets_of
from eliteness.kernels.columns.estimates import (
    BOOLEANS,
    ESTIMATED_TEXT_BYTES,
    NULLS,
    NUMBERS,
    OTHERS,
    TEXTS,
    TIMES,
    UNDECIDED,
    estimate_all,
)
from eliteness.storage.stored import decode_values
from eliteness.strings import Strings, encode
from eliteness.values import as_boolean, as_number, as_time

_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


class OrderedValues(NamedTuple):
    """The distinct values of a column. A value's code is its index."""

    serialized: Strings
    estimates: Array
    section_offsets: list[int]
    """The first code of each section, and then the number of values."""


def sort_key(value: object) -> tuple[int, Any]:
    """Return a stored value's section, and what orders it there."""
    if (number := as_number(value)) is not None:
        return NUMBERS, number
    if moment := as_time(value):
        return TIMES, moment
    if (boolean := as_boolean(value)) is not None:
        return BOOLEANS, boolean
    if isinstance(value, str):
        return TEXTS, value
    return NULLS if value is None or value != value else OTHERS, 0


def estimate(section: int, key: Any) -> float:
    """Return a float that never falls as a key of the section rises."""
    if section == TIMES:
        return float((key.time - _EPOCH) // _MICROSECOND)
    if section == TEXTS:
        first_bytes = encode(key[:ESTIMATED_TEXT_BYTES])[:ESTIMATED_TEXT_BYTES]
        return float(int.from_bytes(first_bytes.ljust(ESTIMATED_TEXT_BYTES, b"\0")))
    try:
        return float(key)
    except OverflowError:
        return math.inf if key > 0 else -math.inf


def put_in_order(values: Strings) -> tuple[OrderedValues, Array]:
    """Return some distinct serialized values in order, and the code of each. Equal ones, as 7 and 7.0, share a code."""
    sections, estimates = np.empty(values.size, np.uint8), np.empty(values.size)
    estimate_all(values, sections, estimates)
    if len(undecided := np.flatnonzero(sections == UNDECIDED)):
        keys = list(map(sort_key, decode_values(values, undecided)))
        sections[undecided], estimates[undecided] = [section for section, _ in keys], [estimate(*key) for key in keys]
    order = estimates.argsort()
    order = order[sections[order].argsort(kind="stable")]
    sections, estimates, is_new = sections[order], estimates[order], np.ones(values.size, np.bool_)

    # Only values that share their estimate with a neighbour have to be decoded.
    equals_next = (estimates[1:] == estimates[:-1]) & (sections[1:] == sections[:-1])
    if equals_next.any():
        is_tied = np.append(equals_next, False) | np.append(False, equals_next)
        for section in NUMBERS, TIMES, BOOLEANS, TEXTS:
            if len(tied := np.flatnonzero(is_tied & (sections == section))):
                exact_keys = decode_values(values, order[tied])
                exact_keys = exact_keys if section == TEXTS else list(map(key_and_spelling, exact_keys))
                ranking = sorted(range(len(tied)), key=exact_keys.__getitem__)
                order[tied] = order[tied[ranking]]
                if section != TEXTS:
                    ordered_keys = [exact_keys[index] for index in ranking]
                    is_new[tied[1:]] = list(map(tuple.__ne__, ordered_keys[1:], ordered_keys))
    codes = np.empty(values.size, np.uint32)
    codes[order] = is_new.cumsum() - 1
    offsets = offsets_of(np.bincount(sections[is_new], minlength=UNDECIDED)).tolist()
    return OrderedValues(values.select(order[is_new].astype(np.uint32)), estimates[is_new], offsets), codes


def key_and_spelling(value: object) -> tuple[int, Any, str]:
    """Return what orders a value among all others, even those that have the same `sort_key`."""
    return *sort_key(value), value if isinstance(value, str) else ""
