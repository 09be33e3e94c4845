"""`IndexReader`, which reads all the segments of a snapshot as one index."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Any

import numpy as np

from eliteness._util.arguments import show
from eliteness._util.arrays import Array, distinct
from eliteness._util.caching import cached_property
from eliteness.analysis.analyzer import Analyzer
from eliteness.documents import field_names
from eliteness.errors import NotFoundError, NotStoredError
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.postings.dictionary import Dictionary
from eliteness.kernels.search.ids import SegmentIds, gather_ids
from eliteness.kernels.search.lists import items_of_keys
from eliteness.kernels.text.strings import PADDING
from eliteness.storage.document_cache import DocumentCache
from eliteness.storage.ids import segment_ids
from eliteness.storage.segment import Segment, SegmentReader
from eliteness.storage.snapshot import Snapshot
from eliteness.strings import Strings, decode_packed

_USUAL_ID_BYTES = 48
# More ids would be no quicker to find in memory than to decode again.
_MAX_CACHED_IDS = 2**15
# A call that decodes some ids costs as much as this many more would.
_IDS_PER_CALL = 40


class IndexReader:
    """Doc ids run through the segments, in the order in which the documents were added.

    A segment's ordinal is its index in `leaves`, and its doc base is the doc id of its first document. A shard that
    has only some of an index's segments is given their `doc_bases`.
    """

    def __init__(self, snapshot: Snapshot, doc_bases: list[int] | None = None) -> None:
        settings = snapshot.settings
        self.snapshot, self.leaves, self.is_stored = snapshot, snapshot.leaves, settings.store
        self.fields, self.field_names = settings.keys(), field_names(settings.fields)
        *bases, self._max_doc = accumulate((leaf.segment.size for leaf in self.leaves), initial=0)
        self.doc_bases = doc_bases or bases
        self._ids_read = 0
        self._all_ids: list[str] | None = None

    @cached_property
    def analyzer(self) -> Analyzer:
        return self.snapshot.analyzer()

    @cached_property
    def dictionaries(self) -> Packed[Dictionary]:
        return Packed(Dictionary, [leaf.dictionary for leaf in self.leaves])

    @cached_property
    def field_lengths(self) -> tuple[Array, list[Array]]:
        """The fields in use, and each segment's lengths by document and field."""
        fields = distinct(np.concatenate([leaf.segment.fields for leaf in self.leaves]))
        for leaf in self.leaves:
            leaf.segment.arrays.require(leaf.segment.fields[-1] < len(self.field_names), "it has other fields")
        return fields, [leaf.segment.lengths_of(fields) for leaf in self.leaves]

    @cached_property
    def minor_fields(self) -> Array:
        """The indexes of the fields that have terms of their own, since they are not always a document's longest."""
        fields, lengths = self.field_lengths
        is_minor = ((sizes > 0) & (sizes.argmax(axis=1)[:, None] != np.arange(len(fields))) for sizes in lengths)
        return np.flatnonzero(np.any([flags.any(axis=0) for flags in is_minor], axis=0))

    def ids(self, doc_ids: Array) -> list[str]:
        return self.ids_of_hits(~doc_ids.astype(np.uint64))

    def ids_of_hits(self, hits: Array) -> list[str]:
        """Return the ids of a contiguous array of hits."""
        if self._all_ids is not None:
            return items_of_keys.native(self._all_ids, hits)  # type: ignore[return-value]
        self._ids_read += len(hits) + _IDS_PER_CALL
        if self._max_doc <= min(self._ids_read, _MAX_CACHED_IDS):  # Caching all then costs no more than has been spent.
            self._all_ids = self._decode_ids(~np.arange(self._max_doc, dtype=np.uint64))
        return self._decode_ids(hits)

    def _decode_ids(self, hits: Array) -> list[str]:
        if not len(hits):
            return []
        (gather, packed), joined = self._packed_ids, bytearray(_USUAL_ID_BYTES * len(hits))
        if (size := gather(packed.address, len(self.leaves), hits, joined)) + PADDING > len(joined):
            gather(packed.address, len(self.leaves), hits, joined := bytearray(size + PADDING))
        del joined[size - 1 :]
        if len(ids := decode_packed(joined).split("\0")) == len(hits):
            return ids
        # Some id holds a zero of its own.
        located = map(self.locate, (~hits.astype(np.uint32)).tolist())
        return [segment.id_strings.get(doc_id) for segment, doc_id in located]

    @cached_property
    def _packed_ids(self) -> tuple[Callable[..., int], Packed[SegmentIds]]:
        rows = list(map(segment_ids, self.doc_bases, (leaf.segment.id_strings for leaf in self.leaves)))
        return gather_ids.native, Packed(SegmentIds, rows)

    def find(self, ids: list[str]) -> Array:
        """Return the doc id of each id's live document, or -1."""
        wanted, doc_ids = Strings.pack(ids), np.full(len(ids), -1)
        for leaf, doc_base in zip(self.leaves, self.doc_bases, strict=True):
            found = leaf.find(wanted).astype(np.int64)
            doc_ids = np.where(found >= 0, doc_base + found, doc_ids)
        return doc_ids

    def require(self, ids: list[str]) -> Array:
        doc_ids = self.find(ids)
        if (doc_ids < 0).any():
            raise NotFoundError(f"no document has the id {show(ids[doc_ids.argmin()])}")
        return doc_ids

    def live_doc_ids(self) -> Array:
        live = (leaf.live_doc_ids().astype(np.int64) for leaf in self.leaves)
        return np.concatenate([np.zeros(0, np.int64), *map(np.add, live, self.doc_bases)])

    def split_by_segment(self, doc_ids: Array) -> list[Array]:
        """Return, for each segment, those of some ascending doc ids that it has, less its doc base."""
        return [
            doc_ids[slice(*doc_ids.searchsorted((doc_base, doc_base + leaf.segment.size)))] - doc_base
            for leaf, doc_base in zip(self.leaves, self.doc_bases, strict=True)
        ]

    def group_by_segment(self, doc_ids: Array) -> Iterator[tuple[int, Array, Array]]:
        """Yield each ordinal that has any of some doc ids, their indexes, and those doc ids less its doc base."""
        ordinals = np.array(self.doc_bases).searchsorted(doc_ids, "right") - 1
        for ordinal in np.bincount(ordinals).nonzero()[0].tolist():
            (indexes,) = (ordinals == ordinal).nonzero()
            yield ordinal, indexes, doc_ids[indexes] - self.doc_bases[ordinal]

    def lengths(self, doc_ids: Array) -> Array:
        return self._gather(doc_ids, np.uint32, SegmentReader.lengths)

    def norms(self, doc_ids: Array) -> Array:
        return self._gather(doc_ids, np.float64, lambda leaf, in_segment: leaf.segment.norms[in_segment])

    def _gather(self, doc_ids: Array, dtype: type, read: Callable[[SegmentReader, Array], Array]) -> Array:
        values: Array = np.empty(len(doc_ids), dtype)
        for ordinal, indexes, in_segment in self.group_by_segment(doc_ids):
            values[indexes] = read(self.leaves[ordinal], in_segment)
        return values

    def ordinal_of(self, doc_id: int) -> int:
        return bisect_right(self.doc_bases, doc_id) - 1

    def locate(self, doc_id: int) -> tuple[Segment, int]:
        """Return the segment that has a document, and its doc id there."""
        ordinal = self.ordinal_of(doc_id)
        return self.leaves[ordinal].segment, doc_id - self.doc_bases[ordinal]

    def require_stored(self, feature: str = "") -> None:
        if not self.is_stored:
            needed = f"{feature} need the documents, and " if feature else ""
            raise NotStoredError(f"{needed}this index keeps no documents, because it was created with store=False")

    def documents(self, doc_ids: Array) -> list[dict[str, Any]]:
        self.require_stored()
        return list(map(self.document, doc_ids.tolist()))

    def items(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield the id of each live document, and the document. They are decoded a block at a time."""
        for leaf in self.leaves:
            yield from zip(leaf.live_ids(), leaf.segment.stored.get_many(leaf.live_doc_ids()), strict=True)

    def document(self, doc_id: int) -> dict[str, Any]:
        cache = self._document_cache
        return cache.get(doc_id, self._read_document) if cache else self._read_document(doc_id)

    @cached_property
    def _document_cache(self) -> DocumentCache | None:
        self.require_stored()
        return DocumentCache() if self._max_doc <= _MAX_CACHED_IDS else None

    def _read_document(self, doc_id: int) -> dict[str, Any]:
        segment, in_segment = self.locate(doc_id)
        return segment.stored.get(in_segment)

    def searched_text(self, doc_id: int) -> str:
        return self.fields.read(self.document(doc_id))[1]
