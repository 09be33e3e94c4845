"""The folders of a sharded index. The manifest above them is the commit; theirs follow it, so that each is an index."""

import re
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from eliteness.errors import StorageError
from eliteness.storage.files import Folder
from eliteness.storage.manifest import Manifest, decode_manifest
from eliteness.storage.segment import SegmentReader

SHARD_NAME = re.compile(r"shard-\d{1,4}")
# Lists what a finished part of an unfinished build has written.
RECEIPT_NAME = re.compile(r"[0-9a-f]{32}\.built")
# New documents stay with the last ones, with which they can merge, until their shard leads the smallest by this many.
_MOST_AHEAD = 2**18


def prefix_of(shard: int | None) -> str:
    return "" if shard is None else f"shard-{shard}/"


def shard_of(name: str) -> int | None:
    folder, _, _ = name.rpartition("/")
    return int(folder.removeprefix("shard-")) if folder else None


def by_size(leaves: Sequence[SegmentReader], count: int) -> list[tuple[int, int]]:
    """Each shard's documents and number, the smallest first."""
    sizes = [0] * count
    for leaf in leaves:
        sizes[leaf.shard or 0] += leaf.size
    return sorted(zip(sizes, range(count), strict=True))


def next_shard(leaves: Sequence[SegmentReader], count: int) -> int | None:
    if not count:
        return None
    sizes = by_size(leaves, count)
    last = leaves[-1].shard if leaves else 0
    return next(
        shard
        for size, shard in [*(one for one in sizes if one[1] == last), sizes[0]]
        if size <= sizes[0][0] + _MOST_AHEAD
    )


def own_manifest(manifest: Manifest, shard: int) -> Manifest:
    prefix = prefix_of(shard)
    segments = tuple(
        type(files)(files.segment.removeprefix(prefix), files.deletions and files.deletions.removeprefix(prefix))
        for files in manifest.segments
        if files.segment.startswith(prefix)
    )
    return msgspec.structs.replace(
        manifest,
        segments=segments,
        ledger=None,
        registry=(),
        home="",
        next_source=0,
        next_number=0,
        shards=0,
        is_shard=True,
    )


def receipted(folder: Folder) -> set[str]:
    """The files that a build would take up again."""
    names = set()
    for name in filter(RECEIPT_NAME.fullmatch, folder.names()):
        with suppress(StorageError):
            receipt = decode_manifest(name, folder.read(name)[:])
            names |= {name, *(files.segment.rpartition("/")[2] for files in receipt.segments)}
    return names
