"""Many strings in a few arrays: the form in which kernels and files take them."""

import random
from collections.abc import Collection, Sequence

import numpy as np

from eliteness._util.arrays import Array, offsets_of
from eliteness.errors import DamagedIndexError
from eliteness.kernels.text import strings as kernels
from eliteness.kernels.text.strings import HashedStrings, PackedStrings

_PADDING = "\0" * (1 + kernels.PADDING)
_USUAL_STRING_BYTES = 48
_SLOTS_PER_STRING = 1.5
# Whoever wrote the documents does not know this, so they cannot be written to collide.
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


class Strings(PackedStrings):
    """Strings in two arrays. The id of each is its index."""

    __slots__ = ()

    @classmethod
    def pack(cls, strings: Collection[str]) -> "Strings":
        data = np.frombuffer(encode("\0".join(strings) + _PADDING), np.uint8)
        offsets = np.empty(len(strings) + 1, np.uint32)
        if not kernels.find_offsets.native(data, offsets):  # Some string holds a zero of its own.
            offsets = offsets_of(np.array([len(encode(string)) + 1 for string in strings], np.uint32))
        return cls(data, offsets)

    @classmethod
    def concatenate(cls, lists: Sequence["Strings"]) -> "Strings":
        data = [strings.data[: strings.offsets[-1]] for strings in lists] + [np.zeros(kernels.PADDING, np.uint8)]
        return cls(np.concatenate(data), offsets_of(np.concatenate([np.diff(strings.offsets) for strings in lists])))

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    @property
    def spans(self) -> Array:
        return np.stack([self.offsets[:-1], self.offsets[1:] - 1], axis=1)

    def hashes(self) -> Array:
        hashes = np.empty(self.size, np.uint64)
        kernels.hash_all(self, SEED, hashes)
        return hashes

    def get(self, index: int) -> str:
        return decode_packed(self.data[self.offsets[index] : self.offsets[index + 1] - 1])

    def select(self, indexes: Array) -> "Strings":
        offsets = offsets_of(self.offsets[indexes + 1] - self.offsets[indexes])
        data = np.zeros(int(offsets[-1]) + kernels.PADDING, np.uint8)
        kernels.gather(self, indexes, data)
        return Strings(data, offsets)

    def take(self, indexes: Array) -> list[str]:
        joined = np.empty(_USUAL_STRING_BYTES * len(indexes), np.uint8)
        if (size := kernels.gather.native(self, indexes, joined)) > len(joined):
            kernels.gather(self, indexes, joined := np.empty(size, np.uint8))
        strings = decode_packed(joined[:size]).split("\0")
        strings.pop()
        return strings if len(strings) == len(indexes) else list(map(self.get, indexes.tolist()))

    def starting_with(self, prefix: str) -> list[str]:
        first, *rest = encode(prefix)
        indexes = np.flatnonzero(self.data[self.offsets[:-1]] == first)
        for position, byte in enumerate(rest, 1):  # A string that ends drops out at its zero byte.
            indexes = indexes[self.data[np.minimum(self.offsets[indexes] + position, len(self.data) - 1)] == byte]
            if not len(indexes):
                break
        return self.take(indexes.astype(np.uint32))

    def is_sound(self) -> bool:
        data, offsets = self
        fits = len(offsets) and int(offsets[-1]) + kernels.PADDING <= len(data)
        return bool(fits and (offsets[1:] > offsets[:-1]).all())


class StringTable(HashedStrings):
    """Strings that can be found by value."""

    __slots__ = ()

    @classmethod
    def build(cls, strings: Strings, growth: int = 0) -> "StringTable":
        """Return a table of the strings, with slots for `growth` more. Of equal strings, it finds the last."""
        table = cls(*strings, np.zeros(int(_SLOTS_PER_STRING * (strings.size + growth)) + 1, np.uint32), SEED)
        kernels.fill_slots(table, table.slots)
        return table

    @property
    def strings(self) -> Strings:
        return Strings(self.data, self.offsets)

    def find(self, wanted: Strings) -> Array:
        """Return each wanted string's id, or -1."""
        ids = np.empty(wanted.size, np.int32)
        kernels.find(self, wanted, ids)
        return ids

    def is_sound(self) -> bool:
        """Return whether the slots are sound, given that the strings are."""
        return bool(len(self.slots) and self.slots.min() == 0 and self.slots.max() < len(self.offsets))


NO_STRINGS = Strings(np.zeros(kernels.PADDING, np.uint8), np.zeros(1, np.uint32))
