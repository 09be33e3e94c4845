"""The parser of `where` mappings. It makes a tree of conditions, which is hashable and so can key a cache.

Its nodes are structs, which take a fifth of the time of named tuples to make.
"""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import PurePath
from typing import Any, TypeAlias
from uuid import UUID

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from eliteness import values
from eliteness._util.arguments import show
from eliteness._util.cancellation import checkpoint
from eliteness.errors import ArgumentError
from eliteness.values import BOOLEAN, NUMBER, PRESENT, TEXT, TIME, UNQUOTED_NUMBER, Moment

Where: TypeAlias = Mapping[str, Any]

MAX_DEPTH = 32
MAX_FIELD_CHARACTERS = MAX_GLOB_CHARACTERS = 1000
ID = "id"
# This sorts after any digits, so a day ends after its last nanosecond.
_AFTER_ALL_DIGITS = "~"
_RANGES = ("gt", "gte", "lt", "lte")
_TEXT_OPERATORS = ("contains", "icontains", "startswith", "glob")
_OPERATORS = ("eq", "ne", "in", "nin", *_RANGES, "exists", *_TEXT_OPERATORS)
# Most operands are of these classes, which are much quicker to test for than abstract ones.
_PLAIN_TYPES, _MAPPINGS = (str, int, bool), (dict, Mapping)
_WILDCARD = re.compile(r"[*?\[]")


class Interval(Struct, frozen=True):
    """A range of values of one kind. A bound of None is open."""

    kind: str
    low: Any = None
    high: Any = None
    excludes_low: bool = False
    excludes_high: bool = False
    substring: str | None = None
    """What a text must contain."""
    ignores_case: bool = False
    pattern: str | None = None
    """The glob pattern that a text must match."""


class Within(Struct, frozen=True):
    """The condition that some value of the field lies in one of the intervals."""

    field: str
    intervals: tuple[Interval, ...]
    is_range: bool = False


class Group(Struct, frozen=True):
    """The conjunction or disjunction of some conditions, or the negation of that."""

    clauses: tuple["Within | Group", ...]
    needs_all: bool = True
    is_negated: bool = False


def parse(where: object, depth: int = 0) -> Group:
    """Check a filter and return its tree. A tree that is already parsed is returned as it is."""
    if isinstance(where, Group):
        return where
    if not isinstance(where, _MAPPINGS) or not all(map(str.__instancecheck__, where)):
        raise ArgumentError(f"a filter must map fields to values, as in {{'year': {{'gte': 1960}}}}, not {show(where)}")
    if depth > MAX_DEPTH:
        raise ArgumentError(f"a filter may be nested at most {MAX_DEPTH} deep")
    clauses: list[Within | Group] = []
    for key, operand in where.items():
        checkpoint()
        operator = key.removeprefix("$")
        if operator == "not":
            clauses.append(Group((parse(operand, depth + 1),), is_negated=True))
        elif operator in ("and", "or"):
            clauses.append(Group(tuple(parse(item, depth + 1) for item in _listed(key, operand)), operator == "and"))
        else:
            clauses += _conditions(key, operand)
    return Group(tuple(clauses))


def comparisons(condition: Group | Within) -> Iterator[Within]:
    """Yield the leaves of a condition."""
    if isinstance(condition, Within):
        yield condition
    else:
        for clause in condition.clauses:
            yield from comparisons(clause)


def _is_list(value: object) -> bool:
    return (
        type(value) not in _PLAIN_TYPES and isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    )


def _listed(operator: str, value: Any) -> list[Any]:
    if not _is_list(value):
        raise ArgumentError(f"{show(operator)} takes a list, not {show(value)}")
    return list(value)


def _conditions(field: str, operands: Any) -> Iterator[Within | Group]:
    if len(field) > MAX_FIELD_CHARACTERS:
        raise ArgumentError(f"a field's name may have at most {MAX_FIELD_CHARACTERS:,} characters: {show(field)}")
    if type(operands) in _PLAIN_TYPES:
        yield Within(field, tuple(_equal_to(field, operands)))
        return
    if not isinstance(operands, _MAPPINGS):
        operands = {"in" if _is_list(operands) else "eq": operands}
    if not operands:
        raise ArgumentError(f"the filter on {show(field)} has no operator; choose from {', '.join(_OPERATORS)}")
    bounds = {}
    for key, operand in operands.items():
        operator = str(key).removeprefix("$")
        if operator in _RANGES:
            bounds[operator] = as_stored(operand)
        elif operator == "exists":
            if not isinstance(operand, bool):
                raise ArgumentError(f"'exists' takes True or False, not {show(operand)}")
            yield _one_of(field, [None], is_negated=operand)
        elif operator in _TEXT_OPERATORS:
            if not isinstance(operand, str):
                raise ArgumentError(f"{show(key)} takes a text, not {show(operand)}")
            yield Within(field, (_texts(operator, operand),), is_range=True)
        elif operator in _OPERATORS:
            choices = _listed(key, operand) if operator in ("in", "nin") else [operand]
            yield _one_of(field, choices, is_negated=operator in ("ne", "nin"))
        else:
            raise ArgumentError(
                f"unknown operator {show(key)} for {show(field)}; choose from {', '.join(_OPERATORS)}, "
                f"or name a nested field as {show(f'{field}.{key}')}"
            )
    if bounds:
        yield Within(field, (_range(field, bounds),), is_range=True)


