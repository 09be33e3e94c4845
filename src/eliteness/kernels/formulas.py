"""Running a formula that has been traced, with no call of Python.

Each step calls the inner loop of one of NumPy's functions by its address. So a result has the very bits that the
formula gives in Python, which the C library's logarithms and powers would not ensure.
"""

from typing import Any, NamedTuple

import numpy as np

from eliteness.kernels.jit.decorators import inline, inline_early, kernel, operation
from eliteness.kernels.jit.types import F64, I64, Array, Matrix, Mut, Number, uint64

# The kinds of step. A TEST is a loop that gives Booleans, which are then kept as 0.0 and 1.0.
# BY_RUNS is ARITHMETIC on one operand, which is done once for each run of equal values.
INPUT, CONSTANT, WHERE, ARITHMETIC, TEST, BY_RUNS = range(6)
# The columns of a step. One that does not vary has a single value. Its operands are earlier steps, or -1.
KIND, VARIES, LOOP, LOOP_DATA, FIRST, SECOND, THIRD = range(7)
# Registers have a row for each step, and a last one for Booleans and runs.
MAX_STEPS, MAX_VALUES = 255, 128
# Rows are kept apart, since some loops round differently if their arrays seem to overlap.
REGISTERS_SHAPE = MAX_STEPS + 1, MAX_VALUES + 8
_FLOAT_BYTES = 8


class Formula(NamedTuple):
    """Its first steps are its inputs."""

    steps: Matrix[I64]
    constants: F64
    """By step."""
    results: I64
    """The step that gives each result."""


@operation(int, Array)
def _address_of(emitter: Any, array: Any) -> Any:
    return emitter.builder.ptrtoint(array.data, emitter.int(64))


@operation(None, int, int, int, tuple[int, int, int], tuple[int, int, int])
def _call_loop(emitter: Any, loop: Any, data: Any, count: Any, addresses: Any, strides: Any) -> None:
    """Call a `PyUFuncGenericFunction`."""
    arrays = [[emitter.builder.extract_value(triple, index) for index in range(3)] for triple in (addresses, strides)]
    arguments = []
    for words in arrays[0], [count], arrays[1]:
        arguments.append(emitter.stack_words(len(words)))
        emitter.store(arguments[-1], words)
    emitter.call(loop, *arguments, data, result=emitter.ir.VoidType())


@inline
def result_of(formula: Formula, registers: Array, result: Number, index: Number) -> Number:
    step = formula.results[result]
    return registers[step, index * formula.steps[step, VARIES]]


@inline_early
def _values_of(formula: Formula, registers: Array, step: Number, size: Number) -> Array:
    """Return a step's values. If it has only one, that is repeated, so that a loop over them can use vectors."""
    values = registers[step]
    if not formula.steps[step, VARIES]:
        value = values[0]
        for index in range(size):
            values[index] = value
    return values


@inline_early
def results_of(formula: Formula, registers: Array, result: Number, size: Number) -> Array:
    return _values_of(formula, registers, formula.results[result], size)


@inline
def _run_loop(steps: Array, step: Array, registers: Array, size: Number, output: Number, item_size: Number) -> None:
    first, first_stride = _address_of(registers[step[FIRST]]), _FLOAT_BYTES * steps[step[FIRST], VARIES]
    addresses, strides = (first, output, output), (first_stride, item_size, item_size)
    if step[SECOND] >= 0:
        second, second_stride = _address_of(registers[step[SECOND]]), _FLOAT_BYTES * steps[step[SECOND], VARIES]
        addresses, strides = (first, second, output), (first_stride, second_stride, item_size)
    _call_loop(step[LOOP], step[LOOP_DATA], size, addresses, strides)


@inline
def _run_by_runs(step: Array, registers: Array, size: Number, values: Array) -> None:
    operand, runs, count = registers[step[FIRST]].view(np.uint64), registers[MAX_STEPS].view(np.uint64), uint64(1)
    runs[0] = previous = operand[0]
    for index in range(size):
        if operand[index] != previous:
            runs[count] = previous = operand[index]
            count += uint64(1)
    output, stride = _address_of(values), np.int64(_FLOAT_BYTES)
    _call_loop(
        step[LOOP], step[LOOP_DATA], np.int64(count), (_address_of(runs), output, output), (stride, stride, stride)
    )
    end = uint64(size)
    while count:  # Going backward, no result is overwritten before it is read.
        count -= uint64(1)
        value, bits = values[count], runs[count]
        while end and operand[end - uint64(1)] == bits:
            end -= uint64(1)
            values[end] = value


@kernel
def evaluate(formula: Formula, registers: Mut[Matrix[F64]], count: int, is_repeat: bool) -> None:
    """Run a formula on `count` values of its inputs, which are in the first registers.

    If it `is_repeat`, the steps that do not vary keep their values from the last time.
    """
    steps, flags = formula.steps, registers[MAX_STEPS].view(np.uint8)
    for row, step in enumerate(steps):
        if is_repeat and not step[VARIES]:
            continue
        values, size = registers[row], count if step[VARIES] else 1
        if step[KIND] == CONSTANT:
            values[0] = formula.constants[row]
        elif step[KIND] == ARITHMETIC:
            _run_loop(steps, step, registers, size, _address_of(values), np.int64(_FLOAT_BYTES))
        elif step[KIND] == BY_RUNS:
            _run_by_runs(step, registers, size, values)
        elif step[KIND] == TEST:
            _run_loop(steps, step, registers, size, _address_of(flags), np.int64(1))
            for index in range(size):
                values[index] = flags[index]
        elif step[KIND] == WHERE:
            tests = _values_of(formula, registers, step[FIRST], size)
            if_true = _values_of(formula, registers, step[SECOND], size).view(np.int64)
            if_false, bits = _values_of(formula, registers, step[THIRD], size).view(np.int64), values.view(np.int64)
            for index in range(size):  # LLVM would choose between the two addresses, and so not use vectors.
                bits[index] = if_false[index] ^ (if_false[index] ^ if_true[index]) * (tests[index] != 0)
