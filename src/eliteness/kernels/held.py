"""Arguments that are converted once, and kernels that call kernels.

Passing an array from Python takes longer than a small index takes to search. So a tuple of arrays is written to memory
as kernels have it, and read from there. Calls go by address, or each caller would compile its own copy of the callee.
"""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from eliteness.kernels.compiler import Array, Kernel, kernel, writes
from eliteness.kernels.machine import intrinsic

_tools: Any = cgutils
# More than an array of three dimensions takes.
_WORDS_PER_MEMBER = 12


def _members(kind: Any) -> int:
    return sum(map(_members, kind.types)) if hasattr(kind, "types") else 1


def _typed(context: Any, builder: Any, address: Any, kind: Any) -> Any:
    return builder.inttoptr(address, context.get_data_type(kind).as_pointer())


@intrinsic
def _write(_: Any, address: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        context.pack_value(builder, value, values[1], _typed(context, builder, values[0], value))

    return types.none(types.int64, value), generate


def _hold(row: Array, value: Any) -> None:
    _write(row.ctypes.data, value)


class Held:
    """Rows of one layout. `address` is good for as long as this object lives."""

    def __init__(self, words: Array, rows: Sequence[tuple[Any, ...]]) -> None:
        self._words, self._rows = words, rows
        self.address: int = words.ctypes.data

    def __reduce__(self) -> NoReturn:
        raise TypeError("addresses in memory cannot be copied or pickled")


class Layout:
    def __init__(self, kind: Any) -> None:
        self._hold, words = kernel(writes(np.int64), kind)(_hold), _WORDS_PER_MEMBER * _members(kind)
        self._words = words

        @intrinsic
        def read(_: Any, address: Any, row: Any) -> Any:
            def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
                at = builder.add(values[0], builder.mul(values[1], ir.IntType(64)(8 * words)))
                return context.unpack_value(builder, kind, _typed(context, builder, at, kind))

            return kind(types.int64, types.int64), generate

        self.read = read
        """In a kernel: the tuple in a row at some address."""

    def hold(self, rows: Sequence[tuple[Any, ...]]) -> Held:
        words = np.empty((len(rows), self._words), np.int64)
        for own, row in zip(words, rows, strict=True):
            self._hold(own, row)
        return Held(words, rows)


def caller_of(callee: Kernel[..., Any], result: Any) -> Callable[..., Any]:
    """For a kernel: a function of the callee's address, and a tuple of tuples that together are its arguments."""
    wanted = callee.argument_types

    @intrinsic
    def call(_: Any, address: Any, groups: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            given = [
                pair
                for group, value in zip(groups, _tools.unpack_tuple(builder, values[1]), strict=True)
                for pair in zip(_tools.unpack_tuple(builder, value), group, strict=True)
            ]
            arguments = [context.cast(builder, *pair, kind) for pair, kind in zip(given, wanted, strict=True)]
            convention = context.call_conv
            function = builder.inttoptr(values[0], convention.get_function_type(result, wanted).as_pointer())
            status, value = convention.call_function(builder, function, result, wanted, arguments)
            with _tools.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            return value

        return result(types.int64, groups), generate

    return call
