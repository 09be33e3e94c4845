"""Deleting the documents that pass a filter."""

from collections.abc import Callable

import numpy as np

from eliteness._util.arrays import Array
from eliteness.errors import ArgumentError
from eliteness.query.filters.conditions import Group, Where, Within
from eliteness.query.filters.selection import select
from eliteness.search.searcher import Searcher
from eliteness.values import ANYTHING


def doomed_by(searcher: Searcher, where: Where) -> list[Array]:
    """Return, by segment, the documents that pass a filter. Refuse one that would pass any document at all."""
    condition = searcher.options.parse_filter(where)
    # An index that has lost count of its deleted fields takes any name, so a misspelt one has to be noticed here.
    checks_names = searcher.snapshot.deleted_fields is not None or not searcher.snapshot.leaves
    if _foregone(condition, lambda field: checks_names or searcher.shard.has_field(field, ANYTHING)):
        raise ArgumentError(
            "this filter would pass any document, so nothing was deleted. "
            'To delete them all, use the filter {"id": {"exists": true}}'
        )
    return [np.flatnonzero(select(leaf, condition)) for leaf in searcher.reader.leaves]


def _foregone(condition: Group | Within, exists: Callable[[str], bool]) -> bool | None:
    """Return what a condition says of every document, or None if that depends on the document."""
    if isinstance(condition, Within):
        return None if condition.intervals and exists(condition.field) else False
    verdicts, decisive = {_foregone(clause, exists) for clause in condition.clauses}, not condition.needs_all
    if decisive in verdicts:
        return decisive != condition.is_negated
    return None if None in verdicts else condition.needs_all != condition.is_negated
