"""Finding phrases in the forward index of some documents."""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.indexing.forward_index import (
    ForwardIndex,
    count_runs,
    read_form,
    read_term_id,
    start_of_forms,
    write_term_id,
)
from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.simd import prefetch
from eliteness.kernels.jit.types import I64, U8, U16, U32, Array, Matrix, Mut, Number, int64, uint64
from eliteness.kernels.postings.dictionary import TERM_ID
from eliteness.kernels.postings.doc_sets import set_bit

EVERY_FIELD = -1
_PREFETCH_DISTANCE = 8
# The columns of a term's cursor: its next byte, the position of the last word read, the previous equal term or -1,
# and the first form that it has not passed.
_BYTE, _POSITION, _TWIN, _FORM_BYTE = range(4)
CURSOR_COLUMNS = 4
_NO_LIMIT = 2**32


class Phrase(NamedTuple):
    tokens: I64
    """The row of each of its terms in `infos`."""
    infos: Matrix[I64]
    field: int
    slop: int


class PhraseBuffers(NamedTuple):
    pattern: Mut[U8]
    cursors: Mut[Matrix[I64]]


@inline
def _encode(phrase: Phrase, pattern: Array) -> Number:
    """Write the phrase as the forward index would. Returns its size, or 0 if the segment lacks one of its terms."""
    size = int64(0)
    for token in phrase.tokens:
        if phrase.infos[token, TERM_ID] < 0:
            return 0
        size = write_term_id(pattern, size, np.uint32(phrase.infos[token, TERM_ID]))
    return size


@inline
def _has_term_as_form(forward: ForwardIndex, text: Number, phrase: Phrase) -> Number:
    at, end = start_of_forms(forward, text), int64(forward.offsets[uint64(text + 1)])
    while at < end:
        term, _, _, at = read_form(forward.data, at, end)
        for token in phrase.tokens:
            if term == phrase.infos[token, TERM_ID]:
                return True
    return False


@inline
def _extent_of_form(data: Array, at: Number, end: Number, term: Number, position: Number) -> tuple[Number, Number]:
    """Return the extent of a term's form at a position, or 0, and where the forms from that position on start."""
    first = at
    while at < end:
        form_term, form_position, extent, at = read_form(data, at, end)
        if form_position < position:
            first = at
        elif form_position > position:
            break
        elif form_term == term:
            return extent, first
    return 0, first


@kernel
def _count_with_forms(forward: ForwardIndex, text: int, phrase: Phrase, limit: int) -> int:
    """Count, up to a limit, where a text has an exact phrase, any of whose terms may be a form of several words."""
    data, words_end, end = forward.data, start_of_forms(forward, text), int64(forward.offsets[text + 1])
    start, first_form, first_position, count = int64(forward.offsets[text]), words_end, int64(0), 0
    while start < words_end and count < limit:
        at, form, position, matched = start, first_form, first_position, 0
        while matched < len(phrase.tokens) and at < words_end:
            wanted = phrase.infos[phrase.tokens[matched], TERM_ID]
            extent, form = _extent_of_form(data, form, end, wanted, position)
            first_form = first_form if matched else form
            term, at = read_term_id(data, at, words_end)
            if not extent and term != wanted:
                break
            for _ in range(extent - 1):
                at = read_term_id(data, min(at, words_end), words_end)[1]
            position, matched = position + max(extent, 1), matched + 1
        count += matched == len(phrase.tokens)
        start, first_position = read_term_id(data, start, words_end)[1], first_position + 1
    return count


@inline
def _next_form(data: Array, at: Number, end: Number, term: Number, earliest: Number) -> tuple[Number, Number]:
    """Return the position of a term's first form from a position on, or else -1, and where that form starts."""
    while at < end:
        form_term, position, _, after = read_form(data, at, end)
        if form_term == term and position >= earliest:
            return position, at
        at = after
    return -1, at


