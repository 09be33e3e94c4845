"""The spellings of a segment: its distinct words in order, each with its term and the documents that have it.

The postings already say which documents have a term, and most of those spell it in its *usual* way. So a document
lists only its unusual spellings and, for those same terms, the usual one if it has that too.
"""

from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array, distinct, offsets_of, sizes_of
from eliteness._util.caching import cached_property
from eliteness.analysis.spellings import MAX_SPELLING_BYTES, STEM_MARK
from eliteness.errors import DamagedIndexError
from eliteness.kernels.indexing import forward_index
from eliteness.kernels.indexing.forward_index import ForwardIndex
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.postings.intersect import mark_common
from eliteness.kernels.spelling import order
from eliteness.kernels.spelling.documents import Texts, count_documents, count_followers, list_marked, renumber
from eliteness.kernels.spelling.lookup import Vocabulary, find_range, find_term
from eliteness.kernels.spelling.suffixes import join_terms, strip_terms
from eliteness.kernels.text.strings import PADDING, StringBuffer
from eliteness.storage.arrays import Arrays
from eliteness.storage.compression import compressed, decompressed
from eliteness.storage.segment import Segment, SegmentReader
from eliteness.strings import Strings, decode, encode

USUAL_SPELLINGS = "spelling_is_usual"
"""The one array that has the same name in every segment with spellings, since it is never compressed."""
# These are about the nanoseconds that counting takes for each.
_COST_OF_FORWARD_BYTE, _COST_OF_POSTING, _COST_OF_TERM = 4, 2, 150
_PADDING = bytes(PADDING)
_ONE_FIELD = np.zeros(1, np.int64)


class Spelled(NamedTuple):
    """The spellings of some documents. A build, a merge and an upgrade all make a segment's arrays from this."""

    strings: Strings
    term_ids: Array
    doc_freqs: Array
    is_usual: Array
    listed: Array
    """For each document in turn, the ids of the spellings that it lists."""
    offsets: Array


