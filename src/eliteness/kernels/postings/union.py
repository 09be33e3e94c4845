"""The postings of several terms as those of one, whose tf is a weighted sum of theirs."""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.simd import prefetch
from eliteness.kernels.jit.types import F64, I64, U16, U32, U64, Array, Matrix, Mut, Number, int64, uint64
from eliteness.kernels.postings import layout
from eliteness.kernels.postings.counts import TermLists
from eliteness.kernels.postings.dictionary import LIST_START
from eliteness.kernels.postings.doc_sets import WORDS_PER_LINE, drain_marks
from eliteness.kernels.postings.layout import Block
from eliteness.kernels.text.strings import MULTIPLIER

CURSOR_COLUMNS = len(Block._fields)
_TIE_BITS = 11
TIE_ROWS, TIE_COLUMNS = 2**_TIE_BITS, 3
_TIE_TF, _TIE_LENGTH, _TIE_COUNT = range(TIE_COLUMNS)


class UnionBuffers(NamedTuple):
    """`sums` has an entry for each offset of a window, and `marks` a bit. Both are all zeros between calls."""

    sums: Mut[F64]
    marks: Mut[U64]
    offsets: Mut[U16]
    """It has WRITTEN_AHEAD more entries."""
    ties: Mut[Matrix[I64]]
    """A direct-mapped table of how many documents so far have had a pair of a tf and a length."""


class Union(NamedTuple):
    """A posting for each index."""

    doc_ids: Mut[I64]
    tfs: Mut[F64]
    lengths: Mut[F64]


@inline
def _advance(lists: TermLists, block: Block, cursor: Array) -> None:
    if not block.blocks_left:
        cursor[0] = -1
    else:
        cursor[0], cursor[1], cursor[2], cursor[3], cursor[4], cursor[5], cursor[6] = layout.next_block(
            lists.postings, block
        )


@inline
def _add(buffers: UnionBuffers, offset: Number, tf: Number) -> None:
    buffers.sums[offset] += tf
    buffers.marks[offset >> 6] |= uint64(1) << uint64(offset & 63)


@inline
def _add_block(lists: TermLists, block: Block, weight: Number, buffers: UnionBuffers) -> None:
    postings = lists.postings
    for offset in buffers.offsets[: layout.decode_tf1(postings, block, buffers.offsets)]:
        _add(buffers, offset, weight)
    offsets, impacts = layout.tfn_postings(postings, block)
    for posting in range(len(offsets)):
        tf = lists.impact_tfs[layout.impact_at(postings, impacts, posting, len(offsets))]
        _add(buffers, offsets[posting], weight * tf)


@kernel
def sum_window(lists: TermLists, weights: F64, window: int, cursors: Mut[Matrix[I64]], buffers: UnionBuffers) -> int:
    """Sum the tfs in the next window, list its documents' offsets, and return how many they are.

    Excluded documents are listed too. The caller must clear their sums.
    """
    for term in range(0 if window else len(weights)):
        _advance(lists, layout.open_list(lists.postings, lists.infos[term, LIST_START]), cursors[term])
    is_empty = True
    for term in range(len(weights)):
        if cursors[term, 0] == window:
            cursor, is_empty = cursors[term], False
            block = Block(cursor[0], cursor[1], cursor[2], cursor[3], cursor[4], cursor[5], cursor[6])
            _add_block(lists, block, weights[term], buffers)
            _advance(lists, block, cursor)
            prefetch(lists.postings.data, block.end + WORDS_PER_LINE)
    return 0 if is_empty else int(drain_marks(buffers.marks, lists.excluded[:0], buffers.offsets))


@inline
def _count_tie(ties: Array, tf: Number, length: Number) -> Number:
    """Count a document, and return no more than the number so far that have its tf and its length."""
    tf_bits = np.float64(tf).view(np.int64)
    row = uint64(tf_bits + length) * MULTIPLIER >> uint64(64 - _TIE_BITS)
    count = ties[row, _TIE_COUNT] * ((ties[row, _TIE_TF] == tf_bits) & (ties[row, _TIE_LENGTH] == length)) + 1
    ties[row, _TIE_TF], ties[row, _TIE_LENGTH], ties[row, _TIE_COUNT] = tf_bits, length, count
    return count


@kernel
def unite(
    lists: TermLists, weights: F64, length_codes: U16, lengths: U32, doc_base: int, max_ties: int,
    cursors: Mut[Matrix[I64]], buffers: UnionBuffers, union: Union, count: int,
) -> int:  # fmt: skip
    """Append a segment's postings to the `count` that `union` has, and return the new count. It needs one to spare.

    If `max_ties` is not 0, a document may be left out once that many earlier ones have the same tf and length.
    """
    postings, (sums, _, offsets, ties) = lists.postings, buffers
    for row in range(len(ties) if max_ties and not count else 0):
        ties[row, _TIE_COUNT] = 0
    for first in range(0, len(length_codes), postings.window_size):
        listed = sum_window(lists, weights, first // postings.window_size, cursors, buffers)
        for offset in offsets[:listed]:
            prefetch(length_codes, first + offset)
        for offset in offsets[:listed]:
            tf, sums[offset], doc_id, at = sums[offset], 0, uint64(first + offset), uint64(count)
            if layout.is_kept(lists.excluded, doc_id):
                length = int64(lengths[length_codes[doc_id]])
                union.doc_ids[at], union.tfs[at], union.lengths[at] = doc_base + int64(doc_id), tf, length
                count += not max_ties or _count_tie(ties, tf, length) <= max_ties
    return count
