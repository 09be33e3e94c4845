"""Stored documents: MessagePack, in Zstandard blocks that are small enough to unpack for one hit."""

import re
import threading
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from functools import lru_cache
from itertools import chain, groupby, pairwise
from operator import itemgetter
from pathlib import PurePath
from typing import Any, NamedTuple

import msgspec
import numpy as np
import zstandard

from eliteness._util.arguments import show
from eliteness._util.arrays import Array, offsets_of
from eliteness.documents import MAX_DOCUMENT_BYTES, Columns
from eliteness.errors import DamagedIndexError, InputError
from eliteness.storage.arrays import Arrays
from eliteness.strings import decode, encode

# Blocks four times as large would save a seventh of the space, and take over twice as long to give a document.
_BLOCK_BYTES = 4096
_LEVEL = 1
# In a merge, documents wait to be compressed until there are this many, or one is this large.
_MOST_LOOSE, _LOOSE_BYTES = 4096, 16 * _BLOCK_BYTES
_BLOCKS_AT_ONCE = 16
# MessagePack has no form for these two, and JSON files hold both.
_TEXT_WITH_SURROGATES, _LONG_INTEGER = 1, 2
_SURROGATE = re.compile("[\ud800-\udfff]")


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        if value.dtype == "datetime64[ns]":  # These would become bare integers.
            return np.where(np.isnat(value), np.array(None), value.astype(str)).tolist()
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str | PurePath):
        return str(value)
    if isinstance(value, date):  # Subclasses, such as a data frame's timestamps.
        return value.isoformat()
    raise InputError(f"{show(value)} cannot be stored: use text, numbers, dates, lists and mappings")


def _extended(value: object) -> object:
    if isinstance(value, str) and _SURROGATE.search(value):
        return msgspec.msgpack.Ext(_TEXT_WITH_SURROGATES, encode(value))
    if isinstance(value, int) and value.bit_length() > 63:
        return msgspec.msgpack.Ext(_LONG_INTEGER, encode(hex(value)))
    if isinstance(value, Mapping):
        return {_extended(key): _extended(item) for key, item in value.items()}
    return [_extended(item) for item in value] if isinstance(value, list | tuple) else value


def _from_extension(code: int, data: memoryview) -> object:
    text = decode(bytes(data))
    return int(text, 16) if code == _LONG_INTEGER else text


_encode = msgspec.msgpack.Encoder(enc_hook=_plain).encode
_decode = msgspec.msgpack.Decoder(dict[Any, Any], ext_hook=_from_extension).decode
_split_keys = msgspec.msgpack.Decoder(list[dict[Any, msgspec.Raw]], ext_hook=_from_extension).decode
_decode_value = msgspec.msgpack.Decoder(ext_hook=_from_extension).decode
_split_block = msgspec.msgpack.Decoder(list[msgspec.Raw]).decode


def serialize(document: Mapping[str, Any]) -> bytes:
    try:
        try:
            return _encode(document)
        except (UnicodeEncodeError, OverflowError):
            return _encode(_extended(document))
    except RecursionError:
        raise InputError("it cannot be stored: it is nested too deeply, or holds itself") from None
    except (TypeError, UnicodeEncodeError, OverflowError) as error:
        raise InputError(f"it cannot be stored: {error}") from None


def serialize_plain(documents: list[dict[str, Any]] | Columns) -> list[bytes]:
    """Raises what the encoder does if any needs more care."""
    if not isinstance(documents, Columns):
        return list(map(_encode, documents))
    return list(map(_encode, map(_row_type(tuple(documents.by_key)), *documents.by_key.values())))


@lru_cache(16)
def _row_type(keys: tuple[str, ...]) -> type[msgspec.Struct]:
    """It is written as a dict with those keys is, and is far quicker to make."""
    names = {f"column_{number}": key for number, key in enumerate(keys)}
    return msgspec.defstruct("Row", list(names), rename=names, gc=False)


class Block(NamedTuple):
    frame: bytes
    documents: int


