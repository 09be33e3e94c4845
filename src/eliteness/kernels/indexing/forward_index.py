"""The forward index: the term ids of each field of each document, in order, as LEB128 numbers.

A text's forms come after its last word, so that its words are one run. Before each form's term id is its link, which
says which words it is a form of. A link ends in a needless zero byte, as no term id does.
"""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.simd import LANES, count_ones, lanes_below, lanes_equal, prefetch, trailing_zeros
from eliteness.kernels.jit.types import I64, U8, U32, Array, Mut, Number, int64, uint64
from eliteness.kernels.text.strings import PREFETCH_DISTANCE

MAX_BYTES_PER_TERM, MAX_BYTES_PER_LINK = 4, 6
# A link is the position of a form's first word, and then this many bits with its number of words.
_EXTENT_BITS = 6
# The data are compared this many bytes at a time, so that many more follow them.
PADDING = LANES


class ForwardIndex(NamedTuple):
    """Text `doc_id * field_count + column` is `data[offsets[text] : offsets[text + 1]]`."""

    data: U8
    offsets: U32
    field_count: int
    field_columns: I64
    """By field: its column in this segment, or -1."""


class Forms(NamedTuple):
    """Which of some tokens are forms, in order, and how many of the words that follow each it is a form of."""

    indexes: I64
    extents: U8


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
def write_texts_and_forms(
    tokens: U32, token_offsets: U32, term_map: U32, forms: Forms, data: Mut[U8], offsets: Mut[U32]
) -> None:
    """Write a forward index. `term_map` gives each token's term."""
    at = end_form = offsets[0] = int64(0)
    for text in range(len(token_offsets) - 1):
        first_form, start, end = end_form, int64(token_offsets[text]), int64(token_offsets[text + 1])
        while start < end:
            stop = min(forms.indexes[end_form], end) if end_form < len(forms.indexes) else end
            for position in range(start, stop):
                prefetch(term_map, tokens[uint64(min(position + 2 * PREFETCH_DISTANCE, len(tokens) - 1))])
                at = write_term_id(data, at, term_map[tokens[uint64(position)]])
            start, end_form = stop + 1, end_form + (stop < end)
        for form in range(first_form, end_form):
            position = forms.indexes[form] - token_offsets[text] - (form - first_form)
            link = position << _EXTENT_BITS | forms.extents[form]
            while link:
                data[uint64(at)], link, at = link & 0x7F | 0x80, link >> 7, at + 1
            data[uint64(at)] = 0
            at = write_term_id(data, at + 1, term_map[tokens[forms.indexes[form]]])
        offsets[text + 1] = at


@kernel
def copy_texts(forward: ForwardIndex, texts: I64, term_map: U32, data: Mut[U8], offsets: Mut[U32]) -> None:
    """Write the chosen texts with new term ids, from `offsets[0]` on. Text -1 is empty."""
    written = int64(offsets[0])
    for index, text in enumerate(texts):
        at, end = int64(forward.offsets[text]), int64(forward.offsets[text + 1] if text >= 0 else 0)
        while at < end:
            start = at
            number, at = read_term_id(forward.data, at, end)
            if _ends_link(forward.data, start, at):
                for byte in forward.data[start:at]:
                    data[uint64(written)], written = byte, written + 1
            else:
                written = write_term_id(data, written, term_map[uint64(min(number, len(term_map) - 1))])
        offsets[index + 1] = written


@kernel
def read_texts(forward: ForwardIndex, texts: I64, term_map: U32, tokens: Mut[U32], lengths: Mut[U32]) -> int:
    """Write the chosen texts' terms under new ids, and how many each has. Text -1 is empty. Returns the total.

    A text's forms are its last terms. With an empty map, the ids are the stored ones, which may be out of range.
    """
    data, offsets, written = forward.data, forward.offsets, 0
    for index, text in enumerate(texts):
        prefetch(data, offsets[texts[min(index + PREFETCH_DISTANCE, len(texts) - 1)]])
        first, term, shift = written, uint64(0), uint64(0)
        for byte in data[offsets[text] : offsets[text + 1] if text >= 0 else 0]:
            term |= uint64(byte & 0x7F) << (shift & uint64(31))
            tokens[uint64(written)] = term_map[min(term, uint64(len(term_map) - 1))] if len(term_map) else term
            goes_on, ends_link = uint64(byte >> 7), (byte == 0) & (shift > 0)
            written += 1 - int64(goes_on) - ends_link
            term, shift = term * goes_on, (shift + uint64(7)) * goes_on
        lengths[index] = written - first
    return written