class DocSet(NamedTuple):
    """Some documents of one segment."""

    bits: Array
    """A bitmap through the end of the last window."""
    size: int

    @classmethod
    def of(cls, bits: Array) -> "DocSet":
        return cls(bits, int(np.bitwise_count(bits.view(np.uint64)).sum()))

    def doc_ids(self, skipped: int = 0, step: int = 1) -> Array:
        """Return every `step`-th document after the first `skipped`."""
        doc_ids = np.empty(self.size // step + 1, np.int64)
        return doc_ids[: list_marked(self.bits, skipped, step, doc_ids)]


def sort_distinct(strings: Strings, tags: Array) -> tuple[Array, Array]:
    """Return the index of each distinct pair of a string and a tag, in order, and each pair's place among those."""
    heads, is_first = np.empty(strings.size, np.uint64), np.empty(strings.size, np.bool_)
    order.read_heads(strings, heads)
    indexes, places = heads.argsort().astype(np.uint32), np.empty(strings.size, np.uint32)
    order.finish_sort(strings, tags, heads[indexes], indexes, places, is_first)
    places[indexes] = is_first.cumsum(dtype=np.uint32) - 1
    return indexes[is_first], places


def spelling_arrays(spelled: Spelled, terms: Strings) -> dict[str, Array]:
    """Return a segment's arrays. `spelled.listed` is overwritten."""
    strings, term_ids, doc_freqs, is_usual, listed, offsets = spelled
    # Only the spellings of a term that has several are ever listed. The common ones get short codes.
    listable = np.flatnonzero(np.bincount(term_ids)[term_ids] > 1).astype(np.uint32)
    listable, codes = listable[np.argsort(~doc_freqs[listable])], np.empty(len(term_ids), np.uint32)
    codes[listable] = np.arange(len(listable))
    lists = np.empty(forward_index.MAX_BYTES_PER_TERM * len(listed), np.uint8)
    list_offsets = np.empty(len(offsets), np.uint32)
    renumber(listed, codes)
    forward_index.write_texts(listed, offsets, lists, list_offsets)
    cuts, suffixes = np.empty(len(term_ids), np.uint32), np.empty(strings.offsets[-1], np.uint8)
    arrays = {
        "spelling_suffixes": suffixes[: strip_terms(strings, terms, term_ids, cuts, suffixes)],
        "spelling_cuts": cuts,
        "spelling_terms": term_ids,
        "spelling_doc_freqs": doc_freqs,
        "spelling_codes": listable,
        "spelling_lists": lists[: list_offsets[-1]],
        "spelling_list_sizes": sizes_of(list_offsets),
    }
    return compressed(arrays) | {USUAL_SPELLINGS: np.packbits(is_usual)}


class Spellings:
    """Reads the spellings of a segment, deleted documents included. Each part is verified when it is first needed.

    A spelling's id is its index in `strings`. Methods take ids in ascending order, as 64-bit integers.
    """

    def __init__(self, segment: Segment, arrays: Arrays) -> None:
        # A segment caches this object, so a reference back to it would keep its file open until a collection.
        self._whole, self._arrays = SegmentReader(Segment(segment.arrays)), arrays
        self.term_ids = decompressed(arrays, "spelling_terms", np.uint32, segment.plain_terms, segment.occurrences)
        self.size, self._term_count = len(self.term_ids), segment.plain_terms
        arrays.require((self.term_ids < self._term_count).all(), "its spellings and terms do not match")

    @cached_property
    def strings(self) -> Strings:
        arrays, terms, max_size = self._arrays, self._whole.segment.terms.strings, self.size * MAX_SPELLING_BYTES
        suffixes = decompressed(arrays, "spelling_suffixes", np.uint8, self.size, max_size)
        cuts = decompressed(arrays, "spelling_cuts", np.uint32, self.size)
        term_sizes = (sizes_of(terms.offsets) - 1).take(self.term_ids)
        size = len(suffixes) + int((term_sizes - cuts).sum())
        is_sound = (cuts <= term_sizes).all() and len(suffixes) - np.count_nonzero(suffixes) == self.size
        arrays.require(is_sound and size <= min(max_size, 2**32 - 1), "its spellings do not match")
        strings = Strings(np.zeros(size + PADDING, np.uint8), np.empty(self.size + 1, np.uint32))
        join_terms(terms, self.term_ids, cuts, suffixes, StringBuffer(*strings))
        arrays.require(np.count_nonzero(strings.data) == size - self.size, "a spelling has a zero byte or no end")
        try:
            decode(strings.data)  # Kernels step through it by whole characters.
        except UnicodeDecodeError as error:
            raise DamagedIndexError.of(arrays.name, "a spelling is not text") from error
        return strings

    @cached_property
    def has_stems(self) -> bool:
        """Whether some terms stand in for spellings that were not kept."""
        return bool((self.strings.data == ord(STEM_MARK)).any())

    @cached_property
    def doc_freqs(self) -> Array:
        return decompressed(self._arrays, "spelling_doc_freqs", np.uint32, self.size)

    @cached_property
    def usual_ids(self) -> Array:
        """By term: the id of its usual spelling."""
        flags = np.unpackbits(self._arrays.get(USUAL_SPELLINGS, np.uint8))[: self.size]
        usual, usual_ids = np.flatnonzero(flags), np.full(self._term_count, self.size, np.uint32)
        usual_ids[self.term_ids[usual]] = usual
        self._arrays.require((usual_ids < self.size).all(), "a term has no usual spelling")
        return usual_ids

    @cached_property
    def _lists(self) -> tuple[ForwardIndex, Array, Array]:
        """The documents' lists, and for each code in them its spelling and the usual spelling of its term."""
        sizes = decompressed(self._arrays, "spelling_list_sizes", np.uint32, self._whole.size)
        data = decompressed(self._arrays, "spelling_lists", np.uint8, int(sizes.sum()))
        listable = decompressed(self._arrays, "spelling_codes", np.uint32, 0, self.size)
        is_sound = len(data) < 2**32 and (len(listable) or not len(data)) and (listable < self.size).all()
        self._arrays.require(is_sound, "its lists of spellings do not match")
        return ForwardIndex(data, offsets_of(sizes), 1, _ONE_FIELD), listable, self.usual_ids[self.term_ids[listable]]

    @cached_property
    def all_docs(self) -> DocSet:
        segment = self._whole.segment
        is_document = np.zeros(segment.padded_size, np.bool_)
        is_document[: segment.size] = True
        return DocSet(np.packbits(is_document, bitorder="little").view(np.uint16), segment.size)

    def verify(self) -> None:
        _ = self.strings, self.doc_freqs, self._lists

    @cached_property
    def _vocabulary(self) -> Packed[Vocabulary]:
        return Packed(Vocabulary, [Vocabulary(self.strings, self._whole.segment.terms)])

    def term_id(self, term: str) -> int:
        """Return the id of a term that is not a single field's, or -1."""
        found = find_term.native(self._vocabulary.address, encode(term) + _PADDING)
        return found if found < self._term_count else -1

    def starting_with(self, prefix: str) -> slice:
        """Return the ids of the spellings whose keys have a prefix. No character of UTF-8 starts with byte 255."""
        encoded = encode(prefix)
        return slice(*find_range.native(self._vocabulary.address, encoded + b"\0", encoded + b"\xff\0"))

    def listed(self, doc_ids: Array) -> Texts:
        """Return the spellings that some documents list, and how many each does."""
        lists, listable, _ = self._lists
        return _read(lists, doc_ids, listable)

    def with_terms(self, term_ids: Array, docs: DocSet) -> tuple[Array, Array]:
        """Return a bitmap of those documents of a set that have any of some terms, and how many have each."""
        marks, counts = np.zeros(len(docs.bits), np.uint16), np.empty(len(term_ids), np.int64)
        if not mark_common.native(self._whole.dictionary, term_ids, docs.bits, marks, counts):
            self._whole.report_damaged_postings()
        return marks, counts

    def count(self, ids: Array, docs: DocSet) -> Array:
        """Return how many documents of a set have each of some spellings."""
        counts = np.zeros(len(ids), np.int64)
        if not len(ids) or not docs.size:
            return counts
        if self._is_forward_index_quicker(ids, docs):
            doc_ids = docs.doc_ids()
            _add(_read(self._whole.segment.forward_index, doc_ids, self.usual_ids), ids, 1, counts)
        else:
            term_ids = self.term_ids[ids]
            marks, term_counts = self.with_terms(terms := distinct(term_ids), docs)
            counts += term_counts[terms.searchsorted(term_ids)] * (self.usual_ids[term_ids] == ids)
            doc_ids = DocSet.of(marks).doc_ids()
        # So far, every document that has a term counts for its usual spelling. One that lists it counts for others.
        lists, listable, usual = self._lists
        _add(_read(lists, doc_ids, usual), ids, -1, counts)
        _add(_read(lists, doc_ids, listable), ids, 1, counts)
        return counts

    def count_in_order(self, previous: str, bonus: int, ids: Array, docs: DocSet) -> Array:
        """Like `count`, with a bonus for each document in which the spelling's term directly follows another term."""
        counts, segment, (lists, listable, usual) = np.zeros(len(ids), np.int64), self._whole.segment, self._lists
        if not len(ids):
            return counts
        texts = _read(segment.forward_index, doc_ids := docs.doc_ids(), self.usual_ids)
        listed, implied = _read(lists, doc_ids, listable), _read(lists, doc_ids, usual)
        if (term_id := self.term_id(previous)) >= 0:
            stamps = np.zeros(len(ids), np.uint32)
            count_followers.native(texts, listed, implied.spellings, self.usual_ids[term_id], ids, counts, stamps)
            counts *= bonus
        for each, amount in (texts, 1), (implied, -1), (listed, 1):
            _add(each, ids, amount, counts)
        return counts

    def _is_forward_index_quicker(self, ids: Array, docs: DocSet) -> bool:
        segment = self._whole.segment
        if "sequences" not in segment.arrays:
            return False
        cost = _COST_OF_FORWARD_BYTE * len(segment.forward_index.data) * docs.size / segment.size
        cost -= _COST_OF_TERM * len(ids)
        return cost < 0 or cost < _COST_OF_POSTING * int(self.doc_freqs[ids].sum())


def _add(texts: Texts, ids: Array, amount: int, counts: Array) -> None:
    count_documents.native(texts, ids, amount, counts, np.zeros(len(ids), np.uint32))


def _read(forward: ForwardIndex, doc_ids: Array, id_map: Array) -> Texts:
    """Return the numbers of some documents, in all their fields, under new ids, and how many each document has."""
    width = forward.field_count
    texts = doc_ids if width == 1 else (doc_ids[:, None] * width + np.arange(width)).ravel()
    size = (forward.offsets[texts + 1] - forward.offsets[texts]).sum()
    numbers, lengths = np.empty(size, np.uint32), np.empty(len(texts), np.uint32)
    numbers = numbers[: forward_index.read_texts.native(forward, texts, id_map, numbers, lengths)]
    return Texts(numbers, lengths if width == 1 else lengths.reshape(-1, width).sum(axis=1, dtype=np.uint32))
