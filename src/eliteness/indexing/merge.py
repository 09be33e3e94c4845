"""One segment from the live documents of several, in their order."""

from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np

from eliteness._util.arrays import Array, offsets_of
from eliteness.analysis.analyzer import STOP_MARK
from eliteness.indexing.builder import assemble
from eliteness.indexing.inversion import Inverted, frequency_order, sequence_arrays
from eliteness.kernels import merge as kernels
from eliteness.storage import stored
from eliteness.storage.segment import FIELD_MARK, Segment, SegmentReader
from eliteness.strings import Strings, StringTable


class _Source:
    def __init__(self, leaf: SegmentReader, first: int) -> None:
        self.leaf, self.segment, self.live = leaf, leaf.segment, leaf.live_numbers()
        # Or damage would be copied into a file with good checksums.
        self.segment.arrays.verify()
        self._entries = leaf.look_up_all()
        self._new_documents = np.zeros(self.segment.size, np.uint32)
        self._new_documents[self.live] = np.arange(first, first + leaf.size)

    def spread(self, new_terms: Array, cursors: Array, highest_tfs: Array, occurrences: Array) -> None:
        segment = self.segment
        records = segment.postings, segment.window, self.leaf.deleted_bits, self._entries
        numbering = segment.shapes.repeat_tfs, new_terms, self._new_documents
        spare = np.empty(segment.window + 1, np.uint16)
        is_sound = kernels.spread_postings(*records, *numbering, spare, cursors, highest_tfs, occurrences)
        segment.arrays.require(is_sound, "its postings overlap")

    def sequences(self, fields: Array, new_terms: Array) -> tuple[Array, Array]:
        (data, bounds), columns = self.segment.sequences, self.segment.columns[fields]
        texts = np.where(columns < 0, -1, self.live[:, None].astype(np.int64) * len(self.segment.fields) + columns)
        tokens, counts = np.empty(len(data), np.uint32), np.empty(texts.size, np.uint32)
        return tokens[: kernels.read_sequences(data, bounds, texts.ravel(), new_terms, tokens, counts)], counts


def merge(leaves: Sequence[SegmentReader], store: bool, pool: Executor) -> Segment:
    firsts = offsets_of(np.array([leaf.size for leaf in leaves])).tolist()
    sources = list(map(_Source, leaves, firsts))
    blocks = pool.submit(_blocks, sources) if store else None
    inverted, new_terms = _invert(sources)
    rest = [pool.submit(_sequences, sources, inverted.fields, new_terms), blocks] if blocks else []
    ids = Strings.concatenate([source.segment.id_strings.select(source.live) for source in sources])
    origins: dict[str, int] = {}
    origin_codes = []
    for source in sources:
        codes, names = source.segment.origins
        used, places = np.unique(codes[source.live], return_inverse=True)
        origin_codes.append(np.array([origins.setdefault(names[code], len(origins)) for code in used.tolist()])[places])
    return assemble(inverted, ids, list(origins), np.concatenate(origin_codes), rest)


def _invert(sources: list[_Source]) -> tuple[Inverted, list[Array]]:
    """Also gives each source's terms their new numbers."""
    names = Strings.concatenate([source.segment.terms.strings for source in sources])
    cuts = np.cumsum([len(source.segment.terms.bounds) - 1 for source in sources])[:-1]
    # Equal terms take the number of the last of them.
    numbers = StringTable.build(names).find(names).astype(np.uint32)
    lengths = np.concatenate([source.leaf.lengths(source.live) for source in sources])
    totals, highest_tfs = np.zeros(len(numbers), np.int64), np.ones(len(lengths), np.uint32)
    allowed = 0
    for source, own in zip(sources, np.split(numbers, cuts), strict=True):
        source.spread(own, totals, highest_tfs, np.zeros(0, np.uint32))
        allowed += source.segment.occurrences
        source.segment.arrays.require(totals.sum() <= allowed < 2**32, "its counts do not add up")

    marks = names.data[names.bounds[:-1]]
    is_plain = (marks != ord(FIELD_MARK)) & (totals > 0)
    order, ranks = frequency_order(totals + (is_plain << np.int64(32)))
    order = order[: np.count_nonzero(totals)].astype(np.uint32)
    new_terms, bounds = np.split(ranks[numbers], cuts), offsets_of(totals[order])
    cursors, occurrences = bounds.astype(np.int64), np.empty(bounds[-1], np.uint32)
    for source, own in zip(sources, new_terms, strict=True):
        source.spread(own, cursors, highest_tfs, occurrences)

    fields = np.unique(np.concatenate([source.segment.fields for source in sources]))
    field_lengths = np.concatenate([source.segment.lengths_of(fields)[source.live] for source in sources])
    in_use = field_lengths.any(axis=0) if field_lengths.any() else [0]
    by_term = occurrences, bounds, (is_plain & (marks != ord(STOP_MARK)))[order]
    by_document = lengths, highest_tfs, fields[in_use], field_lengths[:, in_use]
    return Inverted(names.select(order), int(is_plain.sum()), *by_term, *by_document), new_terms


def _sequences(sources: list[_Source], fields: Array, new_terms: list[Array]) -> dict[str, Array]:
    pieces = [source.sequences(fields, own) for source, own in zip(sources, new_terms, strict=True)]
    tokens, counts = map(np.concatenate, zip(*pieces, strict=True))
    return sequence_arrays(tokens, offsets_of(counts))


def _blocks(sources: list[_Source]) -> dict[str, Array]:
    blocks = stored.BlockList()
    blocks.take_over((source.segment.stored, source.leaf.deleted) for source in sources)
    return blocks.arrays()
