"""Finding the words of UTF-8 text."""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.simd import LANES, count_ones, lanes_below, lanes_equal, load_64, trailing_zeros
from eliteness.kernels.jit.types import U8, U32, Array, Matrix, Mut, Number, int64, uint64

# The classes of characters. An unspaced character belongs to a script that has no spaces between words.
# Those from ESCAPE to HYPHEN separate words too, and those from LOWER_CASE to SUPERSCRIPT are letters too.
UNCLASSIFIED, SEPARATOR, ESCAPE, SYMBOL, UNDERSCORE, GROUPING, DOT, APOSTROPHE, SLASH, HYPHEN = range(10)
UNSPACED, LETTER, LOWER_CASE, CAPITAL, DIGIT, SUPERSCRIPT, MARK = range(10, 17)
_CAPITAL_A, _SMALL_LETTERS, _DIGITS = ord("A"), (ord("a"), ord("z")), (ord("0"), ord("9"))
_UNDERSCORE, _BRACKET, _ESCAPE_BYTE = b"_[\x1b"
_STRETCH = 2 * LANES
_FLAG_LETTERS = 0x1F1E6, 0x1F1FF
_EACH_BYTE = 0x0101010101010101
HIGH_BITS = uint64(0x80 * _EACH_BYTE)


class Words(NamedTuple):
    """The words of some texts."""

    text: Mut[U8]
    spans: Mut[Matrix[U32]]
    """Each word's start and end in `text`."""
    offsets: Mut[U32]
    """Each text's first word, and then the number of words."""


@inline
def read_character(text: Array, at: Number) -> tuple[Number, Number]:
    """Return the code point at `at`, and where the next one starts."""
    lead = text[uint64(at)]
    if lead < 0x80:
        return uint64(lead), at + 1
    width = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    code_point = lead & (0x7F >> width)
    for following in range(1, width):
        code_point = code_point << 6 | text[uint64(at + following)] & 0x3F
    return uint64(code_point), at + width


@inline
def bytes_within(eight: Number, low: Number, high: Number) -> Number:
    """Return the high bit of each byte that is ASCII and in the range."""
    seven_bits = eight & ~HIGH_BITS
    from_low = seven_bits + uint64((0x80 - low) * _EACH_BYTE)
    past_high = seven_bits + uint64((0x7F - high) * _EACH_BYTE)
    return from_low & ~past_high & ~eight & HIGH_BITS


@inline
def _plain_letters(lowered: Array, at: Number) -> Number:
    """Count the ASCII letters and digits that start the next eight bytes. A loop would mispredict at each word."""
    eight = load_64(lowered, at)
    letters = bytes_within(eight, *_SMALL_LETTERS) | bytes_within(eight, *_DIGITS)
    return trailing_zeros(letters ^ HIGH_BITS) >> 3


@inline
def emit(spans: Array, count: Number, start: Number, end: Number) -> Number:
    spans[uint64(count), 0] = start
    spans[uint64(count), 1] = end
    return count + 1


@inline
def _lanes_within(text: Array, at: Number, low: Number, high: Number) -> Number:
    return lanes_below(text, at, np.uint8(high + 1)) & ~lanes_below(text, at, np.uint8(low))


@inline
def _emit_ascii_words(text: Array, at: Number, end: Number, spans: Array, count: Number) -> tuple[Number, Number]:
    """Emit the whole words in a stretch of plain ASCII. Returns where the rest starts, and the number of words."""
    letters = plain = uint64(0)
    for lane in range(0, _STRETCH, LANES):
        found = _lanes_within(text, at + lane, *_SMALL_LETTERS) | _lanes_within(text, at + lane, *_DIGITS)
        letters |= (found | _lanes_within(text, at + lane, _CAPITAL_A, _CAPITAL_A + 25)) << uint64(lane)
        is_ascii = lanes_below(text, at + lane, np.uint8(0x80))
        plain |= (is_ascii ^ lanes_equal(text, at + lane, np.uint8(_ESCAPE_BYTE))) << uint64(lane)
    size = min(trailing_zeros(~plain), end - at)
    edges = (letters ^ letters << uint64(1)) & ~uint64(0) >> uint64(_STRETCH - max(size, 1))
    for _ in range(count_ones(edges) >> 1):
        later = edges & edges - uint64(1)
        count = emit(spans, count, at + trailing_zeros(edges), at + trailing_zeros(later))
        edges = later & later - uint64(1)
    return at + min(trailing_zeros(edges), size), count


