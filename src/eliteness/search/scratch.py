"""The scratch buffers in which the search kernels work. They are reused, so that a query allocates little."""

from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels.indexing.forward_index import MAX_BYTES_PER_TERM
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.postings.accumulate import BLOCK_COLUMNS, Candidates
from eliteness.kernels.postings.dictionary import TERM_INFO_COLUMNS
from eliteness.kernels.postings.doc_sets import WRITTEN_AHEAD
from eliteness.kernels.postings.layout import MAX_WINDOW_SIZE, WORD_BITS
from eliteness.kernels.postings.lookup import Lookup
from eliteness.kernels.search.match import MatchBuffers
from eliteness.kernels.search.phrases import CURSOR_COLUMNS, PhraseBuffers
from eliteness.kernels.search.post_filter import MAX_DEPTH
from eliteness.kernels.search.structs import Scratch, TermBuffers
from eliteness.kernels.search.terms import WEIGHT_CACHE_COLUMNS
from eliteness.kernels.text.strings import PADDING, StringBuffer
from eliteness.kernels.topk.bm25f import FIELD_SUM_ROWS, MAX_GROUP_SIZE
from eliteness.kernels.topk.collector import GROUP_SIZE
from eliteness.kernels.topk.keys import RADIX
from eliteness.kernels.topk.maxscore import CHUNK
from eliteness.kernels.topk.structs import RankBuffers, WindowBuffers
from eliteness.scoring import weigher
from eliteness.scoring.plan import allocate_plan

_CACHE_LINE, _CACHED_WEIGHTS = 64, 2**15


class Capacity(NamedTuple):
    """The most that some buffers can take. The defaults are those of the buffers that are reused."""

    tokens: int = 2**17 + 2**10
    """Of a batch. This also limits its terms, times the segments."""
    term_bytes: int = 2**20
    clauses: int = 2**14
    """This also limits their tokens."""
    query_terms: int = 500  # With a power of two, the windows' tables would compete for the same lines of the cache.
    k: int = 2**14
    windows: int = 64
    """Of one segment, like `documents`."""
    documents: int = 64 * MAX_WINDOW_SIZE
    depth: int = 3
    """Of nested clauses."""


USUAL = Capacity()


def allocate(capacity: Capacity = USUAL, smaller: Packed[Scratch] | None = None) -> Packed[Scratch]:
    """Return new buffers, which share with the `smaller` ones whatever has a fixed size.

    Pages that are never written cost nothing.
    """
    tokens, term_bytes, clauses, query_terms, k, windows, documents, depth = capacity
    key_count, mark_words = max(2 * k + GROUP_SIZE, windows) + RADIX, documents // WORD_BITS + CHUNK
    new_cache = np.zeros((0 if smaller else _CACHED_WEIGHTS, WEIGHT_CACHE_COLUMNS), np.int64)
    weigher_buffers = weigher.allocate_buffers()
    terms = TermBuffers(
        doc_freqs=np.empty(tokens),
        infos=np.empty((tokens, TERM_INFO_COLUMNS), np.int64),
        weights=np.empty(tokens),
        curve_starts=np.empty(tokens, np.int64),
        field_terms=StringBuffer(np.empty(term_bytes + PADDING, np.uint8), np.empty(tokens + 1, np.uint32)),
        weight_cache=smaller.rows[0].terms.weight_cache if smaller else new_cache,
        unweighed=np.empty(tokens, np.int64),
        weigher_buffers=weigher_buffers.address,
    )
    rank = RankBuffers(
        window=smaller.rows[0].rank.window if smaller else _allocate_window(),
        blocks=np.empty((windows, query_terms, BLOCK_COLUMNS), np.int64),
        window_order=np.empty(windows, np.uint64),
        list_weights=np.empty(2 * query_terms, np.float32),
        list_max_scores=np.empty(2 * query_terms, np.float32),
        remaining=np.empty((2 * query_terms + 1, 2), np.float32),
        keys=np.empty(key_count, np.uint64),
        sort_buffer=np.empty(key_count, np.uint64),
        field_sums=np.empty((FIELD_SUM_ROWS, MAX_GROUP_SIZE)),
    )
    match = MatchBuffers(
        matches=np.empty((depth, documents + WRITTEN_AHEAD), np.uint32),
        first_marks=np.zeros((depth, mark_words), np.uint16),
        marks=np.empty((depth, mark_words), np.uint16),
        term_docs=np.empty(documents + 1, np.uint32),
        block=np.empty(2 * MAX_WINDOW_SIZE + 2, np.uint16),
        flags=_window_of(np.uint8),
        phrase=PhraseBuffers(
            pattern=np.empty(MAX_BYTES_PER_TERM * (clauses + 1), np.uint8),
            cursors=np.empty((clauses, CURSOR_COLUMNS), np.int64),
        ),
        order=np.empty(clauses, np.uint64),
        costs=np.empty(clauses, np.int64),
        sort_buffer=np.empty(clauses + RADIX, np.uint64),
        best_hits=np.empty(MAX_DEPTH, np.uint64),
    )
    return Packed(Scratch, [Scratch(terms, allocate_plan(tokens, query_terms), rank, match)], [weigher_buffers])


def _allocate_window() -> WindowBuffers:
    candidates = Candidates(
        offsets=_window_of(np.uint16), sums=_window_of(np.float32), norm_bounds=_window_of(np.uint8)
    )
    lookup = Lookup(
        found_candidates=_window_of(np.uint16),
        found_postings=_window_of(np.uint16),
        is_marked=_window_of(np.uint8),
        indexes=_window_of(np.uint16),
        marked_count=np.zeros(1, np.int64),
    )
    return WindowBuffers(
        sums=_window_of(np.float32),
        carried=_window_of(np.float64),
        lookup=lookup,
        marks=_window_of(np.uint8),
        candidates=candidates,
    )


def _window_of(dtype: type) -> Array:
    """Return zeros that start at a cache line, since vector loads that straddle two lines are slow."""
    zeros: Array = np.zeros(MAX_WINDOW_SIZE + CHUNK + _CACHE_LINE, dtype)
    return zeros[-zeros.ctypes.data % _CACHE_LINE // zeros.itemsize :][: MAX_WINDOW_SIZE + CHUNK]
