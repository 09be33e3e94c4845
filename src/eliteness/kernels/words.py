"""Finding the words of UTF-8 text."""

import numpy as np

from eliteness.kernels.compiler import Array, Number, helper, int64, kernel, reads, scalar, uint64, writes
from eliteness.kernels.machine import load_64, trailing_zeros

# The classes of characters. An unspaced character belongs to a script that has no spaces between words.
UNCLASSIFIED, SEPARATOR, UNSPACED, LETTER, MARK = range(5)
_CAPITAL_A, _LOWER_CASE, _DIGITS = ord("A"), (ord("a"), ord("z")), (ord("0"), ord("9"))
_UNDERSCORE = ord("_")
_EACH_BYTE = 0x0101010101010101
_HIGH_BITS = uint64(0x80 * _EACH_BYTE)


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
def _bytes_within(eight: Number, low: Number, high: Number) -> Number:
    """The high bit of each byte that is ASCII and in the range."""
    seven_bits = eight & ~_HIGH_BITS
    from_low = seven_bits + uint64((0x80 - low) * _EACH_BYTE)
    past_high = seven_bits + uint64((0x7F - high) * _EACH_BYTE)
    return from_low & ~past_high & ~eight & _HIGH_BITS


@helper
def _plain_letters(lowered: Array, at: Number) -> Number:
    """How many of the next eight bytes are a run of ASCII letters and digits. A loop would mispredict each word."""
    eight = load_64(lowered, at)
    letters = _bytes_within(eight, *_LOWER_CASE) | _bytes_within(eight, *_DIGITS)
    return trailing_zeros(letters ^ _HIGH_BITS) >> 3


@helper
def _emit(spans: Array, count: Number, start: Number, end: Number) -> Number:
    spans[uint64(count), 0] = start
    spans[uint64(count), 1] = end
    return count + 1


@kernel(
    reads(np.uint8), reads(np.uint32), reads(np.uint8), scalar(np.uint8),
    writes(np.uint8), writes(np.uint32, 2), writes(np.uint32),
)  # fmt: skip
def find_words(
    text: Array, bounds: Array, classes: Array, capitals: Number, lowered: Array, spans: Array, word_bounds: Array
) -> Number:
    """Write the (start, end) of every word of each text, and a copy with the first `capitals` of A to Z in lower case.

    A word is a run of letters, or one unspaced character, or two adjacent ones; marks stay with the
    character before them. Returns zero, or the code point that stopped it because `classes` lacks it.
    """
    for at in range(len(text)):
        lowered[at] = text[at] | np.uint8(np.uint8(text[at] - _CAPITAL_A) < capitals) << 5
    count = word_bounds[0] = int64(0)
    for number in range(len(bounds) - 1):
        at, end = int64(bounds[number]), int64(bounds[number + 1])
        previous_start = previous_end = int64(-1)
        while at < end:
            start = at
            code_point, at = _read_character(text, at)
            first = classes[code_point]
            if UNSPACED <= first <= LETTER:
                weakest_continuation = LETTER if first == LETTER else MARK
                if first == LETTER:
                    at = min(at + _plain_letters(lowered, at), end)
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


@helper
def _is_capital(byte: Number) -> Number:
    return np.uint8(byte - _CAPITAL_A) < 26


@helper
def _starts_part(text: Array, at: Number, end: Number) -> Number:
    """As at the capitals that come last in getUser and HTTPServer. The s of URLs is a plural."""
    if not _is_capital(text[at]):
        return False
    is_plural = text[at + 1] == ord("s") and (at + 2 == end or _is_capital(text[at + 2]))
    starts_word = at + 1 < end and _LOWER_CASE[0] <= text[at + 1] <= _LOWER_CASE[1] and not is_plural
    return starts_word or not _is_capital(text[at - 1])


@kernel(reads(np.uint8), reads(np.uint32), reads(np.uint32, 2), writes(np.uint32), writes(np.uint32, 2))
def split_names(text: Array, bounds: Array, words: Array, word_bounds: Array, spans: Array) -> None:
    """Write each name, which is words joined by underscores, and then its parts if it has several."""
    count = word = int64(0)
    for number in range(len(bounds) - 1):
        last = int64(word_bounds[number + 1])
        while word < last:
            name, start = count, int64(words[word, 0])
            while start > bounds[number] and text[start - 1] == _UNDERSCORE:
                start -= 1
            count += 1
            while True:
                part, end = int64(words[word, 0]), int64(words[word, 1])
                for at in range(part + 1, end):
                    if _starts_part(text, at, end):
                        count, part = _emit(spans, count, part, at), at
                count, word = _emit(spans, count, part, end), word + 1
                while end < bounds[number + 1] and text[end] == _UNDERSCORE:
                    end += 1
                if word == last or words[word, 0] != end or text[end - 1] != _UNDERSCORE:
                    break
            _emit(spans, name, start, end)
            count -= spans[name + 1, 0] == start and spans[name + 1, 1] == end
        word_bounds[number + 1] = count
