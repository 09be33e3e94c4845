"""Processor operations that Numba has no name for. LLVM lowers them for any processor.

Each function here emits LLVM code. A kernel calls it without the first argument.
"""

from typing import Any

from llvmlite import ir

from eliteness.kernels.jit.numba_internals import Elements, operation, types

LANES = 32

_BIT, _BYTE, _INT32, _INT64 = map(ir.IntType, (1, 8, 32, 64))
_FLOATS, _BYTES = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_BYTE, LANES)


def _broadcast(builder: Any, value: Any) -> Any:
    first_lane = builder.insert_element(ir.VectorType(value.type, LANES)(ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(first_lane, first_lane, ir.VectorType(_INT32, LANES)(None))


def _as_bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), _INT64)


@operation(types.uint64, None, types.intp)
def load_64(builder: Any, array: Elements, index: Any) -> Any:
    """Read the eight bytes that start at `array[index]`, whatever their alignment."""
    return builder.load(array.pointer(index, _INT64, 64 // array.bit_width), align=1)


@operation(types.none, None, types.intp, types.uint64)
def store_64(builder: Any, data: Elements, index: Any, value: Any) -> None:
    """Write eight bytes from `data[index]` on."""
    builder.store(value, data.pointer(index, _INT64, 8), align=1)


@operation(types.none, None, types.intp)
def prefetch(builder: Any, array: Elements, index: Any) -> None:
    """Start to bring `array[index]` into the cache. It may be out of bounds."""
    function_type = ir.FunctionType(ir.VoidType(), [_BYTE.as_pointer(), _INT32, _INT32, _INT32])
    function = builder.module.declare_intrinsic("llvm.prefetch", [_BYTE.as_pointer()], function_type)
    for_reading, keep_close, of_data = _INT32(0), _INT32(3), _INT32(1)
    builder.call(function, [array.pointer(index, _BYTE, 0), for_reading, keep_close, of_data])


@operation(types.uint64, types.boolean, types.uint64, types.uint64)
def choose(builder: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Select a value without a branch, which LLVM would otherwise make in a loop."""
    chosen = builder.select(condition, if_true, if_false)
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen


@operation(types.int64, types.uint64)
def trailing_zeros(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, _BIT(0))


@operation(types.int64, types.uint64)
def count_ones(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@operation(types.uint64, None, types.intp, types.uint8)
def lanes_equal(builder: Any, data: Elements, index: Any, byte: Any) -> Any:
    """Return a bit for each lane i where `data[index + i] == byte`."""
    lanes = builder.load(data.pointer(index, _BYTES, LANES), align=1)
    return _as_bits(builder, builder.icmp_unsigned("==", lanes, _broadcast(builder, byte)))


@operation(types.none, None, types.intp, types.uint64, types.float32)
def add_where(builder: Any, sums: Elements, index: Any, bits: Any, amount: Any) -> None:
    """Add `amount` to `sums[index + i]` for each lane i whose bit is set."""
    address = sums.pointer(index, _FLOATS, LANES)
    chosen = builder.bitcast(builder.trunc(bits, ir.IntType(LANES)), ir.VectorType(_BIT, LANES))
    amounts = builder.select(chosen, _broadcast(builder, amount), _FLOATS(None))
    builder.store(builder.fadd(builder.load(address, align=4), amounts), address, align=4)


@operation(types.uint64, None, None, types.intp, types.float32, types.float32)
def lanes_reaching(builder: Any, sums: Elements, factors: Elements, index: Any, bonus: Any, target: Any) -> Any:
    """Return a bit for each lane i where `(sums[index + i] + bonus) * factors[index + i] >= target`."""
    totals = builder.fadd(builder.load(sums.pointer(index, _FLOATS, LANES), align=4), _broadcast(builder, bonus))
    scales = builder.uitofp(builder.load(factors.pointer(index, _BYTES, LANES), align=1), _FLOATS)
    return _as_bits(builder, builder.fcmp_ordered(">=", builder.fmul(totals, scales), _broadcast(builder, target)))
