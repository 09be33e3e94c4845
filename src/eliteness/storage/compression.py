"""Arrays that are stored as one Zstandard frame, which suits those that a plain search does not read."""

import numpy as np
import zstandard

from eliteness._util.arrays import Array
from eliteness.errors import DamagedIndexError
from eliteness.storage.arrays import Arrays

_LEVEL = 1
SUFFIX = ".zst"


def compressed(arrays: dict[str, Array]) -> dict[str, Array]:
    """Return the arrays as frames. The items' first bytes come first, and so on, since high bytes repeat the most."""
    compress, frames = zstandard.ZstdCompressor(_LEVEL).compress, {}
    for name, array in arrays.items():
        planes = array.view(np.uint8).reshape(-1, array.itemsize).T.ravel()
        frames[name + SUFFIX] = np.frombuffer(compress(planes.data), np.uint8)
    return frames


def decompressed(arrays: Arrays, name: str, dtype: type, min_count: int, max_count: int | None = None) -> Array:
    """Return an array that has `min_count` items, or up to `max_count`. Format 1 stores it as it is."""
    counts, width = range(min_count, (max_count or min_count) + 1), np.dtype(dtype).itemsize
    if name in arrays:
        arrays.require(len(items := arrays.get(name, dtype)) in counts, f"its {name} has the wrong size")
        return items
    frame = arrays.get(name + SUFFIX, np.uint8).data
    try:
        count, rest = divmod(zstandard.frame_content_size(frame), width)
        arrays.require(count in counts and not rest, f"its {name} has the wrong size")
        planes = np.frombuffer(zstandard.decompress(frame), np.uint8).reshape(width, count)
    except (zstandard.ZstdError, ValueError, MemoryError) as error:
        raise DamagedIndexError.of(arrays.name, f"its {name} cannot be decompressed") from error
    return (planes if width == 1 else np.stack(list(planes), axis=1)).view(dtype).ravel()
