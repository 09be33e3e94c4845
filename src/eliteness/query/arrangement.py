"""What a search is to sort by, collapse, boost and count, read from what callers write."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import islice, pairwise
from typing import Any, NamedTuple, TypeAlias

from eliteness._util.arguments import show
from eliteness.errors import ArgumentError
from eliteness.kernels.columns.estimates import NUMBERS, TIMES
from eliteness.query.boosts import Boost, parse_boost
from eliteness.query.filters.conditions import as_stored
from eliteness.query.filters.selection import FilterChecker
from eliteness.storage.columns.ordering import sort_key
from eliteness.values import NUMBER, TIME

SortLike: TypeAlias = str | Sequence[str]
FacetRanges: TypeAlias = Mapping[str, Sequence[Any] | None]
FacetsLike: TypeAlias = str | FacetRanges | Sequence[str | FacetRanges]

MAX_SORT_FIELDS, MAX_FACETS, MAX_EDGES = 16, 100, 1000


class SortField(NamedTuple):
    field: str
    is_descending: bool


class Ranges(NamedTuple):
    """Consecutive ranges of numbers or of times. The first and the last are open."""

    section: int
    edges: tuple[Any, ...]
    labels: tuple[str, ...]


class Facet(NamedTuple):
    field: str
    ranges: Ranges | None = None


class Arrangement(NamedTuple):
    """The options of a search that read columns, other than its filter."""

    sort: tuple[SortField, ...]
    collapse: str | None
    boost: Boost | None
    facets: tuple[Facet, ...]

    @property
    def reorders(self) -> bool:
        return bool(self.sort or self.collapse or self.boost)


def parse_arrangement(checker: FilterChecker, given: Sequence[object]) -> Arrangement | None:
    """Check the four options, in the order of their attributes. Returns None if they ask for nothing."""
    sort, collapse, boost, facets = given
    arrangement = Arrangement(
        () if sort is None else _sort(checker, sort),
        None if collapse is None else checker.check_field("collapse", collapse),
        None if boost is None else parse_boost(checker, boost),
        () if facets is None else _facets(checker, facets),
    )
    return arrangement if any(arrangement) else None


def _items(name: str, value: object, limit: int) -> list[Any]:
    """Return the items of a list, or a list of anything else."""
    is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    if len(items := list(islice(value, limit + 1)) if is_list else [value]) > limit:  # type: ignore[call-overload]
        raise ArgumentError(f"{name} may have at most {limit:,} items")
    return items


def _sort(checker: FilterChecker, sort: object) -> tuple[SortField, ...]:
    fields = []
    for item in _items("sort", sort, MAX_SORT_FIELDS):
        is_descending = isinstance(item, str) and item.startswith("-")
        fields.append(SortField(checker.check_field("sort", item[1:] if is_descending else item), is_descending))
    return tuple(fields)


def _facets(checker: FilterChecker, facets: object) -> tuple[Facet, ...]:
    parsed: dict[str, Facet] = {}
    for field, edges in _fields_and_edges(facets):
        facet = Facet(checker.check_field("facets", field), None if edges is None else _ranges(field, edges))
        if facet.ranges:
            checker.check_kind(field, NUMBER if facet.ranges.section == NUMBERS else TIME, "counted in ranges of them")
        if parsed.setdefault(field, facet) != facet:
            raise ArgumentError(f"facets has {show(field)} twice, and a field can be counted in only one way")
        if len(parsed) > MAX_FACETS:
            raise ArgumentError(f"facets may have at most {MAX_FACETS:,} items")
    return tuple(parsed.values())


def _fields_and_edges(facets: object) -> Iterator[tuple[Any, Any]]:
    for item in _items("facets", facets, MAX_FACETS):
        if isinstance(item, Mapping):
            yield from item.items()
        elif isinstance(item, str) and "=" in item:
            field, _, edges = item.rpartition("=")
            yield field.strip(), map(str.strip, edges.split(","))
        else:
            yield item, None


def _ranges(field: str, given: object) -> Ranges:
    edges = list(map(as_stored, _items(f"the edges of {show(field)}", given, MAX_EDGES)))
    edges = [edge.isoformat() if isinstance(edge, date) else edge for edge in edges]
    keys = list(map(sort_key, edges))
    is_one_kind = {section for section, _ in keys} in ({NUMBERS}, {TIMES})
    if not is_one_kind or any(low >= high for low, high in pairwise(keys)):
        raise ArgumentError(f"the edges of {show(field)} must be rising numbers or rising dates, not {show(edges)}")
    labels = (f"{low}..{high}" for low, high in pairwise(["", *edges, ""]))
    return Ranges(keys[0][0], tuple(key for _, key in keys), tuple(labels))
