"""Many strings in a few arrays: the form in which kernels and files take them."""

import random
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array, offsets_of
from eliteness.errors import DamagedIndexError
from eliteness.kernels import strings as kernels

_PADDING = "\0" * (1 + kernels.PADDING)
_USUAL_STRING_BYTES = 48
_SLOTS_PER_STRING = 1.5
# Unknown to whoever wrote the documents, so that they cannot be written to collide.
SEED = random.SystemRandom().getrandbits(32)


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def decode(data: bytes | bytearray | memoryview | Array) -> str:
    return str(data, "utf-8", "surrogatepass")  # type: ignore[arg-type]


def decode_packed(data: Array | bytearray) -> str:
    try:
        return decode(data)
    except UnicodeDecodeError as error:
        raise DamagedIndexError("the index is damaged: an id, a term or a path in it is not text") from error


class Strings(NamedTuple):
    """See `eliteness.kernels.strings` for the layout."""

    data: Array
    bounds: Array

    @classmethod
    def pack(cls, strings: Collection[str]) -> "Strings":
        data = np.frombuffer(encode("\0".join(strings) + _PADDING), np.uint8)
        bounds = np.empty(len(strings) + 1, np.uint32)
        if not kernels.find_bounds(data, bounds):  # Some string holds a zero of its own.
            bounds = offsets_of(np.array([len(encode(string)) + 1 for string in strings], np.uint32))
        return cls(data, bounds)

    @classmethod
    def concatenate(cls, parts: Sequence["Strings"]) -> "Strings":
        data = [part.data[: part.bounds[-1]] for part in parts] + [np.zeros(kernels.PADDING, np.uint8)]
        return cls(np.concatenate(data), offsets_of(np.concatenate([np.diff(part.bounds) for part in parts])))

    @property
    def spans(self) -> Array:
        return np.stack([self.bounds[:-1], self.bounds[1:] - 1], axis=1)

    def hashes(self) -> Array:
        hashes = np.empty(len(self.bounds) - 1, np.uint64)
        kernels.hash_all(self.data, self.bounds, SEED, hashes)
        return hashes

    def get(self, number: int) -> str:
        return decode_packed(self.data[self.bounds[number] : self.bounds[number + 1] - 1])

    def select(self, numbers: Array) -> "Strings":
        bounds = offsets_of(self.bounds[numbers + 1] - self.bounds[numbers])
        data = np.zeros(int(bounds[-1]) + kernels.PADDING, np.uint8)
        kernels.gather(self.data, self.bounds, numbers, data)
        return Strings(data, bounds)

    def take(self, numbers: Array) -> list[str]:
        joined = np.empty(_USUAL_STRING_BYTES * len(numbers), np.uint8)
        size = kernels.gather(self.data, self.bounds, numbers, joined)
        if size > len(joined):
            joined = np.empty(size, np.uint8)
            kernels.gather(self.data, self.bounds, numbers, joined)
        strings = decode_packed(joined[:size]).split("\0")
        strings.pop()
        return strings if len(strings) == len(numbers) else [self.get(number) for number in numbers.tolist()]

    def starting_with(self, prefix: str) -> list[str]:
        first, *rest = encode(prefix)
        numbers = np.flatnonzero(self.data[self.bounds[:-1]] == first)
        for place, byte in enumerate(rest, 1):  # A string that ends drops out at its zero byte.
            numbers = numbers[self.data[np.minimum(self.bounds[numbers] + place, len(self.data) - 1)] == byte]
            if not len(numbers):
                break
        return self.take(numbers.astype(np.uint32))

    def is_sound(self) -> bool:
        bounds = self.bounds
        return bool(
            len(bounds) and int(bounds[-1]) + kernels.PADDING <= len(self.data) and (bounds[1:] > bounds[:-1]).all()
        )


class StringTable(NamedTuple):
    """Strings that can be found by value."""

    data: Array
    bounds: Array
    slots: Array
    seed: int

    @classmethod
    def build(cls, strings: Strings, room: int = 0) -> "StringTable":
        """Return a table of the strings, with room for so many more. Of equal strings, it finds the last."""
        count = len(strings.bounds) - 1
        table = cls(*strings, np.zeros(int(_SLOTS_PER_STRING * (count + room)) + 1, np.uint32), SEED)
        kernels.fill_slots(*table)
        return table

    @property
    def strings(self) -> Strings:
        return Strings(self.data, self.bounds)

    def find(self, wanted: Strings) -> Array:
        """Each wanted string's number, or -1."""
        numbers = np.empty(len(wanted.bounds) - 1, np.int32)
        kernels.find(*self, *wanted, numbers)
        return numbers

    def is_sound(self) -> bool:
        """Whether the slots are, given that the strings are."""
        slots = self.slots
        return bool(len(slots) and slots.min() == 0 and slots.max() < len(self.bounds))
