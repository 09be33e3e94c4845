"""Finding the forms of words, which are the terms that a text has besides one for each position.

A compound is words that punctuation or capitals join, as in Node.js or getUser. Its parts take the positions, and its
whole is a form that extends over them. A form that extends over one word is that word with a symbol or an ending, as
in C++, v1 or don't, or a stop word that is meant, as in vitamin A.
"""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, kernel, subroutine
from eliteness.kernels.jit.simd import load_64
from eliteness.kernels.jit.types import I64, U8, U32, Array, Matrix, Mut, Number, int64, uint64
from eliteness.kernels.text import tokenize
from eliteness.kernels.text.strings import HashedStrings, has_string, load_up_to_8
from eliteness.kernels.text.tokenize import (
    CAPITAL,
    DIGIT,
    HIGH_BITS,
    LETTER,
    LOWER_CASE,
    SEPARATOR,
    SUPERSCRIPT,
    Words,
    bytes_within,
    emit,
    read_character,
    starts_part,
)

MAX_PARTS = 32
# Outside code, a longer run of letters is encoded data, whose capitals mean nothing.
MAX_NAME_BYTES = 64
COMPOUND_WEIGHT = 0.5
"""In a query, a compound's whole and its parts share the weight, since they say one thing twice."""
MEANT_MARK = "."
"""This follows a stop word that is meant."""
# A text has at most two words for each byte. A copy of each stop word that is meant, with its mark, follows the text.
WORDS_PER_BYTE, TEXT_PER_BYTE = 2, 3

# How two parts are joined, from the tightest to the loosest. Each level has its own form, so os.getCwd has two.
_BY_CASE, _BY_UNDERSCORE, _BY_POINT, _BY_GROUPING, _BY_DOT, _BY_HYPHEN, _APART = range(7)
# The columns of a part. The last two are the span of the form that it has alone, or zeros.
_START, _END, _JOIN_TO_NEXT, _FORM_START, _FORM_END = range(5)
PART_COLUMNS = 5

_SPACE, _LINE_FEED, _HYPHEN, _UNDERSCORE, _PLUS, _HASH, _DOT, _AT = b" \n-_+#.@"
_MEANT_BYTE = ord(MEANT_MARK)
_CAPITALS = ord("A"), ord("Z")
_PREFIXES, _BEFORE_PREFIX, _AFTER_PHRASE = tuple(b".#@$"), tuple(b"\0\t\n\r \"'(/[`"), tuple(b"\0!),.:;?")
_POSSESSIVE, _VERSION, _CASE_BIT = ord("s"), ord("v"), 0x20
_ENDINGS = tuple(int.from_bytes(ending, "little") for ending in (b"s", b"t", b"d", b"m", b"ll", b"re", b"ve"))
_HAS_LOWER_CASE, _HAS_CAPITAL = 1, 2


class FormRules(NamedTuple):
    classes: U8
    is_code: bool
    stop_words: HashedStrings
    """In each case in which they may be written."""


class FormBuffers(NamedTuple):
    spans: Mut[Matrix[U32]]
    """The words and their forms. A form comes before its first part, and before any shorter form that starts there."""
    extents: Mut[U8]
    """For each span, the number of parts that it is a form of, or 0 if it is no form."""
    parts: Mut[Matrix[I64]]
    """MAX_PARTS rows, for the compound that is being read."""


class _Text(NamedTuple):
    """One text among others, as it was written."""

    data: Array
    start: Number
    end: Number
    words: Array
    """The spans of its words."""


@inline
def _class_at(text: _Text, classes: Array, at: Number) -> Number:
    return int64(classes[read_character(text.data, at)[0]]) if at < text.end else int64(SEPARATOR)


@inline
def _byte_at(text: _Text, at: Number) -> Number:
    return int64(text.data[at]) if text.start <= at < text.end else int64(0)


@inline
def _is_lower_ascii(eight: Number) -> Number:
    return not bytes_within(eight, *_CAPITALS) | eight & HIGH_BITS


