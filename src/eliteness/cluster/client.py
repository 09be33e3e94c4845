"""Asking all shards at once: every one answers, or the call fails."""

import math
import pickle
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from eliteness.cluster import runtime
from eliteness.cluster.actor import PING_GROUP, NotLoaded, SegmentInfo, ShardActor, ShardSnapshot
from eliteness.cluster.runtime import ActorUnavailableError, GetTimeoutError, RayError, cloudpickle, ray, result_of
from eliteness.errors import ClusterError
from eliteness.models import Corpus
from eliteness.search.local_shard import LocalShard
from eliteness.storage.reader import IndexReader
from eliteness.storage.registry import Registry

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_SECONDS_BETWEEN_PINGS = 1.0
# A segment whose file a later commit has removed is sent, if it is no larger than this.
_MAX_SENT_BYTES = 2**26


class Actors:
    """An actor for each shard, which starts when it is first asked for, and stops when this object is dropped."""

    def __init__(self, address: str, folder: Path) -> None:
        runtime.connect(address)
        self.folder, self._handles = folder, dict[int, Any]()
        # They reserve no processor, so that there can be more shards than processors.
        self._actor_class = cast(Any, ray).remote(
            num_cpus=0,
            memory=2**20,  # Ray places an actor that reserves nothing at random, whatever node it asks for.
            enable_task_events=False,
            max_restarts=-1,
            max_task_retries=runtime.RETRIES,
            concurrency_groups={PING_GROUP: 1},
        )(ShardActor)

    def __getitem__(self, shard: int) -> Any:
        if shard not in self._handles:
            # Actors go in turn to the nodes that have processors. If a node is lost, they restart anywhere.
            living = [node for node in cast(Any, ray).nodes() if node["Alive"] and node["Resources"].get("CPU")]
            nodes, options = sorted((node["NodeID"], node["Resources"]["CPU"]) for node in living), dict[str, Any]()
            if nodes:
                node, cores = nodes[shard % len(nodes)]
                affinity = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(node, soft=True)
                options = {"scheduling_strategy": affinity, "max_concurrency": math.ceil(cores)}
            self._handles.setdefault(shard, self._actor_class.options(**options).remote())
        return self._handles[shard]


class ShardClient:
    """Calls the actors about one snapshot, which it sends to any that lacks it."""

    def __init__(self, actors: Actors, reader: IndexReader, corpus: Corpus) -> None:
        self._actors, self._reader, self._corpus = actors, reader, corpus
        self._key, self._is_sent, self._ordinals = secrets.token_hex(16), False, dict[int, list[int]]()
        for ordinal, leaf in enumerate(reader.leaves):
            self._ordinals.setdefault(leaf.shard or 0, []).append(ordinal)
        self.shard_count = len(self._ordinals)

    def ask(
        self, function: Callable[Concatenate[LocalShard, _Parameters], _Result],
        *arguments: _Parameters.args, **_: _Parameters.kwargs,
    ) -> list[_Result]:  # fmt: skip
        """Return what a function gives for each shard."""
        # The request is pickled once, since Ray spends far less on bytes than on many arrays.
        request = cast(Any, cloudpickle).dumps((function, arguments))

        def send(shard: int, snapshot: ShardSnapshot | None) -> Any:
            return self._actors[shard].call.remote(self._key, snapshot, request)

        waiting = {shard: send(shard, None if self._is_sent else self._share(shard, [])) for shard in self._ordinals}
        answers = [self._answer(shard, reference, send) for shard, reference in waiting.items()]
        self._is_sent = True
        return answers

    def _answer(self, shard: int, reference: Any, send: Callable[[int, ShardSnapshot], Any]) -> Any:
        sent: list[str] = []
        for _ in range(runtime.RETRIES + 2):
            answer = self._await(shard, reference, lambda: send(shard, self._share(shard, sent)))
            if not isinstance(answer, NotLoaded):
                return pickle.loads(answer)
            sent.extend(answer.missing)
            reference = send(shard, self._share(shard, sent))
        raise ClusterError(f"shard {shard} keeps restarting")

    def _await(self, shard: int, reference: Any, send_again: Callable[[], Any]) -> Any:
        """Wait for an answer. Ray's own retries can run out before it has found a node dead and moved its actors."""
        deadline = math.inf
        while True:
            try:
                return result_of(reference, f"shard {shard}", _SECONDS_BETWEEN_PINGS)
            except GetTimeoutError:
                self._require_ping(shard)
            except ClusterError as error:
                deadline = min(deadline, time.monotonic() + runtime.UNREACHABLE_SECONDS)
                if not isinstance(error.__cause__, ActorUnavailableError) or time.monotonic() > deadline:
                    raise
                time.sleep(_SECONDS_BETWEEN_PINGS)
                reference = send_again()

    def _require_ping(self, shard: int) -> None:
        seconds = runtime.UNREACHABLE_SECONDS
        try:
            with suppress(ActorUnavailableError):  # The call will fail alike, and be sent again.
                ray.get(self._actors[shard].ping.remote(), timeout=seconds)
        except RayError:
            raise ClusterError(f"shard {shard} cannot be reached: it gave no sign of life in {seconds:g} s") from None

    def _share(self, shard: int, sent: list[str]) -> ShardSnapshot:
        """Return a shard's share of the snapshot, with the content of the segments that are `sent` or have no file."""
        segments = []
        for ordinal in self._ordinals[shard]:
            leaf = self._reader.leaves[ordinal]
            name, arrays = leaf.file or f"{self._key}-{ordinal}.uncommitted", leaf.segment.arrays
            if name in sent and arrays.size > _MAX_SENT_BYTES:
                raise ClusterError(
                    f"shard {shard} cannot open {self._actors.folder / name}: "
                    "the nodes must share that folder; or if the index has changed since it was opened, refresh it"
                )
            content = b"".join(arrays.file_chunks(Path(name).name)) if name in sent or not leaf.file else None
            segments.append(SegmentInfo(name, leaf.deleted, self._reader.doc_bases[ordinal], content))
        snapshot = replace(self._reader.snapshot, leaves=(), registry=Registry())
        return ShardSnapshot(self._actors.folder, snapshot, segments, self._corpus)
