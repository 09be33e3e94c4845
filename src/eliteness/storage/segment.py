"""A segment: an immutable index of some documents, and the view of it that leaves out deleted ones."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness.kernels import counting, postings
from eliteness.kernels.match import BYTE_LANES
from eliteness.storage.arrays import Arrays
from eliteness.storage.stored import StoredDocuments
from eliteness.strings import Strings, StringTable

# The term for a word in one field starts with this, which no word does.
FIELD_MARK = "\x01"
_NONE_DELETED = np.zeros(0, np.uint32)
# Terms are numbered by frequency. The rest are verified each time, which costs less than looking them up.
_TERMS_REMEMBERED = 2**15


def field_term(field: int, term: str) -> str:
    return f"{FIELD_MARK}{field}:{term}"


def origin_arrays(origins: list[str]) -> dict[str, Array]:
    names = Strings.pack(origins)
    return {"origin_data": names.data, "origin_bounds": names.bounds}


class Shapes(NamedTuple):
    """The (tf, length) pairs that occur. Singles have the distinct lengths, and a code for each document."""

    lengths: Array
    length_codes: Array
    repeat_tfs: Array
    repeat_lengths: Array


class Segment:
    """Kernels check no bounds, so each part is verified here, when it is first needed."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.size = arrays.number("documents")
        self.window = arrays.number("window")
        is_legal = 0 < self.window <= postings.MAX_WINDOW and self.window % postings.WINDOW_STEP == 0
        arrays.require(
            is_legal and 0 < self.size == len(arrays.unchecked("length_codes", np.uint16)), "its sizes are impossible"
        )
        self.windows = -(-self.size // self.window)
        self.occurrences, self.plain_terms = arrays.number("occurrences"), arrays.number("plain_terms")
        self.postings = arrays.unchecked("postings", np.uint16)

    @cached_property
    def terms(self) -> StringTable:
        terms = self._table("term", self._strings("term"))
        self.arrays.require(self.plain_terms < len(terms.bounds), "its terms do not match")
        return terms

    def term_names(self) -> list[str]:
        return self.terms.strings.take(np.arange(self.plain_terms, dtype=np.uint32))

    @cached_property
    def fields(self) -> Array:
        """The numbers of those that have any words, or just 0."""
        fields = self.arrays.get("fields", np.uint8).astype(np.int64)
        self.arrays.require(len(fields) and (np.diff(fields) > 0).all(), "its fields are out of order")
        return fields

    @cached_property
    def columns(self) -> Array:
        """By field: its place among the segment's own, or -1."""
        columns = np.full(256, -1, np.int64)
        columns[self.fields] = np.arange(len(self.fields))
        return columns

    def lengths_of(self, fields: Array) -> Array:
        """By document and field."""
        own = (
            self.arrays.get("field_lengths") if len(self.fields) > 1 else self.shapes.lengths[self.shapes.length_codes]
        )
        self.arrays.require(
            own.dtype.kind == "u" and len(own) == self.size * len(self.fields), "its fields do not match"
        )
        columns = self.columns[fields]
        return np.asarray(own.reshape(self.size, -1)[:, columns] * (columns >= 0), np.uint32)

    @cached_property
    def sequences(self) -> tuple[Array, Array]:
        """The terms of each document's fields in order, and where each of those texts starts."""
        data, bounds = self.arrays.get("sequences", np.uint8), self.arrays.get("sequence_bounds", np.uint32)
        is_sound = len(bounds) == self.size * len(self.fields) + 1 and int(bounds[-1]) + BYTE_LANES <= len(data)
        ascends = is_sound and (bounds[1:] >= bounds[:-1]).all()
        self.arrays.require(ascends and (self.plain_terms or not bounds[-1]), "its word order does not match")
        return data, bounds

    @cached_property
    def ids(self) -> StringTable:
        return self._table("id", self.id_strings)

    @cached_property
    def id_strings(self) -> Strings:
        ids = self._strings("id")
        self.arrays.require(len(ids.bounds) - 1 == self.size, "its ids do not match")
        return ids

    @cached_property
    def record_bounds(self) -> Array:
        bounds = self.arrays.get("record_bounds", np.uint32)
        self.arrays.require(len(bounds) == len(self.terms.bounds), "its terms and postings do not match")
        return bounds

    @cached_property
    def shapes(self) -> Shapes:
        get = self.arrays.get
        lengths, tfs, repeat_lengths = (get(name, np.uint32) for name in ("lengths", "repeat_tfs", "repeat_lengths"))
        codes = get("length_codes", np.uint16)
        is_sound = codes.max() < len(lengths) and (lengths[1:] > lengths[:-1]).all() and len(tfs) == len(repeat_lengths)
        self.arrays.require(is_sound and (tfs > 1).all() and (tfs[1:] >= tfs[:-1]).all(), "its shapes do not match")
        return Shapes(lengths, codes, tfs, repeat_lengths)

    @cached_property
    def repeat_codes(self) -> Array:
        """By shape: the code of its length."""
        lengths = self.shapes.lengths
        return np.asarray(lengths.searchsorted(self.shapes.repeat_lengths).clip(max=len(lengths) - 1))

    @cached_property
    def norms(self) -> Array:
        """By document: the length of its vector of 1 + ln tf, less stop words, and at least 1."""
        norms = self.arrays.get("norms", np.float32)
        self.arrays.require(len(norms) == self.size and 1 <= norms.min() <= norms.max() < 2**32, "its norms are wrong")
        return norms

    @cached_property
    def stored(self) -> StoredDocuments:
        return StoredDocuments(self.arrays, self.size)

    @cached_property
    def origins(self) -> tuple[Array, list[str]]:
        """For each document a number, and for each number where such a document's id came from."""
        codes, names = self.arrays.get("origin_codes"), self._strings("origin")
        count = len(names.bounds) - 1
        self.arrays.require(
            codes.dtype.kind == "u" and len(codes) == self.size and codes.max() < count, "its origins do not match"
        )
        return codes, names.take(np.arange(count, dtype=np.uint32))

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

    def without(self, documents: Array) -> "SegmentReader":
        """With some more deleted, which need not be distinct or live."""
        if not len(documents) or not len(new := np.unique(documents[self.is_live(documents)])):
            return self
        return SegmentReader(
            self.segment,
            np.insert(self.deleted, self.deleted.searchsorted(new.astype(np.uint32)), new),
            self.file,
            shard=self.shard,
        )

    def is_live(self, documents: Array) -> Array:
        numbers = documents.astype(np.uint32)
        return np.asarray(self.deleted.searchsorted(numbers) == self.deleted.searchsorted(numbers, "right"))

    def live_numbers(self) -> Array:
        return np.delete(np.arange(self.segment.size, dtype=np.uint32), self.deleted)

    def find(self, ids: Strings) -> Array:
        """The number of each id's document if it is live, or -1."""
        numbers = self.segment.ids.find(ids)
        return np.where(self.is_live(numbers), numbers, -1) if len(self.deleted) else numbers

    def look_up_all(self) -> Array:
        """Verify every term's record, and say where each is."""
        terms = self.segment.terms
        numbers = terms.find(terms.strings)
        self.segment.arrays.require((numbers == np.arange(len(numbers))).all(), "its terms cannot all be found")
        return self.look_up(terms.strings, np.zeros(len(numbers)))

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

    def lengths(self, documents: Array | slice) -> Array:
        shapes = self.segment.shapes
        return np.asarray(shapes.lengths[shapes.length_codes[documents]])

    def bitmap(self, documents: Array) -> Array:
        is_set = np.zeros(self.segment.windows * self.segment.window, np.bool_)
        is_set[documents] = True
        return np.packbits(is_set, bitorder="little").view(np.uint16)

    def windows_of(self, documents: Array) -> Array:
        """For each window, whether it holds any of the documents."""
        return np.bincount(documents // self.segment.window, minlength=self.segment.windows) > 0

    def look_up(self, terms: Strings, frequencies: Array) -> Array:
        """Where each term's postings are. Adds their live document counts to `frequencies`."""
        entries = np.empty((len(frequencies), 2), np.int64)
        if not postings.look_up(*self.dictionary, *terms, entries, frequencies):
            self.segment.arrays.require(False, "a term's postings are altered")
        return entries

    def add_repeats(self, entries: Array, totals: Array) -> None:
        """To the terms' live document counts, which makes them counts of occurrences."""
        segment = self.segment
        records = segment.postings, segment.window, self.deleted_bits, entries
        counting.add_repeats(*records, segment.shapes.repeat_tfs, self._repeats_counted, totals)

    @cached_property
    def _repeats_counted(self) -> Array:
        return np.zeros(min(4 * self.segment.plain_terms + 1, _TERMS_REMEMBERED), np.uint64)

    @cached_property
    def dictionary(self) -> tuple[Array, Array, Array, int, Array, Array, int, int, int, Array, Array]:
        segment = self.segment
        verified = np.zeros((min(len(segment.record_bounds), _TERMS_REMEMBERED), 2), np.uint32)
        sizes = segment.size, segment.window, len(segment.shapes.repeat_tfs)
        return *segment.terms, segment.postings, segment.record_bounds, *sizes, self.deleted_bits, verified
