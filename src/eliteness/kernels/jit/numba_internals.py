"""Everything that relies on Numba's internals. Check this module before raising the upper bound on Numba's version."""

import contextlib
import gc
import inspect
from collections.abc import Callable, Iterator
from functools import partial, wraps
from itertools import accumulate
from typing import Annotated, Any, cast, get_args, get_origin, get_type_hints

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils as _cgutils
from numba.core.typeconv.castgraph import Conversion
from numba.core.typing.templates import make_intrinsic_template

from eliteness.kernels.jit.types import MUTABLE, ONE_MORE_DIMENSION

_numba: Any = numba
cgutils: Any = _cgutils
types, extending = _numba.types, _numba.extending
intrinsic = cast(Callable[[Callable[..., Any]], Callable[..., Any]], extending.intrinsic)

CHECKS_BOUNDS = bool(_numba.config.BOUNDSCHECK)
# Without Numba's runtime there are no reference counts to maintain in inner loops.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INT64 = ir.IntType(64)

before_compiling: list[Callable[[], None]] = []
"""Functions to call whenever a kernel is not in the cache."""


class Struct(types.NamedTuple):  # type: ignore[misc,name-defined]
    """The type of a named tuple. Unlike Numba's, it converts its members, so a writable array serves as a read-only."""

    def can_convert_from(self, context: Any, other: Any) -> Any:
        if getattr(other, "fields", None) != self.fields:
            return None
        conversions = list(map(context.can_convert, other.types, self.types))
        return None if None in conversions else max(Conversion.promote, *conversions)


extending.register_model(Struct)(extending.models.TupleModel)


