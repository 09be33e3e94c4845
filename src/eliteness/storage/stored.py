"""Stored fields: documents as MessagePack, in Zstandard blocks that are small enough to decompress for one hit."""

import re
import struct
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from functools import lru_cache, partial
from itertools import compress, pairwise
from pathlib import PurePath
from typing import Any, NamedTuple

import msgspec
import numpy as np
import zstandard

from eliteness._util.arguments import show
from eliteness._util.arrays import Array, is_partition, sizes_of
from eliteness.documents import MAX_DOCUMENT_BYTES, Columns
from eliteness.errors import DamagedIndexError, InputError
from eliteness.storage.arrays import Arrays
from eliteness.strings import Strings, decode, encode

_CHUNK_BYTES, _SAMPLE_STEP = 2**21, 128
# A block has a few thousand bytes before its last document.
_MAX_BLOCK_BYTES = MAX_DOCUMENT_BYTES + 2**16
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


serialize_plain: Callable[[object], bytes] = _encode
"""Serializes a document quickly. If it needs the care of `serialize`, the encoder's error is raised."""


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
    """Do what `serialize_plain` does for many documents."""
    if not isinstance(documents, Columns):
        return list(map(_encode, documents))
    return list(map(_encode, map(_row_type(tuple(documents.by_key)), *documents.by_key.values())))


@lru_cache(16)
def _row_type(keys: tuple[str, ...]) -> type[msgspec.Struct]:
    """Return a struct that is encoded as a dict with those keys would be, and is far quicker to make."""
    names = {f"column_{index}": key for index, key in enumerate(keys)}
    return msgspec.defstruct("Row", list(names), rename=names, gc=False)


_LIST_HEADER = struct.Struct(">BI")
list_header: Callable[[int], bytes] = partial(_LIST_HEADER.pack, 0xDD)
"""Returns the bytes that come before so many items of a MessagePack array."""


class Chunk(NamedTuple):
    """Consecutive serialized documents, of which each part has one or more."""

    parts: list[bytes]
    documents: int


class Group(NamedTuple):
    """Consecutive blocks, and the dictionary that they share, which may be empty."""

    dictionary: bytes
    frames: bytes | memoryview
    frame_sizes: Array
    document_counts: Array


class _Decompressors:
    """The decompressors for one dictionary. Each serves one thread at a time, and is slower to make than to use."""

    def __init__(self, dictionary: bytes | memoryview) -> None:
        self.dictionary = dictionary
        self._idle: list[Callable[[memoryview], bytes]] = []

    def decompress(self, frame: memoryview) -> bytes:
        if not 0 <= zstandard.frame_content_size(frame) <= _MAX_BLOCK_BYTES:
            raise ValueError("impossible size")
        try:
            decompress = self._idle.pop()
        except IndexError:
            dictionary = zstandard.ZstdCompressionDict(bytes(self.dictionary)) if self.dictionary else None
            decompress = zstandard.ZstdDecompressor(dictionary).decompress
        content = decompress(frame)
        self._idle.append(decompress)
        return content


