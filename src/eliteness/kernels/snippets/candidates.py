"""Finding the words of some texts that may match a query, so that no others need their terms."""

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import Address, Array, Number, int64, uint64
from eliteness.kernels.snippets.structs import (
    SIZE,
    Buffers,
    Texts,
)
from eliteness.kernels.text.scan import scan

UNCLASSIFIED = -1
_EVERY_BIT, _CASE_BIT = -1, 0x20
_SPACE, _SMALL_A, _SMALL_Y = b" ay"


@inline
def _is_letter(byte: Number) -> Number:
    return uint64((int64(byte) | _CASE_BIT) - _SMALL_A) < 26


@inline
def _bit(first: Number, second: Number) -> Number:
    """Return one of 63 bits for two characters, whatever their case."""
    return int64(1) << ((int64(first) | _CASE_BIT) * 37 + (int64(second) | _CASE_BIT)) % 63


@inline
def _list_candidates(text: Array, spans: Array, terms: bytes, words: Array, found: Array) -> Number:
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
    return count


@kernel
def find_candidates(address: Address, texts: Texts, terms: bytes) -> int:
    """Return how many candidates the `Buffers` now have, or UNCLASSIFIED if the rules lack a character's class."""
    buffers = unpack(Buffers, address, 0)
    words, offsets, spans = buffers.words, buffers.text_offsets[: len(texts.rows) + 1], buffers.words.spans
    offsets[0] = 0
    for text in range(len(texts.rows)):
        offsets[text + 1] = offsets[text] + texts.rows[text, SIZE]
    if not buffers.has_tokenizer:
        if not scan(texts.data, offsets, buffers.rules, buffers.lowers, buffers.has_forms, words, buffers.forms):
            return UNCLASSIFIED
        spans = buffers.forms.spans if buffers.has_forms or buffers.rules.is_code else spans
    spans = spans[: words.offsets[len(texts.rows)]]
    count: int = _list_candidates(words.text, spans, terms, buffers.candidates, buffers.candidate_spans)
    return count
