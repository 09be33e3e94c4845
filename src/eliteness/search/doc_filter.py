"""The documents that a search may return, in the forms that the kernels take."""

from collections.abc import Sequence

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels.columns.filters import SPARSE
from eliteness.kernels.indexing.forward_index import ForwardIndex
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.search.match import MatchSource
from eliteness.kernels.search.structs import ScoredSegment
from eliteness.kernels.topk.structs import ScoringTables
from eliteness.storage.reader import IndexReader

_NO_DOC_IDS = np.zeros(0, np.uint32)
_NO_FORWARD_INDEX = ForwardIndex(np.zeros(0, np.uint8), _NO_DOC_IDS, 0, np.zeros(0, np.int64))


class DocFilter:
    """The live documents or, by segment, those that some `masks` flag."""

    def __init__(self, reader: IndexReader, masks: Sequence[Array] = ()) -> None:
        self._reader, self.masks = reader, masks
        self._few_doc_ids: dict[int, Array] = {}
        for ordinal, mask in enumerate(masks):
            if np.count_nonzero(mask) * SPARSE < reader.leaves[ordinal].segment.size:
                self._few_doc_ids[ordinal] = np.flatnonzero(mask).astype(np.uint32)
        self._match_sources: dict[bool, Packed[MatchSource]] = {}

    def apply(self, tables_by_segment: list[ScoringTables]) -> Packed[ScoredSegment]:
        rows = []
        for ordinal, (tables, doc_base) in enumerate(zip(tables_by_segment, self._reader.doc_bases, strict=True)):
            has_few_docs = ordinal in self._few_doc_ids
            if self.masks and not has_few_docs:
                mask = self.masks[ordinal]
                windows = np.logical_or.reduce(mask.reshape(len(tables.nonempty_windows), -1), axis=1)
                tables = tables._replace(norm_bounds=tables.norm_bounds * mask.view(np.uint8), nonempty_windows=windows)
            rows.append(ScoredSegment(tables, doc_base, has_few_docs, self._few_doc_ids.get(ordinal, _NO_DOC_IDS)))
        return Packed(ScoredSegment, rows)

    def match_sources(self, needs_forward_index: bool) -> Packed[MatchSource]:
        """Return what clauses are matched against. It lives as long as this filter."""
        if needs_forward_index in self._match_sources:
            return self._match_sources[needs_forward_index]
        rows = []
        for ordinal, leaf in enumerate(self._reader.leaves):
            segment, excluded = leaf.segment, leaf.deleted_bits
            if self.masks:
                excluded = ~np.packbits(self.masks[ordinal], bitorder="little").view(np.uint16)
            forward = segment.forward_index if needs_forward_index else _NO_FORWARD_INDEX
            doc_base = self._reader.doc_bases[ordinal]
            rows.append(MatchSource(segment.postings, ordinal, doc_base, segment.size, excluded, forward))
        return self._match_sources.setdefault(needs_forward_index, Packed(MatchSource, rows))
