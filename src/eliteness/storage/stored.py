"""Stored documents: MessagePack, in Zstandard blocks that are small enough to unpack for one hit."""

import re
from collections.abc import Mapping
from datetime import date
from pathlib import PurePath
from typing import Any, NamedTuple

import msgspec
import numpy as np
import zstandard

from eliteness.arguments import show
from eliteness.documents import MAX_DOCUMENT_BYTES
from eliteness.errors import DamagedIndexError, InputError
from eliteness.kernels.compiler import Array
from eliteness.storage.arrays import Arrays
from eliteness.strings import bounds_of, decode, encode

_BLOCK_BYTES = 16 * 1024
_LEVEL = 1
# MessagePack has no form for these two, and JSON files hold both.
_TEXT_WITH_SURROGATES, _LONG_INTEGER = 1, 2
_SURROGATE = re.compile("[\ud800-\udfff]")


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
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


class Block(NamedTuple):
    frame: bytes
    documents: int


def compress(documents: list[bytes]) -> list[Block]:
    starts = bounds_of(np.fromiter(map(len, documents), np.int64, len(documents)), np.int64)[:-1]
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

    def arrays(self) -> dict[str, Array]:
        return {
            "blocks": np.frombuffer(self._data, np.uint8),
            "block_bounds": bounds_of(np.array(self._sizes), np.uint64),
            "block_documents": bounds_of(np.array(self._document_counts)),
        }


class StoredDocuments:
    def __init__(self, arrays: Arrays) -> None:
        self._name = arrays.name
        self._blocks = arrays.unchecked("blocks", np.uint8)
        self._bounds = arrays.get("block_bounds", np.uint64)
        self._documents = arrays.get("block_documents", np.uint32)

    def get(self, document: int) -> dict[str, Any]:
        block = int(self._documents.searchsorted(np.uint32(document), "right")) - 1
        try:
            frame = self._blocks[self._bounds[block] : self._bounds[block + 1]].data
            if not 0 <= zstandard.frame_content_size(frame) <= MAX_DOCUMENT_BYTES + 2 * _BLOCK_BYTES:
                raise ValueError("impossible size")
            return _decode(_split_block(zstandard.decompress(frame))[document - int(self._documents[block])])
        except (zstandard.ZstdError, msgspec.DecodeError, IndexError, ValueError, RecursionError) as error:
            raise DamagedIndexError.of(self._name, f"a stored document cannot be unpacked ({error})") from error
