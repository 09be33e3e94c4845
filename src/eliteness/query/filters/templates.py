"""Templates, which spare most new filters from being parsed and compiled.

Filters of one shape have the same fields and operators, and operands of the same kinds. The shape is compiled once,
with placeholders for its operands, and each filter then puts its own in their place.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, TypeAlias

from eliteness.errors import ArgumentError, NotStoredError
from eliteness.query.filters.code_tests import CodeTests, CompiledFilter, compile_filter
from eliteness.query.filters.conditions import Group, Where, comparisons
from eliteness.storage.segment import SegmentReader

_SHAPES_KEPT = 16

_Shape: TypeAlias = tuple[tuple[str, tuple[str, ...] | None], ...]
"""Each field with its operators, or with None if it just has a value."""


class FilterTemplates:
    """The templates of one snapshot. Threads share it without locks."""

    def __init__(self, leaves: Sequence[SegmentReader], parse: Callable[[Where], Group]) -> None:
        self._template_of = lru_cache(_SHAPES_KEPT)(partial(_compile, leaves, parse))

    def tests(self, where: dict[str, Any]) -> CodeTests | None:
        """Return None if a filter has no template, as is so for any that is illegal."""
        shape: list[tuple[str, tuple[str, ...] | None]] = []
        placeholders: dict[int | str, Any] = {}
        for field, value in where.items():
            has_operators = type(value) is dict
            shape.append((field, tuple(value) if has_operators else None))
            for operand in value.values() if has_operators else (value,):
                if type(operand) is int or (type(operand) is float and operand == operand):
                    placeholders[len(placeholders)] = operand
                elif type(operand) is str and operand[:1].isalpha():  # It spells neither a number nor a time.
                    placeholders[f"a{len(placeholders)}a"] = operand
                else:
                    return None
        template = self._template_of(tuple(shape), *placeholders)
        return template.tests(placeholders) if template else None


def _compile(
    leaves: Sequence[SegmentReader], parse: Callable[[Where], Group], shape: _Shape, *placeholders: int | str
) -> CompiledFilter | None:
    left = iter(placeholders)
    where = {field: next(left) if names is None else dict(zip(names, left, strict=False)) for field, names in shape}
    try:
        condition = parse(where)
    except (ArgumentError, NotStoredError):
        return None
    intervals = [interval for comparison in comparisons(condition) for interval in comparison.intervals]
    # The parser must have kept each operand as it is, which it does not for a prefix or for the looser of two bounds.
    bounds = {bound for interval in intervals for bound in (interval.low, interval.high) if bound is not None}
    return compile_filter(leaves, condition) if bounds == set(placeholders) else None
