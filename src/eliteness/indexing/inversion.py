"""From the words of a segment's documents to its terms, postings, shapes and word order."""

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array, offsets_of
from eliteness.analysis.vocabulary import Vocabulary
from eliteness.kernels import invert, postings
from eliteness.kernels.match import BYTE_LANES
from eliteness.storage.segment import field_term
from eliteness.strings import Strings, StringTable

# The most that a record takes for a term, and for each of its occurrences (a single in a run of its own).
_WORDS_PER_TERM = postings.HEADER_WORDS
_WORDS_PER_OCCURRENCE = postings.RUN_WORDS + 1
_SEQUENCE_BYTES_PER_TERM = 4
# Norms are summed as integers, so that they do not depend on how the segment numbers its terms.
_NORM_UNIT = 2.0**-32


class Inverted(NamedTuple):
    """Some documents, term by term. A build and a merge both lead here."""

    terms: Strings
    plain_terms: int
    """The others come after these, and stand for a term in one field."""
    occurrences: Array
    """For each term in turn, the document of each of its occurrences."""
    bounds: Array
    is_in_norm: Array
    lengths: Array
    highest_tfs: Array
    """By document: no tf is above this."""
    fields: Array
    field_lengths: Array
    """By document and field."""


def invert_documents(tokens: Array, bounds: Array, fields: Array, vocabulary: Vocabulary, pool: Executor) -> Inverted:
    """Each document has a text for each field. `tokens` holds word numbers, and is left with term numbers."""
    counted: Array
    totals, counted = np.zeros(vocabulary.terms.count, np.uint32), np.empty(len(bounds) - 1, np.uint32)
    word_terms, is_stop = vocabulary.word_terms, vocabulary.stop_flags()
    invert.count_terms(tokens, bounds, word_terms, is_stop, totals, counted)
    words, counted = np.diff(bounds).reshape(-1, len(fields)), counted.reshape(-1, len(fields))
    field_lengths, document_bounds = np.maximum(counted, words > 0), bounds[:: len(fields)].copy()
    lengths = np.maximum(counted.sum(axis=1, dtype=np.uint32), words.any(axis=1))

    by_frequency, ranks = frequency_order(totals)
    sorting = pool.submit(_sort, tokens, document_bounds, ranks, totals[by_frequency])
    names = vocabulary.terms.strings.select(by_frequency.astype(np.uint32))
    occurrences, totals, is_in_norm = sorting.result(), totals[by_frequency], ~is_stop[by_frequency]
    if len(fields) > 1:
        # A document's longest field has no postings of its own: its counts are what the others leave.
        minor_words = words * (np.arange(len(fields)) != field_lengths.argmax(axis=1)[:, None])
        columns = np.repeat(np.tile(np.arange(len(fields)), len(words)), minor_words.ravel())
        keys = columns * len(ranks) + tokens[np.repeat(minor_words.ravel() > 0, words.ravel())]
        distinct, minor_tokens, minor_totals = np.unique(keys, return_inverse=True, return_counts=True)
        columns, parents = np.divmod(distinct, len(ranks))
        in_fields = list(map(field_term, fields[columns].tolist(), names.take(parents.astype(np.uint32))))
        names = Strings.concatenate([names, Strings.pack(in_fields)])
        minor_bounds, as_they_are = offsets_of(minor_words.sum(axis=1)), np.arange(len(distinct), dtype=np.uint32)
        minor = _sort(minor_tokens.astype(np.uint32), minor_bounds, as_they_are, minor_totals)
        occurrences, totals = np.concatenate([occurrences, minor]), np.concatenate([totals, minor_totals])
        is_in_norm = np.concatenate([is_in_norm, np.zeros(len(distinct), np.bool_)])
    by_term = occurrences, offsets_of(totals), is_in_norm
    return Inverted(names, len(ranks), *by_term, lengths, np.diff(document_bounds), fields, field_lengths)


