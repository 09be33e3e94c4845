"""Scoring a group of synonyms as one term. Its tfs are sums, which no impact has, so the formulas are applied here."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from eliteness._util.arrays import Array, sums
from eliteness._util.cancellation import checkpoint
from eliteness.errors import ArgumentError
from eliteness.kernels.indexing.forward_index import MAX_BYTES_PER_TERM
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.postings.doc_sets import WRITTEN_AHEAD
from eliteness.kernels.postings.layout import MAX_WINDOW_SIZE
from eliteness.kernels.postings.union import CURSOR_COLUMNS, TIE_COLUMNS, TIE_ROWS, Union, UnionBuffers, unite
from eliteness.kernels.search.phrases import EVERY_FIELD, Phrase, count_phrase
from eliteness.kernels.search.variants import STEPS_PER_TF, SynonymTables
from eliteness.models import Corpus, Model, formulas
from eliteness.query.tree import Synonyms
from eliteness.scoring.fields import FieldScorer
from eliteness.scoring.postings import TermPostings
from eliteness.scoring.tracing import trace
from eliteness.storage.reader import IndexReader
from eliteness.strings import NO_STRINGS

_TABLE_ROWS = 8 * STEPS_PER_TF
# A trace is checked on these tfs and lengths.
_SAMPLES = [np.array([0.35, 1, 2.5, 17]), np.array([1.0, 9, 140, 61])]

_idle_buffers: list[UnionBuffers] = []


def union_buffers() -> UnionBuffers:
    window, ties = MAX_WINDOW_SIZE, np.zeros((TIE_ROWS, TIE_COLUMNS), np.int64)
    offsets = np.empty(window + WRITTEN_AHEAD, np.uint16)
    return UnionBuffers(np.zeros(window), np.zeros(window // 64, np.uint64), offsets, ties)


def united_postings(reader: IndexReader, group: Synonyms, excluded: list[Array], max_ties: int = 0) -> Union:
    """Return the documents that have any of a group's variants, which are single terms, with their tfs and lengths.

    `excluded` has a bitmap for each segment. If `max_ties` is not 0, a document may be left out once that many earlier
    ones have the same tf and length.
    """
    postings, weights = TermPostings(reader, [name for (name,) in group.variants]), np.array(group.weights)
    size, count = min(int(postings.doc_freqs.sum()), sum(leaf.size for leaf in reader.leaves)) + 1, 0
    union = Union(np.empty(size, np.int64), np.empty(size), np.empty(size))
    cursors = np.empty((len(weights), CURSOR_COLUMNS), np.int64)
    try:
        buffers = _idle_buffers.pop()
    except IndexError:
        buffers = union_buffers()
    for leaf, doc_base, infos, bitmap in zip(reader.leaves, reader.doc_bases, postings.infos, excluded, strict=True):
        checkpoint()
        lengths, codes, *_ = leaf.segment.impacts
        lists = leaf.lists(infos, bitmap)
        count = unite.native(lists, weights, codes, lengths, doc_base, max_ties, cursors, buffers, union, count)
    _idle_buffers.append(buffers)
    return Union(union.doc_ids[:count], union.tfs[:count], union.lengths[:count])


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


def synonym_tables(model: Model, corpus: Corpus, reader: IndexReader) -> Packed[SynonymTables] | None:
    """Return what a kernel needs to work out `fractional_saturations`, or None if the formula cannot be traced."""

    def formula(tf: Any, length: Any) -> tuple[Any, Any]:
        values, is_legal = formulas.limit_saturations(model, model.saturation(np.maximum(tf, 1), length, corpus), False)
        return values * np.minimum(tf, 1), is_legal

    if not (traced := trace(formula, _SAMPLES, [True, True])):
        return None
    tables = []
    for leaf in reader.leaves:
        lengths, codes, impact_tfs, _ = leaf.segment.impacts
        saturations = _low_saturations(model, corpus, lengths)
        bounds = np.maximum.accumulate(saturations.max(axis=1))
        tables.append(SynonymTables(codes, lengths, impact_tfs, traced, saturations, bounds))
    return Packed(SynonymTables, tables)


def _low_saturations(model: Model, corpus: Corpus, lengths: Array) -> Array:
    tfs = np.arange(_TABLE_ROWS).repeat(len(lengths)) / STEPS_PER_TF
    try:
        values = fractional_saturations(model, corpus, tfs, np.tile(lengths.astype(np.float64), _TABLE_ROWS), [])
    except ArgumentError:  # A formula need not hold for a tf and a length that no document has.
        values = np.zeros(0)
    return np.ascontiguousarray(values, np.float64).reshape(-1, len(lengths))
