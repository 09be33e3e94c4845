"""One field's values in one segment, sorted. They are read from the stored documents when a filter first asks."""

import math
import os
import sys
import threading
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice, repeat
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from eliteness._util.arrays import Array, offsets_of, ranges
from eliteness._util.cancellation import checkpoint, wait_for
from eliteness.documents import field_name
from eliteness.query.filters.conditions import ID, Interval
from eliteness.storage.segment import Segment
from eliteness.values import KEYS

# A segment keeps its latest columns up to this size, beside the largest of them.
MOST_BYTES_KEPT = 2**28
_MOST_NAMES = 1000
# What Python's objects and our arrays add for a column, for each of its distinct values, and for each sorted key.
_COLUMN_BYTES, _VALUE_BYTES, _KEY_BYTES = 2**16, 150, 100


class _Sorted(NamedTuple):
    keys: list[Any]
    bounds: Array
    documents: Array
    """Those of each key in turn."""


class Column:
    def __init__(self, values: list[list[Any]], codes: Array, documents: Array, names: set[str]) -> None:
        """Each of `documents` has the list of values that its code names."""
        held = sum(map(sys.getsizeof, chain(names, chain.from_iterable(values))))
        self.size = _COLUMN_BYTES + _VALUE_BYTES * len(values) + held + documents.nbytes
        """An estimate of its memory, in bytes."""
        self.names = names
        """Some of the segment's fields, for messages."""
        self._values, self._documents = values, documents[codes.argsort(kind="stable")]
        self._bounds = offsets_of(np.bincount(codes, minlength=len(values)), np.int64)
        self._by_kind: dict[str, _Sorted] = {}

    def within(self, interval: Interval) -> Array:
        """The documents, in any order, and some perhaps twice."""
        kind, low, high, excludes_low, excludes_high, part, ignores_case = interval
        keys, bounds, documents = self._by_kind.get(kind) or self._by_kind.setdefault(kind, self._sort(kind))
        if part is not None:
            part, texts = (part.casefold(), map(str.casefold, keys)) if ignores_case else (part, iter(keys))
            return documents[np.repeat(np.array([part in text for text in texts], np.bool_), np.diff(bounds))]
        first = 0 if low is None else (bisect_right if excludes_low else bisect_left)(keys, low)
        end = len(keys) if high is None else (bisect_left if excludes_high else bisect_right)(keys, high)
        return documents[bounds[first] : bounds[end]]

    def _sort(self, kind: str) -> _Sorted:
        key_of, keys, codes = KEYS[kind], [], []
        for code, values in enumerate(self._values):
            for value in values:
                if (key := key_of(value)) is not None:
                    keys.append(key)
                    codes.append(code)
        order = sorted(range(len(keys)), key=keys.__getitem__)
        ordered_codes = np.array(codes, np.int64)[order]
        sizes = np.diff(self._bounds)[ordered_codes]
        bounds, places = offsets_of(sizes, np.int64), ranges(self._bounds[ordered_codes], sizes)
        self.size += _KEY_BYTES * len(keys) + self._documents.itemsize * len(places)
        return _Sorted(list(map(keys.__getitem__, order)), bounds, self._documents[places])


class _Columns:
    """The recent columns of one segment."""

    def __init__(self) -> None:
        self._kept: dict[str, Column] = {}
        self._spellings: dict[str, set[str]] = {}
        """For each top-level key that has been read, by its `field_name`, how the documents spell it."""
        self._lock, self._process = threading.Lock(), os.getpid()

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
        if self._process != os.getpid():  # A thread of the parent may have held the lock.
            self._lock, self._process = threading.Lock(), os.getpid()
        if not (column := self._kept.get(self._key(field))):
            # Threads take turns, since each would otherwise hold a copy of the same column.
            wait_for(lambda seconds: self._lock.acquire(timeout=seconds), math.inf)
            try:
                column = self._kept.get(self._key(field)) or self._read(segment, field)
            finally:
                self._lock.release()
        return column

    def _read(self, segment: Segment, field: str) -> Column:
        column, spellings = (_of_ids(segment), {}) if field == ID else _of_stored(segment, field)
        self._spellings = (self._spellings if len(self._spellings) < _MOST_NAMES else {}) | spellings
        kept = self._kept | {self._key(field): column}
        while sum(sorted(one.size for one in kept.values())[:-1]) > MOST_BYTES_KEPT:
            del kept[next(iter(kept))]
        self._kept = kept
        return column


# By segment, so that they outlive commits.
_kept: WeakKeyDictionary[Segment, _Columns] = WeakKeyDictionary()


def column_of(segment: Segment, field: str) -> Column:
    return (_kept.get(segment) or _kept.setdefault(segment, _Columns())).get(segment, field)


def _of_ids(segment: Segment) -> Column:
    numbers = np.arange(segment.size, dtype=np.uint32)
    return Column([[id_] for id_ in segment.id_strings.take(numbers)], numbers, numbers, set())


def _splits(path: str) -> Iterator[tuple[str, str | None]]:
    """Each way to read the path as a key and what is left, since a key may hold a dot of its own."""
    yield path, None
    yield from ((path[:place], path[place + 1 :]) for place, sign in enumerate(path) if sign == ".")


def _of_stored(segment: Segment, field: str) -> tuple[Column, dict[str, set[str]]]:
    """Read a column, and note how the documents spell its keys.

    Letter case makes no difference, except to a document that has the key both ways.
    """
    # Only distinct values are unpacked.
    found = {split: (defaultdict[bytes, int](count().__next__), list[int]()) for split in _splits(field)}
    spellings: dict[str, set[str]] = {field_name(key): set() for key, _ in found}
    names: set[Any] = set()
    for block in segment.stored.by_key():
        checkpoint()
        own_names = set().union(*block)
        for name in own_names - names:
            if isinstance(name, str) and field_name(name) in spellings:
                spellings[field_name(name)].add(name)
        if len(names) < _MOST_NAMES:
            names |= own_names
        for (key, _), (distinct, codes) in found.items():
            packed: Iterable[Any] = repeat(b"")
            for spelling in sorted(spellings[field_name(key)], key=lambda name: (name == key, name)):
                packed = map(dict.get, block, repeat(spelling), packed)
            codes += map(distinct.__getitem__, map(bytes, islice(packed, len(block))))
    values: list[list[Any]] = []
    all_codes, documents = [], []
    for (key, rest), (distinct, codes) in found.items():
        holders = np.flatnonzero(np.array(codes) != distinct.get(b"", -1))
        all_codes.append(np.array(codes)[holders] + len(values))
        documents.append(holders.astype(np.uint32))
        unpacked = segment.stored.decode_values(value or b"\xc0" for value in distinct)  # MessagePack's null.
        values += (_leaves(value, rest) for value in unpacked)
        names.update(f"{key}.{name}" for value in unpacked[:_MOST_NAMES] if isinstance(value, dict) for name in value)
    return Column(values, np.concatenate(all_codes), np.concatenate(documents), set(map(str, names))), spellings


def _leaves(value: Any, path: str | None) -> list[Any]:
    """The values at the path. A list stands for each of its items, and an empty one for a null."""
    if path is None and type(value) not in (list, dict):
        return [value]
    leaves, pending = [], [(value, path)]
    while pending:
        value, path = pending.pop()
        if isinstance(value, list):
            pending += ((item, path) for item in value or [None])
        elif path is None:
            leaves.append({} if isinstance(value, dict) else value)  # No comparison looks inside a mapping.
        elif isinstance(value, dict):
            pending += ((value[key], rest) for key, rest in _splits(path) if key in value)
    return leaves
