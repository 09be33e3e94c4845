"""Turning a kernel into object code. All that relies on Numba's internals is here.

Check this module before raising the upper bound on Numba's version.
"""

import contextlib
import gc
import inspect
from collections.abc import Callable, Iterator
from itertools import accumulate, count
from types import SimpleNamespace
from typing import Any

import numba as _numba
import numpy as np
from llvmlite import binding as llvm
from llvmlite import ir
from numba.core import cgutils, codegen, compiler, compiler_lock, registry  # noqa: F401
from numba.core.typing import templates  # noqa: F401

from eliteness.kernels.jit import bridge, signature
from eliteness.kernels.jit.decorators import Declaration, Kernel, Operation
from eliteness.kernels.jit.types import Array

numba: Any = _numba
core, types = numba.core, numba.types
_WORD = ir.IntType(64)
# Without Numba's runtime there are no reference counts to maintain in inner loops.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "no_cpython_wrapper": True}


def _numba_type(annotation: Any) -> Any:
    if array := signature.array_type(annotation):
        return types.Array(numba.from_dtype(array.dtype), array.dimensions, "C", readonly=not array.is_mutable)
    if annotation is None:
        return types.none
    if (members := signature.members(annotation)) is None:
        return types.int64 if annotation is object else numba.from_dtype(np.dtype(annotation))
    named = annotation if hasattr(annotation, "_fields") else None
    return types.BaseTuple.from_types(list(map(_numba_type, members.values())), named)


class Emitter:
    """What an `Operation` emits LLVM code with."""

    ir, int = ir, ir.IntType

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def element(self, array: Any, index: Any, target_type: Any, size: Any) -> Any:
        """Return a pointer to an array's element. Where bounds are checked, so are `size` elements from there on."""
        if size and self.context.enable_boundscheck:
            for edge in (index, self.builder.add(index, index.type(size - 1))):
                core.cgutils.do_boundscheck(self.context, self.builder, edge, array.nitems)
        return self.builder.bitcast(self.builder.gep(array.data, [index]), target_type.as_pointer())

    def word(self, address: Any, index: Any) -> Any:
        return self.builder.gep(self.builder.inttoptr(address, _WORD.as_pointer()), [index])

    def stack_words(self, size: Any) -> Any:
        with self.builder.goto_entry_block():
            return self.builder.ptrtoint(self.builder.alloca(_WORD, max(size, 1)), _WORD)

    def call(self, address: Any, *arguments: Any, result: Any = _WORD) -> Any:
        function_type = ir.FunctionType(result, [_WORD] * len(arguments))
        return self.builder.call(self.builder.inttoptr(address, function_type.as_pointer()), arguments)

    def table_entry(self, name: str) -> Any:
        table = _table(self.builder.module)
        return self.builder.load(self.builder.gep(table, [_WORD(0), _WORD(bridge.TABLE.index(name))]))

    def call_python(self, request: str, on_error: Callable[[], Any] | None = None) -> Any:
        """Take the GIL, and return what the runtime's callback gives for a request. An exception ends the kernel."""
        builder = self.builder

        def call(name: str, *arguments: Any) -> Any:
            return self.call(self.table_entry(name), *arguments)

        gil = call("PyGILState_Ensure")
        text = call(
            "PyUnicode_FromString", builder.ptrtoint(self.context.insert_const_string(builder.module, request), _WORD)
        )
        result = call("PyObject_CallOneArg", self.table_entry("callback"), text)
        call("Py_DecRef", text)
        with builder.if_then(core.cgutils.is_null(builder, result), likely=False):
            call("PyGILState_Release", gil)
            on_error() if on_error else self.context.call_conv.return_exc(builder)
        integer = call("PyLong_AsLongLong", result)
        call("Py_DecRef", result)
        call("PyGILState_Release", gil)
        return integer

    def load(self, value_type: Any, address: Any, indexes: Iterator[Any]) -> Any:
        """Read a value from its words."""
        context, builder = self.context, self.builder
        if isinstance(value_type, types.BaseTuple):
            return context.make_tuple(
                builder, value_type, [self.load(member, address, indexes) for member in value_type]
            )
        if value_type == types.none:
            return context.get_dummy_value()
        first, *shape = (
            builder.load(self.word(address, _WORD(next(indexes)))) for _ in range(1 + getattr(value_type, "ndim", 0))
        )
        if isinstance(value_type, types.Float):
            return context.cast(builder, builder.bitcast(first, ir.DoubleType()), types.float64, value_type)
        if not shape:
            return context.cast(builder, first, types.int64, value_type)
        array = context.make_array(value_type)(context, builder)
        item_size = _WORD(np.dtype(str(value_type.dtype)).itemsize)
        strides = [*accumulate(shape[:0:-1], builder.mul, initial=item_size)][::-1]
        data = builder.inttoptr(first, array.data.type)
        context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=item_size, meminfo=None)
        return array._getvalue()

    def flatten(self, value: Any, value_type: Any, declared: Any) -> list[Any]:
        """Return the words of a value, which must fit its declared type."""
        context, builder = self.context, self.builder
        if isinstance(declared, types.BaseTuple):
            if getattr(value_type, "fields", None) != getattr(declared, "fields", None):
                raise TypeError(f"a kernel was given {value_type} for {declared}")
            members = zip(core.cgutils.unpack_tuple(builder, value), value_type, declared, strict=True)
            return [word for member in members for word in self.flatten(*member)]
        if isinstance(declared, types.Array):
            if context.typing_context.can_convert(value_type, declared) is None:
                raise TypeError(f"a kernel was given {value_type} for {declared}")
            array = context.make_array(value_type)(context, builder, value)
            return [builder.ptrtoint(array.data, _WORD), *core.cgutils.unpack_tuple(builder, array.shape)]
        if declared == types.none:
            return []
        value = context.cast(builder, value, value_type, declared)
        if declared == types.float32:
            value = builder.fpext(value, ir.DoubleType())
        return [builder.zext(value, _WORD) if declared == types.boolean else builder.bitcast(value, _WORD)]

    def store(self, address: Any, words: list[Any]) -> None:
        for index, word in enumerate(words):
            self.builder.store(word, self.word(address, _WORD(index)))


