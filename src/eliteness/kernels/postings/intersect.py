"""The documents that terms have in common with a set."""

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.simd import count_ones, prefetch
from eliteness.kernels.jit.types import I64, U16, U32, Array, Mut, Number, int64, uint64
from eliteness.kernels.postings import layout
from eliteness.kernels.postings.dictionary import Dictionary, verify_term
from eliteness.kernels.postings.doc_sets import set_bit
from eliteness.kernels.postings.layout import WORD_BITS
from eliteness.kernels.text.strings import PREFETCH_DISTANCE


@inline
def _mark_offsets(offsets: Array, wanted: Array, marks: Array) -> Number:
    count = int64(0)
    for offset in offsets:
        is_wanted = layout.has_bit(wanted, offset)
        set_bit(marks, offset, is_wanted)
        count += int64(is_wanted)
    return count


@kernel
def mark_common(dictionary: Dictionary, term_ids: U32, wanted: U16, marks: Mut[U16], counts: Mut[I64]) -> bool:
    """Mark the wanted documents that have any of the terms, and count each term's. Returns False on damage."""
    postings, offsets, last = dictionary.postings, dictionary.list_offsets, len(term_ids) - 1
    for index, term in enumerate(term_ids):
        prefetch(postings.data, offsets[term_ids[min(index + PREFETCH_DISTANCE, last)]])
        if verify_term(dictionary, int64(term))[0] < 0:
            return False
        block, count = layout.open_list(postings, int64(offsets[term])), int64(0)
        while block.blocks_left:
            block = layout.next_block(postings, block)
            first = block.window * postings.window_size // WORD_BITS
            tf1, wanted_here, marks_here = layout.tf1_postings(postings, block), wanted[first:], marks[first:]
            if layout.is_bitmap(postings, block.tf1_count):
                for word in range(len(tf1)):
                    marks_here[word] |= tf1[word] & wanted_here[word]
                    count += count_ones(uint64(tf1[word] & wanted_here[word]))
            else:
                count += _mark_offsets(tf1, wanted_here, marks_here)
            count += _mark_offsets(layout.tfn_postings(postings, block)[0], wanted_here, marks_here)
        counts[index] = count
    return True
