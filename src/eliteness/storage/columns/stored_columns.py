"""The columns that a segment stores. They need no schema, and a field that has none is read from the documents."""

from collections.abc import Iterable
from itertools import chain, islice

import msgspec
import numpy as np
from xxhash import xxh32_intdigest

from eliteness._util.arrays import Array
from eliteness.documents import FILE_FIELDS, field_name, field_names
from eliteness.errors import DamagedIndexError
from eliteness.storage.arrays import Arrays
from eliteness.storage.columns.column import Column
from eliteness.storage.columns.flattening import Flattener, Path, splits
from eliteness.storage.stored import Chunk, StoredDocuments
from eliteness.strings import NO_STRINGS, encode

DIRECTORY = "columns"
"""The array that lists a segment's columns. It is empty if no attempt was made to store any."""
NO_COLUMNS = {DIRECTORY: np.zeros(0, np.uint8)}
# A smaller segment stores no columns. Its documents are quick to read, and its commit must stay cheap.
MIN_DOCUMENTS = 128
MAX_COLUMNS, MAX_MEAN_BYTES, MAX_DEPTH, MAX_PATH_CHARACTERS = 128, 128, 16, 256
MAX_NAMES = 1000
# These keys hold the ids, which the segment has already.
_ID_NAMES = "id", "_id"


class _Entry(msgspec.Struct, array_like=True):
    name: str
    rest: str | None
    section_offsets: tuple[int, int, int, int, int, int, int]


class _Directory(msgspec.Struct):
    columns: list[_Entry]
    keys: list[str]
    """Some of the top-level keys, for error messages."""


_decode_directory = msgspec.msgpack.Decoder(_Directory).decode


def _digest(path: Path) -> int:
    return xxh32_intdigest(encode(path.name if path.rest is None else f"{path.name}\0{path.rest}"))


def _is_plain(text: str) -> bool:
    """Return whether a name is short, and has no character that the directory or a message could not hold."""
    return len(text) <= MAX_PATH_CHARACTERS and text.isprintable()


class ColumnWriter:
    """Makes the columns of a new segment from its serialized documents. The `searched` fields get none."""

    def __init__(self, searched: Iterable[str], file: str = Arrays.name) -> None:
        self._searched, self._file = searched, file
        self._flattener: Flattener | None = None
        self._pending = Chunk([], 0)

    def add(self, chunk: Chunk) -> None:
        if not self._flattener:
            self._pending = chunk = Chunk(self._pending.parts + chunk.parts, self._pending.documents + chunk.documents)
            if chunk.documents < MIN_DOCUMENTS:
                return
            self._flattener, self._pending = self._new_flattener(), Chunk([], 0)
        self._flattener.add(chunk)

    def _new_flattener(self) -> Flattener:
        unwanted = {*field_names(self._searched), *_ID_NAMES} - {*FILE_FIELDS}  # Those are labels, though searched.

        def is_wanted(path: Path) -> bool:
            dotted = path.name if path.rest is None else f"{path.name}.{path.rest}"
            return _is_plain(dotted) and field_name(dotted) not in unwanted

        return Flattener(is_wanted, self._file, max_depth=MAX_DEPTH, max_mean_bytes=MAX_MEAN_BYTES)

    def arrays(self) -> dict[str, Array]:
        if not (flattener := self._flattener) or flattener.is_full:
            return NO_COLUMNS
        counts = flattener.value_counts() * flattener.is_kept
        counts[list(flattener.ambiguous)] = 0
        commonest = (-counts).argsort(kind="stable")[: min(MAX_COLUMNS, np.count_nonzero(counts))]
        chosen, arrays, entries = sorted(commonest.tolist()), dict[str, Array](), []
        for number, column in enumerate(flattener.columns([[path_id] for path_id in chosen])):
            arrays |= column.arrays(f"column_{number}_")
            name, rest = flattener.paths[chosen[number]]
            entries.append(_Entry(name, rest, tuple(column.section_offsets)))  # type: ignore[arg-type]
        omitted = [flattener.paths[path_id] for path_id in np.delete(np.arange(len(counts)), [0, *chosen]).tolist()]
        keys = islice(filter(_is_plain, chain.from_iterable(flattener.spellings.values())), MAX_NAMES)
        arrays[DIRECTORY] = np.frombuffer(msgspec.msgpack.encode(_Directory(entries, list(keys))), np.uint8)
        return arrays | {"omitted_columns": np.array(list(map(_digest, omitted)), np.uint32)}


def column_arrays(documents: StoredDocuments, searched: Iterable[str]) -> dict[str, Array]:
    """Return the columns of a segment's stored documents, for a merge or an upgrade."""
    writer = ColumnWriter(searched, documents.file)
    for chunk in documents.chunks() if documents.size >= MIN_DOCUMENTS else ():
        writer.add(chunk)
    return writer.arrays()


class StoredColumns:
    """Reads the columns of a segment that has a directory of them. Each is verified when it is first needed."""

    def __init__(self, arrays: Arrays, size: int) -> None:
        self._arrays, self._size, self._omitted = arrays, size, arrays.get("omitted_columns", np.uint32)
        try:
            directory = _decode_directory(arrays.get(DIRECTORY, np.uint8).data)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise DamagedIndexError.of(arrays.name, f"its columns cannot be listed ({error})") from error
        self._entries, self._keys = directory.columns, directory.keys
        self._numbers = {Path(entry.name, entry.rest): number for number, entry in enumerate(self._entries)}
        self._loaded: dict[int | None, Column] = {}

    def find(self, field: str) -> Column | None:
        """Return a field's column, which is empty if no document has the field, or None if they have to be read."""
        numbers = []
        for key, rest in splits(field):
            if _digest(top := Path(field_name(key))) in self._omitted:
                return None
            above = splits(rest) if rest is not None and top in self._numbers else ()
            if any(_digest(Path(top.name, start)) in self._omitted for start, _ in above):
                return None
            if (number := self._numbers.get(Path(top.name, rest))) is not None:
                numbers.append(number)
        return None if len(numbers) > 1 else self._column(numbers[0] if numbers else None)

    def _column(self, number: int | None) -> Column:
        if number in self._loaded:
            return self._loaded[number]
        if number is None:
            column = Column.of(NO_STRINGS, np.zeros(0, np.uint32), np.zeros(0, np.uint32), self._size)
        else:
            offsets = list(self._entries[number].section_offsets)
            column = Column.load(self._arrays, f"column_{number}_", offsets, self._size)
        return self._loaded.setdefault(number, column)

    def names_near(self, field: str) -> set[str]:
        """Return some of the top-level keys, and the paths below those that a field may start with."""
        keys = {field_name(key): key for key, _ in splits(field)}
        below = (f"{keys[name]}.{rest}" for name, rest in self._numbers if name in keys and rest is not None)
        return {*self._keys, *below}

    def check(self) -> None:
        for number in range(len(self._entries)):
            column = self._column(number)
            column.decode(np.arange(column.value_count))
