"""From each document's terms in order to each term's postings."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.simd import prefetch
from eliteness.kernels.jit.types import I32, I64, U16, U32, Array, Bools, Mut, Number, int64, uint64
from eliteness.kernels.postings.layout import Postings, write_list
from eliteness.kernels.text.strings import PREFETCH_DISTANCE


class Occurrences(NamedTuple):
    """For each term in turn, the doc id of each of its occurrences."""

    doc_ids: U32
    offsets: U32


class ImpactGrid(NamedTuple):
    """A cell for each (tf, length) pair that could occur: `cells[rows[doc_id] + tf]`. Each length has a row."""

    cells: Mut[I32]
    rows: U32


class PostingsBuffer(NamedTuple):
    """One term's postings."""

    doc_ids: Mut[I64]
    tfs: Mut[I64]


@kernel
def count_words(tokens: U32, offsets: U32, is_stop: Bools, totals: Mut[U32], lengths: Mut[U32]) -> None:
    """Total each word's occurrences, and measure each text less its stop words."""
    for text in range(len(lengths)):
        words = tokens[offsets[text] : offsets[text + 1]]
        length = len(words)
        for word in words:
            totals[word] += 1
            length -= is_stop[word]
        lengths[text] = length


@kernel
def sort_occurrences(tokens: U32, offsets: U32, term_map: U32, cursors: Mut[U32], doc_ids: Mut[U32]) -> None:
    """Write the doc id of every occurrence from its term's cursor on. `term_map` gives each token's term."""
    last = len(tokens) - 1
    for doc_id in range(len(offsets) - 1):
        for position in range(int64(offsets[doc_id]), int64(offsets[doc_id + 1])):
            prefetch(term_map, tokens[uint64(min(position + 6 * PREFETCH_DISTANCE, last))])
            prefetch(cursors, term_map[tokens[uint64(min(position + 4 * PREFETCH_DISTANCE, last))]])
            prefetch(doc_ids, cursors[term_map[tokens[uint64(min(position + 2 * PREFETCH_DISTANCE, last))]]])
            term = term_map[tokens[uint64(position)]]
            doc_ids[cursors[term]] = doc_id
            cursors[term] += 1


@inline
def _collapse(occurrences: Occurrences, term: Number, min_tf: Number, buffer: PostingsBuffer) -> tuple[Array, Array]:
    """Return the documents that have a term at least so often, and their tfs."""
    posting, previous, tf = -1, -1, min_tf
    for doc_id in occurrences.doc_ids[occurrences.offsets[term] : occurrences.offsets[term + 1]]:
        is_new = doc_id != previous
        posting += is_new & (tf >= min_tf)
        tf = 1 if is_new else tf + 1
        buffer.doc_ids[uint64(posting)], buffer.tfs[uint64(posting)] = doc_id, tf
        previous = doc_id
    count = posting + (tf >= min_tf)
    return buffer.doc_ids[:count], buffer.tfs[:count]


@kernel
def mark_impacts(occurrences: Occurrences, grid: ImpactGrid, buffer: PostingsBuffer) -> None:
    """Set the grid's cell for every tf > 1 posting."""
    for term in range(len(occurrences.offsets) - 1):
        doc_ids, tfs = _collapse(occurrences, term, int64(2), buffer)
        for posting in range(len(doc_ids)):
            grid.cells[grid.rows[uint64(doc_ids[posting])] + uint64(tfs[posting])] = 1


@kernel
def write_postings(
    occurrences: Occurrences, grid: ImpactGrid, buffer: PostingsBuffer,
    window_size: int, impact_count: int, data: Mut[U16], list_offsets: Mut[U32],
) -> None:  # fmt: skip
    """Write every term's postings list. The cells that were marked now hold impacts."""
    postings, end = Postings(data, window_size, impact_count), int64(0)
    list_offsets[0] = 0
    for term in range(len(occurrences.offsets) - 1):
        doc_ids, impacts = _collapse(occurrences, term, int64(1), buffer)
        for posting in range(len(doc_ids)):
            impact = grid.cells[uint64(grid.rows[uint64(doc_ids[posting])] + impacts[posting])]
            impacts[posting] = impact | -int64(impacts[posting] == 1)
        end = list_offsets[term + 1] = write_list(postings, end, doc_ids, impacts)
