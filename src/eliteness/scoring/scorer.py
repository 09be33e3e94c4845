"""A model made ready for the segments of one snapshot.

A kernel gets a term's weight in one of three ways. If the model's formula can be traced, the kernel runs it. Otherwise
Python does. Either way, the weight is then in a cache by term, unless the formula is quicker than that. And if it holds
only for this query, as with relevant documents, or comes from another process, it is passed in.
"""

import copy
from collections.abc import Hashable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array, sums
from eliteness._util.caching import cached_property
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.postings.dictionary import LIST_START, TERM_INFO_COLUMNS
from eliteness.kernels.postings.union import Union
from eliteness.kernels.search.structs import ModelParameters, WeightedTerms
from eliteness.kernels.search.terms import cache_weights
from eliteness.kernels.search.variants import SynonymTables
from eliteness.models import Model, formulas
from eliteness.query.encoding import EncodedQueries
from eliteness.query.tree import Synonyms
from eliteness.scoring.curves import TermCurves
from eliteness.scoring.fields import FieldScorer, without_fields
from eliteness.scoring.plan import plan, plan_options
from eliteness.scoring.postings import TermPostings
from eliteness.scoring.statistics import NO_DOCUMENTS, IndexStatistics, TermWeights
from eliteness.scoring.synonyms import fractional_saturations, synonym_tables, synonym_tfs, united_postings
from eliteness.scoring.tables import NO_FLOATS, fill_tables
from eliteness.scoring.weigher import Weigher
from eliteness.strings import NO_STRINGS

# A term's tf > 1 postings are added this much sooner than the rest, since they are fewer and score higher.
_TFN_PRIORITY = 8.0
_NO_WEIGHTS, _NO_STARTS = np.zeros(0), np.zeros(0, np.int64)
_cache_ids = count(1)


def model_key(model: Model) -> Hashable:
    """Return a cache key for a model as it is now, since a user's own may be changed later."""
    return type(model), *vars(model).values()


class WeightedSynonyms(NamedTuple):
    synonyms: Synonyms
    weight: float
    parameters: list[float]
    """Those of its curve, if the model gives each term its own."""


