"""Finding phrases in the forward index of some documents."""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.indexing.forward_index import (
    ForwardIndex,
    count_runs,
    find_term,
    may_have_form,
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
_PREFETCH_DISTANCE, _PREFETCHED_LINES, _CACHE_LINE = 8, 3, 64
# The columns of a term's cursor: its position, the previous equal term or -1, the position of the last word that it
# found and the byte after that, and the first form that it has not passed.
_POSITION, _TWIN, _WORD_POSITION, _WORD_BYTE, _FORM_BYTE = range(5)
CURSOR_COLUMNS = 5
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
def _may_have_term_as_form(forward: ForwardIndex, text: Number, phrase: Phrase) -> Number:
    is_possible = False
    for token in phrase.tokens:
        is_possible |= may_have_form(forward, text, phrase.infos[token, TERM_ID])
    return is_possible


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
    """Return the position of a term's first form from a position on, or else _NO_LIMIT, and where it starts."""
    while at < end:
        form_term, position, _, after = read_form(data, at, end)
        if form_term == term and position >= earliest:
            return position, at
        at = after
    return _NO_LIMIT, at


@inline
def _has_sloppy_phrase(forward: ForwardIndex, text: Number, phrase: Phrase, has_forms: Number, cursors: Array) -> bool:
    """As in Lucene, each term's position less its place in the phrase must be within the slop of every other's.

    A cursor moves only when no match can have it where it is, so each reads the text once. A form has the position of
    its first word.
    """
    end = int64(forward.offsets[text + 1])
    words_end = start_of_forms(forward, text) if has_forms else end
    lowest, has_moved = -len(phrase.tokens), True
    for cursor in cursors[: len(phrase.tokens)]:
        cursor[_POSITION] = cursor[_WORD_POSITION] = -1
        cursor[_WORD_BYTE], cursor[_FORM_BYTE] = forward.offsets[text], words_end
    while has_moved:
        has_moved = False
        for place, token in enumerate(phrase.tokens):
            cursor, term, twin = cursors[place], phrase.infos[token, TERM_ID], cursors[place, _TWIN]
            earliest = max(lowest + place, cursors[twin, _POSITION] + 1 if twin >= 0 else 0)
            if cursor[_POSITION] >= earliest:
                continue
            if cursor[_WORD_POSITION] < earliest:
                at, position = find_term(forward, text, term, cursor[_WORD_BYTE], cursor[_WORD_POSITION], earliest)
                cursor[_WORD_BYTE], cursor[_WORD_POSITION] = at, position if 0 <= at <= words_end else _NO_LIMIT
            position, cursor[_FORM_BYTE] = _next_form(forward.data, cursor[_FORM_BYTE], end, term, earliest)
            position = cursor[_POSITION] = min(position, cursor[_WORD_POSITION])
            if position == _NO_LIMIT:
                return False
            lowest, has_moved = max(lowest, position - place - phrase.slop), True
    return True


@kernel
def mark_phrase(forward: ForwardIndex, phrase: Phrase, doc_ids: U32, buffers: PhraseBuffers, marks: Mut[U16]) -> None:
    """Mark those of some documents that have a phrase within one field."""
    pattern, field_count = buffers.pattern[: _encode(phrase, buffers.pattern)], forward.field_count
    first_column = 0 if phrase.field == EVERY_FIELD else forward.field_columns[phrase.field]
    end_column, last = field_count if phrase.field == EVERY_FIELD else first_column + 1, len(doc_ids) - 1
    ahead = min(len(doc_ids), _PREFETCH_DISTANCE)
    if not len(pattern) or first_column < 0:
        return
    for place in range(len(phrase.tokens) if phrase.slop else 0):
        twin = place - 1
        while twin >= 0 and phrase.tokens[twin] != phrase.tokens[place]:
            twin -= 1
        buffers.cursors[place, _TWIN] = twin
    # Where a text starts is one cache miss, and the text another. Both are fetched ahead, also for the first texts.
    for index in range(-2 * ahead, len(doc_ids)):
        prefetch(forward.offsets, doc_ids[min(index + 2 * ahead, last)] * field_count)
        if index >= -ahead:
            start = forward.offsets[uint64(doc_ids[min(index + ahead, last)] * field_count)]
            for line in range(_PREFETCHED_LINES):
                prefetch(forward.data, start + line * _CACHE_LINE)
        if index < 0:
            continue
        for text in range(doc_ids[index] * field_count + first_column, doc_ids[index] * field_count + end_column):
            is_found = count_runs(forward, text, pattern, 1) > 0
            if not is_found:
                has_forms = _may_have_term_as_form(forward, text, phrase)
                is_found = phrase.slop > 0 and _has_sloppy_phrase(forward, text, phrase, has_forms, buffers.cursors)
                is_found = is_found or (has_forms and _count_with_forms(forward, text, phrase, 1) > 0)
            set_bit(marks, doc_ids[index], is_found)


@kernel
def count_phrase(forward: ForwardIndex, phrase: Phrase, doc_ids: I64, pattern: Mut[U8], tfs: Mut[Matrix[I64]]) -> None:
    """Write how often some documents have an exact phrase, by document and by column of the forward index."""
    size = _encode(phrase, pattern)
    for index in range(len(doc_ids) if size else 0):
        for column in range(forward.field_count):
            text = doc_ids[index] * forward.field_count + column
            if _may_have_term_as_form(forward, text, phrase):
                tfs[index, column] = _count_with_forms(forward, text, phrase, _NO_LIMIT)
            else:
                tfs[index, column] = count_runs(forward, text, pattern[:size], _NO_LIMIT)
