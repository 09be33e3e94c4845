"""The source registry: the sources that an index follows, and what it has indexed of each of their files.

The registry is a stack of immutable layers, which merge as segments do. So a commit writes about as much as it changes.
"""

import json
import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
import numpy as np

from eliteness._util.caching import cached_property
from eliteness.errors import DamagedIndexError
from eliteness.storage.arrays import Arrays


class ReadOptions(msgspec.Struct, frozen=True, omit_defaults=True):
    """The options of `read`. None stands for one that was not given."""

    format: str | None = None
    encoding: str | None = None
    split: str | None = None
    include: tuple[str, ...] | None = None
    exclude: tuple[str, ...] | None = None
    hidden: bool | None = None

    def specified(self) -> dict[str, Any]:
        return {name: value for name, value in msgspec.structs.asdict(self).items() if value is not None}

    def as_json(self) -> dict[str, Any]:
        return {name: list(value) if isinstance(value, tuple) else value for name, value in self.specified().items()}

    def updated(self, newer: "ReadOptions") -> "ReadOptions":
        return msgspec.structs.replace(self, **newer.specified())


class SourceEntry(msgspec.Struct, frozen=True, omit_defaults=True):
    """A file or folder that was named as a source. Its key is its real path."""

    order: int
    is_folder: bool
    typed_path: str
    """The absolute path by which it was named, which may lead through links."""
    options: ReadOptions = ReadOptions()
    replace: bool = False
    inode: str = ""
    """A folder's inode number and time of birth, which a rename keeps."""
    mount_points: tuple[str, ...] = ()
    """The folders below it where other file systems are mounted, relative to it."""

    def lookup_keys(self) -> tuple[str, ...]:
        return self.typed_path.casefold(), self.inode


