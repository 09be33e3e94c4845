"""Merging: one segment from the live documents of several, in their order."""

from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np

from eliteness._util.arrays import Array, offsets_of
from eliteness.analysis.analyzer import STOP_MARK
from eliteness.indexing.builder import assemble
from eliteness.indexing.inversion import Inverted, forward_index_arrays, frequency_order
from eliteness.kernels.indexing.forward_index import read_texts
from eliteness.kernels.postings.merge import MergeTarget, copy_occurrences
from eliteness.storage import stored
from eliteness.storage.segment import FIELD_MARK, Segment, SegmentReader
from eliteness.strings import Strings, StringTable


class _Source:
    """One of the segments that are being merged."""

    def __init__(self, leaf: SegmentReader, doc_base: int) -> None:
        self.leaf, self.segment, self.live = leaf, leaf.segment, leaf.live_doc_ids()
        # Otherwise damage would be copied into a file with good checksums.
        self.segment.arrays.verify()
        self._lists, self._doc_map = leaf.lists(leaf.look_up_all()), np.zeros(self.segment.size, np.uint32)
        self._doc_map[self.live] = np.arange(doc_base, doc_base + leaf.size)

    def copy_occurrences(self, term_map: Array, target: MergeTarget) -> None:
        buffer = np.empty(self.segment.window_size + 1, np.uint16)
        is_sound = copy_occurrences(self._lists, term_map, self._doc_map, buffer, target)
        self.segment.arrays.require(is_sound, "its postings overlap")

    def texts(self, fields: Array, term_map: Array) -> tuple[Array, Array]:
        """Return the live documents' terms in order, and how many each of their fields has."""
        forward, columns = self.segment.forward_index, self.segment.field_columns[fields]
        texts = np.where(columns < 0, -1, self.live[:, None].astype(np.int64) * forward.field_count + columns)
        tokens, lengths = np.empty(len(forward.data), np.uint32), np.empty(texts.size, np.uint32)
        return tokens[: read_texts(forward, texts.ravel(), term_map, tokens, lengths)], lengths


def merge(leaves: Sequence[SegmentReader], store: bool, pool: Executor) -> Segment:
    doc_bases = offsets_of(np.array([leaf.size for leaf in leaves])).tolist()
    sources = list(map(_Source, leaves, doc_bases))
    blocks = pool.submit(_blocks, sources) if store else None
    inverted, term_maps = _invert(sources)
    stored_arrays = [pool.submit(_forward_index, sources, inverted.fields, term_maps), blocks] if blocks else []
    ids = Strings.concatenate([source.segment.id_strings.select(source.live) for source in sources])
    origins: dict[str, int] = {}
    origin_codes = []
    for source in sources:
        codes, names = source.segment.origins
        used, indexes = np.unique(codes[source.live], return_inverse=True)
        origin_codes.append(
            np.array([origins.setdefault(names[code], len(origins)) for code in used.tolist()])[indexes]
        )
    return assemble(inverted, ids, list(origins), np.concatenate(origin_codes), stored_arrays)


def _invert(sources: list[_Source]) -> tuple[Inverted, list[Array]]:
    """Return the merged occurrences, and for each source the new ids of its terms."""
    names = Strings.concatenate([source.segment.terms.strings for source in sources])
    cuts = np.cumsum([source.segment.terms.strings.size for source in sources])[:-1]
    # Equal terms take the id of the last of them.
    term_ids = StringTable.build(names).find(names).astype(np.uint32)
    lengths = np.concatenate([source.leaf.lengths(source.live) for source in sources])
    totals, max_tfs = np.zeros(len(term_ids), np.int64), np.ones(len(lengths), np.uint32)
    allowed = 0
    for source, term_map in zip(sources, np.split(term_ids, cuts), strict=True):
        source.copy_occurrences(term_map, MergeTarget(totals, max_tfs, np.zeros(0, np.uint32)))
        allowed += source.segment.occurrences
        source.segment.arrays.require(totals.sum() <= allowed < 2**32, "its counts do not add up")

    marks = names.data[names.offsets[:-1]]
    is_plain = (marks != ord(FIELD_MARK)) & (totals > 0)
    order, ranks = frequency_order(totals + (is_plain << np.int64(32)))
    order = order[: np.count_nonzero(totals)].astype(np.uint32)
    term_maps, offsets = np.split(ranks[term_ids], cuts), offsets_of(totals[order])
    cursors, occurrences = offsets.astype(np.int64), np.empty(offsets[-1], np.uint32)
    for source, term_map in zip(sources, term_maps, strict=True):
        source.copy_occurrences(term_map, MergeTarget(cursors, max_tfs, occurrences))

    fields = np.unique(np.concatenate([source.segment.fields for source in sources]))
    field_lengths = np.concatenate([source.segment.lengths_of(fields)[source.live] for source in sources])
    in_use = field_lengths.any(axis=0) if field_lengths.any() else [0]
    by_term = occurrences, offsets, (is_plain & (marks != ord(STOP_MARK)))[order]
    by_document = lengths, max_tfs, fields[in_use], field_lengths[:, in_use]
    return Inverted(names.select(order), int(is_plain.sum()), *by_term, *by_document), term_maps


def _forward_index(sources: list[_Source], fields: Array, term_maps: list[Array]) -> dict[str, Array]:
    texts = [source.texts(fields, term_map) for source, term_map in zip(sources, term_maps, strict=True)]
    tokens, counts = map(np.concatenate, zip(*texts, strict=True))
    return forward_index_arrays(tokens, offsets_of(counts))


def _blocks(sources: list[_Source]) -> dict[str, Array]:
    blocks = stored.BlockList()
    blocks.extend_from((source.segment.stored, source.leaf.deleted) for source in sources)
    return blocks.arrays()
