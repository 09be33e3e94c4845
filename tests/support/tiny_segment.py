"""Inputs for the kernels, made in plain Python, and a small segment whose counts are also kept as a dense matrix."""

from itertools import accumulate, chain

import numpy as np

from eliteness.kernels.indexing.forward_index import PADDING as FORWARD_PADDING
from eliteness.kernels.indexing.forward_index import ForwardIndex
from eliteness.kernels.indexing.invert import ImpactGrid, Occurrences, PostingsBuffer, write_postings
from eliteness.kernels.postings.counts import TermLists
from eliteness.kernels.postings.dictionary import TERM_INFO_COLUMNS, Dictionary, look_up
from eliteness.kernels.postings.layout import Postings, max_words
from eliteness.kernels.text.strings import PADDING, HashedStrings, PackedStrings, fill_slots


def offsets_for(lists, dtype=np.uint32):
    return np.array([*accumulate(map(len, lists), initial=0)], dtype)


def flatten(lists, dtype):
    return np.array([*chain.from_iterable(lists)], dtype)


def pack(strings):
    """Pack some byte strings. The padding is not zero, since no kernel may count on that."""
    terminated = [string + b"\0" for string in strings]
    return PackedStrings(flatten([*terminated, b"\xff" * PADDING], np.uint8), offsets_for(terminated))


def hash_table(strings, free_slots=1, seed=7):
    table = HashedStrings(*pack(strings), np.zeros(len(strings) + free_slots, np.uint32), seed)
    fill_slots(table, table.slots)
    return table


def leb128(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + leb128(number // 128)


def forward_index(texts, field_count=1, field_columns=(0,)):
    encoded = [b"".join(map(leb128, text)) for text in texts]
    data = flatten([*encoded, bytes(FORWARD_PADDING)], np.uint8)
    return ForwardIndex(data, offsets_for(encoded), field_count, np.array(field_columns, np.int64))


def to_hits(pairs):
    """Encode (doc id, score) pairs: a hit is the score's float32 bits above the complement of the doc id."""
    bits = [int(np.float32(score).view(np.uint32)) << 32 | 0xFFFFFFFF - doc_id for doc_id, score in pairs]
    return np.array(bits, np.uint64)


def from_hits(hits):
    return [(0xFFFFFFFF - hit % 2**32, float(np.uint32(hit >> 32).view(np.float32))) for hit in hits.tolist()]


def read_lists(lists):
    """Return each query's (doc id, score) pairs."""
    hits, rows = lists
    return [from_hits(hits[start : start + count]) for start, count, _ in rows.tolist()]


def best(pairs, k):
    return sorted(pairs, key=lambda pair: (-pair[1], pair[0]))[:k]


def term_names(terms):
    return [b"t%d" % term for term in terms]


def random_tfs(rng, doc_count, term_count=12):
    """Return tfs by term and document. The first terms are dense enough for bitmaps, and the last are rare."""
    densities = np.geomspace(0.9, 0.004, term_count)[:, None]
    shape = term_count, doc_count
    return (rng.random(shape) < densities) * rng.choice([1, 1, 1, 1, 2, 2, 3, 7], shape)


class TinySegment:
    """Term n is named `tn`, and `tfs[term, doc_id]` is the truth against which kernels are checked.

    `unused_impacts` come before the real ones, so that a small segment can need wide impacts.
    """

    def __init__(self, tfs, window_size=64, deleted=(), unused_impacts=0):
        self.tfs, self.window_size, (self.term_count, self.doc_count) = tfs, window_size, tfs.shape
        self.window_count = -(-self.doc_count // window_size)
        self.padded_size = self.window_count * window_size
        self.is_live = ~np.isin(np.arange(self.doc_count), deleted)
        self.live_tfs = tfs * self.is_live
        self.deleted_bits = self.bitmap(~self.is_live) if len(deleted) else np.zeros(0, np.uint16)
        self.lengths = np.maximum(tfs.sum(axis=0), 1)
        self.distinct_lengths, codes = np.unique(self.lengths, return_inverse=True)
        self.length_codes = codes.astype(np.uint16)

        terms, doc_ids = np.nonzero(tfs > 1)
        pairs = sorted(set(zip(tfs[terms, doc_ids].tolist(), self.lengths[doc_ids].tolist(), strict=True)))
        self.impact_of = {pair: impact for impact, pair in enumerate(pairs, unused_impacts)}
        impacts = np.array([(2, self.lengths[0])] * unused_impacts + pairs, np.uint32).reshape(-1, 2)
        self.impact_tfs, self.impact_lengths = impacts.T.copy()
        self._write_postings()

    def _write_postings(self):
        row_size = self.tfs.max() + 1
        cells = np.full((self.lengths.max() + 1, row_size), -1, np.int32)
        for (tf, length), impact in self.impact_of.items():
            cells[length, tf] = impact
        grid = ImpactGrid(cells.ravel(), (self.lengths * row_size).astype(np.uint32))
        by_term = [np.repeat(np.arange(self.doc_count, dtype=np.uint32), row) for row in self.tfs]
        occurrences = Occurrences(np.concatenate(by_term), offsets_for(by_term))
        buffer = PostingsBuffer(*np.empty((2, self.doc_count), np.int64))
        data = np.zeros(max_words(self.term_count, self.tfs.sum()), np.uint16)
        self.list_offsets = np.empty(self.term_count + 1, np.uint32)
        write_postings(occurrences, grid, buffer, self.window_size, len(self.impact_tfs), data, self.list_offsets)
        self.postings = Postings(data[: self.list_offsets[-1]].copy(), self.window_size, len(self.impact_tfs))

    def bitmap(self, flags):
        padded = np.append(flags, np.zeros(self.padded_size - self.doc_count, np.bool_))
        return np.packbits(padded, bitorder="little").view(np.uint16)

    def dictionary(self, cached_terms=0):
        terms, verified = hash_table(term_names(range(self.term_count))), np.zeros((cached_terms, 2), np.uint32)
        return Dictionary(terms, self.list_offsets, self.postings, self.doc_count, self.deleted_bits, verified)

    def infos(self, terms):
        infos = np.empty((len(terms), TERM_INFO_COLUMNS), np.int64)
        assert look_up(self.dictionary(), pack(term_names(terms)), infos, np.zeros(len(terms)))
        return infos

    def lists(self):
        return TermLists(self.postings, self.infos(range(self.term_count)), self.impact_tfs, self.deleted_bits)
