"""How kernels are declared, compiled on first use, and cached."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeAlias, TypeVar, cast

import numba
import numpy as np
import xxhash
from numpy.typing import NDArray

from eliteness._util.cancellation import off_the_clock

Array: TypeAlias = NDArray[Any]
# Inside a kernel, numbers are machine values whose width is the compiler's business.
Number: TypeAlias = Any
float32: Callable[[Number], Number] = np.float32
int64: Callable[[Number], Number] = np.int64
# Indexing with an unsigned number spares the test for a negative one.
uint64: Callable[[Number], Number] = np.uint64

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_Function = TypeVar("_Function", bound=Callable[..., Any])

# Without Numba's runtime there are no reference counts to maintain in inner loops.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_jit: Any = numba.njit
_types: Any = numba.types


def reads(dtype: Any, dimensions: int = 1) -> Any:
    """The type of an array argument that is only read. It accepts writable arrays too."""
    return writes(dtype, dimensions).copy(readonly=True)


def writes(dtype: Any, dimensions: int = 1) -> Any:
    return _types.Array(scalar(dtype), dimensions, "C")


def scalar(dtype: Any) -> Any:
    return cast(Any, numba).from_dtype(dtype)


def together(*types: Any) -> Any:
    """The type of a tuple argument."""
    return _types.Tuple(types)


NOTHING = _types.none
"""The type of an argument that is None. Branches on that are settled when the kernel is compiled."""
BYTES, BYTE_ARRAY = (cast(Any, numba).typeof(kind()) for kind in (bytes, bytearray))


def helper(function: _Function) -> _Function:
    """Compile a function that only kernels call."""
    return cast(_Function, _jit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def section(function: _Function) -> _Function:
    """Like `helper`, for a large function with one caller. It is not compiled on its own first, which saves seconds."""
    return cast(_Function, _jit(inline="always", **_OPTIONS)(function))


def routine(function: _Function) -> _Function:
    """Like `helper`, for a function too large to be worth copying into each caller."""
    return cast(_Function, _jit(no_cpython_wrapper=True, **_OPTIONS)(function))


class Kernel(Generic[_Arguments, _Result]):
    def __init__(self, function: Callable[_Arguments, _Result], argument_types: tuple[Any, ...]) -> None:
        self._function, self.argument_types = function, argument_types
        self._dispatcher: Any = None
        self._address = 0

    def __call__(self, *arguments: _Arguments.args, **_: _Arguments.kwargs) -> _Result:
        return (self._dispatcher or self._loaded())(*arguments)  # type: ignore[no-any-return]

    def _loaded(self) -> Any:
        with off_the_clock(), _compiling:
            self._dispatcher = self._dispatcher or _compile(self._function, self.argument_types)
        return self._dispatcher

    @property
    def _compiled(self) -> Any:
        (compiled,) = (self._dispatcher or self._loaded()).overloads.values()
        return compiled

    @property
    def unchecked(self) -> Callable[_Arguments, _Result]:
        """Quicker to call, since it trusts the arguments to be of their types."""
        return cast(Callable[_Arguments, _Result], self._compiled.entry_point)

    @property
    def address(self) -> int:
        """See `held.caller_of`."""
        if not self._address:
            with off_the_clock(), _compiling:  # LLVM has a lock of its own, which a fork must not find taken.
                self._address = self._compiled.library.get_pointer_to_function(self._compiled.fndesc.llvm_func_name)
        return self._address


def kernel(*argument_types: Any) -> Callable[[Callable[_Arguments, _Result]], Kernel[_Arguments, _Result]]:
    """Compile a function that Python calls. It has one signature, so processes can share its cache."""
    return lambda function: Kernel(function, argument_types)


_compiling = threading.RLock()
if hasattr(os, "register_at_fork"):  # Or a child could inherit the compiler's locks from a thread that it lacks.
    os.register_at_fork(
        before=_compiling.acquire, after_in_parent=_compiling.release, after_in_child=_compiling.release
    )


def _compile(function: Callable[..., Any], argument_types: tuple[Any, ...]) -> Any:
    # Numba names cache files after the function and watches only the function's own file.
    # One function may be several kernels, each with its one signature and so its own files.
    signature = xxhash.xxh32_hexdigest(str(argument_types).encode())
    function.__qualname__ = f"{function.__name__}_{_source_digest()}_{signature}"
    dispatcher = _jit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # No folder is writable: compile in every process.
        dispatcher.enable_caching()
    if not _load_quickly(dispatcher, argument_types):
        dispatcher.compile(argument_types)
    dispatcher.disable_compile()
    return dispatcher


def _load_quickly(dispatcher: Any, argument_types: tuple[Any, ...]) -> bool:
    """`compile` reads the cache too, but first imports the whole compiler: half of a short command's time."""
    try:
        cached = dispatcher._cache._load_overload(argument_types, dispatcher.targetctx)
    except AttributeError:  # There is no cache, or a later Numba keeps it elsewhere.
        return False
    if cached is not None:
        dispatcher.add_overload(cached)
    return cached is not None


@functools.cache
def _source_digest() -> str:
    digest = xxhash.xxh3_64(b"checked" if cast(Any, numba).config.BOUNDSCHECK else b"")
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
