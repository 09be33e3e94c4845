"""Scoring a group of synonyms as one term. Its tfs are sums, which no table has, so the formulas are applied here."""

from collections.abc import Iterator

import numpy as np

from eliteness._util.arrays import Array, sums
from eliteness._util.cancellation import checkpoint
from eliteness.kernels.indexing.forward_index import MAX_BYTES_PER_TERM
from eliteness.kernels.search.phrases import EVERY_FIELD, Phrase, count_phrase
from eliteness.models import Corpus, Model, formulas
from eliteness.query.tree import Synonyms
from eliteness.scoring.fields import FieldScorer
from eliteness.scoring.postings import TermPostings
from eliteness.storage.reader import IndexReader
from eliteness.strings import NO_STRINGS


def synonym_tfs(reader: IndexReader, group: Synonyms, doc_ids: Array, fields: FieldScorer | None = None) -> Array:
    """Return a group's tf in some ascending documents. With `fields`, it is weighted and normalised by field."""
    pairs = list(zip(group.variants, group.weights, strict=True))
    names = [variant[0] for variant, _ in pairs if len(variant) == 1]
    weights, tfs = np.array([weight for variant, weight in pairs if len(variant) == 1]), np.zeros(len(doc_ids))
    if names:
        postings = TermPostings(reader, names, fields.prefixes(slice(None)) if fields else NO_STRINGS)
        rows, found, counts = postings.in_documents(doc_ids, is_sorted=False)
        columns, variants = np.divmod(rows, len(names))
        counts *= weights[variants] * (fields.posting_weights(found, columns) if fields else 1)
        tfs += np.maximum(sums(doc_ids.searchsorted(found), counts, len(doc_ids)), 0)
    for variant, weight in pairs:
        for found, field_ids, counts in _phrase_tfs(reader, list(variant), doc_ids) if len(variant) > 1 else ():
            by_field = counts * fields.field_weights(found, field_ids) if fields else counts
            tfs[doc_ids.searchsorted(found)] += weight * by_field.sum(axis=1)
    return tfs


def _phrase_tfs(reader: IndexReader, names: list[str], doc_ids: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Yield, by segment, some documents that may have a phrase, the segment's fields, and the counts by both."""
    checkpoint()
    postings = TermPostings(reader, names)
    _, candidates, _ = postings.take(postings.doc_freqs.argsort()[:1]).in_documents(doc_ids)
    pattern = np.empty(MAX_BYTES_PER_TERM * (len(names) + 1), np.uint8)
    for ordinal, indexes, in_segment in reader.group_by_segment(candidates):
        segment, phrase = (
            reader.leaves[ordinal].segment,
            Phrase(np.arange(len(names)), postings.infos[ordinal], EVERY_FIELD, 0),
        )
        counts = np.zeros((len(indexes), len(segment.fields)), np.int64)
        count_phrase(segment.forward_index, phrase, in_segment, pattern, counts)
        yield candidates[indexes], segment.fields, counts


def fractional_saturations(model: Model, corpus: Corpus, tfs: Array, lengths: Array, parameters: list[Array]) -> Array:
    """Return the saturations of tfs above zero. A formula may not hold below 1, so there it is a straight line."""
    return np.asarray(
        formulas.saturations(model, corpus, np.maximum(tfs, 1), lengths, *parameters) * np.minimum(tfs, 1)
    )
