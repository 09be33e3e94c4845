"""The forward index: the term ids of each field of each document, in order, as LEB128 numbers."""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.simd import LANES, count_ones, lanes_below, lanes_equal, prefetch, trailing_zeros
from eliteness.kernels.jit.types import I64, U8, U32, Array, Mut, Number, int64, uint64
from eliteness.kernels.text.strings import PREFETCH_DISTANCE

MAX_BYTES_PER_TERM = 4
# The data are compared this many bytes at a time, so that many more follow them.
PADDING = LANES


class ForwardIndex(NamedTuple):
    """Text `doc_id * field_count + column` is `data[offsets[text] : offsets[text + 1]]`."""

    data: U8
    offsets: U32
    field_count: int
    field_columns: I64
    """By field: its column in this segment, or -1."""


@inline
def write_term_id(data: Array, at: Number, term: Number) -> Number:
    """Write one number, and return where the next one goes."""
    # All four bytes are written and the unwanted ones overwritten, since a branch would be a coin toss.
    second, third, fourth = term >= 1 << 7, term >= 1 << 14, term >= 1 << 21
    data[uint64(at)] = term & 0x7F | second << 7
    data[uint64(at + 1)] = term >> 7 & 0x7F | third << 7
    data[uint64(at + 2)] = term >> 14 & 0x7F | fourth << 7
    data[uint64(at + 3)] = term >> 21
    return at + 1 + second + third + fourth


@kernel
def write_texts(tokens: U32, token_offsets: U32, data: Mut[U8], offsets: Mut[U32]) -> None:
    at = offsets[0] = 0
    for text in range(len(token_offsets) - 1):
        for term in tokens[token_offsets[text] : token_offsets[text + 1]]:
            at = write_term_id(data, at, term)
        offsets[text + 1] = at


@kernel
def read_texts(forward: ForwardIndex, texts: I64, term_map: U32, tokens: Mut[U32], lengths: Mut[U32]) -> int:
    """Write the chosen texts' terms under new ids, and how many each has. Text -1 is empty. Returns the total."""
    data, offsets, written = forward.data, forward.offsets, 0
    for index, text in enumerate(texts):
        prefetch(data, offsets[texts[min(index + PREFETCH_DISTANCE, len(texts) - 1)]])
        first, term, shift = written, uint64(0), uint64(0)
        for byte in data[offsets[text] : offsets[text + 1] if text >= 0 else 0]:
            term |= uint64(byte & 0x7F) << (shift & uint64(31))
            tokens[uint64(written)] = term_map[min(term, uint64(len(term_map) - 1))]
            goes_on = uint64(byte >> 7)
            written, term, shift = written + 1 - int64(goes_on), term * goes_on, (shift + uint64(7)) * goes_on
        lengths[index] = written - first
    return written


@inline
def find_term(
    forward: ForwardIndex, text: Number, term: Number, at: Number, position: Number, earliest: Number
) -> tuple[Number, Number]:
    """Find a term in a text, at `earliest` or later. The search starts at the byte `at`, just after `position`.

    Returns the byte after the term and its position, or -1 for both.
    """
    data, start, end = forward.data, int64(forward.offsets[text]), int64(forward.offsets[text + 1])
    last_byte = np.uint8(term >> 7 * (int64(term >= 1 << 7) + (term >= 1 << 14) + (term >= 1 << 21)))
    for chunk in range(at, end, LANES):
        last_bytes = lanes_below(data, chunk, np.uint8(0x80)) & ~(~uint64(0) << uint64(min(end - chunk, LANES)))
        lanes = lanes_equal(data, chunk, last_byte) & last_bytes
        while lanes:
            first = last = chunk + trailing_zeros(lanes)
            found_at, found = position + count_ones(last_bytes & (lanes ^ lanes - uint64(1))), int64(last_byte)
            while first > start and data[first - 1] >= 0x80:
                first -= 1
                found = found << 7 | data[first] & 0x7F
            if found == term and found_at >= earliest:
                return last + 1, found_at
            lanes &= lanes - uint64(1)
        position += count_ones(last_bytes)
    return -1, -1


@inline
def count_runs(forward: ForwardIndex, text: Number, pattern: Array, limit: Number) -> Number:
    """Count, up to a limit, where a text has some encoded terms in a row. Only if the ends match is the rest read."""
    data, last, count = forward.data, len(pattern) - 1, 0
    start, end = int64(forward.offsets[uint64(text)]), int64(forward.offsets[uint64(text + 1)])
    for chunk in range(start, end - last, LANES):
        lanes = lanes_equal(data, chunk, pattern[0]) & lanes_equal(data, chunk + last, pattern[last])
        while lanes:
            at, same = chunk + trailing_zeros(lanes), 1
            lanes &= lanes - uint64(1)
            if at + last < end and (at == start or data[uint64(at - 1)] < 0x80):
                while same < last and data[uint64(at + same)] == pattern[uint64(same)]:
                    same += 1
                count += same >= last
                if count >= limit:
                    return count
    return count
