"""The engine's searcher, with its sums over segments and its ranking done where the shards are."""

from itertools import chain
from typing import Any, cast

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness.cluster.actors import Actors, Shards
from eliteness.cluster.shard import Job, Narrowing
from eliteness.kernels.keys import DIGITS
from eliteness.kernels.plan import FIRST_RESULT, FOUND
from eliteness.kernels.top import merge_lists
from eliteness.mixture.em import Histograms
from eliteness.models import BM25F, Model
from eliteness.query.filters.conditions import Group
from eliteness.query.filters.selection import Selector
from eliteness.rerank.feedback import floors_at
from eliteness.results.hits import scores_of
from eliteness.scoring.histograms import Bands
from eliteness.scoring.scorer import check_relevant
from eliteness.scoring.statistics import NO_DOCUMENTS, Statistics, TermStatistics
from eliteness.search.asked import Batch
from eliteness.search.matching import Steps
from eliteness.search.restriction import Among, Restriction
from eliteness.search.searcher import Ranking, Searcher
from eliteness.storage.snapshot import Snapshot

# A round trip costs about as much as ten queries.
_FEWEST_QUERIES = 512
_DEEP, _SPARE_SHARE, _SPARE_HITS = 100, 1.2, 10
_TERMS_REMEMBERED = 2**18
_OUT_OF_REACH = floors_at(np.array([np.finfo(np.float32).max]))


class _Terms(TermStatistics):
    """Postings are opened here only to explain a score or to look at single documents."""

    def __init__(self, statistics: "_Statistics", names: list[str], counts: Array, relevant: Array) -> None:
        self._statistics, self._shards, self._counts = statistics, statistics.shards, counts
        self.names, self.frequencies, self.relevant_documents, self.relevant = names, counts[0], relevant, len(relevant)

    @cached_property
    def entries(self) -> list[Array]:  # type: ignore[override]
        return Statistics.look_up(self._statistics, self.names).entries

    def occurrences(self) -> Array:
        if len(self._counts) == 1:
            self._counts = cast(_Statistics, self._statistics).counts(self.names, True)
        return np.array(self._counts[1])

    def histograms(self, bands: Bands) -> Histograms:
        if bands is not self._statistics.by_tf:
            return super().histograms(bands)
        return bands.combine(list(chain.from_iterable(self._shards.ask("tallies", self.names))), self.frequencies)


