"""From each document's terms in order to each term's documents."""

import numpy as np

from eliteness.kernels.compiler import Array, Number, helper, int64, kernel, reads, scalar, uint64, writes
from eliteness.kernels.machine import prefetch
from eliteness.kernels.postings import write_record
from eliteness.kernels.strings import AHEAD


@kernel(writes(np.uint32), reads(np.uint32), reads(np.uint32), reads(np.bool_), writes(np.uint32), writes(np.uint32))
def count_terms(tokens: Array, bounds: Array, word_terms: Array, is_stop: Array, totals: Array, lengths: Array) -> None:
    """Turn words into terms, total each term's occurrences, and count each text less its stop words."""
    for document in range(len(lengths)):
        words = tokens[bounds[document] : bounds[document + 1]]
        length = len(words)
        for position in range(len(words)):
            term = words[position] = word_terms[words[position]]
            totals[term] += 1
            length -= is_stop[term]
        lengths[document] = length


@kernel(writes(np.uint32), reads(np.uint32), reads(np.uint32), writes(np.uint32), writes(np.uint32))
def sort_occurrences(tokens: Array, bounds: Array, ranks: Array, cursors: Array, occurrences: Array) -> None:
    """Renumber terms by `ranks`, and list the document of every occurrence from its term's cursor on."""
    for position in range(len(tokens)):
        tokens[position] = ranks[tokens[position]]
    last = len(tokens) - 1
    for document in range(len(bounds) - 1):
        for position in range(int64(bounds[document]), int64(bounds[document + 1])):
            prefetch(occurrences, cursors[tokens[uint64(min(position + AHEAD, last))]])
            term = tokens[uint64(position)]
            occurrences[cursors[term]] = document
            cursors[term] += 1


@helper
def _tally(occurrences: Array, documents: Array, counts: Array) -> Number:
    """Collapse one term's occurrences into documents and counts. Returns how many documents."""
    posting, previous, count = -1, -1, 0
    for document in occurrences:
        is_new = document != previous
        posting += is_new
        count = 1 if is_new else count + 1
        documents[uint64(posting)], counts[uint64(posting)] = document, count
        previous = document
    return posting + 1


_OCCURRENCES = (reads(np.uint32), reads(np.uint32), writes(np.int64, 2), reads(np.uint32))


@kernel(*_OCCURRENCES, writes(np.int32), reads(np.bool_), reads(np.int64), writes(np.int64))
def mark_shapes(
    occurrences: Array, bounds: Array, scratch: Array, rows: Array, grid: Array,
    is_in_norm: Array, squares: Array, sums: Array,
) -> None:  # fmt: skip
    """Set `grid[rows[document] + tf]` for every posting, and add `squares[tf]` to the document's sum.

    Documents of one length share a row.
    """
    documents, counts = scratch[0], scratch[1]
    for term in range(len(bounds) - 1):
        for posting in range(_tally(occurrences[bounds[term] : bounds[term + 1]], documents, counts)):
            document, count = uint64(documents[posting]), uint64(counts[posting])
            grid[rows[document] + count] = 1
            if is_in_norm[term]:
                sums[document] += squares[count]


@kernel(*_OCCURRENCES, reads(np.int32), scalar(np.int64), scalar(np.int64), writes(np.uint16), writes(np.uint32))
def write_records(
    occurrences: Array, bounds: Array, scratch: Array, rows: Array, grid: Array,
    window: Number, shape_count: Number, postings: Array, record_bounds: Array,
) -> None:  # fmt: skip
    """Write every term's record. The grid now holds shape numbers, and -1 where tf is 1."""
    documents, shapes = scratch[0], scratch[1]
    at = record_bounds[0] = 0
    for term in range(len(bounds) - 1):
        count = _tally(occurrences[bounds[term] : bounds[term + 1]], documents, shapes)
        for posting in range(count):
            shapes[posting] = grid[uint64(rows[uint64(documents[posting])] + shapes[posting])]
        at += write_record(postings[at:], documents[:count], shapes[:count], window, shape_count)
        record_bounds[term + 1] = at


@helper
def write_number(data: Array, at: Number, term: Number) -> Number:
    """As LEB128, in at most four bytes. Returns where the next one goes."""
    # All four bytes are written and the unwanted ones overwritten, since a branch would be a coin toss.
    second, third, fourth = term >= 1 << 7, term >= 1 << 14, term >= 1 << 21
    data[uint64(at)] = term & 0x7F | second << 7
    data[uint64(at + 1)] = term >> 7 & 0x7F | third << 7
    data[uint64(at + 2)] = term >> 14 & 0x7F | fourth << 7
    data[uint64(at + 3)] = term >> 21
    return at + 1 + second + third + fourth


@kernel(reads(np.uint32), reads(np.uint32), writes(np.uint8), writes(np.uint32))
def write_sequences(tokens: Array, bounds: Array, data: Array, data_bounds: Array) -> None:
    """Each text's terms in order."""
    at = data_bounds[0] = 0
    for document in range(len(bounds) - 1):
        for term in tokens[bounds[document] : bounds[document + 1]]:
            at = write_number(data, at, term)
        data_bounds[document + 1] = at
