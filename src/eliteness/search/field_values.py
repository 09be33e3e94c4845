"""One field's values in all the segments of a shard. Doc ids are those of the whole index, and must ascend."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import accumulate, chain, count
from typing import Any, TypeAlias, cast
from weakref import WeakKeyDictionary

import numpy as np

from eliteness._util.arrays import Array, distinct
from eliteness._util.caching import cached_property
from eliteness.kernels.columns import collect
from eliteness.kernels.columns.collect import LAST_KEY, MISSING, Picked, SegmentColumn, ShardColumn
from eliteness.kernels.columns.estimates import BOOLEANS, NUMBERS, OTHERS
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.search.lists import items_of_keys
from eliteness.kernels.topk.keys import RADIX
from eliteness.query.arrangement import Ranges
from eliteness.query.filters.columns import column_of
from eliteness.scoring.top_docs import doc_ids_of
from eliteness.storage.columns.column import Column
from eliteness.storage.columns.ordering import key_and_spelling
from eliteness.storage.reader import IndexReader
from eliteness.storage.segment import SegmentReader

_FIELDS_KEPT, _MAX_CACHED_VALUE_BYTES = 16, 2**16
# Global ordinals are made anew after each commit, which for this many values takes a few milliseconds.
_MAX_ORDINALS = 2**11
_FIRST_CHUNK = 64
# With fewer numbers than this, a set is quicker than sorting.
_FEW = 100

_Decode: TypeAlias = Callable[[Array], list[Any]]
"""Returns the values that the ids of some keys stand for."""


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
        self.shard = ShardColumn(self._packed.address, len(rows))
        self.has_booleans = any(row.section_offsets[BOOLEANS] < row.section_offsets[BOOLEANS + 1] for row in rows)

    def keep_first(self, doc_ids: Array, k: int, is_descending: bool) -> Array:
        """Return some of over k documents, among which are the first k and all that tie with them."""
        scratch, kept = np.empty(len(doc_ids) + k, np.uint32), np.empty(len(doc_ids), np.int64)
        return kept[: collect.keep_first.native(self.shard, doc_ids, k, is_descending, scratch, kept)]

    def pick(self, doc_ids: Array, is_descending: bool = False, section: int | None = None) -> Picked:
        """Return each document's least value or its greatest, in one section or in all that have an order."""
        size, (first, end) = len(doc_ids), (NUMBERS, OTHERS) if section is None else (section, section + 1)
        picked = Picked(np.empty(size, np.int64), np.empty(size), np.empty(size, np.int64))
        collect.pick.native(self.shard, doc_ids, first, end, is_descending, picked)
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

    def count_values(self, doc_ids: Array) -> list["ValueCounts"]:
        """Return how many of the documents have each value: in all if the values are few, or else by segment."""
        counts = np.zeros(self._id_count, np.uint32)
        collect.count_values.native(self.shard, doc_ids, counts)
        if len(self._columns) > 1 and self._id_count <= _MAX_ORDINALS and self._are_small:
            decode, ordinals = self._ordinals
            return [ValueCounts(np.bincount(ordinals, counts)[:-1].astype(np.uint32), decode)]
        return [ValueCounts(counts[first:end], decode) for first, end, decode in self._decoders]

    @cached_property
    def _are_small(self) -> bool:
        return all(len(column.values.serialized.data) <= _MAX_CACHED_VALUE_BYTES for column in self._columns)

    @cached_property
    def _decoders(self) -> list[tuple[int, int, _Decode]]:
        """For each segment, the range of the value ids that have an order, and what decodes them."""
        decoders: list[tuple[int, int, _Decode]] = []
        for column, base in zip(self._columns, self._value_bases, strict=True):
            is_small = len(column.values.serialized.data) <= _MAX_CACHED_VALUE_BYTES
            decode = _decoder_of(_all_values(column)) if is_small else partial(_decode, column)
            decoders.append((base, base + column.section_offsets[OTHERS], decode))
        return decoders

    @cached_property
    def _ordinals(self) -> tuple[_Decode, Array]:
        """As in Lucene, a value's global ordinal is its index among those of all segments. No value has the last."""
        by_segment = [[(key_and_spelling(value), value) for value in _all_values(column)] for column in self._columns]
        by_key = dict(chain.from_iterable(reversed(by_segment)))
        ordinal_of = dict(zip(sorted(by_key), count(), strict=False))
        ordinals = np.full(self._id_count, len(by_key))
        for base, pairs in zip(self._value_bases, by_segment, strict=True):
            ordinals[base : base + len(pairs)] = [ordinal_of[key] for key, _ in pairs]
        return _decoder_of([by_key[key] for key in ordinal_of]), ordinals

    def count_ranges(self, doc_ids: Array, ranges: Ranges) -> list[int]:
        section, edges = ranges.section, []
        for column in self._columns:
            inner = (column.count_below(section, edge, False) for edge in ranges.edges)
            edges.append([column.section_offsets[section], *inner, column.section_offsets[section + 1]])
        counts = np.zeros(len(ranges.labels) + 2, np.uint32)
        collect.count_ranges.native(self.shard, doc_ids, np.array(edges, np.int64, ndmin=2), counts)
        return counts[1:-1].tolist()  # type: ignore[no-any-return]


