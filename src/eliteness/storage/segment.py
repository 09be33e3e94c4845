"""A segment: an immutable index of some documents, and the view of it that leaves out deleted ones."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array, distinct
from eliteness._util.caching import cached_property
from eliteness._util.cancellation import off_the_clock
from eliteness.analysis.analyzer import STOP_MARK
from eliteness.kernels.indexing.forward_index import PADDING, ForwardIndex
from eliteness.kernels.postings import counts
from eliteness.kernels.postings.counts import TermLists
from eliteness.kernels.postings.dictionary import TERM_INFO_COLUMNS, Dictionary, look_up
from eliteness.kernels.postings.layout import MAX_WINDOW_SIZE, WINDOW_SIZE_STEP, Postings
from eliteness.kernels.postings.norms import sum_by_document
from eliteness.storage.arrays import Arrays
from eliteness.storage.columns.stored_columns import DIRECTORY, StoredColumns
from eliteness.storage.compression import decompressed
from eliteness.storage.ids import RUN_ARRAYS, NumberedIds
from eliteness.storage.stored import StoredDocuments
from eliteness.strings import Strings, StringTable

# The term for a word in one field starts with this, which no word does.
FIELD_MARK = "\x01"
_NONE_DELETED = np.zeros(0, np.uint32)
# Term ids go by frequency. Rarer terms are verified each time, which costs less than a cache miss.
_TERMS_CACHED = 2**15
_IDS_AT_ONCE = 1024
# Norms are summed as integers, so that they do not depend on the order of the segment's terms.
_NORM_SCALE = 2**32


def field_term(field: int, term: str) -> str:
    return f"{FIELD_MARK}{field}:{term}"


def origin_code_type(origin_count: int) -> type:
    return np.min_scalar_type(max(origin_count - 1, 0)).type


def origin_arrays(origins: list[str]) -> dict[str, Array]:
    names = Strings.pack(origins)
    return {"origin_data": names.data, "origin_bounds": names.offsets}


class Impacts(NamedTuple):
    """The (tf, length) pairs that occur in a segment."""

    lengths: Array
    """The distinct lengths, which are all that a tf = 1 posting needs."""
    length_codes: Array
    """By doc id: the index of its length among those."""
    tfs: Array
    """By impact, like `tf_lengths`. All are above 1."""
    tf_lengths: Array


class Segment:
    """Kernels check no bounds, so each part is verified here, when it is first needed."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.size = arrays.number("documents")
        self.window_size = arrays.number("window")
        is_legal = 0 < self.window_size <= MAX_WINDOW_SIZE and self.window_size % WINDOW_SIZE_STEP == 0
        arrays.require(
            is_legal and 0 < self.size == len(arrays.unchecked("length_codes", np.uint16)), "its sizes are impossible"
        )
        self.window_count = -(-self.size // self.window_size)
        self.occurrences, self.plain_terms = arrays.number("occurrences"), arrays.number("plain_terms")
        self._postings = arrays.unchecked("postings", np.uint16)
        self._derived: dict[str, Arrays] = {}

    def arrays_with(self, name: str, derive: Callable[[], dict[str, Array]]) -> Arrays:
        """Return the arrays among which one is, which a segment of an earlier format may lack.

        For such a segment, `derive` makes it and the others of its group in memory, once. The index's next commit
        stores them: see `eliteness.indexing.upgrade`.
        """
        if name in self.arrays:
            return self.arrays
        if name not in self._derived:
            self._derived.setdefault(name, Arrays(derive(), {}))
        return self._derived[name]

    @property
    def padded_size(self) -> int:
        """The number of documents, rounded up to whole windows."""
        return self.window_count * self.window_size

    @cached_property
    def postings(self) -> Postings:
        return Postings(self._postings, self.window_size, len(self.impacts.tfs))

    @cached_property
    def terms(self) -> StringTable:
        terms = self._table("term", self._strings("term"))
        self.arrays.require(self.plain_terms < len(terms.offsets), "its terms do not match")
        return terms

    def term_names(self) -> list[str]:
        return self.terms.strings.take(np.arange(self.plain_terms, dtype=np.uint32))

    @cached_property
    def fields(self) -> Array:
        """The ids of the fields that have any words, or just 0."""
        fields = self.arrays.get("fields", np.uint8).astype(np.int64)
        self.arrays.require(len(fields) and (np.diff(fields) > 0).all(), "its fields are out of order")
        return fields

    @cached_property
    def field_columns(self) -> Array:
        """By field: its index among the segment's fields, or -1."""
        field_columns = np.full(256, -1, np.int64)
        field_columns[self.fields] = np.arange(len(self.fields))
        return field_columns

    def lengths_of(self, fields: Array) -> Array:
        """Return the lengths of some fields, by document and field."""
        has_one_field, impacts = len(self.fields) == 1, self.impacts
        lengths = impacts.lengths[impacts.length_codes] if has_one_field else self.arrays.get("field_lengths")
        self.arrays.require(
            lengths.dtype.kind == "u" and len(lengths) == self.size * len(self.fields), "its fields do not match"
        )
        field_columns = self.field_columns[fields]
        return np.asarray(lengths.reshape(self.size, -1)[:, field_columns] * (field_columns >= 0), np.uint32)

    @cached_property
    def forward_index(self) -> ForwardIndex:
        data, offsets = self.arrays.get("sequences", np.uint8), self.arrays.get("sequence_bounds", np.uint32)
        fits = len(offsets) == self.size * len(self.fields) + 1 and int(offsets[-1]) + PADDING <= len(data)
        ascends = fits and (offsets[1:] >= offsets[:-1]).all()
        self.arrays.require(ascends and (self.plain_terms or not offsets[-1]), "its forward index does not match")
        return ForwardIndex(data, offsets, len(self.fields), self.field_columns)

    @cached_property
    def ids(self) -> StringTable | NumberedIds:
        """Finds the doc id of an id."""
        ids = self.id_strings
        return ids if isinstance(ids, NumberedIds) else self._table("id", ids)

    @cached_property
    def id_strings(self) -> Strings | NumberedIds:
        """Gives the id of a doc id."""
        ids = self._strings("id")
        if RUN_ARRAYS[0] in self.arrays:
            return NumberedIds(self.arrays, self._table("id", ids), self.size)
        self.arrays.require(ids.size == self.size, "its ids do not match")
        return ids

    @cached_property
    def list_offsets(self) -> Array:
        offsets = self.arrays.get("record_bounds", np.uint32)
        self.arrays.require(len(offsets) == len(self.terms.offsets), "its terms and postings do not match")
        return offsets

    @cached_property
    def impacts(self) -> Impacts:
        get = self.arrays.get
        lengths, tfs, tf_lengths = (get(name, np.uint32) for name in ("lengths", "repeat_tfs", "repeat_lengths"))
        codes = get("length_codes", np.uint16)
        is_sound = codes.max() < len(lengths) and (lengths[1:] > lengths[:-1]).all() and len(tfs) == len(tf_lengths)
        self.arrays.require(is_sound and (tfs > 1).all() and (tfs[1:] >= tfs[:-1]).all(), "its impacts do not match")
        return Impacts(lengths, codes, tfs, tf_lengths)

    @cached_property
    def impact_length_codes(self) -> Array:
        """By impact: the code of its length."""
        lengths = self.impacts.lengths
        return np.asarray(lengths.searchsorted(self.impacts.tf_lengths).clip(max=len(lengths) - 1))

    @cached_property
    def norms(self) -> Array:
        """By document: the length of its vector of 1 + ln tf, less stop words, and at least 1.

        Only the cosine needs these, so they are not stored, but made in one pass over the postings.
        """
        whole, (data, offsets) = SegmentReader(self), self.terms.strings
        terms = np.flatnonzero(data[offsets[: self.plain_terms]] != ord(STOP_MARK))
        squares = ((1 + np.log(self.impacts.tfs)) ** 2 * _NORM_SCALE).round().astype(np.int64)
        buffer, sums = np.empty(self.window_size, np.uint16), np.zeros(self.size, np.int64)
        with off_the_clock():
            if not sum_by_document(whole.dictionary, terms, _NORM_SCALE, squares, buffer, sums):
                whole.report_damaged_postings()
        return np.asarray(np.sqrt(np.maximum(sums / _NORM_SCALE, 1)), np.float32)

    @cached_property
    def stored(self) -> StoredDocuments:
        return StoredDocuments(self.arrays, self.size)

    @cached_property
    def columns(self) -> StoredColumns | None:
        """None if every column has to be read from the documents, as in a small segment or one of format 1."""
        has_any = DIRECTORY in self.arrays and len(self.arrays.unchecked(DIRECTORY))
        return StoredColumns(self.arrays, self.size) if has_any else None

    @cached_property
    def origins(self) -> tuple[Array, list[str]]:
        """A code for each document, and for each code the file, or other origin, from which its id came."""
        names = self._strings("origin")
        codes = decompressed(self.arrays, "origin_codes", origin_code_type(names.size), self.size)
        self.arrays.require(codes.max() < names.size, "its origins do not match")
        return codes, names.take(np.arange(names.size, dtype=np.uint32))

    @cached_property
    def _origin_codes(self) -> dict[str, list[int]]:
        """After a move, the deleted documents of one file can have the same origin as the live ones of another."""
        codes: dict[str, list[int]] = {}
        for code, origin in enumerate(self.origins[1]):
            codes.setdefault(origin, []).append(code)
        return codes

    def documents_from(self, origins: Collection[str]) -> Array:
        codes, by_origin = self.origins[0], self._origin_codes
        wanted = [code for origin in by_origin.keys() & origins for code in by_origin[origin]]
        return np.flatnonzero(np.isin(codes, wanted) if wanted else ())

    def with_origins(self, origins: list[str]) -> "Segment":
        return Segment(self.arrays.with_replaced(origin_arrays(origins)))

    def _strings(self, kind: str) -> Strings:
        strings = Strings(self.arrays.get(f"{kind}_data", np.uint8), self.arrays.get(f"{kind}_bounds", np.uint32))
        self.arrays.require(strings.is_sound(), f"its {kind}s are out of bounds")
        return strings

    def _table(self, kind: str, strings: Strings) -> StringTable:
        slots, seed = self.arrays.get(f"{kind}_slots", np.uint32), self.arrays.number("seed") & 0xFFFFFFFF
        table = StringTable(*strings, slots, seed)
        self.arrays.require(table.is_sound(), f"its {kind}s do not match")
        return table


class SegmentReader:
    """A segment less its deleted documents, with the files that hold the two (none in memory)."""

    def __init__(
        self,
        segment: Segment,
        deleted: Array = _NONE_DELETED,
        file: str | None = None,
        deletions_file: str | None = None,
        shard: int | None = None,
    ) -> None:
        self.shard = shard
        self.segment, self.deleted, self.file, self.deletions_file = segment, deleted, file, deletions_file
        self.size = segment.size - len(deleted)

    def without(self, doc_ids: Array) -> "SegmentReader":
        """Return this with some more documents deleted, which need not be distinct or live."""
        if not len(doc_ids) or not len(new := distinct(doc_ids[self.is_live(doc_ids)])):
            return self
        deleted = np.insert(self.deleted, self.deleted.searchsorted(new.astype(np.uint32)), new)
        return SegmentReader(self.segment, deleted, self.file, shard=self.shard)

    def is_live(self, doc_ids: Array) -> Array:
        doc_ids = doc_ids.astype(np.uint32)
        return np.asarray(self.deleted.searchsorted(doc_ids) == self.deleted.searchsorted(doc_ids, "right"))

    def live_doc_ids(self) -> Array:
        return np.delete(np.arange(self.segment.size, dtype=np.uint32), self.deleted)

    def live_ids(self) -> Iterator[str]:
        doc_ids = self.live_doc_ids()
        for start in range(0, len(doc_ids), _IDS_AT_ONCE):
            yield from self.segment.id_strings.take(doc_ids[start : start + _IDS_AT_ONCE])

    def find(self, ids: Strings) -> Array:
        """Return the doc id of each id if it is live, or -1."""
        doc_ids = self.segment.ids.find(ids)
        return np.where(self.is_live(doc_ids), doc_ids, -1) if len(self.deleted) else doc_ids

    def look_up_all(self, doc_freqs: Array | None = None) -> Array:
        """Verify every term's postings, return the term infos, and add the live doc freqs to any `doc_freqs`."""
        table, terms = self.segment.terms, self.segment.terms.strings
        self.segment.arrays.require((table.find(terms) == np.arange(terms.size)).all(), "its terms cannot all be found")
        infos = np.empty((terms.size, TERM_INFO_COLUMNS), np.int64)
        if not look_up(self.dictionary, terms, infos, np.zeros(terms.size) if doc_freqs is None else doc_freqs):
            self.report_damaged_postings()
        return infos

    def report_damaged_postings(self) -> None:
        self.segment.arrays.require(False, "a term's postings are altered")

    @cached_property
    def total_length(self) -> int:
        total = self.segment.arrays.number("total_length")
        if len(self.deleted):
            total -= int(self.lengths(self.deleted).sum())
            self.segment.arrays.require(total >= 0, "its lengths do not add up")
        return total

    @cached_property
    def deleted_bits(self) -> Array:
        """A bitmap through the end of the last window, or nothing if no document is deleted."""
        return self.bitmap(self.deleted) if len(self.deleted) else np.zeros(0, np.uint16)

    def lengths(self, doc_ids: Array | slice) -> Array:
        impacts = self.segment.impacts
        return np.asarray(impacts.lengths[impacts.length_codes[doc_ids]])

    def bitmap(self, doc_ids: Array) -> Array:
        is_set = np.zeros(self.segment.padded_size, np.bool_)
        is_set[doc_ids] = True
        return np.packbits(is_set, bitorder="little").view(np.uint16)

    def windows_of(self, doc_ids: Array) -> Array:
        """Return for each window whether it holds any of the documents."""
        return np.bincount(doc_ids // self.segment.window_size, minlength=self.segment.window_count) > 0

    def lists(self, infos: Array, excluded: Array | None = None) -> TermLists:
        """Return some terms' postings, less the deleted documents or those in another bitmap."""
        excluded = self.deleted_bits if excluded is None else excluded
        return TermLists(self.segment.postings, infos, self.segment.impacts.tfs, excluded)

    def add_repeat_occurrences(self, infos: Array, totals: Array) -> None:
        """Add to the terms' live doc freqs what makes them total term freqs."""
        counts.add_repeat_occurrences(self.lists(infos), self.occurrence_cache, totals)

    @cached_property
    def occurrence_cache(self) -> Array:
        return np.zeros(min(4 * self.segment.plain_terms + 1, _TERMS_CACHED), np.uint64)

    @cached_property
    def dictionary(self) -> Dictionary:
        segment = self.segment
        verified = np.zeros((min(len(segment.list_offsets), _TERMS_CACHED), 2), np.uint32)
        return Dictionary(
            segment.terms, segment.list_offsets, segment.postings, segment.size, self.deleted_bits, verified
        )