def _texts(operator: str, operand: str) -> Interval:
    if operator == "startswith":
        return _starting_with(operand)
    if operator != "glob":
        return Interval(TEXT, substring=operand, ignores_case=operator == "icontains")
    if len(operand) > MAX_GLOB_CHARACTERS:
        raise ArgumentError(f"a glob pattern may have at most {MAX_GLOB_CHARACTERS:,} characters: {show(operand)}")
    prefix = _WILDCARD.split(operand, maxsplit=1)[0]
    return replace(_starting_with(prefix), pattern=None if operand == f"{prefix}*" else operand)


def _starting_with(prefix: str) -> Interval:
    """Return the texts from a prefix up to the first that follows all its completions, if any does."""
    stem = prefix.rstrip(chr(sys.maxunicode))
    return Interval(TEXT, prefix or None, stem[:-1] + chr(ord(stem[-1]) + 1) if stem else None, excludes_high=True)


def as_stored(value: object) -> Any:
    """Return an operand in the form in which a document's value would be stored."""
    if type(value) in _PLAIN_TYPES:
        return value
    if isinstance(value, np.datetime64) and not np.isnat(value):
        value = value.item() if isinstance(value.item(), date) else str(value)  # A datetime has no nanoseconds.
    elif isinstance(value, np.generic):
        value = value.item()
    elif isinstance(value, Decimal):
        value = None if value.is_nan() else float(value) if value.is_infinite() else value
    elif isinstance(value, UUID | PurePath):
        value = str(value)
    if not isinstance(value, str | int | float | Decimal | date) or value != value:
        raise ArgumentError(f"a filter compares texts, numbers, booleans and dates, not {show(value)}")
    return value


def _one_of(field: str, choices: list[Any], is_negated: bool) -> Within | Group:
    intervals = [found for choice in choices if choice is not None for found in _equal_to(field, as_stored(choice))]
    clauses: list[Within | Group] = [Within(field, tuple(intervals))]
    if any(choice is None for choice in choices):
        clauses.append(Group((Within(field, (Interval(PRESENT),)),), is_negated=True))
    return clauses[0] if len(clauses) == 1 and not is_negated else Group(tuple(clauses), False, is_negated)


def _equal_to(field: str, value: Any) -> Iterator[Interval]:
    """Yield an interval for each kind of stored value that the operand can equal."""
    checkpoint()
    if field == ID:
        yield Interval(TEXT, str(value), str(value))
        return
    if isinstance(value, str):
        yield Interval(TEXT, value, value)
    if isinstance(value, bool):
        yield Interval(BOOLEAN, value, value)
    elif (number := values.as_number(value)) is not None:
        yield Interval(UNQUOTED_NUMBER if isinstance(value, str) else NUMBER, number, number)
    elif moments := _first_and_last_moment(value):
        yield Interval(TIME, *moments)


def _first_and_last_moment(value: Any) -> tuple[Moment, Moment] | None:
    """Return the span of a date or time, or None for any other value. A day lasts from its first moment to its last."""
    if isinstance(value, date) and type(value) is not datetime:  # A subclass may have finer digits.
        value = value.isoformat()
    if not (first := values.as_time(value)):
        return None
    is_day = isinstance(value, str) and values.DAY.fullmatch(value)
    return first, Moment(datetime.combine(first.time, time.max, UTC), _AFTER_ALL_DIGITS) if is_day else first


# Read as a certain kind, a bound spans from a first value to a last, or is None. Only a day's two differ.
_SPANS: dict[str, Callable[[Any], tuple[Any, Any] | None]] = {
    NUMBER: lambda bound: None if (number := values.as_number(bound)) is None else (number, number),
    TIME: _first_and_last_moment,
    TEXT: lambda bound: (bound, bound) if isinstance(bound, str) else None,
}


def _range(field: str, bounds: dict[str, Any]) -> Interval:
    """Return the interval that gt, gte, lt and lte leave, in the first kind that all the bounds can be read as."""
    for kind, span_of in _SPANS.items():
        if None not in (spans := [*map(span_of, bounds.values())]):
            return _between(kind, dict(zip(bounds, spans, strict=False)))
    raise ArgumentError(f"the bounds of {show(field)} must be all numbers, dates or texts, not {show(bounds)}")


def _between(kind: str, spans: dict[str, Any]) -> Interval:
    """The operators gt and lte compare with the end of a span, and gte and lt with its start. The tighter one wins."""
    low, high, excludes_low, excludes_high = None, None, False, False
    if "gte" in spans:
        low = spans["gte"][0]
    if "gt" in spans and (low is None or spans["gt"][1] >= low):
        low, excludes_low = spans["gt"][1], True
    if "lte" in spans:
        high = spans["lte"][1]
    if "lt" in spans and (high is None or spans["lt"][0] <= high):
        high, excludes_high = spans["lt"][0], True
    return Interval(kind, low, high, excludes_low, excludes_high)
