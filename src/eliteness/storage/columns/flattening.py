"""Flattening serialized documents into the values at each path.

A list stands for each of its items, and an empty one for a null. A mapping is a value too, but no comparison looks
inside one, so all count as the empty mapping. Whole batches are taken apart one level of nesting at a time.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array, distinct
from eliteness._util.cancellation import checkpoint
from eliteness.analysis.vocabulary import StringInterner
from eliteness.documents import field_name
from eliteness.errors import DamagedIndexError
from eliteness.kernels.columns import messagepack
from eliteness.kernels.columns.messagepack import LABEL_BYTES, Children
from eliteness.kernels.text.strings import PADDING
from eliteness.storage.arrays import Arrays
from eliteness.storage.columns.column import Column
from eliteness.storage.stored import Chunk, decode_value, list_header

MAX_VALUE_BYTES = 2**31
"""The most that the distinct values may take, since their offsets have 32 bits."""
_CODE_BYTES = 4
_ROOT = 0
# These two values are put before each batch, where the spans of mappings and of empty lists can point to them.
_STAND_INS = bytes([messagepack.SHORT_MAP, messagepack.NULL])
_MAPPING_SPAN, _NULL_SPAN = (0, 1), (1, 2)
_SCALAR, _MAPPING, _LIST, _EMPTY_LIST = range(4)
_SHAPES = np.full(256, _SCALAR, np.uint8)
_SHAPES[messagepack.SHORT_MAP : messagepack.SHORT_LIST] = _MAPPING
_SHAPES[messagepack.SHORT_LIST : messagepack.SHORT_TEXT] = _LIST
_SHAPES[messagepack.LIST : messagepack.MAP] = _LIST
_SHAPES[messagepack.MAP : messagepack.SMALL_NEGATIVE] = _MAPPING
_SHAPES[messagepack.SHORT_LIST] = _EMPTY_LIST


class Path(NamedTuple):
    """A place in documents."""

    name: str
    """The `field_name` of a top-level key."""
    rest: str | None = None
    """The keys below it, as they are spelled, with dots between them."""


def splits(field: str) -> Iterator[tuple[str, str | None]]:
    """Yield each way to split a field into a key and the rest, since a key may itself hold a dot."""
    yield field, None
    if "." in field:
        yield from ((field[:index], field[index + 1 :]) for index, character in enumerate(field) if character == ".")


class _Nodes(NamedTuple):
    """Some serialized values, each with its document and the id of its path."""

    spans: Array
    doc_ids: Array
    path_ids: Array

    def where(self, is_kept: Array) -> "_Nodes":
        indexes = np.flatnonzero(is_kept)
        return _Nodes(self.spans.take(indexes, axis=0), self.doc_ids[indexes], self.path_ids[indexes])


class Flattener:
    """Collects the values of consecutive documents.

    A path is left out, with all below it, unless it `is_wanted`. So is one that is nested past `max_depth`, or whose
    values take over `max_mean_bytes` for each document. Of a document's keys that have the same `field_name`, one of
    the `preferred` spellings counts, or else the greatest.
    """

    def __init__(
        self,
        is_wanted: Callable[[Path], bool],
        file: str = Arrays.name,
        preferred: Collection[str] = (),
        max_depth: float = math.inf,
        max_mean_bytes: float = math.inf,
    ) -> None:
        self._is_wanted, self._file, self._preferred = is_wanted, file, preferred
        self._max_depth, self._max_mean_bytes = max_depth, max_mean_bytes
        self.paths = [Path("")]
        """By id. The first stands for the documents themselves."""
        self.is_kept = np.zeros(1, np.bool_)
        """By path: whether all its values have been collected, provided that those of the paths above it have."""
        self.spellings = defaultdict[str, dict[str, int]](dict)
        """For each `field_name`, the top-level keys that have it, each with its edge."""
        self.ambiguous: set[int] = set()
        """The paths of the keys that some document spells in two ways."""
        self.document_count = 0
        self._path_ids: dict[Path, int] = {}
        self._path_bytes = np.zeros(1)
        # An edge is the id of a path with a key, or with none for a list's item. It leads to another path.
        self._edges, self._edge_paths = StringInterner(), np.zeros(0, np.uint32)
        self._has_several_spellings = False
        self._values = StringInterner()
        self._entries = [np.zeros((3, 0), np.uint32)]
        """Each has a column for each value: the ids of its path, its document and itself."""

    @property
    def is_full(self) -> bool:
        """Whether the values have become too large, so that those of later documents were not collected."""
        return bool(self._values.strings.offsets[-1] > MAX_VALUE_BYTES)

    def add(self, chunk: Chunk) -> None:
        parts = [_STAND_INS, list_header(chunk.documents), *chunk.parts, bytes(PADDING)]
        data, first = np.frombuffer(b"".join(parts), np.uint8), self.document_count
        self.document_count += chunk.documents
        if self.is_full:
            return
        everything = np.array([[len(_STAND_INS), len(data) - PADDING]], np.uint32)
        spans = self._split(data, everything, np.zeros(1, np.uint32)).spans
        self._require((_SHAPES[data[spans[:, 0]]] == _MAPPING).all())
        doc_ids = np.arange(first, self.document_count, dtype=np.uint32)
        nodes, depth = _Nodes(spans, doc_ids, np.full(len(spans), _ROOT, np.uint32)), 0
        while len(nodes.spans) and depth < self._max_depth:
            checkpoint()
            nodes, depth = self._descend(data, nodes, is_top=not depth), depth + 1
        self.is_kept[nodes.path_ids] = False

    def _require(self, is_sound: object) -> None:
        if not is_sound:
            raise DamagedIndexError.of(self._file, "a stored document cannot be unpacked")

    def _split(self, data: Array, spans: Array, path_ids: Array) -> Children:
        self._require((count := messagepack.count_children(data, spans)) >= 0)
        names = np.empty(len(data) + LABEL_BYTES * count, np.uint8)
        children = Children(
            np.empty(count, np.uint32), np.empty((count, 2), np.uint32), names, np.empty((count, 2), np.uint32)
        )
        self._require(messagepack.split(data, spans, path_ids, children))
        return children

    def _descend(self, data: Array, parents: _Nodes, is_top: bool) -> _Nodes:
        """Collect the children of some lists and mappings, and return those that are lists or mappings themselves."""
        children = self._split(data, parents.spans, parents.path_ids)
        edges = self._edges.add(children.names, children.name_spans)
        self._follow_new_edges()
        nodes = _Nodes(children.spans, parents.doc_ids.take(children.parents), self._edge_paths.take(edges))
        is_kept = self.is_kept.take(nodes.path_ids)
        if is_top and self._has_several_spellings:
            is_kept[self._overridden(nodes, edges)] = False
        nodes = nodes.where(is_kept)

        shapes = _SHAPES.take(data.take(nodes.spans[:, 0]))
        containers = nodes.where((shapes == _LIST) | (shapes == _MAPPING))
        if shapes.any():
            nodes.spans[shapes == _MAPPING], nodes.spans[shapes == _EMPTY_LIST] = _MAPPING_SPAN, _NULL_SPAN
            nodes = nodes.where(shapes != _LIST)
        sizes = nodes.spans[:, 1] - nodes.spans[:, 0] + _CODE_BYTES
        self._path_bytes += np.bincount(nodes.path_ids, sizes, len(self.paths))
        if (is_large := self.is_kept & (self._path_bytes > self._max_mean_bytes * self.document_count)).any():
            self.is_kept[is_large] = False
            nodes = nodes.where(self.is_kept[nodes.path_ids])
        self._entries.append(np.array([nodes.path_ids, nodes.doc_ids, self._values.add(data, nodes.spans)]))
        return containers

    def _follow_new_edges(self) -> None:
        (data, offsets), old_count = self._edges.strings, len(self.paths)
        path_ids = [
            self._follow(edge, data[offsets[edge] : offsets[edge + 1] - 1].tobytes())
            for edge in range(len(self._edge_paths), self._edges.count)
        ]
        if path_ids:
            self._edge_paths = np.append(self._edge_paths, np.array(path_ids, np.uint32))
            are_wanted = np.array(list(map(self._is_wanted, self.paths[old_count:])), np.bool_)
            self.is_kept = np.append(self.is_kept, are_wanted)
            self._path_bytes = np.append(self._path_bytes, np.zeros(len(are_wanted)))

    def _follow(self, edge: int, name: bytes) -> int:
        """Return the id of the path to which an edge leads."""
        parent = int.from_bytes(name[:LABEL_BYTES], "little")
        if len(name) == LABEL_BYTES:
            return parent
        if not isinstance(key := decode_value(name[LABEL_BYTES:], self._file), str):
            return _ROOT  # No field can name it, and this path is never kept.
        if parent == _ROOT:
            path = Path(field_name(key))
            self.spellings[path.name][key] = edge
            self._has_several_spellings |= len(self.spellings[path.name]) > 1
        else:
            top, rest = self.paths[parent]
            path = Path(top, key if rest is None else f"{rest}.{key}")
        if (path_id := self._path_ids.setdefault(path, len(self.paths))) == len(self.paths):
            self.paths.append(path)
        return path_id

    def _overridden(self, nodes: _Nodes, edges: Array) -> Array:
        """Return the indexes of the top-level values whose document has a better spelling of the same key."""
        ranks = np.zeros(self._edges.count, np.int64)
        for spellings in self.spellings.values():
            if len(spellings) > 1:
                ordered = sorted(spellings, key=lambda key: (key in self._preferred, key))
                ranks[[spellings[key] for key in ordered]] = range(1, len(ordered) + 1)
        rivals = np.flatnonzero(ranks[edges])
        rivals = rivals[np.lexsort((ranks[edges[rivals]], nodes.path_ids[rivals], nodes.doc_ids[rivals]))]
        doc_ids, path_ids = nodes.doc_ids[rivals], nodes.path_ids[rivals]
        overridden: Array = rivals[:-1][(doc_ids[1:] == doc_ids[:-1]) & (path_ids[1:] == path_ids[:-1])]
        self.ambiguous.update(distinct(nodes.path_ids[overridden]).tolist())
        return overridden

    def value_counts(self) -> Array:
        """Return how many values each path has."""
        return np.bincount(np.concatenate([entries[0] for entries in self._entries]), minlength=len(self.paths))

    def columns(self, groups: list[list[int]]) -> Iterator[Column]:
        """Yield a column of the values of each group of paths. No path may be in two groups."""
        group_of_path = np.full(len(self.paths), len(groups), np.min_scalar_type(len(groups)))
        for group, path_ids in enumerate(groups):
            group_of_path[path_ids] = group
        self._entries = [np.concatenate(self._entries, axis=1)]
        ((entry_paths, doc_ids, value_ids),) = self._entries
        entry_groups = group_of_path.take(entry_paths)
        by_group = np.split(entry_groups.argsort(kind="stable"), np.bincount(entry_groups, None, len(groups)).cumsum())
        indexes = np.empty(self._values.count, np.uint32)
        for entries in by_group[: len(groups)]:
            used = distinct(group_values := value_ids.take(entries))
            indexes[used] = np.arange(len(used))
            values = self._values.strings.select(used)
            yield Column.of(values, indexes.take(group_values), doc_ids.take(entries), self.document_count)