def _table(module: Any) -> Any:
    table_type = ir.ArrayType(_WORD, len(bridge.TABLE))
    return module.globals.get(bridge.TABLE_SYMBOL) or ir.GlobalVariable(module, table_type, bridge.TABLE_SYMBOL)


def type_of_declaration(declaration: Declaration) -> Any:
    """Return the type that a declared function has in the code that calls it."""
    function, options = declaration.py_func, declaration.targetoptions
    if isinstance(declaration, Kernel):
        return _intrinsic(function, lambda *kinds: _call_of_kernel(declaration, kinds), len(declaration.parameters))
    if isinstance(declaration, Operation):
        return _intrinsic(function, lambda *kinds: _call_of_operation(declaration, kinds), len(options["parameters"]))
    if options.get("unpacks"):
        return _intrinsic(function, _call_of_unpack, 3)
    # The type refers only weakly to its dispatcher, so the declaration keeps that.
    vars(declaration)["dispatcher"] = numba.njit(**_OPTIONS, **options, pipeline_class=_HelperCompiler)(function)
    return types.Dispatcher(vars(declaration)["dispatcher"])


def _intrinsic(function: Callable[..., Any], typer: Callable[..., Any], size: int) -> Any:
    """`typer` takes the arguments' types, and returns a signature and a function that emits the code."""

    def define(_: Any, *argument_types: Any) -> Any:
        if not (typed := typer(*argument_types)):
            return None
        return typed[0], lambda context, builder, _, values: typed[1](Emitter(context, builder), *values)

    parameters = [inspect.Parameter(f"p{index}", inspect.Parameter.POSITIONAL_ONLY) for index in range(size + 1)]
    vars(define)["__signature__"] = inspect.Signature(parameters)
    return types.Function(core.typing.templates.make_intrinsic_template(define, define, function.__name__, kwargs={}))


def _call_of_operation(operation: Operation, argument_types: tuple[Any, ...]) -> Any:
    pairs = list(zip(operation.targetoptions["parameters"], argument_types, strict=True))
    if any(annotation is str and not isinstance(kind, types.Literal) for annotation, kind in pairs):
        return None  # Numba then tries again with the text itself.

    def emit(emitter: Emitter, *values: Any) -> Any:
        def convert(annotation: Any, kind: Any, value: Any) -> Any:
            if annotation is Array:
                return emitter.context.make_array(kind)(emitter.context, emitter.builder, value)
            return kind.literal_value if annotation is str else value

        return operation.py_func(emitter, *(convert(*pair, value) for pair, value in zip(pairs, values, strict=True)))

    kinds = (
        kind if annotation is Array or annotation is str else _numba_type(annotation) for annotation, kind in pairs
    )
    return _numba_type(operation.targetoptions["result"])(*kinds), emit


def _call_of_unpack(struct_class: Any, *_: Any) -> Any:
    struct, size = _numba_type(struct_class.instance_class), signature.word_count(struct_class.instance_class)

    def emit(emitter: Emitter, _: Any, address: Any, index: Any) -> Any:
        row = emitter.builder.add(address, emitter.builder.mul(index, _WORD(8 * size)))
        return emitter.load(struct, row, count())

    return struct(struct_class, types.int64, types.int64), emit


