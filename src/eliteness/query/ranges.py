"""The operators on stored values: `year:[1960 TO 1970}`, `year:>=1960`, `section:games` and `section:lib*`."""

import re

from eliteness.errors import ArgumentError
from eliteness.query.filters.conditions import Where
from eliteness.query.lexer import PHRASE, RANGE, Token

_BOUND = r'("[^"]*"|[^\s"]+)'
_RANGE = re.compile(rf"([\[{{])\s*{_BOUND}\s+TO\s+{_BOUND}\s*([\]}}])", re.IGNORECASE)
_COMPARISON = re.compile(r"([<>]=?)(.+)")
_OPERATORS = {"[": "gte", "{": "gt", "]": "lte", "}": "lt", ">=": "gte", ">": "gt", "<=": "lte", "<": "lt"}


def condition_of(token: Token, field: str | None) -> Where:
    """Return the filter that an operand puts on a field."""
    if token.distance is not None or token.boost is not None:
        raise ArgumentError("a condition on a stored value takes neither ~ nor ^")
    if token.kind == RANGE:
        if not field or not (match := _RANGE.fullmatch(token.text)):
            raise ArgumentError("a range is written as field:[low TO high], with * for an open end")
        opening, low, high, closing = match.groups()
        ends = [(opening, low), (closing, high)]
        bounds = {_OPERATORS[bracket]: bound.strip('"') for bracket, bound in ends if bound != "*"}
        return {field: bounds or {"exists": True}}
    assert field
    if token.kind == PHRASE:
        return {field: token.text}
    if match := _COMPARISON.fullmatch(token.text):
        return {field: {_OPERATORS[match[1]]: match[2]}}
    if token.text == "*":
        return {field: {"exists": True}}
    return {field: {"glob": token.text} if "*" in token.text else token.text}
