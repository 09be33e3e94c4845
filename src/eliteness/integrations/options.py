"""The options of a search that the frameworks' retrievers take."""

import re
from collections.abc import Mapping
from typing import Any

from eliteness.search.options import SearchArguments

RETRIEVER_OPTIONS = [name for name in SearchArguments.__annotations__ if name not in ("where", "facets")]
"""Each framework has its own way to filter, and none has a place for facets in its results."""
COMPARISONS = {"==": "eq", "!=": "ne", ">": "gt", ">=": "gte", "<": "lt", "<=": "lte", "in": "in"}
"""The operators of a filter, by the signs that Haystack and LlamaIndex share."""
_BEFORE_BOOST_FIELD = re.compile(r"\A(\s*\w+\(\s*(?=.*\)\s*\Z))?")


def in_metadata(prefix: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that are set, with each field that they name put under a prefix such as `metadata.`."""

    def sort_field(field: Any) -> Any:
        if not isinstance(field, str):
            return field
        return f"-{prefix}{field[1:]}" if field.startswith("-") else prefix + field

    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(sort := given.get("sort"), str | list | tuple):
        given["sort"] = sort_field(sort) if isinstance(sort, str) else list(map(sort_field, sort))
    if isinstance(given.get("collapse"), str):
        given["collapse"] = prefix + given["collapse"]
    if isinstance(boost := given.get("boost"), str):
        given["boost"] = _BEFORE_BOOST_FIELD.sub(lambda match: match[0] + prefix, boost)
    elif isinstance(boost, list | tuple) and boost:
        given["boost"] = (f"{prefix}{boost[0]}", *boost[1:])
    return given
