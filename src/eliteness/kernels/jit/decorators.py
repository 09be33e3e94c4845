"""The decorators that declare compiled functions. They only record what they are given, so declaring costs nothing."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Generic, ParamSpec, TypeVar, cast

from eliteness._util.caching import cached_property

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_Function = TypeVar("_Function", bound=Callable[..., Any])

KERNELS: dict[str, "Kernel[..., Any]"] = {}
"""Every kernel whose module has been imported, by its symbol."""


class Declaration:
    """A function that compiled code can call. Numba reads these attributes when it meets the function's name."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self.py_func, self.targetoptions = function, options

    @cached_property
    def _numba_type_(self) -> Any:
        return import_module("eliteness.kernels.jit.numba_internals").type_of_declaration(self)


class Operation(Declaration):
    """A function that emits LLVM code. It is given an `Emitter`, and then the arguments that a kernel passes."""


class Kernel(Declaration, Generic[_Parameters, _Result]):
    """A function with one signature, taken from its annotations, which releases the GIL unless it takes an `object`.

    Python calls it, and so may other kernels. Those call it by address, so they neither hold a copy of it nor wait
    for it to compile unless they reach the call.
    """

    def __init__(self, function: Callable[_Parameters, _Result]) -> None:
        super().__init__(function)
        self.parameters = dict(function.__annotations__)
        self.result = self.parameters.pop("return")
        self.symbol = f"{function.__module__}.{function.__name__}".replace(".", "_")
        KERNELS[self.symbol] = self

    def __call__(self, *arguments: _Parameters.args, **_: _Parameters.kwargs) -> _Result:
        return self.native(*arguments)  # type: ignore[call-arg]

    @cached_property
    def native(self) -> Callable[_Parameters, _Result]:
        """The kernel as a built-in function, which is a little quicker to call."""
        return cast(Callable[_Parameters, _Result], import_module("eliteness.kernels.jit.runtime").bind(self))


kernel = Kernel


def inline(function: _Function) -> _Function:
    """Declare a small function that only kernels call, and that is copied into each caller."""
    return cast(_Function, Declaration(function, forceinline=True))


def inline_early(function: _Function) -> _Function:
    """Like `inline`, for a function that returns an array, which Numba would not compile alone."""
    return cast(_Function, Declaration(function, inline="always"))


def subroutine(function: _Function) -> _Function:
    """Like `inline`, for a function too large to be worth copying into each caller."""
    return cast(_Function, Declaration(function))


def operation(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Declare an `Operation`, with the annotations of its result and parameters. `Array` takes any array."""
    return lambda emit: cast(Any, Operation(emit, result=result, parameters=parameters))


@operation(None)
def checkpoint(emitter: Any) -> None:
    """Raise `DeadlineError` if the calling work has a deadline that has passed."""
    emitter.call_python("checkpoint")
