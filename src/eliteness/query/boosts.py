"""Boosts, which multiply each document's score by a function of one of its values."""

import math
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from eliteness._util.arguments import show
from eliteness._util.arrays import Array
from eliteness.errors import ArgumentError
from eliteness.kernels.columns.estimates import NUMBERS, TIMES
from eliteness.query.filters.selection import FilterChecker
from eliteness.storage.columns.ordering import estimate, sort_key
from eliteness.values import NUMBER, TIME

BoostLike: TypeAlias = str | tuple[str, Callable[[Array], Any]]

_CALL = re.compile(r"(log|decay)\((.*)\)", re.DOTALL)
_HALF_LIFE = re.compile(r"(\d{1,15}(?:\.\d{1,15})?) ?([hdwy]?)")
_MINUTE = 60 * 10**6
_MICROSECONDS = {"h": 60 * _MINUTE, "d": 1440 * _MINUTE, "w": 7 * 1440 * _MINUTE, "y": 365.25 * 1440 * _MINUTE}
_FORMS = "a field, 'log(field)', 'decay(field, 30d)', or a pair of a field and a function"


class Boost(NamedTuple):
    field: str
    section: int
    """Whether it reads the field's numbers or its times."""
    function: Callable[[Array], Array]
    """From the estimates of some values to their factors."""


@dataclass(frozen=True)
class _Decay:
    half_life: float
    origin: float | None
    """None stands for the time of the search."""

    def __call__(self, values: Array) -> Array:
        assert self.origin is not None
        return np.asarray(np.exp2(np.minimum(values - self.origin, 0) / self.half_life))


@dataclass(frozen=True)
class _Custom:
    function: Callable[[Array], Any]
    takes_times: bool

    def __call__(self, values: Array) -> Array:
        given = values.astype(np.int64).view("datetime64[us]") if self.takes_times else values.copy()
        factors = np.asarray(self.function(given))
        if factors.shape != values.shape or factors.dtype.kind not in "biuf":
            raise ArgumentError(f"a boost's function must return one number for each value, not {show(factors)}")
        return factors


def _logarithm(values: Array) -> Array:
    """Return ln(e + value), which is 1 for 0, as for a missing value. A negative value stays, to be refused."""
    return np.where(values < 0, values, np.log(math.e + abs(values)))


def parse_boost(checker: FilterChecker, boost: object) -> Boost:
    if isinstance(boost, str):
        call = _CALL.fullmatch(boost.strip())
        if call and call[1] == "decay":
            parsed = _decay(boost, *map(str.strip, call[2].split(",")))
        else:
            parsed = Boost(call[2].strip(), NUMBERS, _logarithm) if call else Boost(boost, NUMBERS, np.asarray)
        checker.check_field("boost", parsed.field)
    elif isinstance(boost, Sequence) and len(boost) == 2 and callable(boost[1]):
        field = checker.check_field("boost", boost[0])
        takes_times = checker.has_had(field, TIME) and not checker.has_field(field, NUMBER)
        parsed = Boost(field, TIMES if takes_times else NUMBERS, _Custom(boost[1], takes_times))
    else:
        raise ArgumentError(f"boost must be {_FORMS}, not {show(boost)}")
    checker.check_kind(parsed.field, NUMBER if parsed.section == NUMBERS else TIME, "a boost of this form")
    return parsed


def _decay(spec: str, field: str, half_life: str = "", *origin: str) -> Boost:
    if (match := _HALF_LIFE.fullmatch(half_life)) and float(match[1]) and len(origin) <= 1:
        section, span = (TIMES, _MICROSECONDS[match[2]]) if match[2] else (NUMBERS, 1)
        if section == TIMES and not origin:
            return Boost(field, section, _Decay(float(match[1]) * span, None))
        if origin and (key := sort_key(origin[0]))[0] == section:
            return Boost(field, section, _Decay(float(match[1]) * span, estimate(*key)))
    raise ArgumentError(
        f"{show(spec)} is not like decay(published, 30d), decay(published, 2y, 2024-01-01) or decay(year, 10, 2024): "
        "a half-life of dates is in h, d, w or y, and one of numbers needs an origin"
    )


def as_of_now(boost: Boost) -> Boost:
    """Start a decay that has no origin from this minute, so that all shards, and calls close in time, agree."""
    if not isinstance(boost.function, _Decay) or boost.function.origin is not None:
        return boost
    return boost._replace(function=_Decay(boost.function.half_life, time.time_ns() // 1000 // _MINUTE * _MINUTE))
