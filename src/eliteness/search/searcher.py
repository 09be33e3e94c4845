"""`Searcher`, which takes queries through one snapshot: parsing, any first pass, and collecting from the shards."""

import marshal
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness.errors import ArgumentError
from eliteness.kernels.search.plan import Plan
from eliteness.models import EliteFast, Model, formulas, resolve
from eliteness.models.spec import is_built_in
from eliteness.query import tree
from eliteness.query.filters import conditions
from eliteness.query.filters.conditions import Group, Where
from eliteness.query.filters.selection import FilterChecker
from eliteness.query.parser import Parser
from eliteness.query.plain import Query, analyze
from eliteness.query.tree import BooleanQuery, QueryTree, TermsQuery
from eliteness.rerank.feedback import Feedback
from eliteness.rerank.term_vectors import TermVectorReader
from eliteness.results.hits import Hits
from eliteness.scoring.plan import plan
from eliteness.scoring.statistics import NO_DOCUMENTS
from eliteness.scoring.top_docs import TopDocs, doc_ids_of, scores_of
from eliteness.search.collectors import MAX_SHALLOW_K, Count, TopK
from eliteness.search.context import BatchContext, QueryBatch
from eliteness.search.fast_path import FastPath
from eliteness.search.local_shard import LocalShard
from eliteness.search.shard import Shard, ShardRequest
from eliteness.storage.reader import IndexReader
from eliteness.storage.snapshot import Snapshot

# A kernel cannot be interrupted, so batches shrink as the index grows.
_DOCUMENTS_TIMES_QUERIES = 2**28
_MAX_BATCH_SIZE, _MAX_BATCH_SIZE_WITH_LARGE_CURVES = 1024, 64
_FILTERS_KEPT, _MAX_CACHED_FILTER_BYTES = 8, 2**18
# Later versions write the same value in different ways.
_MARSHAL_VERSION = 2


class SearchOptions(NamedTuple):
    """What a call asks of all its queries."""

    syntax: bool = False
    where: Group | None = None
    relevant: Array = NO_DOCUMENTS


