"""Finding a field's column in a segment. One that the segment does not store is read from its documents, and cached."""

import math
from collections.abc import Iterable
from itertools import chain, islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from eliteness._util.arguments import show
from eliteness._util.cancellation import wait_for
from eliteness._util.locks import ProcessLock
from eliteness.documents import field_name
from eliteness.errors import ArgumentError
from eliteness.query.filters.conditions import ID
from eliteness.storage.columns.column import Column
from eliteness.storage.columns.flattening import MAX_VALUE_BYTES, Flattener, Path, splits
from eliteness.storage.columns.stored_columns import MAX_NAMES
from eliteness.storage.segment import Segment
from eliteness.storage.stored import Chunk, serialize

# The columns that were read from a segment's documents may take this much memory, not counting the largest of them.
MAX_CACHE_BYTES = 2**28
# These estimate the overhead for a column, and for each name that was seen in reading it.
_COLUMN_BYTES, _NAME_BYTES = 2**16, 100


class _ReadColumn(NamedTuple):
    column: Column
    names: set[str]
    """Some of the segment's field names, for error messages."""
    memory: int


class _ColumnCache:
    """The recently used columns of one segment."""

    def __init__(self) -> None:
        self.by_field: dict[str, Column] = {}
        """A shortcut to the columns that are stored or cached."""
        self._columns: dict[str, _ReadColumn] = {}
        self._spellings: dict[str, set[str]] = {}
        """For each top-level key that has been read, by its `field_name`, how the documents spell it."""
        self._lock = ProcessLock()

    def find(self, segment: Segment, field: str) -> Column:
        column = _find_stored(segment, field) or self.read(segment, field).column
        if len(self.by_field) >= MAX_NAMES:
            self.by_field = {}
        return self.by_field.setdefault(field, column)

    def _key(self, field: str) -> str:
        """Return one key for all the ways to write a field that give the same column."""
        if field == ID:
            return ID
        found = []
        for key, rest in splits(field):
            if (spellings := self._spellings.get(field_name(key))) is None:
                return ""  # It has not been read, so no column has this key.
            if spellings:
                found.append((key if key in spellings else max(spellings), rest))
        return repr(found)

    def read(self, segment: Segment, field: str) -> _ReadColumn:
        if not (column := self._columns.get(self._key(field))):
            # Threads take turns, since each would otherwise hold a copy of the same column.
            wait_for(lambda seconds: self._lock().acquire(timeout=seconds), math.inf)
            try:
                column = self._columns.get(self._key(field)) or self._read(segment, field)
            finally:
                self._lock().release()
        return column

    def _read(self, segment: Segment, field: str) -> _ReadColumn:
        column, spellings = _id_column(segment) if field == ID else _stored_column(segment, field)
        self._spellings = (self._spellings if len(self._spellings) < MAX_NAMES else {}) | spellings
        columns = self._columns | {self._key(field): column}
        while sum(sorted(cached.memory for cached in columns.values())[:-1]) > MAX_CACHE_BYTES:
            del columns[next(iter(columns))]
            self.by_field = {}
        self._columns = columns
        return column


# The caches are keyed by segment, so that they outlive commits.
_caches: WeakKeyDictionary[Segment, _ColumnCache] = WeakKeyDictionary()


def _cache_of(segment: Segment) -> _ColumnCache:
    return _caches.get(segment) or _caches.setdefault(segment, _ColumnCache())


def column_of(segment: Segment, field: str) -> Column:
    return (cache := _cache_of(segment)).by_field.get(field) or cache.find(segment, field)


def names_near(segment: Segment, field: str) -> set[str]:
    """Return some of a segment's fields, to suggest in place of one that it lacks."""
    if segment.columns and _find_stored(segment, field):
        return segment.columns.names_near(field)
    return _cache_of(segment).read(segment, field).names


def _find_stored(segment: Segment, field: str) -> Column | None:
    return segment.columns.find(field) if field != ID and segment.columns else None


def _id_column(segment: Segment) -> tuple[_ReadColumn, dict[str, set[str]]]:
    ids = segment.id_strings.take(np.arange(segment.size, dtype=np.uint32))
    return _flatten([Chunk([serialize({ID: id_}) for id_ in ids], segment.size)], ID, segment.arrays.name)[0], {}


def _stored_column(segment: Segment, field: str) -> tuple[_ReadColumn, dict[str, set[str]]]:
    """Read a column from the stored documents."""
    return _flatten(segment.stored.chunks(), field, segment.arrays.name)


def _flatten(chunks: Iterable[Chunk], field: str, file: str) -> tuple[_ReadColumn, dict[str, set[str]]]:
    """Make a field's column, and note how the documents spell its keys.

    Letter case makes no difference, except to a document that has the key both ways.
    """
    rests = {field_name(key): rest for key, rest in splits(field)}
    keys = {field_name(key): key for key, _ in splits(field)}

    def leads_to_field(path: Path) -> bool:
        if path.name not in rests or path.rest is None:
            return path.name in rests
        return rests[path.name] is not None and f"{rests[path.name]}.".startswith(f"{path.rest}.")

    flattener = Flattener(leads_to_field, file, preferred=set(keys.values()))
    for chunk in chunks:
        flattener.add(chunk)
    if flattener.is_full:
        raise ArgumentError(f"the values of {show(field)} take over {MAX_VALUE_BYTES:,} bytes in one segment")
    paths = list(enumerate(flattener.paths))[1:]
    (column,) = flattener.columns([[path_id for path_id, path in paths if path in rests.items()]])
    below = (f"{keys[name]}.{rest}" for _, (name, rest) in paths if rest is not None)
    names = {*islice(chain.from_iterable(flattener.spellings.values()), MAX_NAMES), *islice(below, MAX_NAMES)}
    memory = _COLUMN_BYTES + column.memory + sum(_NAME_BYTES + len(name) for name in names)
    return _ReadColumn(column, names, memory), {name: set(flattener.spellings.get(name, ())) for name in keys}
