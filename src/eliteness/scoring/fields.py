"""The tables of a model that weights fields, as BM25F does: see `eliteness.kernels.topk.bm25f`."""

from dataclasses import dataclass

import numpy as np

from eliteness._util.arrays import Array, sums
from eliteness.kernels.postings.accumulate import CURVES_BY_TF
from eliteness.kernels.topk.structs import FieldTables, ScoringTables
from eliteness.models import Corpus, Model, Terms, formulas
from eliteness.models.model import FieldWeighting, Floats
from eliteness.scoring.postings import TermPostings
from eliteness.scoring.tables import with_doc_norms
from eliteness.storage.reader import IndexReader
from eliteness.storage.segment import field_term
from eliteness.strings import Strings

# Bounds get some headroom for the rounding of their sum, and a least value, so that a match always has one.
_HEADROOM, _LEAST_BOUND = 1 + 1e-4, 1e-12
_LONGEST = 2.0**32
_VALUE_OF_CODE = (np.arange(0x7F00, dtype=np.uint32) << 16).view(np.float32)


@dataclass(frozen=True)
class _OneField(Model):
    """A model that weights fields, on documents that have only one."""

    model: Model
    weighting: FieldWeighting
    field: str

    def weight(self, term: Terms, corpus: Corpus) -> Floats:
        return self.model.weight(term, corpus)

    def saturation(self, tf: Floats, length: Floats, corpus: Corpus) -> Floats:
        weights = self.weighting.occurrence_weights([self.field], length[:, None], np.array([corpus.average_length]))
        return self.weighting.saturate(tf * weights[:, 0])


def without_fields(model: Model, corpus: Corpus, field_names: list[str], averages: Array) -> Model | None:
    """Return a plain model that gives the same scores, if the live documents have only one field between them."""
    fields = np.flatnonzero(averages).tolist()
    if not model.field_weighting or len(fields) != 1 or fields[0] >= len(field_names):
        return None
    plain = _OneField(model, model.field_weighting, field_names[fields[0]])
    # A table cannot hold every saturation, such as the 0 of a field that has no weight.
    extremes = plain.saturation(np.array([1, _LONGEST]), np.array([_LONGEST, 1]), corpus)
    limited, is_legal = formulas.limit_saturations(plain, extremes, False)
    return plain if (is_legal & (limited == extremes)).all() else None


class FieldScorer:
    def __init__(self, weighting: FieldWeighting, reader: IndexReader, averages: Array) -> None:
        self._weighting, self._reader, (self._fields, self._lengths) = weighting, reader, reader.field_lengths
        self._names, self._averages = [reader.field_names[field] for field in self._fields], averages[self._fields]

    def _weights(self, lengths: Array) -> Array:
        """Return what one occurrence counts as, by document: in its longest field, and then in each of the others."""
        weights = self._weighting.occurrence_weights(self._names, lengths, self._averages).astype(np.float32)
        longest = lengths.argmax(axis=1)[:, None]
        return np.hstack([np.take_along_axis(weights, longest, 1), weights * (longest != np.arange(len(self._names)))])

    def prefixes(self, columns: Array | slice) -> Strings:
        return Strings.pack([field_term(field, "") for field in self._fields[columns].tolist()])

    def adapt(self, ordinal: int, tables: ScoringTables) -> ScoringTables:
        """Add a curve of bounds for words, as if they were all in the longest field, and one for each minor field.

        As always, these are multiples of what one occurrence scores in the document. An impact's bound holds for all
        documents of its length. A tf = 1 posting's is its document's own, rounded up to the high half of a float32.
        """
        leaf, saturate, k1 = self._reader.leaves[ordinal], self._weighting.saturate, self._weighting.k1
        impacts, codes_of_impacts = leaf.segment.impacts, leaf.segment.impact_length_codes
        weights = self._weights(self._lengths[ordinal]).take(np.append(0, self._reader.minor_fields + 1), axis=1)
        saturated = saturate(weights.T.astype(np.float64))
        tf1 = saturated * _HEADROOM
        tf1[1:] -= saturated[0]
        tf1 = np.maximum(tf1, _LEAST_BOUND)
        max_weights = np.zeros((len(tf1), len(impacts.lengths)), np.float32)
        for maxima, column in zip(max_weights, weights.T, strict=True):
            np.maximum.at(maxima, impacts.length_codes, column)
        min_norms = np.full(len(impacts.lengths), np.inf)
        np.minimum.at(min_norms, impacts.length_codes, tf1[0])
        tfn = saturate(impacts.tfs * max_weights[:, codes_of_impacts].astype(np.float64)) * _HEADROOM + _LEAST_BOUND
        ratios = tfn / min_norms[codes_of_impacts]
        # The less an occurrence scores, the more its repeats add, up to tf times as much.
        limit = (k1 + 1) * _HEADROOM
        ratios[0] = _HEADROOM * impacts.tfs / (1 + (impacts.tfs - 1) * min_norms[codes_of_impacts] / limit)

        tf1_max = tf1.max(axis=1)
        headers = np.append(1, tf1_max[1:]), np.maximum(tf1_max, tfn.max(axis=1, initial=0)) / tf1_max[0]
        curves = np.column_stack([*headers, np.tile(_VALUE_OF_CODE, (len(tf1), 1)), ratios]).astype(np.float32)
        codes = ((tf1[1:] / tf1[0]).astype(np.float32, order="C").view(np.uint32) >> 16) + 1
        return with_doc_norms(tables, leaf, tf1[0])._replace(
            length_codes=codes.astype(np.uint16).ravel(),
            curve_kind=CURVES_BY_TF,
            curves=curves.ravel(),
            impact_bins=np.arange(len(impacts.tfs), dtype=np.uint32) + len(_VALUE_OF_CODE),
            fields=FieldTables(weights, impacts.tfs, float(k1), curves.shape[1]),
        )

    def _lengths_of(self, doc_ids: Array) -> Array:
        lengths = np.empty((len(doc_ids), len(self._fields)), np.uint32)
        for ordinal, indexes, in_segment in self._reader.group_by_segment(doc_ids):
            lengths[indexes] = self._lengths[ordinal][in_segment]
        return lengths

    def field_weights(self, doc_ids: Array, field_ids: Array) -> Array:
        """Return what one occurrence counts as, by document and field."""
        weights = self._weighting.occurrence_weights(self._names, self._lengths_of(doc_ids), self._averages)
        return np.asarray(weights.astype(np.float32)[:, self._fields.searchsorted(field_ids)])

    def posting_weights(self, doc_ids: Array, columns: Array) -> Array:
        """Return what each occurrence in some postings adds to a weighted tf.

        Column 0 is a word's own postings, which are taken to be in the longest field. The others are those behind each
        of all the `prefixes`, which make up the difference.
        """
        weights = self._weights(self._lengths_of(doc_ids)).astype(np.float64)
        return np.asarray(weights[np.arange(len(doc_ids)), columns] - weights[:, 0] * (columns > 0))

    def weighted_tfs(self, names: list[str], doc_id: int) -> Array:
        """Return each term's tf in a document, weighted and normalised by field."""
        postings = TermPostings(self._reader, names, self.prefixes(slice(None)))
        rows, doc_ids, tfs = postings.in_documents(np.array([doc_id]))
        columns, terms = np.divmod(rows, len(names))
        return np.maximum(sums(terms, tfs * self.posting_weights(doc_ids, columns), len(names)), 0)
