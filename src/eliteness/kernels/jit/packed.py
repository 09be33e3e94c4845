"""Packed arguments: named tuples that are converted for kernels once, and then passed by address."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, NoReturn, TypeVar, cast

import numpy as np

from eliteness.kernels.jit import runtime
from eliteness.kernels.jit.decorators import Declaration
from eliteness.kernels.jit.types import Address

_Struct = TypeVar("_Struct", bound=tuple[Any, ...])


class Packed(Generic[_Struct]):
    """An array of named tuples of one class. The caller must keep it alive for as long as its `address` is in use.

    It keeps alive whatever is `referred_to` by the addresses in its rows.
    """

    def __init__(self, struct_class: type[_Struct], rows: Sequence[_Struct], referred_to: object = None) -> None:
        self._referred_to = referred_to
        pack, words = runtime.packer(cast(Any, struct_class))
        self.rows, self._memory = rows, np.empty(words * len(rows), np.int64)
        self.address: Address = self._memory.ctypes.data
        for index, row in enumerate(rows):
            pack(self.address + 8 * words * index, row)

    def __reduce__(self) -> NoReturn:
        raise TypeError("addresses in memory cannot be copied or pickled")


def _unpack(struct_class: type[_Struct], address: Address, index: int) -> _Struct:
    """In a kernel, read one row of a `Packed`."""
    raise NotImplementedError


unpack = cast(Callable[[type[_Struct], Address, int], _Struct], Declaration(_unpack, unpacks=True))
