"""Summing the postings of a segment by document, for the cosine's norms."""

from eliteness.kernels.jit.decorators import kernel
from eliteness.kernels.jit.types import I64, U16, Mut, uint64
from eliteness.kernels.postings import layout
from eliteness.kernels.postings.dictionary import Dictionary, verify_term


@kernel
def sum_by_document(
    dictionary: Dictionary, terms: I64, for_tf1: int, by_impact: I64, buffer: Mut[U16], sums: Mut[I64]
) -> bool:
    """Add a value for each posting of some terms to its document's sum. Returns False if a list is damaged."""
    postings = dictionary.postings
    for term in terms:
        if verify_term(dictionary, term)[0] < 0:
            return False
        block = layout.open_list(postings, dictionary.list_offsets[term])
        while block.blocks_left:
            block = layout.next_block(postings, block)
            first = block.window * postings.window_size
            for offset in buffer[: layout.decode_tf1(postings, block, buffer)]:
                sums[uint64(first + offset)] += for_tf1
            offsets, impacts = layout.tfn_postings(postings, block)
            for posting in range(len(offsets)):
                impact = layout.impact_at(postings, impacts, posting, len(offsets))
                sums[uint64(first + offsets[posting])] += by_impact[impact]
    return True
