"""What the file system says of a path: its true spelling, whether it is there, and whether it has changed.

Paths are plain strings here, since making a `Path` costs more than the system call that it is for.
"""

import ctypes
import os
import stat
import struct
import sys
import time
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

# A file that changes twice within one tick of its file system's clock keeps its times. FAT's tick is the longest.
_FINE_TICK_NS, _COARSE_TICK_NS, _COARSE_UNIT_NS = 5 * 10**7, 2 * 10**9, 10**7
_KERNEL_TICK_NS = 2 * 10**7
_AT_FDCWD, _STATX_BTIME, _STATX_BYTES = -100, 0x800, 256
_STATX_BIRTH = struct.Struct("80xqI")
_JUNCTION_TAG = 0xA0000003


def real_path(path: str) -> str:
    """Resolve a path's links, and spell it as its folders list it, where the file system ignores letter case."""
    folder, names = os.path.realpath(path), list[str]()
    while (split := os.path.split(folder))[1]:
        folder, name = split
        names.append(_as_listed(folder, name))
    return os.path.join(folder, *reversed(names))


def absolute_path(typed: str) -> str:
    """Return a path that leads to the same place from any folder, through the same links where it can."""
    absolute = os.path.abspath(typed)
    return absolute if ".." not in typed or real_path(absolute) == real_path(typed) else real_path(typed)


def _as_listed(folder: str, name: str) -> str:
    """Return a name as its folder lists it, which may differ in letter case or Unicode normalization."""
    other_spellings = {name.swapcase(), *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))} - {name}
    with suppress(OSError):
        is_found_otherwise = any(os.path.lexists(os.path.join(folder, other)) for other in other_spellings)
        if is_found_otherwise and os.path.lexists(os.path.join(folder, name)):
            listed = _names_in(folder, stamp_of(os.stat(folder)) or time.time_ns())
            if name not in listed:
                return next((entry for entry in listed if _folded(entry) == _folded(name)), name)
    return name


@lru_cache(16)
def _names_in(folder: str, version: object) -> frozenset[str]:
    """List a folder once for each `version`, since a shell's wildcard can name thousands of its files."""
    return frozenset(os.listdir(folder))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def ancestors(path: str) -> Iterator[str]:
    """Yield the folders above an absolute path, nearest first."""
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def relative(path: str, folder: str) -> str:
    """Return a path within a folder, with forward slashes. For the folder itself it is empty."""
    return path[len(folder) :].lstrip(os.sep).replace(os.sep, "/")


def joined(folder: str, relative_path: str) -> str:
    """Undo `relative`."""
    return os.path.join(folder, relative_path.replace("/", os.sep)) if relative_path else folder


def is_link(status: os.stat_result) -> bool:
    """Return whether a file is a link, or a junction of Windows, which Python reports as a plain folder."""
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION_TAG


def is_vacant(path: str) -> bool:
    """Return whether nothing is at a path, or only an empty folder, such as a disk leaves when it is unmounted."""
    try:
        with os.scandir(path) as entries:
            return all(entry.name.startswith(".") for entry in entries)
    except OSError:
        return not os.path.exists(path)


def stamp_of(status: os.stat_result) -> str:
    """Return a text that changes whenever the file's content does, or an empty one if no such text is known.

    A program can set a file's time of modification back, but not its time of change. Windows does not report that.
    """
    changed = status.st_ctime_ns
    tick = _FINE_TICK_NS if changed % _COARSE_UNIT_NS else _COARSE_TICK_NS
    if time.time_ns() - changed < tick or sys.platform == "win32":
        return ""
    return f"{status.st_size:x} {status.st_mtime_ns:x} {changed:x} {status.st_ino:x}"


def inode_of(folder: str) -> str:
    """Return a text that identifies a folder across renames, or "" if the system has none.

    It includes the time of birth, since a new folder often reuses an inode number.
    """
    with suppress(OSError, AttributeError):
        if birth := _birth_ns(folder):
            # A folder that was made later in the same tick would otherwise have the same time of birth.
            time.sleep(min(max(birth + _KERNEL_TICK_NS - time.time_ns(), 0), _KERNEL_TICK_NS) / 1e9)
            return f"{os.stat(folder).st_ino} {birth}"
    return ""


def _birth_ns(path: str) -> int:
    if sys.platform == "linux":  # Python does not wrap the one call that gives it there.
        buffer = ctypes.create_string_buffer(_STATX_BYTES)
        ctypes.CDLL(None).statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, buffer)
        seconds, nanoseconds = _STATX_BIRTH.unpack_from(buffer)
        return int(seconds * 10**9 + nanoseconds)
    status = os.stat(path)
    return status.st_ctime_ns if sys.platform == "win32" else int(status.st_birthtime * 1e9)
