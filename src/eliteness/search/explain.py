"""Working out an explanation: the model's formulas, applied to one document."""

from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array
from eliteness.analysis.analyzer import display_term
from eliteness.kernels.text.query_analysis import END_OF_QUERY
from eliteness.mixture.weight import Contrast
from eliteness.models import Corpus, Model, formulas
from eliteness.query.boosts import Boost
from eliteness.query.tree import Synonyms
from eliteness.results.explanation import Explanation, TermScore
from eliteness.scoring.fields import FieldScorer
from eliteness.scoring.synonyms import fractional_saturations, synonym_tfs
from eliteness.search.arranging import boost_factors
from eliteness.search.context import QueryBatch
from eliteness.search.passages import best_passage
from eliteness.search.searcher import Searcher

_VARIANTS_SHOWN = 4


class Document(NamedTuple):
    """What a score depends on. The document need not be in the index."""

    tfs: Array
    """By term of the batch."""
    length: int
    norm: float
    weighted_tfs: Array | None = None
    """The tfs, weighted and normalised by field, if the model does that and any is above zero."""


class Breakdown(NamedTuple):
    """The factors of a score, each by term of the batch, and what is added to their products."""

    query_weights: Array
    idfs: Array
    saturations: Array
    addend: float

    @property
    def scores(self) -> Array:
        return np.asarray(self.query_weights * self.idfs * self.saturations + 0.0)  # Adding 0.0 turns -0.0 into 0.0.


def break_down(searcher: Searcher, batch: QueryBatch, model: Model, document: Document) -> Breakdown:
    """Apply the model's formulas to the batch's one query."""
    terms, corpus, tokens, boosts = batch.terms, searcher.corpus, batch.encoded.batch.tokens, batch.encoded.batch.boosts
    is_term = tokens != END_OF_QUERY
    query_weights = np.bincount(tokens[is_term], boosts[is_term] if len(boosts) else None, len(terms.names))
    query_weights, (idfs, saturations) = query_weights.astype(np.float64), np.zeros((2, len(terms.names)))
    if not (plan := searcher.plan(batch, model)):
        return Breakdown(query_weights, idfs, saturations, 0.0)

    known = plan.terms
    idfs[known] = terms.weights(model)[known]
    if model.is_cosine or model.query_saturation < np.inf:
        query_weights[known] = plan.weights / np.where(idfs, idfs, 1)[known]
    present = known[document.tfs[known] > 0]
    tfs, of_term = document.tfs[present], [values[present] for values in terms.parameters(model)]
    saturations[present] = fractional_saturations(model, corpus, tfs, np.full(len(tfs), document.length), of_term)
    if model.field_weighting and document.weighted_tfs is not None:
        saturations = model.field_weighting.saturate(document.weighted_tfs)
    saturations /= document.norm if model.is_cosine else 1
    addend = float(plan.boost_sums[0]) * formulas.addends(model, corpus, [document.length]).item()
    return Breakdown(query_weights, idfs, saturations, addend)


def explain(searcher: Searcher, batch: QueryBatch, model: Model, id_: str, boost: Boost | None = None) -> Explanation:
    """Explain a document's score for a batch of one query, which has had any first pass."""
    reader, corpus, typed = searcher.reader, searcher.corpus, set((batch.original or batch).terms.names)
    query = (batch.original or batch).trees[0]
    if batch.encoded.synonyms or (batch.original and batch.trees is not batch.original.trees):
        batch = searcher.without_constraints(batch)  # Only the query's own terms are shown.
    terms, doc_ids, synonyms = batch.terms, reader.require([id_]), batch.encoded.synonyms
    doc_id, score = doc_ids.item(), searcher.score(batch, model, doc_ids, boost).item()
    norm = reader.norms(doc_ids).item() if model.is_cosine else 1.0  # The norms take a pass over all the postings.
    document = Document(terms.postings.tfs_in(doc_id), reader.lengths(doc_ids).item(), norm)
    for index, group in synonyms.items():
        document.tfs[index] = synonym_tfs(reader, group, doc_ids).item()
    if model.field_weighting and document.tfs.any():
        fields = FieldScorer(model.field_weighting, reader, searcher.statistics.field_averages)
        weighted_tfs = fields.weighted_tfs(terms.names, doc_id)
        for index, group in synonyms.items():
            weighted_tfs[index] = synonym_tfs(reader, group, doc_ids, fields).item()
        document = document._replace(weighted_tfs=weighted_tfs)
    # The variants of synonyms follow the terms that score, and have no rows of their own.
    shown = int(batch.encoded.batch.tokens.max()) + 1 if synonyms else len(terms.names)
    breakdown, rows = break_down(searcher, batch, model, document), []
    if terms.names:
        pi, elite_rate, non_elite_rate, *_ = terms.fit
        posteriors = Contrast.of(pi, elite_rate, non_elite_rate, pi, pi > 0).posterior(slice(None), document.tfs)
        rows = [
            TermScore(
                term=_label(synonyms[index]) if index in synonyms else display_term(name),
                query_weight=breakdown.query_weights.item(index),
                tf=int(tf) if (tf := document.tfs.item(index)).is_integer() else tf,
                df=int(terms.doc_freqs[index]),
                idf=breakdown.idfs.item(index),
                length_factor=_length_factor(model, document, index, corpus),
                saturation=breakdown.saturations.item(index),
                p_elite=posteriors.item(index) if pi[index] else None,
                score=term_score,
                is_added=name not in typed,
            )
            for index, (name, term_score) in enumerate(zip(terms.names, breakdown.scores.tolist(), strict=True))
        ][:shown]
    gains = batch.rescored.gains_of(doc_id) if batch.rescored else {}
    addend = breakdown.addend + sum(gains.values()) + 0.0
    span = best_passage(searcher.statistics, model, query, doc_id) if gains else None
    passage = reader.searched_text(doc_id)[slice(*span)] if span else None
    factor = boost_factors(reader, boost, doc_ids).item() if boost else 1.0
    if boost:
        gain = (factor - 1) * (sum(row.score for row in rows) + addend) + 0.0
        gains, addend = (gains or ({"length": addend} if addend else {})) | {"boost": gain}, addend + gain
    lengths = document.length, corpus.average_length
    return Explanation(id_, score, str(model), *lengths, tuple(rows), addend, gains, factor, passage)


def _label(group: Synonyms) -> str:
    """Return the variants, starting with the one that they are weighed as."""
    variants = sorted(group.variants, key=lambda variant: variant != (group.weighed_as,))
    shown = [" ".join(map(display_term, variant)) for variant in variants[:_VARIANTS_SHOWN]]
    return "|".join(shown + ["…"] * (len(variants) > len(shown)))


def _length_factor(model: Model, document: Document, term: int, corpus: Corpus) -> float | None:
    if model.field_weighting:
        weighted_tf = 0 if document.weighted_tfs is None else document.weighted_tfs[term]
        return float(document.tfs[term] / weighted_tf) if weighted_tf else None
    if model.is_cosine:
        return document.norm
    factor = model.length_factor(np.array(float(document.length)), corpus) if document.length else None
    return None if factor is None else float(factor)
