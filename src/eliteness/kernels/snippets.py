"""Choosing the passage of each of some texts to show for a query, and writing it with its matches marked."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, kernel, subroutine
from eliteness.kernels.jit.types import I64, U8, U32, Array, Bools, Matrix, Mut, Number, int64, uint64
from eliteness.kernels.text.tokenize import read_character

PASSAGE_BYTES, _BYTES_BEFORE_MATCH, _MAX_PART_CHARACTERS = 240, 40, 300
# The columns of a text. Only the matches from FIRST up to LAST, in bytes from its start, may choose its passage.
SIZE, IS_CODE, HAS_TEXT_BEFORE, HAS_TEXT_AFTER, FIRST, LAST, TEXT_COLUMNS = range(7)
# The passage is chosen by the matches of the highest of these ranks that a text has.
_UNMARKED, _ADDED, _TYPED, _IN_PHRASE = range(4)
# The columns of a term.
_RANK, _COUNT, TERM_COLUMNS = range(3)
_EVERY_BIT, _CASE_BIT, _SMALL_A, _SMALL_Y = -1, 0x20, ord("a"), ord("y")

# These start MessagePack's values.
_ARRAY, _PAIR, _STRING, _FALSE = 0xDD, 0x92, 0xDA, 0xC2
_ARRAY_HEADER_BYTES, STRING_HEADER_BYTES = 5, 3
BYTES_PER_PART = 16
"""A part takes no more than this beyond its text. An array's header takes less."""
_SPACE, _LINE_FEED = b" \n"
_ELLIPSIS, _OTHER_SPACES = tuple("…".encode()), (0x85, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)


class Texts(NamedTuple):
    data: bytes
    """The texts, one after the other."""
    rows: Matrix[I64]
    spans: Matrix[U32]
    """Each word's start and end in `data`. A stop word that is meant lies past its end, and stands for the next."""
    offsets: U32
    """Each text's first word, and then the number of words."""


class Candidates(NamedTuple):
    """The words that may match, in order."""

    words: U32
    word_ids: U32
    """The id of each in the word cache."""
    in_phrase: Bools
    """By word of the texts. It is empty if the query has no phrase."""


class Terms(NamedTuple):
    word_terms: U32
    """By word id: its term id."""
    rows: Mut[Matrix[U32]]
    """By term id. It is all zeros between calls."""


@inline
def _is_letter(byte: Number) -> Number:
    return uint64((int64(byte) | _CASE_BIT) - _SMALL_A) < 26


@inline
def _bit(first: Number, second: Number) -> Number:
    """Return one of 63 bits for two characters, whatever their case."""
    return int64(1) << ((int64(first) | _CASE_BIT) * 37 + (int64(second) | _CASE_BIT)) % 63


@kernel
def list_candidates(text: U8, spans: Matrix[U32], terms: bytes, words: Mut[U32], found: Mut[Matrix[U32]]) -> int:
    """Write the indexes and the spans of the words that start as one of some terms does, or of all if there are none.

    Each term ends in a zero byte. See `Analyzer.keeps_initials` for what a word and its term have in common.
    """
    # These are sets of bits. A lone initial is that of a term that has no second letter to compare.
    initials = pairs = lone_initials = int64(0 if len(terms) else _EVERY_BIT)
    for at in range(len(terms) - 1):
        if not at or terms[at - 1] <= _SPACE:  # A stop word's term starts with a space.
            initial = _bit(terms[at], int64(0)) if terms[at] < 0x80 else _EVERY_BIT  # Any letter may take an accent.
            initials, pairs = initials | initial, pairs | _bit(terms[at], terms[at + 1])
            lone_initials |= initial if _SPACE < terms[at] < 0x80 and not _is_letter(terms[at + 1]) else 0
    count = int64(0)
    for word in range(len(spans)):
        start = uint64(spans[word, 0])
        first, second = text[start], text[start + uint64(1)]
        may_pair = (not _is_letter(second)) | (second | _CASE_BIT == _SMALL_Y) | (pairs & _bit(first, second) != 0)
        words[uint64(count)], found[uint64(count), 0], found[uint64(count), 1] = word, start, spans[word, 1]
        count += (first >= 0x80) | ((initials if may_pair else lone_initials) & _bit(first, int64(0)) != 0)
    return count  # type: ignore[no-any-return]


