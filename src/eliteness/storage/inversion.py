"""From the words of a segment's documents to its terms, postings, shapes and word order."""

from concurrent.futures import Executor

import numpy as np

from eliteness.analysis.vocabulary import Vocabulary
from eliteness.kernels import invert, postings
from eliteness.kernels.compiler import Array
from eliteness.strings import Strings, StringTable, bounds_of

# The most that a record takes for a term, and for each of its occurrences (a single in a run of its own).
_WORDS_PER_TERM = postings.HEADER_WORDS
_WORDS_PER_OCCURRENCE = postings.RUN_WORDS + 1
_SEQUENCE_BYTES_PER_TERM = 4
# Norms are summed as integers, so that they do not depend on how the segment numbers its terms.
_NORM_UNIT = 2.0**-32


def invert_documents(
    tokens: Array, bounds: Array, vocabulary: Vocabulary, window: int, keep_order: bool, pool: Executor
) -> tuple[dict[str, Array], int]:
    """The arrays, and the documents' total length. `tokens` holds word numbers, and is overwritten."""
    totals, lengths = np.zeros(len(vocabulary.terms), np.uint32), np.empty(len(bounds) - 1, np.uint32)
    word_terms, is_stop = np.array(vocabulary.word_terms, np.uint32), vocabulary.stop_flags()
    invert.count_terms(tokens, bounds, word_terms, is_stop, totals, lengths)

    # Common terms get low numbers: those are short in the word order, and lie together in every table.
    by_frequency = np.argsort(~totals, kind="stable")
    ranks = np.empty(len(totals), np.uint32)
    ranks[by_frequency] = np.arange(len(totals))
    occurrence_bounds, occurrences = bounds_of(totals[by_frequency]), np.empty(len(tokens), np.uint32)
    sorting = pool.submit(invert.sort_occurrences, tokens, bounds, ranks, occurrence_bounds[:-1].copy(), occurrences)
    terms, _ = StringTable.build(Strings.pack(np.array(list(vocabulary.terms), object)[by_frequency].tolist()))
    arrays = {"term_data": terms.data, "term_bounds": terms.bounds, "term_slots": terms.slots}
    sorting.result()

    sequences = pool.submit(_sequences, tokens, bounds) if keep_order else None
    arrays |= _postings(occurrences, occurrence_bounds, is_stop[by_frequency], lengths, np.diff(bounds), window)
    return arrays | (sequences.result() if sequences else {}), int(lengths.sum())


def _postings(
    occurrences: Array, bounds: Array, is_stop: Array, lengths: Array, word_counts: Array, window: int
) -> dict[str, Array]:
    # A grid has a row for each distinct length, with a cell for each tf that such a document could have.
    distinct_lengths, length_codes = np.unique(lengths, return_inverse=True)
    row_sizes = np.zeros(len(distinct_lengths), np.uint32)
    np.maximum.at(row_sizes, length_codes, word_counts + 1)
    row_starts = bounds_of(row_sizes)
    grid = np.zeros(row_starts[-1], np.int32)
    walk = occurrences, bounds, np.empty((2, len(lengths)), np.int64), row_starts[length_codes]
    squares = (1 + np.log(np.arange(lengths.max() + 1).clip(1))) ** 2 / _NORM_UNIT
    sums = np.zeros(len(lengths), np.int64)
    invert.mark_shapes(*walk, grid, is_stop, squares.round().astype(np.int64), sums)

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


def _sequences(tokens: Array, bounds: Array) -> dict[str, Array]:
    data, data_bounds = np.empty(_SEQUENCE_BYTES_PER_TERM * len(tokens), np.uint8), np.empty(len(bounds), np.uint32)
    invert.write_sequences(tokens, bounds, data, data_bounds)
    data.resize(data_bounds[-1], refcheck=False)
    return {"sequences": data, "sequence_bounds": data_bounds}
