"""The layout of a postings list, and the cursor and accessors through which all other code reads one.

Documents fall into windows of equal size, and a posting names its document by a 16-bit offset in
its window. A term's postings in one window are a block. A postings list is an array of 16-bit words:

    checksum (2 words), number of blocks
    for each block, a header: window, number of tf = 1 postings, number of tf > 1 postings
    for each block: the tf = 1 postings, the offsets of the tf > 1 postings, their impacts

Most lists have only a few postings in each block, so that their headers would take more space than they do. If every
header of a list fits in one word, the list has such *short* headers, and the top bit of its number of blocks is set:

    a set bit, windows skipped since the previous block (5 bits), tf = 1 postings (6 bits), tf > 1 postings (4 bits)

The score of a tf = 1 posting depends only on its document's length, so it needs no impact, and a block
with many of them keeps them as a bitmap. An impact is the id of a (tf, length) pair. In a segment with more
than 65,536 of those, the impacts' high halves follow their low halves. In names, `tf1` and `tfn` stand for
tf = 1 and tf > 1.
"""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.jit.decorators import inline, inline_early, subroutine
from eliteness.kernels.jit.simd import load_64, prefetch, trailing_zeros
from eliteness.kernels.jit.types import U16, Array, Number, int64, uint64
from eliteness.kernels.text.strings import mix

MAX_WINDOW_SIZE = 32768
WINDOW_SIZE_STEP = 64
WORD_BITS = 16
_NARROW_IMPACTS = 1 << WORD_BITS
_CHECKSUM_WORDS, _HEADER_WORDS, _BLOCK_HEADER_WORDS = 2, 3, 3
_SHORT = 1 << 15
_SKIP_BITS, _TF1_BITS, _TFN_BITS = 5, 6, 4
_BITMAP_DENSITY = 16
READ_AHEAD_WORDS = 2048


class Postings(NamedTuple):
    """All the postings lists of a segment."""

    data: U16
    window_size: int
    impact_count: int


class Block(NamedTuple):
    """A cursor on a postings list, which stands at one block."""

    window: int
    tf1_count: int
    tfn_count: int
    start: int
    end: int
    next_header: int
    blocks_left: int


def max_words(term_count: int, occurrence_count: int) -> int:
    """Return the most words that some lists can take, which is when each posting has a block of its own."""
    return _HEADER_WORDS * term_count + (_BLOCK_HEADER_WORDS + 1) * occurrence_count


@inline
def _header_words(word: Number) -> Number:
    """Return the size of a block's header, given its first word or its list's number of blocks."""
    return 1 if word & _SHORT else _BLOCK_HEADER_WORDS


@inline
def open_list(postings: Postings, start: Number) -> Block:
    """Return a cursor that stands before a list's first block. A start of -1 gives an empty list."""
    count = int64(postings.data[uint64(start + _CHECKSUM_WORDS)]) if start >= 0 else int64(0)
    header = int64(start) + _HEADER_WORDS
    first = header + _header_words(count) * (count & _SHORT - 1)
    return Block(int64(-1), int64(0), int64(0), first, first, header, count & _SHORT - 1)


@inline
def next_block(postings: Postings, block: Block) -> Block:
    data, header = postings.data, block.next_header
    word = int64(data[uint64(header)])
    if word & _SHORT:
        window = block.window + 1 + (word - _SHORT >> _TF1_BITS + _TFN_BITS)
        tf1, tfn = word >> _TFN_BITS & (1 << _TF1_BITS) - 1, word & (1 << _TFN_BITS) - 1
    else:
        window, tf1, tfn = word, int64(data[uint64(header + 1)]), int64(data[uint64(header + 2)])
    end = block.end + _tf1_words(postings, tf1) + tfn * (2 if has_narrow_impacts(postings) else 3)
    return Block(window, tf1, tfn, block.end, end, header + _header_words(word), block.blocks_left - 1)


@inline
def block_at(start: Number, tf1_count: Number, tfn_count: Number) -> Block:
    """Return a block that a cursor has stood at, for the accessors alone."""
    return Block(int64(-1), tf1_count, tfn_count, start, start, start, int64(0))


@inline
def is_bitmap(postings: Postings, tf1_count: Number) -> Number:
    return tf1_count * _BITMAP_DENSITY >= postings.window_size


@inline
def has_narrow_impacts(postings: Postings) -> Number:
    """Return whether each impact is one word, so that `impact_at` is a plain read."""
    return postings.impact_count <= _NARROW_IMPACTS


@inline
def _tf1_words(postings: Postings, tf1_count: Number) -> Number:
    return postings.window_size // WORD_BITS if is_bitmap(postings, tf1_count) else tf1_count


@inline
def tfn_start(postings: Postings, block: Block) -> Number:
    return block.start + _tf1_words(postings, block.tf1_count)


@inline_early
def tf1_postings(postings: Postings, block: Block) -> Array:
    """Return the offsets of a block's tf = 1 postings or, if `is_bitmap`, their bitmap."""
    return postings.data[uint64(block.start) : uint64(tfn_start(postings, block))]


@inline
def tfn_postings(postings: Postings, block: Block) -> tuple[Array, Array]:
    """Return the offsets of a block's tf > 1 postings, and their impacts for `impact_at`."""
    start = tfn_start(postings, block)
    end = uint64(start + block.tfn_count)
    return postings.data[uint64(start) : end], postings.data[end:]


@inline_early
def sparse_offsets(postings: Postings, block: Block) -> Array:
    """Return the offsets of all of a block's postings that are not in a bitmap, as up to two ascending runs."""
    middle = tfn_start(postings, block)
    start = middle if is_bitmap(postings, block.tf1_count) else block.start
    return postings.data[uint64(start) : uint64(middle + block.tfn_count)]