@inline
def _first_byte(term: Number) -> Number:
    return np.uint8(term & 0x7F | (term >= 1 << 7) << 7)


@inline
def find_term(
    forward: ForwardIndex, text: Number, term: Number, at: Number, position: Number, earliest: Number
) -> tuple[Number, Number]:
    """Find a term in a text, at `earliest` or later. The search starts at the byte `at`, just after `position`.

    Returns the byte after the term and its position, or -1 for both.
    """
    data, start, end = forward.data, int64(forward.offsets[text]), int64(forward.offsets[text + 1])
    last = int64(term >= 1 << 7) + (term >= 1 << 14) + (term >= 1 << 21)
    for chunk in range(at, end - last, LANES):
        last_bytes = lanes_below(data, chunk, np.uint8(0x80))
        lanes = lanes_equal(data, chunk, _first_byte(term)) & lanes_equal(data, chunk + last, term >> 7 * last)
        while lanes:
            first, earlier = chunk + trailing_zeros(lanes), ~lanes & lanes - uint64(1)
            found_at, lanes = position + 1 + count_ones(last_bytes & earlier), lanes & lanes - uint64(1)
            is_number = first + last < end and (first == start or data[uint64(first - 1)] < 0x80)
            if is_number and found_at >= earliest and read_term_id(data, first, end)[0] == term:
                return first + last + 1, found_at
        position += count_ones(last_bytes)
    return -1, -1


@inline
def read_term_id(data: Array, at: Number, end: Number) -> tuple[Number, Number]:
    """Return the number that starts at `at`, and where the next one does."""
    term, shift = int64(data[at] & 0x7F), 7
    while data[at] >= 0x80 and at + 1 < end:
        at += 1
        term, shift = term | int64(data[at] & 0x7F) << (shift & 31), shift + 7
    return term, at + 1


@inline
def _ends_link(data: Array, start: Number, end: Number) -> Number:
    return end - start > 1 and data[uint64(end - 1)] == 0 and data[uint64(end - 2)] >= 0x80


@inline
def _start_of_last(data: Array, start: Number, end: Number) -> Number:
    """Return where the last number of some bytes starts."""
    at = end - 1
    while at > start and data[uint64(at - 1)] >= 0x80:
        at -= 1
    return at


@inline
def start_of_forms(forward: ForwardIndex, text: Number) -> Number:
    """Return where a text's words end, and its forms start."""
    data, start, end = forward.data, int64(forward.offsets[uint64(text)]), int64(forward.offsets[uint64(text + 1)])
    term_start = _start_of_last(data, start, end)
    while _ends_link(data, start, term_start):
        end = _start_of_last(data, start, term_start)
        term_start = _start_of_last(data, start, end)
    return end


@inline
def may_have_form(forward: ForwardIndex, text: Number, term: Number) -> Number:
    """Return whether one of a text's links is followed by a term's first byte. Most texts take one step to tell."""
    data, start, end = forward.data, int64(forward.offsets[uint64(text)]), int64(forward.offsets[uint64(text + 1)])
    first_byte, end = _first_byte(term), end - 2
    while start < end:
        chunk = max(end - LANES, start)
        links = ~lanes_below(data, chunk, np.uint8(0x80)) & lanes_equal(data, chunk + 1, np.uint8(0))
        links &= ~(~uint64(0) << uint64(end - chunk))
        if links & lanes_equal(data, chunk + 2, first_byte):
            return True
        # Links are close together, so without one near the start of the chunk, there is none before it.
        end = chunk if links & uint64((1 << MAX_BYTES_PER_TERM + MAX_BYTES_PER_LINK) - 1) else start
    return False


@inline
def read_form(data: Array, at: Number, end: Number) -> tuple[Number, Number, Number, Number]:
    """Return the term id, position and extent of the form whose link starts at `at`, and where the next one does."""
    link, at = read_term_id(data, at, end)
    term, at = read_term_id(data, at, end)
    return term, link >> _EXTENT_BITS, link & (1 << _EXTENT_BITS) - 1, at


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
