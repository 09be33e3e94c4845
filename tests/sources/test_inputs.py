"""The bytes of an input, at the edges of its first read and of its blocks."""

import gzip
import random

import pytest

from eliteness.sources.io.inputs import BLOCK_BYTES, Input


@pytest.mark.parametrize("size", [0, 1, 2**15 - 1, 2**15, 2**15 + 1, BLOCK_BYTES, BLOCK_BYTES + 1])
def test_an_input_gives_and_counts_every_byte_once(tmp_path, size):
    content, path = random.Random(0).randbytes(size), tmp_path / "file"
    for stored, span in (content, None), (gzip.compress(content), None), (b"ab" + content + b"cd", (2, size + 2)):
        path.write_bytes(stored)
        counts = []
        with Input(str(path), on_bytes=counts.append, span=span) as source:
            assert b"".join(source.blocks()) == content
        assert sum(counts) == (size if span else len(stored))
