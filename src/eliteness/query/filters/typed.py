"""Filters as they are typed in a shell or a URL: one comparison, or a JSON object."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from eliteness._util.arguments import show
from eliteness.errors import ArgumentError
from eliteness.values import as_time

_COMPARISON = re.compile(r"([^<>=!]+?)([\^~]=|==?|!=|<>|<=?|>=?)(.*)", re.DOTALL)
_OPERATORS = {"=": "eq", "==": "eq", "!=": "ne", "<>": "ne", "<": "lt", "<=": "lte", ">": "gt", ">=": "gte"}
_TEXT_OPERATORS = {"^=": "startswith", "~=": "glob"}
_QUOTED = re.compile("'([^']*)'|\"([^\"]*)\"|\u201c([^\u201d]*)\u201d|\u2018([^\u2019]*)\u2019")
_URL = re.compile(r"\w+://[^\s<>]+")
# A value that is not quoted cannot hold another comparison, or start as a quote, a list or another operator does.
_NOT_A_VALUE = re.compile("""[<>=]|\\A['"\u201c\u2018\\[({!~]|\\s(AND|OR|&&|\\|\\|)(\\s|\\Z)""")
# Bounds such as 1,960, 01/02/2020 and $5, and values such as 1960 or 1962, would silently be compared as texts.
_LIKE_A_NUMBER = re.compile(r"\d[^\s,/]*[\s,/].*|[$\u00a3\u20ac]\d.*", re.DOTALL)
_TWO_NUMBERS = re.compile(r"\d[\d.:-]{0,40}\s*(\s(and|or|to)\s|\.\.|[;|])\s*\d[\d.:-]*", re.IGNORECASE)


def parse_typed(texts: Sequence[str]) -> dict[str, Any] | None:
    """Return the `where` mapping that requires all of some typed filters, or None if there are none."""
    return {"and": list(map(_condition, texts))} if texts else None


def _condition(text: str) -> Any:
    if text.lstrip().startswith("{"):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise ArgumentError(f"this filter is not JSON: {error}") from None
    if not (match := _COMPARISON.fullmatch(text)) or not match[1].strip():
        raise ArgumentError(f"{show(text)} is not like year>=1960, tag=wings or a JSON object")
    field, sign, typed = map(str.strip, match.groups())
    value = _value(text, typed)
    if sign in _TEXT_OPERATORS:
        return {field: {_TEXT_OPERATORS[sign]: value if isinstance(value, str) else typed}}
    operator = _OPERATORS[sign]
    if operator not in ("eq", "ne"):
        if _LIKE_A_NUMBER.fullmatch(typed) and not as_time(typed):
            raise ArgumentError(f"{show(typed)} is not a number or an ISO date; to compare it as a text, quote it")
        return {field: {operator: value if isinstance(value, str | list) else typed}}
    choices = value if isinstance(value, list) else [value]
    if not isinstance(value, str | list):  # The word true or null may be stored as a text, too.
        choices = [typed] if field == "id" else [typed, value]
    return {field: {"in" if operator == "eq" else "nin": choices}}


def _value(text: str, typed: str) -> Any:
    """Read the right side of a comparison.

    A decimal stays as it was typed: it then equals a stored number, but tells the texts 3.1 and 3.10 apart.
    """
    with suppress(ValueError, RecursionError):
        if not isinstance(value := json.loads(typed, parse_float=str, parse_constant=str), dict):
            return value
    if quoted := _QUOTED.fullmatch(typed):
        return "".join(quoted.groups(""))
    if not typed:
        raise ArgumentError(f'{show(text)} has no value; for an empty text, write ""')
    if (_NOT_A_VALUE.search(typed) and not _URL.fullmatch(typed)) or _TWO_NUMBERS.fullmatch(typed):
        raise ArgumentError(
            f"{show(text)} is not one comparison. Give each as a filter of its own, "
            'a list as ["a","b"], and a value with such signs in double quotes'
        )
    return typed