class FileEntry(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A file that has been read. Its key is its real path, which is also its documents' origin in the segments."""

    name: str
    """What its documents' ids are made from. It is empty if the file must be named anew."""
    digest: str = ""
    """The hash of the content that was indexed. It is empty if the file must be read again."""
    options: str = ""
    stamp: str = ""
    """Its size, times and inode. While they stay the same, so does the content."""
    shares_ids: bool = False
    """Whether it has replaced documents of another file, or lost some to one."""
    has_source: bool = True
    """It is False if the file's records were added one by one."""

    def lookup_keys(self) -> tuple[str, ...]:
        return self.name, self.digest


_Entry = TypeVar("_Entry", SourceEntry, FileEntry)


class Table(Generic[_Entry]):
    """One layer's entries, by path. None marks an entry of an older layer as removed."""

    def __init__(self, load: Callable[[], Mapping[str, _Entry | None]]) -> None:
        self._load: Callable[[], Mapping[str, _Entry | None]] = load

    @cached_property
    def entries(self) -> Mapping[str, _Entry | None]:
        return self._load()

    @cached_property
    def sorted_paths(self) -> list[str]:
        return sorted(self.entries)

    @cached_property
    def paths_by_key(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path, entry in self.entries.items():
            for key in entry.lookup_keys() if entry else ():
                paths[key].append(path)
        return paths


class Entries(Generic[_Entry]):
    """The current entries of a stack of tables."""

    def __init__(self, tables: Sequence[Table[_Entry]]) -> None:
        self._tables: Sequence[Table[_Entry]] = tables

    def get(self, path: str) -> _Entry | None:
        for table in reversed(self._tables):
            if path in table.entries:
                return table.entries[path]
        return None

    def all(self) -> dict[str, _Entry]:
        merged = {path: entry for table in self._tables for path, entry in table.entries.items()}
        return {path: entry for path, entry in merged.items() if entry}

    def under(self, root: str) -> dict[str, _Entry]:
        """Return the entries at a path or anywhere below it."""
        folder, merged = root.rstrip(os.sep), {root: self.get(root)}
        for table in self._tables:
            paths, entries = table.sorted_paths, table.entries
            first, end = bisect_left(paths, folder + os.sep), bisect_left(paths, folder + chr(ord(os.sep) + 1))
            merged.update((path, entries[path]) for path in paths[first:end])
        return {path: entry for path, entry in merged.items() if entry}

    def with_key(self, key: str) -> Iterator[tuple[str, _Entry]]:
        """Yield the entries that have a key among their `lookup_keys`."""
        for table in self._tables if key else ():
            for path in table.paths_by_key.get(key, ()):
                if (entry := self.get(path)) and entry is table.entries[path]:
                    yield path, entry


class Layer(NamedTuple):
    """The changes of one or more commits to the sources and the files."""

    sources: Table[SourceEntry]
    files: Table[FileEntry]
    file: str | None = None
    arrays: Arrays | None = None
    """The content of its file, or None if it was not read from one."""

    @classmethod
    def of(cls, sources: Mapping[str, SourceEntry | None], files: Mapping[str, FileEntry | None]) -> "Layer":
        return cls(Table(lambda: sources), Table(lambda: files))

    @classmethod
    def from_file(cls, file: str, arrays: Arrays) -> "Layer":
        """Open a layer. Each table is decoded when it is first needed, since a search needs neither."""
        sources = Table(lambda: decode(arrays, "sources", dict[str, SourceEntry | None]))
        return cls(sources, Table(lambda: decode(arrays, "files", dict[str, FileEntry | None])), file, arrays)

    def encode(self) -> Arrays:
        """Return the content of the layer's file. Unlike msgspec, `json` can write a path that is not Unicode."""
        tables = {"sources": self.sources.entries, "files": self.files.entries}
        texts = {name: json.dumps(msgspec.to_builtins(table), separators=(",", ":")) for name, table in tables.items()}
        return Arrays({name: np.frombuffer(text.encode(), np.uint8) for name, text in texts.items()}, {})

    @property
    def size(self) -> int:
        return len(self.sources.entries) + len(self.files.entries)


def decode(arrays: Arrays, name: str, schema: Any) -> Any:
    """Decode an array that holds JSON, and check it against a type."""
    try:
        return msgspec.convert(json.loads(arrays.get(name, np.uint8).tobytes()), schema)
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise DamagedIndexError.of(arrays.name, error) from error


class Registry(NamedTuple):
    """A stack of layers, oldest first."""

    layers: tuple[Layer, ...] = ()
    index_path: str = ""
    """The index's path at its last sync. Sources that have moved along with the index are found from it."""
    next_order: int = 0

    @property
    def sources(self) -> Entries[SourceEntry]:
        return Entries([layer.sources for layer in self.layers])

    @property
    def files(self) -> Entries[FileEntry]:
        return Entries([layer.files for layer in self.layers])

    def updated(self, sources: Mapping[str, SourceEntry | None], files: Mapping[str, FileEntry | None]) -> "Registry":
        """Return the registry with the entries set or, where they are None, removed. Return self if none differs."""
        old_sources, old_files = self.sources, self.files
        sources = {path: entry for path, entry in sources.items() if entry != old_sources.get(path)}
        files = {path: entry for path, entry in files.items() if entry != old_files.get(path)}
        if not sources and not files:
            return self
        layers = [*self.layers, Layer.of(sources, files)]
        while len(layers) > 1 and layers[-2].size <= 2 * layers[-1].size:
            older, newer = layers[-2:]
            both = {**older.sources.entries, **newer.sources.entries}, {**older.files.entries, **newer.files.entries}
            layers[-2:] = [Layer.of(*both)]
        next_order = max([self.next_order, *(entry.order + 1 for entry in sources.values() if entry)])
        registry = self._replace(layers=tuple(layers), next_order=next_order)
        return registry if len(layers) > 1 else registry.compacted()

    def compacted(self) -> "Registry":
        """Return the registry as one new layer, which has no trace of removed paths."""
        layer = Layer.of(self.sources.all(), self.files.all())
        return self._replace(layers=(layer,) if layer.size else ())
