"""Finding which bins a term's postings fall into."""

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.types import U8, U16, U32, Array, Mut, Number, int64
from eliteness.kernels.postings import layout
from eliteness.kernels.postings.counts import Bins, TermLists
from eliteness.kernels.postings.dictionary import LIST_START
from eliteness.kernels.postings.layout import Postings


@inline
def count_postings(postings: Postings, start: Number) -> tuple[Number, Number, Number]:
    """Return how many tf = 1 and tf > 1 postings a list has, and whether any are in a bitmap."""
    block, tf1_count, tfn_count, has_bitmap = layout.open_list(postings, start), int64(0), int64(0), False
    while block.blocks_left:
        block = layout.next_block(postings, block)
        tf1_count, tfn_count = tf1_count + block.tf1_count, tfn_count + block.tfn_count
        has_bitmap |= layout.is_bitmap(postings, block.tf1_count)
    return tf1_count, tfn_count, has_bitmap


@inline
def _mark(bins: Array, offsets: Array, excluded: Array, first: Number, marks: Array) -> None:
    if len(excluded):
        for posting in range(len(offsets)):
            marks[bins[posting]] |= layout.is_kept(excluded, first + offsets[posting])
    else:
        for posting in range(len(offsets)):
            marks[bins[posting]] = 1


@kernel
def mark_bins(
    lists: TermLists, bins: Bins, buffer: Mut[U16], by_posting: Mut[U32], keeps_all: bool, marks: Mut[U8]
) -> None:
    """Set to 1 the marks of the bins that one term's postings fall into.

    If it `keeps_all`, `by_posting` is left with the bin of each posting that is read, even if that is excluded.
    Otherwise it is only a buffer for one block.
    """
    postings, at = lists.postings, int64(0)
    block = layout.open_list(postings, lists.infos[0, LIST_START])
    while block.blocks_left:
        block = layout.next_block(postings, block)
        first, found = block.window * postings.window_size, by_posting[at:]
        if len(bins.by_length_code):
            offsets, length_codes = buffer[: layout.decode_tf1(postings, block, buffer)], bins.length_codes[first:]
            for posting in range(len(offsets)):  # These reads miss the cache, and overlap in a loop of their own.
                found[posting] = bins.by_length_code[length_codes[offsets[posting]]]
            _mark(found, offsets, lists.excluded, first, marks)
            at += block.tf1_count * keeps_all
        (tfn, impacts), found = layout.tfn_postings(postings, block), by_posting[at:]
        for posting in range(len(tfn)):
            found[posting] = bins.by_impact[layout.impact_at(postings, impacts, posting, len(tfn))]
        _mark(found, tfn, lists.excluded, first, marks)
        at += block.tfn_count * keeps_all
