"""Finding the words of UTF-8 text."""

import numpy as np
from numpy import uint64

from eliteness.kernels.compiler import Array, Number, helper, kernel, reads, writes

# The classes of characters. An unspaced character belongs to a script that has no spaces between words.
UNCLASSIFIED, SEPARATOR, UNSPACED, LETTER, MARK = range(5)


@helper
def _read_character(text: Array, at: Number) -> tuple[Number, Number]:
    """The code point at `at`, and where the next one starts."""
    lead = text[uint64(at)]
    if lead < 0x80:
        return uint64(lead), at + 1
    width = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    code_point = lead & (0x7F >> width)
    for following in range(1, width):
        code_point = code_point << 6 | text[uint64(at + following)] & 0x3F
    return uint64(code_point), at + width


@helper
def _emit(spans: Array, count: Number, start: Number, end: Number) -> Number:
    spans[uint64(count), 0] = start
    spans[uint64(count), 1] = end
    return count + 1


@kernel(reads(np.uint8), reads(np.uint32), reads(np.uint8), writes(np.uint8), writes(np.uint32, 2), writes(np.uint32))
def find_words(text: Array, bounds: Array, classes: Array, lowered: Array, spans: Array, word_bounds: Array) -> Number:
    """Write the (start, end) of every word of each text, and a copy of the texts with ASCII in lower case.

    A word is a run of letters, or one unspaced character, or two adjacent ones; marks stay with the
    character before them. Returns zero, or the code point that stopped it because `classes` lacks it.
    """
    for at in range(len(text)):
        lowered[at] = text[at] | np.uint8(np.uint8(text[at] - ord("A")) < 26) << 5
    count = word_bounds[0] = 0
    for number in range(len(bounds) - 1):
        at, end = np.int64(bounds[number]), np.int64(bounds[number + 1])
        previous_start = previous_end = -1
        while at < end:
            start = at
            code_point, at = _read_character(text, at)
            first = classes[code_point]
            if first == LETTER or first == UNSPACED:
                weakest_continuation = LETTER if first == LETTER else MARK
                while at < end:
                    following, after = _read_character(text, at)
                    if classes[following] < weakest_continuation:
                        break
                    at = after
                if first == UNSPACED:
                    if previous_end == start:
                        count = _emit(spans, count, previous_start, at)
                    previous_start, previous_end = start, at
                count = _emit(spans, count, start, at)
            elif first == UNCLASSIFIED:
                return code_point
        word_bounds[number + 1] = count
    return uint64(0)
