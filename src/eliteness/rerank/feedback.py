"""Between two passes: from the best documents of some queries to new queries, and new scores for those documents."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array, offsets_of, owners, ranges, ratio, sizes_of
from eliteness._util.cancellation import checkpoint
from eliteness.kernels.feedback import SLOT_COLUMNS, TermVectors, build_term_vectors
from eliteness.models import Model
from eliteness.models.first_pass import FirstPass
from eliteness.query.encoding import EncodedQueries
from eliteness.query.tree import TermsQuery
from eliteness.rerank.rescorer import CAUSES, Rescorer
from eliteness.rerank.term_vectors import TermVectorReader
from eliteness.scoring.plan import plan
from eliteness.scoring.statistics import NO_DOCUMENTS, IndexStatistics, TermStatistics
from eliteness.scoring.top_docs import TopDocs, doc_ids_of, scores_of, thresholds_at
from eliteness.strings import Strings

# Queries are read a few at a time, so that their arrays stay in the processor's cache.
_TOKENS_PER_CHUNK = 2**16


class ByQuery(NamedTuple):
    """For each query, some term ids with their boosts, or some doc ids with their scores."""

    ids: Array
    values: Array
    offsets: Array

    @classmethod
    def concatenate(cls, chunks: list["ByQuery"]) -> "ByQuery":
        if len(chunks) == 1:
            return chunks[0]
        ids, values, sizes = zip(*((ids, values, sizes_of(offsets)) for ids, values, offsets in chunks), strict=True)
        return cls(np.concatenate(ids), np.concatenate(values), offsets_of(np.concatenate(sizes), np.int64))

    def of_queries(self, first: int, end: int) -> "ByQuery":
        items = slice(self.offsets[first], self.offsets[end])
        return ByQuery(self.ids[items], self.values[items], self.offsets[first : end + 1] - items.start)


class Rescored(NamedTuple):
    """The documents that a first pass found and a model scored again, with what they gained by each cause."""

    documents: ByQuery
    gains: dict[str, Array]
    certain: int
    """So many of each query's best are beyond the reach of all other documents."""

    def gains_of(self, doc_id: int) -> dict[str, float]:
        indexes = np.flatnonzero(self.documents.ids == doc_id).tolist()
        return {cause: gain.item(index) for index in indexes for cause, gain in self.gains.items()}

    def thresholds(self, k: int) -> Array:
        """Return each query's k-th best key, since no other document matters unless it reaches that."""
        _, scores, offsets = self.documents
        thresholds = np.zeros(len(offsets) - 1, np.int64)
        if len(full := np.flatnonzero(sizes_of(offsets) >= k)):
            thresholds[full] = thresholds_at(scores[np.lexsort((-scores, owners(offsets)))[offsets[full] + k - 1]])
        return thresholds


def _documents_of(top: TopDocs) -> ByQuery:
    hits, offsets = top.flatten()
    return ByQuery(doc_ids_of(hits).astype(np.int64), scores_of(hits), offsets)


