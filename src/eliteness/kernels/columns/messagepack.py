"""Splitting MessagePack lists and mappings into their children, without decoding them.

The bytes may be damaged, so every position is checked. They must be followed by PADDING bytes.
"""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, kernel, subroutine
from eliteness.kernels.jit.types import U8, U32, Array, Matrix, Mut, Number, int64
from eliteness.kernels.text.strings import append

# The first byte of a value. Each of these starts a run of types that differ in the width of a number or a length.
SHORT_MAP, SHORT_LIST, SHORT_TEXT, NULL, FALSE, TRUE = 0x80, 0x90, 0xA0, 0xC0, 0xC2, 0xC3
BYTES, EXTENSION, FLOAT_32, FLOAT_64, UNSIGNED, SIGNED = 0xC4, 0xC7, 0xCA, 0xCB, 0xCC, 0xD0
FIXED_EXTENSION, TEXT, LIST, MAP, SMALL_NEGATIVE = 0xD4, 0xD9, 0xDC, 0xDE, 0xE0
LABEL_BYTES = 4


class Children(NamedTuple):
    """The items of some lists and the values of some mappings, in order."""

    parents: Mut[U32]
    spans: Mut[Matrix[U32]]
    names: Mut[U8]
    """A child's name is its parent's label, followed by its serialized key if it has one."""
    name_spans: Mut[Matrix[U32]]


@inline
def big_endian(data: Array, at: Number, width: Number) -> Number:
    number = int64(0)
    for position in range(at, at + width):
        number = number << 8 | int64(data[position])
    return number


@inline
def is_map(tag: Number) -> Number:
    return SHORT_MAP <= tag < SHORT_LIST or MAP <= tag < SMALL_NEGATIVE


@subroutine
def _head(data: Array, at: Number) -> tuple[Number, Number]:
    """Return where a value's own bytes end, and how many keys and values follow as its content."""
    tag, size, content = int64(data[at]), int64(0), int64(0)
    if SHORT_MAP <= tag < SHORT_TEXT:
        content = tag & 15
    elif SHORT_TEXT <= tag < NULL:
        size = tag - SHORT_TEXT
    elif BYTES <= tag < FLOAT_32 or TEXT <= tag < LIST:
        width = 1 << (tag - TEXT if tag >= TEXT else (tag - BYTES) % 3)
        size = width + big_endian(data, at + 1, width) + (EXTENSION <= tag < FLOAT_32)
    elif FLOAT_32 <= tag < FIXED_EXTENSION:
        size = 1 << (tag & 3)
    elif FIXED_EXTENSION <= tag < TEXT:
        size = 1 + (1 << (tag - FIXED_EXTENSION))
    elif LIST <= tag < SMALL_NEGATIVE:
        size = 2 << (tag & 1)
        content = big_endian(data, at + 1, size)
    return at + 1 + size, content * (1 + is_map(tag))


@subroutine
def _skip(data: Array, at: Number, end: Number) -> Number:
    """Return where the value that starts at a position ends, which is past `end` if it is cut short."""
    pending = int64(1)
    while pending and at < end:
        at, content = _head(data, at)
        pending += content - 1
    return end + 1 if pending else at


@kernel
def count_children(data: U8, spans: Matrix[U32]) -> int:
    """Return how many children some lists and mappings have, or -1 if one claims more than it has room for."""
    total = 0
    for parent in range(len(spans)):
        start, end = int64(spans[parent, 0]), int64(spans[parent, 1])
        content = _head(data, start)[1]
        if content > end - start:
            return -1
        total += content >> 1 if is_map(data[start]) else content
    return total


@kernel
def split(data: U8, spans: Matrix[U32], labels: U32, children: Children) -> bool:
    """Fill in the children of some lists and mappings. Returns False if one of those is malformed."""
    child, name_start = int64(0), int64(0)
    for parent in range(len(spans)):
        start, end = int64(spans[parent, 0]), int64(spans[parent, 1])
        at, content = _head(data, start)
        has_keys = is_map(data[start])
        for _ in range(content >> 1 if has_keys else content):
            value_start = _skip(data, at, end) if has_keys else at
            value_end = _skip(data, value_start, end)
            if value_end > end:
                return False
            for byte in range(LABEL_BYTES):
                children.names[name_start + byte] = labels[parent] >> 8 * byte & 255
            name_end = append(children.names, name_start + LABEL_BYTES, data[at:value_start]) - 1
            children.name_spans[child, 0], children.name_spans[child, 1] = name_start, name_end
            children.parents[child], children.spans[child, 0], children.spans[child, 1] = parent, value_start, value_end
            child, name_start, at = child + 1, name_end, value_end
        if at != end:
            return False
    return True
