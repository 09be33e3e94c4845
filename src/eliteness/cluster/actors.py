"""Asking all shards at once: every one answers, or the call fails."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from eliteness.cluster import runtime
from eliteness.cluster.runtime import RayError, ray, result_of
from eliteness.cluster.shard import NotHeld, Part, Shard, View
from eliteness.errors import ClusterError
from eliteness.models import Corpus
from eliteness.storage.ledger import Ledger
from eliteness.storage.store import State

_CALLS_AT_ONCE = 16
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
            scheduling_strategy="SPREAD",
            max_restarts=-1,
            max_task_retries=runtime.RETRIES,
            max_concurrency=_CALLS_AT_ONCE,
            concurrency_groups={"signs of life": 1},
        )(Shard)

    def __getitem__(self, shard: int) -> Any:
        return self._handles.get(shard) or self._handles.setdefault(shard, self._kind.remote())


class Shards:
    """The actors, as they hold one state."""

    def __init__(self, actors: Actors, state: State, firsts: list[int], corpus: Corpus) -> None:
        self._actors, self._state, self._firsts, self._corpus = actors, state, firsts, corpus
        self._key, self._is_sent = secrets.token_hex(16), False
        self.homes: dict[int, list[int]] = {}
        """By shard, the places of its segments."""
        for home, part in enumerate(state.parts):
            self.homes.setdefault(part.shard or 0, []).append(home)

    def ask(self, method: str, *arguments: Any, by_segment: list[Any] | None = None) -> list[Any]:
        """Each shard's answer. With `by_segment`, one more argument has a shard's own items of that list."""

        def send(shard: int, view: View | None) -> Any:
            own = [[by_segment[home] for home in self.homes[shard]]] if by_segment else []
            return self._actors[shard].call.remote(self._key, view, method, *arguments, *own)

        waiting = {shard: send(shard, None if self._is_sent else self._view(shard, [])) for shard in self.homes}
        answers = [self._answer(shard, reference, send) for shard, reference in waiting.items()]
        self._is_sent = True
        return answers

    def _answer(self, shard: int, reference: Any, send: Callable[[int, View], Any]) -> Any:
        sent: list[str] = []
        for _ in range(runtime.RETRIES + 2):
            self._await(shard, reference)
            if not isinstance(answer := result_of(reference, f"shard {shard}"), NotHeld):
                return answer
            reference = send(shard, self._view(shard, sent := [*sent, *answer.missing]))
        raise ClusterError(f"shard {shard} keeps restarting")

    def _await(self, shard: int, reference: Any) -> None:
        while not ray.wait([reference], timeout=_SECONDS_BETWEEN_PINGS)[0]:
            try:
                ray.get(self._actors[shard].ping.remote(), timeout=runtime.UNREACHABLE_SECONDS)
            except RayError:
                seconds = runtime.UNREACHABLE_SECONDS
                raise ClusterError(
                    f"shard {shard} cannot be reached: it gave no sign of life in {seconds:g} s"
                ) from None

    def _view(self, shard: int, sent: list[str]) -> View:
        parts = []
        for home in self.homes[shard]:
            part = self._state.parts[home]
            name, arrays = part.file or f"{self._key}-{home}.uncommitted", part.segment.arrays
            if name in sent and arrays.size > _MOST_SENT_BYTES:
                raise ClusterError(
                    f"shard {shard} cannot open {self._actors.folder / name}: "
                    "the nodes must share that folder; or if the index has changed since it was opened, refresh it"
                )
            content = b"".join(arrays.file_parts(Path(name).name)) if name in sent or not part.file else None
            parts.append(Part(name, part.deleted, self._firsts[home], content))
        return View(self._actors.folder, replace(self._state, parts=(), ledger=Ledger()), parts, self._corpus)
