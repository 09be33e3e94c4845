"""Running the rescoring kernels for one model, and supplying what they ask for."""

from typing import NamedTuple, TypeAlias

import numpy as np

from eliteness._util.arrays import Array, distinct
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.jit.types import Address
from eliteness.kernels.rescoring import structs
from eliteness.kernels.rescoring.driver import FINAL, rescore, rescore_searched
from eliteness.kernels.rescoring.second_pass import search_again
from eliteness.kernels.rescoring.structs import (
    RescoringBuffers,
)
from eliteness.kernels.search.structs import Segments
from eliteness.kernels.topk.merge import HitLists
from eliteness.models.first_pass import Rescoring
from eliteness.rerank.scratch import MAX_SECOND_PASS_K, allocate
from eliteness.rerank.term_vectors import TermVectorReader, ids_of_codes
from eliteness.scoring.statistics import IndexStatistics
from eliteness.scoring.weigher import Weigher

CAUSES = "early words", "near words", "best passage", "word rates", "head start"
"""The names of the columns of gains."""
_USUAL_TOKENS, _MAX_TOKENS_KEPT = 2**15, 2**22


class RescoredQuery(NamedTuple):
    scores: Array
    """By hit, like `gains`, which has a column for each of CAUSES."""
    gains: Array
    certain: int
    """How many of the best of these no other document can reach."""
    added_terms: Array
    added_boosts: Array


SearchedBatch: TypeAlias = tuple[Segments, Address, Address, int, Array, Array]
"""What a first pass was given and has left: the segments, model and scratch buffers, its number of terms, its hits
with room for k more, and its rows."""


class Rescorer:
    """Threads share it, and each takes buffers of its own."""

    def __init__(
        self, statistics: IndexStatistics, vectors: TermVectorReader, rescoring: Rescoring, depth: int
    ) -> None:
        self._statistics, self._vectors, self.rescoring, self.depth = statistics, vectors, rescoring, depth
        self._table = np.zeros((vectors.max_terms + 1, structs.TERM_COLUMNS))
        self._table[0, structs.RATE_PER_COUNT] = 1  # No term has this row, so nothing may wait for it.
        doc_bases = np.array(statistics.reader.doc_bases, np.int64)
        self._weigher, dictionaries = Weigher(rescoring.term_columns, statistics), statistics.reader.dictionaries
        source = structs.RowSource(self._weigher.address, dictionaries.address, vectors.base_names)
        row = structs.Rescoring(rescoring.options, vectors.segments.address, doc_bases, self._table, source)
        self._packed, self._idle = Packed(structs.Rescoring, [row]), list[Packed[RescoringBuffers]]()

    def rescore(
        self, term_ids: Array, weights: Array, hits: Array, relevant: Array, other_gains: Array
    ) -> RescoredQuery:
        """Rescore the hits of one query, whose distinct terms have some weights."""
        buffers = self._allocate(_USUAL_TOKENS, len(relevant)) if len(relevant) else self._take_buffers()
        arguments = self._vectors.codes_of(term_ids), weights, hits, self.depth, relevant, other_gains
        while status := rescore.native(self._packed.address, buffers.address, *arguments):
            buffers = self._supply(status, buffers)
        (results,) = buffers.rows
        added = slice(results.sizes[structs.ADDED])
        rescored = RescoredQuery(
            scores=results.documents.scores[: len(hits)].astype(np.float32),
            gains=results.documents.gains[: len(hits)].copy(),
            certain=results.sizes.item(structs.CERTAIN),
            added_terms=ids_of_codes(results.added_codes[added]),
            added_boosts=results.added_boosts[added].copy(),
        )
        if not len(relevant):
            self._return_buffers(buffers)
        return rescored

    def rescore_searched(self, searched: SearchedBatch, k: int) -> Array:
        """Rescore and sort the hits of a batch. If it has one query, a second pass brings those up to k.

        Returns a copy of its rows, whose column FINAL says how many of each query's hits are final.
        """
        (segments, model, scratch, term_count, hits, rows), kernel = searched, rescore_searched.native
        address, buffers, rows, is_resumed = self._packed.address, self._take_buffers(), rows.copy(), False
        while status := kernel(address, buffers.address, scratch, term_count, hits, self.depth, rows, is_resumed):
            buffers, is_resumed = self._supply(status, buffers), True
        if rows.item(FINAL) < k <= MAX_SECOND_PASS_K and len(rows) == 1:
            lists = HitLists(hits, rows)
            is_done = search_again.native(segments, model, scratch, address, buffers.address, self.depth, k, lists)
            rows[0, FINAL] = k * is_done
        self._return_buffers(buffers)
        return rows

    def _supply(self, status: int, buffers: Packed[RescoringBuffers]) -> Packed[RescoringBuffers]:
        (asked,) = buffers.rows
        sizes = asked.sizes.tolist()
        if status == structs.NEEDS_ROOM:
            return self._allocate(2 * sizes[structs.TOKENS], len(asked.documents.doc_ids) - self.depth)
        if status == structs.NEEDS_DOCUMENT_TERMS:
            self._vectors.read(asked.documents.doc_ids[: sizes[structs.DOCUMENTS]])
        elif status == structs.NEEDS_QUERY_TERM:
            self._vectors.map_terms(sizes[structs.ORDINAL], np.array([sizes[structs.SEGMENT_TERM]], np.uint32))
        if sizes[structs.MISSING]:
            self._fill_rows(ids_of_codes(distinct(asked.missing[: sizes[structs.MISSING]])))
        return buffers

    def _fill_rows(self, term_ids: Array) -> None:
        terms = self._statistics.look_up(self._vectors.names(term_ids))
        rows, slots = np.column_stack(self.rescoring.term_columns(terms)), term_ids + 1
        # The last column is written last, since it tells other threads that the row is there.
        self._table[slots, : structs.RATE_PER_COUNT] = rows[:, : structs.RATE_PER_COUNT]
        self._table[slots, structs.RATE_PER_COUNT] = rows[:, structs.RATE_PER_COUNT]

    def _take_buffers(self) -> Packed[RescoringBuffers]:
        try:
            return self._idle.pop()
        except IndexError:
            return self._allocate(_USUAL_TOKENS, 0)

    def _return_buffers(self, buffers: Packed[RescoringBuffers]) -> None:
        if len(buffers.rows[0].tokens) <= _MAX_TOKENS_KEPT:
            self._idle.append(buffers)

    def _allocate(self, tokens: int, relevant: int) -> Packed[RescoringBuffers]:
        added, segment_count = self.rescoring.options.expansion.terms, len(self._statistics.reader.leaves)
        return allocate(tokens, self.depth + relevant, added, segment_count)