@inline
def _is_plain(text: _Text, classes: Array, start: Number, end: Number) -> Number:
    """Return whether a word is sure to have no form and no parts. Most words are settled here."""
    data, at = text.data, start + 1
    before, after, second = data[uint64(max(start - 1, 0))], data[uint64(end)], data[uint64(end + 1)]
    joins_nothing = (classes[after] > tokenize.UNDERSCORE) & (classes[second] < LETTER) & (second < 0x80)
    is_plain = ((classes[after] == SEPARATOR) | joins_nothing) & (after < 0x80)
    is_plain &= (before != _DOT) & (before != _AT) & (classes[before] != tokenize.SYMBOL)
    is_plain &= (at < end) | (after == _SPACE) & (end < text.end) & (classes[data[uint64(start)]] != CAPITAL)
    while end - at > 16:
        is_plain &= _is_lower_ascii(load_64(data, at))
        at += 8
    # Two reads cover nearly every word, so that no branch depends on its length.
    middle = min(at + 8, end)
    is_plain &= _is_lower_ascii(load_up_to_8(data, at, middle - at))
    return is_plain & _is_lower_ascii(load_up_to_8(data, middle, end - middle))


@inline
def _cases(text: _Text, classes: Array, word: Number) -> Number:
    """Return which cases the letters of a word have, if the text has that word."""
    cases = int64(0)
    if 0 <= word < len(text.words):
        at = int64(text.words[word, 0])
        while at < text.words[word, 1] and not cases & _HAS_LOWER_CASE:
            code_point, at = read_character(text.data, at)
            kind = classes[code_point]
            cases |= _HAS_LOWER_CASE * (kind == LOWER_CASE) | _HAS_CAPITAL * (kind == CAPITAL)
    return cases


@inline
def _is_within_sentence(gap: Array) -> bool:
    """Return whether what lies between two words is a hyphen, or white space with no empty line."""
    line_breaks = 0
    for byte in gap:
        if byte > _SPACE and not (byte == _HYPHEN and len(gap) == 1):
            return False
        line_breaks += byte == _LINE_FEED
    return line_breaks < 2


@subroutine
def _is_meant(text: _Text, rules: FormRules, word: Number) -> Number:
    """Return whether a word is a stop word that is written as a name: IT support, vitamin A, or vitamin a."""
    start, end = int64(text.words[word, 0]), int64(text.words[word, 1])
    cases, is_letter = _cases(text, rules.classes, word), read_character(text.data, start)[1] == end
    if not (cases == _HAS_CAPITAL or (cases and is_letter)) or not has_string(rules.stop_words, text.data, start, end):
        return False
    if is_letter:
        if not word or not _is_within_sentence(text.data[text.words[word - 1, 1] : start]):
            return False  # It may start a sentence.
        if _byte_at(text, end) in _AFTER_PHRASE:
            return True  # No article or preposition ends a phrase.
    neighbours = _cases(text, rules.classes, word - 1) | _cases(text, rules.classes, word + 1)
    return cases == _HAS_CAPITAL and neighbours != _HAS_CAPITAL


@inline
def may_be_meant(data: Array, classes: Array, start: Number, end: Number) -> Number:
    """Return whether a stop word in a query with operators could be meant within its own clause."""
    first, after = read_character(data, start)
    if classes[first] == CAPITAL:
        return after == end or classes[read_character(data, after)[0]] != LOWER_CASE
    return after == end and not (data[end] == _SPACE and classes[read_character(data, end + 1)[0]] == LOWER_CASE)


@inline
def _starts_name_part(text: _Text, rules: FormRules, previous: Number, at: Number, end: Number) -> Number:
    """Return whether a part starts at a capital, as in getUser and HTTPServer, but not in URLs, IPv6 or H2O."""
    if previous == LOWER_CASE or (rules.is_code and starts_part(text.data, at, end)):
        return True
    for _ in range(2):
        at = read_character(text.data, at)[1]
        if at >= end or _class_at(text, rules.classes, at) != LOWER_CASE:
            return False
    return True


@inline
def _add_part(parts: Array, size: Number, start: Number, end: Number) -> Number:
    parts[size, _START], parts[size, _END], parts[size, _JOIN_TO_NEXT] = start, end, _BY_CASE
    parts[size, _FORM_START] = parts[size, _FORM_END] = 0
    return size + 1


