"""Columns, each with one field's values in one segment. They are read from the stored documents on first use."""

import math
import sys
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice, repeat
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from eliteness._util.arrays import Array, offsets_of, ranges
from eliteness._util.cancellation import checkpoint, wait_for
from eliteness._util.locks import ProcessLock
from eliteness.documents import field_name
from eliteness.query.filters.conditions import ID, Interval
from eliteness.storage.segment import Segment
from eliteness.values import SORT_KEYS

# A segment's cached columns may take this much memory, not counting the largest of them.
MAX_CACHE_BYTES = 2**28
_MAX_NAMES = 1000
_NULL = b"\xc0"  # This is None in MessagePack.
# These estimate the overhead for a column, for each of its distinct values, and for each sorted key.
_COLUMN_BYTES, _VALUE_BYTES, _KEY_BYTES = 2**16, 150, 100


class _SortedKeys(NamedTuple):
    keys: list[Any]
    offsets: Array
    doc_ids: Array
    """The doc ids of each key in turn."""


class Column:
    """One field's values in one segment. Document `doc_ids[i]` has the list of values `values[codes[i]]`."""

    def __init__(self, values: list[list[Any]], codes: Array, doc_ids: Array, names: set[str]) -> None:
        value_bytes = sum(map(sys.getsizeof, chain(names, chain.from_iterable(values))))
        self.size = _COLUMN_BYTES + _VALUE_BYTES * len(values) + value_bytes + doc_ids.nbytes
        """An estimate of its memory, in bytes."""
        self.names = names
        """Some of the segment's field names, for error messages."""
        self._values, self._doc_ids = values, doc_ids[codes.argsort(kind="stable")]
        self._offsets = offsets_of(np.bincount(codes, minlength=len(values)), np.int64)
        self._by_kind: dict[str, _SortedKeys] = {}

    def within(self, interval: Interval) -> Array:
        """Return the doc ids that have a value in the interval, in any order and perhaps with repeats."""
        kind, low, high, excludes_low, excludes_high, substring, ignores_case = interval
        keys, offsets, doc_ids = self._by_kind.get(kind) or self._by_kind.setdefault(kind, self._sort(kind))
        if substring is not None:
            texts = map(str.casefold, keys) if ignores_case else keys
            substring = substring.casefold() if ignores_case else substring
            return doc_ids[np.repeat(np.array([substring in text for text in texts], np.bool_), np.diff(offsets))]
        first = 0 if low is None else (bisect_right if excludes_low else bisect_left)(keys, low)
        end = len(keys) if high is None else (bisect_left if excludes_high else bisect_right)(keys, high)
        return doc_ids[offsets[first] : offsets[end]]

    def _sort(self, kind: str) -> _SortedKeys:
        key_of, keys, codes = SORT_KEYS[kind], [], []
        for code, values in enumerate(self._values):
            for value in values:
                if (key := key_of(value)) is not None:
                    keys.append(key)
                    codes.append(code)
        order = sorted(range(len(keys)), key=keys.__getitem__)
        ordered_codes = np.array(codes, np.int64)[order]
        sizes = np.diff(self._offsets)[ordered_codes]
        offsets, positions = offsets_of(sizes, np.int64), ranges(self._offsets[ordered_codes], sizes)
        self.size += _KEY_BYTES * len(keys) + self._doc_ids.itemsize * len(positions)
        return _SortedKeys(list(map(keys.__getitem__, order)), offsets, self._doc_ids[positions])


