"""Choosing the passage of each text: the one with the most of the query."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, kernel, subroutine
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import U32, Address, Array, Number, int64, uint64
from eliteness.kernels.snippets.parts import ARRAY_HEADER_BYTES, write_array_header, write_parts
from eliteness.kernels.snippets.structs import (
    COUNT,
    FIRST,
    IS_CODE,
    LAST,
    RANK,
    SIZE,
    Buffers,
    Terms,
    Texts,
)

PASSAGE_BYTES, _BYTES_BEFORE_MATCH = 240, 40
# The passage is chosen by the matches of the highest of these ranks that a text has.
_UNMARKED, _ADDED, _TYPED, _IN_PHRASE = range(4)
_LINE_FEED = ord("\n")


class _Scanned(NamedTuple):
    data: Array
    rows: Array
    spans: Array
    """Each word's start and end in `data`. A stop word that is meant lies past its end, and stands for the next."""
    offsets: Array
    """Each text's first word, and then the number of words."""


@inline
def _span(texts: _Scanned, word: Number) -> tuple[Number, Number]:
    word = uint64(int64(word) + (texts.spans[word, 0] >= len(texts.data)))
    return int64(texts.spans[word, 0]), int64(texts.spans[word, 1])


@subroutine
def _first_word_from(texts: _Scanned, low: Number, high: Number, offset: Number) -> Number:
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if _span(texts, middle)[0] < offset else (low, middle)
    return low


@inline
def _best_start(starts: Array, term_ids: Array, rows: Array, default: Number) -> Number:
    """Return the start of the match that starts the first passage with the most distinct terms, then matches."""
    best, best_coverage, distinct, end = default, int64(0), int64(0), int64(0)
    for first in range(len(starts)):
        while end < len(starts) and starts[end] < int64(starts[first]) + PASSAGE_BYTES - _BYTES_BEFORE_MATCH:
            distinct += rows[term_ids[end], COUNT] == 0
            rows[term_ids[end], COUNT] += 1
            end += 1
        if (distinct << 32) + end - first > best_coverage:
            best, best_coverage = int64(starts[first]), (distinct << 32) + end - first
        rows[term_ids[first], COUNT] -= 1
        distinct -= rows[term_ids[first], COUNT] == 0
    return best


@inline
def _start_of_line(data: Array, low: Number, start: Number, first_match: Number) -> Number:
    """Move the start of a passage of code to that of a line, unless the first match is far into its own."""
    line_start = first_match
    while line_start > low and data[line_start - 1] != _LINE_FEED:
        line_start -= 1
    if start == low or first_match - line_start >= PASSAGE_BYTES // 2:
        return start
    while start < line_start and data[start - 1] != _LINE_FEED:
        start += 1
    return min(start, line_start)


@inline
def _passage(texts: _Scanned, text: Number, low: Number, first_match: Number) -> tuple[Number, Number]:
    """Return a range that starts at a word shortly before its first match, and ends with a whole word."""
    first_word, end_word = int64(texts.offsets[text]), int64(texts.offsets[text + 1])
    start, high = low, low + texts.rows[text, SIZE]
    earliest = min(first_match - _BYTES_BEFORE_MATCH, high - PASSAGE_BYTES)
    if earliest > low:
        word = _first_word_from(texts, first_word, end_word, earliest)
        start = min(first_match, _span(texts, word)[0]) if word < end_word else first_match
    if texts.rows[text, IS_CODE]:
        start = _start_of_line(texts.data, low, start, first_match)
    if high <= start + PASSAGE_BYTES:
        return start, high
    end, last = start, _first_word_from(texts, first_word, end_word, start + PASSAGE_BYTES)
    for word in range(max(last - 2, first_word), last):
        end = max(end, _span(texts, word)[1])
    return start, end


@inline
def _add_match(edges: Array, count: Number, start: Number, end: Number) -> Number:
    """Append a match's edges, or merge it with the last if the two touch, as words do in names and some scripts."""
    if count > 1 and start <= edges[count - 1]:
        edges[count - 1] = max(int64(edges[count - 1]), end)
        return count
    edges[count], edges[count + 1] = start, end
    return count + 2


@kernel
def write_snippets(
    address: Address, texts: Texts, word_ids: U32, terms: Terms, sought: U32, typed: int, has_phrase: bool
) -> int:
    """Write an array of each text's parts to the output of the `Buffers`, and return its size.

    `word_ids` are those of the candidates. `sought` has the query's term ids, of which the first `typed` were typed.
    """
    buffers = unpack(Buffers, address, 0)
    candidates, scratch, output = buffers.candidates, buffers.scratch, buffers.output
    has_own_spans = buffers.has_tokenizer or buffers.has_forms or buffers.rules.is_code
    spans = buffers.forms.spans if has_own_spans else buffers.words.spans
    scanned = _Scanned(texts.data, texts.rows, spans, buffers.words.offsets)
    for index in range(len(sought) - 1, -1, -1):
        terms.rows[sought[index], RANK] = _TYPED if index < typed else _ADDED
    starts, term_ids, at, last = scratch, scratch[len(word_ids) :], int64(ARRAY_HEADER_BYTES), int64(0)
    write_array_header(output, int64(0), len(texts.rows))
    for text in range(len(texts.rows)):
        row, low = texts.rows[text], int64(buffers.text_offsets[text])
        first, count, best_rank = last, int64(0), int64(_ADDED)
        while last < len(word_ids) and candidates[last] < scanned.offsets[text + 1]:
            word, term, last = candidates[last], terms.word_terms[word_ids[last]], last + 1
            rank = int64(_IN_PHRASE) if has_phrase and buffers.in_phrase[word] else int64(terms.rows[term, RANK])
            if rank >= best_rank:
                count, best_rank = count * (rank == best_rank), rank
                starts[count], term_ids[count] = _span(scanned, word)[0], term
                count += row[FIRST] <= starts[count] - low < row[LAST]
        start, end = _passage(scanned, text, low, _best_start(starts[:count], term_ids[:count], terms.rows, low))

        edges, count = scratch, int64(1)
        for candidate in range(first, last):
            match_start, match_end = _span(scanned, candidates[candidate])
            if start <= match_start < end and terms.rows[terms.word_terms[word_ids[candidate]], RANK] != _UNMARKED:
                count = _add_match(edges, count, match_start, min(match_end, end))
        edges[0], edges[count] = start, end
        at = write_parts(texts, text, low, edges[: count + 1], output, at)
    for term in sought:
        terms.rows[term, RANK] = _UNMARKED
    return at  # type: ignore[no-any-return]