@inline
def impact_at(postings: Postings, impacts: Array, index: Number, tfn_count: Number) -> Number:
    impact = uint64(impacts[uint64(index)])
    if not has_narrow_impacts(postings):
        impact |= uint64(impacts[uint64(index) + uint64(tfn_count)]) << uint64(WORD_BITS)
    return impact


@inline
def decode_tf1(postings: Postings, block: Block, offsets: Array) -> Number:
    """Write the offsets of a block's tf = 1 postings, and return how many there are."""
    stored, count = tf1_postings(postings, block), int64(0)
    if not is_bitmap(postings, block.tf1_count):
        for index in range(len(stored)):
            offsets[index] = stored[index]
        return len(stored)
    for at in range(0, len(stored), 4):
        bits = load_64(stored, at)
        while bits:
            offsets[uint64(count)] = at * WORD_BITS + trailing_zeros(bits)
            count += 1
            bits &= bits - uint64(1)
    return count


@inline
def has_bit(bitmap: Array, offset: Number) -> Number:
    return uint64(bitmap[uint64(offset) >> uint64(4)]) >> (uint64(offset) & uint64(15)) & uint64(1)


@inline
def is_kept(excluded: Array, doc_id: Number) -> Number:
    """Return whether a document is missing from a bitmap. An empty bitmap excludes nothing."""
    return not (len(excluded) and has_bit(excluded, doc_id))


@subroutine
def _checksum(words: Array) -> Number:
    """Hash everything after the checksum's own words. Four chains keep the multiplier busy."""
    a, b, c, d = uint64(len(words)), uint64(1), uint64(2), uint64(3)
    at = _CHECKSUM_WORDS
    while at + 16 <= len(words):
        prefetch(words, min(at + READ_AHEAD_WORDS, len(words)))
        a, b = mix(a, load_64(words, at)), mix(b, load_64(words, at + 4))
        c, d = mix(c, load_64(words, at + 8)), mix(d, load_64(words, at + 12))
        at += 16
    for word in words[at:]:
        a = mix(a, uint64(word))
    return np.uint32(mix(mix(mix(a, b), c), d))


@inline
def has_sound_header(words: Array) -> Number:
    """Return whether a list has the right checksum, and its block headers lie within it."""
    if len(words) < _HEADER_WORDS or _checksum(words) != words[0] | words[1] << WORD_BITS:
        return False
    count = int64(words[_CHECKSUM_WORDS])
    end = _HEADER_WORDS + _header_words(count) * (count & _SHORT - 1)
    if count & _SHORT:
        for word in words[_HEADER_WORDS:end]:
            if not word & _SHORT:
                return False
    return end <= len(words)


@inline
def _write_block(postings: Postings, block: Block, doc_ids: Array, impacts: Array) -> None:
    data, tf1, tfn = postings.data, block.start, tfn_start(postings, block)
    for posting in range(len(doc_ids)):
        offset = doc_ids[posting] - block.window * postings.window_size
        if impacts[posting] >= 0:
            data[uint64(tfn)] = offset
            data[uint64(tfn + block.tfn_count)] = impacts[posting]
            if not has_narrow_impacts(postings):
                data[uint64(tfn + 2 * block.tfn_count)] = impacts[posting] >> WORD_BITS
            tfn += 1
        elif is_bitmap(postings, block.tf1_count):
            data[uint64(tf1 + (offset >> 4))] |= 1 << (offset & 15)
        else:
            data[uint64(tf1)] = offset
            tf1 += 1


@inline
def _shorten_headers(words: Array, count: Number) -> None:
    """Make a list's headers short, and put zeros in the words that this frees."""
    previous = int64(-1)
    for index in range(count):
        at = _HEADER_WORDS + _BLOCK_HEADER_WORDS * index
        window, tf1, tfn = int64(words[at]), int64(words[at + 1]), int64(words[at + 2])
        words[at] = words[at + 1] = words[at + 2] = 0
        words[_HEADER_WORDS + index] = _SHORT | (window - previous - 1 << _TF1_BITS | tf1) << _TFN_BITS | tfn
        previous = window
    words[_CHECKSUM_WORDS] |= _SHORT


@inline
def write_list(postings: Postings, start: Number, doc_ids: Array, impacts: Array) -> Number:
    """Write ascending documents and their impacts (-1 where tf is 1) over zeros. Returns where the list ends."""
    words, posting, count = postings.data[start:], int64(0), int64(0)
    window, overflow = int64(-1), int64(0)
    while posting < len(doc_ids):
        previous, window = window, int64(np.uint32(doc_ids[posting]) // np.uint32(postings.window_size))
        first, tfn_count = posting, int64(0)
        while posting < len(doc_ids) and doc_ids[uint64(posting)] < (window + 1) * postings.window_size:
            tfn_count += int64(impacts[uint64(posting)] >= 0)
            posting += 1
        at, tf1_count = _HEADER_WORDS + _BLOCK_HEADER_WORDS * count, posting - first - tfn_count
        words[at], words[at + 1], words[at + 2] = window, tf1_count, tfn_count
        overflow |= window - previous - 1 >> _SKIP_BITS | tf1_count >> _TF1_BITS | tfn_count >> _TFN_BITS
        count += 1
    words[_CHECKSUM_WORDS] = count
    if not overflow:
        _shorten_headers(words, count)
    block, first = open_list(postings, start), int64(0)
    while block.blocks_left:
        block = next_block(postings, block)
        end = first + block.tf1_count + block.tfn_count
        _write_block(postings, block, doc_ids[first:end], impacts[first:end])
        first = end
    checksum = _checksum(words[: block.end - start])
    words[0], words[1] = checksum, checksum >> WORD_BITS
    return block.end
