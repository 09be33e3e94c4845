"""Finding a kernel's machine code, and making a built-in function of it."""

import ctypes
import functools
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, NoReturn, Protocol, cast

import numpy as np

from eliteness._util import cancellation
from eliteness._util.locks import no_fork
from eliteness.kernels.jit import bridge, prebuilt
from eliteness.kernels.jit.decorators import KERNELS, Kernel
from eliteness.kernels.jit.signature import array_type, leaves, members, word_count

_METH_FASTCALL = 0x80
_KINDS = {int: bridge.INT, np.uint64: bridge.UINT, float: bridge.FLOAT, np.float32: bridge.FLOAT}
_KINDS |= {bool: bridge.BOOL, bytes: bridge.BYTES, bytearray: bridge.BYTEARRAY, object: bridge.OBJECT}

before_compiling: list[Callable[[], None]] = []
"""Functions to call whenever a kernel has to be compiled."""


class Library(Protocol):
    def address_of(self, symbol: str) -> int:
        """Return the address of a kernel, or of the bridge's table."""


class _MethodDefinition(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("code", ctypes.c_void_p), ("flags", ctypes.c_int), ("doc", ctypes.c_char_p))


_new_function = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


@functools.cache
def _library() -> Library:
    """Return the prebuilt kernels if there are any, or else a library that compiles each as it is asked for."""
    library: Library | None = prebuilt.load()
    if library is None:
        from eliteness.kernels.jit.on_demand import OnDemandLibrary

        library = OnDemandLibrary(before_compiling)
    library.address_of(bridge.call_from_python.symbol)  # The table is compiled with the bridge.
    functions = [prebuilt.address_of_function(ctypes.pythonapi[name]) for name in bridge.FUNCTIONS]
    values = [*map(id, (_callback, None, np.ndarray, bytes, bytearray, tuple, OverflowError)), object.__basicsize__]
    table = (ctypes.c_int64 * len(bridge.TABLE)).from_address(library.address_of(bridge.TABLE_SYMBOL))
    table[:] = [*functions, *values]
    return library


def _address_of(symbol: str) -> int:
    with cancellation.off_the_clock(), no_fork:
        return _library().address_of(symbol)


def _callback(request: str) -> int:
    """Serve a kernel, which asks for a checkpoint, for the error of a failed check, or for another kernel's address."""
    if request in KERNELS:
        return _address_of(request)
    if request != "checkpoint":
        raise IndexError(request)
    cancellation.checkpoint()
    return 0


def bind(kernel: Kernel[..., Any]) -> Callable[..., Any]:
    return _builtin(kernel.py_func.__name__, _address_of(kernel.symbol), kernel.parameters, kernel.result)


@functools.cache
def packer(struct_class: type) -> tuple[Callable[[int, Any], None], int]:
    """Return a function that writes a named tuple's words at an address, and how many they are."""
    return _builtin("pack", 0, {"address": int, struct_class.__name__: struct_class}, None), word_count(struct_class)


def _describe(parameters: dict[str, Any], parent: int, prefix: str, names: list[str]) -> Iterator[tuple[int, ...]]:
    """Yield the rows of a descriptor, and add each one's name to `names`."""
    for index, (name, annotation) in enumerate(parameters.items()):
        names.append(prefix + name)
        if (nested := members(annotation)) is not None:
            yield bridge.TUPLE, parent, index, len(nested), 0, 0
            yield from _describe(nested, len(names) - 1, f"{prefix}{name}.", names)
        elif annotation not in _KINDS and (array := array_type(annotation)):
            dtype, flags = array.dtype.itemsize << 8 | ord(array.dtype.kind), bridge.WRITABLE * array.is_mutable
            yield bridge.ARRAY, parent, index, array.dimensions, dtype, bridge.READABLE | flags
        else:
            yield _KINDS[annotation], parent, index, 0, 0, 0


def _builtin(name: str, address: int, parameters: dict[str, Any], result: Any) -> Callable[..., Any]:
    names: list[str] = []
    rows, kinds = list(_describe(parameters, -1, "", names)), [_KINDS[leaf] for leaf in leaves(result)]
    header = [address, object in parameters.values(), len(parameters), len(rows), len(kinds), *kinds]
    if max(len(rows), sum(map(word_count, parameters.values()))) > bridge.MAX_WORDS or len(header) > bridge.FIRST_ROW:
        raise TypeError(f"{name} has too many parameters or results")
    descriptor = np.array([*header, *[0] * (bridge.FIRST_ROW - len(header)), *chain(*rows)], np.int64)

    def refuse(row: int) -> NoReturn:
        fault = f"takes {len(parameters)} arguments" if row < 0 else f"was given the wrong type for {names[row]}"
        raise TypeError(f"{name} {fault}")

    definition = _MethodDefinition(name.encode(), _address_of(bridge.call_from_python.symbol), _METH_FASTCALL, None)
    # The function does not own its definition, so that is kept in its `self`.
    binding = descriptor.tobytes(), refuse, definition
    return cast(Callable[..., Any], _new_function(ctypes.addressof(definition), binding, None))
