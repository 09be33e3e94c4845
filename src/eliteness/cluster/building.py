"""Building shards as Ray tasks. Each reads its own pieces, and writes segments that one commit then takes in."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from xxhash import xxh3_128_hexdigest

from eliteness.cluster import runtime
from eliteness.cluster.runtime import Failed, ray, result_of
from eliteness.documents import STREAM, SourceFile
from eliteness.errors import ArgumentError, ClusterError, ElitenessError
from eliteness.progress import progress_bar
from eliteness.sources import pieces
from eliteness.sources.documents import Source
from eliteness.sources.inputs import digest_of
from eliteness.sources.pieces import Piece
from eliteness.storage import shards
from eliteness.storage.builder import build_segments
from eliteness.storage.intake import Intake
from eliteness.storage.segment import LiveSegment
from eliteness.storage.state import State
from eliteness.storage.store import FolderStore
from eliteness.storage.writer import Writer
from eliteness.workers import CALLING_THREAD

# An update goes to fewer shards than all, rather than leave each a segment smaller than this.
_LEAST_UPDATE_BYTES = 2**26
_SECONDS_BETWEEN_LOOKS = 1.0


class Remote:
    """The two steps of a `sync` that read files."""

    def __init__(self, store: FolderStore, writer: Writer, source: Source) -> None:
        if any(file.identity == STREAM for file in source.files):
            raise ArgumentError(
                "shards are built from files that every node can read, not from standard input or a pipe"
            )
        self._store, self._writer, self._source = store, writer, source
        self._digests: dict[SourceFile, str] = {}

    def digests(self, files: list[SourceFile]) -> list[str]:
        count = self._writer.state.shards
        hands = [files[len(files) * hand // count : len(files) * (hand + 1) // count] for hand in range(count)]
        found = _run([partial(_digests, hand) for hand in hands if hand], "reading the files")
        self._digests = dict(zip(files, chain.from_iterable(found), strict=True))
        return list(self._digests.values())

    def add(self, files: list[SourceFile], required: set[str], replace: bool) -> int:
        state, source = self._writer.state, self._source
        count = state.shards
        if state.parts:
            count = min(count, 1 + source.size_of(files) // _LEAST_UPDATE_BYTES)
        homes = sorted(shard for _, shard in shards.by_size(state.parts, state.shards)[:count])
        homes = homes if count > 1 else [shards.next_shard(state.parts, state.shards) or 0]
        hands = pieces.deal(files, count)
        if not all(piece.is_whole for piece in chain(*hands)):
            surveys = [partial(_survey, hand, state.settings.keys(), *source.options) for hand in hands]
            hands = pieces.settled(_run(surveys, "reading the files"))

        blank = State(state.settings, generation=state.generation, functions=state.functions, shards=state.shards)
        jobs = [
            _Job(
                self._store,
                blank,
                home,
                hand,
                source.only(hand),
                required & {one.file.identity for one in hand},
                self._key(hand),
            )
            for home, hand in zip(homes, hands, strict=True)
            if hand
        ]
        unbuilt = [job for job in jobs if self._store.built(job.shard, job.key) is None]
        with progress_bar(source.shows_progress, "Indexing", " shards", len(unbuilt)) as advance:
            for skipped in _run([job.run for job in unbuilt], "building a shard", advance):
                source.skipped |= skipped
        built = [self._store.built(job.shard, job.key) for job in jobs]
        if None in built:
            raise ClusterError(
                "a shard was built where this machine cannot see it: the nodes must share the index's folder"
            )
        parts = [part for own in built for part in own or ()]
        source.require_documents()
        self._writer.adopt(parts, replace)
        return sum(part.segment.size for part in parts)

    def _key(self, hand: list[Piece]) -> str:
        """The same work has the same key, in a later run too."""
        work = [(piece.file.name, piece.file.identity, piece[1:], self._digests[piece.file]) for piece in hand]
        return xxh3_128_hexdigest(ascii((work, self._source.options, self._writer.state.settings)).encode())


class _Job(NamedTuple):
    store: FolderStore
    state: State
    shard: int
    hand: list[Piece]
    source: Source
    required: set[str]
    key: str

    def run(self) -> dict[str, str]:
        """Returns what was skipped."""
        settings, keys = self.state.settings, self.state.settings.keys()
        runs = self.source.runs(keys, self.hand, self.required)
        batches = Intake(keys, settings.store, 0, lambda _: None).batches(runs)
        parts = []
        for new in build_segments(batches, self.state.analyzer(), settings.store, CALLING_THREAD):
            parts.append(
                self.store.with_segment_file(LiveSegment(new.segment, shard=self.shard), self.state.generation + 1)
            )
            del new
        self.store.write_receipt(self.shard, self.key, State(settings, tuple(parts), shards=self.state.shards))
        return self.source.skipped


def _digests(files: list[SourceFile]) -> list[str]:
    return [digest_of(file.identity) for file in files]


def _survey(hand: list[Piece], *how: Any) -> list[Piece | None]:
    return [piece if piece.is_whole else pieces.survey(piece, *how) for piece in hand]


@ray.remote(num_cpus=1, max_retries=runtime.RETRIES, scheduling_strategy="SPREAD")
def _task(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except ElitenessError as error:
        return Failed(error)


def _run(works: Sequence[Callable[[], Any]], what: str, advance: Callable[[int], object] = lambda _: None) -> list[Any]:
    references = waiting = [_task.remote(work) for work in works]
    results, had_nodes = dict[Any, Any](), time.monotonic()
    try:
        while waiting:
            done, waiting = ray.wait(waiting, timeout=_SECONDS_BETWEEN_LOOKS)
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
