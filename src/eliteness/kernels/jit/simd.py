"""Processor operations that Numba has no name for. LLVM lowers them for any processor."""

from typing import Any

from llvmlite import ir

from eliteness.kernels.jit.numba_internals import element_pointer, intrinsic, types

LANES = 32

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_BYTES = ir.VectorType(ir.IntType(8), LANES)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any, count: int, to: Any) -> Any:
    """Emit the address of `array[index : index + count]` as a pointer to another type."""
    return builder.bitcast(element_pointer(context, builder, array_type, array, index, count), to.as_pointer())


def _broadcast(builder: Any, value: Any) -> Any:
    first_lane = builder.insert_element(ir.VectorType(value.type, LANES)(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first_lane, first_lane, ir.VectorType(ir.IntType(32), LANES)(None))


def _as_bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))


@intrinsic
def load_64(_: Any, array: Any, index: Any) -> Any:
    """Read the eight bytes that start at `array[index]`, whatever their alignment."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        elements = 64 // array.dtype.bitwidth
        return builder.load(_pointer(context, builder, array, values[0], values[1], elements, ir.IntType(64)), align=1)

    return types.uint64(array, types.intp), generate


@intrinsic
def store_64(_: Any, data: Any, index: Any, value: Any) -> Any:
    """Write eight bytes from `data[index]` on."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _pointer(context, builder, data, values[0], values[1], 8, ir.IntType(64)), align=1)

    return types.none(data, types.intp, types.uint64), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring `array[index]` into the cache. It may be out of bounds."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = element_pointer(context, builder, array, values[0], values[1])
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        function = builder.module.declare_intrinsic(
            "llvm.prefetch", [pointer], ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        )
        for_reading, keep_close, of_data = flag(0), flag(3), flag(1)
        builder.call(function, [builder.bitcast(address, pointer), for_reading, keep_close, of_data])

    return types.none(array, types.intp), generate


@intrinsic
def choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Select a value without a branch, which LLVM would otherwise make in a loop."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        chosen = builder.select(*values)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return if_true(types.boolean, if_true, if_true), generate


@intrinsic
def trailing_zeros(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


@intrinsic
def count_ones(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.uint64), generate


@intrinsic
def lanes_equal(_: Any, data: Any, index: Any, byte: Any) -> Any:
    """Return a bit for each lane i where `data[index + i] == byte`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        lanes = builder.load(_pointer(context, builder, data, values[0], values[1], LANES, _BYTES), align=1)
        return _as_bits(builder, builder.icmp_unsigned("==", lanes, _broadcast(builder, values[2])))

    return types.uint64(data, types.intp, types.uint8), generate


@intrinsic
def add_where(_: Any, sums: Any, index: Any, bits: Any, amount: Any) -> Any:
    """Add `amount` to `sums[index + i]` for each lane i whose bit is set."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _pointer(context, builder, sums, values[0], values[1], LANES, _FLOATS)
        chosen = builder.bitcast(builder.trunc(values[2], ir.IntType(LANES)), ir.VectorType(ir.IntType(1), LANES))
        amounts = builder.select(chosen, _broadcast(builder, values[3]), _FLOATS(None))
        builder.store(builder.fadd(builder.load(address, align=4), amounts), address, align=4)

    return types.none(sums, types.intp, types.uint64, types.float32), generate


@intrinsic
def lanes_reaching(_: Any, sums: Any, factors: Any, index: Any, bonus: Any, threshold: Any) -> Any:
    """Return a bit for each lane i where `(sums[index + i] + bonus) * factors[index + i] >= threshold`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        lane_sums = builder.load(_pointer(context, builder, sums, values[0], values[2], LANES, _FLOATS), align=4)
        lane_factors = builder.load(_pointer(context, builder, factors, values[1], values[2], LANES, _BYTES), align=1)
        best = builder.fmul(
            builder.fadd(lane_sums, _broadcast(builder, values[3])), builder.uitofp(lane_factors, _FLOATS)
        )
        reached = builder.fcmp_ordered(">=", best, _broadcast(builder, values[4]))
        return _as_bits(builder, reached)

    return types.uint64(sums, factors, types.intp, types.float32, types.float32), generate
