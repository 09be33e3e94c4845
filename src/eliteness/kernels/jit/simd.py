"""Processor operations that Numba has no name for. LLVM lowers them for any processor.

Each operation here emits LLVM code. A kernel calls it without the first argument.
"""

from typing import Any

import numpy as np

from eliteness.kernels.jit.decorators import inline, operation
from eliteness.kernels.jit.types import Array, Number, uint64

LANES = 32


def _vector(emitter: Any, element_type: Any, lanes: int = LANES) -> Any:
    return emitter.ir.VectorType(element_type, lanes)


def _broadcast(emitter: Any, value: Any, lanes: int = LANES) -> Any:
    undefined = _vector(emitter, value.type, lanes)(emitter.ir.Undefined)
    first = emitter.builder.insert_element(undefined, value, emitter.int(32)(0))
    return emitter.builder.shuffle_vector(first, first, _vector(emitter, emitter.int(32), lanes)(None))


def _lanes(emitter: Any, array: Any, index: Any) -> Any:
    """Return a pointer to the vector that starts at `array[index]`."""
    return emitter.element(array, index, _vector(emitter, array.data.type.pointee), LANES)


def _as_bits(emitter: Any, flags: Any) -> Any:
    return emitter.builder.zext(emitter.builder.bitcast(flags, emitter.int(LANES)), emitter.int(64))


def _load(emitter: Any, array: Any, index: Any) -> Any:
    return emitter.builder.load(_lanes(emitter, array, index), align=1)


def _compare(emitter: Any, operator: str, array: Any, index: Any, value: Any) -> Any:
    lanes = _load(emitter, array, index)
    values = _broadcast(emitter, emitter.builder.trunc(value, lanes.type.element))
    return _as_bits(emitter, emitter.builder.icmp_unsigned(operator, lanes, values))


@operation(np.uint64, Array, int)
def load_64(emitter: Any, array: Any, index: Any) -> Any:
    """Read the eight bytes that start at `array[index]`, whatever their alignment."""
    size = 64 // array.data.type.pointee.width
    return emitter.builder.load(emitter.element(array, index, emitter.int(64), size), align=1)


@operation(None, Array, int, np.uint64)
def store_64(emitter: Any, data: Any, index: Any, value: Any) -> None:
    """Write eight bytes from `data[index]` on."""
    emitter.builder.store(value, emitter.element(data, index, emitter.int(64), 8), align=1)


@operation(None, Array, int)
def prefetch(emitter: Any, array: Any, index: Any) -> None:
    """Start to bring `array[index]` into the cache. It may be out of bounds."""
    pointer, flag = emitter.element(array, index, emitter.int(8), 0), emitter.int(32)
    function_type = emitter.ir.FunctionType(emitter.ir.VoidType(), [pointer.type, flag, flag, flag])
    function = emitter.builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], function_type)
    for_reading, keep_close, of_data = flag(0), flag(3), flag(1)
    emitter.builder.call(function, [pointer, for_reading, keep_close, of_data])


@operation(np.uint64, bool, np.uint64, np.uint64)
def choose(emitter: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Select a value without a branch, which LLVM would otherwise make in a loop."""
    chosen = emitter.builder.select(condition, if_true, if_false)
    chosen.set_metadata("unpredictable", emitter.builder.module.add_metadata([]))
    return chosen


@operation(int, np.uint64)
def trailing_zeros(emitter: Any, bits: Any) -> Any:
    return emitter.builder.cttz(bits, emitter.int(1)(0))


@operation(int, np.uint64)
def count_ones(emitter: Any, bits: Any) -> Any:
    return emitter.builder.ctpop(bits)


@operation(np.uint64, Array, int, int)
def lanes_equal(emitter: Any, data: Any, index: Any, value: Any) -> Any:
    """Return a bit for each lane i where `data[index + i] == value`. The value must fit an element."""
    return _compare(emitter, "==", data, index, value)


@operation(np.uint64, Array, int, int)
def lanes_above(emitter: Any, data: Any, index: Any, value: Any) -> Any:
    """Return a bit for each lane i where `data[index + i] > value`. The value must fit an element."""
    return _compare(emitter, ">", data, index, value)


@operation(np.uint64, Array, int)
def lanes_rising(emitter: Any, data: Any, index: Any) -> Any:
    """Return a bit for each lane i where `data[index + i] < data[index + i + 1]`."""
    following = _load(emitter, data, emitter.builder.add(index, index.type(1)))
    return _as_bits(emitter, emitter.builder.icmp_unsigned("<", _load(emitter, data, index), following))


@operation(None, Array, int, np.uint64, int)
def store_widened(emitter: Any, numbers: Any, index: Any, eight_bytes: Any, addend: Any) -> None:
    """Write eight numbers of 16 or 32 bits from `numbers[index]` on. Each is one of the bytes plus the addend."""
    builder, wide = emitter.builder, _vector(emitter, numbers.data.type.pointee, 8)
    widened = builder.zext(builder.bitcast(eight_bytes, _vector(emitter, emitter.int(8), 8)), wide)
    total = builder.add(widened, _broadcast(emitter, builder.trunc(addend, wide.element), 8))
    builder.store(total, emitter.element(numbers, index, wide, 8), align=1)


@operation(np.uint64, Array, int, np.uint8)
def lanes_below(emitter: Any, data: Any, index: Any, byte: Any) -> Any:
    """Return a bit for each lane i where `data[index + i] < byte`."""
    return _compare(emitter, "<", data, index, byte)


@operation(None, Array, int, np.uint64, np.float32)
def add_where(emitter: Any, sums: Any, index: Any, bits: Any, amount: Any) -> None:
    """Add `amount` to `sums[index + i]` for each lane i whose bit is set."""
    builder, address, amounts = emitter.builder, _lanes(emitter, sums, index), _broadcast(emitter, amount)
    chosen = builder.bitcast(builder.trunc(bits, emitter.int(LANES)), _vector(emitter, emitter.int(1)))
    total = builder.fadd(builder.load(address, align=4), builder.select(chosen, amounts, amounts.type(None)))
    builder.store(total, address, align=4)


@operation(np.uint64, Array, Array, int, np.float32, np.float32)
def lanes_reaching(emitter: Any, sums: Any, factors: Any, index: Any, bonus: Any, target: Any) -> Any:
    """Return a bit for each lane i where `(sums[index + i] + bonus) * factors[index + i] >= target`."""
    builder = emitter.builder
    totals = builder.fadd(builder.load(_lanes(emitter, sums, index), align=4), _broadcast(emitter, bonus))
    scales = builder.uitofp(_load(emitter, factors, index), totals.type)
    return _as_bits(emitter, builder.fcmp_ordered(">=", builder.fmul(totals, scales), _broadcast(emitter, target)))


@inline
def first_lanes(count: Number) -> Number:
    """Return a bit for each of the first `count` lanes, or for all if they are fewer."""
    return (uint64(1) << min(uint64(count), uint64(LANES))) - uint64(1)