@inline
def _skip_escape(text: Array, at: Number, end: Number) -> Number:
    """Return the end of a terminal's escape sequence, such as a colour code, given where its second byte is."""
    first, highest_inner = at, 0x3F if text[at] == _BRACKET else 0x2F
    at += text[at] == _BRACKET
    while at < end and 0x20 < text[at] <= highest_inner:
        at += 1
    return at + 1 if first < at < end and 0x30 <= text[at] < 0x7F else first


@inline
def _is_flag_letter(code_point: Number) -> Number:
    return _FLAG_LETTERS[0] <= code_point <= _FLAG_LETTERS[1]


@kernel
def find_words(text: U8, text_offsets: U32, classes: U8, lowers: bool, words: Words) -> int:
    """Find the words of each text. They refer to a copy of the text, whose A to Z are in lower case if `lowers`.

    A word is a run of letters, or one unspaced character, or two adjacent ones; marks stay with the
    character before them. Returns zero, or the code point that stopped it because `classes` lacks it.
    """
    (lowered, spans, word_offsets), capitals = words, np.uint8(26 if lowers else 0)
    for at in range(len(text)):
        lowered[at] = text[at] | np.uint8(np.uint8(text[at] - _CAPITAL_A) < capitals) << 5
    count = word_offsets[0] = int64(0)
    for text_index in range(len(text_offsets) - 1):
        at, end = int64(text_offsets[text_index]), int64(text_offsets[text_index + 1])
        previous_start = previous_end = int64(-1)
        while at < end:
            start = at
            if at + _STRETCH <= len(text) and not load_64(text, at) & HIGH_BITS:
                at, count = _emit_ascii_words(text, at, end, spans, count)
                if at > start:
                    continue
            code_point, at = read_character(text, at)
            first = classes[code_point]
            if UNSPACED <= first < MARK:
                weakest_continuation = LETTER if first >= LETTER else MARK
                if first >= LETTER:
                    at = min(at + _plain_letters(lowered, at), end)
                elif _is_flag_letter(code_point) and at < end and _is_flag_letter(read_character(text, at)[0]):
                    at += at - start  # Two of these are one flag.
                while at < end:
                    following, after = read_character(text, at)
                    if classes[following] < weakest_continuation:
                        break
                    at = after
                if first == UNSPACED:
                    if previous_end == start:
                        count = emit(spans, count, previous_start, at)
                    previous_start, previous_end = start, at
                count = emit(spans, count, start, at)
            elif first == ESCAPE:
                at = _skip_escape(text, at, end)
            elif first == UNCLASSIFIED:
                return int64(code_point)  # type: ignore[no-any-return]
        word_offsets[text_index + 1] = count
    return 0


@inline
def _is_capital(byte: Number) -> Number:
    return np.uint8(byte - _CAPITAL_A) < 26


@inline
def starts_part(text: Array, at: Number, end: Number) -> Number:
    """Return whether a part starts here, as at the U of getUser and the S of HTTPServer, but not the L of URLs."""
    if not _is_capital(text[at]):
        return False
    is_plural = text[at + 1] == ord("s") and (at + 2 == end or _is_capital(text[at + 2]))
    starts_word = at + 1 < end and _SMALL_LETTERS[0] <= text[at + 1] <= _SMALL_LETTERS[1] and not is_plural
    return starts_word or not _is_capital(text[at - 1])


@kernel
def split_identifiers(text: U8, text_offsets: U32, found: Words, spans: Mut[Matrix[U32]]) -> None:
    """Write each identifier, which is words joined by underscores, and then its parts if it has several.

    It serves version 1 of the word rules. The offsets of `found` are changed to refer to the new spans.
    """
    _, words, word_offsets = found
    count = word = int64(0)
    for text_index in range(len(text_offsets) - 1):
        last = int64(word_offsets[text_index + 1])
        while word < last:
            identifier, start = count, int64(words[word, 0])
            while start > text_offsets[text_index] and text[start - 1] == _UNDERSCORE:
                start -= 1
            count += 1
            while True:
                part, end = int64(words[word, 0]), int64(words[word, 1])
                for at in range(part + 1, end):
                    if starts_part(text, at, end):
                        count, part = emit(spans, count, part, at), at
                count, word = emit(spans, count, part, end), word + 1
                while end < text_offsets[text_index + 1] and text[end] == _UNDERSCORE:
                    end += 1
                if word == last or words[word, 0] != end or text[end - 1] != _UNDERSCORE:
                    break
            emit(spans, identifier, start, end)
            count -= spans[identifier + 1, 0] == start and spans[identifier + 1, 1] == end
        word_offsets[text_index + 1] = count
