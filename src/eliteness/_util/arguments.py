"""Checks on what callers pass. Each error gives the bad value and the legal ones."""

import math
import os
import reprlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Integral, Real
from uuid import UUID

from eliteness.errors import ArgumentError

STANDARD_INPUT = "-"
"""The path that stands for it."""

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 120
show = _brief.repr


def positive_integer(name: str, value: object) -> int:
    return whole_number(name, value, 1)


def whole_number(name: str, value: object, minimum: int = 0, maximum: float = math.inf) -> int:
    if type(value) is int and minimum <= value <= maximum:
        return value
    if isinstance(value, bool) or not isinstance(value, Integral) or not minimum <= int(value) <= maximum:
        legal = f"of {minimum} or more" if maximum == math.inf else f"from {minimum} to {maximum}"
        raise ArgumentError(f"{name} must be a whole number {legal}, not {show(value)}")
    return int(value)


def number_within(name: str, value: object, low: float, high: float = math.inf) -> float:
    if isinstance(value, Real) and not isinstance(value, bool):
        with suppress(OverflowError):
            if math.isfinite(value) and low <= float(value) <= high:
                return float(value)
    legal = f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
    raise ArgumentError(f"{name} must be a finite number {legal}, not {show(value)}")


def boolean(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise ArgumentError(f"{name} must be True or False, not {show(value)}")
    return value


def strings(name: str, values: object) -> list[str]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise ArgumentError(f"{name} must be a list of strings, not {show(values)}")
    listed = list(values)
    for value in listed:
        if not isinstance(value, str):
            raise ArgumentError(f"{name} must hold only strings, not {show(value)}")
    return listed


def identifier(name: str, value: object) -> str:
    """Return a document's id as a string."""
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, bool) or not isinstance(value, str | Integral):
        raise ArgumentError(f"{name} must be a string or an integer, not {show(value)}")
    return str.__str__(value) if isinstance(value, str) else str(int(value))


def identifiers(name: str, values: object) -> list[str]:
    """Return a list of ids. A single id stands for a list of one."""
    if isinstance(values, bytes | Mapping):
        raise ArgumentError(f"{name} must be a list of ids, not {show(values)}")
    listed = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return [value if type(value) is str else identifier(f"each of {name}", value) for value in listed]


def path_text(name: str, value: object) -> str:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text or "\0" in text:
        raise ArgumentError(f"{name} must be a path, not {show(value)}")
    return text


def thread_count(threads: object) -> int:
    """Return the number of threads to use. None means one for each core that the process may use."""
    if threads is not None:
        return positive_integer("threads", threads)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
