"""Searching for judged queries under many models, and turning the hits into grades."""

import numpy as np

from eliteness._util.arrays import Array
from eliteness.evaluation.measures import NO_HIT, UNJUDGED
from eliteness.judgments.judged_queries import JudgedQueries
from eliteness.models import Model
from eliteness.query.plain import checked
from eliteness.scoring.top_docs import doc_ids_of, scores_of
from eliteness.search.context import QueryBatch
from eliteness.search.searcher import Searcher

# So many hits are read past a measure's cutoff. If even they tie with the last hit inside it, all k are ranked.
_EXTRA_HITS = 4
_NO_DOC = -1


class JudgedSearch:
    """Judged queries that are analysed once for one searcher, and can then be ranked under any model.

    With `drop_self`, a document whose id is the query's own is left out of its hits.
    """

    def __init__(self, searcher: Searcher, judged: JudgedQueries, k: int, drop_self: bool, batch_size: int) -> None:
        self._searcher, self._k = searcher, min(k, searcher.corpus.documents)
        self._queries = list(map(checked, judged.queries.values()))
        self.judgments = [judged.qrels[id_] for id_ in judged.queries]
        self._self_doc_ids = searcher.reader.find(list(judged.queries)) if drop_self else None
        doc_ids = judged.doc_ids(searcher.reader.find)
        # A query's index and a doc id are packed into one integer, so that one binary search finds a grade.
        pairs = sorted(
            ((row << 32) + doc_ids[id_], grade)
            for row, grades in enumerate(self.judgments)
            for id_, grade in grades.items()
            if doc_ids[id_] != _NO_DOC
        )
        self._pairs, self._grades = np.array(pairs).T.copy()
        self.batches = np.split(np.arange(len(self._queries)), range(batch_size, len(self._queries), batch_size))
        """The indices of the queries in each batch."""
        self._prepared = list(map(self._prepare, self.batches))

    def _prepare(self, rows: Array) -> QueryBatch:
        return self._searcher.prepare([self._queries[row] for row in rows.tolist()])

    def grades(self, batch_index: int, model: Model, depth: int) -> Array:
        """Return the grades of the first `depth` hits of a batch's queries, by query and rank, in trec_eval's order."""
        rows, depth = self.batches[batch_index], min(depth, self._k)
        width = min(depth + _EXTRA_HITS, self._k)
        scores, doc_ids = self._search(rows, self._prepared[batch_index], model, width)
        unresolved = np.flatnonzero(
            (scores[:, -1] == scores[:, depth - 1]) & (doc_ids[:, -1] != _NO_DOC) & (width < self._k)
        )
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
