"""Arrays that are stored as Zstandard frames."""

import numpy as np
import pytest
import zstandard

from eliteness import DamagedIndexError
from eliteness.storage.arrays import Arrays
from eliteness.storage.compression import compressed, decompressed


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32, np.float32])
@pytest.mark.parametrize("count", [0, 3, 20_000])
def test_an_array_comes_back_only_if_it_has_the_expected_size(dtype, count):
    items = np.random.default_rng(0).integers(250, size=count).astype(dtype)
    arrays = Arrays(compressed({"items": items}), {})
    assert ("items.zst" in arrays) == (count > 3)
    assert decompressed(arrays, "items", dtype, 0, count + 1).tolist() == items.tolist()
    with pytest.raises(DamagedIndexError, match="wrong size"):
        decompressed(arrays, "items", dtype, count + 1)


def test_a_frame_has_the_first_byte_of_every_item_first():
    frame = compressed({"items": np.full(9000, 0x0201, np.uint16)})["items.zst"]
    assert zstandard.decompress(frame) == b"\1" * 9000 + b"\2" * 9000
    with pytest.raises(DamagedIndexError, match="cannot be decompressed"):
        decompressed(Arrays({"items.zst": frame[:-1]}, {}), "items", np.uint16, 9000)
