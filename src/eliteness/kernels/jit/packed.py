"""Packed arguments: named tuples that are converted for kernels once, and then passed by address.

Converting a few dozen arrays takes longer than a small index takes to search.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Generic, NoReturn, TypeVar, cast

import numpy as np

from eliteness.kernels.jit.decorators import Kernel
from eliteness.kernels.jit.numba_internals import load_struct, numba_type, store_struct
from eliteness.kernels.jit.types import Address

_Struct = TypeVar("_Struct", bound=tuple[Any, ...])
# No member takes more, not even an array of three dimensions.
_WORDS_PER_MEMBER = 12


class Packed(Generic[_Struct]):
    """An array of named tuples of one class. The caller must keep it alive for as long as its `address` is in use."""

    def __init__(self, struct_class: type[_Struct], rows: Sequence[_Struct]) -> None:
        store, words = _packer(cast(Any, struct_class))
        self.rows, self._memory = rows, np.empty(words * len(rows), np.int64)
        self.address: Address = self._memory.ctypes.data
        for index, row in enumerate(rows):
            store(self.address, index, row)

    def __reduce__(self) -> NoReturn:
        raise TypeError("addresses in memory cannot be copied or pickled")


unpack = cast(Callable[[type[_Struct], Address, int], _Struct], load_struct)
"""In a kernel, `unpack(struct_class, address, index)` reads one row of a `Packed`."""


def _store(address: Address, index: int, row: Any) -> None:
    store_struct(address, index, row)


@functools.cache
def _packer(struct_class: type) -> tuple[Kernel[[Address, int, Any], None], int]:
    """Return the kernel that writes a row, and the most words that a row takes."""
    return Kernel(_store, row=struct_class), _WORDS_PER_MEMBER * _count_members(numba_type(struct_class))


def _count_members(member_type: Any) -> int:
    return sum(map(_count_members, member_type.types)) if hasattr(member_type, "types") else 1
