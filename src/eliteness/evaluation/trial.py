"""Judged queries made ready for one index, so that many models can be tried on them."""

import numpy as np

from eliteness._util.arrays import Array
from eliteness.evaluation.measures import NO_HIT, UNJUDGED
from eliteness.judgments.judged_queries import JudgedQueries
from eliteness.kernels.plan import FIRST_RESULT, FOUND
from eliteness.models import Model
from eliteness.query.plain import checked
from eliteness.results.hits import numbers_of, scores_of
from eliteness.search.asked import Batch
from eliteness.search.searcher import Searcher

# Hits read past the measure's cutoff. If even they tie with the last one inside it, the query is ranked in full.
_MARGIN = 4
_NONE = -1


class Trial:
    def __init__(self, searcher: Searcher, judged: JudgedQueries, k: int, drop_self: bool, batch_size: int) -> None:
        self._searcher, self._k = searcher, min(k, searcher.corpus.documents)
        self._queries = list(map(checked, judged.queries.values()))
        self.judgments = [judged.qrels[id_] for id_ in judged.queries]
        self._selves = searcher.reader.find(list(judged.queries)) if drop_self else None
        numbers = judged.document_numbers(searcher.reader.find)
        pairs = sorted(
            ((row << 32) + numbers[id_], grade)
            for row, grades in enumerate(self.judgments)
            for id_, grade in grades.items()
            if numbers[id_] != _NONE
        )
        self._pairs, self._grades = np.array(pairs).T.copy()
        self.parts = np.split(np.arange(len(self._queries)), range(batch_size, len(self._queries), batch_size))
        """The queries' numbers, a batch at a time."""
        self._batches = list(map(self._prepare, self.parts))

    def _prepare(self, rows: Array) -> Batch:
        return self._searcher.prepare([self._queries[row] for row in rows.tolist()])

    def grades(self, part: int, model: Model, depth: int) -> Array:
        """By query of the part and rank: the grades of the first `depth` of k hits, in trec_eval's order."""
        rows, depth = self.parts[part], min(depth, self._k)
        width = min(depth + _MARGIN, self._k)
        scores, numbers = self._hits(rows, self._batches[part], model, width)
        crowded = np.flatnonzero(
            (scores[:, -1] == scores[:, depth - 1]) & (numbers[:, -1] != _NONE) & (width < self._k)
        )
        numbers = self._with_ties_by_id(scores, numbers, depth)
        if len(crowded):
            deep = self._hits(rows[crowded], self._prepare(rows[crowded]), model, self._k)
            numbers[crowded] = self._with_ties_by_id(*deep, depth)
        pairs = (rows[:, None] << 32) + numbers
        places = np.minimum(self._pairs.searchsorted(pairs), len(self._pairs) - 1)
        grades = np.where(self._pairs[places] == pairs, self._grades[places], UNJUDGED)
        return np.where(numbers == _NONE, NO_HIT, grades).astype(np.int16)

    def _hits(self, rows: Array, batch: Batch, model: Model, k: int) -> tuple[Array, Array]:
        """Scores and document numbers, by query and rank."""
        width = k + (self._selves is not None)
        results, queries, _ = self._searcher.rank(batch, width, model)
        is_hit = np.arange(width) < queries[:-1, FOUND, None]
        keys = results[(queries[:-1, FIRST_RESULT, None] + np.arange(width))[is_hit]]
        scores, numbers = np.full(is_hit.shape, -np.inf, np.float32), np.full(is_hit.shape, _NONE)
        scores[is_hit], numbers[is_hit] = scores_of(keys), numbers_of(keys)
        if self._selves is None:
            return scores, numbers
        kept = np.arange(k) + np.maximum.accumulate(numbers == self._selves[rows, None], axis=1)[:, :k]
        return np.take_along_axis(scores, kept, 1), np.take_along_axis(numbers, kept, 1)

    def _with_ties_by_id(self, scores: Array, numbers: Array, depth: int) -> Array:
        """trec_eval puts the greater id first."""
        is_tie = (scores[:, 1:] == scores[:, :-1]) & (scores[:, 1:] >= scores[:, depth - 1, None])
        is_tie &= numbers[:, 1:] != _NONE
        if is_tie.any():
            is_tied = np.zeros(scores.shape, np.bool_)
            is_tied[:, 1:] = is_tie
            is_tied[:, :-1] |= is_tie
            tied = numbers[is_tied]
            distinct, places = np.unique(tied, return_inverse=True)
            ids = self._searcher.reader.ids(distinct.astype(np.uint32))
            id_ranks = np.argsort(sorted(range(len(ids)), key=ids.__getitem__, reverse=True))
            starts_a_tie = np.column_stack([np.ones(len(scores), np.bool_), ~is_tie])[is_tied]
            numbers[is_tied] = tied[np.argsort(np.cumsum(starts_a_tie) * len(ids) + id_ranks[places])]
        return numbers[:, :depth].copy()
