"""Reading a verified segment back into the forms from which segments are built."""

import numpy as np

from eliteness.kernels.compiler import Array, Number, int64, kernel, reads, uint64, writes
from eliteness.kernels.counting import RECORDS, is_kept, list_singles, open_record
from eliteness.kernels.machine import prefetch
from eliteness.kernels.postings import MAX_WINDOW, RECORD_START, read_run, read_shape, run_words, singles_words
from eliteness.kernels.strings import AHEAD


@kernel(
    *RECORDS, reads(np.uint32), reads(np.uint32), reads(np.uint32), writes(np.uint16),
    writes(np.int64), writes(np.uint32), writes(np.uint32),
)  # fmt: skip
def spread_postings(
    postings: Array, window: Number, left_out: Array, entries: Array,
    repeat_tfs: Array, new_terms: Array, new_documents: Array, spare: Array,
    cursors: Array, highest_tfs: Array, occurrences: Array,
) -> bool:  # fmt: skip
    """List each kept posting's new document tf times, from its new term's cursor on. With no room, only count.

    Returns False if a document is both a single and a repeat.
    """
    for term in range(len(entries)):
        runs, at = open_record(postings, entries[term, RECORD_START])
        cursor = cursors[new_terms[term]] if runs else 0
        for run in range(runs):
            number, singles, repeats = read_run(postings[entries[term, RECORD_START] :], run)
            listed, rest = (
                list_singles(postings[at:], singles, window, spare),
                postings[at + singles_words(singles, window) :],
            )
            spare[listed] = MAX_WINDOW
            single = int64(0)
            for repeat in range(repeats + 1):
                following = int64(rest[repeat]) if repeat < repeats else MAX_WINDOW
                while spare[uint64(single)] < following:
                    document = uint64(number * window + spare[uint64(single)])
                    single += 1
                    if is_kept(left_out, document):
                        if len(occurrences):
                            occurrences[uint64(cursor)] = new_documents[document]
                        cursor += 1
                if repeat < repeats and is_kept(left_out, number * window + following):
                    if spare[uint64(single)] == following:
                        return False
                    tf = repeat_tfs[read_shape(rest[repeats:], repeat, repeats, len(repeat_tfs))]
                    new_document = new_documents[uint64(number * window + following)]
                    highest_tfs[new_document] = max(highest_tfs[new_document], tf)
                    for place in range(cursor, min(cursor + tf, len(occurrences))):
                        occurrences[uint64(place)] = new_document
                    cursor += tf
            at += run_words(singles, repeats, window, len(repeat_tfs))
        if runs:
            cursors[new_terms[term]] = cursor
    return True


@kernel(reads(np.uint8), reads(np.uint32), reads(np.int64), reads(np.uint32), writes(np.uint32), writes(np.uint32))
def read_sequences(data: Array, bounds: Array, texts: Array, new_terms: Array, tokens: Array, counts: Array) -> Number:
    """The chosen texts' terms, renumbered, and how many each has. A text of -1 is empty. Returns the total."""
    written = int64(0)
    for place, text in enumerate(texts):
        prefetch(data, bounds[texts[min(place + AHEAD, len(texts) - 1)]])
        first, term, shift = written, uint64(0), uint64(0)
        for byte in data[bounds[text] : bounds[text + 1] if text >= 0 else 0]:
            term |= uint64(byte & 0x7F) << (shift & uint64(31))
            tokens[uint64(written)] = new_terms[min(term, uint64(len(new_terms) - 1))]
            goes_on = uint64(byte >> 7)
            written, term, shift = written + 1 - int64(goes_on), term * goes_on, (shift + uint64(7)) * goes_on
        counts[place] = written - first
    return written
