"""The calling convention. Arguments and results are flattened into 64-bit words, in the order of their annotations.

A number takes one word. An array takes one for its address, and one for the length of each dimension.
"""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, get_args, get_origin

import numpy as np

from eliteness.kernels.jit.types import MUTABLE, ONE_MORE_DIMENSION


class ArrayType(NamedTuple):
    dtype: np.dtype[Any]
    dimensions: int
    is_mutable: bool


def array_type(annotation: Any) -> ArrayType | None:
    """Return the array that an annotation stands for, if it is one. To a kernel, bytes are an array too."""
    if annotation is bytes or annotation is bytearray:
        return ArrayType(np.dtype(np.uint8), 1, annotation is bytearray)
    if get_origin(annotation) is not Annotated:
        return None
    _, dtype, *marks = get_args(annotation)
    return ArrayType(np.dtype(dtype), 1 + marks.count(ONE_MORE_DIMENSION), MUTABLE in marks)


def members(annotation: Any) -> dict[str, Any] | None:
    """Return the annotations of a tuple's members, by name, if the annotation is that of a tuple."""
    if annotation is None:
        return {}
    if get_origin(annotation) is tuple:
        return {str(index): member for index, member in enumerate(get_args(annotation))}
    return dict(annotation.__annotations__) if isinstance(annotation, type) and issubclass(annotation, tuple) else None


def leaves(annotation: Any) -> Iterator[Any]:
    """Yield the annotations of the numbers and arrays in a value."""
    if (nested := members(annotation)) is None:
        yield annotation
    for member in (nested or {}).values():
        yield from leaves(member)


def word_count(annotation: Any) -> int:
    return sum(1 + array.dimensions if (array := array_type(leaf)) else 1 for leaf in leaves(annotation))
