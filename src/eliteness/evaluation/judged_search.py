"""Searching for judged queries under many models, and measuring the hits."""

import numpy as np
from xxhash import xxh3_128_digest

from eliteness._util.arrays import Array
from eliteness._util.progress import progress_bar
from eliteness._util.workers import workers
from eliteness.evaluation.measures import NO_HIT, UNJUDGED, MeasureSet
from eliteness.judgments.judged_queries import JudgedQueries
from eliteness.models import Model
from eliteness.query.plain import checked
from eliteness.scoring.top_docs import doc_ids_of, scores_of
from eliteness.search.context import QueryBatch
from eliteness.search.searcher import Searcher

# This many hits are read past a measure's cutoff. If even they tie with the last hit inside it, all k are ranked.
_EXTRA_HITS = 4
_NO_DOC = -1
_TASKS_PER_THREAD = 4
_MAX_CACHED_RANKINGS = 2**20


class JudgedSearch:
    """Judged queries that are analysed once for one searcher, and are then ranked under each of some models.

    With `drop_self`, a document whose id is the query's own is left out of its hits.
    """

    def __init__(self, searcher: Searcher, judged: JudgedQueries, models: list[Model], k: int, drop_self: bool) -> None:
        self._searcher, self._models, self._k = searcher, models, min(k, searcher.corpus.documents)
        self._queries = list(map(checked, judged.queries.values()))
        self._judgments = [judged.qrels[id_] for id_ in judged.queries]
        self._self_doc_ids = searcher.reader.find(list(judged.queries)) if drop_self else None
        doc_ids = judged.doc_ids(searcher.reader.find)
        # A query's index and a doc id are packed into one integer, so that one binary search finds a grade.
        pairs = sorted(
            ((row << 32) + doc_ids[id_], grade)
            for row, grades in enumerate(self._judgments)
            for id_, grade in grades.items()
            if doc_ids[id_] != _NO_DOC
        )
        self._pairs, self._grades = np.array(pairs).T.copy()
        batch_size = min(map(searcher.batch_size, models))
        self._batches = np.split(np.arange(len(self._queries)), range(batch_size, len(self._queries), batch_size))
        """The indices of the queries in each batch."""
        self._prepared = list(map(self._prepare, self._batches))

    def _prepare(self, rows: Array) -> QueryBatch:
        return self._searcher.prepare([self._queries[row] for row in rows.tolist()])

    def measure(self, measures: MeasureSet, threads: int, progress: bool, action: str) -> Array:
        """Return the values by model, query and measure. `action` is the label of the progress bar.

        Similar models mostly give a query the same grades in the same order, so each distinct ranking is measured once.
        """
        values = np.zeros((len(self._models), len(self._queries), len(measures.names)))
        tasks, step = list(np.ndindex(len(self._models), len(self._batches))), _TASKS_PER_THREAD * threads
        depth, total = measures.depth(self._k), len(self._models) * len(self._queries)
        cache: dict[tuple[int, bytes], list[float]] = {}
        with progress_bar(progress, action, " queries", total) as advance, workers(threads) as pool:
            for first in range(0, len(tasks), step):
                chunk = tasks[first : first + step]
                models = np.concatenate([np.full(len(self._batches[batch]), model) for model, batch in chunk])
                rows = np.concatenate([self._batches[batch] for _, batch in chunk])
                rankings = np.concatenate(list(pool.map(lambda task: self._top_grades(task, depth), chunk)))
                keys = list(zip(rows.tolist(), map(xxh3_128_digest, rankings), strict=True))
                cache = cache if len(cache) < _MAX_CACHED_RANKINGS else {}
                new = {key: position for position, key in enumerate(keys) if key not in cache}
                measured = measures.compute([self._judgments[row] for row, _ in new], rankings[list(new.values())])
                cache.update(zip(new, measured.tolist(), strict=True))
                values[models, rows] = list(map(cache.__getitem__, keys))
                advance(len(rows))
        return values

    def _top_grades(self, task: tuple[int, int], depth: int) -> Array:
        """Return the grades of the first `depth` hits of a batch's queries, by query and rank, in trec_eval's order."""
        model_index, batch_index = task
        model, rows = self._models[model_index], self._batches[batch_index]
        width = min(depth + _EXTRA_HITS, self._k)
        scores, doc_ids = self._search(rows, self._prepared[batch_index], model, width)
        ends_in_a_tie = (scores[:, -1] == scores[:, depth - 1]) & (doc_ids[:, -1] != _NO_DOC)
        unresolved = np.flatnonzero(ends_in_a_tie & (width < self._k))
        doc_ids = self._break_ties(scores, doc_ids, depth)
        if len(unresolved):
            deep = self._search(rows[unresolved], self._prepare(rows[unresolved]), model, self._k)
            doc_ids[unresolved] = self._break_ties(*deep, depth)
        pairs = (rows[:, None] << 32) + doc_ids
        indices = np.minimum(self._pairs.searchsorted(pairs), len(self._pairs) - 1)
        grades = np.where(self._pairs[indices] == pairs, self._grades[indices], UNJUDGED)
        return np.where(doc_ids == _NO_DOC, NO_HIT, grades).astype(np.int16)

    def _search(self, rows: Array, batch: QueryBatch, model: Model, k: int) -> tuple[Array, Array]:
        """Return the scores and doc ids of the top k, by query and rank. Short rows are padded."""
        width = k + (self._self_doc_ids is not None)
        top = self._searcher.rank(batch, width, model)
        is_hit = np.arange(width) < top.counts[:, None]
        keys = top.hits[(top.starts[:, None] + np.arange(width))[is_hit]]
        scores, doc_ids = np.full(is_hit.shape, -np.inf, np.float32), np.full(is_hit.shape, _NO_DOC)
        scores[is_hit], doc_ids[is_hit] = scores_of(keys), doc_ids_of(keys)
        if self._self_doc_ids is None:
            return scores, doc_ids
        # Hits after the query's own document move up one rank.
        kept = np.arange(k) + np.maximum.accumulate(doc_ids == self._self_doc_ids[rows, None], axis=1)[:, :k]
        return np.take_along_axis(scores, kept, 1), np.take_along_axis(doc_ids, kept, 1)

    def _break_ties(self, scores: Array, doc_ids: Array, depth: int) -> Array:
        """Return the first `depth` doc ids of each row, with equal scores ordered by descending id, as in trec_eval."""
        is_tie = (scores[:, 1:] == scores[:, :-1]) & (scores[:, 1:] >= scores[:, depth - 1, None])
        is_tie &= doc_ids[:, 1:] != _NO_DOC
        if is_tie.any():
            is_tied = np.zeros(scores.shape, np.bool_)
            is_tied[:, 1:] = is_tie
            is_tied[:, :-1] |= is_tie
            tied = doc_ids[is_tied]
            distinct, indices = np.unique(tied, return_inverse=True)
            ids = self._searcher.reader.ids(distinct.astype(np.uint32))
            id_ranks = np.argsort(sorted(range(len(ids)), key=ids.__getitem__, reverse=True))
            starts_a_tie = np.column_stack([np.ones(len(scores), np.bool_), ~is_tie])[is_tied]
            doc_ids[is_tied] = tied[np.argsort(np.cumsum(starts_a_tie) * len(ids) + id_ranks[indices])]
        return doc_ids[:, :depth].copy()
