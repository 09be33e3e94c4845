"""Asking all shards at once: every one answers, or the call fails."""

import math
import pickle
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from eliteness.cluster import runtime
from eliteness.cluster.runtime import ActorUnavailableError, GetTimeoutError, RayError, cloudpickle, ray, result_of
from eliteness.cluster.shard import NotHeld, Part, Shard, View
from eliteness.errors import ClusterError
from eliteness.models import Corpus
from eliteness.storage.registry import Registry
from eliteness.storage.snapshot import Snapshot

_SECONDS_BETWEEN_PINGS = 1.0
# A segment whose file a later commit has removed is sent, if it is no larger than this.
_MOST_SENT_BYTES = 2**26


class Actors:
    """One for each shard, started when it is first asked for, and stopped when this is dropped."""

    def __init__(self, address: str, folder: Path) -> None:
        runtime.connect(address)
        self.folder, self._handles = folder, dict[int, Any]()
        # They reserve no processor, so that there can be more shards than processors.
        self._kind = cast(Any, ray).remote(
            num_cpus=0,
            memory=2**20,  # Ray places an actor that reserves nothing at random, whatever node it asks for.
            enable_task_events=False,
            max_restarts=-1,
            max_task_retries=runtime.RETRIES,
            concurrency_groups={"signs of life": 1},
        )(Shard)

    def __getitem__(self, shard: int) -> Any:
        if shard not in self._handles:
            # In turn over the nodes that do work, which a head node often does not. If one is lost, anywhere.
            living = [node for node in cast(Any, ray).nodes() if node["Alive"] and node["Resources"].get("CPU")]
            nodes, options = sorted((node["NodeID"], node["Resources"]["CPU"]) for node in living), dict[str, Any]()
            if nodes:
                node, cores = nodes[shard % len(nodes)]
                home = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(node, soft=True)
                options = {"scheduling_strategy": home, "max_concurrency": math.ceil(cores)}
            self._handles.setdefault(shard, self._kind.options(**options).remote())
        return self._handles[shard]


class Shards:
    """The actors, as they hold one state."""

    def __init__(self, actors: Actors, snapshot: Snapshot, firsts: list[int], corpus: Corpus) -> None:
        self._actors, self._snapshot, self._firsts, self._corpus = actors, snapshot, firsts, corpus
        self._key, self._is_sent = secrets.token_hex(16), False
        self.homes: dict[int, list[int]] = {}
        """By shard, the places of its segments."""
        for home, leaf in enumerate(snapshot.leaves):
            self.homes.setdefault(leaf.shard or 0, []).append(home)

    def ask(self, method: str, *arguments: Any, by_segment: list[Any] | None = None) -> list[Any]:
        """Each shard's answer. With `by_segment`, one more argument has a shard's own items of that list."""

        # Once, and as bytes, on which Ray spends far less than on many arrays.
        shared = cast(Any, cloudpickle).dumps(arguments)

        def send(shard: int, view: View | None) -> Any:
            own = pickle.dumps([[by_segment[home] for home in self.homes[shard]]] if by_segment else [])
            return self._actors[shard].call.remote(self._key, view, method, shared, own)

        waiting = {shard: send(shard, None if self._is_sent else self._view(shard, [])) for shard in self.homes}
        answers = [self._answer(shard, reference, send) for shard, reference in waiting.items()]
        self._is_sent = True
        return answers

    def _answer(self, shard: int, reference: Any, send: Callable[[int, View], Any]) -> Any:
        sent: list[str] = []
        for _ in range(runtime.RETRIES + 2):
            answer = self._await(shard, reference, lambda: send(shard, self._view(shard, sent)))
            if not isinstance(answer, NotHeld):
                return pickle.loads(answer)
            sent.extend(answer.missing)
            reference = send(shard, self._view(shard, sent))
        raise ClusterError(f"shard {shard} keeps restarting")

    def _await(self, shard: int, reference: Any, send_again: Callable[[], Any]) -> Any:
        """Ray's own retries can run out before it has found a node dead and moved its actors."""
        deadline = math.inf
        while True:
            try:
                return result_of(reference, f"shard {shard}", _SECONDS_BETWEEN_PINGS)
            except GetTimeoutError:
                self._require_life(shard)
            except ClusterError as error:
                deadline = min(deadline, time.monotonic() + runtime.UNREACHABLE_SECONDS)
                if not isinstance(error.__cause__, ActorUnavailableError) or time.monotonic() > deadline:
                    raise
                time.sleep(_SECONDS_BETWEEN_PINGS)
                reference = send_again()

    def _require_life(self, shard: int) -> None:
        seconds = runtime.UNREACHABLE_SECONDS
        try:
            with suppress(ActorUnavailableError):  # The call will fail alike, and be sent again.
                ray.get(self._actors[shard].ping.remote(), timeout=seconds)
        except RayError:
            raise ClusterError(f"shard {shard} cannot be reached: it gave no sign of life in {seconds:g} s") from None

    def _view(self, shard: int, sent: list[str]) -> View:
        leaves = []
        for home in self.homes[shard]:
            leaf = self._snapshot.leaves[home]
            name, arrays = leaf.file or f"{self._key}-{home}.uncommitted", leaf.segment.arrays
            if name in sent and arrays.size > _MOST_SENT_BYTES:
                raise ClusterError(
                    f"shard {shard} cannot open {self._actors.folder / name}: "
                    "the nodes must share that folder; or if the index has changed since it was opened, refresh it"
                )
            content = b"".join(arrays.file_parts(Path(name).name)) if name in sent or not leaf.file else None
            leaves.append(Part(name, leaf.deleted, self._firsts[home], content))
        return View(self._actors.folder, replace(self._snapshot, leaves=(), registry=Registry()), leaves, self._corpus)