def frequency_order(totals: Array) -> tuple[Array, Array]:
    """Common terms get low numbers: those are short in the word order, and lie together in every table.

    Returns the old number for each new one, and the new for each old.
    """
    order, ranks = np.argsort(~totals, kind="stable"), np.empty(len(totals), np.uint32)
    ranks[order] = np.arange(len(totals))
    return order, ranks


def _sort(tokens: Array, bounds: Array, ranks: Array, totals: Array) -> Array:
    occurrences = np.empty(len(tokens), np.uint32)
    invert.sort_occurrences(tokens, bounds, ranks, offsets_of(totals), occurrences)
    return occurrences


def term_arrays(inverted: Inverted) -> dict[str, Array]:
    terms = StringTable.build(inverted.terms)
    arrays = {"term_data": terms.data, "term_bounds": terms.bounds, "term_slots": terms.slots}
    arrays["fields"] = inverted.fields.astype(np.uint8)
    if len(inverted.fields) > 1:
        arrays["field_lengths"] = inverted.field_lengths.ravel().astype(
            np.min_scalar_type(inverted.field_lengths.max())
        )
    return arrays


def posting_arrays(inverted: Inverted, window: int) -> dict[str, Array]:
    # A grid has a row for each distinct length, with a cell for each tf that such a document could have.
    occurrences, bounds, lengths = inverted.occurrences, inverted.bounds, inverted.lengths
    distinct_lengths, length_codes = np.unique(lengths, return_inverse=True)
    row_sizes = np.zeros(len(distinct_lengths), np.uint32)
    np.maximum.at(row_sizes, length_codes, inverted.highest_tfs + 1)
    row_starts = offsets_of(row_sizes)
    grid = np.zeros(row_starts[-1], np.int32)
    walk = occurrences, bounds, np.empty((2, len(lengths)), np.int64), row_starts[length_codes]
    squares = (1 + np.log(np.maximum(np.arange(row_sizes.max()), 1))) ** 2 / _NORM_UNIT
    sums = np.zeros(len(lengths), np.int64)
    invert.mark_shapes(*walk, grid, inverted.is_in_norm, squares.round().astype(np.int64), sums)

    cells = np.flatnonzero(grid)
    rows = row_starts.searchsorted(cells, "right") - 1
    tfs = cells - row_starts[rows]
    # Numbered by tf, so that a term's highest shape tells how high its counts go.
    repeats = np.flatnonzero(tfs > 1)
    repeats = repeats[np.argsort(tfs[repeats], kind="stable")]
    grid[cells] = -1
    grid[cells[repeats]] = np.arange(len(repeats))

    records = np.zeros(_WORDS_PER_TERM * len(bounds) + _WORDS_PER_OCCURRENCE * len(occurrences), np.uint16)
    record_bounds = np.empty(len(bounds), np.uint32)
    invert.write_records(*walk, grid, window, len(repeats), records, record_bounds)
    records.resize(record_bounds[-1], refcheck=False)
    return {
        "record_bounds": record_bounds,
        "lengths": distinct_lengths,
        # More distinct lengths than 16 bits can number would take 2**31 words, far more than a segment has.
        "length_codes": length_codes.astype(np.uint16),
        "repeat_tfs": tfs[repeats].astype(np.uint32),
        "repeat_lengths": distinct_lengths[rows[repeats]],
        "norms": np.sqrt(np.maximum(sums * _NORM_UNIT, 1)).astype(np.float32),
        "postings": records,
    }


def sequence_arrays(tokens: Array, bounds: Array) -> dict[str, Array]:
    data = np.empty(_SEQUENCE_BYTES_PER_TERM * len(tokens) + BYTE_LANES, np.uint8)
    data_bounds = np.empty(len(bounds), np.uint32)
    invert.write_sequences(tokens, bounds, data, data_bounds)
    data.resize(data_bounds[-1] + BYTE_LANES, refcheck=False)
    data[-BYTE_LANES:] = 0
    return {"sequences": data, "sequence_bounds": data_bounds}
