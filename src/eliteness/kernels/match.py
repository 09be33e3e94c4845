"""The documents that have a query's required words and phrases, and lack its excluded ones.

A query's first step lists the documents that have any of its terms. Each later step keeps some of them.
"""

import numpy as np

from eliteness.kernels.compiler import Array, Number, helper, int64, kernel, reads, routine, scalar, uint64, writes
from eliteness.kernels.counting import RECORDS, is_kept, list_singles, open_record
from eliteness.kernels.invert import write_number
from eliteness.kernels.keys import copy
from eliteness.kernels.lists import search
from eliteness.kernels.machine import LANES, lanes_equal, prefetch, trailing_zeros
from eliteness.kernels.postings import (
    MAX_WINDOW,
    RECORD_START,
    WORD_BITS,
    has_bit,
    is_bitmap,
    read_run,
    run_words,
    singles_words,
)

# Columns of a step. Its tokens are places among the batch's terms.
TEST, IS_WANTED, FIELD, FIRST_TOKEN, END_TOKEN = range(5)
# The first is answered by the postings, and the others by the word order.
ANY_TERM, PHRASE, ANY_IN_FIELD = range(3)
EVERY_FIELD = -1
# The word order is compared this many bytes at a time, so it is followed by that many more.
BYTE_LANES = LANES
_AHEAD, _WORDS_PER_LINE = 8, 32
# A list is searched for each candidate if it is this many times longer than they are, and else marked whole.
_SEARCH_COST = 6


@helper
def _set_bit(bitmap: Array, at: Number, is_set: Number) -> None:
    bitmap[uint64(at) >> uint64(4)] |= uint64(is_set) << (uint64(at) & uint64(15))


@helper
def _first_from(documents: Array, document: Number) -> Number:
    found = int64(search(documents, document))
    return found + (documents[found] < document)


@routine
def _mark_list(offsets: Array, first: Number, candidates: Array, marks: Array) -> None:
    if not len(candidates) or len(candidates) * _SEARCH_COST >= len(offsets):
        for posting in range(len(offsets)):
            _set_bit(marks, first + offsets[posting], True)
    else:
        for document in candidates:
            _set_bit(marks, document, offsets[search(offsets, document - first)] == document - first)


