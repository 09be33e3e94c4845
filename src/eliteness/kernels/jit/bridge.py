"""The one function through which Python calls every kernel. It checks the arguments and flattens them into words.

It reaches Python's C API through a table of addresses, and is told the size of an object's header, so the compiled
code depends on no version of Python. It reads the members of NumPy 2's arrays directly.
"""

from typing import Any

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel, operation, subroutine
from eliteness.kernels.jit.types import Address, Number, int64

TABLE_SYMBOL = "eliteness_python_table"
FUNCTIONS = (
    "PyBool_FromLong", "PyByteArray_AsString", "PyBytes_AsString", "PyErr_Clear", "PyErr_Occurred",
    "PyEval_RestoreThread", "PyEval_SaveThread", "PyFloat_AsDouble", "PyGILState_Ensure", "PyGILState_Release",
    "PyLong_AsLongLong", "PyLong_AsUnsignedLongLongMask", "PyLong_FromLongLong", "PyLong_FromUnsignedLongLong",
    "PyObject_CallOneArg", "PyObject_IsInstance", "PyObject_IsTrue", "PyObject_Size", "PyTuple_GetItem", "PyTuple_New",
    "PyTuple_SetItem", "PyUnicode_FromString", "Py_DecRef", "Py_IncRef",
)  # fmt: skip
VALUES = ("callback", "None", "ndarray", "bytes", "bytearray", "tuple", "header_size")
TABLE = (*FUNCTIONS, *VALUES)
"""The names of the table's entries."""

# A descriptor is a header, and then a row for each argument and for each member of one, parents first.
KERNEL, ROW_COUNT, RESULT_COUNT, RESULT_KINDS, FIRST_ROW = 0, 1, 2, 3, 5
KIND, PARENT, INDEX, SIZE, DTYPE, FLAGS, ROW_WORDS = range(7)
INT, UINT, FLOAT, BOOL, BYTES, BYTEARRAY, ARRAY, TUPLE = range(8)
MAX_WORDS = 256
# These are NumPy's flags for an array that is C-contiguous and aligned, and for one that may be written.
READABLE, WRITABLE = 0x101, 0x400
_INT32_MASK = 2**32 - 1


@operation(int, str, int, int, int)
def _call(emitter: Any, name: str, *arguments: Any) -> Any:
    """Call a function of the table. It ignores the arguments that it does not take."""
    return emitter.call(emitter.table_entry(name), *arguments)


@operation(int, int)
def _float_bits(emitter: Any, value: Any) -> Any:
    number = emitter.call(emitter.table_entry("PyFloat_AsDouble"), value, result=emitter.ir.DoubleType())
    return emitter.builder.bitcast(number, emitter.int(64))


@operation(int, int, int)
def _call_kernel(emitter: Any, address: Any, words: Any) -> Any:
    return emitter.call(address, words)


@operation(int, str)
def _value(emitter: Any, name: str) -> Any:
    return emitter.table_entry(name)


@operation(int)
def _stack_words(emitter: Any) -> Any:
    return emitter.stack_words(MAX_WORDS)


@operation(int, int, int)
def _read(emitter: Any, address: Any, index: Any) -> Any:
    return emitter.builder.load(emitter.word(address, index))


@operation(None, int, int, int)
def _write(emitter: Any, address: Any, index: Any, value: Any) -> None:
    emitter.builder.store(value, emitter.word(address, index))


@inline
def _write_array(row: Address, array: Address, words: Address) -> Number:
    """Write an array's address and shape, and return how many words that takes, or -1 if it is of another type."""
    members, dimensions, flags = array + _value("header_size"), _read(row, SIZE), _read(row, FLAGS)
    if np.int32(_call("PyObject_IsInstance", array, _value("ndarray"), 0)) != 1:
        return -1
    dtype = _read(members, 5) + _value("header_size")
    kind, is_swapped, item_size = _read(dtype, 1) & 0xFF, _read(dtype, 1) >> 16 & 0xFF == ord(">"), _read(dtype, 3)
    if _read(members, 1) & _INT32_MASK != dimensions or _read(members, 6) & flags != flags:
        return -1
    if is_swapped or item_size << 8 | kind != _read(row, DTYPE):
        return -1
    _write(words, 0, _read(members, 0))
    for dimension in range(dimensions):
        _write(words, 1 + dimension, _read(_read(members, 2), dimension))
    return 1 + dimensions


