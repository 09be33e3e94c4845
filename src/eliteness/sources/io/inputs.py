"""The bytes of a file, a pipe or standard input, decompressed if they are gzip."""

import gzip
import io
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, TypeAlias

from eliteness._util.arguments import STANDARD_INPUT
from eliteness.documents import STREAM, SourceFile
from eliteness.sources.errors import wrap_io_errors
from eliteness.sources.io.limits import limit_expansion

BLOCK_BYTES = 2**20
# Most files end within this. To ask them for a whole block would map and unmap that much memory for each.
_START_BYTES = 2**15
_GZIP_MAGIC = b"\x1f\x8b"
OnBytes: TypeAlias = Callable[[int], object]
"""A callback that is given each count of bytes read, to show progress."""


def is_stream(path: str) -> bool:
    """Return whether a path can be read only once, as standard input and pipes can."""
    return path == STANDARD_INPUT or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path))


def suffix_of(path: str) -> str:
    return os.path.splitext(path.lower().removesuffix(".gz"))[1]


class _CountingReader(io.RawIOBase):
    """Reads up to `limit` bytes and reports its progress. It peeks at `start` without seeking, as a pipe requires."""

    def __init__(self, file: IO[bytes], on_bytes: OnBytes, limit: int) -> None:
        self._file, self._on_bytes, self._limit, self.count = file, on_bytes, limit, 0
        self.start = file.read(_START_BYTES)
        self._has_more = len(self.start) == _START_BYTES

    def read(self, size: int = -1) -> bytes:
        size = min(size, self._limit - self.count)
        data, self.start = self.start[:size], self.start[size:]
        if self._has_more:
            data += self._file.read(size - len(data))
        self.count += len(data)
        self._on_bytes(len(data))
        return data


class Input:
    """An input that is read once, in blocks, inside a `with` statement.

    Entering it reads the first block into `head`, from which the format and the encoding are detected.
    """

    def __init__(
        self,
        path: str,
        encoding: str | None = None,
        on_bytes: OnBytes = lambda _: 0,
        span: tuple[int, int] | None = None,
        real_path: str | None = None,
    ) -> None:
        """`path` is for messages, and `real_path`, if any, is opened in its place. `span` is a byte range to read."""
        self._span = span or (0, sys.maxsize)
        self._source, self.encoding, self._on_bytes = real_path or path, encoding, on_bytes
        self.path = "standard input" if path == STANDARD_INPUT else path
        self.suffix = suffix_of(path)
        self.name: str | None = None
        """The name that the file has in an index. A stream has none."""
        self.guessed_encoding: str | None = None
        """The encoding that its text was decoded with, if that is not Unicode and nobody had named it."""
        self._resources = ExitStack()

    @classmethod
    def of(cls, file: SourceFile, on_bytes: OnBytes = lambda _: 0, span: tuple[int, int] | None = None) -> "Input":
        real_path = None if file.real_path == STREAM else file.real_path
        source = cls(file.path, file.options.encoding, on_bytes, span, real_path)
        source.name = real_path and file.name
        return source

    @property
    def bytes_read(self) -> int:
        return self._raw.count

    def __enter__(self) -> "Input":
        with wrap_io_errors(self.path), self._resources as resources:
            is_standard = self._source == STANDARD_INPUT
            self._file = sys.stdin.buffer if is_standard else resources.enter_context(open(self._source, "rb"))
            start, end = self._span
            if start:
                self._file.seek(start)
            self._raw = _CountingReader(self._file, self._on_bytes, end - start)
            self._content = gzip.GzipFile(fileobj=self._raw) if self._raw.start.startswith(_GZIP_MAGIC) else self._raw
            self.head = self._read()
            self._resources = resources.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def _read(self) -> bytes:
        with wrap_io_errors(self.path):
            return self._content.read(BLOCK_BYTES)

    def is_splittable(self) -> bool:
        """Return whether reading can start after any line feed byte, which rules out gzip and UTF-16."""
        return self._content is self._raw and not self.encoding and b"\0" not in self.head

    def blocks(self) -> Iterator[bytes]:
        yield self.head
        if len(self.head) == BLOCK_BYTES:
            yield from limit_expansion(self.path, iter(self._read, b""), lambda: self._raw.count)

    def materialize(self) -> tuple[str, int]:
        """Return the path of a seekable file with the decompressed content, and the size of the input in bytes."""
        with wrap_io_errors(self.path):
            if self._content is self._raw and not is_stream(self._source):
                size = self._file.seek(0, io.SEEK_END)
                self._on_bytes(size - self._raw.count)
                return os.path.abspath(self._source), size
            copy = Path(self._resources.enter_context(tempfile.TemporaryDirectory()), "content")
            with copy.open("wb") as file:
                file.writelines(self.blocks())
        return str(copy), self._raw.count
