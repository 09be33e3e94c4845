"""One field's values in all the segments of a shard. Doc ids are those of the whole index, and must ascend."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import accumulate
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from eliteness._util.arrays import Array, distinct
from eliteness._util.caching import cached_property
from eliteness.kernels.columns import collect
from eliteness.kernels.columns.collect import LAST_KEY, MISSING, Picked, SegmentColumn, ShardColumn
from eliteness.kernels.columns.estimates import NUMBERS, OTHERS
from eliteness.kernels.jit.packed import Packed
from eliteness.query.arrangement import Ranges
from eliteness.query.filters.columns import column_of
from eliteness.storage.reader import IndexReader
from eliteness.storage.segment import SegmentReader

_FIELDS_KEPT, _MAX_CACHED_VALUE_BYTES = 16, 2**16
# With fewer numbers than this, a set is quicker than sorting.
_FEW = 100


class FieldValues:
    """A value id names one value of one segment. Values that have no order, such as mappings, count as missing."""

    def __init__(self, leaves: Sequence[SegmentReader], doc_bases: list[int], field: str) -> None:
        self._columns = [column_of(leaf.segment, field) for leaf in leaves]
        *self._value_bases, self._id_count = accumulate((column.value_count + 1 for column in self._columns), initial=0)
        rows = [
            SegmentColumn(
                column.by_document,
                np.array(column.section_offsets, np.int64),
                column.values.estimates,
                doc_base,
                doc_base + leaf.segment.size,
                value_base,
            )
            for column, leaf, doc_base, value_base in zip(
                self._columns, leaves, doc_bases, self._value_bases, strict=True
            )
        ]
        self._packed = Packed(SegmentColumn, rows)
        self._shard = ShardColumn(self._packed.address, len(rows))

    def keep_first(self, doc_ids: Array, k: int, is_descending: bool) -> Array:
        """Return some of over k documents, among which are the first k and all that tie with them."""
        scratch, kept = np.empty(len(doc_ids) + k, np.uint32), np.empty(len(doc_ids), np.int64)
        return kept[: collect.keep_first.native(self._shard, doc_ids, k, is_descending, scratch, kept)]

    def pick(self, doc_ids: Array, is_descending: bool = False, section: int | None = None) -> Picked:
        """Return each document's least value or its greatest, in one section or in all that have an order."""
        size, (first, end) = len(doc_ids), (NUMBERS, OTHERS) if section is None else (section, section + 1)
        picked = Picked(np.empty(size, np.int64), np.empty(size), np.empty(size, np.int64))
        collect.pick.native(self._shard, doc_ids, first, end, is_descending, picked)
        return picked

    def ranks(self, doc_ids: Array, is_descending: bool) -> Array:
        """Return numbers that put the documents in order, and are equal where their values are."""
        value_ids, _, keys = self.pick(doc_ids, is_descending)
        if _count_distinct(keys) == _count_distinct(value_ids):
            return keys
        used = distinct(value_ids)
        return ranks_of(list(map(self.sort_key, used.tolist())), is_descending)[used.searchsorted(value_ids)]

    def _value_and_key(self, value_id: int) -> tuple[Any, tuple[int, Any]]:
        ordinal = bisect_right(self._value_bases, value_id) - 1
        return self._columns[ordinal].value_and_key(value_id - self._value_bases[ordinal])

    def sort_key(self, value_id: int) -> tuple[int, Any] | None:
        return None if value_id == MISSING else self._value_and_key(value_id)[1]

    def identity(self, value_id: int) -> tuple[int, Any] | None:
        """Return what is equal for equal values of any segments. The section keeps True apart from 1."""
        if value_id == MISSING:
            return None
        value, (section, _) = self._value_and_key(value_id)
        return section, value

    def count_values(self, doc_ids: Array) -> list[tuple[list[Any], list[int]]]:
        """Return for each segment the values that the documents have, commonest first, and how many have each."""
        counts, parts = np.zeros(self._id_count, np.uint32), []
        collect.count_values.native(self._shard, doc_ids, counts)
        for column, base, decoded in zip(self._columns, self._value_bases, self._decoded, strict=True):
            by_code = counts[base : base + column.section_offsets[OTHERS]]
            if len(codes := by_code.nonzero()[0]):
                codes = codes[(~by_code[codes]).argsort(kind="stable")]
                values = list(map(decoded.__getitem__, codes.tolist())) if decoded else column.ordered_values(codes)
                parts.append((values, by_code[codes].tolist()))
        return parts

    @cached_property
    def _decoded(self) -> list[list[Any]]:
        """For each segment, all its values if they are few, or else none."""
        are_few = [len(column.values.serialized.data) <= _MAX_CACHED_VALUE_BYTES for column in self._columns]
        return [
            column.ordered_values(np.arange(column.section_offsets[OTHERS])) if is_small else []
            for column, is_small in zip(self._columns, are_few, strict=True)
        ]

    def count_ranges(self, doc_ids: Array, ranges: Ranges) -> list[int]:
        section, edges = ranges.section, []
        for column in self._columns:
            inner = (column.count_below(section, edge, False) for edge in ranges.edges)
            edges.append([column.section_offsets[section], *inner, column.section_offsets[section + 1]])
        counts = np.zeros(len(ranges.labels) + 2, np.uint32)
        collect.count_ranges.native(self._shard, doc_ids, np.array(edges, np.int64, ndmin=2), counts)
        return counts[1:-1].tolist()  # type: ignore[no-any-return]


def _count_distinct(numbers: Array) -> int:
    return len(set(numbers.tolist()) if len(numbers) < _FEW else distinct(numbers))


def ranks_of(keys: Sequence[tuple[int, Any] | None], is_descending: bool) -> Array:
    """Return numbers that put some sort keys in order, with the missing ones last."""
    ordered = sorted({key for key in keys if key is not None}, reverse=is_descending)
    rank_of = {key: rank for rank, key in enumerate(ordered)}
    return np.array([LAST_KEY if key is None else rank_of[key] for key in keys], np.int64)


_caches: WeakKeyDictionary[IndexReader, Callable[[str], FieldValues]] = WeakKeyDictionary()


def field_values(reader: IndexReader, field: str) -> FieldValues:
    if not (cache := _caches.get(reader)):
        cache = _caches[reader] = lru_cache(_FIELDS_KEPT)(partial(FieldValues, reader.leaves, reader.doc_bases))
    return cache(field)
