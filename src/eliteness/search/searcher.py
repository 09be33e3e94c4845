"""Ranking a batch of queries: statistics summed over segments, a plan, then each segment in turn."""

from functools import lru_cache, partial
from sys import getsizeof
from typing import Any, NamedTuple

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness._util.cancellation import checkpoint
from eliteness.errors import ArgumentError
from eliteness.kernels.plan import FIRST_RESULT, FLOOR, FOUND, MAX_WEIGHT, plan_queries
from eliteness.kernels.rank import RANK_SEGMENT
from eliteness.models import Corpus, EliteFast, Model, formulas, resolve
from eliteness.query.filters import conditions
from eliteness.query.filters.conditions import Group, Where
from eliteness.query.filters.selection import Selector
from eliteness.query.parser import Parsed, Parser, Step
from eliteness.query.plain import Analyzed, Query, analyze
from eliteness.rerank import feedback
from eliteness.rerank.term_vectors import Lexicon
from eliteness.results.hits import Hits, numbers_of, scores_of
from eliteness.scoring.scorer import ByModel, Scorer
from eliteness.scoring.statistics import NO_DOCUMENTS, Statistics, TermStatistics
from eliteness.search.asked import AskedInBatch, Batch, batch_of
from eliteness.search.matching import Steps
from eliteness.search.restriction import Among, Restriction, for_all_queries
from eliteness.search.shortcut import Shortcuts
from eliteness.search.workspace import USUAL_RESULTS, workspace_for
from eliteness.storage.reader import IndexReader
from eliteness.storage.segment import SegmentReader
from eliteness.storage.snapshot import Snapshot

# A kernel cannot be interrupted, so batches shrink as the index grows.
_DOCUMENTS_TIMES_QUERIES = 2**28
_FEWEST_QUERIES, _MOST_QUERIES, _MOST_WITH_LARGE_CURVES = 16, 1024, 64
_FILTERS_KEPT, _MOST_FILTER_BYTES_KEPT = 8, 2**24


class Ranking(NamedTuple):
    results: Array
    queries: Array
    """See `eliteness.kernels.plan`."""
    plan: tuple[Array, ...]
    """It holds until this thread ranks again."""


class Request(NamedTuple):
    """What a call asks of all its queries."""

    syntax: bool = False
    relevant: Array = NO_DOCUMENTS
    restrictions: list[Restriction] | None = None


def _restrict(selector: Selector, leaves: tuple[SegmentReader, ...], condition: Group) -> list[Restriction]:
    return list(map(Restriction, leaves, selector.select(condition)))