@extending.lower_cast(types.BaseNamedTuple, Struct)  # type: ignore[untyped-decorator]
def _convert_members(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    members = zip(cgutils.unpack_tuple(builder, value), source.types, target.types, strict=True)
    return context.make_tuple(builder, target, [context.cast(builder, *member) for member in members])


def numba_type(annotation: Any) -> Any:
    """Return the type that an annotation from `eliteness.kernels.jit.types` stands for."""
    if get_origin(annotation) is Annotated:
        _, dtype, *marks = get_args(annotation)
        return types.Array(numba_type(dtype), 1 + marks.count(ONE_MORE_DIMENSION), "C", readonly=MUTABLE not in marks)
    if get_origin(annotation) is tuple:
        return types.Tuple(list(map(numba_type, get_args(annotation))))
    if annotation is not None and issubclass(annotation, tuple):
        return Struct(list(map(numba_type, get_type_hints(annotation, include_extras=True).values())), annotation)
    if annotation in (bytes, bytearray):
        return _numba.typeof(annotation())
    return types.none if annotation is None else _numba.from_dtype(np.dtype(annotation))


def jit(function: Callable[..., Any], **options: Any) -> Any:
    return _numba.njit(**_OPTIONS, **options)(function)


@contextlib.contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The compiler makes so many objects that collecting them on the way takes a good part of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Compiled:
    """A function compiled for one signature, or loaded from the cache."""

    def __init__(self, function: Callable[..., Any], signature: Any) -> None:
        self.checked = dispatcher = jit(function, nogil=True)
        with contextlib.suppress(RuntimeError):  # If no folder is writable, every process compiles.
            dispatcher.enable_caching()
        # `compile` reads the cache too, but first imports the whole compiler, which doubles a short command's time.
        read_cache = getattr(dispatcher._cache, "_load_overload", None)
        if cached := read_cache and read_cache(signature, dispatcher.targetctx):
            dispatcher.add_overload(cached)
        else:
            for listener in before_compiling:
                listener()
            with _without_garbage_collection():
                dispatcher.compile(signature)
        dispatcher.disable_compile()
        (self._result,) = dispatcher.overloads.values()
        self.unchecked = self._result.entry_point

    def address(self) -> int:
        return int(self._result.library.get_pointer_to_function(self._result.fndesc.llvm_func_name))


def call_python(context: Any, builder: Any, function: Callable[[], Any]) -> Any:
    """Emit a call to a picklable function, which takes the GIL and passes on any exception. Return its integer."""
    python = context.get_python_api(builder)
    gil, integer = python.gil_ensure(), cgutils.alloca_once_value(builder, _INT64(0))
    callee = python.unserialize(python.serialize_object(function))
    with builder.if_then(cgutils.is_not_null(builder, callee)):
        result = python.call_function_objargs(callee, ())
        with builder.if_then(cgutils.is_not_null(builder, result)):
            with builder.if_then(builder.icmp_unsigned("!=", result, python.borrow_none())):
                builder.store(python.long_as_longlong(result), integer)
            python.decref(result)
        python.decref(callee)
    has_failed = cgutils.is_not_null(builder, python.err_occurred())
    python.gil_release(gil)
    with cgutils.if_unlikely(builder, has_failed):
        context.call_conv.return_exc(builder)
    return builder.load(integer)


def linked_call_type(function: Callable[..., Any], signature: Any, find_address: Callable[[], int]) -> Any:
    """Return the type of a call from one kernel to another, which asks for the callee's address on first use."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        slot = cgutils.add_global_variable(builder.module, _INT64, builder.module.get_unique_name("callee"))
        slot.linkage, slot.initializer = "internal", _INT64(0)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(slot))):
            builder.store(call_python(context, builder, find_address), slot)
        convention, callee_types = context.call_conv, (signature.return_type, signature.args)
        callee = builder.inttoptr(builder.load(slot), convention.get_function_type(*callee_types).as_pointer())
        status, result = convention.call_function(builder, callee, *callee_types, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    def define(*_: Any) -> Any:
        return signature, generate

    context = inspect.Parameter("typing_context", inspect.Parameter.POSITIONAL_ONLY)
    vars(define)["__signature__"] = inspect.Signature([context, *inspect.signature(function).parameters.values()])
    return types.Function(cast(Any, make_intrinsic_template)(define, define, function.__name__, kwargs={}))


def _struct_pointer(context: Any, builder: Any, struct: Any, address: Any, index: Any) -> Any:
    return builder.gep(builder.inttoptr(address, context.get_data_type(struct).as_pointer()), [index])


def _load(context: Any, builder: Any, value_type: Any, pointer: Any) -> Any:
    """Emit a load of a value. Of an array only the address and shape are read, since all else follows from its type."""
    if isinstance(value_type, Struct):
        pointers = (cgutils.gep_inbounds(builder, pointer, 0, index) for index in range(len(value_type)))
        return context.make_tuple(builder, value_type, [*map(partial(_load, context, builder), value_type, pointers)])
    if not isinstance(value_type, types.Array):
        return context.unpack_value(builder, value_type, pointer)
    array_class = context.make_array(value_type)
    stored, array = array_class(context, builder, ref=pointer), array_class(context, builder)
    item_size = _INT64(context.get_abi_sizeof(context.get_data_type(value_type.dtype)))
    shape = cgutils.unpack_tuple(builder, stored.shape)
    strides = [*accumulate(shape[:0:-1], builder.mul, initial=item_size)][::-1]
    context.populate_array(array, data=stored.data, shape=shape, strides=strides, itemsize=item_size, meminfo=None)
    return array._getvalue()


@intrinsic
def store_struct(_: Any, address: Any, index: Any, struct: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        context.pack_value(builder, struct, values[2], _struct_pointer(context, builder, struct, *values[:2]))

    return types.none(types.int64, types.int64, struct), generate


@intrinsic
def load_struct(_: Any, struct_class: Any, address: Any, index: Any) -> Any:
    struct = numba_type(struct_class.instance_class)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _load(context, builder, struct, _struct_pointer(context, builder, struct, *values[1:]))

    return struct(struct_class, types.int64, types.int64), generate


class Elements:
    """An array, as the code that an `operation` emits sees it."""

    def __init__(self, context: Any, builder: Any, array_type: Any, value: Any) -> None:
        self._context, self._builder, self.bit_width = context, builder, array_type.dtype.bitwidth
        self._array = context.make_array(array_type)(context, builder, value)

    def pointer(self, index: Any, target_type: Any, count: int) -> Any:
        """Emit a pointer to an element. Where Numba checks bounds, `count` elements from there on are checked."""
        if count and self._context.enable_boundscheck:
            for edge in (index, self._builder.add(index, index.type(count - 1))):
                cgutils.do_boundscheck(self._context, self._builder, edge, self._array.nitems)
        return self._builder.bitcast(self._builder.gep(self._array.data, [index]), target_type.as_pointer())


def operation(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Let kernels call a function that emits LLVM code. A parameter's type is None if it takes any array."""

    def decorate(emit: Callable[..., Any]) -> Callable[..., Any]:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            triples = zip(parameters, signature.args, values, strict=True)
            arguments = (value if fixed else Elements(context, builder, kind, value) for fixed, kind, value in triples)
            return emit(builder, *arguments)

        @wraps(emit)
        def define(_: Any, *argument_types: Any) -> Any:
            return result(*(fixed or kind for fixed, kind in zip(parameters, argument_types, strict=True))), generate

        return intrinsic(define)

    return decorate
