"""The documents that two terms have in common, window by window.

The rarer term's offsets are tested as they are stored, so only the few that pass are put in order.
"""

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.simd import LANES, prefetch
from eliteness.kernels.jit.types import U8, U16, U32, Array, Mut, Number, int64, uint64
from eliteness.kernels.postings import layout
from eliteness.kernels.postings.doc_sets import append_merged
from eliteness.kernels.postings.layout import Block, Postings
from eliteness.kernels.postings.lookup import contains, is_worth_searching

_PREFETCHES_PER_BLOCK = 8


@inline
def _advance_to(postings: Postings, block: Block, window: Number) -> Block:
    while block.blocks_left and block.window < window:
        block = layout.next_block(postings, block)
    return block


@inline
def _prefetch_shared_windows(postings: Postings, rare: Block, other: Block) -> None:
    """Fetch all the blocks at once, so that their cache misses overlap."""
    while rare.blocks_left:
        rare = layout.next_block(postings, rare)
        other = _advance_to(postings, other, rare.window)
        prefetch(postings.data, rare.start)
        size = layout.tfn_start(postings, other) + other.tfn_count - other.start
        for part in range(_PREFETCHES_PER_BLOCK):
            prefetch(postings.data, other.start + part * size // _PREFETCHES_PER_BLOCK)


@inline
def _keep_in_block(postings: Postings, block: Block, candidates: Array, flags: Array, kept: Array) -> Number:
    """Write the candidates that a block has, in their order, and return how many they are."""
    data, middle, count = postings.data, layout.tfn_start(postings, block), uint64(0)
    tf1, is_bitmap = layout.tf1_postings(postings, block), layout.is_bitmap(postings, block.tf1_count)
    offsets = layout.sparse_offsets(postings, block)
    if is_worth_searching(len(candidates), len(offsets) + 2 * LANES):
        for index in range(len(candidates)):
            kept[count] = offset = candidates[index]
            in_tf1 = layout.has_bit(tf1, offset) != 0 if is_bitmap else contains(data, block.start, len(tf1), offset)
            count += uint64(in_tf1 | contains(data, middle, block.tfn_count, offset))
        return int64(count)
    for index in range(len(candidates)):
        flags[candidates[index]] = layout.has_bit(tf1, candidates[index]) if is_bitmap else uint64(0)
    for posting in range(len(offsets)):
        flags[offsets[posting]] = 1
    for index in range(len(candidates)):
        kept[count] = offset = candidates[index]
        count += uint64(flags[offset])
    return int64(count)


@kernel
def list_common(
    postings: Postings, rare_start: int, other_start: int, excluded: U16,
    buffer: Mut[U16], flags: Mut[U8], doc_ids: Mut[U32],
) -> int:  # fmt: skip
    """List the documents that are in two lists and not excluded, and return how many there are."""
    rare, other, count = layout.open_list(postings, rare_start), layout.open_list(postings, other_start), int64(0)
    _prefetch_shared_windows(postings, rare, other)
    while rare.blocks_left:
        rare = layout.next_block(postings, rare)
        other = _advance_to(postings, other, rare.window)
        if other.window != rare.window:
            continue
        if layout.is_bitmap(postings, rare.tf1_count):
            tf1_count, tfn = layout.decode_tf1(postings, rare, buffer), layout.tfn_postings(postings, rare)[0]
            for posting in range(len(tfn)):
                buffer[uint64(tf1_count + posting)] = tfn[posting]
            kept = _keep_in_block(postings, other, buffer[: tf1_count + len(tfn)], flags, buffer)
        else:
            kept = _keep_in_block(postings, other, layout.sparse_offsets(postings, rare), flags, buffer)
        if kept:
            split = int64(1)
            while split < kept and buffer[uint64(split - 1)] < buffer[uint64(split)]:
                split += 1
            first_doc = rare.window * postings.window_size
            count = append_merged(buffer, split, buffer[split:kept], first_doc, excluded, doc_ids, count)
    return int(count)
