"""Stored fields: documents as MessagePack, in Zstandard blocks that are small enough to decompress for one hit."""

import re
import threading
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from functools import lru_cache
from itertools import pairwise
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
from eliteness.strings import Strings, decode, encode

# Blocks four times as large would save a seventh of the space, and take over twice as long to give a document.
_BLOCK_BYTES = 4096
_LEVEL = 1
# In a merge, documents wait to be compressed until there are this many, or a block is this large.
_MAX_PENDING, _LARGE_BLOCK_BYTES = 4096, 16 * _BLOCK_BYTES
_CHUNK_BYTES = 2**21
# MessagePack has no form for these two, and JSON files hold both.
_TEXT_WITH_SURROGATES, _LONG_INTEGER = 1, 2
_SURROGATE = re.compile("[\ud800-\udfff]")


def _to_builtin(value: object) -> object:
    """Convert a value that the encoder does not know to one that it does."""
    if isinstance(value, np.generic | np.ndarray):
        if value.dtype == "datetime64[ns]":  # These would become bare integers.
            return np.where(np.isnat(value), np.array(None), value.astype(str)).tolist()
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str | PurePath):
        return str(value)
    if isinstance(value, date):  # Only subclasses get here, such as a data frame's timestamps.
        return value.isoformat()
    raise InputError(f"{show(value)} cannot be stored: use text, numbers, dates, lists and mappings")


def _with_extensions(value: object) -> object:
    """Return a copy in which the values that MessagePack cannot hold are extension types."""
    if isinstance(value, str) and _SURROGATE.search(value):
        return msgspec.msgpack.Ext(_TEXT_WITH_SURROGATES, encode(value))
    if isinstance(value, int) and value.bit_length() > 63:
        return msgspec.msgpack.Ext(_LONG_INTEGER, encode(hex(value)))
    if isinstance(value, Mapping):
        return {_with_extensions(key): _with_extensions(item) for key, item in value.items()}
    return [_with_extensions(item) for item in value] if isinstance(value, list | tuple) else value


def _from_extension(code: int, data: memoryview) -> object:
    text = decode(bytes(data))
    return int(text, 16) if code == _LONG_INTEGER else text


_encode = msgspec.msgpack.Encoder(enc_hook=_to_builtin).encode
_decode = msgspec.msgpack.Decoder(dict[Any, Any], ext_hook=_from_extension).decode
_decode_block = msgspec.msgpack.Decoder(list[dict[Any, Any]], ext_hook=_from_extension).decode
_decode_value = msgspec.msgpack.Decoder(ext_hook=_from_extension).decode
_split_block = msgspec.msgpack.Decoder(list[msgspec.Raw]).decode


def serialize(document: Mapping[str, Any]) -> bytes:
    try:
        try:
            return _encode(document)
        except (UnicodeEncodeError, OverflowError):
            return _encode(_with_extensions(document))
    except RecursionError:
        raise InputError("it cannot be stored: it is nested too deeply, or holds itself") from None
    except (TypeError, UnicodeEncodeError, OverflowError) as error:
        raise InputError(f"it cannot be stored: {error}") from None


def serialize_many(documents: list[dict[str, Any]] | Columns) -> list[bytes]:
    """Serialize many documents quickly. If one needs the care of `serialize`, the encoder's error is raised."""
    if not isinstance(documents, Columns):
        return list(map(_encode, documents))
    return list(map(_encode, map(_row_type(tuple(documents.by_key)), *documents.by_key.values())))


@lru_cache(16)
def _row_type(keys: tuple[str, ...]) -> type[msgspec.Struct]:
    """Return a struct that is encoded as a dict with those keys would be, and is far quicker to make."""
    names = {f"column_{index}": key for index, key in enumerate(keys)}
    return msgspec.defstruct("Row", list(names), rename=names, gc=False)


def list_header(size: int) -> bytes:
    """Return the bytes that come before the items of a MessagePack array."""
    return b"\xdd" + size.to_bytes(4)


class Chunk(NamedTuple):
    """Consecutive serialized documents, of which each part has one or more."""

    parts: list[bytes]
    documents: int


