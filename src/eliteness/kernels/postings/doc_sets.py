"""A term's documents as a set: listed in order, or marked in a bitmap."""

import numpy as np

from eliteness.kernels.jit.decorators import inline, subroutine
from eliteness.kernels.jit.simd import LANES, count_ones, lanes_equal, prefetch, store_widened, trailing_zeros
from eliteness.kernels.jit.types import Array, Number, int64, uint64
from eliteness.kernels.postings import layout
from eliteness.kernels.postings.layout import MAX_WINDOW_SIZE, WORD_BITS, Postings
from eliteness.kernels.postings.lookup import contains, search

_PREFETCHED_LINES, WORDS_PER_LINE = 8, 32
# A list is searched for each candidate if it is this many times longer than they are, and otherwise marked whole.
_MARKS_PER_SEARCH = 3
_FEW_CANDIDATES = 256
WRITTEN_AHEAD = 8
"""How many entries `drain_marks` may write beyond the documents that it lists."""
# For each byte, the positions of its set bits, a byte each.
_SET_BITS = np.array(
    [int.from_bytes(bytes(bit for bit in range(8) if byte >> bit & 1), "little") for byte in range(256)], np.uint64
)


@inline
def _lower_bound(doc_ids: Array, doc_id: Number) -> Number:
    index = int64(search(doc_ids, doc_id))
    return index + (doc_ids[index] < doc_id)


@inline
def set_bit(bitmap: Array, at: Number, is_set: Number) -> None:
    bitmap[uint64(at) >> uint64(4)] |= uint64(is_set) << (uint64(at) & uint64(15))


@subroutine
def _mark_offsets(data: Array, start: Number, size: Number, first: Number, candidates: Array, marks: Array) -> None:
    if not len(candidates) or len(candidates) * _MARKS_PER_SEARCH >= size:
        for offset in data[uint64(start) : uint64(start + size)]:
            set_bit(marks, first + offset, True)
    else:
        for doc_id in candidates:
            set_bit(marks, doc_id, contains(data, start, size, doc_id - first))


@inline
def _prefetch_blocks(postings: Postings, start: Number, candidates: Array) -> None:
    """Fetch the blocks that some documents will be searched for in, so that their cache misses overlap."""
    block, index = layout.open_list(postings, start), int64(0)
    while block.blocks_left:
        block = layout.next_block(postings, block)
        while candidates[index] < block.window * postings.window_size:
            index += 1
            if index == len(candidates):
                return
        if candidates[index] < (block.window + 1) * postings.window_size:
            for word in range(block.start, block.end, max((block.end - block.start) >> 4, WORDS_PER_LINE)):
                prefetch(postings.data, word)


@inline
def mark_term(postings: Postings, start: Number, candidates: Array, marks: Array) -> None:
    """Mark the candidates that have a term, and perhaps others that do. With no candidates, mark all that do."""
    block, remaining, are_few = layout.open_list(postings, start), candidates, 0 < len(candidates) <= _FEW_CANDIDATES
    if are_few:
        _prefetch_blocks(postings, start, candidates)
    while block.blocks_left and (len(remaining) or not len(candidates)):
        block = layout.next_block(postings, block)
        first, in_window = block.window * postings.window_size, candidates
        if len(candidates):
            if remaining[0] >= first + postings.window_size:
                continue
            end = _lower_bound(remaining, first + postings.window_size)
            in_window, remaining = remaining[_lower_bound(remaining, first) : end], remaining[end:]
            if not len(in_window):
                continue
        for line in range(0 if are_few else _PREFETCHED_LINES):
            prefetch(postings.data, block.end + line * WORDS_PER_LINE)
        tf1 = layout.tf1_postings(postings, block)
        if not layout.is_bitmap(postings, block.tf1_count):
            _mark_offsets(postings.data, block.start, block.tf1_count, first, in_window, marks)
        elif 0 < len(in_window) < LANES:
            for doc_id in in_window:
                set_bit(marks, doc_id, layout.has_bit(tf1, doc_id - first))
        else:
            target = marks[first // WORD_BITS :]
            for word in range(len(tf1)):
                target[word] |= tf1[word]
        _mark_offsets(postings.data, layout.tfn_start(postings, block), block.tfn_count, first, in_window, marks)


@inline
def drain_marks(marks: Array, excluded: Array, doc_ids: Array) -> Number:
    """List the marked documents that are not excluded, and clear the marks. Returns how many there are."""
    count, as_bytes = int64(0), marks.view(np.uint8)
    for start in range(0, len(as_bytes), 2 * LANES):
        in_use = ~(lanes_equal(as_bytes, start, 0) | lanes_equal(as_bytes, start + LANES, 0) << uint64(LANES))
        while in_use:
            at = uint64(start + trailing_zeros(in_use))
            byte, as_bytes[at], in_use = uint64(as_bytes[at]), 0, in_use & in_use - uint64(1)
            store_widened(doc_ids, count, _SET_BITS[byte], 8 * int64(at))
            count += count_ones(byte)
    kept = int64(0) if len(excluded) else count
    for doc_id in doc_ids[kept:count]:
        doc_ids[uint64(kept)] = doc_id
        kept += layout.is_kept(excluded, doc_id)
    return kept


@inline
def append_merged(
    buffer: Array, first_count: Number, second: Array, first_doc: Number, excluded: Array, doc_ids: Array, count: Number
) -> Number:
    """Append the documents of two ascending runs of offsets to the `count` that there are, and return the new count.

    The first run starts the buffer, and the second may follow it there. Excluded documents are left out.
    """
    moved = buffer[uint64(first_count + 1) :]
    for index in range(len(second) - 1, -1, -1):
        moved[uint64(index)] = second[uint64(index)]
    buffer[uint64(first_count)] = moved[len(second)] = MAX_WINDOW_SIZE
    left, right = uint64(0), uint64(first_count + 1)
    for _ in range(first_count + len(second)):
        left_offset, right_offset = buffer[left], buffer[right]
        doc_ids[uint64(count)] = doc_id = first_doc + min(left_offset, right_offset)
        left, right = left + uint64(left_offset < right_offset), right + uint64(left_offset >= right_offset)
        count += layout.is_kept(excluded, doc_id) and left_offset != right_offset
    return count


@subroutine
def list_term(postings: Postings, start: Number, excluded: Array, buffer: Array, doc_ids: Array) -> Number:
    """List a term's documents that are not excluded, and return how many there are.

    Merging each block's two lists without branches is quicker than marking them and draining the marks.
    """
    block, count = layout.open_list(postings, start), int64(0)
    while block.blocks_left:
        block = layout.next_block(postings, block)
        tf1_count, tfn = layout.decode_tf1(postings, block, buffer), layout.tfn_postings(postings, block)[0]
        count = append_merged(buffer, tf1_count, tfn, block.window * postings.window_size, excluded, doc_ids, count)
    return count
