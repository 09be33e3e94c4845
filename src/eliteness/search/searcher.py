"""`Searcher`, which takes queries through one snapshot: parsing, any first pass, and collecting from the shards."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.caching import Memo, cached_property
from eliteness.errors import ArgumentError
from eliteness.kernels.search.plan import Plan
from eliteness.models import EliteFast, Model, resolve
from eliteness.models.spec import is_built_in
from eliteness.query import plain, tree
from eliteness.query.arrangement import Arrangement
from eliteness.query.boosts import Boost
from eliteness.query.filters.conditions import Group
from eliteness.query.filters.templates import FilterTemplates
from eliteness.query.parser import Parser
from eliteness.query.plain import Query
from eliteness.query.tree import FILTER, MATCH_ALL, BooleanQuery, Clause, QueryTree, TermsQuery
from eliteness.query.variants import AS_TYPED, Expander
from eliteness.rerank.feedback import Feedback, Rescored
from eliteness.rerank.rescorer import Rescorer
from eliteness.rerank.term_vectors import TermVectorReader
from eliteness.results.hits import Hits
from eliteness.scoring.plan import plan
from eliteness.scoring.scorer import model_key
from eliteness.scoring.top_docs import TopDocs, doc_ids_of
from eliteness.search.arranging import Arranged, boost_factors, boosted
from eliteness.search.collectors import Collector, Count, Scores, TopK
from eliteness.search.context import BatchContext, QueryBatch
from eliteness.search.facets import Facets
from eliteness.search.fast_path import FastPath
from eliteness.search.local_shard import LocalShard
from eliteness.search.options import NO_OPTIONS, TEMPLATE_OPTIONS, OptionChecker, SearchOptions
from eliteness.search.rescoring_path import RescoringPath
from eliteness.search.shard import Result, Shard
from eliteness.search.shard_search import MAX_SHALLOW_K, ShardRequest
from eliteness.search.spellers import Spellers
from eliteness.spelling.speller import Speller
from eliteness.spelling.text import check_length
from eliteness.storage.reader import IndexReader
from eliteness.storage.snapshot import Snapshot

# A kernel cannot be interrupted, so batches shrink as the index grows.
_DOCUMENTS_TIMES_QUERIES = 2**30
_MAX_BATCH_SIZE, _MAX_BATCH_SIZE_WITH_LARGE_CURVES = 1024, 64
_RESCORERS_KEPT = 4


class Searcher:
    """Threads share it without locks, since whatever two of them both compute is the same."""

    def __init__(self, snapshot: Snapshot, open_shard: Callable[[IndexReader], Shard] = LocalShard) -> None:
        self.snapshot, self.reader = snapshot, IndexReader(snapshot)
        self.shard = open_shard(self.reader)
        self.statistics, self.corpus = self.shard.statistics, self.shard.statistics.corpus
        self.options = OptionChecker(self.reader, self.shard)
        self._last_fast_path: tuple[object, object, FastPath | RescoringPath | None] = (), None, None
        self._rescorers = Memo[Rescorer | None](_RESCORERS_KEPT)

    @cached_property
    def default_model(self) -> Model:
        return resolve(self.snapshot.model)

    def model(self, model: Model | str | None) -> Model:
        return self.default_model if model is None else resolve(model)

    @cached_property
    def expander(self) -> Expander:
        return Expander(self.reader.analyzer, self.statistics.doc_freqs, self._spellers.get)

    @cached_property
    def _spellers(self) -> Spellers:
        return Spellers(self.reader, self.shard)

    def speller(self, where: Group | None) -> Speller:
        return self._spellers.get(where)

    @cached_property
    def _term_vectors(self) -> TermVectorReader:
        self.reader.require_stored("feedback and second passes")
        return TermVectorReader(self.statistics)

    def _rescorer(self, model: Model) -> Rescorer | None:
        def make() -> Rescorer | None:
            rescoring = model.rescoring(self.corpus)
            return rescoring and Rescorer(self.statistics, self._term_vectors, rescoring, model.first_pass_depth)

        return self._rescorers.get(model_key(model), make)

    def _rescoring_path(self, model: Model, where: Group | None) -> RescoringPath | None:
        if model.field_weighting or not self.reader.is_stored or not (first_pass := self.shard.fast_path(model, where)):
            return None
        if not (rescorer := self._rescorer(model)) or rescorer.rescoring.likeness:
            return None
        return RescoringPath(self.reader, first_pass, rescorer, self._context_of, model, where)

    def _context_of(self, query: str, model: Model, where: Group | None) -> BatchContext:
        batch = self.rewrite(self.prepare([query]), model, where)
        return BatchContext(self.statistics, model, batch, partial(self.count, where=where))

    def fast_path(
        self, model: Model | str | None, where: Group | None, is_batch: bool = False
    ) -> FastPath | RescoringPath | None:
        last = self._last_fast_path
        if last[0] is model and last[1] is where:
            return last[2]
        if where is not None and not is_batch and (tests := self.shard.code_tests(where)):
            unfiltered = self.fast_path(model, None)
            return unfiltered.with_tests(tests) if isinstance(unfiltered, FastPath) else None
        resolved = self.model(model)
        found = (self._rescoring_path if resolved.first_pass_depth else self.shard.fast_path)(resolved, where)
        if is_built_in(resolved):  # Others may change between calls.
            self._last_fast_path = model, where, found
        return found

    def search_with_new_filter(self, query: str, k: int, model: Model | str | None, where: object) -> Hits | None:
        """Search for plain text if its filter has a template. One that recurs is parsed, so that it can be flagged."""
        if type(where) is not dict or not (tests := self._filter_templates.tests_if_new(where)):
            return None
        path = self.fast_path(model, None)
        return path.search_with_tests(query, k, tests) if isinstance(path, FastPath) else None

    @cached_property
    def _filter_templates(self) -> FilterTemplates:
        return FilterTemplates(self.reader.leaves, self.options.parse_filter)

    def parse_template(self, query: str, template_syntax: int) -> QueryTree:
        return self.parse(query, TEMPLATE_OPTIONS[template_syntax])

    def count_text(self, query: str, options: SearchOptions) -> int | None:
        """Count a query's matches on the fast path, or return None if it cannot go that way."""
        if not (options.are_plain or options.template_syntax):
            return None
        # Any model with one pass will do. The default's tables are the likeliest to be there already.
        path = self.fast_path("bm25" if self.default_model.first_pass_depth else None, options.where)
        if not isinstance(path, FastPath):
            return None
        return path.count(query if options.are_plain else (query, options.template_syntax, self.parse_template))

    def batch_size(self, model: Model, options: SearchOptions = NO_OPTIONS) -> int:
        """Return how many queries to rank at once. Curves by length take much memory, and operators much time."""
        limit = _MAX_BATCH_SIZE_WITH_LARGE_CURVES if model.has_term_curves and model.uses_length else _MAX_BATCH_SIZE
        affordable = _DOCUMENTS_TIMES_QUERIES // max(self.corpus.documents, 1) // (1 if options.are_plain else 2)
        return max(min(limit, affordable), self.shard.min_batch_size)

    def parse(self, query: Query | None, options: SearchOptions) -> QueryTree:
        if query is None:
            return MATCH_ALL
        if options.words.typos:
            check_length(len(query) if isinstance(query, str) else sum(map(len, query)))
        if options.syntax:
            if not isinstance(query, str):
                raise ArgumentError("with syntax=True a query must be a string: write weights as word^2")
            return Parser(self.reader, self.expander, self.options.parse_filter, options.words).parse(query)
        if options.words == AS_TYPED:
            return plain.analyze(self.reader.analyzer, query)
        return plain.expand(self.reader.analyzer, self.expander, query, options.words)

    def prepare(self, queries: Sequence[Query | None], options: SearchOptions = NO_OPTIONS) -> QueryBatch:
        batch = QueryBatch.of(self.statistics, [self.parse(query, options) for query in queries], options.relevant)
        return batch._replace(typed=list(queries))

    def search(self, queries: Sequence[Query | None], k: int, model: Model, options: SearchOptions) -> list[Hits]:
        if arrangement := options.arrangement:
            return [self._arrange(self.prepare([query], options), k, model, options, arrangement) for query in queries]
        batch = self.prepare(queries, options)
        if len(queries) > 1 and (batch.encoded.synonyms or not self._has_scores(batch)):  # These go one at a time.
            singles = (
                QueryBatch.of(self.statistics, [parsed], options.relevant)._replace(typed=[query])
                for parsed, query in zip(batch.trees, queries, strict=True)
            )
            return [hits for single in singles for hits in self._search(single, k, model, options)]
        return self._search(batch, k, model, options)

    def _search(self, batch: QueryBatch, k: int, model: Model, options: SearchOptions) -> list[Hits]:
        batch, depth = self.rewrite(batch, model, options.where), k + options.offset
        # A second pass has looked its terms up already, and a deep ranking must, to size its arrays.
        caches_weights = not batch.original and not batch.terms.relevant and depth <= MAX_SHALLOW_K
        top = self.rank(batch, depth, model, options.where, caches_weights)
        context = BatchContext(self.statistics, model, batch, partial(self.count, where=options.where))
        return [Hits(context, index, hits) for index, hits in enumerate(top.split(options.offset))]

    def _arrange(
        self, batch: QueryBatch, k: int, model: Model, options: SearchOptions, arrangement: Arrangement
    ) -> Hits:
        (sort, collapse, boost, facets), where = arrangement, options.where
        batch = self.rewrite(batch, model, where)
        context = BatchContext(self.statistics, model, batch, partial(self.count, where=where))
        if not self.corpus.documents:
            return Hits(context, 0, np.zeros(0, np.uint64), Facets(facets).of_nothing())
        depth = min(k + options.offset, self.corpus.documents)
        exhaustive, caches_weights = self.exhaustive(batch), not batch.original and not batch.terms.relevant
        if not k:
            hits = np.zeros(0, np.uint64)
        elif arrangement.reorders:
            hits = self.collect(exhaustive, model, where, Arranged(depth, sort, collapse, boost), caches_weights)
        else:
            (hits,) = self.rank(batch, depth, model, where, caches_weights and depth <= MAX_SHALLOW_K).split()
        counts = self.collect(exhaustive, None, where, Facets(facets)) if facets else None
        return Hits(context, 0, hits[options.offset :], counts)

    def count(self, query: QueryTree, where: Group | None) -> int:
        batch = QueryBatch.of(self.statistics, [BooleanQuery([Clause(FILTER, query)])])
        return int(self.collect(batch, None, where, Count())[0]) if self.corpus.documents else 0

    def similar(self, doc_ids: Array, k: int, term_count: int, model: Model, where: Group | None) -> Hits:
        """Search for the terms that weigh most in some documents, and leave those documents out."""
        feedback = Feedback(self.statistics, self._term_vectors, EliteFast())
        query = feedback.interesting_terms(doc_ids, term_count) if self.corpus.average_length else TermsQuery([])
        batch = self.rewrite(QueryBatch.of(self.statistics, [query]), model, where)
        (hits,) = self.rank(batch, k + len(doc_ids), model, where).split()

        def count_others(query: QueryTree) -> int:
            given = self.options.parse_filter({"id": {"nin": self.reader.ids(doc_ids)}})
            return self.count(query, given if where is None else Group((where, given)))

        context = BatchContext(self.statistics, model, batch, count_others, is_typed=False)
        return Hits(context, 0, hits[~np.isin(doc_ids_of(hits), doc_ids)][:k])

    def score(self, batch: QueryBatch, model: Model, doc_ids: Array, boost: Boost | None = None) -> Array:
        """Return the scores of some documents for the batch's one query, whether they match or not."""
        distinct, indexes = np.unique(doc_ids, return_inverse=True)
        if not len(doc_ids):
            return np.zeros(0, np.float32)
        scores = self.collect(self.rewrite(batch, model), model, None, Scores(distinct))
        return (boosted(scores, boost_factors(self.reader, boost, distinct)) if boost else scores)[indexes]

    def exhaustive(self, batch: QueryBatch) -> QueryBatch:
        """Return the batch in the form that a collector needs if it lists or counts all the matches."""
        again = QueryBatch.of(self.statistics, batch.trees, batch.terms.relevant_doc_ids, is_exhaustive=True)
        return again._replace(original=batch.original, rescored=batch.rescored)

    def without_constraints(self, batch: QueryBatch) -> QueryBatch:
        """Return a batch that has the same scores, but neither requires nor prohibits anything."""
        if not len(batch.encoded.batch.clauses.rows):
            return batch
        trees = list(map(tree.without_constraints, batch.trees))
        relaxed = QueryBatch.of(self.statistics, trees, batch.terms.relevant_doc_ids)
        return relaxed._replace(original=batch.original, rescored=batch.rescored)

    def plan(self, batch: QueryBatch, model: Model) -> Plan | None:
        """Return each query's known terms and their weights, or None if every score is zero."""
        if not self._has_scores(batch):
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
        if not self._has_scores(batch) and not (len(relevant) and self.corpus.average_length):
            return batch._replace(original=batch)
        top, typed = self._top_docs(batch, model, where, TopK(model.first_pass_depth)), batch
        if batch.encoded.synonyms:  # A model is shown one term for each group.
            typed = QueryBatch.of(self.statistics, list(map(tree.without_synonyms, batch.trees)))
        if rescorer := self._rescorer(model):
            expanded, rescored = feedback.rescore(rescorer, typed.encoded, typed.terms, top, relevant)
        else:
            expanded, rescored = feedback.expand(typed.encoded, typed.terms, top, relevant), None
        trees = list(map(tree.with_new_terms, batch.trees, expanded))
        second = QueryBatch.of(self.statistics, trees)._replace(original=batch)
        if rescored and batch.encoded.synonyms:  # The model has not seen what the other variants add.
            scores = self.score(second, model, rescored.documents.ids) + sum(rescored.gains.values())
            rescored = Rescored(rescored.documents._replace(values=scores.astype(np.float32)), rescored.gains, 0)
        return second._replace(rescored=rescored)

    def rank(
        self, batch: QueryBatch, k: int, model: Model, where: Group | None = None, caches_weights: bool = False
    ) -> TopDocs:
        """Return each query's top k documents, among those that pass its clauses and the filter."""
        batch = self.rewrite(batch, model, where)
        if not batch.rescored:
            return self._top_docs(batch, model, where, TopK(k), caches_weights)
        top = TopDocs.allocate(batch.encoded.size)
        if k > batch.rescored.certain:
            depth = k - batch.rescored.certain + model.first_pass_depth
            top = self._top_docs(batch, model, where, TopK(depth, batch.rescored.thresholds(k)))
        return top.with_rescored(*batch.rescored.documents, k)

    def _has_scores(self, batch: QueryBatch) -> bool:
        return bool(self.corpus.average_length and batch.encoded.terms)

    def _top_docs(
        self, batch: QueryBatch, model: Model, where: Group | None, collector: TopK, caches_weights: bool = False
    ) -> TopDocs:
        if not self.corpus.documents or (batch.encoded.batch.matches_have_terms and not self._has_scores(batch)):
            return TopDocs.allocate(batch.encoded.size)
        collector = collector if collector.k <= self.corpus.documents else collector._replace(k=self.corpus.documents)
        return self.collect(batch, model, where, collector, caches_weights)

    def collect(
        self,
        batch: QueryBatch,
        model: Model | None,
        where: Group | None,
        collector: Collector[Result],
        caches_weights: bool = False,
    ) -> Result:
        """Run a collector on a batch that has had any first pass. The index must have some documents."""
        if batch.terms.relevant and model and not model.takes_relevant:
            raise ArgumentError(
                f"{model} has no use for relevant documents: choose bm25, bim, two-poisson, rm3 or elite"
            )
        rescored = batch.rescored.documents[:2] if batch.rescored and batch.encoded.size == 1 else None
        model = model if self._has_scores(batch) else None
        return self.shard.search(
            ShardRequest(batch.encoded, model, where, caches_weights, rescored), batch.terms, collector
        )