class Feedback:
    """Reads documents for one model."""

    def __init__(self, statistics: IndexStatistics, vectors: TermVectorReader, model: Model) -> None:
        self._statistics, self._vectors, self._model = statistics, vectors, model

    def expand(self, encoded: EncodedQueries, terms: TermStatistics, top: TopDocs, relevant: Array) -> list[TermsQuery]:
        """Return the queries that the model's `refine` makes. Only a batch of one query has `relevant`."""
        (queries, _), expanded = self._known_terms(encoded, terms), []
        for first_pass, term_ids, _ in self._read_in_chunks(queries, _documents_of(top), relevant):
            boosts = self._model.refine(first_pass, self._statistics.corpus).boosts
            term_offsets, is_kept = first_pass.vectors.term_offsets, boosts != 0
            is_kept[ranges(term_offsets[:-1], first_pass.query_sizes)] = True  # A word of weight 0 still makes hits.
            kept = np.flatnonzero(is_kept)
            expanded.append(ByQuery(term_ids[kept], boosts[kept], kept.searchsorted(term_offsets)))
        return self._as_queries(ByQuery.concatenate(expanded))

    def rescore(
        self, rescorer: Rescorer, encoded: EncodedQueries, terms: TermStatistics, top: TopDocs, relevant: Array
    ) -> tuple[list[TermsQuery], Rescored]:
        """Like `expand`, for a model that also gives the documents new scores."""
        (queries, weights), best, like_gains = self._known_terms(encoded, terms), _documents_of(top), np.zeros(0)
        if likeness := rescorer.rescoring.likeness:
            chunks = self._read_in_chunks(queries, best, NO_DOCUMENTS)
            like_gains = np.concatenate([likeness(first_pass)[is_hit] for first_pass, _, is_hit in chunks])
        trees, results = [], []
        for index, hits in enumerate(top.split()):
            checkpoint()
            typed, documents = slice(*queries.offsets[index : index + 2]), slice(*best.offsets[index : index + 2])
            result = rescorer.rescore(queries.ids[typed], weights[typed], hits, relevant, like_gains[documents])
            boosts = dict(zip(queries.ids[typed].tolist(), queries.values[typed].tolist(), strict=True))
            for term_id, boost in zip(result.added_terms.tolist(), result.added_boosts.tolist(), strict=True):
                boosts[term_id] = boosts.get(term_id, 0) + boost
            trees.append(TermsQuery(self._vectors.names(np.array([*boosts], np.uint32)), [*boosts.values()]))
            results.append(result)
        gains = dict(zip(CAUSES, np.concatenate([result.gains for result in results]).T, strict=True))
        if likeness:
            gains["like documents"] = like_gains
        scored = best._replace(values=np.concatenate([result.scores for result in results]))
        return trees, Rescored(scored, gains, min(result.certain for result in results))

    def interesting_terms(self, doc_ids: Array, count: int) -> TermsQuery:
        """Return the terms that score highest in some documents and that others have too. Their mean boost is 1."""
        nothing = ByQuery(np.zeros(0, np.uint32), np.zeros(0), np.zeros(2, np.int64))
        read, term_ids, _ = self._read(nothing, nothing, doc_ids)
        lengths = np.maximum(read.lengths, 1)[read.posting_texts]
        boosts = read.sum_by_term(self._model.saturation(read.vectors.tfs, lengths, self._statistics.corpus))
        boosts *= ~(read.is_stop | read.is_light)
        names = self._vectors.names(term_ids)
        boosts *= self._statistics.look_up(names).doc_freqs > np.bincount(read.vectors.posting_terms)
        best = np.flatnonzero(read.best_terms(boosts * read.weights, count))
        scaled = ratio(boosts[best] * len(best), boosts[best].sum())
        return TermsQuery([names[index] for index in best.tolist()], scaled.tolist())

    def _known_terms(self, queries: EncodedQueries, terms: TermStatistics) -> tuple[ByQuery, Array]:
        """Return each query's distinct terms that the index has with their boosts, and the weights that those give."""
        weights = terms.weights(self._model)
        planned = plan(queries, terms.doc_freqs, weights, self._model)
        known, term_ids = np.unique(planned.terms), np.zeros(len(weights), np.uint32)
        term_ids[known] = self._vectors.ids_of(Strings.pack([terms.names[index] for index in known.tolist()]))
        boosts = ratio(planned.weights, weights[planned.terms])
        return ByQuery(term_ids[planned.terms], boosts, planned.offsets), planned.weights

    def _as_queries(self, terms: ByQuery) -> list[TermsQuery]:
        names, boosts = self._vectors.names(terms.ids), terms.values.tolist()
        return [TermsQuery(names[start:end], boosts[start:end]) for start, end in pairwise(terms.offsets.tolist())]

    def _read_in_chunks(
        self, queries: ByQuery, best: ByQuery, relevant: Array
    ) -> Iterator[tuple[FirstPass, Array, Array]]:
        tokens = sizes_of(best.offsets) * (self._statistics.corpus.average_length + sizes_of(queries.offsets))
        ends = sizes_of(tokens.cumsum() // _TOKENS_PER_CHUNK).nonzero()[0] + 1
        for first, end in pairwise([0, *ends.tolist(), len(tokens)]):
            yield self._read(queries.of_queries(first, end), best.of_queries(first, end), relevant)

    def _read(self, queries: ByQuery, best: ByQuery, relevant: Array) -> tuple[FirstPass, Array, Array]:
        """Return what a model is shown, the id of each of its local terms, and whether each text is a hit."""
        doc_ids, text_offsets = np.concatenate([best.ids, relevant]), best.offsets + np.arange(len(best.offsets))
        text_offsets[-1] += len(relevant)
        text_count, query_texts = text_offsets[-1], text_offsets[:-1]
        is_document, is_relevant = np.ones(text_count, np.bool_), np.arange(text_count) >= text_count - len(relevant)
        is_document[query_texts] = False
        (starts, sizes), (scores, lengths) = np.zeros((2, text_count), np.int64), np.zeros((2, text_count))
        words, starts[is_document], sizes[is_document] = self._vectors.read(doc_ids)
        starts[query_texts], sizes[query_texts] = len(words) + queries.offsets[:-1], sizes_of(queries.offsets)
        is_hit = is_document & ~is_relevant
        scores[is_hit], lengths[is_document] = best.values, self._statistics.reader.lengths(doc_ids)

        tokens = np.concatenate([words, queries.ids]).take(ranges(starts, sizes))
        vectors, term_ids = self._build_vectors(tokens, offsets_of(sizes, np.int64), text_offsets)
        boosts = np.zeros(len(term_ids))
        boosts[ranges(vectors.term_offsets[:-1], sizes[query_texts])] = queries.values
        weights, is_stop, is_light = self._vectors.weigh(self._model, term_ids)
        return FirstPass(vectors, scores, lengths, is_relevant, boosts, weights, is_stop, is_light), term_ids, is_hit

    def _build_vectors(self, tokens: Array, token_offsets: Array, text_offsets: Array) -> tuple[TermVectors, Array]:
        max_terms = min(sizes_of(token_offsets[text_offsets]).max(), self._vectors.max_terms)
        table, term_ids = np.zeros((2 * max_terms + 1, SLOT_COLUMNS), np.uint32), np.empty(len(tokens), np.uint32)
        term_offsets, posting_offsets = np.empty_like(text_offsets), np.empty_like(token_offsets)
        layout = tokens, token_offsets, text_offsets, term_offsets, posting_offsets
        posting_terms, tfs = np.empty(len(tokens), np.int64), np.empty(len(tokens))
        build_term_vectors.native(TermVectors(*layout, posting_terms, tfs), table, term_ids)
        size = posting_offsets[-1]
        return TermVectors(*layout, posting_terms[:size], tfs[:size]), term_ids[: term_offsets[-1]]
