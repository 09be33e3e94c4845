"""Writing a snippet as a MessagePack array of `(text, is_match)` pairs, which Python decodes in one call."""

from eliteness.kernels.jit.decorators import inline, subroutine
from eliteness.kernels.jit.simd import load_64, store_64, trailing_zeros
from eliteness.kernels.jit.types import Array, Number, int64, uint64
from eliteness.kernels.snippets.structs import HAS_TEXT_AFTER, HAS_TEXT_BEFORE, IS_CODE, SIZE, Texts
from eliteness.kernels.text.tokenize import (
    HIGH_BITS,
    bytes_within,
    read_character,
)

_MAX_PART_CHARACTERS = 300
# These start MessagePack's values.
_ARRAY, _PAIR, _STRING, _FALSE = 0xDD, 0x92, 0xDA, 0xC2
ARRAY_HEADER_BYTES, STRING_HEADER_BYTES = 5, 3
OUTPUT_PER_BYTE = 24
"""No byte of a text takes more than this, and nor do a snippet's header and ellipses together."""
_SPACE, _LINE_FEED, _DELETE = b" \n\x7f"
_ELLIPSIS, _OTHER_SPACES = tuple("…".encode()), (0x85, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)


@inline
def _is_space(code_point: Number) -> Number:
    """This is `str.isspace`."""
    code = int64(code_point)
    return 0x09 <= code <= 0x0D or 0x1C <= code <= _SPACE or 0x2000 <= code <= 0x200A or code in _OTHER_SPACES


@inline
def _write_number(output: Array, at: Number, size: Number, number: Number) -> None:
    for index in range(size):
        output[at + index] = number >> 8 * (size - 1 - index) & 0xFF


@inline
def write_array_header(output: Array, at: Number, count: Number) -> None:
    output[at] = _ARRAY
    _write_number(output, at + 1, int64(ARRAY_HEADER_BYTES - 1), count)


@inline
def _write_ellipsis(output: Array, at: Number) -> Number:
    for byte in _ELLIPSIS:
        output[at], at = byte, at + 1
    return at


@inline
def _close_part(output: Array, at: Number, end: Number, is_match: Number) -> Number:
    """Make a part at `at` of the text that was written after its header, and return where the next goes."""
    output[at], output[at + 1], output[end] = _PAIR, _STRING, _FALSE + is_match
    _write_number(output, at + 2, int64(2), end - at - 1 - STRING_HEADER_BYTES)
    return end + 1


@subroutine
def _write_text(data: Array, low: Number, high: Number, is_code: Number, output: Array, at: Number) -> Number:
    """Copy a part's text, with its white space collapsed unless it is code, and return where it ends."""
    characters, follows_space, collapses = int64(0), False, is_code == 0
    while low < high:
        # Printable ASCII with single spaces is copied eight bytes at a time.
        eight, size = load_64(data, low), min(high - low, 8, _MAX_PART_CHARACTERS - characters)
        spaces = bytes_within(eight, _SPACE, _SPACE) * uint64(collapses)
        repeats = spaces & (spaces << uint64(8) | uint64(follows_space) << uint64(7))
        size = min(size, trailing_zeros(repeats | bytes_within(eight, _SPACE, _DELETE) ^ HIGH_BITS) >> 3)
        if size:
            store_64(output, at, eight)
            at, low, characters = at + size, low + size, characters + size
            follows_space = collapses & (data[uint64(low - 1)] == _SPACE)
            continue
        code_point, after = read_character(data, low)
        is_space = collapses and _is_space(code_point)
        if not (is_space and follows_space):
            if characters == _MAX_PART_CHARACTERS:
                return _write_ellipsis(output, at)
            store_64(output, at, uint64(_SPACE) if is_space else eight)
            at, characters = at + (1 if is_space else after - low), characters + 1
        low, follows_space = after, is_space
    return at


@inline
def _stripped(data: Array, low: Number, high: Number, left: Number, right: Number) -> tuple[Number, Number]:
    while left and low < high:
        code_point, after = read_character(data, low)
        if not _is_space(code_point):
            break
        low = after
    while right and low < high:
        last = high - 1
        while last > low and data[last] >> 6 == 2:
            last -= 1
        if not _is_space(read_character(data, last)[0]):
            break
        high = last
    return low, high


@inline
def write_parts(texts: Texts, text: Number, low: Number, edges: Array, output: Array, at: Number) -> Number:
    """Write the parts between some edges, of which every second one is a match."""
    row, header, count, start, end = texts.rows[text], at, int64(0), int64(edges[0]), int64(edges[-1])
    at, gap = at + ARRAY_HEADER_BYTES, 1 + STRING_HEADER_BYTES
    if start > low or row[HAS_TEXT_BEFORE]:
        written = _write_ellipsis(output, at + gap)
        output[written] = _LINE_FEED if row[IS_CODE] else _SPACE
        at, count = _close_part(output, at, written + 1, int64(0)), count + 1
    for part in range(len(edges) - 1):
        first, last = int64(edges[part]), int64(edges[part + 1])
        first, last = _stripped(texts.data, first, last, first == start and not row[IS_CODE], last == end)
        if first < last:
            written = _write_text(texts.data, first, last, row[IS_CODE], output, at + gap)
            at, count = _close_part(output, at, written, part & 1), count + 1
    if end < low + row[SIZE] or row[HAS_TEXT_AFTER]:
        output[at + gap] = _SPACE
        at, count = _close_part(output, at, _write_ellipsis(output, at + gap + 1), int64(0)), count + 1
    write_array_header(output, header, count)
    return at
