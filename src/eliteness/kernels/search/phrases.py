"""Finding phrases in the forward index of some documents."""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.indexing.forward_index import ForwardIndex, count_runs, find_term, write_term_id
from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.simd import prefetch
from eliteness.kernels.jit.types import I64, U8, U16, U32, Array, Matrix, Mut, Number, int64, uint64
from eliteness.kernels.postings.dictionary import TERM_ID
from eliteness.kernels.postings.doc_sets import set_bit

EVERY_FIELD = -1
_PREFETCH_DISTANCE, _CACHE_LINE = 8, 64
# The columns of a term's cursor: its next byte, the position of the last word read, and the previous equal term or -1.
_BYTE, _POSITION, _TWIN = range(3)
CURSOR_COLUMNS = 3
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


@kernel
def _has_sloppy_phrase(forward: ForwardIndex, text: int, phrase: Phrase, cursors: Mut[Matrix[I64]]) -> bool:
    """As in Lucene, each term's position less its place in the phrase must be within the slop of every other's.

    A cursor moves only when no match can have it where it is, so each reads the text once.
    """
    lowest, has_moved = -len(phrase.tokens), True
    for place in range(len(phrase.tokens)):
        cursors[place, _BYTE], cursors[place, _POSITION] = forward.offsets[text], -1
    while has_moved:
        has_moved = False
        for place, token in enumerate(phrase.tokens):
            at, position, twin = cursors[place, _BYTE], cursors[place, _POSITION], cursors[place, _TWIN]
            earliest = max(lowest + place, cursors[twin, _POSITION] + 1 if twin >= 0 else 0)
            if position >= earliest:
                continue
            at, position = find_term(forward, text, phrase.infos[token, TERM_ID], at, position, earliest)
            if position < 0:
                return False
            cursors[place, _BYTE], cursors[place, _POSITION] = at, position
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
            prefetch(forward.data, start)
            prefetch(forward.data, start + _CACHE_LINE)
        if index < 0:
            continue
        for text in range(doc_ids[index] * field_count + first_column, doc_ids[index] * field_count + end_column):
            if phrase.slop:
                set_bit(marks, doc_ids[index], _has_sloppy_phrase(forward, text, phrase, buffers.cursors))
            else:
                set_bit(marks, doc_ids[index], count_runs(forward, text, pattern, 1))


@kernel
def count_phrase(forward: ForwardIndex, phrase: Phrase, doc_ids: I64, pattern: Mut[U8], tfs: Mut[Matrix[I64]]) -> None:
    """Write how often some documents have an exact phrase, by document and by column of the forward index."""
    size = _encode(phrase, pattern)
    for index in range(len(doc_ids) if size else 0):
        for column in range(forward.field_count):
            text = doc_ids[index] * forward.field_count + column
            tfs[index, column] = count_runs(forward, text, pattern[:size], _NO_LIMIT)
