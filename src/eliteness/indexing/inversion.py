"""Inversion, which turns the tokens of a segment's documents into its terms, postings, impacts and forward index."""

from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array, distinct, offsets_of
from eliteness.analysis.vocabulary import Vocabulary
from eliteness.kernels.indexing import forward_index, invert
from eliteness.kernels.indexing.forward_index import Forms
from eliteness.kernels.indexing.invert import ImpactGrid, Occurrences, PostingsBuffer
from eliteness.kernels.postings.layout import max_words
from eliteness.storage.segment import field_term
from eliteness.strings import Strings, StringTable


class Inverted(NamedTuple):
    """The occurrences of each term in some documents. A build and a merge both make a segment from this."""

    terms: Strings
    plain_terms: int
    """The number of ordinary terms. The terms after these each stand for a word in one field."""
    occurrences: Array
    """For each term in turn, the doc id of each of its occurrences."""
    offsets: Array
    lengths: Array
    max_tfs: Array
    """For each document, an upper bound on its tfs."""
    fields: Array
    field_lengths: Array
    """The lengths, with a row for each document and a column for each of `fields`."""


class Tokens(NamedTuple):
    """The words of documents that each have one text for each field."""

    word_ids: Array
    offsets: Array
    forms: Forms
    fields: Array

    @property
    def doc_offsets(self) -> Array:
        return self.offsets[:: len(self.fields)].copy()


class TermCounts(NamedTuple):
    """A vocabulary's terms under their ids in the segment, which go by frequency."""

    terms: Strings
    totals: Array
    word_terms: Array
    """By word id: the id of its term."""
    text_lengths: Array
    """By text: its number of words, less its stop words and forms."""


def count_terms(tokens: Tokens, vocabulary: Vocabulary) -> TermCounts:
    word_ids, offsets, forms, _ = tokens
    word_terms, is_stop = vocabulary.word_terms, vocabulary.stop_flags()
    word_totals, text_lengths = np.zeros(len(word_terms), np.uint32), np.empty(len(offsets) - 1, np.uint32)
    invert.count_words(word_ids, offsets, is_stop_word := is_stop[word_terms], word_totals, text_lengths)
    counted_forms = forms.indexes[~is_stop_word[word_ids[forms.indexes]]]
    text_lengths -= np.diff(counted_forms.searchsorted(offsets)).astype(np.uint32)
    totals = np.bincount(word_terms, word_totals).astype(np.uint32)
    order, ranks = frequency_order(totals)
    terms = vocabulary.terms.strings.select(order.astype(np.uint32))
    return TermCounts(terms, totals[order], ranks[word_terms], text_lengths)


def invert_documents(tokens: Tokens, counts: TermCounts) -> Inverted:
    (word_ids, offsets, _, fields), (terms, totals, word_terms, text_lengths) = tokens, counts
    # Both tables are by document and field. A length is at least 1 for any token.
    token_counts, content_counts = np.diff(offsets).reshape(-1, len(fields)), text_lengths.reshape(-1, len(fields))
    field_lengths, doc_offsets = np.maximum(content_counts, token_counts > 0), tokens.doc_offsets
    lengths = np.maximum(content_counts.sum(axis=1, dtype=np.uint32), token_counts.any(axis=1))
    occurrences, term_count = _sort(word_ids, doc_offsets, word_terms, totals), terms.size
    if len(fields) > 1:
        # A document's longest field has no postings, since its tfs are what the other, minor, fields leave.
        minor_counts = token_counts * (np.arange(len(fields)) != field_lengths.argmax(axis=1)[:, None])
        columns = np.repeat(np.tile(np.arange(len(fields)), len(token_counts)), minor_counts.ravel())
        # Each distinct pair of a field and a term becomes a new term.
        pairs = columns * term_count + word_terms[word_ids[np.repeat(minor_counts.ravel() > 0, token_counts.ravel())]]
        used, minor_tokens, minor_totals = np.unique(pairs, return_inverse=True, return_counts=True)
        columns, term_ids = np.divmod(used, term_count)
        field_terms = list(map(field_term, fields[columns].tolist(), terms.take(term_ids.astype(np.uint32))))
        terms = Strings.concatenate([terms, Strings.pack(field_terms)])
        minor_offsets, identity = offsets_of(minor_counts.sum(axis=1)), np.arange(len(used), dtype=np.uint32)
        minor_occurrences = _sort(minor_tokens.astype(np.uint32), minor_offsets, identity, minor_totals)
        occurrences, totals = np.concatenate([occurrences, minor_occurrences]), np.concatenate([totals, minor_totals])
    by_document = lengths, np.diff(doc_offsets), fields, field_lengths
    return Inverted(terms, term_count, occurrences, offsets_of(totals), *by_document)


