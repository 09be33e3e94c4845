"""From a request to the options of a search, within the limits that keep its work bounded."""

from typing import Any

from eliteness.errors import ArgumentError
from eliteness.models import MODELS, Model
from eliteness.query.filters import conditions
from eliteness.query.filters.typed import parse_typed
from eliteness.search.options import SearchArguments
from eliteness.sources.formats.synonym_rules import parse_synonyms
from eliteness.web import schemas

OPTIONS = frozenset(["model", *SearchArguments.__annotations__])


def options_of(request: schemas.Ranking) -> dict[str, Any]:
    """Return the keyword arguments for the index that a request gives."""
    values = ((name, getattr(request, name)) for name in request.model_fields_set & OPTIONS)
    options = {name: value for name, value in values if value or value == ""}
    if "where" in options:
        options["where"] = filter_of(options["where"])
    if "synonyms" in options:
        options["synonyms"] = _synonyms(options["synonyms"])
    if isinstance(facets := options.get("facets"), list):
        _require_at_most(
            schemas.MAX_FACETS, sum(len(item) if isinstance(item, dict) else 1 for item in facets), "facets"
        )
    return options


def usable_models(is_stored: bool) -> dict[str, Model]:
    """Return the built-in models that a request may name. Those with two passes read the stored documents."""
    return {name: model for name, model in MODELS.items() if is_stored or not model.first_pass_depth}


def filter_of(where: dict[str, Any] | list[str]) -> Any:
    """Return a filter for the index, or None. It is parsed here, to bound its cost, and is passed on parsed."""
    if not (given := parse_typed(where) if isinstance(where, list) else where):
        return None
    condition = conditions.parse(given)
    intervals = [interval for comparison in conditions.comparisons(condition) for interval in comparison.intervals]
    tests = sum(interval.substring is not None or interval.pattern is not None for interval in intervals)
    _require_at_most(schemas.MAX_SUBSTRING_TESTS, tests, "of contains, icontains and glob")
    return condition


def _synonyms(given: Any) -> Any:
    synonyms = parse_synonyms("\n".join(given)) if isinstance(given, list) and isinstance(given[0], str) else given
    groups = synonyms.values() if isinstance(synonyms, dict) else synonyms
    sizes = [1 if isinstance(group, str) else len(group) or 1 for group in groups]
    _require_at_most(schemas.MAX_SYNONYMS_OF_A_WORD, max(sizes, default=0), "synonyms of one word")
    _require_at_most(schemas.MAX_SYNONYMS, sum(sizes), "synonyms")
    return synonyms


def _require_at_most(limit: int, count: int, what: str) -> None:
    if count > limit:
        raise ArgumentError(f"a request may have at most {limit:,} {what}, not {count:,}")