class Block(NamedTuple):
    frame: bytes
    documents: int


def compress(documents: list[bytes]) -> list[Block]:
    """Group serialized documents into blocks, and compress each."""
    starts = offsets_of(np.fromiter(map(len, documents), np.int64, len(documents)), np.int64)[:-1]
    doc_bases = np.flatnonzero(np.diff(starts // _BLOCK_BYTES, prepend=-1)).tolist()
    groups = [documents[start:end] for start, end in pairwise([*doc_bases, len(documents)])]
    blocks = [b"".join([list_header(len(group)), *group]) for group in groups]
    # One call takes all blocks, since a thread that took the GIL back after each would mostly wait.
    compressor: Any = zstandard.ZstdCompressor(level=_LEVEL, write_checksum=True)
    compressed = compressor.multi_compress_to_buffer(blocks)
    return [Block(compressed[index].tobytes(), len(group)) for index, group in enumerate(groups)]


class BlockList:
    """Collects the compressed blocks of a new segment."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._sizes: list[int] = []
        self._document_counts: list[int] = []

    def extend(self, blocks: list[Block]) -> None:
        for frame, documents in blocks:
            self._data += frame
            self._sizes.append(len(frame))
            self._document_counts.append(documents)

    def extend_from(self, segments: Iterable[tuple["StoredDocuments", Array]]) -> None:
        """Append the live documents of some segments. A well-filled block without deletions is copied as it is."""
        pending: list[bytes] = []
        for stored, deleted in segments:
            for block, deleted_positions in stored.blocks(deleted):
                frame, count = stored.frame(block)
                size = stored.content_size(frame)
                is_copied = not deleted_positions and size >= _BLOCK_BYTES // 2
                if not is_copied:
                    pending += stored.payloads(block, deleted_positions).values()
                if pending and (is_copied or size > _LARGE_BLOCK_BYTES or len(pending) > _MAX_PENDING):
                    self.extend(compress(pending))
                    pending = []
                if is_copied:
                    self.extend([Block(bytes(frame), count)])
        if pending:
            self.extend(compress(pending))

    def arrays(self) -> dict[str, Array]:
        return {
            "blocks": np.frombuffer(self._data, np.uint8),
            "block_bounds": offsets_of(np.array(self._sizes), np.uint64),
            "block_documents": offsets_of(np.array(self._document_counts)),
        }


class _Decompressor(threading.local):
    def __init__(self) -> None:
        self.decompress = zstandard.ZstdDecompressor().decompress


_decompressor = _Decompressor()
_DECODING_ERRORS = zstandard.ZstdError, msgspec.DecodeError, ValueError, TypeError, IndexError, RecursionError


def _content_size(frame: memoryview) -> int:
    if not 0 <= (size := zstandard.frame_content_size(frame)) <= MAX_DOCUMENT_BYTES + 2 * _BLOCK_BYTES:
        raise ValueError("impossible size")
    return size


def _decompress(frame: memoryview) -> bytes:
    _content_size(frame)
    return _decompressor.decompress(frame)


def decode_value(serialized: bytes | memoryview, file: str) -> Any:
    try:
        return _decode_value(serialized)
    except _DECODING_ERRORS as error:
        raise DamagedIndexError.of(file, f"a stored value cannot be unpacked ({error})") from error


def decode_values(serialized: Strings, indexes: Array, file: str = Arrays.name) -> list[Any]:
    """Decode some packed values in one call. The zero byte that follows each is itself a value, which is dropped."""
    data, offsets = serialized.select(indexes.astype(np.uint32))
    values: list[Any] = decode_value(list_header(2 * len(indexes)) + data.data[: offsets[-1]], file)
    return values[::2]


class StoredDocuments:
    """Reads the stored documents of one segment."""

    def __init__(self, arrays: Arrays, size: int) -> None:
        self.file, self.size = arrays.name, size
        self._blocks = arrays.unchecked("blocks", np.uint8)
        self._offsets = arrays.get("block_bounds", np.uint64)
        self._doc_bases = bases = arrays.get("block_documents", np.uint32)
        is_sound = len(bases) == len(self._offsets) > 1 and (bases[1:] > bases[:-1]).all()
        arrays.require(is_sound and bases[0] == 0 and bases[-1] == size, "its blocks do not match")
        # A memoryview is much quicker than an array to read one item at a time.
        self._data, self._offset_view, self._doc_base_view = self._blocks.data, self._offsets.data, bases.data

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except _DECODING_ERRORS as error:
            raise self._damaged(error) from error

    def _damaged(self, error: Exception) -> DamagedIndexError:
        return DamagedIndexError.of(self.file, f"a stored document cannot be unpacked ({error})")

    def frame(self, block: int) -> tuple[memoryview, int]:
        """Return a block's compressed bytes and its number of documents."""
        offsets, bases = self._offset_view, self._doc_base_view
        return self._data[offsets[block] : offsets[block + 1]], bases[block + 1] - bases[block]

    def content_size(self, frame: memoryview) -> int:
        with self._decoding():
            return _content_size(frame)

    def split(self, block: int, decoder: Callable[[bytes], list[Any]] = _split_block) -> list[Any]:
        """Decompress a block into its documents, which the default decoder leaves serialized."""
        frame, count = self.frame(block)
        try:
            if len(documents := decoder(_decompress(frame))) != count:
                raise ValueError("its block has another number of them")
        except _DECODING_ERRORS as error:
            raise self._damaged(error) from error
        return documents

    def blocks(self, doc_ids: Array) -> Iterator[tuple[int, list[int]]]:
        """Yield each block, with the positions in it of those ascending doc ids that it holds."""
        offsets = doc_ids.searchsorted(self._doc_bases)
        positions = (doc_ids - np.repeat(self._doc_bases[:-1], np.diff(offsets))).data
        for block, (start, end) in enumerate(pairwise(offsets.tolist())):
            yield block, positions[start:end].tolist()

    def payloads(self, block: int, deleted_positions: list[int]) -> dict[int, bytes]:
        """Return a block's serialized documents by doc id, less those at some positions in it."""
        base, deleted, payloads = self._doc_base_view[block], set(deleted_positions), enumerate(self.split(block))
        return {base + position: bytes(payload) for position, payload in payloads if position not in deleted}

    def live_payloads(self, deleted: Array) -> Iterator[tuple[int, bytes]]:
        """Yield the doc id and the serialized form of each document that is not deleted."""
        for block, positions in self.blocks(deleted):
            yield from self.payloads(block, positions).items()

    def get_many(self, doc_ids: Array) -> Iterator[dict[str, Any]]:
        """Yield the documents with some ascending doc ids, decompressing each block once."""
        for block, positions in self.blocks(doc_ids):
            if len(positions) == self._doc_base_view[block + 1] - self._doc_base_view[block]:
                yield from self.split(block, _decode_block)  # One call decodes a whole block much faster.
            elif positions:
                yield from map(self.decode, map(self.split(block).__getitem__, positions))

    def chunks(self) -> Iterator[Chunk]:
        """Yield all the documents, still serialized."""
        parts, documents, size = list[bytes](), 0, 0
        with self._decoding():
            for block in range(len(self._offsets) - 1):
                frame, count = self.frame(block)
                if not (content := _decompress(frame)).startswith(header := list_header(count)):
                    raise ValueError("its block has another number of them")
                parts.append(content[len(header) :])
                documents, size = documents + count, size + len(content)
                if size >= _CHUNK_BYTES:
                    yield Chunk(parts, documents)
                    parts, documents, size = [], 0, 0
        if parts:
            yield Chunk(parts, documents)

    def decode(self, payload: bytes) -> dict[str, Any]:
        with self._decoding():
            return _decode(payload)

    def get(self, doc_id: int) -> dict[str, Any]:
        block = bisect_right(self._doc_base_view, doc_id) - 1
        try:
            return _decode(_split_block(_decompress(self.frame(block)[0]))[doc_id - self._doc_base_view[block]])
        except _DECODING_ERRORS as error:
            raise self._damaged(error) from error
