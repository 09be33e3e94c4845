"""Random documents with values of every kind, and what filters, sorts and facets must make of them."""

import operator
from datetime import UTC, datetime, timedelta

from eliteness.documents import field_name
from eliteness.values import as_boolean, as_number, as_time

NUMBERS = [0, -0.0, 7, 7.0, "7", "007", " 7", 3.1, "3.1", "3.10", -5, "-5.5", "1e3", 2**53, 2**53 + 1, 2**70, 2**70 + 1]
NUMBERS += [10**400, float("inf"), "0.1000000000000000000001", 0.1, 2**63, -(2**40), 255, 70_000]
TIMES = ["2020-01-31", "2020-01-31T00:00:00", "2020-01-31T23:30:00Z", "2020-02-01T01:00:00+03:00", "2020-01-31T23:30"]
TIMES += [datetime(2020, 1, 31, 23, 30, tzinfo=UTC), datetime(1950, 1, 1, tzinfo=UTC), "2020-01-31T00:00:00.000000001"]
TEXTS = [
    "",
    "a",
    "ab",
    "Ab",
    "a\0",
    "docs/a.md",
    "docs/b/c.md",
    "docs/a.txt",
    "é",
    "\ud800",
    "\U0010ffff",
    "2020-02-30",
]
OTHERS = [True, False, "TRUE", "false ", None, float("nan"), [], {}, b"bytes", [[]]]
SCALARS = NUMBERS + TIMES + TEXTS + OTHERS
FIELDS = ["mixed", "Mixed", "tags", "kind", "size", "on", "rare", "meta.a", "meta.b.c", "meta", "both", "BOTH", "title"]


def random_values(rng):
    """Return the keys of a document other than its id and searched texts."""
    values = {
        rng.choice(["mixed", "mixed", "MIXED"]): rng.choice(SCALARS),
        "tags": rng.choices(SCALARS, k=rng.randrange(4)),
        "kind": rng.choice("xxxyz"),
        "size": rng.choice([rng.randrange(1000), str(rng.randrange(1000)), rng.random()]),
        "on": (datetime(2020, 1, 1) + timedelta(hours=rng.randrange(2000))).isoformat(),
        "meta": rng.choice([{"a": rng.choice(SCALARS), 1: 2}, [{"b": {"c": rng.choice(NUMBERS)}}, {"b.c": [1]}], 5]),
    }
    values = {key: value for key, value in values.items() if rng.random() < 0.9}
    for key in "rare", "meta.b.c", "both", "Both":
        if rng.random() < 0.1:
            values[key] = rng.choice(SCALARS)
    return values


def _splits(path):
    return [(path, None), *((path[:at], path[at + 1 :]) for at in range(len(path)) if path[at] == ".")]


def _below(value, path):
    if isinstance(value, list):
        return [found for item in value for found in _below(item, path)]
    if path is None:
        return [value]
    children = [(key, rest) for key, rest in _splits(path) if isinstance(value, dict) and key in value]
    return [found for key, rest in children for found in _below(value[key], rest)]


def values_of(document, field):
    values = []
    for key, rest in _splits(field):
        if spellings := [spelling for spelling in document if field_name(spelling) == field_name(key)]:
            values += _below(document[key if key in spellings else max(spellings)], rest)
    return values


def order_of(value):
    """Return what a value is sorted by, or None."""
    keys = as_number(value), as_time(value), as_boolean(value), value if isinstance(value, str) else None
    return next(((kind, key) for kind, key in enumerate(keys) if key is not None), None)


def ordered_values(document, field):
    values = [value for value in values_of(document, field) if order_of(value)]
    return sorted(values, key=lambda value: (order_of(value), isinstance(value, str), str(value)))


def _equals(value, operand):
    if isinstance(operand, bool):
        return as_boolean(value) is operand
    if isinstance(operand, str) and isinstance(value, str) and not as_time(operand):
        return value == operand
    if operand == "2020-01-31" and as_time(value):
        return as_time(value).time.astimezone(UTC).date().isoformat() == operand
    return order_of(operand)[0] < 2 and order_of(value) == order_of(operand)


def random_comparison(rng):
    """Return the operators for one field, and a function of a document's values there that says whether it passes."""
    choice = rng.randrange(6)
    if choice == 0:
        operands = rng.choices([*NUMBERS, *TIMES, *TEXTS, True, "x", "y"], k=rng.choice([1, 1, 3, 30]))
        return {"in": operands}, lambda values: any(_equals(v, operand) for v in values for operand in operands)
    if choice == 1:
        return {"exists": True}, lambda values: any(value is not None and value == value for value in values)
    if choice == 2:
        prefix = rng.choice(["", "a", "docs/", "2020-01", "3.1", "T", "\U0010ffff", "\ud800", "x"])
        return {"startswith": prefix}, lambda values: any(isinstance(v, str) and v.startswith(prefix) for v in values)
    if choice == 3:
        pattern, test = rng.choice([("*.md", lambda v: v.endswith(".md")), ("?", lambda v: len(v) == 1)])
        return {"glob": pattern}, lambda values: any(isinstance(value, str) and test(value) for value in values)
    name, compare = rng.choice([("gt", operator.gt), ("gte", operator.ge), ("lt", operator.lt), ("lte", operator.le)])
    bounds, key_of = rng.choice(
        [(NUMBERS, as_number), (TIMES[1:], as_time), (TEXTS, lambda value: value if isinstance(value, str) else None)]
    )
    bound = rng.choice(bounds)
    return {name: bound}, lambda values: any(
        key_of(value) is not None and compare(key_of(value), key_of(bound)) for value in values
    )


def random_filter(rng, depth=0):
    """Return a filter, and a function that says whether a document passes it."""
    choice = rng.randrange(6 if depth < 2 else 1)
    if choice == 3:
        where, passes = random_filter(rng, depth + 1)
        return {"not": where}, lambda document: not passes(document)
    if choice > 3:
        parts, combine = [random_filter(rng, depth + 1) for _ in range(2)], all if choice == 4 else any
        where = {"and" if combine is all else "or": [where for where, _ in parts]}
        return where, lambda document: combine(passes(document) for _, passes in parts)
    field, (operators, test) = rng.choice(FIELDS), random_comparison(rng)
    return {field: operators}, lambda document: test(values_of(document, field))
