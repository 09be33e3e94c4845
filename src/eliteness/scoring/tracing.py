"""Tracing a NumPy formula: calling it with stand-ins for arrays, and recording its steps for a kernel to run."""

import ctypes
from collections.abc import Callable, Sequence
from functools import cache
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from eliteness._util.arrays import Array
from eliteness.kernels import formulas
from eliteness.kernels.formulas import MAX_STEPS, REGISTERS_SHAPE, VARIES, Formula, evaluate

# An array's `**` takes these shortcuts, whose last bits may differ from those of `np.power`.
_POWERS = {-1: np.reciprocal, 0.5: np.sqrt, 1: np.positive, 2: np.square}
_LOGICAL: dict[np.ufunc, np.ufunc] = {
    np.invert: np.logical_not,
    np.bitwise_and: np.logical_and,
    np.bitwise_or: np.logical_or,
}


class _UfuncObject(ctypes.Structure):
    """The first members of `PyUFuncObject`, in NumPy's C API."""

    _fields_ = (
        ("header", ctypes.c_byte * object.__basicsize__),
        ("counts", ctypes.c_int * 4),
        ("functions", ctypes.POINTER(ctypes.c_int64)),
        ("data", ctypes.POINTER(ctypes.c_int64)),
    )


@cache
def loop_of(ufunc: np.ufunc) -> tuple[int, int, int]:
    """Return the kind of step that a function of floats makes, and the addresses of its loop and that loop's data."""
    members = _UfuncObject.from_address(id(ufunc))
    # Other libraries' loops may need the GIL, and a later NumPy may lay its functions out otherwise.
    is_as_expected = members.counts[:3] == [ufunc.nin, ufunc.nout, ufunc.nargs] and bool(members.functions)
    if is_as_expected and getattr(np, ufunc.__name__, None) is ufunc and not ufunc.signature:
        for kind, result in (formulas.ARITHMETIC, "d"), (formulas.TEST, "?"):
            if (types := f"{'d' * ufunc.nin}->{result}") in ufunc.types:
                index = ufunc.types.index(types)
                if members.functions[index]:
                    return kind, members.functions[index], members.data[index] if members.data else 0
    raise TypeError(f"{ufunc.__name__} cannot be traced")


class _Trace:
    """The steps so far. One that is taken twice is recorded once."""

    def __init__(self) -> None:
        self.steps: list[tuple[int, ...]] = []
        self.constants: list[float] = []
        self._rows: dict[object, int] = {}

    def add(self, kind: int, varies: bool, loop: Sequence[int], operands: list[int], constant: float = 0.0) -> int:
        step = kind, varies, *loop, *operands, *[-1] * (3 - len(operands))
        if (row := self._rows.setdefault((step, constant.hex()), len(self.steps))) == len(self.steps):
            if row == MAX_STEPS:
                raise TypeError("the formula is too long to be traced")
            self.steps.append(step)
            self.constants.append(constant)
        return row

    def row_of(self, value: Any) -> int:
        if isinstance(value, np.ndarray | np.generic) and not value.ndim:
            value = value.item()  # This also unwraps a stand-in that has been through `np.asarray`.
        if isinstance(value, _Traced):
            return value.row
        if not isinstance(value, Real):
            raise TypeError(f"{type(value).__name__} cannot be traced")
        return self.add(formulas.CONSTANT, False, (0, 0), [], float(value))

    def apply(self, kind: int, loop: Sequence[int], operands: Sequence[Any]) -> "_Traced":
        rows = list(map(self.row_of, operands))
        row = self.add(kind, any(self.steps[row][VARIES] for row in rows), loop, rows)
        return _Traced(self, row, kind == formulas.TEST)


class _Traced(NDArrayOperatorsMixin):
    """A stand-in for an array. It has no values, so whatever would read one raises an error."""

    def __init__(self, trace: _Trace, row: int, is_boolean: bool) -> None:
        self._trace, self.row, self._is_boolean = trace, row, is_boolean

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> "_Traced":
        are_booleans = all(isinstance(operand, _Traced) and operand._is_boolean for operand in operands)
        kind, *loop = loop_of(_LOGICAL.get(ufunc, ufunc) if are_booleans else ufunc)
        (target,) = options.pop("out", [None])
        if method != "__call__" or options or (are_booleans and kind != formulas.TEST):
            return NotImplemented  # type: ignore[no-any-return]
        result = self._trace.apply(kind, loop, operands)
        if target is None:
            return result
        vars(target).update(vars(result))
        return target  # type: ignore[no-any-return]

    def __array_function__(self, function: Any, types: Any, arguments: Sequence[Any], options: Any) -> Any:
        is_where = function is np.where and len(arguments) == 3
        return self._trace.apply(formulas.WHERE, (0, 0), arguments) if is_where else NotImplemented

    def __pow__(self, exponent: Any) -> Any:
        shortcut = _POWERS.get(exponent) if isinstance(exponent, int | float) else None
        return shortcut(self) if shortcut else super().__pow__(exponent)

    def __bool__(self) -> NoReturn:
        raise TypeError("a branch cannot be traced")


def trace(function: Callable[..., Sequence[Any]], samples: Sequence[Array], varies: Sequence[bool]) -> Formula | None:
    """Return the steps from a function's arrays to its results, or None if a kernel cannot take them.

    They must give what the function does on `samples` of its inputs. One that does not vary has equal samples.
    """
    recorded, registers, size = _Trace(), np.empty(REGISTERS_SHAPE), len(samples[0])
    inputs = [
        _Traced(recorded, recorded.add(formulas.INPUT, flag, (0, 0), [], float(index)), sample.dtype == np.bool_)
        for index, (sample, flag) in enumerate(zip(samples, varies, strict=True))
    ]
    try:
        with np.errstate(all="ignore"):
            results = list(map(recorded.row_of, function(*inputs)))
            expected = np.array([np.full(size, values, np.float64) for values in function(*map(np.copy, samples))])
    except Exception:  # If the fault is the formula's own, Python meets it again when it is asked for the results.
        return None
    formula = Formula(np.array(recorded.steps, np.int64), np.array(recorded.constants), np.array(results, np.int64))
    registers[: len(samples), :size] = samples
    evaluate(formula, registers, size, False)
    found = registers[formula.results[:, None], formula.steps[results, VARIES, None] * np.arange(size)]
    return formula if np.array_equal(found, expected, equal_nan=True) else None


def reads(formula: Formula, *inputs: int) -> bool:
    """Return whether a formula uses any of some inputs."""
    used = {*formula.steps[:, formulas.FIRST :].ravel().tolist(), *formula.results.tolist()}
    return not used.isdisjoint(inputs)