@inline
def _span(texts: Texts, word: Number) -> tuple[Number, Number]:
    word = uint64(int64(word) + (texts.spans[word, 0] > len(texts.data)))
    return int64(texts.spans[word, 0]), int64(texts.spans[word, 1])


@subroutine
def _first_word_from(texts: Texts, low: Number, high: Number, offset: Number) -> Number:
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
            distinct += rows[term_ids[end], _COUNT] == 0
            rows[term_ids[end], _COUNT] += 1
            end += 1
        if (distinct << 32) + end - first > best_coverage:
            best, best_coverage = int64(starts[first]), (distinct << 32) + end - first
        rows[term_ids[first], _COUNT] -= 1
        distinct -= rows[term_ids[first], _COUNT] == 0
    return best


@inline
def _start_of_line(data: bytes, low: Number, start: Number, first_match: Number) -> Number:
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
def _passage(texts: Texts, text: Number, low: Number, first_match: Number) -> tuple[Number, Number]:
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
def _is_space(code_point: Number) -> Number:
    """This is `str.isspace`."""
    code = int64(code_point)
    return 0x09 <= code <= 0x0D or 0x1C <= code <= _SPACE or 0x2000 <= code <= 0x200A or code in _OTHER_SPACES


@inline
def _write_number(output: Array, at: Number, size: Number, number: Number) -> None:
    for index in range(size):
        output[at + index] = number >> 8 * (size - 1 - index) & 0xFF


@inline
def _write_ellipsis(output: Array, at: Number) -> Number:
    for byte in _ELLIPSIS:
        output[at], at = byte, at + 1
    return at


@inline
def _close_part(output: Array, at: Number, end: Number, is_match: Number) -> Number:
    """Make a part at `at` of the text that was written after its header, and return where the next goes."""
    output[at], output[at + 1], output[end] = _PAIR, _STRING, _FALSE + is_match
    _write_number(output, at + 2, int64(2), end - at - 1 - STRING_HEADER_BYTES)
    return end + 1


@subroutine
def _write_text(data: bytes, low: Number, high: Number, is_code: Number, output: Array, at: Number) -> Number:
    """Copy a part's text, with its white space collapsed unless it is code, and return where it ends."""
    characters, follows_space, collapses = int64(0), False, is_code == 0
    while low < high:
        byte, after = data[uint64(low)], low + 1
        is_space = collapses & (byte == _SPACE)
        if not _SPACE <= byte < 0x80:
            code_point, after = read_character(data, low)  # type: ignore[arg-type]
            is_space = collapses and _is_space(code_point)
            byte = _SPACE if is_space else byte
        is_kept = not (is_space & follows_space)
        characters += is_kept
        if characters > _MAX_PART_CHARACTERS:
            return _write_ellipsis(output, at)
        output[uint64(at)], at, follows_space = byte, at + is_kept, is_space
        if after > low + 1 and not is_space:
            for following in range(low + 1, after):
                output[uint64(at)], at = data[uint64(following)], at + 1
        low = after
    return at


@inline
def _stripped(data: bytes, low: Number, high: Number, left: Number, right: Number) -> tuple[Number, Number]:
    while left and low < high:
        code_point, after = read_character(data, low)  # type: ignore[arg-type]
        if not _is_space(code_point):
            break
        low = after
    while right and low < high:
        last = high - 1
        while last > low and data[last] >> 6 == 2:
            last -= 1
        if not _is_space(read_character(data, last)[0]):  # type: ignore[arg-type]
            break
        high = last
    return low, high