def _call_of_kernel(callee: Kernel[..., Any], argument_types: tuple[Any, ...]) -> Any:
    """The caller asks Python for the callee's address, the first time that it reaches the call."""
    result, declared = _numba_type(callee.result), list(map(_numba_type, callee.parameters.values()))

    def emit(emitter: Emitter, *values: Any) -> Any:
        builder = emitter.builder
        slot = ir.GlobalVariable(builder.module, _WORD, builder.module.get_unique_name("callee"))
        slot.linkage, slot.initializer = "internal", _WORD(0)
        with builder.if_then(core.cgutils.is_null(builder, builder.load(slot)), likely=False):
            builder.store(emitter.call_python(callee.symbol), slot)
        words = [
            word for triple in zip(values, argument_types, declared, strict=True) for word in emitter.flatten(*triple)
        ]
        emitter.store(address := emitter.stack_words(max(len(words), signature.word_count(callee.result))), words)
        with builder.if_then(
            core.cgutils.is_not_null(builder, emitter.call(builder.load(slot), address)), likely=False
        ):
            emitter.context.call_conv.return_exc(builder)
        return emitter.load(result, address, count())

    return result(*argument_types), emit


class _ModuleOnly(core.codegen.JITCodeLibrary):  # type: ignore[misc,name-defined]
    """A library that Numba only links. It would optimise each helper, and then each of its callers twice more."""

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _HelperCompiler(core.compiler.Compiler):  # type: ignore[misc,name-defined]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _ModuleOnly(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


@contextlib.contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The compiler makes so many objects that collecting them on the way takes a good part of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # This moves them all to the oldest generation, which is seldom collected.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()


def compile_kernel(kernel: Kernel[..., Any], is_for_linking: bool) -> bytes:
    """Return an object file that exports the kernel's symbol, for a shared library or for loading into memory."""
    target, flags = core.registry.cpu_target, core.compiler.Flags()
    target.options.parse_as_flags(flags, {"nopython": True, **_OPTIONS})
    flags.no_compile, context = True, target.target_context
    library = _ModuleOnly(context.codegen(), kernel.symbol)
    parameters, result = tuple(map(_numba_type, kernel.parameters.values())), _numba_type(kernel.result)
    with core.compiler_lock.global_compiler_lock, _without_garbage_collection():
        compiled = core.compiler.compile_extra(
            target.typing_context, context, kernel.py_func, parameters, result, flags, {}, library
        )
        with compiled.target_context.push_code_library(library):
            library.add_ir_module(_entry_point(kernel, compiled))
        library.finalize()
        module, machine = library._final_module, context.codegen()._tm
        for value in (*module.functions, *module.global_variables):
            if not value.is_declaration and value.name not in (kernel.symbol, bridge.TABLE_SYMBOL):
                value.linkage = "internal"
        manager = context.codegen()._module_pass_manager()
        # Since Numba 0.62, the manager comes with a builder that it must be given.
        passes, *builder = manager if isinstance(manager, tuple) else [manager]
        passes.run(module, *builder)
        if is_for_linking:
            options = {"cpu": core.config.CPU_NAME or "", "opt": 3, "reloc": "pic", "codemodel": "default"}
            machine = llvm.Target.from_triple(module.triple).create_target_machine(**options)
        return bytes(machine.emit_object(module))


def _entry_point(kernel: Kernel[..., Any], compiled: Any) -> Any:
    """Return a module with the exported function, which takes the address of its words and returns whether it failed.

    The bridge is the exception. Python calls it with its three arguments as they are, and it returns its result.
    """
    context, description, is_bridge = compiled.target_context, compiled.fndesc, kernel is bridge.call_from_python
    module = context.create_module(kernel.symbol)
    entry = ir.Function(module, ir.FunctionType(_WORD, [_WORD] * (3 if is_bridge else 1)), kernel.symbol)
    builder = ir.IRBuilder(entry.append_basic_block())
    emitter, address, indexes = Emitter(context, builder), entry.args[0], count()
    arguments = entry.args if is_bridge else [emitter.load(kind, address, indexes) for kind in description.argtypes]
    function, result_type = context.declare_function(module, description), description.restype
    status, result = context.call_conv.call_function(builder, function, result_type, description.argtypes, arguments)
    if is_bridge:
        _table(module).initializer = _table(module).value_type(None)
        builder.ret(result)
        return module
    with builder.if_then(status.is_error, likely=False):
        with builder.if_then(builder.not_(status.is_python_exc)):
            emitter.call_python(
                f"a check failed in the kernel {kernel.py_func.__name__}", lambda: builder.ret(_WORD(1))
            )
        builder.ret(_WORD(1))
    emitter.store(address, emitter.flatten(result, result_type, result_type))
    builder.ret(_WORD(0))
    return module
