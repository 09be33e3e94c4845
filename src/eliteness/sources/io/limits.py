"""Limits on how far a compressed file may expand, so that a small file cannot exhaust the machine."""

import io
import zipfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO

from eliteness.errors import InputError

# Prose compresses to a third and logs to a fiftieth. Only a decompression bomb goes much further.
MAX_EXPANSION, FREE_EXPANSION_BYTES = 200, 2**26
_FREE_XML_BYTES = 2**25  # A tree of XML takes many times the memory of its text.
_OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"
_ENCRYPTED_OFFICE = "EncryptedPackage".encode("utf-16-le")


class LimitError(InputError):
    """A file expands too far, or its parser has been stopped or has crashed."""


def check_expansion(path: str, compressed_size: int, size: int) -> None:
    if size > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * compressed_size):
        raise LimitError(f"{path}: it unpacks to more than {MAX_EXPANSION} times its size, which is the limit")


def limit_expansion(path: str, blocks: Iterable[bytes], compressed_size: Callable[[], int]) -> Iterator[bytes]:
    """Yield decompressed blocks, and raise an error once they exceed the limit.

    Blocks are held back while the ratio is too high, so that no work is spent on a file that will be refused.
    """
    pending, size = [], 0
    for block in blocks:
        pending.append(block)
        check_expansion(path, compressed_size(), size := size + len(block))
        if size <= MAX_EXPANSION * compressed_size():
            yield from pending
            pending.clear()
    yield from pending


def check_archive(path: str, file: IO[bytes], max_xml_bytes: int) -> bool:
    """Return whether a file is a zip archive, and refuse one by the sizes that it declares, before it is unpacked."""
    magic = file.read(len(_OLD_OFFICE_MAGIC))
    if magic == _OLD_OFFICE_MAGIC and _ENCRYPTED_OFFICE in file.read():
        raise InputError(f"{path}: it has a password")
    file.seek(0)
    if not magic.startswith(b"PK"):
        return False
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
    check_expansion(path, size := file.seek(0, io.SEEK_END), sum(member.file_size for member in members))
    xml_bytes = sum(member.file_size for member in members if member.filename.endswith((".xml", ".rels")))
    if xml_bytes > (limit := min(max_xml_bytes, max(_FREE_XML_BYTES, MAX_EXPANSION * size))):
        raise LimitError(f"{path}: it unpacks to more than {limit:,} bytes of XML, which is the limit for its size")
    file.seek(0)
    return True
