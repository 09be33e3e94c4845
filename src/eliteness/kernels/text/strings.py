"""Packed byte strings and their hash tables, for words, terms and ids."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.simd import choose, load_64, prefetch
from eliteness.kernels.jit.types import I32, U8, U32, U64, Array, Matrix, Mut, Number, int64, uint64

PADDING = 8
PREFETCH_DISTANCE = 12
MULTIPLIER = uint64(0x9E3779B97F4A7C15)
# A recent string takes two words: its first eight bytes, and then its id, its length and four more bytes.
_MAX_RECENT_BYTES, _ID_BITS = 12, 28
_SPANS_AT_ONCE = 1024


class PackedStrings(NamedTuple):
    """String n is `data[offsets[n] : offsets[n + 1] - 1]`.

    A zero byte follows each string, and PADDING bytes follow the last, so that they can be read eight bytes at a time.
    """

    data: U8
    offsets: U32


class StringBuffer(NamedTuple):
    """Packed strings that a kernel writes."""

    data: Mut[U8]
    offsets: Mut[U32]


class HashedStrings(NamedTuple):
    """Packed strings with a hash table. A slot holds n + 1, or 0 if it is free, and at least one is free."""

    data: U8
    offsets: U32
    slots: U32
    seed: int


class Interner(NamedTuple):
    """Hashed strings to which a kernel adds."""

    data: Mut[U8]
    offsets: Mut[U32]
    slots: Mut[U32]
    seed: int
    recent: Mut[U64]
    """Short strings beside their ids, which takes one read of memory where the table takes three."""


@inline
def mix(state: Number, value: Number) -> Number:
    product = (state ^ value) * MULTIPLIER
    return product ^ product >> uint64(32)


@inline
def slot_of(hashed: Number, slot_count: Number) -> Number:
    """Map a hash to a slot by its high bits, without a division."""
    return (hashed >> uint64(32)) * uint64(slot_count) >> uint64(32)


@inline
def load_up_to_8(data: Array, at: Number, length: Number) -> Number:
    """Read up to eight bytes as a number. The mask is shifted in two steps, since a shift by 64 is undefined."""
    return load_64(data, at) & ~(~uint64(0) << uint64(4 * length) << uint64(4 * length))


@inline
def _hash(text: Array, start: Number, end: Number, seed: Number) -> Number:
    start, length = int64(start), int64(end) - int64(start)
    state = (uint64(seed) + uint64(length)) * MULTIPLIER
    for at in range(0, length & -8, 8):
        state = mix(state, load_64(text, start + at))
    return mix(state, load_up_to_8(text, start + (length & -8), length & 7)) * MULTIPLIER


@kernel
def hash_all(strings: PackedStrings, seed: int, hashes: Mut[U64]) -> None:
    data, offsets = strings
    for index in range(len(hashes)):
        hashes[index] = _hash(data, offsets[index], offsets[index + 1] - 1, seed)


@inline
def _find_slot(table: HashedStrings | Interner, text: Array, start: Number, end: Number) -> Number:
    """Return the slot that holds `text[start:end]`, or the free one where it belongs."""
    start, data, offsets, slots = int64(start), table.data, table.offsets, table.slots
    length = int64(end) - start
    whole = length & -8
    tail = load_up_to_8(text, start + whole, length & 7)
    slot = slot_of(_hash(text, start, end, table.seed), len(slots))
    while slots[slot]:
        entry = uint64(slots[slot])
        stored = int64(offsets[entry - uint64(1)])
        if offsets[entry] - stored == length + 1:
            difference = load_up_to_8(data, stored + whole, length & 7) ^ tail
            for at in range(0, whole, 8):
                difference |= load_64(data, stored + at) ^ load_64(text, start + at)
            if not difference:
                break
        slot = slot + uint64(1) if slot + uint64(1) < uint64(len(slots)) else uint64(0)
    return slot


@inline
def id_of_span(table: HashedStrings, text: Array, start: Number, end: Number) -> Number:
    """Return the table's id for `text[start:end]`, or -1."""
    return int64(table.slots[_find_slot(table, text, start, end)]) - 1


@inline
def has_string(table: HashedStrings, text: Array, start: Number, end: Number) -> Number:
    return id_of_span(table, text, start, end) >= 0


@inline
def id_of(table: HashedStrings, strings: PackedStrings, index: Number) -> Number:
    """Return the table's id for one of the strings, or -1."""
    return id_of_span(table, strings.data, strings.offsets[index], strings.offsets[index + 1] - 1)


@kernel
def find(table: HashedStrings, strings: PackedStrings, ids: Mut[I32]) -> None:
    for index in range(len(ids)):
        ids[index] = id_of(table, strings, index)