_WITHOUT_DICTIONARY = _Decompressors(b"")
_DECODING_ERRORS = zstandard.ZstdError, msgspec.DecodeError, ValueError, TypeError, IndexError, RecursionError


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
        offsets, bases = arrays.get("block_bounds"), arrays.get("block_documents", np.uint32)
        self.has_headers = "group_blocks" not in arrays
        """Whether each block starts with a `list_header`, as in format 1, which has one group and no dictionary."""
        if self.has_headers:
            groups, data, bounds = np.array([0, len(bases) - 1]), np.zeros(0, np.uint8), np.zeros(2, np.uint32)
        else:
            groups, bounds = arrays.get("group_blocks", np.uint32), arrays.get("dictionary_bounds", np.uint32)
            data = arrays.get("dictionary_data", np.uint8)
        is_sound = offsets.dtype.kind == "u" and len(bases) == len(offsets) and len(groups) == len(bounds)
        is_sound = is_sound and is_partition(bases, size) and is_partition(groups, len(bases) - 1)
        arrays.require(is_sound, "its blocks do not match")
        # A memoryview is much quicker than an array to read one item at a time.
        self._data, self._offsets, self._doc_bases = arrays.unchecked("blocks", np.uint8).data, offsets.data, bases.data
        # A search through all the blocks would take a fifth of the time that a document does.
        sampled = np.arange(0, size + _SAMPLE_STEP, _SAMPLE_STEP).clip(max=size).astype(np.uint32)
        self._blocks_before = bases.searchsorted(sampled).data
        self._group_blocks: list[int] = groups.tolist()
        dictionaries = (data.data[start:end] for start, end in pairwise(bounds.tolist()))
        self._decompressors = [_Decompressors(each) if each else _WITHOUT_DICTIONARY for each in dictionaries]

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except _DECODING_ERRORS as error:
            raise self._damaged(error) from error

    def _damaged(self, error: Exception) -> DamagedIndexError:
        return DamagedIndexError.of(self.file, f"a stored document cannot be unpacked ({error})")

    def _content(self, block: int) -> bytes:
        """Return a block's serialized documents, end to end."""
        frame = self._data[self._offsets[block] : self._offsets[block + 1]]
        content = self._decompressors[bisect_right(self._group_blocks, block) - 1].decompress(frame)
        return content[_LIST_HEADER.size :] if self.has_headers else content

    def groups(self) -> Iterator[tuple[Group, range, range]]:
        """Yield each group, with its blocks and its doc ids."""
        offsets, bases = self._offsets, self._doc_bases
        for reader, (first, end) in zip(self._decompressors, pairwise(self._group_blocks), strict=True):
            sizes, counts = (sizes_of(np.asarray(each[first : end + 1])) for each in (offsets, bases))
            group = Group(bytes(reader.dictionary), self._data[offsets[first] : offsets[end]], sizes, counts)
            yield group, range(first, end), range(bases[first], bases[end])

    def chunks(self, blocks: range | None = None) -> Iterator[Chunk]:
        """Yield the documents of some blocks, or of all, still serialized."""
        blocks = blocks or range(len(self._offsets) - 1)
        parts, first, size = list[bytes](), blocks.start, 0
        with self._decoding():
            for block in blocks:
                parts.append(content := self._content(block))
                if (size := size + len(content)) >= _CHUNK_BYTES or block + 1 == blocks.stop:
                    yield Chunk(parts, self._doc_bases[block + 1] - self._doc_bases[first])
                    parts, first, size = [], block + 1, 0

    def live_payloads(self, deleted: Array, blocks: range | None = None) -> Iterator[list[msgspec.Raw]]:
        """Yield lists of the serialized documents that are not deleted, from some blocks or from all."""
        base = self._doc_bases[blocks.start if blocks else 0]
        for parts, count in self.chunks(blocks):
            with self._decoding():
                payloads = _split_block(b"".join([list_header(count), *parts]))
            is_live = np.ones(count, np.bool_)
            is_live[deleted[slice(*deleted.searchsorted((base, base + count)))] - base] = False
            base += count
            if is_live.any():
                yield list(compress(payloads, is_live.tolist()))

    def get_many(self, doc_ids: Array) -> Iterator[dict[str, Any]]:
        """Yield the documents with some ascending doc ids, decompressing each block once."""
        bases, blocks = (
            self._doc_bases,
            np.asarray(self._doc_bases).searchsorted(doc_ids.astype(np.uint32), "right") - 1,
        )
        firsts = np.flatnonzero(np.diff(blocks, prepend=-1, append=-1))
        with self._decoding():
            for block, (start, end) in zip(blocks[firsts[:-1]].data, pairwise(firsts.data), strict=True):
                base = bases[block]
                content = list_header(count := bases[block + 1] - base) + self._content(block)
                if end - start == count:
                    yield from _decode_block(content)  # One call decodes a whole block much faster.
                else:
                    payloads = _split_block(content)
                    yield from (_decode(payloads[doc_id - base]) for doc_id in doc_ids[start:end].tolist())

    def decode(self, payload: bytes) -> dict[str, Any]:
        with self._decoding():
            return _decode(payload)

    def get(self, doc_id: int) -> dict[str, Any]:
        bases, before, sample = self._doc_bases, self._blocks_before, doc_id // _SAMPLE_STEP
        base = bases[block := bisect_right(bases, doc_id, before[sample], before[sample + 1]) - 1]
        try:
            return _decode(_split_block(list_header(bases[block + 1] - base) + self._content(block))[doc_id - base])
        except _DECODING_ERRORS as error:
            raise self._damaged(error) from error
