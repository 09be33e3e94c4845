"""Templates, which spare most new filters from being parsed and compiled.

Filters of one shape have the same fields and operators, and operands of the same kinds. The shape is compiled once,
with placeholders for its operands, and each filter then puts its own in their place.
"""

from collections import deque
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

from eliteness.errors import ArgumentError, NotStoredError
from eliteness.query.filters.code_tests import CodeTests, CompiledFilter, compile_filter
from eliteness.query.filters.conditions import Group, Where, comparisons
from eliteness.storage.segment import SegmentReader

_SHAPES_KEPT, _FILTERS_NOTED, _MAX_OPERANDS = 16, 8, 32


class FilterTemplates:
    """The templates of one snapshot. Threads share it without locks."""

    def __init__(self, leaves: Sequence[SegmentReader], parse: Callable[[Where], Group]) -> None:
        self._template_of = lru_cache(_SHAPES_KEPT)(partial(_compile, leaves, parse))
        self._recent = deque[int](maxlen=_FILTERS_NOTED)

    def tests_if_new(self, where: dict[str, Any]) -> CodeTests | None:
        """Return None if a filter is one of the last few, or has no template, as is so for any that is illegal."""
        shape: list[Any] = [len(where)]
        operands: list[Any] = []
        for field, value in where.items():
            if type(value) is dict:
                shape += field, tuple(value)
                operands += value.values()
            else:
                shape += field, None
                operands.append(value)
        for operand in operands:
            if type(operand) is int or (type(operand) is float and operand == operand):
                shape.append(False)
            elif type(operand) is str and operand[:1].isalpha():  # It spells neither a number nor a time.
                shape.append(True)
            else:
                return None
        if len(operands) > _MAX_OPERANDS or not (template := self._template_of(*shape)):
            return None
        if (digest := hash((template, *operands))) in self._recent:
            return None
        self._recent.append(digest)
        return template.tests(operands)


def _compile(
    leaves: Sequence[SegmentReader], parse: Callable[[Where], Group], field_count: int, *shape: Any
) -> CompiledFilter | None:
    """A shape has each field and then its operators or None, and after those whether each operand is a text."""
    placeholders = [f"a{index}a" if is_text else index for index, is_text in enumerate(shape[2 * field_count :])]
    left, fields = iter(placeholders), zip(shape[: 2 * field_count : 2], shape[1::2], strict=False)
    where = {field: next(left) if names is None else dict(zip(names, left, strict=False)) for field, names in fields}
    try:
        condition = parse(where)
    except (ArgumentError, NotStoredError):
        return None
    intervals = [interval for comparison in comparisons(condition) for interval in comparison.intervals]
    # The parser must have kept each operand as it is, which it does not for a prefix or for the looser of two bounds.
    bounds = {bound for interval in intervals for bound in (interval.low, interval.high) if bound is not None}
    return compile_filter(leaves, condition, placeholders) if bounds == set(placeholders) else None
