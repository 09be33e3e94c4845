"""Hash tables of byte strings, for words, terms and ids.

String n is `data[bounds[n] : bounds[n + 1] - 1]`: a zero byte follows each, and PADDING bytes follow
the last, so that strings can be read eight bytes at a time. A slot holds n + 1, or 0 when it is
free, and at least one is free.
"""

import numpy as np

from eliteness.kernels.compiler import Array, Number, helper, int64, kernel, reads, scalar, uint64, writes
from eliteness.kernels.machine import load_64, prefetch

PADDING = 8
AHEAD = 12  # Words between a prefetch and its use.
MULTIPLIER = uint64(0x9E3779B97F4A7C15)

STRINGS = (reads(np.uint8), reads(np.uint32))
TABLE = (*STRINGS, reads(np.uint32), scalar(np.uint32))
NUMBERING = writes(np.uint8), writes(np.uint32), writes(np.uint32), scalar(np.uint32), writes(np.uint64)


@helper
def mix(state: Number, value: Number) -> Number:
    product = (state ^ value) * MULTIPLIER
    return product ^ product >> uint64(32)


@helper
def _load_tail(data: Array, at: Number, length: Number) -> Number:
    return load_64(data, at) & (uint64(1) << uint64(8 * length)) - uint64(1)


@helper
def _hash(text: Array, start: Number, length: Number, tail: Number, seed: Number) -> Number:
    state = (uint64(seed) + uint64(length)) * MULTIPLIER
    for at in range(0, length & -8, 8):
        state = mix(state, load_64(text, start + at))
    return mix(state, tail) * MULTIPLIER


@kernel(*STRINGS, scalar(np.uint32), writes(np.uint64))
def hash_all(data: Array, bounds: Array, seed: Number, hashes: Array) -> None:
    for number in range(len(hashes)):
        start, length = int64(bounds[number]), int64(bounds[number + 1]) - int64(bounds[number]) - 1
        hashes[number] = _hash(data, start, length, _load_tail(data, start + (length & -8), length & 7), seed)


@helper
def locate(data: Array, bounds: Array, slots: Array, seed: Number, text: Array, start: Number, end: Number) -> Number:
    """The slot that holds `text[start:end]`, or the free one where it belongs."""
    start = int64(start)
    length = int64(end) - start
    whole = length & -8
    tail = _load_tail(text, start + whole, length & 7)
    slot = (_hash(text, start, length, tail, seed) >> uint64(32)) * uint64(len(slots)) >> uint64(32)
    while slots[slot]:
        entry = uint64(slots[slot])
        held = int64(bounds[entry - uint64(1)])
        if bounds[entry] - held == length + 1:
            difference = _load_tail(data, held + whole, length & 7) ^ tail
            for at in range(0, whole, 8):
                difference |= load_64(data, held + at) ^ load_64(text, start + at)
            if not difference:
                break
        slot = slot + uint64(1) if slot + uint64(1) < uint64(len(slots)) else uint64(0)
    return slot


@helper
def _short_key(text: Array, spans: Array, span: Number, room: Number) -> tuple[Number, Number]:
    """A string of less than eight bytes as one number, or else 0; and its place among the recent ones."""
    length = int64(spans[uint64(span), 1]) - int64(spans[uint64(span), 0])
    key = (_load_tail(text, int64(spans[uint64(span), 0]), length & 7) | uint64(length) << uint64(56)) * uint64(
        length < 8
    )
    return key, (key * MULTIPLIER >> uint64(32)) * uint64(room) >> uint64(32) & ~uint64(1)


@kernel(*NUMBERING, scalar(np.int64), reads(np.uint8), reads(np.uint32, 2), writes(np.uint32))
def intern(
    data: Array, bounds: Array, slots: Array, seed: Number, recent: Array, count: Number,
    text: Array, spans: Array, numbers: Array,
) -> tuple[Number, Number]:  # fmt: skip
    """Number spans of `text`, adding new strings to a table that holds `count`, until it has no room.

    `recent` has short strings beside their numbers, which takes one read of memory where the table takes three.
    Returns how many spans were numbered, and the new count.
    """
    for span in range(len(spans)):
        prefetch(recent, _short_key(text, spans, min(span + AHEAD, len(spans) - 1), len(recent))[1])
        key, place = _short_key(text, spans, span, len(recent))
        if key and recent[place] == key:
            numbers[span] = recent[place + uint64(1)]
            continue
        start, end = spans[span, 0], spans[span, 1]
        slot = locate(data, bounds, slots, seed, text, start, end)
        if not slots[slot]:
            string = text[start:end]
            if count + 1 == len(bounds) or bounds[count] + len(string) + PADDING >= len(data):
                return span, count
            bounds[count + 1] = append(data, int64(bounds[count]), string)
            count += 1
            slots[slot] = count
        numbers[span] = slots[slot] - 1
        recent[place], recent[place + uint64(1)] = key, numbers[span]
    return len(spans), count


@helper
def append(data: Array, at: Number, string: Array) -> Number:
    for position in range(len(string)):
        data[uint64(at + position)] = string[position]
    data[at + len(string)] = 0
    return at + len(string) + 1


@kernel(*STRINGS, writes(np.uint32), scalar(np.uint32))
def fill_slots(data: Array, bounds: Array, slots: Array, seed: Number) -> None:
    """Enter every string. A repeat takes over the slot of the one before it."""
    for number in range(len(bounds) - 1):
        slot = locate(data, bounds, slots, seed, data, bounds[number], bounds[number + 1] - 1)
        slots[slot] = number + 1


@kernel(*TABLE, *STRINGS, writes(np.int32))
def find(
    data: Array, bounds: Array, slots: Array, seed: Number, text: Array, text_bounds: Array, numbers: Array
) -> None:
    """The table's number for each of the other strings, or -1."""
    for wanted in range(len(numbers)):
        slot = locate(data, bounds, slots, seed, text, text_bounds[wanted], text_bounds[wanted + 1] - 1)
        numbers[wanted] = int64(slots[slot]) - 1


@kernel(*STRINGS, reads(np.uint32), writes(np.uint8))
def gather(data: Array, bounds: Array, numbers: Array, joined: Array) -> Number:
    """Copy the chosen strings, each with its zero byte, if there is room. Returns the room that they need."""
    size = 0
    for number in numbers:
        size += int64(bounds[number + 1] - bounds[number])
        prefetch(data, bounds[number])
    if size <= len(joined):
        at = int64(0)
        for number in numbers:
            at = append(joined, at, data[bounds[number] : bounds[number + 1] - 1])
    return size


@kernel(reads(np.uint8), writes(np.uint32))
def find_bounds(data: Array, bounds: Array) -> bool:
    """Cut at the zero bytes. Returns False if that does not give as many strings as `bounds` is made for."""
    count = bounds[0] = 0
    for at in range(len(data) - PADDING):
        if count + 1 == len(bounds):
            return False
        bounds[uint64(count + 1)] = at + 1
        count += data[at] == 0
    return True
