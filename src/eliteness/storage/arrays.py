"""The container of every data file: named arrays that are used in place, and checked on first use."""

import mmap
import struct
from collections.abc import Container, Iterator
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest as checksum

from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness.errors import DamagedIndexError

_MAGIC = b"ELITENES"
_PREAMBLE = struct.Struct("<8sQQ")  # magic, the header's size, the header's checksum
_ALIGNMENT = 64
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]


class _Entry(msgspec.Struct):
    dtype: Literal["uint8", "uint16", "uint32", "uint64", "float32", "float64"]
    offset: _Count
    count: _Count
    checksum: int


class _Header(msgspec.Struct):
    file: str
    """The file's name, so that no other file can stand in for it."""
    numbers: dict[str, _Count]
    arrays: dict[str, _Entry]


def _padding(size: int) -> bytes:
    return bytes(-size % _ALIGNMENT)


class Arrays:
    """Named arrays and integers, held in memory."""

    name = "in memory"

    def __init__(self, arrays: dict[str, Array], numbers: dict[str, int]) -> None:
        self._arrays, self._numbers = arrays, numbers

    @cached_property
    def size(self) -> int:
        """The total size of the arrays, in bytes."""
        return sum(array.nbytes for array in self._arrays.values())

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def number(self, name: str) -> int:
        self.require(name in self._numbers, f"it has no {name}")
        return self._numbers[name]

    def unchecked(self, name: str, dtype: type | None = None) -> Array:
        """Return an array without verifying its checksum. This suits arrays whose blocks have their own checksums."""
        self.require(name in self._arrays and dtype in (None, self._arrays[name].dtype), f"it has no {name}")
        return self._arrays[name]

    def get(self, name: str, dtype: type | None = None) -> Array:
        return self.unchecked(name, dtype)

    def verify(self) -> None:
        """Verify every byte. Arrays in memory have no checksums, so there is nothing to do."""

    def with_replaced(self, arrays: dict[str, Array], dropped: Container[str] = ()) -> "Arrays":
        """Return a copy in memory, with some arrays replaced or added, and without those that are `dropped`."""
        self.verify()  # Otherwise damage would be copied into a file with good checksums.
        kept = {name: array for name, array in self._arrays.items() if name not in dropped}
        return Arrays(kept | arrays, self._numbers)

    def require(self, condition: object, cause: str) -> None:
        """Raise `DamagedIndexError` unless the condition holds."""
        if not condition:
            raise DamagedIndexError.of(self.name, cause)

    def file_chunks(self, name: str) -> Iterator[bytes | memoryview]:
        """Yield the bytes of a file with that name: a preamble, a JSON header, and then each array, aligned."""
        entries, offset = {}, 0
        for key, array in self._arrays.items():
            entries[key] = _Entry(array.dtype.name, offset, len(array), checksum(array.data))  # type: ignore[arg-type]
            offset += array.nbytes + len(_padding(array.nbytes))
        header = msgspec.json.encode(_Header(name, self._numbers, entries))
        yield _PREAMBLE.pack(_MAGIC, len(header), checksum(header)) + header + _padding(_PREAMBLE.size + len(header))
        for array in self._arrays.values():
            yield array.data
            yield _padding(array.nbytes)


class ArrayFile(Arrays):
    """Named arrays and integers that are views of a file's bytes."""

    def __init__(self, path: Path, content: bytes | mmap.mmap) -> None:
        self.name, self._content = str(path), content
        try:
            magic, size, expected = _PREAMBLE.unpack_from(content)
            end = _PREAMBLE.size + size
            encoded = content[_PREAMBLE.size : end]
            self.require(magic == _MAGIC and checksum(encoded) == expected, "its header is altered")
            header = msgspec.json.decode(encoded, type=_Header)
            start = end + len(_padding(end))
            arrays = {
                name: np.frombuffer(content, entry.dtype, entry.count, start + entry.offset)
                for name, entry in header.arrays.items()
            }
        except (struct.error, msgspec.DecodeError, ValueError, OverflowError) as error:
            raise DamagedIndexError.of(self.name, "it is cut short or altered") from error
        super().__init__(arrays, header.numbers)
        self.require(all(array.flags.aligned for array in arrays.values()), "an array is out of place")
        self.require(header.file == path.name, f"it holds the content of {header.file}")
        sizes = [end, *(array.nbytes for array in arrays.values())]
        ends = list(accumulate(size + len(_padding(size)) for size in sizes))
        self.require(ends[-1] == len(content), "it is cut short or has grown")
        self._gaps = [slice(end - len(_padding(size)), end) for size, end in zip(sizes, ends, strict=True)]
        self._checksums = {name: entry.checksum for name, entry in header.arrays.items()}

    def get(self, name: str, dtype: type | None = None) -> Array:
        array = self.unchecked(name, dtype)
        self.require(checksum(array.data) == self._checksums[name], f"the checksum of its {name} does not match")
        return array

    def verify(self) -> None:
        for name in self._arrays:
            self.get(name)
        self.require(not any(any(self._content[gap]) for gap in self._gaps), "its padding is altered")