class Searcher:
    """Threads share it without locks, since whatever two of them both compute is the same."""

    def __init__(self, snapshot: Snapshot, open_shard: Callable[[IndexReader], Shard] = LocalShard) -> None:
        self.snapshot, self.reader = snapshot, IndexReader(snapshot)
        self.shard = open_shard(self.reader)
        self.statistics, self.corpus = self.shard.statistics, self.shard.statistics.corpus
        self._checker = FilterChecker(snapshot, self.shard)
        self._parse_marshalled = lru_cache(_FILTERS_KEPT)(partial(_parse_marshalled, self._checker))
        self._last_fast_path: tuple[object, object, FastPath | None] = (), None, None

    @cached_property
    def default_model(self) -> Model:
        return resolve(self.snapshot.model)

    def model(self, model: Model | str | None) -> Model:
        return self.default_model if model is None else resolve(model)

    @cached_property
    def _parser(self) -> Parser:
        return Parser(self.reader.analyzer, self.reader.field_names, self.statistics.expand_prefix)

    @cached_property
    def _term_vectors(self) -> TermVectorReader:
        self.reader.require_stored("feedback and second passes")
        return TermVectorReader(self.statistics)

    def parse_filter(self, where: Where) -> Group:
        """Parse and check a filter. One that holds only plain values is cached, by their serialised form."""
        with suppress(ValueError):  # Anything else cannot be serialised, or comes back as bytes, which no filter takes.
            if len(serialised := marshal.dumps(where, _MARSHAL_VERSION)) <= _MAX_CACHED_FILTER_BYTES:  # type: ignore[arg-type]
                return self._parse_marshalled(serialised)
        return self._checker.check(conditions.parse(where))

    def fast_path(self, model: Model | str | None, where: Group | None) -> FastPath | None:
        last = self._last_fast_path
        if last[0] is model and last[1] is where:
            return last[2]
        found = self.shard.fast_path(resolved := self.model(model), where)
        if is_built_in(resolved):  # Others may change between calls.
            self._last_fast_path = model, where, found
        return found

    def batch_size(self, model: Model, syntax: bool = False) -> int:
        """Return how many queries to rank at once. Curves by length take much memory, and operators much time."""
        limit = _MAX_BATCH_SIZE_WITH_LARGE_CURVES if model.has_term_curves and model.uses_length else _MAX_BATCH_SIZE
        affordable = _DOCUMENTS_TIMES_QUERIES // max(self.corpus.documents, 1) // (1 + syntax)
        return max(min(limit, affordable), self.shard.min_batch_size)

    def parse(self, query: Query, syntax: bool) -> QueryTree:
        if not syntax:
            return analyze(self.reader.analyzer, query)
        if not isinstance(query, str):
            raise ArgumentError("with syntax=True a query must be a string: write weights as word^2")
        return self._parser.parse(query)

    def prepare(self, queries: list[Query], options: SearchOptions = SearchOptions()) -> QueryBatch:  # noqa: B008
        trees = [self.parse(query, options.syntax) for query in queries]
        return QueryBatch.of(self.statistics, trees, options.relevant)

    def search(self, queries: list[Query], k: int, model: Model, options: SearchOptions, offset: int = 0) -> list[Hits]:
        batch = self.rewrite(self.prepare(queries, options), model, options.where)
        # A second pass has looked its terms up already, and a deep ranking must, to size its arrays.
        caches_weights = not batch.original and not batch.terms.relevant and k + offset <= MAX_SHALLOW_K
        top = self.rank(batch, k + offset, model, options.where, caches_weights)
        context = BatchContext(self.statistics, model, batch)
        return [Hits(context, index, hits) for index, hits in enumerate(top.split(offset))]

    def count(self, query: Query, options: SearchOptions) -> int:
        clauses = tree.constraints(self.parse(query, options.syntax), is_exhaustive=True)
        batch = QueryBatch.of(self.statistics, [BooleanQuery(clauses)])
        if not self._can_match(batch):
            return 0
        return int(self.shard.search(ShardRequest(batch.encoded, None, options.where), batch.terms, Count())[0])

    def similar(self, doc_ids: Array, k: int, term_count: int, model: Model, where: Group | None) -> Hits:
        """Search for the terms that weigh most in some documents, and leave those documents out."""
        feedback = Feedback(self.statistics, self._term_vectors, EliteFast())
        query = feedback.interesting_terms(doc_ids, term_count) if self.corpus.average_length else TermsQuery([])
        batch = self.rewrite(QueryBatch.of(self.statistics, [query]), model, where)
        (hits,) = self.rank(batch, k + len(doc_ids), model, where).split()
        context = BatchContext(self.statistics, model, batch, is_typed=False)
        return Hits(context, 0, hits[~np.isin(doc_ids_of(hits), doc_ids)][:k])

    def score(self, batch: QueryBatch, model: Model, doc_ids: Array) -> Array:
        """Return the scores of some documents for the batch's one query, whether they match or not."""
        distinct, indexes = np.unique(doc_ids, return_inverse=True)
        scores, batch = np.zeros(len(distinct), np.float32), self.without_constraints(self.rewrite(batch, model))
        (hits,) = self._collect(batch, ShardRequest(batch.encoded, model, doc_ids=distinct), len(distinct) or 1).split()
        if model.has_addend and (planned := self.plan(batch, model)):
            scores += planned.boost_sums[0] * formulas.addends(model, self.corpus, self.reader.lengths(distinct))
        scores[distinct.searchsorted(doc_ids_of(hits))] = scores_of(hits)
        if batch.rescored:
            rescored_doc_ids, new_scores, _ = batch.rescored.documents
            _, ours, theirs = np.intersect1d(distinct, rescored_doc_ids, return_indices=True)
            scores[ours] = new_scores[theirs]
        return scores[indexes]

    def without_constraints(self, batch: QueryBatch) -> QueryBatch:
        """Return a batch that has the same scores, but neither requires nor prohibits anything."""
        if not len(batch.encoded.batch.clauses.rows):
            return batch
        trees = list(map(tree.without_constraints, batch.trees))
        relaxed = QueryBatch.of(self.statistics, trees, batch.terms.relevant_doc_ids)
        return relaxed._replace(original=batch.original, rescored=batch.rescored)

    def plan(self, batch: QueryBatch, model: Model) -> Plan | None:
        """Return each query's known terms and their weights, or None if nothing can match."""
        if not self._can_match(batch):
            return None
        return plan(batch.encoded, batch.terms.doc_freqs, batch.terms.weights(model), model)

    def rewrite(self, batch: QueryBatch, model: Model, where: Group | None = None) -> QueryBatch:
        """Run any first pass, and return the batch for the last. A first pass keeps to the filter and the operators."""
        if not model.first_pass_depth or batch.original:
            return batch
        feedback, relevant = Feedback(self.statistics, self._term_vectors, model), batch.terms.relevant_doc_ids
        if where is not None and len(relevant):
            relevant = self.shard.filter_documents(where, relevant)
        batch = batch._replace(terms=batch.terms.without_relevant())
        if not self._can_match(batch) and not (len(relevant) and self.corpus.average_length):
            return batch._replace(original=batch)
        top = self._collect(batch, ShardRequest(batch.encoded, model, where), model.first_pass_depth)
        expanded, rescored = feedback.expand(batch.encoded, batch.terms, top, relevant)
        trees = list(map(tree.with_new_terms, batch.trees, expanded))
        return QueryBatch.of(self.statistics, trees)._replace(original=batch, rescored=rescored)

    def rank(
        self, batch: QueryBatch, k: int, model: Model, where: Group | None = None, caches_weights: bool = False
    ) -> TopDocs:
        """Return each query's top k documents, among those that pass its clauses and the filter."""
        batch = self.rewrite(batch, model, where)
        request = ShardRequest(batch.encoded, model, where, None, caches_weights)
        if not batch.rescored:
            return self._collect(batch, request, k)
        top = self._collect(batch, request, k + model.first_pass_depth, batch.rescored.thresholds(k))
        return top.with_rescored(*batch.rescored.documents, k)

    def _can_match(self, batch: QueryBatch) -> bool:
        return bool(self.corpus.average_length and batch.encoded.terms)

    def _collect(self, batch: QueryBatch, request: ShardRequest, k: int, thresholds: Array | None = None) -> TopDocs:
        if not self._can_match(batch):
            return TopDocs.allocate(batch.encoded.size)
        if batch.terms.relevant and request.model and not request.model.takes_relevant:
            raise ArgumentError(
                f"{request.model} has no use for relevant documents: choose bm25, bim, two-poisson, rm3 or elite"
            )
        return self.shard.search(request, batch.terms, TopK(min(k, self.corpus.documents), thresholds))


def _parse_marshalled(checker: FilterChecker, serialised: bytes) -> Group:
    return checker.check(conditions.parse(marshal.loads(serialised)))
