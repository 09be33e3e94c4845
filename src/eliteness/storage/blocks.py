"""Writing stored documents: small Zstandard blocks, in groups that each share a dictionary."""

from collections import deque
from concurrent.futures import Executor, Future
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import zstandard

from eliteness._util.arrays import Array, offsets_of, sizes_of
from eliteness._util.workers import CALLING_THREAD
from eliteness.storage.stored import Group, StoredDocuments

# Blocks twice as large would save a fourteenth of the space, and take half as long again to give a document.
BLOCK_BYTES = 1024
# A dictionary follows the subject of its group, but each takes time to train and a place in the processor's cache.
GROUP_BYTES = 2**24
# A smaller group has no dictionary, and has larger blocks instead.
MIN_TRAINED_BYTES, PLAIN_BLOCK_BYTES = 2**19, 4096
_MAX_DICTIONARY_BYTES, _GROUP_PER_DICTIONARY, _SAMPLE_PER_DICTIONARY = 2**16, 32, 5
_LEVEL, _MAX_PENDING_GROUPS = 1, 2


class Payloads(NamedTuple):
    """Consecutive serialized documents, end to end."""

    data: bytes
    offsets: Array

    @classmethod
    def join(cls, documents: list[Any]) -> "Payloads":
        sizes = np.fromiter(map(len, documents), np.uint64, len(documents))
        return cls(b"".join(documents), offsets_of(sizes, np.uint64))

    def blocks(self, block_bytes: int) -> tuple[Any, Array]:
        """Return the blocks as views, and how many documents each has."""
        is_first = np.ones(len(self.offsets), np.bool_)
        is_first[1:-1] = sizes_of(self.offsets[:-1] // block_bytes) > 0
        bounds = self.offsets[is_first]
        spans = np.stack([bounds[:-1], sizes_of(bounds)], axis=1)
        return zstandard.BufferWithSegments(self.data, spans.tobytes()), sizes_of(np.flatnonzero(is_first))


def _train(parts: list[Payloads], size: int) -> zstandard.ZstdCompressionDict | None:
    """Return a dictionary for some documents, unless they are too few, or so long that it would not help."""
    if size < MIN_TRAINED_BYTES or size > 2 * PLAIN_BLOCK_BYTES * sum(len(part.offsets) for part in parts):
        return None
    capacity = min(size // _GROUP_PER_DICTIONARY, _MAX_DICTIONARY_BYTES)
    step = size * BLOCK_BYTES // (_SAMPLE_PER_DICTIONARY * capacity)
    samples: list[Any] = [data[at : at + BLOCK_BYTES] for data, _ in parts for at in range(0, len(data), step)]
    with suppress(zstandard.ZstdError):
        return zstandard.train_dictionary(capacity, samples, k=200, d=6, f=16, steps=1, split_point=1, level=_LEVEL)
    return None


def _compressor(dictionary: zstandard.ZstdCompressionDict | None) -> Any:
    if dictionary is None:
        return zstandard.ZstdCompressor(level=_LEVEL, write_checksum=True)
    # On text, shorter matches than these cost more than their letters do.
    parameters = zstandard.ZstdCompressionParameters.from_level(
        _LEVEL, source_size=BLOCK_BYTES, dict_size=len(dictionary), hash_log=15, min_match=6, write_checksum=True
    )
    dictionary.precompute_compress(compression_params=parameters)
    return zstandard.ZstdCompressor(dict_data=dictionary, compression_params=parameters)


def _compress(parts: list[Payloads], size: int) -> Group:
    dictionary = _train(parts, size)
    blocks, counts = zip(
        *(part.blocks(BLOCK_BYTES if dictionary else PLAIN_BLOCK_BYTES) for part in parts), strict=True
    )
    # One call takes all blocks, since a thread that took the GIL back after each would mostly wait.
    collection: Any = zstandard.BufferWithSegmentsCollection
    frames = list(_compressor(dictionary).multi_compress_to_buffer(collection(*blocks)))
    sizes = np.fromiter(map(len, frames), np.uint64, len(frames))
    return Group(dictionary.as_bytes() if dictionary else b"", b"".join(frames), sizes, np.concatenate(counts))


class BlockWriter:
    """Collects the stored documents of a new segment, and has a pool compress each full group."""

    def __init__(self, pool: Executor = CALLING_THREAD) -> None:
        self._pool, self._parts, self._size = pool, list[Payloads](), 0
        self._pending: deque[Future[Group]] = deque()
        self._groups: list[Group] = []
        self._frames = bytearray()
        """Those of all the groups. Unlike an array, a bytearray grows without a second copy of itself."""

    def add(self, payloads: Payloads) -> None:
        self._parts.append(payloads)
        self._size += len(payloads.data)
        if self._size >= GROUP_BYTES:
            self.end_group()

    def end_group(self, max_pending: int = _MAX_PENDING_GROUPS) -> None:
        """Start to compress the documents so far, and wait until only so many groups are left to do."""
        if self._parts:
            pool = self._pool if self._size >= MIN_TRAINED_BYTES else CALLING_THREAD
            self._pending.append(pool.submit(_compress, self._parts, self._size))
            self._parts, self._size = [], 0
        while self._pending and (self._pending[0].done() or len(self._pending) > max_pending):
            self._append(self._pending.popleft().result())

    def _append(self, group: Group) -> None:
        self._frames += group.frames
        self._groups.append(group._replace(frames=b""))

    def add_live(self, stored: StoredDocuments, deleted: Array) -> None:
        """Add the live documents of a segment.

        A large group is copied as it is, unless it has a deleted document, of which its dictionary may hold pieces.
        """
        for group, blocks, doc_ids in stored.groups():
            first, end = deleted.searchsorted((doc_ids.start, doc_ids.stop))
            if first == end and len(group.frames) >= GROUP_BYTES // 8 and not stored.has_headers:
                self.end_group(0)
                self._append(group)
            else:
                for documents in stored.live_payloads(deleted, blocks):
                    self.add(Payloads.join(documents))

    def arrays(self) -> dict[str, Array]:
        self.end_group(0)
        dictionaries, _, sizes, counts = zip(*self._groups, strict=True)
        data = np.frombuffer(self._frames, np.uint8)
        return {
            "blocks": data,
            "block_bounds": offsets_of(np.concatenate(sizes), np.uint32 if len(data) < 2**32 else np.uint64),
            "block_documents": offsets_of(np.concatenate(counts)),
            "group_blocks": offsets_of(np.array(list(map(len, sizes)))),
            "dictionary_data": np.frombuffer(b"".join(dictionaries), np.uint8),
            "dictionary_bounds": offsets_of(np.array(list(map(len, dictionaries)))),
        }
