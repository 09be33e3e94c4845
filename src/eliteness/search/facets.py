"""The collector of facets, which count all of a query's matches by value or by range."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from eliteness._util.arrays import Array
from eliteness.query.arrangement import Facet
from eliteness.results.hits import FacetCounts
from eliteness.search.collectors import Collector
from eliteness.search.field_values import FieldValues, values_by_field
from eliteness.search.shard_search import Matches
from eliteness.storage.columns.ordering import key_and_spelling


class Facets(NamedTuple):
    """Counts the matches of one query."""

    facets: tuple[Facet, ...]

    def collect(self, search: Matches) -> FacetCounts:
        return count_facets(self.facets, values_by_field(search.reader), search.matches())

    def gather(self, search: Callable[[Collector[FacetCounts]], list[FacetCounts]], shard_count: int) -> FacetCounts:
        answers, counts = search(self), self.of_nothing()
        for field, ranges in self.facets:
            totals = _sum(answer[field].items() for answer in answers)
            counts[field] = counts[field].copy() | totals if ranges else _commonest_first(totals)
        return counts

    def of_nothing(self) -> FacetCounts:
        return {field: dict.fromkeys(ranges.labels, 0) if ranges else {} for field, ranges in self.facets}


def count_facets(facets: Iterable[Facet], values_of: Callable[[str], FieldValues], doc_ids: Array) -> FacetCounts:
    counts: FacetCounts = {}
    for field, ranges in facets:
        values = values_of(field)
        if ranges:
            counts[field] = dict(zip(ranges.labels, values.count_ranges(doc_ids, ranges), strict=True))
            continue
        if len(parts := values.count_values(doc_ids)) > 1:
            parts = [*filter(len, parts)]
        is_final = len(parts) == 1 and not values.has_booleans  # To a dict, True is 1.
        counts[field] = parts[0] if is_final else _commonest_first(_sum(part.items() for part in parts))
    return counts


def _sum(parts: Iterable[Iterable[tuple[Any, int]]]) -> dict[Any, int]:
    totals: dict[Any, int] = {}
    for part in parts:
        for value, count in part:
            totals[value] = totals.get(value, 0) + count
    return totals


def _commonest_first(totals: dict[Any, int]) -> dict[Any, int]:
    """Values with the same count come in the order of a column."""
    repeats = Counter(totals.values())

    def order(value: Any) -> tuple[Any, ...]:
        count = totals[value]
        return (-count,) if repeats[count] == 1 else (-count, *key_and_spelling(value))

    return {value: totals[value] for value in sorted(totals, key=order)}