@inline
def _write_snippet(texts: Texts, text: Number, low: Number, edges: Array, output: Array, at: Number) -> Number:
    """Write the parts between some edges, of which every second one is a match."""
    row, header, count, start, end = texts.rows[text], at, int64(0), int64(edges[0]), int64(edges[-1])
    at, gap = at + _ARRAY_HEADER_BYTES, 1 + STRING_HEADER_BYTES
    if start > low or row[HAS_TEXT_BEFORE]:
        written = _write_ellipsis(output, at + gap)
        output[written] = _LINE_FEED if row[IS_CODE] else _SPACE
        at, count = _close_part(output, at, written + 1, int64(0)), count + 1
    for part in range(len(edges) - 1):
        first, last = int64(edges[part]), int64(edges[part + 1])
        first, last = _stripped(texts.data, first, last, first == start and not row[IS_CODE], last == end)
        if first < last:
            written = _write_text(texts.data, first, last, row[IS_CODE], output, at + gap)
            at, count = _close_part(output, at, written, part & 1), count + 1
    if end < low + row[SIZE] or row[HAS_TEXT_AFTER]:
        output[at + gap] = _SPACE
        at, count = _close_part(output, at, _write_ellipsis(output, at + gap + 1), int64(0)), count + 1
    output[header] = _ARRAY
    _write_number(output, header + 1, int64(4), count)
    return at


@inline
def _term_and_rank(candidates: Candidates, terms: Terms, candidate: Number) -> tuple[Number, Number]:
    term = terms.word_terms[candidates.word_ids[uint64(candidate)]]
    is_in_phrase = len(candidates.in_phrase) and candidates.in_phrase[candidates.words[uint64(candidate)]]
    return term, int64(_IN_PHRASE) if is_in_phrase else int64(terms.rows[term, _RANK])


@kernel
def write_snippets(
    texts: Texts, candidates: Candidates, terms: Terms, sought: U32, typed: int, scratch: Mut[U32], output: Mut[U8]
) -> int:
    """Write a MessagePack array that has each text's `(text, is_match)` parts, and return its size.

    `sought` has the query's term ids, of which the first `typed` were typed. `scratch` has two numbers for each
    candidate, and two more.
    """
    for index in range(len(sought) - 1, -1, -1):
        terms.rows[sought[index], _RANK] = _TYPED if index < typed else _ADDED
    starts, term_ids = scratch[: len(scratch) // 2], scratch[len(scratch) // 2 :]
    output[0], at, low, last = _ARRAY, int64(_ARRAY_HEADER_BYTES), int64(0), int64(0)
    _write_number(output, int64(1), int64(4), len(texts.rows))
    for text in range(len(texts.rows)):
        row, first, count, best_rank = texts.rows[text], last, int64(0), int64(_ADDED)
        while last < len(candidates.words) and candidates.words[last] < texts.offsets[text + 1]:
            term, rank = _term_and_rank(candidates, terms, last)
            if rank >= best_rank:
                count, best_rank = count * (rank == best_rank), rank
                starts[count], term_ids[count] = _span(texts, candidates.words[last])[0], term
                count += row[FIRST] <= starts[count] - low < row[LAST]
            last += 1
        start, end = _passage(texts, text, low, _best_start(starts[:count], term_ids[:count], terms.rows, low))

        edges, count = scratch, int64(1)
        edges[0] = start
        for candidate in range(first, last):
            if terms.rows[terms.word_terms[candidates.word_ids[candidate]], _RANK] == _UNMARKED:
                continue
            match_start, match_end = _span(texts, candidates.words[candidate])
            if not start <= match_start < end:
                continue
            if count > 1 and match_start <= edges[count - 1]:  # Words overlap in names, and in some scripts.
                edges[count - 1] = max(int64(edges[count - 1]), min(match_end, end))
            else:
                edges[count], edges[count + 1], count = match_start, min(match_end, end), count + 2
        edges[count] = end
        at, low = _write_snippet(texts, text, low, edges[: count + 1], output, at), low + row[SIZE]
    for term in sought:
        terms.rows[term, _RANK] = _UNMARKED
    return at  # type: ignore[no-any-return]