def compress(documents: list[bytes]) -> list[Block]:
    starts = offsets_of(np.fromiter(map(len, documents), np.int64, len(documents)), np.int64)[:-1]
    firsts = np.flatnonzero(np.diff(starts // _BLOCK_BYTES, prepend=-1)).tolist()
    groups = [documents[first:last] for first, last in zip(firsts, [*firsts[1:], len(documents)], strict=True)]
    blocks = [b"".join([b"\xdd" + len(group).to_bytes(4), *group]) for group in groups]  # a MessagePack array
    # One call for all blocks: a thread that took the GIL back after each would mostly wait.
    compressor: Any = zstandard.ZstdCompressor(level=_LEVEL, write_checksum=True)
    compressed = compressor.multi_compress_to_buffer(blocks)
    return [Block(compressed[number].tobytes(), len(group)) for number, group in enumerate(groups)]


class BlockList:
    """Gathers the blocks of a segment."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._sizes: list[int] = []
        self._document_counts: list[int] = []

    def extend(self, blocks: list[Block]) -> None:
        for frame, documents in blocks:
            self._data += frame
            self._sizes.append(len(frame))
            self._document_counts.append(documents)

    def take_over(self, segments: Iterable[tuple["StoredDocuments", Array]]) -> None:
        """The documents of some segments, less their deleted ones. A block that is whole and well filled is copied."""
        loose: list[bytes] = []
        for stored, deleted in segments:
            for block, gone in stored.blocks(deleted):
                frame, count = stored.frame(block)
                is_copied = not gone and stored.unpacked_size(frame) >= _BLOCK_BYTES // 2
                if not is_copied:
                    loose += [bytes(payload) for place, payload in enumerate(stored.split(block)) if place not in gone]
                if loose and (is_copied or stored.unpacked_size(frame) > _LOOSE_BYTES or len(loose) > _MOST_LOOSE):
                    self.extend(compress(loose))
                    loose = []
                if is_copied:
                    self.extend([Block(bytes(frame), count)])
        if loose:
            self.extend(compress(loose))

    def arrays(self) -> dict[str, Array]:
        return {
            "blocks": np.frombuffer(self._data, np.uint8),
            "block_bounds": offsets_of(np.array(self._sizes), np.uint64),
            "block_documents": offsets_of(np.array(self._document_counts)),
        }


class _Unpacker(threading.local):
    def __init__(self) -> None:
        self.decompress = zstandard.ZstdDecompressor().decompress


_unpacker = _Unpacker()
_FAULTS = zstandard.ZstdError, msgspec.DecodeError, ValueError, TypeError, IndexError, RecursionError


def _unpacked_size(frame: memoryview) -> int:
    if not 0 <= (size := zstandard.frame_content_size(frame)) <= MAX_DOCUMENT_BYTES + 2 * _BLOCK_BYTES:
        raise ValueError("impossible size")
    return size


def _unpack(frame: memoryview) -> bytes:
    _unpacked_size(frame)
    return _unpacker.decompress(frame)


def _require_counts(blocks: list[list[Any]], counts: list[int]) -> None:
    if list(map(len, blocks)) != counts:
        raise ValueError("its block has another number of them")


class StoredDocuments:
    def __init__(self, arrays: Arrays, size: int) -> None:
        self._name = arrays.name
        self._blocks = arrays.unchecked("blocks", np.uint8)
        self._bounds = arrays.get("block_bounds", np.uint64)
        self._documents = documents = arrays.get("block_documents", np.uint32)
        is_sound = len(documents) == len(self._bounds) > 1 and (documents[1:] > documents[:-1]).all()
        arrays.require(is_sound and documents[0] == 0 and documents[-1] == size, "its blocks do not match")
        # One number at a time, these are much quicker to read than arrays.
        self._data, self._starts, self._firsts = self._blocks.data, self._bounds.data, documents.data

    @contextmanager
    def _unpacking(self) -> Iterator[None]:
        try:
            yield
        except _FAULTS as error:
            raise self._damaged(error) from error

    def _damaged(self, error: Exception) -> DamagedIndexError:
        return DamagedIndexError.of(self._name, f"a stored document cannot be unpacked ({error})")

    def frame(self, block: int) -> tuple[memoryview, int]:
        """With its number of documents."""
        return self._data[self._starts[block] : self._starts[block + 1]], self._firsts[block + 1] - self._firsts[block]

    def unpacked_size(self, frame: memoryview) -> int:
        with self._unpacking():
            return _unpacked_size(frame)

    def split(self, block: int) -> list[Any]:
        frame, count = self.frame(block)
        with self._unpacking():
            _require_counts([documents := _split_block(_unpack(frame))], [count])
        return documents

    def blocks(self, deleted: Array) -> Iterator[tuple[int, set[int]]]:
        """Each block, and the places in it of the deleted documents."""
        cuts, firsts = deleted.searchsorted(self._documents).tolist(), self._documents.tolist()
        for block, (start, end) in enumerate(pairwise(cuts)):
            yield block, set((deleted[start:end] - firsts[block]).tolist()) if end > start else set()

    def payloads(self, deleted: Array) -> Iterator[tuple[int, bytes]]:
        """The live documents and their numbers."""
        for block, gone in self.blocks(deleted):
            first = int(self._documents[block])
            yield from ((first + place, bytes(one)) for place, one in enumerate(self.split(block)) if place not in gone)

    def each_of(self, numbers: Array) -> Iterator[dict[str, Any]]:
        """Yield the documents with some ascending numbers, unpacking each block once."""
        blocks = self._documents.searchsorted(numbers, "right") - 1
        for block, own in groupby(zip(blocks.tolist(), numbers.tolist(), strict=True), itemgetter(0)):
            payloads = self.split(block)
            with self._unpacking():
                documents = [_decode(payloads[number - self._firsts[block]]) for _, number in own]
            yield from documents

    def by_key(self) -> Iterator[list[dict[Any, msgspec.Raw]]]:
        """All documents, some at a time, with their values still packed."""
        blocks = range(len(self._bounds) - 1)
        for first in blocks[::_BLOCKS_AT_ONCE]:
            frames, counts = zip(*map(self.frame, blocks[first : first + _BLOCKS_AT_ONCE]), strict=True)
            with self._unpacking():
                _require_counts(split := list(map(_split_keys, map(_unpack, frames))), list(counts))
            yield list(chain.from_iterable(split))

    def decode(self, payload: bytes) -> dict[str, Any]:
        with self._unpacking():
            return _decode(payload)

    def decode_values(self, packed: Iterable[bytes]) -> list[Any]:
        with self._unpacking():
            return list(map(_decode_value, packed))

    def get(self, document: int) -> dict[str, Any]:
        block = bisect_right(self._firsts, document) - 1
        try:
            return _decode(_split_block(_unpack(self.frame(block)[0]))[document - self._firsts[block]])
        except _FAULTS as error:
            raise self._damaged(error) from error
