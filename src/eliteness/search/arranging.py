"""The collectors that sort, collapse and boost the hits of one query by their values in columns."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from eliteness._util.arguments import show
from eliteness._util.arrays import Array
from eliteness._util.cancellation import checkpoint
from eliteness.errors import ArgumentError
from eliteness.kernels.columns.collect import MISSING
from eliteness.query.arrangement import SortField
from eliteness.query.boosts import Boost
from eliteness.scoring import top_docs
from eliteness.scoring.top_docs import doc_ids_of, hits_of, scores_of
from eliteness.search.field_values import field_values, ranks_of
from eliteness.search.shard_search import Matches
from eliteness.storage.reader import IndexReader

# Up to this many documents beyond k are scored and sorted, rather than narrowed down further.
_SPARE = 200
# A collapse first looks at this many times k hits, and then at twice as many in each round.
_FIRST_DEPTH = 4
_MAX_SCORE = float(np.finfo(np.float32).max)


def boost_factors(reader: IndexReader, boost: Boost, doc_ids: Array) -> Array:
    """Return what the scores of some ascending documents are multiplied by. Of several values, the greatest counts."""
    value_ids, estimates, _ = field_values(reader, boost.field).pick(doc_ids, True, boost.section)
    factors, present = np.ones(len(doc_ids)), np.flatnonzero(value_ids != MISSING)
    if len(present):
        factors[present] = boost.function(estimates[present])
    if not (is_legal := np.isfinite(factors) & (factors >= 0)).all():
        segment, doc_id = reader.locate(doc_ids.item(position := int(is_legal.argmin())))
        raise ArgumentError(
            f"a boost must be finite and not negative, but {show(boost.field)} gives {factors[position]:g} "
            f"for the document {show(segment.id_strings.get(doc_id))}"
        )
    return factors


def boosted(scores: Array, factors: Array) -> Array:
    products = scores * np.minimum(factors, _MAX_SCORE)
    return np.asarray(
        products.clip(-_MAX_SCORE, _MAX_SCORE).astype(np.float32) + np.float32(0)
    )  # That turns -0 into 0.


class Arranged(NamedTuple):
    """Keeps the first k hits by some fields, then by boosted score, and then by doc id."""

    k: int
    sort: tuple[SortField, ...] = ()
    collapse: str | None = None
    boost: Boost | None = None

    def collect(self, search: Matches) -> Array:
        if self.collapse is None:
            return self._first(search, search.matches(), self.k)
        return self._first_of_each_value(search, self.collapse)

    def _scores(self, search: Matches, doc_ids: Array) -> Array:
        scores = search.scores(doc_ids)
        return boosted(scores, boost_factors(search.reader, self.boost, doc_ids)) if self.boost else scores

    def _first(self, search: Matches, doc_ids: Array, k: int) -> Array:
        """Return the first k of some documents, as hits in order."""
        doc_ids = self._narrow(search, doc_ids, k)
        scores = self._scores(search, doc_ids)
        ranks = [field_values(search.reader, field).ranks(doc_ids, descends) for field, descends in self.sort]
        return hits_of(doc_ids, scores)[np.lexsort((-scores, *reversed(ranks)))[:k]]

    def _narrow(self, search: Matches, doc_ids: Array, k: int) -> Array:
        """Return a few ascending documents that include the first k. Each key is read only for those that still tie."""
        certain: list[Array] = []
        for field, is_descending in self.sort:
            if len(doc_ids) > k:
                doc_ids = (values := field_values(search.reader, field)).keep_first(doc_ids, k, is_descending)
            if len(doc_ids) <= k + _SPARE:
                break
            ranks = values.ranks(doc_ids, is_descending)
            last = np.partition(ranks, k - 1)[k - 1]
            certain.append(doc_ids[ranks < last])
            doc_ids, k = doc_ids[ranks == last], k - len(certain[-1])
        if len(doc_ids) > k + _SPARE:
            (hits,) = top_docs.best(doc_ids, self._scores(search, doc_ids), k).split()
            certain.append(doc_ids_of(hits).astype(np.int64))
        elif certain:
            certain.append(doc_ids)
        return np.sort(np.concatenate(certain)) if certain else doc_ids

    def _first_of_each_value(self, search: Matches, field: str) -> Array:
        """Take hits in rounds. Each leaves out the documents whose values the rounds before it have met."""
        values, doc_ids, depth = field_values(search.reader, field), search.matches(), _FIRST_DEPTH * self.k
        value_ids, kept, seen = values.pick(doc_ids).value_ids, np.zeros(0, np.uint64), set[Any]()
        while True:
            checkpoint()
            hits = self._first(search, doc_ids, depth)
            met = value_ids[positions := doc_ids.searchsorted(doc_ids_of(hits).astype(np.int64))]
            kept = np.append(kept, hits[_firsts(map(values.identity, met.tolist()), seen, self.k - len(kept))])
            if len(kept) == self.k or len(hits) == len(doc_ids):
                return kept
            is_left = ~np.isin(value_ids, met[met != MISSING])
            is_left[positions] = False
            doc_ids, value_ids, depth = doc_ids[is_left], value_ids[is_left], 2 * depth

    def gather(self, search: Callable[[Any], list[Any]], shard_count: int) -> Array:
        answers: list[_HitsWithValues] = search(_WithValues(self))
        hits = np.concatenate([answer.hits for answer in answers])
        ranks = [
            ranks_of([key for answer in answers for key in answer.sort_keys[index]], is_descending)
            for index, (_, is_descending) in enumerate(self.sort)
        ]
        order = np.lexsort((doc_ids_of(hits), -scores_of(hits), *reversed(ranks)))
        groups = [group for answer in answers for group in answer.groups]
        return np.asarray(hits[order[_firsts(map(groups.__getitem__, order.tolist()), set(), self.k)]])


def _firsts(groups: Iterable[Any], seen: set[Any], limit: int) -> list[int]:
    """Return the positions of the first few groups that are new. Each None is a group of its own."""
    positions: list[int] = []
    for position, group in enumerate(groups):
        if group is None or group not in seen:
            seen.add(group)
            positions.append(position)
            if len(positions) == limit:
                break
    return positions


class _HitsWithValues(NamedTuple):
    hits: Array
    sort_keys: list[list[Any]]
    """By sort field, and then by hit."""
    groups: list[Any]


class _WithValues(NamedTuple):
    """Collects one shard's hits with their values, since codes mean nothing outside their segment."""

    arranged: Arranged

    def collect(self, search: Matches) -> _HitsWithValues:
        hits, (_, sort, collapse, _) = self.arranged.collect(search), self.arranged
        hits = hits[doc_ids_of(hits).argsort()]
        doc_ids, sort_keys, groups = doc_ids_of(hits).astype(np.int64), [], [None] * len(hits)
        for field, is_descending in sort:
            values = field_values(search.reader, field)
            sort_keys.append(list(map(values.sort_key, values.pick(doc_ids, is_descending).value_ids.tolist())))
        if collapse is None:
            return _HitsWithValues(hits, sort_keys, groups)
        values = field_values(search.reader, collapse)
        return _HitsWithValues(hits, sort_keys, list(map(values.identity, values.pick(doc_ids).value_ids.tolist())))
