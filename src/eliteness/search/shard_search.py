"""One request on the segments of this process, with the few operations from which collectors make their results."""

from typing import NamedTuple, Protocol

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels.search import structs
from eliteness.kernels.search.structs import CollectorArrays
from eliteness.kernels.text.query_analysis import END_OF_QUERY
from eliteness.kernels.topk.merge import THRESHOLD
from eliteness.models import Model
from eliteness.query.encoding import EncodedQueries
from eliteness.query.filters.conditions import Group
from eliteness.scoring import top_docs
from eliteness.scoring.scorer import Scorer
from eliteness.scoring.statistics import NO_DOCUMENTS, TermWeights
from eliteness.scoring.top_docs import TopDocs, doc_ids_of, scores_of
from eliteness.search.execution import Execution
from eliteness.storage.reader import IndexReader

# Up to this k, each query gets an array of k hits, however few documents it may match.
MAX_SHALLOW_K = 2048


class ShardRequest(NamedTuple):
    queries: EncodedQueries
    model: Model | None
    """None if no scores are needed, or if they are all zero."""
    where: Group | None = None
    caches_weights: bool = False
    """Whether the weights depend on nothing but the model and the index, and have not been worked out already."""
    rescored: tuple[Array, Array] | None = None
    """For a batch of one query: the doc ids to which a first pass gave new scores, and those scores."""
    field_averages: Array | None = None
    """Those of the whole index, for a shard that has only some of its segments."""


class Matches(Protocol):
    """The part of `ShardSearch` that the fast path offers too."""

    reader: IndexReader

    def matches(self) -> Array: ...

    def scores(self, doc_ids: Array) -> Array: ...


class ShardSearch:
    """Doc ids are those of the whole index. `matches` and `scores` are for a batch of one query."""

    def __init__(self, request: ShardRequest, terms: TermWeights, execution: Execution, scorer: Scorer | None) -> None:
        self.reader, self._request, self._terms = execution.reader, request, terms
        self._queries, self._execution, self._scorer = request.queries, execution, scorer

    def _run(self, kind: int, lists: TopDocs, k: int = 0, doc_ids: Array = NO_DOCUMENTS) -> TopDocs:
        collector = CollectorArrays(kind, k, lists, doc_ids)
        self._execution.run(self._queries, self._terms, collector, self._request.caches_weights)
        return lists

    def counts(self) -> Array:
        """Return how many documents each query matches. The queries must have been encoded exhaustively."""
        return self._run(structs.COUNT_ONLY, TopDocs.allocate(self._queries.size)).counts

    def matches(self) -> Array:
        """Return the ascending doc ids that match. The query must have been encoded exhaustively."""
        lists = self._run(structs.MATCHES, TopDocs.allocate(1, sum(leaf.size for leaf in self.reader.leaves)))
        return lists.hits[: lists.counts[0]].view(np.int64)

    def scores(self, doc_ids: Array) -> Array:
        """Return the final scores of some ascending, live documents of this shard, whether they match or not."""
        scores = self._scores_by_terms(doc_ids)
        if self._request.rescored:
            rescored, new_scores = self._request.rescored
            _, ours, theirs = np.intersect1d(doc_ids, rescored, assume_unique=True, return_indices=True)
            scores[ours] = new_scores[theirs]
        return scores

    def _scores_by_terms(self, doc_ids: Array) -> Array:
        if not self._scorer or not len(doc_ids):
            return np.zeros(len(doc_ids), np.float32)
        scores = self._scores_by_plain_terms(doc_ids)
        if self._queries.synonyms:
            scores += self._scorer.synonym_scores(self._queries, self._terms, doc_ids).astype(np.float32)
        return scores

    def _scores_by_plain_terms(self, doc_ids: Array) -> Array:
        return scores_of(self._run(structs.SCORES, TopDocs.allocate(1, len(doc_ids)), doc_ids=doc_ids).hits).copy()

    def top_docs(self, k: int, thresholds: Array | None = None) -> TopDocs:
        """Return each query's best k hits by its terms alone. Those below the thresholds may be left out."""
        queries = self._queries
        if self._scorer and queries.synonyms and not len(queries.batch.clauses.rows):
            return self._top_docs_of_disjunction(self._scorer, k)
        if queries.synonyms or not self._scorer:
            doc_ids = self.matches()[: None if self._scorer else k]
            return top_docs.best(doc_ids, self._scores_by_terms(doc_ids), k)
        return self._top_docs_by_plain_terms(k, thresholds)

    def _top_docs_of_disjunction(self, scorer: Scorer, k: int) -> TopDocs:
        """Rank the documents that have a synonym, together with those that the other terms alone rank highest."""
        groups = scorer.weigh_synonyms(self._queries, self._terms)
        has_only_synonyms = len(self._queries.terms) == len(self._queries.synonyms) and not scorer.model.has_addend
        doc_ids, gains = scorer.synonym_matches(groups, self._execution.excluded, k if has_only_synonyms else 0)
        scores = gains.astype(np.float32) + np.float32(0)  # A score is never -0.0.
        if has_only_synonyms:
            return top_docs.best(doc_ids, scores, k)
        if len(doc_ids):
            scores += self._scores_by_plain_terms(doc_ids)
        # A synonym with a weight below zero can push any of its documents out of the other terms' top k.
        depth = k if all(group.weight >= 0 for group in groups) else k + len(doc_ids)
        (others,), (best,) = self._top_docs_by_plain_terms(depth).split(), top_docs.best(doc_ids, scores, k).split()
        if len(doc_ids):
            other_ids = doc_ids_of(others).astype(np.int64)
            others = others[doc_ids.take(doc_ids.searchsorted(other_ids), mode="clip") != other_ids]
        starts, counts = np.array([[0], [len(best)]]), np.array([[len(best)], [len(others)]])
        return top_docs.merge(np.concatenate([best, others]), starts, counts, k)

    def _top_docs_by_plain_terms(self, k: int, thresholds: Array | None = None) -> TopDocs:
        queries, size = self._queries, k * self._queries.size
        if k > MAX_SHALLOW_K and queries.batch.matches_have_terms:  # None has more hits than its terms have postings.
            tokens, doc_freqs = queries.batch.tokens, self._terms.doc_freqs
            k = min(k, int(doc_freqs.sum()))
            size = min(k * queries.size, int(doc_freqs[tokens[tokens != END_OF_QUERY]].sum()))
        lists = TopDocs.allocate(queries.size, size)
        if thresholds is not None:
            lists.rows[:, THRESHOLD] = thresholds
        return self._run(structs.TOP_K, lists, k)