@kernel
def fill_slots(table: HashedStrings, slots: Mut[U32]) -> None:
    """Enter every string in `slots`, which are the table's. A repeat takes over the slot of the one before it."""
    data, offsets, last = table.data, table.offsets, len(table.offsets) - 2
    for index in range(last + 1):
        ahead = min(index + PREFETCH_DISTANCE, last)
        prefetch(slots, slot_of(_hash(data, offsets[ahead], offsets[ahead + 1] - 1, table.seed), len(slots)))
        slots[_find_slot(table, data, offsets[index], offsets[index + 1] - 1)] = index + 1


@inline
def _short_key(text: Array, spans: Array, span: Number, recent: Array) -> tuple[Number, Number, Number]:
    """Return a string's two words without an id, and its position among the recent strings.

    The second word is 0 if the string is empty or too long.
    """
    start = int64(spans[uint64(span), 0])
    length = int64(spans[uint64(span), 1]) - start
    head_length, is_short = min(length, 8), uint64(length <= _MAX_RECENT_BYTES)
    head = load_up_to_8(text, start, head_length)
    rest = load_up_to_8(text, start + head_length, length - head_length & 7)
    tail = (rest << uint64(32) | uint64(length) << uint64(_ID_BITS)) * is_short
    return head, tail, slot_of((head ^ rest << uint64(20)) * MULTIPLIER, len(recent)) & ~uint64(1)


@inline
def _find_recent(recent: Array, text: Array, spans: Array, first: Number, end: Number, ids: Array) -> Number:
    """Write the ids of the recent strings among some spans, and return the first of the other spans, or `end`.

    In place of its id, each of those gets the next. With no branch to mispredict, many reads of memory overlap.
    """
    missing = uint64(end)
    for span in range(end - 1, first - 1, -1):
        head, tail, position = _short_key(text, spans, span, recent)
        recent_id = recent[position + uint64(1)] ^ tail
        is_found = (tail != 0) & (recent[position] ^ head | recent_id >> uint64(_ID_BITS) == 0)
        ids[uint64(span)], missing = choose(is_found, recent_id, missing), choose(is_found, missing, uint64(span))
    return int64(missing)


@inline
def _prefetch_missing(table: Interner, text: Array, spans: Array, first: Number, end: Number, ids: Array) -> None:
    """Prefetch the slots of the spans that `_find_recent` linked, and then the strings in those slots."""
    for reads_slot in range(2):
        span = first
        while span < end:
            slot = slot_of(_hash(text, spans[span, 0], spans[span, 1], table.seed), len(table.slots))
            if reads_slot:
                prefetch(table.data, table.offsets[max(int64(table.slots[slot]) - 1, 0)])
            else:
                prefetch(table.slots, slot)
            span = int64(ids[span])


@kernel
def intern(table: Interner, size: int, text: U8, spans: Matrix[U32], ids: Mut[U32]) -> tuple[int, int]:
    """Give spans of `text` their ids, adding new strings to a table that holds `size` until it is full.

    Returns how many spans were done, and the table's new size.
    """
    data, offsets, slots, _, recent = table
    for first in range(0, len(spans), _SPANS_AT_ONCE):
        end = min(first + _SPANS_AT_ONCE, len(spans))
        span = _find_recent(recent, text, spans, first, end, ids)
        _prefetch_missing(table, text, spans, span, end, ids)
        while span < end:
            slot = _find_slot(table, text, spans[span, 0], spans[span, 1])
            if not slots[slot]:
                string = text[spans[span, 0] : spans[span, 1]]
                if size + 1 == len(offsets) or offsets[size] + len(string) + PADDING >= len(data):
                    return span, size
                offsets[size + 1] = append(data, int64(offsets[size]), string)
                size += 1
                slots[slot] = size
            following, ids[span] = int64(ids[span]), slots[slot] - 1
            head, tail, position = _short_key(text, spans, span, recent)
            if tail and size < 1 << _ID_BITS:
                recent[position], recent[position + uint64(1)] = head, tail | uint64(ids[span])
            span = following
    return len(spans), size


@inline
def append(data: Array, at: Number, string: Array) -> Number:
    """Write a string and its zero byte, and return where the next one goes."""
    for position in range(len(string)):
        data[uint64(at + position)] = string[position]
    data[at + len(string)] = 0
    return at + len(string) + 1


@kernel
def gather(strings: PackedStrings, indexes: U32, joined: Mut[U8]) -> int:
    """Copy the chosen strings, each with its zero byte, if they fit. Returns the size that they need."""
    (data, offsets), size = strings, 0
    for index in indexes:
        size += int64(offsets[index + 1] - offsets[index])
        prefetch(data, offsets[index])
    if size <= len(joined):
        at = int64(0)
        for index in indexes:
            at = append(joined, at, data[offsets[index] : offsets[index + 1] - 1])
    return size


@kernel
def find_offsets(data: U8, offsets: Mut[U32]) -> bool:
    """Cut at the zero bytes. Returns False if that gives more strings than `offsets` is made for."""
    count = offsets[0] = 0
    for at in range(len(data) - PADDING):
        if count + 1 == len(offsets):
            return False
        offsets[uint64(count + 1)] = at + 1
        count += data[at] == 0
    return True
