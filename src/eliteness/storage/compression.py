"""Arrays that are stored as one Zstandard frame, which suits those that a plain search does not read."""

import numpy as np
import zstandard

from eliteness._util.arrays import Array
from eliteness.errors import DamagedIndexError
from eliteness.storage.arrays import Arrays

_LEVEL, _SUFFIX = 1, ".zst"
# A smaller array is stored as it is, so that a small commit stays cheap.
MIN_BYTES = 2**14


def compressed(arrays: dict[str, Array]) -> dict[str, Array]:
    """Return the arrays with a frame in place of each large one."""
    return dict(
        (name, array) if array.nbytes < MIN_BYTES else (name + _SUFFIX, _frame(array)) for name, array in arrays.items()
    )


def _frame(array: Array) -> Array:
    """Compress the items' first bytes, then their second ones, and so on, since high bytes repeat the most."""
    planes = array.view(np.uint8).reshape(-1, array.itemsize).T.ravel()
    return np.frombuffer(zstandard.compress(planes.data, _LEVEL), np.uint8)


def decompressed(arrays: Arrays, name: str, dtype: type, min_count: int, max_count: int | None = None) -> Array:
    """Return an array that has `min_count` items, or up to `max_count`, whether or not it is stored as a frame."""
    counts, width = range(min_count, (max_count or min_count) + 1), np.dtype(dtype).itemsize
    if name in arrays:
        arrays.require(len(items := arrays.get(name, dtype)) in counts, f"its {name} has the wrong size")
        return items
    frame = arrays.get(name + _SUFFIX, np.uint8).data
    try:
        count, rest = divmod(zstandard.frame_content_size(frame), width)
        arrays.require(count in counts and not rest, f"its {name} has the wrong size")
        planes = np.frombuffer(zstandard.decompress(frame), np.uint8).reshape(width, count)
    except (zstandard.ZstdError, ValueError, MemoryError) as error:
        raise DamagedIndexError.of(arrays.name, f"its {name} cannot be decompressed") from error
    return (planes if width == 1 else np.stack(list(planes), axis=1)).view(dtype).ravel()
