"""What an actor does for its shard: the engine's own steps, on its own segments, with statistics that it is given."""

import pickle
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eliteness._util.arrays import Array
from eliteness.cluster.runtime import Failed, ray
from eliteness.errors import ElitenessError
from eliteness.kernels.plan import FIRST_TERM
from eliteness.models import Corpus, Model
from eliteness.query.filters.conditions import Group
from eliteness.query.plain import Analyzed
from eliteness.rerank.feedback import documents_of
from eliteness.results.hits import numbers_of
from eliteness.scoring.statistics import NO_DOCUMENTS, Statistics, TermStatistics
from eliteness.search.asked import Batch
from eliteness.search.matching import Steps
from eliteness.search.restriction import Among, Restriction
from eliteness.search.searcher import Searcher
from eliteness.storage.arrays import ArrayFile
from eliteness.storage.files import Folder
from eliteness.storage.segment import Segment, SegmentReader
from eliteness.storage.snapshot import Snapshot

_VIEWS_KEPT = 4


class Part(NamedTuple):
    name: str
    deleted: Array
    first: int
    """The number, in the whole index, of its first document."""
    content: bytes | None = None
    """If it is not in a file, or no longer."""


class View(NamedTuple):
    """A shard's share of one state of the index."""

    folder: Path
    snapshot: Snapshot
    """With no parts."""
    leaves: list[Part]
    corpus: Corpus


class Narrowing(NamedTuple):
    """The documents that operators and a filter leave."""

    steps: Steps
    names: list[str]
    frequencies: Array
    where: Group | None


class Job(NamedTuple):
    queries: Analyzed
    tokens: Array
    names: list[str]
    frequencies: Array
    relevant: int
    weighed: list[Array]
    """The terms' weights, and then their parameters."""
    field_averages: Array | None
    k: int
    model: Model
    where: Group | None
    narrowing: Narrowing | None
    floors: Array | None


class NotHeld(NamedTuple):
    missing: list[str]


class _Given(TermStatistics):
    weighed: list[Array]

    def weights(self, model: Model) -> Array:
        return self.weighed[0]

    def parameters(self, model: Model) -> list[Array]:
        return self.weighed[1:]

    def take(self, places: Array) -> TermStatistics:
        some = super().take(places)
        return _given(self._statistics, some, some.frequencies, self.relevant, [own[places] for own in self.weighed])


def _given(
    statistics: Statistics, own: TermStatistics, frequencies: Array, relevant: int, weighed: list[Array]
) -> _Given:
    terms = _Given(statistics, own.names, frequencies, own.entries, NO_DOCUMENTS)
    terms.relevant, terms.weighed = relevant, weighed
    return terms


class _Own:
    def __init__(self, view: View, leaves: tuple[SegmentReader, ...]) -> None:
        self.searcher = Searcher(replace(view.snapshot, leaves=leaves), view.corpus)
        self._statistics, self._reader = self.searcher.statistics, self.searcher.reader
        self._shifts = np.array([leaf.first for leaf in view.leaves]) - self._reader.firsts

    def counts(self, names: list[str], with_occurrences: bool) -> Array:
        terms = self._statistics.look_up(names)
        return np.array([terms.frequencies, terms.occurrences()] if with_occurrences else [terms.frequencies])

    def tallies(self, names: list[str]) -> list[tuple[Array, ...]]:
        return self._statistics.by_tf.tallies(self._statistics.look_up(names).entries)

    def field_totals(self) -> Array:
        return self._statistics.field_totals()

    def holds(self, field: str, kind: str) -> bool:
        return self.searcher.selector.holds(field, kind)

    def field_names(self, field: str) -> set[str]:
        return self.searcher.selector.names(field)

    def passing(self, where: Group, documents: list[Array]) -> list[Array]:
        return [own.passes[numbers] for own, numbers in zip(self._restrictions(where) or (), documents, strict=True)]

    def count(self, narrowing: Narrowing) -> int:
        return self.searcher.count_among(self._match(narrowing))

    def rank(self, job: Job, among: list[Among] | None = None) -> tuple[Array, Array, Array, tuple[Array, ...]]:
        """Results with the whole index's numbers, and where each query's start; and the plan."""
        if job.field_averages is not None:
            self._statistics.field_averages = job.field_averages
        terms = _given(
            self._statistics, self._statistics.look_up(job.names), job.frequencies, job.relevant, job.weighed
        )
        among = self._match(job.narrowing) if job.narrowing else among
        restrictions = None if among else self._restrictions(job.where)
        batch = Batch(job.queries, job.tokens, terms, None)
        results, queries, plan = self.searcher.rank_once(batch, job.k, job.model, restrictions, among, job.floors)
        keys, bounds = documents_of(results, queries)
        keys -= self._shifts[self._reader.homes_of(numbers_of(keys))].astype(np.uint64)  # A key has the complement.
        sizes = queries[-1, FIRST_TERM], queries[-1, FIRST_TERM], len(queries) - 1, 0
        return keys, bounds, queries, tuple(column[:size].copy() for column, size in zip(plan, sizes, strict=True))

    def _restrictions(self, where: Group | None) -> list[Restriction] | None:
        return None if where is None else self.searcher.restrict(where)

    def _match(self, narrowing: Narrowing) -> list[Among]:
        terms = _given(self._statistics, self._statistics.look_up(narrowing.names), narrowing.frequencies, 0, [])
        return self.searcher.match(narrowing.steps, terms, self._restrictions(narrowing.where))


class Shard:
    """It has nothing that it cannot be given again, so Ray may restart it anywhere."""

    def __init__(self) -> None:
        self._views: dict[str, _Own] = {}
        self._leaves: dict[str, SegmentReader] = {}
        self._lock = threading.Lock()

    def call(self, key: str, view: View | None, method: str, shared: bytes, mine: bytes) -> Any:
        """The arguments and the answer are pickled."""
        try:
            own = self._views.get(key) or (self._hold(key, view) if view else NotHeld([]))
            if isinstance(own, NotHeld):
                return own
            return pickle.dumps(getattr(own, method)(*pickle.loads(shared), *pickle.loads(mine)))
        except ElitenessError as error:
            return Failed(error)

    @ray.method(concurrency_group="signs of life")
    def ping(self) -> None:
        """Answers while `call` works."""

    def _hold(self, key: str, view: View) -> _Own | NotHeld:
        with self._lock:
            leaves = {leaf.name: self._open(view.folder, leaf) for leaf in view.leaves}
            if missing := [name for name, leaf in leaves.items() if not leaf]:
                return NotHeld(missing)
            self._leaves = {name: leaf for name, leaf in leaves.items() if leaf}
            own = _Own(view, tuple(self._leaves.values()))
            self._views = dict([*self._views.items(), (key, own)][-_VIEWS_KEPT:])
            return own

    def _open(self, folder: Path, leaf: Part) -> SegmentReader | None:
        if known := self._leaves.get(leaf.name):
            return known if np.array_equal(known.deleted, leaf.deleted) else SegmentReader(known.segment, leaf.deleted)
        try:
            content = leaf.content or Folder(folder).read(leaf.name)
        except OSError:
            return None
        return SegmentReader(Segment(ArrayFile(folder / leaf.name, content)), leaf.deleted)
