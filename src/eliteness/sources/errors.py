"""How a reader says that it cannot read a file, or that it leaves out a part of one."""

import importlib.util
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from eliteness._util.extras import needing
from eliteness.errors import InputError


class SkippedFileError(InputError):
    """The file is not broken, but holds no documents. In a folder it is skipped."""

    def __init__(self, path: str, reason: str = "") -> None:
        super().__init__(f"{path}: {reason}" if reason else path)


class NoTextError(SkippedFileError):
    """The file holds records that have none of the searched keys."""


class SecretError(SkippedFileError):
    """The file holds a private key, whatever its name."""


class Skip(Protocol):
    """A callback for a part of a file that gives no documents.

    The part is a loss if the user may have expected to find its text.
    """

    def __call__(self, part: str, reason: str, is_loss: bool = False, /) -> object: ...


@contextmanager
def wrap_io_errors(path: str) -> Iterator[None]:
    """Turn a failure to read or decompress into an error that names the file."""
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


@contextmanager
def wrap_parser_errors(path: str, format_name: str = "") -> Iterator[None]:
    """Turn whatever a parser raises into an error that names the file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = str(error) or type(error).__name__
        as_format = f" as {format_name}" if format_name else ""
        raise InputError(f"{path}: it cannot be read{as_format}: {cause}") from error


def require_extra(path: str, format_name: str, extra: str) -> None:
    """Raise an error that says what to install, unless the library of an extra is there."""
    module = {"arrow": "pyarrow", "word": "office_oxide"}[extra]
    with needing(f"{path}: {format_name}", extra, module.replace("_", "-"), InputError):
        if not importlib.util.find_spec(module):  # It is not imported, since a worker process may do the reading.
            raise ModuleNotFoundError(module)
