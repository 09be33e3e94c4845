"""The folders of a sharded index.

The top-level manifest is the commit. Each shard gets a manifest derived from it, so that it can be opened alone.
"""

import re
from collections.abc import Sequence

from eliteness.storage.manifest import Manifest, SegmentFiles
from eliteness.storage.segment import SegmentReader

SHARD_NAME = re.compile(r"shard-\d{1,4}")
# A receipt lists the segments that a finished task of an unfinished build has written.
RECEIPT_NAME = re.compile(r"[0-9a-f]{32}\.built")
# New documents join the last shard written, where they can merge, until it leads the smallest by this many.
_MAX_LEAD = 2**18


def prefix_of(shard: int | None) -> str:
    return "" if shard is None else f"shard-{shard}/"


def shard_of(name: str) -> int | None:
    """Return the shard that a data file belongs to, from its relative path."""
    folder, _, _ = name.rpartition("/")
    return int(folder.removeprefix("shard-")) if folder else None


def by_size(leaves: Sequence[SegmentReader], count: int) -> list[tuple[int, int]]:
    """Return (live documents, shard) for each of `count` shards, smallest first."""
    sizes = [0] * count
    for leaf in leaves:
        sizes[leaf.shard or 0] += leaf.size
    return sorted(zip(sizes, range(count), strict=True))


def next_shard(leaves: Sequence[SegmentReader], count: int) -> int | None:
    """Return the shard for the next new segment, or None if the index has no shards."""
    if not count:
        return None
    sizes = {shard: size for size, shard in by_size(leaves, count)}
    smallest, last = next(iter(sizes)), leaves[-1].shard if leaves else 0
    return last if last in sizes and sizes[last] <= sizes[smallest] + _MAX_LEAD else smallest


def shard_manifest(manifest: Manifest, shard: int) -> Manifest:
    """Return one shard's view of a commit."""
    prefix = prefix_of(shard)
    segments = tuple(
        SegmentFiles(files.segment.removeprefix(prefix), files.deletions and files.deletions.removeprefix(prefix))
        for files in manifest.segments
        if files.segment.startswith(prefix)
    )
    shared = {name: getattr(manifest, name) for name in ("settings", "model", "deleted_fields", "format")}
    return Manifest(next_auto_id=0, segments=segments, is_shard=True, **shared)
