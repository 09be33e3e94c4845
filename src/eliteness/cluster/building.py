"""Building shards as Ray tasks. Each reads its own splits, and writes segments that one commit then takes in."""

import secrets
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from xxhash import xxh3_128_hexdigest

from eliteness._util.progress import progress_bar
from eliteness._util.workers import CALLING_THREAD
from eliteness.cluster import runtime
from eliteness.cluster.runtime import Failed, ray, result_of
from eliteness.documents import STREAM, Fields, SourceFile
from eliteness.errors import ArgumentError, ClusterError, ElitenessError
from eliteness.indexing.batcher import Batcher
from eliteness.indexing.builder import build_segments
from eliteness.indexing.writer import Writer
from eliteness.sources import splits
from eliteness.sources.reading import Reader, digests_of
from eliteness.sources.report import Report
from eliteness.sources.splits import Split
from eliteness.storage import shards
from eliteness.storage.segment import SegmentReader
from eliteness.storage.snapshot import Snapshot
from eliteness.storage.store import FolderStore

# An update goes to fewer shards than all, rather than leave each a segment smaller than this.
_LEAST_UPDATE_BYTES = 2**26
_POLL_SECONDS = 1.0


class RayBuilder:
    """Runs the two steps of a `sync` that read files, as Ray tasks."""

    def __init__(self, store: FolderStore, writer: Writer, shows_progress: bool) -> None:
        self._store, self._writer, self._shows_progress = store, writer, shows_progress
        self._keys = writer.snapshot.settings.keys()

    def digests(self, files: list[SourceFile], report: Report) -> dict[str, str]:
        count, digests = self._writer.snapshot.shards, dict[str, str]()
        partitions = [
            files[len(files) * partition // count : len(files) * (partition + 1) // count] for partition in range(count)
        ]
        tasks = [partial(_digests, partition, self._keys, report.strict) for partition in partitions if partition]
        for task_digests, task_report in _run(tasks, "reading the files"):
            digests |= task_digests
            report.merge(task_report)
        return digests

    def segments(self, files: list[SourceFile], digests: dict[str, str], report: Report) -> list[SegmentReader]:
        if any(file.real_path == STREAM for file in files):
            raise ArgumentError(
                "shards are built from files that every node can read, not from standard input or a pipe"
            )
        snapshot = self._writer.snapshot
        count = snapshot.shards
        if snapshot.leaves:
            count = min(count, 1 + sum(file.size for file in files) // _LEAST_UPDATE_BYTES)
        targets = sorted(shard for _, shard in shards.by_size(snapshot.leaves, snapshot.shards)[:count])
        targets = targets if count > 1 else [shards.next_shard(snapshot.leaves, snapshot.shards) or 0]
        partitions = splits.assign(files, count)
        if not all(split.is_whole for split in chain(*partitions)):
            surveys = [partial(_survey, partition, self._keys) for partition in partitions]
            partitions = splits.accumulate_offsets(_run(surveys, "reading the files"))

        blank = Snapshot(
            snapshot.settings, generation=snapshot.generation, functions=snapshot.functions, shards=snapshot.shards
        )
        jobs = [
            _Job(self._store, blank, shard, partition, report.strict, self._key(partition, digests))
            for shard, partition in zip(targets, partitions, strict=True)
            if partition
        ]
        receipts = {job.shard: job.key for job in jobs}
        unbuilt = [job for job in jobs if self._store.read_receipt(job.shard, job.key) is None]
        with progress_bar(self._shows_progress, "Indexing", " shards", len(unbuilt)) as advance:
            results = _run([job.run for job in unbuilt], "building a shard", advance)
        for job, (key, task_report) in zip(unbuilt, results, strict=True):
            receipts[job.shard] = key
            report.merge(task_report)
        built = [self._store.read_receipt(shard, key) for shard, key in receipts.items()]
        if None in built:
            raise ClusterError(
                "a shard was built where this machine cannot see it: the nodes must share the index's folder"
            )
        return [leaf for leaves in built for leaf in leaves or ()]

    def _key(self, partition: list[Split], digests: dict[str, str]) -> str:
        """Return a key that the same work has in a later run too."""
        work = [
            (file.name, file.real_path, file.options.key(), extent, digests[file.real_path])
            for file, *extent in partition
        ]
        return xxh3_128_hexdigest(ascii((work, self._writer.snapshot.settings)).encode())


class _Job(NamedTuple):
    store: FolderStore
    snapshot: Snapshot
    shard: int
    partition: list[Split]
    strict: bool
    key: str

    def run(self) -> tuple[str, Report]:
        """Build the segments, and return the key of their receipt and what was passed over."""
        settings, keys, report = self.snapshot.settings, self.snapshot.settings.keys(), Report(self.strict)
        records = Reader(keys, report).batches(self.partition)
        batches = Batcher(keys, settings.store, 0, on_failure=report.fail).batches(records)
        leaves, generation = [], self.snapshot.generation + 1
        for segment in build_segments(batches, self.snapshot.analyzer(), settings, CALLING_THREAD):
            leaves.append(self.store.with_segment_file(SegmentReader(segment, shard=self.shard), generation))
            del segment
        # A receipt does not say which files gave nothing, so a later run must not take up work that had any.
        key = secrets.token_hex(16) if report.failed or report.passed_over or report.unsearched else self.key
        self.store.write_receipt(self.shard, key, Snapshot(settings, tuple(leaves), shards=self.snapshot.shards))
        return key, report


def _digests(files: list[SourceFile], keys: Fields, strict: bool) -> tuple[dict[str, str], Report]:
    return digests_of(files, keys, report := Report(strict)), report


def _survey(partition: list[Split], keys: Fields) -> list[Split | None]:
    return [split if split.is_whole else splits.survey(split, keys) for split in partition]


@ray.remote(num_cpus=1, max_retries=runtime.RETRIES, scheduling_strategy="SPREAD")
def _task(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except ElitenessError as error:
        return Failed(error)


def _run(tasks: Sequence[Callable[[], Any]], what: str, advance: Callable[[int], object] = lambda _: None) -> list[Any]:
    references = waiting = [_task.remote(work) for work in tasks]
    results, had_nodes = dict[Any, Any](), time.monotonic()
    try:
        while waiting:
            done, waiting = ray.wait(waiting, timeout=_POLL_SECONDS)
            results.update((reference, result_of(reference, what)) for reference in done)
            advance(len(done))
            if done or ray.cluster_resources().get("CPU", 0) >= 1:
                had_nodes = time.monotonic()
            elif time.monotonic() - had_nodes > runtime.UNREACHABLE_SECONDS:
                raise ClusterError(f"{what} failed: the cluster has no node with a processor for it")
    finally:
        for reference in waiting:
            ray.cancel(reference, force=True)
    return [results[reference] for reference in references]
