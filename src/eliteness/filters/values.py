"""The kinds of value that filters compare. A value may be of several: "1961" is a text and a number."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

TEXT, NUMBER, UNQUOTED_NUMBER, BOOLEAN, TIME = "texts", "numbers", "unquoted numbers", "booleans", "dates"
# Every value is of the second kind, and all but nulls and empty lists of the first.
PRESENT, ANYTHING = "values", "keys"

_NUMBER = re.compile(
    r"[+-]?(?:(\d{1,400})|(?:\d{1,400}\.\d{0,400}|\.\d{1,400}|\d{1,400})(?:e[+-]?\d{1,3})?)", re.I | re.A
)
DAY = re.compile(r"\d{4}-\d\d-\d\d")


def as_number(value: object) -> float | None:
    """An integer stays one, so that a long one compares exactly."""
    if isinstance(value, str):
        match = _NUMBER.fullmatch(value.strip())
        return None if not match else int(value) if match[1] else float(value)
    return value if isinstance(value, int | float) and not isinstance(value, bool) and value == value else None


def as_boolean(value: object) -> bool | None:
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.strip().lower())
    return value if isinstance(value, bool) else None


def as_time(value: object) -> datetime | None:
    """A time without a zone is taken to be in UTC, and a day to be its first moment."""
    if isinstance(value, str) and DAY.match(value):
        with suppress(ValueError):
            value = datetime.fromisoformat(value.strip())
    if not isinstance(value, datetime):
        return None
    return value if value.utcoffset() is not None else value.replace(tzinfo=UTC)


KEYS: dict[str, Callable[[Any], Any]] = {
    TEXT: lambda value: value if isinstance(value, str) else None,
    NUMBER: as_number,
    UNQUOTED_NUMBER: lambda value: None if isinstance(value, str) else as_number(value),
    BOOLEAN: as_boolean,
    TIME: as_time,
    PRESENT: lambda value: None if value is None or value != value else 0,
    ANYTHING: lambda _: 0,
}
"""What a value sorts by among those of each kind, or None if it is not of that kind."""
