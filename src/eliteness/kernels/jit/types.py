"""The annotations from which a kernel's signature is derived.

A parameter, or a member of a `NamedTuple`, is an `int`, a `float`, a `bool`, `bytes`, a `bytearray`, a NumPy scalar
type, another `NamedTuple`, or one of the contiguous arrays below. `Mut[U32]` may be written, and `Matrix[U32]` has
two dimensions.

A kernel that takes an `object` is given its address, and keeps the GIL. It may return the address of a new reference as
an `object` too, or 0 if Python has an error to raise.
"""

from collections.abc import Callable
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np

from eliteness._util import arrays

_Array = TypeVar("_Array")
MUTABLE, ONE_MORE_DIMENSION = "mutable", "one more dimension"

Array: TypeAlias = arrays.Array
"""In a function that only kernels call, an array whose type the compiler infers."""
Bools: TypeAlias = Annotated[Array, np.bool_]
U8: TypeAlias = Annotated[Array, np.uint8]
U16: TypeAlias = Annotated[Array, np.uint16]
U32: TypeAlias = Annotated[Array, np.uint32]
U64: TypeAlias = Annotated[Array, np.uint64]
I32: TypeAlias = Annotated[Array, np.int32]
I64: TypeAlias = Annotated[Array, np.int64]
F32: TypeAlias = Annotated[Array, np.float32]
F64: TypeAlias = Annotated[Array, np.float64]
Mut: TypeAlias = Annotated[_Array, MUTABLE]
Matrix: TypeAlias = Annotated[_Array, ONE_MORE_DIMENSION]

Address: TypeAlias = int
"""Where some packed arguments are in memory: see `eliteness.kernels.jit.packed`."""
Number: TypeAlias = Any
"""In a function that only kernels call, a machine number whose width the compiler infers."""

float32: Callable[[Number], Number] = np.float32
int64: Callable[[Number], Number] = np.int64
# Indexing with an unsigned number spares the test for a negative one.
uint64: Callable[[Number], Number] = np.uint64
