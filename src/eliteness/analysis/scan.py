"""Tokenizing: finding the words of some texts, by the built-in rules or by a user's function."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from eliteness._util.arguments import strings
from eliteness._util.arrays import Array, offsets_of
from eliteness._util.caching import cached_property
from eliteness._util.locks import ProcessLock
from eliteness.analysis.characters import CLASSES
from eliteness.kernels.text import forms
from eliteness.kernels.text.forms import COMPOUND_WEIGHT, MEANT_MARK, FormBuffers, FormRules, add_forms
from eliteness.kernels.text.strings import PADDING
from eliteness.kernels.text.tokenize import Words, find_words, split_identifiers
from eliteness.strings import Strings, StringTable, decode, encode

_PAGE, _PLANE = 0x100, 0x10000
_ASCII_LETTERS_AND_SPACES = bytes(code if code < 128 and chr(code).isalnum() else ord(" ") for code in range(256))
# ASCII text has no forms unless it has one of these: a symbol, a joiner before a word, a capital that does not start a
# longer word, or a last word of one letter. Each starts with a character that most text has few of.
_MAY_HAVE_FORMS = re.compile(
    r"[-+#$_@.,:&'/A-Z\x1b](?:(?<=[+#_\x1b])|(?<=[^A-Z])\w|(?<=\w[A-Z])|(?<=[A-Z])(?![a-z]))|[\0- -][a-z](?![ \w])"
)
# A user's token is looked for up to this many bytes after the previous one.
_MAX_TOKEN_GAP = 256


class Scanned(NamedTuple):
    """The words of some texts, each after its forms."""

    text: Array
    spans: Array
    """Each word's start and end in `text`."""
    offsets: Array
    """Each text's first word, and then the number of words."""
    extents: Array
    """For each word, the number of the following parts that it is a form of, or 0 if it is no form."""


class Reading(NamedTuple):
    """The words of a query, by what they mean for a document that must have them."""

    words: list[str]
    """One for each position. A symbol or an ending belongs to its word, so C++ is here and C is not."""
    wholes: Sequence[tuple[str, int, int]] = ()
    """The compounds, each with its range of `words`, in order. One comes before those within it."""
    extras: Sequence[tuple[str, float]] = ()
    """The words that only add to a score, with their weights: the C of C++, and a stop word that is meant."""
    weights: Sequence[float] = ()
    """One for each of `words`, unless the query has no forms."""

    def outermost(self) -> list[str]:
        """Return the words with each compound in place of its parts."""
        words, position = list[str](), 0
        for whole, start, end in self.wholes:
            if start >= position:
                words += *self.words[position:start], whole
                position = end
        return words + self.words[position:]


def weights_of(extents: list[int]) -> list[float]:
    """Return the weight of each word of a query, which is less within a compound."""
    weights, parts_left = [], 0
    for extent in extents:
        parts_left = max(parts_left, extent) if extent > 1 else parts_left
        weights.append(COMPOUND_WEIGHT if parts_left else 1.0)
        parts_left -= parts_left > 0 and not extent
    return weights


def form_buffers(size: int) -> FormBuffers:
    parts = np.empty((forms.MAX_PARTS, forms.PART_COLUMNS), np.int64)
    return FormBuffers(np.empty((size, 2), np.uint32), np.zeros(size, np.uint8), parts)


class ScanBuffers:
    """Memory for one scan after another, since fresh pages cost a third as much as scanning them does."""

    def __init__(self) -> None:
        self._size = 0

    def with_room(self, size: int) -> tuple[Array, Array, FormBuffers]:
        """Return a text, spans and forms for so many bytes. Pages that are never written cost nothing."""
        if size > self._size:
            self._size = size = size + size // 4
            # No text has more words than bytes, until they get their forms.
            text, spans = np.empty(forms.TEXT_PER_BYTE * size, np.uint8), np.empty((size, 2), np.uint32)
            self._arrays = text, spans, form_buffers(forms.WORDS_PER_BYTE * size)
        return self._arrays


