"""The forward index: the term ids of each field of each document, in order, as LEB128 numbers."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.simd import LANES, lanes_equal, prefetch, trailing_zeros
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
def read_term_id(data: Array, at: Number, end: Number) -> tuple[Number, Number]:
    """Return the number that starts at `at`, and where the next one does."""
    term, shift = int64(data[at] & 0x7F), 7
    while data[at] >= 0x80 and at + 1 < end:
        at += 1
        term, shift = term | int64(data[at] & 0x7F) << (shift & 31), shift + 7
    return term, at + 1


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
