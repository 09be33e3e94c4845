"""The bytes of a file, a pipe or standard input, unpacked if they are gzip."""

import gzip
import hashlib
import io
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, cast

from xxhash import xxh3_128

from eliteness.errors import InputError

STANDARD_INPUT = "-"
BLOCK_BYTES = 2**20
# Prose packs to a third and logs to a fiftieth. Only what was made to fill a machine goes further.
MAX_EXPANSION, FREE_EXPANSION_BYTES = 200, 2**26
_GZIP = b"\x1f\x8b"


class NotReadError(InputError):
    """A file that holds no documents for us, as opposed to one that is broken. In a folder it is skipped."""

    def __init__(self, path: str, reason: str = "") -> None:
        super().__init__(f"{path}: {reason}" if reason else path)
        self.reason = reason


@contextmanager
def naming_failures(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        name, cause = getattr(error, "filename", None) or path, getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {name}: {cause}") from error


@contextmanager
def parsing(path: str, kind: str) -> Iterator[None]:
    """Around another library's reader, which may raise anything."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except ImportError as error:
        extra, package = _EXTRAS[kind]
        raise NotReadError(path, f"{kind} needs the extra '{extra}': pip install {package}") from error
    except Exception as error:
        raise InputError(f"{path} cannot be read as {kind}: {error or type(error).__name__}") from error


_EXTRAS = {
    "Parquet": ("arrow", "pyarrow"),
    "a data frame": ("arrow", "pyarrow"),
    "Excel": ("excel", "openpyxl"),
    "PDF": ("pdf", "pypdfium2"),
    "Word": ("word", "python-docx"),
}


def is_stream(path: str) -> bool:
    """Whether it can be read only once."""
    with naming_failures(path):
        return path == STANDARD_INPUT or not (Path(path).is_file() or Path(path).is_dir())


def digest_of(path: str) -> str:
    """Of the content, since a file's size and time can stay the same when it changes."""
    with naming_failures(path), Path(path).open("rb") as file:
        return str(hashlib.file_digest(file, cast(Any, xxh3_128)).hexdigest())


def check_expansion(path: str, packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise InputError(f"{path} unpacks to more than {MAX_EXPANSION} times its size, which is the limit")


class _Counted(io.RawIOBase):
    """Tells of the bytes that are read, and gives back those that were read to see what they are."""

    def __init__(self, file: IO[bytes], on_bytes: Callable[[int], object], most: int) -> None:
        self._file, self._on_bytes, self._most, self.count = file, on_bytes, most, 0
        self.start = file.read(len(_GZIP))

    def read(self, size: int = -1) -> bytes:
        size = min(size, self._most - self.count)
        data, self.start = self.start[:size], self.start[size:]
        data += self._file.read(size - len(data))
        self.count += len(data)
        self._on_bytes(len(data))
        return data


class Input:
    """Read it once, in a `with` block."""

    def __init__(
        self,
        path: str,
        encoding: str | None = None,
        on_bytes: Callable[[int], object] = lambda _: 0,
        span: tuple[int, int] | None = None,
        whole_path: str | None = None,
    ) -> None:
        """`span` is the bytes to read, and `whole_path` finds the file from any folder."""
        self._span = span or (0, sys.maxsize)
        self._source, self.encoding, self._on_bytes = whole_path or path, encoding, on_bytes
        self.path = "standard input" if path == STANDARD_INPUT else path
        self.suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
        self._opened, self._unpacked = ExitStack(), 0

    def __enter__(self) -> "Input":
        with naming_failures(self.path), self._opened as opened:
            is_standard = self._source == STANDARD_INPUT
            self._file = sys.stdin.buffer if is_standard else opened.enter_context(Path(self._source).open("rb"))
            first, end = self._span
            if first:
                self._file.seek(first)
            self._packed = _Counted(self._file, self._on_bytes, end - first)
            self._content = gzip.GzipFile(fileobj=self._packed) if self._packed.start == _GZIP else self._packed
            self.head = self._read()
            self._opened = opened.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def _read(self) -> bytes:
        with naming_failures(self.path):
            block = self._content.read(BLOCK_BYTES)
        self._unpacked += len(block)
        check_expansion(self.path, self._packed.count, self._unpacked)
        return block

    def is_plain_lines(self) -> bool:
        """Whether a line feed's byte is one wherever it stands, and the text can be read from after any."""
        return self._content is self._packed and not self.encoding and b"\0" not in self.head

    def blocks(self) -> Iterator[bytes]:
        yield self.head
        if len(self.head) == BLOCK_BYTES:
            held = []
            for block in iter(self._read, b""):
                held.append(block)
                if self._unpacked <= MAX_EXPANSION * self._packed.count:  # Or no work is spent on it yet.
                    yield from held
                    held.clear()
            yield from held

    def seekable(self) -> IO[bytes]:
        """For formats that are read from their end."""
        with naming_failures(self.path):
            if self._content is self._packed and not is_stream(self._source):
                self._on_bytes(self._file.seek(0, io.SEEK_END) - self._packed.count)
                file = self._file
            else:
                file = self._opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                file.writelines(self.blocks())
            file.seek(0)
        return file

    def zipped(self, most_bytes: int) -> IO[bytes]:
        """An Office file, whose parts the libraries unpack without asking how large they are."""
        file = self.seekable()
        if self.head.startswith(b"\xd0\xcf\x11\xe0"):
            raise NotReadError(self.path, "it has a password, or an old format: save it as plain .xlsx or .docx")
        with zipfile.ZipFile(file) as archive:
            unpacked = sum(part.file_size for part in archive.infolist() if part.filename.endswith((".xml", ".rels")))
            check_expansion(self.path, file.seek(0, io.SEEK_END), sum(part.file_size for part in archive.infolist()))
        if unpacked > most_bytes:
            raise InputError(f"{self.path} unpacks to {unpacked:,} bytes of XML, and the limit is {most_bytes:,}")
        return file