class _ColumnCache:
    """The recently read columns of one segment."""

    def __init__(self) -> None:
        self._columns: dict[str, Column] = {}
        self._spellings: dict[str, set[str]] = {}
        """For each top-level key that has been read, by its `field_name`, how the documents spell it."""
        self._lock = ProcessLock()

    def _key(self, field: str) -> str:
        """Return one key for all the ways to write a field that give the same column."""
        if field == ID:
            return ID
        splits = []
        for key, rest in _splits(field):
            if (spellings := self._spellings.get(field_name(key))) is None:
                return ""  # It has not been read, so no column has this key.
            if spellings:
                splits.append((key if key in spellings else max(spellings), rest))
        return repr(splits)

    def get(self, segment: Segment, field: str) -> Column:
        if not (column := self._columns.get(self._key(field))):
            # Threads take turns, since each would otherwise hold a copy of the same column.
            wait_for(lambda seconds: self._lock().acquire(timeout=seconds), math.inf)
            try:
                column = self._columns.get(self._key(field)) or self._read(segment, field)
            finally:
                self._lock().release()
        return column

    def _read(self, segment: Segment, field: str) -> Column:
        column, spellings = (_id_column(segment), {}) if field == ID else _stored_column(segment, field)
        self._spellings = (self._spellings if len(self._spellings) < _MAX_NAMES else {}) | spellings
        columns = self._columns | {self._key(field): column}
        while sum(sorted(cached.size for cached in columns.values())[:-1]) > MAX_CACHE_BYTES:
            del columns[next(iter(columns))]
        self._columns = columns
        return column


# The caches are keyed by segment, so that they outlive commits.
_caches: WeakKeyDictionary[Segment, _ColumnCache] = WeakKeyDictionary()


def column_of(segment: Segment, field: str) -> Column:
    return (_caches.get(segment) or _caches.setdefault(segment, _ColumnCache())).get(segment, field)


def _id_column(segment: Segment) -> Column:
    doc_ids = np.arange(segment.size, dtype=np.uint32)
    return Column([[id_] for id_ in segment.id_strings.take(doc_ids)], doc_ids, doc_ids, set())


def _splits(path: str) -> Iterator[tuple[str, str | None]]:
    """Yield each way to split a path into a key and the rest, since a key may itself hold a dot."""
    yield path, None
    if "." in path:
        yield from ((path[:index], path[index + 1 :]) for index, character in enumerate(path) if character == ".")


def _stored_column(segment: Segment, field: str) -> tuple[Column, dict[str, set[str]]]:
    """Read a column, and note how the documents spell its keys.

    Letter case makes no difference, except to a document that has the key both ways.
    """
    # For each split, a document gets the code of its serialized value, so that only distinct values are decoded.
    found = {split: (defaultdict[bytes, int](count().__next__), list[int]()) for split in _splits(field)}
    spellings: dict[str, set[str]] = {field_name(key): set() for key, _ in found}
    names: set[Any] = set()
    for block in segment.stored.by_key():
        checkpoint()
        block_names = set().union(*block)
        for name in block_names - names:
            if isinstance(name, str) and field_name(name) in spellings:
                spellings[field_name(name)].add(name)
        if len(names) < _MAX_NAMES:
            names |= block_names
        for (key, _), (distinct, codes) in found.items():
            # A later spelling overrides an earlier one, and the exact one comes last. A missing key gives b"".
            serialized: Iterable[Any] = repeat(b"")
            for spelling in sorted(spellings[field_name(key)], key=lambda name: (name == key, name)):
                serialized = map(dict.get, block, repeat(spelling), serialized)
            codes += map(distinct.__getitem__, map(bytes, islice(serialized, len(block))))
    values: list[list[Any]] = []
    all_codes, doc_ids = [], []
    for (key, rest), (distinct, codes) in found.items():
        with_key = np.flatnonzero(np.array(codes) != distinct.get(b"", -1))
        all_codes.append(np.array(codes)[with_key] + len(values))
        doc_ids.append(with_key.astype(np.uint32))
        decoded = segment.stored.decode_values(value or _NULL for value in distinct)
        values += (_values_at(value, rest) for value in decoded)
        names.update(f"{key}.{name}" for value in decoded[:_MAX_NAMES] if isinstance(value, dict) for name in value)
    return Column(values, np.concatenate(all_codes), np.concatenate(doc_ids), set(map(str, names))), spellings


def _values_at(value: Any, path: str | None) -> list[Any]:
    """Return the values at a dotted path. A list stands for each of its items, and an empty one for a null."""
    if path is None and type(value) not in (list, dict):
        return [value]
    values, pending = [], [(value, path)]
    while pending:
        value, path = pending.pop()
        if isinstance(value, list):
            pending += ((item, path) for item in value or [None])
        elif path is None:
            values.append({} if isinstance(value, dict) else value)  # No comparison looks inside a mapping.
        elif isinstance(value, dict):
            pending += ((value[key], rest) for key, rest in _splits(path) if key in value)
    return values