@helper
def _mark_term(
    postings: Array, window: Number, shape_count: Number, start: Number, candidates: Array, marks: Array
) -> None:
    """Mark the candidates that have the term, and perhaps others that do. With no candidates, mark all that do."""
    runs, at = open_record(postings, start)
    for run in range(runs):
        number, singles, repeats = read_run(postings[start:], run)
        first, middle, own = number * window, at + singles_words(singles, window), candidates
        at_next = at + run_words(singles, repeats, window, shape_count)
        for line in range(_AHEAD):
            prefetch(postings, at_next + line * _WORDS_PER_LINE)
        if len(candidates):
            own = candidates[_first_from(candidates, first) : _first_from(candidates, first + window)]
        if len(own) or not len(candidates):
            if is_bitmap(singles, window):
                bitmap, target = postings[at:middle], marks[first // WORD_BITS :]
                if 0 < len(own) < LANES:
                    for document in own:
                        _set_bit(marks, document, has_bit(bitmap, document - first))
                else:
                    for word in range(len(bitmap)):
                        target[word] |= bitmap[word]
            else:
                _mark_list(postings[at:middle], first, own, marks)
            _mark_list(postings[middle : middle + repeats], first, own, marks)
        at = at_next


@helper
def _list_marked(marks: Array, left_out: Array, documents: Array) -> Number:
    """Clears the marks too."""
    count, as_bytes = int64(0), marks.view(np.uint8)
    for block in range(0, len(as_bytes), LANES):
        filled = np.uint32(~lanes_equal(as_bytes, block, np.uint8(0)))
        while filled:
            at = uint64(block + trailing_zeros(uint64(filled)))
            bits, as_bytes[at] = uint64(as_bytes[at]), 0
            filled = np.uint32(filled & filled - 1)
            while bits:
                documents[uint64(count)] = document = int64(at) * 8 + trailing_zeros(bits)
                count += is_kept(left_out, document)
                bits &= bits - uint64(1)
    return count


@routine
def _list_term(
    postings: Array, window: Number, left_out: Array, shape_count: Number, start: Number, spare: Array, documents: Array
) -> Number:
    """What marking one term and listing the marks would give, but sooner: its two lists, merged without branches."""
    runs, at = open_record(postings, start)
    count = int64(0)
    for run in range(runs):
        number, singles, repeats = read_run(postings[start:], run)
        listed = list_singles(postings[at:], singles, window, spare)
        rest = postings[at + singles_words(singles, window) :]
        copy(rest[:repeats], spare[listed + 1 :])
        spare[listed] = spare[listed + repeats + 1] = MAX_WINDOW
        single, repeat = uint64(0), uint64(listed + 1)
        for _ in range(listed + repeats):
            of_single, of_repeat = spare[single], spare[repeat]
            documents[uint64(count)] = document = number * window + min(of_single, of_repeat)
            single, repeat = single + uint64(of_single < of_repeat), repeat + uint64(of_single >= of_repeat)
            count += is_kept(left_out, document) and of_single != of_repeat
        at += run_words(singles, repeats, window, shape_count)
    return count


@helper
def _holds(data: Array, start: Number, end: Number, pattern: Array) -> Number:
    """Whether the bytes have the pattern at the start of a number. Only where its two ends match is it compared."""
    last = len(pattern) - 1
    for block in range(start, end - last, BYTE_LANES):
        places = lanes_equal(data, block, pattern[0]) & lanes_equal(data, block + last, pattern[last])
        while places:
            at, same = block + trailing_zeros(places), 1
            places &= places - uint64(1)
            if at + last < end and (at == start or data[uint64(at - 1)] < 0x80):
                while same < last and data[uint64(at + same)] == pattern[uint64(same)]:
                    same += 1
                if same >= last:
                    return True
    return False


@routine
def _mark_phrase(
    data: Array, bounds: Array, fields: Number, columns: tuple[Number, Number],
    terms: Array, tokens: Array, candidates: Array, pattern: Array, marks: Array,
) -> None:  # fmt: skip
    size = int64(0)
    for token in tokens:
        if terms[token] < 0:
            return
        size = write_number(pattern, size, np.uint32(terms[token]))
    for place in range(len(candidates)):
        # Where a text starts is one cache miss, and the text another.
        prefetch(bounds, candidates[min(place + 2 * _AHEAD, len(candidates) - 1)] * fields)
        prefetch(data, bounds[uint64(candidates[min(place + _AHEAD, len(candidates) - 1)] * fields)])
        for column in range(*columns):
            text = uint64(candidates[place] * fields + column)
            if _holds(data, int64(bounds[text]), int64(bounds[text + uint64(1)]), pattern[:size]):
                _set_bit(marks, candidates[place], True)


@kernel(
    *RECORDS, scalar(np.int64), reads(np.uint8), reads(np.uint32), scalar(np.int64), reads(np.int64), reads(np.int32),
    reads(np.int64), reads(np.int64, 2), reads(np.int64),
    writes(np.uint8), writes(np.uint16), writes(np.uint32), writes(np.uint16, 2),
    writes(np.uint32), writes(np.int64, 2),
)  # fmt: skip
def match_segment(
    postings: Array, window: Number, left_out: Array, entries: Array,
    shape_count: Number, sequences: Array, sequence_bounds: Array, fields: Number, columns: Array, terms: Array,
    tokens: Array, steps: Array, step_bounds: Array,
    pattern: Array, spare: Array, listed: Array, bitmaps: Array, documents: Array, spans: Array,
) -> None:  # fmt: skip
    """List each query's documents, and where they are. `documents` and `listed` have room for one more.

    The first of the two bitmaps serves first steps, and is all zeros before and after. In the second, only the
    candidates' bits mean anything.
    """
    written = int64(0)
    for query in range(len(spans)):
        own, count, last_required = documents[written:], int64(0), int64(-1)
        for number in range(step_bounds[query], step_bounds[query + 1]):
            step = steps[number]
            own_tokens, candidates = tokens[step[FIRST_TOKEN] : step[END_TOKEN]], own[:count]
            if len(own_tokens) == 1 and step[TEST] == ANY_TERM and step[IS_WANTED]:
                if own_tokens[0] == last_required:  # A phrase has the word twice.
                    continue
                last_required = own_tokens[0]
            if count == 0 and len(own_tokens) == 1:
                start = entries[own_tokens[0], RECORD_START]
                count = _list_term(postings, window, left_out, shape_count, start, spare, own)
                if count == 0:
                    break
                continue
            marks = bitmaps[int64(count > 0)]
            for document in candidates:
                marks[document >> 4] = 0
            if step[TEST] == ANY_TERM:
                for token in own_tokens:
                    _mark_term(postings, window, shape_count, entries[token, RECORD_START], candidates, marks)
            elif step[FIELD] == EVERY_FIELD or columns[step[FIELD]] >= 0:
                column = columns[step[FIELD]]
                searched = (int64(0), fields) if step[FIELD] == EVERY_FIELD else (column, column + 1)
                length = len(own_tokens) if step[TEST] == PHRASE else 1
                for first in range(0, len(own_tokens), length):
                    phrase, read = own_tokens[first : first + length], candidates
                    if length < len(own_tokens):  # Of a prefix's many terms, each is in few of the candidates.
                        start = entries[phrase[0], RECORD_START]
                        read = listed[: _list_term(postings, window, left_out, shape_count, start, spare, listed)]
                    _mark_phrase(sequences, sequence_bounds, fields, searched, terms, phrase, read, pattern, marks)
            count = int64(0) if count else _list_marked(marks, left_out, own)
            for document in candidates:
                own[uint64(count)] = document
                count += has_bit(marks, document) == step[IS_WANTED]
            if not count:
                break
        spans[query, 0], spans[query, 1] = written, written + count
        written += count
