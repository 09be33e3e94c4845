"""Listing the spellings of each document that its terms do not imply, and counting documents by spelling."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.simd import count_ones, load_64, prefetch, trailing_zeros
from eliteness.kernels.jit.types import I64, U16, U32, Array, Matrix, Mut, Number, int64, uint64
from eliteness.kernels.postings.layout import WORD_BITS
from eliteness.kernels.postings.lookup import search
from eliteness.kernels.text.strings import PREFETCH_DISTANCE

# The columns of a spelling's row: its term's usual spelling, its doc freq, and the last doc id that had it, plus one.
USUAL, DOC_FREQ, _STAMP = range(3)
ROW_COLUMNS = 3


class Texts(NamedTuple):
    """Some spellings for each of some documents, and how many each has."""

    spellings: U32
    lengths: U32


@kernel
def list_unusual(
    tokens: U32, offsets: U32, spelling_ids: U32, rows: Mut[Matrix[U32]], listed: Mut[U32], listed_offsets: Mut[U32]
) -> None:
    """List each document's unusual spellings, and the usual ones of those terms if it has them too.

    `spelling_ids` gives each token's spelling. `listed` has room for one more than the tokens.
    """
    written = listed_offsets[0] = 0
    last = len(tokens) - 1
    for doc_id in range(len(offsets) - 1):
        first, stamp = written, doc_id + 1
        for position in range(int64(offsets[doc_id]), int64(offsets[doc_id + 1])):
            prefetch(spelling_ids, tokens[uint64(min(position + 2 * PREFETCH_DISTANCE, last))])
            prefetch(rows, ROW_COLUMNS * int64(spelling_ids[tokens[uint64(min(position + PREFETCH_DISTANCE, last))]]))
            spelling = listed[uint64(written)] = spelling_ids[tokens[uint64(position)]]
            is_new = rows[spelling, _STAMP] != stamp
            rows[spelling, _STAMP] = stamp
            rows[spelling, DOC_FREQ] += is_new
            written += is_new & (rows[spelling, USUAL] != spelling)
        for position in range(first, written):
            usual = listed[uint64(written)] = rows[listed[uint64(position)], USUAL]
            written += rows[usual, _STAMP] == stamp
            rows[usual, _STAMP] = 0
        listed_offsets[doc_id + 1] = written


@kernel
def renumber(ids: Mut[U32], id_map: U32) -> None:
    """NumPy would first widen every id, in a copy."""
    for position in range(len(ids)):
        ids[position] = id_map[ids[position]]


@inline
def _index_of(wanted: Array, spelling: Number) -> Number:
    """Return a spelling's index among some ascending ones, or -1. Those with a prefix are a range, which is quicker."""
    lowest, highest = wanted[0], wanted[len(wanted) - 1]
    if uint64(spelling - lowest) > uint64(highest - lowest):
        return int64(-1)
    if highest - lowest < len(wanted):
        return spelling - lowest
    index = int64(search(wanted, spelling))
    return index if wanted[index] == spelling else int64(-1)


@inline
def _count_once(
    wanted: Array, spelling: Number, document: Number, amount: Number, counts: Array, stamps: Array
) -> None:
    index = _index_of(wanted, int64(spelling))
    if index >= 0 and stamps[index] != document + 1:
        stamps[index] = document + 1
        counts[index] += amount


@kernel
def count_documents(texts: Texts, wanted: I64, amount: int, counts: Mut[I64], stamps: Mut[U32]) -> None:
    """Add `amount` to the count of each wanted spelling for each document that has it. `stamps` starts as zeros."""
    (spellings, lengths), start = texts, int64(0)
    for document in range(len(lengths)):
        for spelling in spellings[start : start + lengths[document]]:
            _count_once(wanted, spelling, document, amount, counts, stamps)
        start += lengths[document]


@kernel
def count_followers(
    texts: Texts, listed: Texts, usual: U32, previous: int, wanted: I64, counts: Mut[I64], stamps: Mut[U32]
) -> None:
    """Count the documents that have each wanted spelling, and have its term right after another term.

    `texts` has each document's terms in order, and they and `previous` are given by their usual spellings. `usual` has
    the usual spelling for each that is `listed`. `stamps` starts as zeros.
    """
    start = listed_start = int64(0)
    for document in range(len(texts.lengths)):
        end, listed_end = start + texts.lengths[document], listed_start + listed.lengths[document]
        for position in range(start + 1, end):
            if texts.spellings[uint64(position - 1)] == previous:
                follower, is_listed = texts.spellings[position], False
                for at in range(listed_start, listed_end):
                    if usual[at] == follower:
                        is_listed = True
                        _count_once(wanted, listed.spellings[at], document, int64(1), counts, stamps)
                if not is_listed:
                    _count_once(wanted, follower, document, int64(1), counts, stamps)
        start, listed_start = end, listed_end


@kernel
def list_marked(marks: U16, skipped: int, step: int, doc_ids: Mut[I64]) -> int:
    """List every `step`-th marked document after the first `skipped`, while they fit. Returns how many there are."""
    count = 0
    for at in range(0, len(marks), 4):
        bits = load_64(marks, at)
        while skipped < count_ones(bits) and count < len(doc_ids):
            for _ in range(skipped):
                bits &= bits - uint64(1)
            doc_ids[count] = at * WORD_BITS + trailing_zeros(bits)
            count, skipped = count + 1, step
        skipped -= count_ones(bits)
    return count