class _Statistics(Statistics):
    shards: Shards
    needs_occurrences = False
    """Once a model has asked for them, they come with the first answer."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._known: dict[int, dict[str, list[float]]] = {1: {}, 2: {}}

    def counts(self, names: list[str], with_occurrences: bool) -> Array:
        self.needs_occurrences = with_occurrences
        width = 1 + with_occurrences
        known = self._known[width] if len(self._known[width]) < _TERMS_REMEMBERED else {}
        if new := [name for name in names if name not in known]:
            counts = sum(self.shards.ask("counts", new, with_occurrences), np.zeros((width, len(new))))
            known.update(zip(new, counts.T.tolist(), strict=True))
        self._known[width] = known
        return np.array([known[name] for name in names], np.float64).reshape(-1, width).T.copy()

    def look_up(self, names: list[str], relevant: Array = NO_DOCUMENTS) -> TermStatistics:
        return _Terms(self, names, self.counts(names, self.needs_occurrences), relevant)

    def field_totals(self) -> Array:
        return np.asarray(sum(self.shards.ask("field_totals")))


class _Selector(Selector):
    shards: Shards

    def holds(self, field: str, kind: str) -> bool:
        return any(self.shards.ask("holds", field, kind))

    def names(self, field: str) -> set[str]:
        return set().union(*self.shards.ask("field_names", field))


class ClusterSearcher(Searcher):
    """In place of lists of documents it has what the shards need to make them: a filter, or a `Narrowing`."""

    statistics_kind, selector_kind, has_shortcuts = _Statistics, _Selector, False

    def __init__(self, actors: Actors, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self._shards = Shards(actors, snapshot, self.reader.firsts, self.corpus)
        cast(Any, self.statistics).shards = cast(Any, self.selector).shards = self._shards

    def restrict(self, condition: Group) -> list[Restriction]:
        return [cast(Restriction, condition)]

    def batch_size(self, model: Model, syntax: bool = False) -> int:
        return max(super().batch_size(model, syntax), _FEWEST_QUERIES)

    def passing(self, documents: Array, restrictions: list[Restriction]) -> Array:
        answers = self._shards.ask("passing", restrictions[0], by_segment=self.reader.by_segment(documents))
        by_home = dict(zip(chain(*self._shards.homes.values()), chain(*answers), strict=True))
        return np.concatenate([by_home[home] for home in sorted(by_home)])

    def match(self, steps: Steps, terms: TermStatistics, restrictions: list[Restriction] | None) -> list[Among]:
        return [cast(Among, Narrowing(steps, terms.names, terms.frequencies, _condition(restrictions)))]

    def count_among(self, among: list[Among]) -> int:
        return sum(self._shards.ask("count", among[0]))

    def rank_segments(
        self,
        batch: Batch,
        k: int,
        model: Model,
        restrictions: list[Restriction] | None,
        among: list[Among] | None,
        floors: Array | None,
    ) -> Ranking:
        terms, narrowing = batch.terms, among[0] if among and isinstance(among[0], Narrowing) else None
        check_relevant(model, terms)
        weighed = [terms.weights(model), *(terms.parameters(model) if model.has_term_curves else ())]
        averages = self.statistics.field_averages if isinstance(model, BM25F) else None
        known = terms.names, terms.frequencies, terms.relevant, weighed, averages
        job = Job(batch.queries, batch.tokens, *known, k, model, _condition(restrictions), narrowing, floors)
        own, count = None if narrowing else among, len(self._shards.homes)
        # A deep ranking is much dearer than a shard's likely share of it, so that is asked for first.
        share = min(k, int(_SPARE_SHARE * k / count) + _SPARE_HITS) if k >= _DEEP and own is None else k
        answers = self._shards.ask("rank", job._replace(k=share), by_segment=own)
        keys, starts, sizes = _lists(answers)
        ranking = _merged(keys, starts, sizes, k, *answers[0][2:])
        if share == k or not (is_cut := sizes == share).any():
            return ranking

        found, kth = ranking.queries[:-1, FOUND], np.full(len(sizes[0]), -np.inf, np.float32)
        kth[found == k] = scores_of(ranking.results)[ranking.queries[:-1, FIRST_RESULT][found == k] + k - 1]
        is_unsure = (is_cut & (scores_of(keys)[starts + sizes - 1] >= kth)).any(axis=0)
        if not is_unsure.any():
            return ranking
        floors = np.where(is_unsure, floors_at(kth), _OUT_OF_REACH)
        keys, starts, sizes = _lists([*answers, *self._shards.ask("rank", job._replace(floors=floors))])
        sizes[:count, is_unsure] = sizes[count:, ~is_unsure] = 0
        return _merged(keys, starts, sizes, k, *answers[0][2:])


def _lists(answers: list[Any]) -> tuple[Array, Array, Array]:
    """All results, and by answer and query, where its own start and how many they are."""
    keys, own_bounds, _, _ = zip(*answers, strict=True)
    bounds = np.array(own_bounds) + np.cumsum([0, *map(len, keys[:-1])])[:, None]
    return np.concatenate(keys), bounds[:, :-1].copy(), np.diff(bounds)


def _merged(keys: Array, starts: Array, sizes: Array, k: int, queries: Array, plan: tuple[Array, ...]) -> Ranking:
    counts = sizes.sum(axis=0)
    k, spare = min(k, int(counts.max())), np.empty((2, counts.max() + DIGITS), np.uint64)
    ranking = Ranking(np.empty(np.minimum(counts, k).sum(), np.uint64), queries.copy(), plan)
    merge_lists(keys, starts, sizes, k, spare, ranking.results, ranking.queries)
    return ranking


def _condition(restrictions: list[Restriction] | None) -> Group | None:
    return cast(Group, restrictions[0]) if restrictions else None