@inline
def _write_value(row: Address, value: Address, words: Address) -> Number:
    """Write one value, less any members, and return how many words that takes, or -1 if it is of another type."""
    kind = _read(row, KIND)
    if kind == ARRAY:
        return _write_array(row, value, words)
    if kind in (TUPLE, BYTES, BYTEARRAY):
        expected = _value("tuple") if kind == TUPLE else _value("bytes") if kind == BYTES else _value("bytearray")
        if np.int32(_call("PyObject_IsInstance", value, expected, 0)) != 1:
            return -1
        size = _call("PyObject_Size", value, 0, 0)
        if kind == TUPLE:
            return 0 if size == _read(row, SIZE) else -1
        data = _call("PyBytes_AsString", value, 0, 0) if kind == BYTES else _call("PyByteArray_AsString", value, 0, 0)
        _write(words, 0, data)
        _write(words, 1, size)
        return 2
    if kind == FLOAT:
        word = _float_bits(value)
    elif kind == BOOL:
        word = int64(np.int32(_call("PyObject_IsTrue", value, 0, 0)))
    elif kind == UINT:
        word = _call("PyLong_AsUnsignedLongLongMask", value, 0, 0)
    else:
        word = _call("PyLong_AsLongLong", value, 0, 0)
    _write(words, 0, word)
    return -1 if word < 0 and _call("PyErr_Occurred", 0, 0, 0) else 1


@subroutine
def _to_python(kind: Number, word: Number) -> Number:
    if kind == BOOL:
        return _call("PyBool_FromLong", word, 0, 0)
    return (
        _call("PyLong_FromUnsignedLongLong", word, 0, 0) if kind == UINT else _call("PyLong_FromLongLong", word, 0, 0)
    )


@inline
def _refuse(binding: Address, row: Number) -> Number:
    """Have Python raise the error for a row, or with -1, for the number of arguments."""
    _call("PyErr_Clear", 0, 0, 0)
    index = _call("PyLong_FromLongLong", row, 0, 0)
    _call("PyObject_CallOneArg", _call("PyTuple_GetItem", binding, 2, 0), index, 0)
    _call("Py_DecRef", index, 0, 0)
    return 0


@kernel
def call_from_python(binding: Address, arguments: Address, count: int) -> int:
    """Run as a METH_FASTCALL function, whose `self` is (descriptor, argument count, function that raises errors).

    With no kernel in the descriptor, it writes the words of the later arguments at the address that the first gives.
    """
    descriptor = _call("PyBytes_AsString", _call("PyTuple_GetItem", binding, 0, 0), 0, 0)
    if count != _call("PyLong_AsLongLong", _call("PyTuple_GetItem", binding, 1, 0), 0, 0):
        return _refuse(binding, -1)  # type: ignore[no-any-return]
    values, words, size = _stack_words(), _stack_words(), int64(0)
    for index in range(_read(descriptor, ROW_COUNT)):
        row = descriptor + 8 * (FIRST_ROW + ROW_WORDS * index)
        parent, position = _read(row, PARENT), _read(row, INDEX)
        value = (
            _read(arguments, position) if parent < 0 else _call("PyTuple_GetItem", _read(values, parent), position, 0)
        )
        _write(values, index, value)
        written = _write_value(row, value, words + 8 * size)
        if written < 0:
            return _refuse(binding, index)  # type: ignore[no-any-return]
        size += written
    if _read(descriptor, KERNEL):
        thread = _call("PyEval_SaveThread", 0, 0, 0)
        has_failed = _call_kernel(_read(descriptor, KERNEL), words)
        _call("PyEval_RestoreThread", thread, 0, 0)
        if has_failed:
            return 0
    else:
        for index in range(1, size):
            _write(_read(words, 0), index - 1, _read(words, index))
    result_count = _read(descriptor, RESULT_COUNT)
    if result_count == 1:
        return _to_python(_read(descriptor, RESULT_KINDS), _read(words, 0))  # type: ignore[no-any-return]
    if not result_count:
        _call("Py_IncRef", _value("None"), 0, 0)
        return _value("None")  # type: ignore[no-any-return]
    results = _call("PyTuple_New", result_count, 0, 0)
    for index in range(result_count if results else 0):
        _call(
            "PyTuple_SetItem", results, index, _to_python(_read(descriptor, RESULT_KINDS + index), _read(words, index))
        )
    return results  # type: ignore[no-any-return]
