"""The postings of some terms in this process's segments."""

from collections.abc import Iterator

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness.kernels.postings.counts import list_postings
from eliteness.kernels.postings.dictionary import IMPACTS_USED, TERM_INFO_COLUMNS
from eliteness.kernels.search.structs import DAMAGED, DONE
from eliteness.kernels.search.terms import look_up_terms
from eliteness.kernels.text.strings import StringBuffer
from eliteness.storage.reader import IndexReader
from eliteness.strings import NO_STRINGS, Strings

NO_INFOS = np.zeros((0, TERM_INFO_COLUMNS), np.int64)
_NO_BUFFER = StringBuffer(*NO_STRINGS)


class TermPostings:
    """Terms are looked up when they are first needed. With `prefixes`, the terms behind each of those follow."""

    def __init__(self, reader: IndexReader, names: list[str], prefixes: Strings = NO_STRINGS) -> None:
        self.reader, self.names, self._prefixes = reader, names, prefixes

    @cached_property
    def _found(self) -> tuple[Array, Array]:
        reader, words, prefixes, buffer = self.reader, Strings.pack(self.names), self._prefixes, _NO_BUFFER
        if prefixes.size:
            data = np.empty(len(words.data) + words.size * len(prefixes.data), np.uint8)
            buffer = StringBuffer(data, np.empty_like(words.offsets))
        doc_freqs = np.empty(words.size * (1 + prefixes.size))
        infos = np.empty((len(reader.leaves), len(doc_freqs), TERM_INFO_COLUMNS), np.int64)
        dictionaries, rows = reader.dictionaries.address, infos.reshape(-1, TERM_INFO_COLUMNS)
        status = look_up_terms.native(dictionaries, len(infos), words, prefixes, buffer, rows, doc_freqs)
        if status != DONE:
            reader.leaves[DAMAGED - status].report_damaged_postings()
        return infos, doc_freqs

    @property
    def infos(self) -> Array:
        """The term infos, by segment and term."""
        return self._found[0]

    @property
    def doc_freqs(self) -> Array:
        return self._found[1]

    @property
    def has_repeats(self) -> Array:
        """For each term, whether some document has it more than once."""
        return np.asarray(self.infos[:, :, IMPACTS_USED].any(axis=0))

    def take(self, indexes: Array) -> "TermPostings":
        chosen = TermPostings(self.reader, [self.names[index] for index in indexes.tolist()])
        if "_found" in vars(self):
            chosen._found = self.infos.take(indexes, axis=1), self.doc_freqs[indexes]
        return chosen

    def total_term_freqs(self) -> Array:
        totals = self.doc_freqs.copy()
        for leaf, infos in zip(self.reader.leaves, self.infos, strict=True):
            leaf.add_repeat_occurrences(infos, totals)
        return totals

    def in_documents(self, doc_ids: Array | None, is_sorted: bool = True) -> tuple[Array, Array, Array]:
        """Return the term's index, the doc id and the tf of each posting in some ascending documents, or in all."""
        rows = np.concatenate([np.zeros((0, 3), np.int64), *self._rows_by_segment(doc_ids)])
        terms, found_doc_ids, tfs = (rows[np.lexsort((rows[:, 1], rows[:, 0]))] if is_sorted else rows).T
        return terms, found_doc_ids, tfs.astype(np.float64)

    def _rows_by_segment(self, doc_ids: Array | None) -> Iterator[Array]:
        reader = self.reader
        chosen = [None] * len(reader.leaves) if doc_ids is None else reader.split_by_segment(doc_ids)
        for leaf, doc_base, wanted, infos in zip(reader.leaves, reader.doc_bases, chosen, self.infos, strict=True):
            if wanted is None:
                count, lists, windows = leaf.size, leaf.lists(infos), np.ones(leaf.segment.window_count, np.bool_)
            elif count := len(wanted):
                lists, windows = leaf.lists(infos, ~leaf.bitmap(wanted)), leaf.windows_of(wanted)
            else:
                continue
            rows = np.empty((int(np.minimum(self.doc_freqs, count).sum()), 3), np.int64)
            rows = rows[: list_postings(lists, windows, np.empty(leaf.segment.window_size, np.uint16), rows)]
            rows[:, 1] += doc_base
            yield rows

    def tfs_in(self, doc_id: int) -> Array:
        terms, _, tfs = self.in_documents(np.array([doc_id]))
        return np.bincount(terms, tfs, len(self.doc_freqs)).astype(np.float64)
