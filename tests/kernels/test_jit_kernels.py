"""How kernels are declared: their signatures, packed arguments, and calls from one kernel to another."""

import copy
import pickle
import sys
from typing import NamedTuple

import numpy as np
import pytest
from tiny_segment import hash_table, pack

from eliteness.kernels.jit import prebuilt
from eliteness.kernels.jit.decorators import kernel
from eliteness.kernels.jit.packed import Packed, unpack
from eliteness.kernels.jit.types import F32, F64, I64, U8, Address, Matrix, Mut
from eliteness.kernels.search.lists import items_of_keys
from eliteness.kernels.text.strings import find

compiles = pytest.mark.skipif(bool(prebuilt.best_target()), reason="a wheel has only the package's own kernels")


class Scalars(NamedTuple):
    flag: bool
    integer: int
    real: float
    key: np.uint64


class Row(NamedTuple):
    scalars: Scalars
    vector: U8
    matrix: Matrix[F32]
    cube: Matrix[Matrix[I64]]


@kernel
def append_value(values: Mut[F64], size: int, value: float) -> int:
    if size == len(values):
        raise OverflowError("the values are full")
    values[size] = value
    return size + 1


@kernel
def read_row(address: Address, index: int, values: Mut[F64]) -> int:
    """Copy a row's arrays, element by element. Then copy its scalars, and return how many values there are."""
    (scalars, vector, matrix, cube), size = unpack(Row, address, index), 0
    for i in range(len(vector)):
        size = append_value(values, size, vector[i])
    for i, j in np.ndindex(matrix.shape):
        size = append_value(values, size, matrix[i, j])
    for i, j, k in np.ndindex(cube.shape):
        size = append_value(values, size, cube[i, :, k][j])  # Only a view with gaps reads the strides.
    for value in np.float64(scalars.flag), np.float64(scalars.integer), scalars.real, np.float64(scalars.key):
        size = append_value(values, size, value)
    return size


def random_row(rng, sizes):
    scalars = Scalars(bool(sizes[0] % 2), int(rng.integers(-(2**62), 2**62)), rng.normal(), np.uint64(2**64 - 1))
    vector, matrix = rng.integers(256, size=sizes[0], dtype=np.uint8), rng.random(sizes[:2], np.float32)
    return Row(scalars, vector, matrix, rng.integers(-99, 99, sizes))


@compiles
def test_packed_rows_come_back_as_they_went_in():
    rng = np.random.default_rng(0)
    rows = [random_row(rng, sizes) for sizes in [(2, 3, 4), (5, 2, 3), (1, 1, 1), (3, 0, 2), (0, 2, 2)]]
    packed, values = Packed(Row, rows), np.empty(100)
    for index, row in enumerate(rows):
        size = read_row(packed.address, index, values)
        assert values[:size].tolist() == [*row.vector, *row.matrix.flat, *row.cube.flat, *map(float, row.scalars)]


@compiles
def test_packed_rows_keep_their_arrays_alive_and_do_not_copy_them():
    packed, values = Packed(Row, [random_row(np.random.default_rng(0), (2, 2, 2))]), np.empty(100)
    packed.rows[0].vector[:] = 11, 22
    read_row(packed.address, 0, values)
    assert values[:2].tolist() == [11, 22]


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_addresses_cannot_be_copied(duplicate):
    with pytest.raises(TypeError, match="cannot be copied or pickled"):
        duplicate(Packed(Row, []))


@compiles
def test_an_error_passes_through_the_kernel_that_called():
    packed = Packed(Row, [random_row(np.random.default_rng(0), (2, 2, 2))])
    with pytest.raises(IndexError, match="a check failed in the kernel append_value"):
        read_row(packed.address, 0, np.empty(5))


@compiles
def test_python_can_call_a_kernel_that_kernels_call():
    assert append_value(values := np.zeros(2), 1, 2.5) == 2
    assert values.tolist() == [0, 2.5]


WRONG_ARRAYS = {
    "another dtype": lambda array: array.astype(np.int16),
    "not contiguous": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "the other byte order": lambda array: array.astype(array.dtype.newbyteorder()),
    "floats": lambda array: array.astype(f"f{array.itemsize}"),
    "a list": lambda array: array.tolist(),
    "another dimension": lambda array: array[None],
}


@pytest.mark.parametrize("spoil", WRONG_ARRAYS.values(), ids=WRONG_ARRAYS)
def test_a_wrong_array_in_a_named_tuple_is_refused(spoil):
    table, row = hash_table([b"a", b"b"]), random_row(np.random.default_rng(0), (2, 3, 4))
    with pytest.raises(TypeError, match="wrong type"):
        find(table._replace(slots=spoil(table.slots)), pack([b"b"]), np.empty(1, np.int32))
    with pytest.raises(TypeError, match="wrong type"):
        Packed(Row, [row._replace(cube=spoil(row.cube))])


def test_a_tuple_with_other_members_is_refused():
    table = hash_table([b"a"])
    for strings in (list(pack([b"a"])), table, None):
        with pytest.raises(TypeError, match="wrong type"):
            find(table, strings, np.empty(1, np.int32))


def test_a_read_only_array_serves_only_where_nothing_is_written():
    table, ids = hash_table([b"a", b"b"]), np.empty(1, np.int32)
    table.slots.setflags(write=False)
    find(table, pack([b"b"]), ids)
    assert ids.tolist() == [1]
    ids.setflags(write=False)
    with pytest.raises(TypeError, match="wrong type"):
        find(table, pack([b"b"]), ids)


@pytest.mark.parametrize("seed", [None, "7", 1.5, 2**70])
def test_a_wrong_number_is_refused(seed):
    with pytest.raises(TypeError, match=r"find was given the wrong type for table\.seed"):
        find(hash_table([b"a"])._replace(seed=seed), pack([b"a"]), np.empty(1, np.int32))


def test_a_wrong_count_of_arguments_is_refused():
    with pytest.raises(TypeError, match="find takes 3 arguments"):
        find(hash_table([b"a"]), pack([b"a"]))


def test_a_call_leaks_no_reference():
    table, strings, ids = hash_table([b"a"]), pack([b"a"]), np.empty(1, np.int32)
    watched = table, table.slots, strings, ids
    before = list(map(sys.getrefcount, watched))
    for _ in range(100):
        find(table, strings, ids)
    assert list(map(sys.getrefcount, watched)) == before


def test_a_kernel_makes_a_list_and_counts_its_references():
    items = [object(), object(), object()]
    before = list(map(sys.getrefcount, items))
    taken = items_of_keys(items, ~np.array([2, 0, 2], np.uint64))
    assert taken == [items[2], items[0], items[2]]
    del taken
    with pytest.raises(IndexError):
        items_of_keys(items, ~np.array([1, 3], np.uint64))
    assert list(map(sys.getrefcount, items)) == before
