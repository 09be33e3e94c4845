"""The kinds of value that filters compare. A value may be of several: "1961" is a text and a number."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple

TEXT, NUMBER, UNQUOTED_NUMBER, BOOLEAN, TIME = "texts", "numbers", "unquoted numbers", "booleans", "dates"
# Every value is ANYTHING, and every value but a null or an empty list is PRESENT.
PRESENT, ANYTHING = "values", "keys"

_NUMBER = re.compile(
    r"\s*[+-]?(?:(\d{1,400})|(?:\d{1,400}\.\d{0,400}|\.\d{1,400}|\d{1,400})(e[+-]?\d{1,3})?)\s*", re.I | re.A
)
# A float tells apart all decimal numbers of up to this many digits.
_FLOAT_DIGITS = 15
DAY = re.compile(r"\d{4}-\d\d-\d\d")
# Python's own parser takes any character between the day and the time, and so reads serial numbers as times.
_TIME = re.compile(
    rf"{DAY.pattern}(?:[T ]\d\d(?::?\d\d(?::?\d\d(?:[.,]\d{{1,6}}(\d*))?)?)? ?(?:Z|[+-]\d\d(?::?\d\d){{0,2}})?)?\s*",
    re.I | re.A,
)


class Moment(NamedTuple):
    """A point in time, to any precision."""

    time: datetime
    finer_digits: str = ""
    """The digits after the microseconds, which `datetime` drops."""


def as_number(value: object) -> float | Decimal | None:
    """Return the number that a value is or spells. It is rounded to a float only if no digit is lost."""
    if not isinstance(value, str):
        if isinstance(value, int | float):
            return value if not isinstance(value, bool) and value == value else None
        return as_number(str(value)) or value if isinstance(value, Decimal) else None
    if not (match := _NUMBER.fullmatch(value)):
        return None
    if match[1]:
        return int(value)
    rounded = float(value)
    if len(value) <= _FLOAT_DIGITS and not match[2]:
        return rounded
    return rounded if Decimal(repr(rounded)) == (exact := Decimal(value)) else exact


def as_boolean(value: object) -> bool | None:
    """Return the boolean that a value is or spells, or None."""
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.strip().lower())
    return value if isinstance(value, bool) else None


def as_time(value: object) -> Moment | None:
    """Return the time that a value is or spells, or None.

    Without a zone it is in UTC, and a day is its first moment.
    """
    finer_digits = ""
    if isinstance(value, str) and (match := _TIME.fullmatch(value)):
        with suppress(ValueError):
            value, finer_digits = datetime.fromisoformat(value.strip().upper()), (match[1] or "").rstrip("0")
    if not isinstance(value, datetime):
        return None
    return Moment(value if value.utcoffset() is not None else value.replace(tzinfo=UTC), finer_digits)


SORT_KEYS: dict[str, Callable[[Any], Any]] = {
    TEXT: lambda value: value if isinstance(value, str) else None,
    NUMBER: as_number,
    UNQUOTED_NUMBER: lambda value: None if isinstance(value, str) else as_number(value),
    BOOLEAN: as_boolean,
    TIME: as_time,
    PRESENT: lambda value: None if value is None or value != value else 0,
    ANYTHING: lambda _: 0,
}
"""For each kind, the function that returns a value's sort key, or None if the value is not of that kind."""