class Scorer:
    """A shard that has only some of the segments is given the whole index's `field_averages`."""

    def __init__(self, model: Model, statistics: IndexStatistics, field_averages: Array | None = None) -> None:
        self.model = model = copy.copy(model)
        reader, corpus, prefixes, tfn_priority = statistics.reader, statistics.corpus, NO_STRINGS, _TFN_PRIORITY
        self._reader, self._corpus, self._field_averages = reader, corpus, _NO_WEIGHTS
        shared = None if model.has_term_curves else model
        if model.field_weighting:
            model.check_fields(reader.field_names)
            self._field_averages = statistics.field_averages if field_averages is None else field_averages
            shared = shared and without_fields(model, corpus, reader.field_names, self._field_averages)
        self.tables = [fill_tables(model, corpus, leaf, shared) for leaf in reader.leaves]
        self._curves = TermCurves(model, statistics) if model.has_term_curves else None
        if self._curves:
            self._weigher = self._curves.weigher
            self.tables = list(map(self._curves.adapt, count(), self.tables))
        else:
            self._weigher = Weigher(lambda term: [model.weight(term, corpus)], statistics)
            once, twice = formulas.saturations(model, corpus, np.array([1.0, 2.0]), np.array([2.0, 2.0]))
            if np.float32(once) == np.float32(twice):  # A term's two lists stay together, so that ties are exact.
                tfn_priority = 1.0
        if not shared and (fields := self._fields):
            self.tables, prefixes = list(map(fields.adapt, count(), self.tables)), fields.prefixes(reader.minor_fields)
        self._prefixes, options = prefixes, plan_options(model, tfn_priority)
        curves = self._curves.cells if self._curves else NO_FLOATS
        cache_id = 0 if self._weigher.is_cheap else next(_cache_ids)
        parameters = ModelParameters(options, prefixes, curves, cache_id, self._weigher.address)
        self.parameters = Packed(ModelParameters, [parameters])
        """It is replaced now and then, so a caller must keep the one whose address it uses."""

    @cached_property
    def _fields(self) -> FieldScorer | None:
        weighting = self.model.field_weighting
        return FieldScorer(weighting, self._reader, self._field_averages) if weighting else None

    def weigh(self, terms: TermWeights, skipped: Sequence[int] = ()) -> WeightedTerms:
        """The `skipped` terms count in their query's weights, but the kernels are not shown their postings."""
        postings, doc_freqs = terms.postings, terms.doc_freqs
        if self._prefixes.size:
            postings = TermPostings(postings.reader, postings.names, self._prefixes)
            doc_freqs = np.concatenate([doc_freqs, postings.doc_freqs[len(doc_freqs) :]])
        infos = postings.infos.reshape(-1, TERM_INFO_COLUMNS)
        if skipped:
            infos = infos.copy()
            infos.reshape(-1, len(postings.names), TERM_INFO_COLUMNS)[:, skipped, LIST_START] = -1
        if self._curves:
            return WeightedTerms(doc_freqs, infos, *self._curves.weigh(terms))
        return WeightedTerms(doc_freqs, infos, terms.weights(self.model), _NO_STARTS, NO_FLOATS)

    @cached_property
    def synonym_tables(self) -> Packed[SynonymTables] | None:
        """None if a score is not a weight times a function of the tf and the length that a kernel can work out."""
        model = self.model
        if model.has_term_curves or model.field_weighting or model.is_cosine or model.has_addend:
            return None
        return synonym_tables(model, self._corpus, self._reader)

    def weigh_synonyms(self, queries: EncodedQueries, terms: TermWeights) -> list[WeightedSynonyms]:
        """Return the groups of synonyms of a batch's one query, in the order in which their scores are added."""
        planned = plan(queries, terms.doc_freqs, terms.weights(self.model), self.model)
        parameters = terms.parameters(self.model) if self.model.has_term_curves else []
        return [
            WeightedSynonyms(queries.synonyms[term], weight, [values[term] for values in parameters])
            for term, weight in zip(planned.terms.tolist(), planned.weights.tolist(), strict=True)
            if term in queries.synonyms
        ]

    def synonym_scores(self, queries: EncodedQueries, terms: TermWeights, doc_ids: Array) -> Array:
        """Return what the synonyms of a batch's one query add to the scores of some ascending documents."""
        scores = np.zeros(len(doc_ids))
        for group in self.weigh_synonyms(queries, terms):
            tfs = synonym_tfs(self._reader, group.synonyms, doc_ids, self._fields)
            having = doc_ids[found := np.flatnonzero(tfs)]
            scores[found] += self._score_synonyms(group, Union(having, tfs[found], self._reader.lengths(having)))
        return scores

    def synonym_matches(self, groups: list[WeightedSynonyms], excluded: list[Array], k: int) -> tuple[Array, Array]:
        """Return the ascending documents that have any of some groups of single terms, and what those add to scores.

        Unless `k` is 0, the groups are the whole query, and a document that cannot be in its top k may be left out.
        """
        ties_are_known = len(groups) == 1 and not self._fields and not self.model.is_cosine
        doc_ids, scores = [NO_DOCUMENTS], [_NO_WEIGHTS]
        for group in groups:
            postings = united_postings(self._reader, group.synonyms, excluded, k if ties_are_known else 0)
            if self._fields:
                tfs = synonym_tfs(self._reader, group.synonyms, postings.doc_ids, self._fields)
                postings = postings._replace(tfs=tfs)
            doc_ids.append(postings.doc_ids)
            scores.append(self._score_synonyms(group, postings))
        if len(groups) == 1:
            return doc_ids[1], scores[1]
        having, indexes = np.unique(np.concatenate(doc_ids), return_inverse=True)
        return having, sums(indexes, np.concatenate(scores), len(having))

    def _score_synonyms(self, group: WeightedSynonyms, postings: Union) -> Array:
        model, (doc_ids, tfs, lengths) = self.model, postings
        if model.field_weighting:
            saturations = np.zeros(len(tfs))
            saturations[tfs > 0] = model.field_weighting.saturate(tfs[tfs > 0])
        else:
            parameters = [np.full(len(tfs), value) for value in group.parameters]
            saturations = fractional_saturations(model, self._corpus, tfs, lengths, parameters)
        return group.weight * (saturations / self._reader.norms(doc_ids) if model.is_cosine else saturations)

    def cache_by_term(self, terms: WeightedTerms, scratch_address: int) -> None:
        """Let the kernels find some terms' weights and curves, whenever they work in the same scratch buffers."""
        (parameters,) = self.parameters.rows
        if terms.curves is not parameters.curves:
            parameters = parameters._replace(curves=terms.curves, cache_id=next(_cache_ids))
            self.parameters = Packed(ModelParameters, [parameters])
        cache_weights(scratch_address, parameters.cache_id, terms)