class Searcher:
    """Searches one state. Threads share it without locks: whatever two of them both compute is the same."""

    statistics_kind: type[Statistics] = Statistics
    selector_kind: type[Selector] = Selector
    has_shortcuts = True

    def __init__(self, snapshot: Snapshot, corpus: Corpus | None = None) -> None:
        self.snapshot = snapshot
        self.reader = IndexReader(snapshot)
        self.statistics = self.statistics_kind(snapshot.leaves, self.reader, corpus)
        self.corpus = self.statistics.corpus
        self.scorers = ByModel(partial(Scorer, statistics=self.statistics))
        self.shortcuts = Shortcuts(self.statistics, self.scorers, snapshot.model, self.has_shortcuts)
        self.selector = self.selector_kind(snapshot)
        self._windows = max((leaf.segment.windows for leaf in snapshot.leaves), default=0)
        self._restrictions = lru_cache(_FILTERS_KEPT)(partial(_restrict, self.selector, snapshot.leaves))

    @cached_property
    def default_model(self) -> Model:
        return resolve(self.snapshot.model)

    def model(self, model: Model | str | None) -> Model:
        return self.default_model if model is None else resolve(model)

    @cached_property
    def lexicon(self) -> Lexicon:
        self.reader.require_stored("feedback and second passes")
        return Lexicon(self.statistics)

    def restrictions(self, where: Where | None) -> list[Restriction] | None:
        if where is None:
            return None
        self.selector.check(condition := conditions.parse(where))
        return self.restrict(condition)

    def restrict(self, condition: Group) -> list[Restriction]:
        sizes = (getsizeof(bound) for _, own, _ in conditions.comparisons(condition) for one in own for bound in one)
        is_kept = sum(sizes) <= _MOST_FILTER_BYTES_KEPT
        return self._restrictions(condition) if is_kept else _restrict(self.selector, self.snapshot.leaves, condition)

    def passing(self, documents: Array, restrictions: list[Restriction]) -> Array:
        """Whether each of some ascending documents does."""
        owned = zip(restrictions, self.reader.by_segment(documents), strict=True)
        return np.concatenate([restriction.passes[own] for restriction, own in owned])

    def batch_size(self, model: Model, syntax: bool = False) -> int:
        """Curves by length take much room, and so can the lists of documents that operators leave."""
        most = _MOST_WITH_LARGE_CURVES if model.has_term_curves and model.uses_length else _MOST_QUERIES
        return max(
            min(most, _DOCUMENTS_TIMES_QUERIES // max(self.corpus.documents, 1) // (1 + syntax)), _FEWEST_QUERIES
        )

    def prepare(self, queries: list[Query], request: Request = Request()) -> Batch:  # noqa: B008 (it is immutable)
        if request.syntax:
            return self._prepare_parsed(self._parse(queries), request)
        return self.prepare_terms(analyze(self.reader.analyzer, queries), request.relevant)

    def _parse(self, queries: list[Query]) -> list[Parsed]:
        texts = [query for query in queries if isinstance(query, str)]
        if len(texts) < len(queries):
            raise ArgumentError("with syntax=True a query must be a string: write weights as word^2")
        return list(map(Parser(self.reader.analyzer, self.reader.field_names, self.statistics.complete).parse, texts))

    def _prepare_parsed(self, parsed: list[Parsed], request: Request) -> Batch:
        amounts = np.array([amount for query in parsed for amount in (*query.amounts, 0.0)])
        steps = [query.steps for query in parsed]
        analyzed = Analyzed([query.terms for query in parsed], amounts)
        return self.prepare_terms(analyzed, request.relevant, steps if any(steps) else None)

    def prepare_terms(
        self, queries: Analyzed, relevant: Array = NO_DOCUMENTS, steps: list[list[Step]] | None = None
    ) -> Batch:
        return batch_of(self.statistics, queries, relevant, steps)

    def refine(self, batch: Batch, model: Model, restrictions: list[Restriction] | None = None) -> Batch:
        """The batch for the last pass. A first pass keeps to the filter and the operators, and ignores k."""
        if not model.first_pass_depth or batch.original:
            return batch
        lexicon, marked, terms = self.lexicon, batch.terms.relevant_documents, batch.terms.without_relevant()
        marked = marked[self.passing(marked, restrictions)] if restrictions and len(marked) else marked
        among = self.match(batch.steps, terms, restrictions) if batch.steps and self.corpus.average_length else None
        batch = batch._replace(terms=terms)
        results, queries, plan = self.rank_once(batch, model.first_pass_depth, model, restrictions, among)
        if not plan and not (len(marked) and self.corpus.average_length):
            return batch._replace(original=batch)
        asked = feedback.terms_of(plan, queries, terms.names, terms.weights(model), lexicon)
        keys, bounds = feedback.documents_of(results, queries)
        best = feedback.Lists(numbers_of(keys).astype(np.int64), scores_of(keys), bounds)
        analyzed, rescored = feedback.Reader(self.statistics, lexicon, model).refine(asked, best, marked)
        return self.prepare_terms(analyzed)._replace(original=batch, rescored=rescored, among=among)

    def rank(
        self,
        batch: Batch,
        k: int,
        model: Model,
        restrictions: list[Restriction] | None = None,
    ) -> Ranking:
        """Among those that the steps and the filter leave."""
        if not model.first_pass_depth:
            return self.rank_once(batch, k, model, restrictions)
        batch = self.refine(batch, model, restrictions)
        if not batch.rescored:
            return self.rank_once(batch, k, model, restrictions, batch.among)
        depth, floors = k + model.first_pass_depth, batch.rescored.floors(k)
        results, queries, plan = self.rank_once(batch, depth, model, restrictions, batch.among, floors)
        return Ranking(*batch.rescored.merge(results, queries, k), plan)

    def plan(self, batch: Batch, model: Model) -> Ranking:
        """With no results."""
        return self.rank_once(batch, 1, model, among=self.among(batch, NO_DOCUMENTS))

    def rank_once(
        self,
        batch: Batch,
        k: int,
        model: Model,
        restrictions: list[Restriction] | None = None,
        among: list[Among] | None = None,
        floors: Array | None = None,
    ) -> Ranking:
        """Among some documents if they are given. `floors` has, for each query, a key that a result must reach."""
        if not self.corpus.average_length or not batch.terms.names:
            return Ranking(np.zeros(0, np.uint64), np.zeros((len(batch.queries.terms) + 1, 4), np.int64), ())
        if batch.steps and among is None:
            among = self.match(batch.steps, batch.terms, restrictions)
        return self.rank_segments(batch, k, model, restrictions, among, floors)

    def rank_segments(
        self, batch: Batch, k: int, model: Model,
        restrictions: list[Restriction] | None, among: list[Among] | None, floors: Array | None,
    ) -> Ranking:  # fmt: skip
        (analyzed, amounts), tokens, terms = batch[:3]
        scorer, longest = self.scorers.of(model), max(map(len, analyzed))
        terms, tokens, amounts, weights, tables, fields = scorer.weigh(terms, tokens, amounts)
        leaves, frequencies = self.snapshot.leaves, terms.frequencies
        if k > USUAL_RESULTS:  # No query has more hits than its terms have documents.
            k = min(k, self.corpus.documents, int(frequencies.sum()))
        longest = min(longest * len(frequencies) // len(batch.terms.names), len(frequencies))
        workspace = workspace_for(max(len(tokens), len(frequencies)), longest, k, self._windows)

        queries = np.empty((len(analyzed) + 1, 4), np.int64)
        room = plan_queries(
            tokens, amounts, frequencies, weights, *scorer.manner, k, *workspace.planning, *workspace.plan, queries
        )
        if room < 0:
            raise ArgumentError(f"the weights of a query under {model} must be finite, and at most {MAX_WEIGHT:g}")
        results = np.empty(room, np.uint64)
        if floors is not None:
            queries[:-1, FLOOR] = floors
        rest = *workspace.plan, queries, *workspace.ranking, results
        for home, (leaf, first, own) in enumerate(zip(leaves, self.reader.firsts, tables, strict=True)):
            checkpoint()
            segment, chosen, own_fields = leaf.segment, among[home] if among else None, fields and fields[home]
            if restrictions and not among:
                own, chosen = restrictions[home].apply(own, len(analyzed))
            layout = segment.postings, segment.window, first, terms.entries[home]
            arguments: tuple[Any, ...] = *layout, *own, *rest, leaf is leaves[-1], chosen, own_fields
            RANK_SEGMENT[chosen is not None, fields is not None](*arguments)
        return Ranking(results, queries, workspace.plan)

    def match(self, steps: Steps, terms: TermStatistics, restrictions: list[Restriction] | None) -> list[Among]:
        leaves = self.snapshot.leaves
        left_out = [own.left_out for own in restrictions] if restrictions else [leaf.deleted_bits for leaf in leaves]
        return steps.match(terms, leaves, left_out)

    def search(self, queries: list[Query], k: int, model: Model, request: Request, offset: int = 0) -> list[Hits]:
        if not request.syntax:
            return self._hits(self.prepare(queries, request), k, model, request, offset)
        # Queries that do not narrow their hits are ranked apart, since they can be pruned.
        parsed, hits = self._parse(queries), dict[int, Hits]()
        for narrows in False, True:
            if places := [place for place, query in enumerate(parsed) if bool(query.steps) == narrows]:
                batch = self._prepare_parsed([parsed[place] for place in places], request)
                hits.update(zip(places, self._hits(batch, k, model, request, offset), strict=True))
        return [hits[place] for place in range(len(parsed))]

    def _hits(self, batch: Batch, k: int, model: Model, request: Request, offset: int) -> list[Hits]:
        batch = self.refine(batch, model, request.restrictions)
        results, queries, _ = self.rank(batch, k + offset, model, request.restrictions)
        asked = AskedInBatch(self.reader, self.corpus, model, batch)
        return [
            Hits(asked, place, results[start + offset : start + found])
            for place, (_, start, found, _) in enumerate(queries[:-1].tolist())
        ]

    def similar(self, documents: Array, k: int, count: int, model: Model, request: Request) -> Hits:
        """The query is the terms that weigh most in some documents, which are then left out."""
        lexicon, analyzed = self.lexicon, Analyzed([[]])
        if self.corpus.average_length:
            reader = feedback.Reader(self.statistics, lexicon, EliteFast())
            analyzed = reader.telling_terms(documents, count)
        batch = self.refine(self.prepare_terms(analyzed), model, request.restrictions)
        results, queries, _ = self.rank(batch, k + len(documents), model, request.restrictions)
        keys = results[: queries[0, FOUND]]
        return Hits(
            AskedInBatch(self.reader, self.corpus, model, batch, is_typed=False),
            0,
            keys[~np.isin(numbers_of(keys), documents)][:k],
        )

    def count(self, query: Query, request: Request) -> int:
        batch = self.prepare([query], request)
        places = {name: place for place, name in enumerate(batch.terms.names)}
        steps = batch.steps or Steps.of([[]], batch.queries.terms, places.__getitem__)
        return self.count_among(self.match(steps, batch.terms, request.restrictions))

    def count_among(self, among: list[Among]) -> int:
        return sum(int(spans[0, 1]) for _, spans in among)

    def among(self, batch: Batch, documents: Array) -> list[Among]:
        """The same ascending documents for each query."""
        queries = len(batch.queries.terms)
        return [for_all_queries(own.astype(np.uint32), queries) for own in self.reader.by_segment(documents)]

    def score(self, batch: Batch, model: Model, documents: Array) -> Array:
        """The scores of some documents for the batch's one query, whether they match or not."""
        distinct, places = np.unique(documents, return_inverse=True)
        scores, batch = np.zeros(len(distinct), np.float32), self.refine(batch, model)
        results, queries, plan = self.rank_once(batch, max(len(distinct), 1), model, among=self.among(batch, distinct))
        if plan:
            _, _, masses, _ = plan
            scores += masses[0] * formulas.addends(model, self.corpus, self.reader.lengths(distinct))
            keys = results[queries[0, FIRST_RESULT] : queries[0, FOUND]]
            scores[distinct.searchsorted(numbers_of(keys))] = scores_of(keys)
        if batch.rescored:
            numbers, new_scores, _ = batch.rescored.documents
            _, own, theirs = np.intersect1d(distinct, numbers, return_indices=True)
            scores[own] = new_scores[theirs]
        return scores[places]