class Scanner:
    """The built-in tokenizer. With `lowers`, ASCII comes out in lower case, so that fewer words are distinct.

    Version 1 of the word rules has no forms. `stop_words` has those that can be meant, in each of their cases.
    """

    def __init__(self, lowers: bool, is_code: bool, has_forms: bool = False, stop_words: Sequence[str] = ()) -> None:
        self.lowers, self.has_forms, self._is_code, self._stop_words = lowers, has_forms, is_code, stop_words
        self._classes = CLASSES[has_forms]
        self._ascii = _ASCII_LETTERS_AND_SPACES.lower() if lowers else _ASCII_LETTERS_AND_SPACES

    @cached_property
    def rules(self) -> FormRules:
        return FormRules(self._classes.table, self._is_code, StringTable.build(Strings.pack(self._stop_words or [""])))

    def scan(self, texts: list[bytes], reused: ScanBuffers | None = None) -> Scanned:
        """Return the words of some UTF-8 texts. They are valid until any `reused` buffers are used again."""
        joined = np.frombuffer(b"".join([*texts, bytes(PADDING)]), np.uint8)
        text_offsets = np.fromiter(accumulate(map(len, texts), initial=0), np.uint32, len(texts) + 1)
        copy, spans, buffers = (reused or ScanBuffers()).with_room(len(joined))
        words, size = Words(copy, spans, np.empty(len(text_offsets), np.uint32)), len(joined)
        while unclassified := find_words(joined, text_offsets, self._classes.table, self.lowers, words):
            # The scan starts again each time, so a long text gets a large block. A query waits only for a small one.
            self._classes.classify_block(unclassified, _PLANE if len(joined) > _PLANE else _PAGE)
        if self.has_forms:
            spans, size = buffers.spans, add_forms(joined, text_offsets, self.rules, words, buffers) + PADDING
        elif self._is_code:
            split_identifiers(joined, text_offsets, words, spans := buffers.spans)
        count = int(words.offsets[-1])
        return Scanned(copy[:size], spans[:count], words.offsets, buffers.extents[:count])

    def split(self, text: str) -> list[str]:
        """Return the words that `scan` finds in one text."""
        return self.split_with_extents(text)[0]

    def split_with_extents(self, text: str) -> tuple[list[str], list[int]]:
        """Return the words and the extents that `scan` finds in one text. If it has no forms, there may be none."""
        if text.isascii() and not (_MAY_HAVE_FORMS.search(text) if self.has_forms else self._is_code):
            return text.encode().translate(self._ascii).decode().split(), []  # This spares a kernel's arrays.
        scanned = self.scan([encode(text)])
        return _words_of(scanned, text.isascii()), scanned.extents.tolist()

    def read(self, text: str) -> Reading:
        """Return the words of a query."""
        found, extents = self.split_with_extents(text)
        if not any(extents):
            return Reading(found)
        words, wholes, extras, weights, is_taken = list[str](), [], [], [], False
        for word, extent, weight in zip(found, extents, weights_of(extents), strict=True):
            if extent > 1:
                wholes.append((word, len(words), len(words) + extent))
            elif is_taken or (extent and word.endswith(MEANT_MARK)):
                extras.append((word, weight))
                is_taken = False
            else:
                words.append(word)
                weights.append(weight)
                is_taken = extent == 1
        return Reading(words, wholes, extras, weights)

    def word_spans(self, content: bytes) -> Array:
        """Return the start and end of each word of one text, in bytes."""
        return _spans_in_text(self.scan([content]).spans, len(content))

    def character_spans(self, text: str) -> Array:
        """Return the start and end of each word of one text, in characters."""
        return _in_characters(self.word_spans(content := encode(text)), text, content)

    def split_with_places(self, text: str) -> tuple[list[str], list[int], Array]:
        """Return a text's words, the extent of each, and what `character_spans` does, from one scan."""
        scanned = self.scan([content := encode(text)])
        words, spans = _words_of(scanned, text.isascii()), _spans_in_text(scanned.spans, len(content))
        return words, scanned.extents.tolist(), _in_characters(spans, text, content)


def _in_characters(spans: Array, text: str, content: bytes) -> Array:
    if len(content) == len(text):
        return spans
    is_continuation = np.frombuffer(content, np.uint8) >> 6 == 2
    return np.asarray(np.flatnonzero(~is_continuation).searchsorted(spans))


def _words_of(scanned: Scanned, is_ascii: bool) -> list[str]:
    content, spans = scanned.text.tobytes(), zip(*scanned.spans.T.tolist(), strict=True)
    if is_ascii:  # Decoding once is quicker. What lies past the last word may be anything.
        characters = content.decode("latin-1")
        return [characters[start:end] for start, end in spans]
    return [decode(content[start:end]) for start, end in spans]


def _spans_in_text(spans: Array, size: int) -> Array:
    """A stop word that is meant was copied to past the end of the text. Give it the span of the word, which is next."""
    for copy in (spans[:, 0] > size).nonzero()[0].tolist():
        spans[copy] = spans[copy + 1]
    return spans


class Tokenizer(Scanner):
    """A scanner that calls a user's tokenizer."""

    def __init__(self, tokenize: Callable[[str], Iterable[str]]) -> None:
        super().__init__(lowers=False, is_code=False)
        self._tokenize, self._lock = tokenize, ProcessLock()  # Many tokenizers have state.

    def split_with_extents(self, text: str) -> tuple[list[str], list[int]]:
        with self._lock():
            return list(filter(None, strings("the tokenizer's result", self._tokenize(text)))), []

    def scan(self, texts: list[bytes], reused: ScanBuffers | None = None) -> Scanned:
        tokens = [self.split(decode(text)) for text in texts]
        packed = Strings.pack(list(chain.from_iterable(tokens)))
        offsets = offsets_of(np.fromiter(map(len, tokens), np.uint32))
        return Scanned(packed.data, packed.spans, offsets, np.zeros(packed.size, np.uint8))

    def split_with_places(self, text: str) -> tuple[list[str], list[int], Array]:
        return (words := self.split(text)), [0] * len(words), self.character_spans(text)

    def word_spans(self, content: bytes) -> Array:
        """Find each token just after the last, since a tokenizer gives no spans. One that is not there is empty."""
        words = self.scan([content])
        tokens, lowered, position, spans = words.text.tobytes().lower(), content.lower(), 0, []
        for start, end in words.spans.tolist():
            found = lowered.find(tokens[start:end], position, position + end - start + _MAX_TOKEN_GAP)
            spans.append((position, position) if found < 0 else (found, found + end - start))
            position = spans[-1][1]
        return np.array(spans, np.uint32).reshape(-1, 2)