class ValueCounts:
    """The values whose counts are above zero, commonest first. Of many, only those that are read are decoded."""

    def __init__(self, counts: Array, decode: _Decode) -> None:
        keys = np.empty(2 * len(counts) + RADIX, np.uint64)
        self._keys, self._decode = keys[: collect.order_counts.native(counts, keys)].copy(), decode
        self._whole: dict[Any, int] | None = None

    def __len__(self) -> int:
        return len(self._keys)

    def _pairs(self, keys: Array) -> Iterator[tuple[Any, int]]:
        return zip(self._decode(keys), keys.view(np.uint32)[1::2].tolist(), strict=False)

    def items(self) -> Iterator[tuple[Any, int]]:
        first, end = 0, _FIRST_CHUNK
        while first < len(self._keys):
            yield from self._pairs(self._keys[first:end])
            first, end = end, 4 * end

    def copy(self) -> dict[Any, int]:
        if self._whole is None:
            self._whole = dict(self._pairs(self._keys))
        return self._whole.copy()

    def __reduce__(self) -> tuple[type, tuple[dict[Any, int]]]:
        return dict, (self.copy(),)


def _all_values(column: Column) -> list[Any]:
    return column.ordered_values(np.arange(column.section_offsets[OTHERS]))


def _decoder_of(values: list[Any]) -> _Decode:
    return cast(_Decode, partial(items_of_keys.native, values))


def _decode(column: Column, keys: Array) -> list[Any]:
    return column.ordered_values(doc_ids_of(keys))


def _count_distinct(numbers: Array) -> int:
    return len(set(numbers.tolist()) if len(numbers) < _FEW else distinct(numbers))


def ranks_of(keys: Sequence[tuple[int, Any] | None], is_descending: bool) -> Array:
    """Return numbers that put some sort keys in order, with the missing ones last."""
    ordered = sorted({key for key in keys if key is not None}, reverse=is_descending)
    rank_of = {key: rank for rank, key in enumerate(ordered)}
    return np.array([LAST_KEY if key is None else rank_of[key] for key in keys], np.int64)


_caches: WeakKeyDictionary[IndexReader, Callable[[str], FieldValues]] = WeakKeyDictionary()


def field_values(reader: IndexReader, field: str) -> FieldValues:
    return values_by_field(reader)(field)


def values_by_field(reader: IndexReader) -> Callable[[str], FieldValues]:
    if not (cache := _caches.get(reader)):
        cache = _caches[reader] = lru_cache(_FIELDS_KEPT)(partial(FieldValues, reader.leaves, reader.doc_bases))
    return cache
