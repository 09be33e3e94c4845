"""The decorators that declare compiled functions."""

import functools
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, cast

import xxhash

from eliteness._util import cancellation
from eliteness._util.caching import cached_property
from eliteness._util.locks import no_fork
from eliteness.kernels.jit import numba_internals
from eliteness.kernels.jit.numba_internals import CHECKS_BOUNDS, Compiled, intrinsic, jit, numba_type

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_Function = TypeVar("_Function", bound=Callable[..., Any])


def inline(function: _Function) -> _Function:
    """Compile a small function that only kernels call, and copy it into each caller."""
    return cast(_Function, jit(function, no_cpython_wrapper=True, forceinline=True))


def inline_early(function: _Function) -> _Function:
    """Like `inline`, but the function is never compiled alone.

    That saves seconds for a large function with one caller, and lets a function return an array.
    """
    return cast(_Function, jit(function, inline="always"))


def subroutine(function: _Function) -> _Function:
    """Like `inline`, for a function too large to be worth copying into each caller."""
    return cast(_Function, jit(function, no_cpython_wrapper=True))


class Kernel(Generic[_Parameters, _Result]):
    """A function with one signature, taken from its annotations, which is compiled when it is first called.

    Python calls it, and so may other kernels. Those call it by address, so they neither hold a copy of it nor wait
    for it to compile unless they reach the call.
    """

    def __init__(self, function: Callable[_Parameters, _Result], **annotations: Any) -> None:
        self._function, self._annotations = function, function.__annotations__ | annotations
        self._compiled: Compiled | None = None

    def __call__(self, *arguments: _Parameters.args, **_: _Parameters.kwargs) -> _Result:
        return (self._compiled or self._compile()).checked(*arguments)  # type: ignore[no-any-return]

    @cached_property
    def unchecked(self) -> Callable[_Parameters, _Result]:
        """The kernel without its check of the arguments' types, which takes microseconds for named tuples.

        The types must then be exact. The check stays on wherever bounds are checked, so the tests prove that they are.
        """
        compiled = self._compile()
        return cast(Callable[_Parameters, _Result], compiled.checked if CHECKS_BOUNDS else compiled.unchecked)

    def address(self) -> int:
        with cancellation.off_the_clock(), no_fork:  # LLVM has a lock of its own, which a fork must not find taken.
            return self._compile().address()

    def _signature(self) -> Any:
        *parameters, result = map(numba_type, self._annotations.values())
        return result(*parameters)

    def _compile(self) -> Compiled:
        with cancellation.off_the_clock(), no_fork:
            if not self._compiled:
                # Numba names cache files after the function, and watches only the function's own file.
                function, signature = self._function, self._signature()
                digest = xxhash.xxh3_64_hexdigest(f"{_source_digest()} {signature}".encode())
                function.__qualname__ = f"{function.__name__}_{digest}"
                self._compiled = Compiled(function, signature)
            return self._compiled

    @cached_property
    def _numba_type_(self) -> Any:
        """Numba reads this when it meets the kernel's name in another kernel."""
        find_address = functools.partial(_address_of, f"{self._function.__module__}:{self._function.__name__}")
        return numba_internals.linked_call_type(self._function, self._signature(), find_address)


kernel = Kernel


def _address_of(name: str) -> int:
    return int(pkgutil.resolve_name(name).address())


@functools.cache
def _source_digest() -> str:
    digest = xxhash.xxh3_64(b"checked" if CHECKS_BOUNDS else b"")
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


@intrinsic
def checkpoint(_: Any) -> Any:
    """Call `eliteness._util.cancellation.checkpoint` from a kernel."""

    def generate(context: Any, builder: Any, *_: Any) -> None:
        numba_internals.call_python(context, builder, cancellation.checkpoint)

    return numba_internals.types.none(), generate