@inline
def _add_parts(text: _Text, rules: FormRules, word: Number, parts: Array, size: Number) -> tuple[Number, Number]:
    """Split a word at its capitals and superscripts. Returns the new number of parts, and its last letter's class."""
    start, end = int64(text.words[word, 0]), int64(text.words[word, 1])
    code_point, at = read_character(text.data, start)
    previous, splits = rules.classes[code_point], rules.is_code or end - start <= MAX_NAME_BYTES
    while at < end:
        code_point, after = read_character(text.data, at)
        kind = rules.classes[code_point]
        if kind != tokenize.MARK:
            is_edge = (kind == SUPERSCRIPT) != (previous == SUPERSCRIPT)
            is_edge = is_edge or (kind == CAPITAL and _starts_name_part(text, rules, previous, at, end))
            if is_edge and splits and size + 1 < MAX_PARTS:
                size, start = _add_part(parts, size, start, at), at
            previous = kind
        at = after
    return _add_part(parts, size, start, end), int64(previous)


@inline
def _joiner(text: _Text, classes: Array, word: Number) -> Number:
    """Return the class of all that lies between a word and the next, if that is one character or some underscores."""
    if word + 1 == len(text.words) or text.words[word, 1] >= text.words[word + 1, 0]:
        return int64(SEPARATOR)
    code_point, at = read_character(text.data, int64(text.words[word, 1]))
    start = int64(text.words[word + 1, 0])
    while code_point == _UNDERSCORE and at < start and text.data[at] == _UNDERSCORE:
        at += 1
    return int64(classes[code_point]) if at == start and _class_at(text, classes, at) >= LETTER else int64(SEPARATOR)


@inline
def _ending(text: _Text, word: Number) -> Number:
    """Return the letters of a word as a number if they are an English ending, such as the ll of we'll, or else 0."""
    start, size = int64(text.words[word, 0]), int64(text.words[word, 1]) - int64(text.words[word, 0])
    letters = int64(text.data[start] | _CASE_BIT) | (int64(text.data[start + 1] | _CASE_BIT) << 8 if size > 1 else 0)
    return letters if size <= 2 and letters in _ENDINGS else 0


@inline
def _join(text: _Text, rules: FormRules, word: Number, joiner: Number, last: Number) -> Number:
    """Return how a word is joined to the next. `last` is the class of its last letter."""
    if joiner == SEPARATOR:
        return _APART
    following = _class_at(text, rules.classes, int64(text.words[word + 1, 0]))
    if last == DIGIT and following == DIGIT and (joiner == tokenize.DOT or joiner == tokenize.GROUPING):
        return _BY_POINT if joiner == tokenize.DOT else _BY_GROUPING
    if joiner == tokenize.UNDERSCORE:
        return _BY_UNDERSCORE
    if joiner == tokenize.APOSTROPHE:  # The article of l'homme is no part of the word.
        return _APART if has_string(rules.stop_words, text.data, text.words[word, 0], text.words[word, 1]) else _BY_DOT
    if joiner == tokenize.DOT:
        return _BY_DOT
    if joiner == tokenize.SLASH:  # TCP/IP is a name, but and/or and a path are not.
        return _BY_HYPHEN if min(last, following) >= CAPITAL and max(last, following) <= DIGIT else _APART
    return _BY_HYPHEN if joiner == tokenize.HYPHEN else _APART


@inline
def _with_symbols(text: _Text, classes: Array, start: Number, end: Number) -> tuple[Number, Number]:
    """Widen the span of a word by the symbols that belong to it, as in C++, C#, .NET, @name and __init__."""
    if _class_at(text, classes, start) >= DIGIT:
        return start, end
    before, after, second_after = _byte_at(text, start - 1), _byte_at(text, end), _byte_at(text, end + 1)
    if before == after == second_after == _UNDERSCORE and _byte_at(text, start - 2) == _UNDERSCORE:
        return start - 2, end + 2
    if after == second_after == _PLUS:
        end += 2
    elif after in (_PLUS, _HASH) and _class_at(text, classes, end + 1) < LETTER:
        end += 1
    return start - (before in _PREFIXES and _byte_at(text, start - 2) in _BEFORE_PREFIX), end


@inline
def _is_version(text: _Text, rules: FormRules, start: Number) -> Number:
    """Return whether a number starts with a v, as v1.2 does. Its first part is then the 1."""
    return text.data[start] | _CASE_BIT == _VERSION and _class_at(text, rules.classes, start + 1) == DIGIT