@kernel
def _has_sloppy_phrase(forward: ForwardIndex, text: int, phrase: Phrase, cursors: Mut[Matrix[I64]]) -> bool:
    """As in Lucene, each term's position less its place in the phrase must be within the slop of every other's.

    A cursor moves only when no match can have it where it is, so each reads the text once. A form has the position of
    its first word.
    """
    end, forms_end = start_of_forms(forward, text), int64(forward.offsets[text + 1])
    lowest, has_moved = -len(phrase.tokens), True
    for place in range(len(phrase.tokens)):
        cursors[place, _BYTE], cursors[place, _POSITION], cursors[place, _FORM_BYTE] = forward.offsets[text], -1, end
    while has_moved:
        has_moved = False
        for place, token in enumerate(phrase.tokens):
            at, position, twin = cursors[place, _BYTE], cursors[place, _POSITION], cursors[place, _TWIN]
            earliest, term = max(lowest + place, cursors[twin, _POSITION] + 1 if twin >= 0 else 0), int64(-1)
            if position >= earliest:
                continue
            wanted, form = phrase.infos[token, TERM_ID], cursors[place, _FORM_BYTE]
            form_position, cursors[place, _FORM_BYTE] = _next_form(forward.data, form, forms_end, wanted, earliest)
            while position < earliest or (term != wanted and position != form_position):
                if at >= end:
                    return False
                term, at = read_term_id(forward.data, at, end)
                position += 1
            cursors[place, _BYTE], cursors[place, _POSITION] = at, position
            lowest, has_moved = max(lowest, position - place - phrase.slop), True
    return True


@kernel
def mark_phrase(forward: ForwardIndex, phrase: Phrase, doc_ids: U32, buffers: PhraseBuffers, marks: Mut[U16]) -> None:
    """Mark those of some documents that have a phrase within one field."""
    pattern, field_count = buffers.pattern[: _encode(phrase, buffers.pattern)], forward.field_count
    first_column = 0 if phrase.field == EVERY_FIELD else forward.field_columns[phrase.field]
    end_column, last = field_count if phrase.field == EVERY_FIELD else first_column + 1, len(doc_ids) - 1
    if not len(pattern) or first_column < 0:
        return
    for place in range(len(phrase.tokens) if phrase.slop else 0):
        twin = place - 1
        while twin >= 0 and phrase.tokens[twin] != phrase.tokens[place]:
            twin -= 1
        buffers.cursors[place, _TWIN] = twin
    for index in range(len(doc_ids)):
        # Where a text starts is one cache miss, and the text another.
        prefetch(forward.offsets, doc_ids[min(index + 2 * _PREFETCH_DISTANCE, last)] * field_count)
        prefetch(forward.data, forward.offsets[uint64(doc_ids[min(index + _PREFETCH_DISTANCE, last)] * field_count)])
        for text in range(doc_ids[index] * field_count + first_column, doc_ids[index] * field_count + end_column):
            if (
                count_runs(forward, text, pattern, 1)
                or (_has_term_as_form(forward, text, phrase) and _count_with_forms(forward, text, phrase, 1))
                or (phrase.slop and _has_sloppy_phrase(forward, text, phrase, buffers.cursors))
            ):
                set_bit(marks, doc_ids[index], True)


@kernel
def count_phrase(forward: ForwardIndex, phrase: Phrase, doc_ids: I64, pattern: Mut[U8], tfs: Mut[Matrix[I64]]) -> None:
    """Write how often some documents have an exact phrase, by document and by column of the forward index."""
    size = _encode(phrase, pattern)
    for index in range(len(doc_ids) if size else 0):
        for column in range(forward.field_count):
            text = doc_ids[index] * forward.field_count + column
            if _has_term_as_form(forward, text, phrase):
                tfs[index, column] = _count_with_forms(forward, text, phrase, _NO_LIMIT)
            else:
                tfs[index, column] = count_runs(forward, text, pattern[:size], _NO_LIMIT)