def frequency_order(totals: Array) -> tuple[Array, Array]:
    """Order terms by falling total, and return the old term id for each new one, and the new for each old.

    Common terms get low ids, which are short in the forward index and lie together in every table.
    """
    order, ranks = np.argsort(~totals, kind="stable"), np.empty(len(totals), np.uint32)
    ranks[order] = np.arange(len(totals))
    return order, ranks


def _sort(tokens: Array, offsets: Array, term_map: Array, totals: Array) -> Array:
    """Return the doc ids of the tokens, grouped by term."""
    occurrences = np.empty(len(tokens), np.uint32)
    invert.sort_occurrences(tokens, offsets, term_map, offsets_of(totals), occurrences)
    return occurrences


def term_arrays(inverted: Inverted) -> dict[str, Array]:
    terms = StringTable.build(inverted.terms)
    arrays = {"term_data": terms.data, "term_bounds": terms.offsets, "term_slots": terms.slots}
    arrays["fields"] = inverted.fields.astype(np.uint8)
    if len(inverted.fields) > 1:
        lengths = inverted.field_lengths.ravel()
        arrays["field_lengths"] = lengths.astype(np.min_scalar_type(lengths.max()))
    return arrays


def posting_arrays(inverted: Inverted, window_size: int) -> dict[str, Array]:
    """Return the postings, and the impacts and lengths that they refer to."""
    occurrences, doc_count = Occurrences(inverted.occurrences, inverted.offsets), len(inverted.lengths)
    distinct_lengths = distinct(inverted.lengths)
    length_codes = distinct_lengths.searchsorted(inverted.lengths)
    # The grid has a row for each distinct length and a cell for each tf. The first pass marks the pairs that occur.
    row_sizes = np.zeros(len(distinct_lengths), np.uint32)
    np.maximum.at(row_sizes, length_codes, inverted.max_tfs + 1)
    row_starts = offsets_of(row_sizes)
    grid = ImpactGrid(np.zeros(row_starts[-1], np.int32), row_starts[length_codes])
    buffer = PostingsBuffer(*np.empty((2, doc_count), np.int64))
    invert.mark_impacts(occurrences, grid, buffer)

    cells = np.flatnonzero(grid.cells)
    rows = row_starts.searchsorted(cells, "right") - 1
    tfs = cells - row_starts[rows]
    # Impacts are in order of tf, so that a term's highest impact tells how high its counts go.
    impacts = np.argsort(tfs, kind="stable")
    grid.cells[cells[impacts]] = np.arange(len(impacts))

    postings = np.zeros(max_words(len(inverted.offsets), len(inverted.occurrences)), np.uint16)
    list_offsets = np.empty(len(inverted.offsets), np.uint32)
    invert.write_postings(occurrences, grid, buffer, window_size, len(impacts), postings, list_offsets)
    postings.resize(list_offsets[-1], refcheck=False)
    return {
        "record_bounds": list_offsets,
        "lengths": distinct_lengths,
        # More distinct lengths than 16 bits can number would take 2**31 words, far more than a segment has.
        "length_codes": length_codes.astype(np.uint16),
        "repeat_tfs": tfs[impacts].astype(np.uint32),
        "repeat_lengths": distinct_lengths[rows[impacts]],
        "postings": postings,
    }


def forward_index_arrays(tokens: Tokens, word_terms: Array) -> dict[str, Array]:
    word_ids, token_offsets, forms, _ = tokens
    size = forward_index.MAX_BYTES_PER_TERM * len(word_ids) + forward_index.MAX_BYTES_PER_LINK * len(forms.indexes)
    data, offsets = np.empty(size + forward_index.PADDING, np.uint8), np.empty(len(token_offsets), np.uint32)
    forward_index.write_texts_and_forms(word_ids, token_offsets, word_terms, forms, data, offsets)
    return trimmed_forward_index(data, offsets)


def trimmed_forward_index(data: Array, offsets: Array) -> dict[str, Array]:
    data.resize(offsets[-1] + forward_index.PADDING, refcheck=False)
    data[-forward_index.PADDING :] = 0
    return {"sequences": data, "sequence_bounds": offsets}
