"""Filters as they are typed."""

import json
import re
from collections.abc import Sequence
from typing import Any

from eliteness.arguments import show
from eliteness.errors import ArgumentError

_COMPARISON = re.compile(r"([^<>=!]+)(==?|!=|<=?|>=?)(.*)", re.DOTALL)
_OPERATORS = {"=": "eq", "==": "eq", "!=": "ne", "<": "lt", "<=": "lte", ">": "gt", ">=": "gte"}


def parse_typed(texts: Sequence[str]) -> dict[str, Any] | None:
    return {"and": list(map(_condition, texts))} if texts else None


def _condition(text: str) -> Any:
    if text.lstrip().startswith("{"):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise ArgumentError(f"this filter is not JSON: {error}") from None
    if not (match := _COMPARISON.fullmatch(text)):
        raise ArgumentError(f"{show(text)} is not like year>=1960, tag=wings or a JSON object")
    field, sign, typed = map(str.strip, match.groups())
    try:
        value = json.loads(typed)
    except (ValueError, RecursionError):
        value = typed
    operator = _OPERATORS[sign]
    if operator not in ("eq", "ne"):
        return {field: {operator: value if isinstance(value, str) else typed}}
    # What was typed may be stored as text, too.
    choices = value if isinstance(value, list) else [value] if isinstance(value, str) else [typed]
    if field != "id" and isinstance(value, int | float | None) and value == value:
        choices.append(value)
    return {field: {"in" if operator == "eq" else "nin": choices}}
