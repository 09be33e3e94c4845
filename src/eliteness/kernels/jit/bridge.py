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
    "PyList_GetItem", "PyList_New", "PyList_SetItem", "PyLong_AsLongLong", "PyLong_AsUnsignedLongLongMask",
    "PyLong_FromLongLong", "PyLong_FromUnsignedLongLong", "PyNumber_AsSsize_t", "PyObject_CallOneArg",
    "PyObject_IsInstance", "PyObject_IsTrue", "PyObject_Size", "PyTuple_GetItem", "PyTuple_New", "PyTuple_SetItem",
    "PyUnicode_FromString", "Py_DecRef", "Py_IncRef",
)  # fmt: skip
VALUES = ("callback", "None", "ndarray", "bytes", "bytearray", "tuple", "OverflowError", "header_size")
TABLE = (*FUNCTIONS, *VALUES)
"""The names of the table's entries."""

# A descriptor is a header, and then a row for each argument and for each member of one, parents first.
KERNEL, KEEPS_GIL, ARGUMENT_COUNT, ROW_COUNT, RESULT_COUNT, RESULT_KINDS, FIRST_ROW = 0, 1, 2, 3, 4, 5, 7
KIND, PARENT, INDEX, SIZE, DTYPE, FLAGS, ROW_WORDS = range(7)
INT, UINT, FLOAT, BOOL, BYTES, BYTEARRAY, ARRAY, TUPLE, OBJECT = range(9)
MAX_WORDS = 256
# These are NumPy's flags for an array that is C-contiguous and aligned, and for one that may be written.
READABLE, WRITABLE = 0x101, 0x400
_INT32_MASK = 2**32 - 1


@operation(int, str, int, int, int)
def call_api(emitter: Any, name: str, *arguments: Any) -> Any:
    """Call a function of the table, which needs the GIL. It ignores the arguments that it does not take."""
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
def _is_instance(value: Address, python_class: Address) -> Number:
    """An object's header ends with its class, which is nearly always the very one."""
    if _read(value + _value("header_size"), -1) == python_class:
        return True
    return np.int32(call_api("PyObject_IsInstance", value, python_class, 0)) == 1


@inline
def _write_array(row: Address, array: Address, words: Address) -> Number:
    """Write an array's address and shape, and return how many words that takes, or -1 if it is of another type."""
    members, dimensions, flags = array + _value("header_size"), _read(row, SIZE), _read(row, FLAGS)
    if not _is_instance(array, _value("ndarray")):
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
        if not _is_instance(value, expected):
            return -1
        size = call_api("PyObject_Size", value, 0, 0)
        if kind == TUPLE:
            return 0 if size == _read(row, SIZE) else -1
        data = (
            call_api("PyBytes_AsString", value, 0, 0)
            if kind == BYTES
            else call_api("PyByteArray_AsString", value, 0, 0)
        )
        _write(words, 0, data)
        _write(words, 1, size)
        return 2
    if kind == FLOAT:
        word = _float_bits(value)
    elif kind == BOOL:
        word = int64(np.int32(call_api("PyObject_IsTrue", value, 0, 0)))
    elif kind == UINT:
        word = call_api("PyLong_AsUnsignedLongLongMask", value, 0, 0)
    elif kind == OBJECT:
        word = value
    else:  # For a number as large as an address, this is much quicker than PyLong_AsLongLong.
        word = call_api("PyNumber_AsSsize_t", value, _value("OverflowError"), 0)
    _write(words, 0, word)
    return -1 if word < 0 and call_api("PyErr_Occurred", 0, 0, 0) else 1


@subroutine
def _to_python(kind: Number, word: Number) -> Number:
    if kind == OBJECT:
        return word
    if kind == BOOL:
        return call_api("PyBool_FromLong", word, 0, 0)
    return (
        call_api("PyLong_FromUnsignedLongLong", word, 0, 0)
        if kind == UINT
        else call_api("PyLong_FromLongLong", word, 0, 0)
    )


@inline
def _refuse(binding: Address, row: Number) -> Number:
    """Have Python raise the error for a row, or with -1, for the number of arguments."""
    call_api("PyErr_Clear", 0, 0, 0)
    index = call_api("PyLong_FromLongLong", row, 0, 0)
    call_api("PyObject_CallOneArg", call_api("PyTuple_GetItem", binding, 1, 0), index, 0)
    call_api("Py_DecRef", index, 0, 0)
    return 0


@kernel
def call_from_python(binding: Address, arguments: Address, count: int) -> int:
    """Run as a METH_FASTCALL function, whose `self` is (descriptor, function that raises errors).

    With no kernel in the descriptor, it writes the words of the later arguments at the address that the first gives.
    """
    descriptor = call_api("PyBytes_AsString", call_api("PyTuple_GetItem", binding, 0, 0), 0, 0)
    if count != _read(descriptor, ARGUMENT_COUNT):
        return _refuse(binding, -1)  # type: ignore[no-any-return]
    values, words, size = _stack_words(), _stack_words(), int64(0)
    for index in range(_read(descriptor, ROW_COUNT)):
        row = descriptor + 8 * (FIRST_ROW + ROW_WORDS * index)
        parent, position = _read(row, PARENT), _read(row, INDEX)
        value = (
            _read(arguments, position)
            if parent < 0
            else call_api("PyTuple_GetItem", _read(values, parent), position, 0)
        )
        _write(values, index, value)
        written = _write_value(row, value, words + 8 * size)
        if written < 0:
            return _refuse(binding, index)  # type: ignore[no-any-return]
        size += written
    if _read(descriptor, KERNEL):
        thread = 0 if _read(descriptor, KEEPS_GIL) else call_api("PyEval_SaveThread", 0, 0, 0)
        has_failed = _call_kernel(_read(descriptor, KERNEL), words)
        if thread:
            call_api("PyEval_RestoreThread", thread, 0, 0)
        if has_failed:
            return 0
    else:
        for index in range(1, size):
            _write(_read(words, 0), index - 1, _read(words, index))
    result_count = _read(descriptor, RESULT_COUNT)
    if result_count == 1:
        return _to_python(_read(descriptor, RESULT_KINDS), _read(words, 0))  # type: ignore[no-any-return]
    if not result_count:
        call_api("Py_IncRef", _value("None"), 0, 0)
        return _value("None")  # type: ignore[no-any-return]
    results = call_api("PyTuple_New", result_count, 0, 0)
    for index in range(result_count if results else 0):
        call_api(
            "PyTuple_SetItem", results, index, _to_python(_read(descriptor, RESULT_KINDS + index), _read(words, index))
        )
    return results  # type: ignore[no-any-return]
