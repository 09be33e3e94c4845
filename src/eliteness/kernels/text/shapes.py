"""The shape of a query with operators: its text, with one byte in place of each ordinary word.

That byte is WORD, plus twice the index of the word's term among the query's, plus 1 for a stop word.
"""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.types import I64, U8, U32, Matrix, Mut, Number, int64, uint64
from eliteness.kernels.text.forms import may_be_meant
from eliteness.kernels.text.query_analysis import BATCH_TERMS, STOP_BYTE, QueryAnalysis, spans_of
from eliteness.kernels.text.strings import PADDING, Interner, append, intern

WORD, MAX_TERMS = 0x80, 64
NO_SHAPE, SHAPES_FULL = -1, -2
_SPACE, _QUOTE, _OPENING, _CLOSING, _PLUS, _MINUS = b' "()+-'
_LOWER_CASE, _CAPITALS, _DIGITS = tuple(b"az"), tuple(b"AZ"), tuple(b"09")


class Shapes(NamedTuple):
    """The shapes that have been seen, and the buffers in which one is looked up."""

    known: Interner
    size: Mut[I64]
    text: Mut[U8]
    span: Mut[Matrix[U32]]
    id: Mut[U32]


@inline
def _is_within(byte: Number, bounds: tuple[int, ...]) -> Number:
    return bounds[0] <= byte <= bounds[1]


@inline
def _is_ordinary(text: bytes, start: Number, end: Number) -> bool:
    """Return whether a word stands alone, and has no symbol and no capital but its first of several letters."""
    if start and text[start - 1] not in (_SPACE, _QUOTE, _OPENING, _PLUS, _MINUS):
        return False
    if end < len(text) and text[end] not in (_SPACE, _QUOTE, _CLOSING):
        return False
    for byte in text[start + (end - start > 1 and _is_within(text[start], _CAPITALS)) : end]:
        if byte < WORD and not _is_within(byte, _LOWER_CASE) and not _is_within(byte, _DIGITS):
            return False
    return True


@inline
def _index_of_term(analysis: QueryAnalysis, term: Number) -> Number:
    """Return a cached term's index among the query's, to which it is added if it is new."""
    count, (data, offsets), cached = analysis.sizes[BATCH_TERMS], analysis.terms, analysis.cached_terms
    for index in range(count):
        if analysis.term_ids[index] == term:
            return index
    name = cached.data[cached.offsets[term] : cached.offsets[term + 1] - 1]
    analysis.term_ids[count], offsets[count + 1] = term, append(data, int64(offsets[count]), name)
    analysis.sizes[BATCH_TERMS] += 1
    return count


@kernel
def find_shape(analysis: QueryAnalysis, text: bytes, first_byte: int, shapes: Shapes) -> int:
    """List the terms of a query whose words have been looked up, and return the id of its shape, or why it has none.

    The shape starts with `first_byte`, which keeps different options apart.
    """
    shape, spans, word_count = shapes.text, spans_of(analysis), int64(analysis.words.offsets[1])
    if len(text) + 1 + PADDING > len(shape) or word_count > MAX_TERMS:
        return NO_SHAPE
    shape[0], analysis.sizes[BATCH_TERMS], size, at = first_byte, 0, 1, int64(0)
    for word in range(word_count + 1):
        start, end = (int64(spans[word, 0]), int64(spans[word, 1])) if word < word_count else (len(text), len(text))
        # Words overlap in scripts without spaces, and in names that have parts.
        if start < at or (word < word_count and analysis.forms.extents[word]):
            return NO_SHAPE
        is_ordinary = word < word_count and _is_ordinary(text, start, end)
        for byte in text[at : start if is_ordinary else end]:
            if byte >= WORD:
                return NO_SHAPE
            shape[uint64(size)], size = byte, size + 1
        if is_ordinary:
            term = int64(analysis.word_terms[analysis.word_ids[word]])
            is_stop = analysis.cached_terms.data[analysis.cached_terms.offsets[term]] == STOP_BYTE
            if is_stop and analysis.has_forms and may_be_meant(analysis.texts.data, analysis.rules.classes, start, end):
                return NO_SHAPE
            shape[uint64(size)], size = WORD + 2 * _index_of_term(analysis, term) + is_stop, size + 1
        at = end
    shapes.span[0, 1] = size
    done, shapes.size[0] = intern(shapes.known, shapes.size[0], shape, shapes.span, shapes.id)
    return int64(shapes.id[0]) if done else SHAPES_FULL
