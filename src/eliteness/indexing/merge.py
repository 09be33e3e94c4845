"""Merging, which makes one segment from the live documents of several, and keeps their order."""

from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np

from eliteness._util.arrays import Array, distinct, offsets_of
from eliteness.indexing.builder import assemble, id_and_origin_arrays
from eliteness.indexing.inversion import Inverted, frequency_order, trimmed_forward_index
from eliteness.indexing.spellings import SpellingSource, merge_spellings
from eliteness.kernels.indexing.forward_index import MAX_BYTES_PER_TERM, PADDING, copy_texts
from eliteness.kernels.postings.merge import MergeTarget, copy_occurrences
from eliteness.storage.arrays import Arrays
from eliteness.storage.blocks import BlockWriter
from eliteness.storage.columns.stored_columns import column_arrays
from eliteness.storage.manifest import Settings
from eliteness.storage.segment import FIELD_MARK, Segment, SegmentReader
from eliteness.storage.snapshot import Snapshot
from eliteness.storage.spellings import spelling_arrays
from eliteness.storage.stored import StoredDocuments
from eliteness.strings import Strings, StringTable


class _MergeReader:
    """Reads the live documents of one of the segments that are being merged, under their new doc ids."""

    def __init__(self, leaf: SegmentReader, doc_base: int) -> None:
        self.leaf, self.segment, self.live = leaf, leaf.segment, leaf.live_doc_ids()
        # Otherwise damage would be copied into a file with good checksums.
        self.segment.arrays.verify()
        self.infos = leaf.look_up_all()
        self._lists, self._doc_map = leaf.lists(self.infos), np.zeros(self.segment.size, np.uint32)
        self._doc_map[self.live] = np.arange(doc_base, doc_base + leaf.size)

    def copy_occurrences(self, term_map: Array, target: MergeTarget) -> None:
        buffer = np.empty(self.segment.window_size + 1, np.uint16)
        is_sound = copy_occurrences(self._lists, term_map, self._doc_map, buffer, target)
        self.segment.arrays.require(is_sound, "its postings overlap")

    def copy_texts(self, fields: Array, term_map: Array, data: Array, offsets: Array) -> None:
        """Write the live documents' part of the new forward index, from `offsets[0]` on."""
        forward, columns = self.segment.forward_index, self.segment.field_columns[fields]
        texts = np.where(columns < 0, -1, self.live[:, None].astype(np.int64) * forward.field_count + columns)
        copy_texts(forward, texts.ravel(), term_map, data, offsets)


def merge(leaves: Sequence[SegmentReader], snapshot: Snapshot, pool: Executor) -> Segment:
    """Return a segment of the live documents of the leaves. Their postings are copied, and no text is analysed."""
    doc_bases = offsets_of(np.array([leaf.size for leaf in leaves])).tolist()
    readers = list(map(_MergeReader, leaves, doc_bases))
    blocks = pool.submit(_stored_arrays, readers, snapshot.settings) if snapshot.settings.store else None
    inverted, term_maps = _invert(readers)
    pending = [pool.submit(_forward_index, readers, inverted.fields, term_maps), blocks] if blocks else []
    pending.append(pool.submit(_spellings, readers, snapshot, term_maps, inverted))
    ids = [reader.segment.id_strings.select(reader.live) for reader in readers]
    origins: dict[str, int] = {}
    origin_codes = []
    for reader in readers:
        codes, names = reader.segment.origins
        used, indexes = np.unique(codes[reader.live], return_inverse=True)
        new_codes = np.array([origins.setdefault(names[code], len(origins)) for code in used.tolist()])
        origin_codes.append(new_codes[indexes])
    return assemble(inverted, [*pending, pool.submit(id_and_origin_arrays, ids, list(origins), origin_codes)])


def _invert(readers: list[_MergeReader]) -> tuple[Inverted, list[Array]]:
    """Return the merged occurrences, and for each reader the new ids of its terms."""
    names = Strings.concatenate([reader.segment.terms.strings for reader in readers])
    term_bases = np.cumsum([reader.segment.terms.strings.size for reader in readers])[:-1]
    # Equal terms take the id of the last of them.
    term_ids = StringTable.build(names).find(names).astype(np.uint32)
    lengths = np.concatenate([reader.leaf.lengths(reader.live) for reader in readers])
    totals, max_tfs = np.zeros(len(term_ids), np.int64), np.ones(len(lengths), np.uint32)
    # The first pass only counts. It finds each term's total, which gives the terms their order and their offsets.
    max_total = 0
    for reader, term_map in zip(readers, np.split(term_ids, term_bases), strict=True):
        reader.copy_occurrences(term_map, MergeTarget(totals, max_tfs, np.zeros(0, np.uint32)))
        max_total += reader.segment.occurrences
        reader.segment.arrays.require(totals.sum() <= max_total < 2**32, "its counts do not add up")

    is_plain = (names.data[names.offsets[:-1]] != ord(FIELD_MARK)) & (totals > 0)
    # Ordinary terms come before those of one field, and terms that are left with no occurrence are dropped.
    order, ranks = frequency_order(totals + (is_plain << np.int64(32)))
    order = order[: np.count_nonzero(totals)].astype(np.uint32)
    term_maps, offsets = np.split(ranks[term_ids], term_bases), offsets_of(totals[order])
    cursors, occurrences = offsets.astype(np.int64), np.empty(offsets[-1], np.uint32)
    for reader, term_map in zip(readers, term_maps, strict=True):
        reader.copy_occurrences(term_map, MergeTarget(cursors, max_tfs, occurrences))

    fields = distinct(np.concatenate([reader.segment.fields for reader in readers]))
    field_lengths = np.concatenate([reader.segment.lengths_of(fields)[reader.live] for reader in readers])
    in_use = field_lengths.any(axis=0) if field_lengths.any() else [0]
    by_document = lengths, max_tfs, fields[in_use], field_lengths[:, in_use]
    return Inverted(names.select(order), int(is_plain.sum()), occurrences, offsets, *by_document), term_maps


def _forward_index(readers: list[_MergeReader], fields: Array, term_maps: list[Array]) -> dict[str, Array]:
    size = MAX_BYTES_PER_TERM * sum(len(reader.segment.forward_index.data) for reader in readers)
    text_bases = offsets_of(np.array([len(reader.live) * len(fields) for reader in readers]))
    data, offsets = np.empty(size + PADDING, np.uint8), np.zeros(text_bases[-1] + 1, np.uint32)
    for reader, term_map, text_base in zip(readers, term_maps, text_bases, strict=False):
        reader.copy_texts(fields, term_map, data, offsets[text_base:])
    return trimmed_forward_index(data, offsets)


def _spellings(
    readers: list[_MergeReader], snapshot: Snapshot, term_maps: list[Array], inverted: Inverted
) -> dict[str, Array]:
    sources = [SpellingSource(reader.leaf, reader.infos, snapshot) for reader in readers]
    return spelling_arrays(merge_spellings(sources, term_maps, inverted.plain_terms), inverted.terms)


def _stored_arrays(readers: list[_MergeReader], settings: Settings) -> dict[str, Array]:
    """Return the live documents and their columns, which are made afresh and so keep no trace of deleted values."""
    blocks = BlockWriter()
    for reader in readers:
        blocks.add_live(reader.segment.stored, reader.leaf.deleted)
    arrays, size = blocks.arrays(), sum(reader.leaf.size for reader in readers)
    return arrays | column_arrays(StoredDocuments(Arrays(arrays, {}), size), settings.fields)
