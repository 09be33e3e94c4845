"""The actor that serves one shard: a `LocalShard` over its segments, with the statistics of the whole index."""

import pickle
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eliteness._util.arrays import Array
from eliteness.cluster.runtime import Failed, ray
from eliteness.errors import ElitenessError
from eliteness.models import Corpus
from eliteness.search.local_shard import LocalShard
from eliteness.storage.arrays import ArrayFile
from eliteness.storage.files import Folder
from eliteness.storage.reader import IndexReader
from eliteness.storage.segment import Segment, SegmentReader
from eliteness.storage.snapshot import Snapshot

PING_GROUP = "pings"
_SNAPSHOTS_KEPT = 4


class SegmentInfo(NamedTuple):
    name: str
    deleted: Array
    doc_base: int
    content: bytes | None = None
    """The segment itself, if it is not in a file, or no longer."""


class ShardSnapshot(NamedTuple):
    """A shard's share of one snapshot of the index."""

    folder: Path
    snapshot: Snapshot
    """The snapshot without its segments."""
    segments: list[SegmentInfo]
    corpus: Corpus


class NotLoaded(NamedTuple):
    """The answer of an actor that lacks the snapshot, or cannot open some of its segments."""

    missing: list[str]


class ShardActor:
    """It has nothing that it cannot be sent again, so Ray may restart it anywhere."""

    def __init__(self) -> None:
        self._shards: dict[str, LocalShard] = {}
        self._leaves: dict[str, SegmentReader] = {}
        self._lock = threading.Lock()

    def call(self, key: str, snapshot: ShardSnapshot | None, request: bytes) -> Any:
        """Apply a pickled function and its arguments to the snapshot that has that key, and pickle the result."""
        try:
            shard = self._shards.get(key) or (self._load(key, snapshot) if snapshot else NotLoaded([]))
            if isinstance(shard, NotLoaded):
                return shard
            function, arguments = pickle.loads(request)
            return pickle.dumps(function(shard, *arguments))
        except ElitenessError as error:
            return Failed(error)

    @ray.method(concurrency_group=PING_GROUP)
    def ping(self) -> None:
        """Answer at once, even while `call` works."""

    def _load(self, key: str, share: ShardSnapshot) -> LocalShard | NotLoaded:
        with self._lock:
            leaves = {info.name: self._open(share.folder, info) for info in share.segments}
            if missing := [name for name, leaf in leaves.items() if not leaf]:
                return NotLoaded(missing)
            self._leaves = {name: leaf for name, leaf in leaves.items() if leaf}
            snapshot = replace(share.snapshot, leaves=tuple(self._leaves.values()))
            shard = LocalShard(IndexReader(snapshot, [info.doc_base for info in share.segments]), share.corpus)
            self._shards = dict([*self._shards.items(), (key, shard)][-_SNAPSHOTS_KEPT:])
            return shard

    def _open(self, folder: Path, info: SegmentInfo) -> SegmentReader | None:
        if known := self._leaves.get(info.name):
            return known if np.array_equal(known.deleted, info.deleted) else SegmentReader(known.segment, info.deleted)
        try:
            content = info.content or Folder(folder).read(info.name)
        except OSError:
            return None
        return SegmentReader(Segment(ArrayFile(folder / info.name, content)), info.deleted)
