"""The bytes of a file, a pipe or standard input, unpacked if they are gzip."""

import gzip
import importlib.util
import io
import os
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from eliteness.documents import STREAM, SourceFile
from eliteness.errors import InputError

STANDARD_INPUT = "-"
BLOCK_BYTES = 2**20
# Prose packs to a third and logs to a fiftieth. Only what was made to fill a machine goes further.
MAX_EXPANSION, FREE_EXPANSION_BYTES = 200, 2**26
_GZIP, _OLD_OFFICE = b"\x1f\x8b", b"\xd0\xcf\x11\xe0"


class NotReadError(InputError):
    """A file that holds no documents for us, as opposed to one that is broken. In a folder it is skipped."""

    def __init__(self, path: str, reason: str = "") -> None:
        super().__init__(f"{path}: {reason}" if reason else path)


class NoTextError(NotReadError):
    """A file of records that have none of the searched keys."""


def cannot_read(path: str, error: Exception) -> InputError:
    return InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}")


@contextmanager
def naming_failures(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise cannot_read(path, error) from error


@contextmanager
def parsing(path: str, kind: str = "") -> Iterator[None]:
    """Turn whatever a parser raises into an error that names the file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = str(error) or type(error).__name__
        raise InputError(f"{path}: it cannot be read{f' as {kind}' * bool(kind)}: {cause}") from error


_EXTRAS = {
    "Parquet": ("arrow", "pyarrow", "pyarrow"),
    "a data frame": ("arrow", "pyarrow", "pyarrow"),
    "Excel": ("excel", "openpyxl", "openpyxl"),
    "PDF": ("pdf", "pypdfium2", "pypdfium2"),
    "Word": ("word", "docx", "python-docx"),
}


def require_extra(path: str, kind: str) -> None:
    extra, module, package = _EXTRAS[kind]
    if not importlib.util.find_spec(module):
        raise InputError(f"{path}: {kind} needs the extra '{extra}': pip install {package}")


def is_stream(path: str) -> bool:
    """Return whether a path can be read only once, as standard input and pipes can."""
    return path == STANDARD_INPUT or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path))


def check_expansion(path: str, packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise InputError(f"{path}: it unpacks to more than {MAX_EXPANSION} times its size, which is the limit")


def within_expansion(path: str, blocks: Iterable[bytes], packed: Callable[[], int]) -> Iterator[bytes]:
    """Yield unpacked blocks up to the limit. While they are ahead of it, they wait, so no work is spent on them."""
    held, unpacked = [], 0
    for block in blocks:
        held.append(block)
        check_expansion(path, packed(), unpacked := unpacked + len(block))
        if unpacked <= MAX_EXPANSION * packed():
            yield from held
            held.clear()
    yield from held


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
        self.suffix = os.path.splitext(path.lower().removesuffix(".gz"))[1]
        self._opened = ExitStack()

    @classmethod
    def of(
        cls, file: SourceFile, on_bytes: Callable[[int], object] = lambda _: 0, span: tuple[int, int] | None = None
    ) -> "Input":
        return cls(
            file.path, file.options.encoding, on_bytes, span, None if file.real_path == STREAM else file.real_path
        )

    def __enter__(self) -> "Input":
        with naming_failures(self.path), self._opened as opened:
            is_standard = self._source == STANDARD_INPUT
            self._file = sys.stdin.buffer if is_standard else opened.enter_context(open(self._source, "rb"))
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
            return self._content.read(BLOCK_BYTES)

    def is_plain_lines(self) -> bool:
        """Whether a line feed's byte is one wherever it stands, and the text can be read from after any."""
        return self._content is self._packed and not self.encoding and b"\0" not in self.head

    def blocks(self) -> Iterator[bytes]:
        yield self.head
        if len(self.head) == BLOCK_BYTES:
            yield from within_expansion(self.path, iter(self._read, b""), lambda: self._packed.count)

    def as_file(self) -> tuple[str, int]:
        """Return the path of a file that has the unpacked content, and how many bytes that came from."""
        with naming_failures(self.path):
            if self._content is self._packed and not is_stream(self._source):
                size = self._file.seek(0, io.SEEK_END)
                self._on_bytes(size - self._packed.count)
                return os.path.abspath(self._source), size
            copy = Path(self._opened.enter_context(tempfile.TemporaryDirectory()), "content")
            with copy.open("wb") as file:
                file.writelines(self.blocks())
        return str(copy), self._packed.count


def check_office_file(path: str, file: IO[bytes], most_bytes: int) -> None:
    """Refuse an archive by the sizes that it states, before a library unpacks its parts without asking."""
    if file.read(len(_OLD_OFFICE)) == _OLD_OFFICE:
        raise InputError(f"{path}: it has a password, or an old format: save it as plain .xlsx or .docx")
    with zipfile.ZipFile(file) as archive:
        unpacked = sum(part.file_size for part in archive.infolist() if part.filename.endswith((".xml", ".rels")))
        check_expansion(path, file.seek(0, io.SEEK_END), sum(part.file_size for part in archive.infolist()))
    if unpacked > most_bytes:
        raise InputError(f"{path}: it unpacks to {unpacked:,} bytes of XML, and the limit is {most_bytes:,}")