@subroutine
def _read_compound(
    text: _Text, rules: FormRules, word: Number, parts: Array, copy: Array, copy_size: Number
) -> tuple[Number, Number, Number]:
    """Fill `parts` from a word and those that are joined to it. Returns their number, the next word and `copy_size`."""
    size, join = int64(0), int64(_APART)
    while True:
        first_part, previous_join, start, end = size, join, int64(text.words[word, 0]), int64(text.words[word, 1])
        size, last = _add_parts(text, rules, word, parts, size)
        joiner = _joiner(text, rules.classes, word)
        ending = _ending(text, word + 1) if joiner == tokenize.APOSTROPHE else 0
        join = int64(_APART if ending or size == MAX_PARTS else _join(text, rules, word, joiner, last))
        part, loosest = parts[size - 1], min(previous_join, join) if size == first_part + 1 else _BY_CASE
        part[_JOIN_TO_NEXT] = join
        form_start, form_end = _with_symbols(text, rules.classes, start, end)
        if ending and ending != _POSSESSIVE:
            part[_FORM_START], part[_FORM_END] = part[_START], text.words[word + 1, 1]
        elif join == loosest == _BY_POINT != previous_join and _is_version(text, rules, start):
            part[_START], part[_FORM_START], part[_FORM_END] = start + 1, start, end
        elif loosest > _BY_UNDERSCORE and form_end - form_start > end - start:
            part[_FORM_START], part[_FORM_END] = form_start, form_end
        elif loosest >= _BY_HYPHEN and _is_meant(text, rules, word):
            part[_FORM_START], part[_FORM_END] = copy_size, copy_size + end - start + 1
            for at in range(end - start):
                copy[copy_size + at] = copy[start + at]
            copy_size = part[_FORM_END]
            copy[copy_size - 1] = _MEANT_BYTE
        word += 2 if ending else 1
        if join == _APART:
            return size, word, copy_size


@inline
def _emit(buffers: FormBuffers, count: Number, start: Number, end: Number, extent: Number) -> Number:
    buffers.extents[uint64(count)] = extent
    return emit(buffers.spans, count, start, end)


@inline
def _emit_compound(buffers: FormBuffers, count: Number, size: Number) -> Number:
    parts = buffers.parts
    for first in range(size):
        # A form starts here at each level that joins this part to later ones, but not to the one before.
        level = parts[first - 1, _JOIN_TO_NEXT] if first else int64(_APART)
        while parts[first, _JOIN_TO_NEXT] < level:
            last, loosest = first, int64(_BY_CASE)
            while parts[last, _JOIN_TO_NEXT] < level:
                last, loosest = last + 1, max(loosest, parts[last, _JOIN_TO_NEXT])
            count, level = _emit(buffers, count, parts[first, _START], parts[last, _END], last - first + 1), loosest
        if parts[first, _FORM_END]:
            count = _emit(buffers, count, parts[first, _FORM_START], parts[first, _FORM_END], int64(1))
        count = _emit(buffers, count, parts[first, _START], parts[first, _END], int64(0))
    return count


@kernel
def add_forms(data: U8, text_offsets: U32, rules: FormRules, found: Words, buffers: FormBuffers) -> int:
    """Write the parts and forms of the words that were `found`, whose offsets are changed to refer to the new spans.

    Returns how much of `found.text` is now in use.
    """
    count, first_word, copy_size = int64(0), int64(0), int64(len(data))
    for index in range(len(text_offsets) - 1):
        words, word = found.spans[first_word : found.offsets[index + 1]], int64(0)
        text = _Text(data, int64(text_offsets[index]), int64(text_offsets[index + 1]), words)
        while word < len(words):
            start, end = int64(words[uint64(word), 0]), int64(words[uint64(word), 1])
            if _is_plain(text, rules.classes, start, end) or _class_at(text, rules.classes, start) < LETTER:
                count, word = _emit(buffers, count, start, end, int64(0)), word + 1
            else:
                size, word, copy_size = _read_compound(text, rules, word, buffers.parts, found.text, copy_size)
                count = _emit_compound(buffers, count, size)
        first_word, found.offsets[index + 1] = first_word + len(words), count
    return copy_size  # type: ignore[no-any-return]
