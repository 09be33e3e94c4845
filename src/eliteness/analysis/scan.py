"""Tokenizing: finding the words of some texts, by the built-in rules or by a user's function."""

from collections.abc import Callable, Iterable
from itertools import accumulate, chain

import numpy as np

from eliteness._util.arguments import strings
from eliteness._util.arrays import Array, offsets_of
from eliteness._util.locks import ProcessLock
from eliteness.analysis.characters import CLASSES, classify_block
from eliteness.kernels.text.strings import PADDING
from eliteness.kernels.text.tokenize import LETTER, Words, find_words, split_identifiers
from eliteness.strings import Strings, decode, encode

_PAGE, _PLANE = 0x100, 0x10000
_ASCII_LETTERS_AND_SPACES = bytes(code if CLASSES[code] == LETTER else ord(" ") for code in range(256))
# A user's token is looked for up to this many bytes after the previous one.
_MAX_TOKEN_GAP = 256


class Scanner:
    """The built-in tokenizer. With `lowers`, ASCII comes out in lower case, so that fewer words are distinct."""

    def __init__(self, lowers: bool, splits_identifiers: bool) -> None:
        self.lowers, self.splits_identifiers = lowers, splits_identifiers
        self._ascii = _ASCII_LETTERS_AND_SPACES.lower() if lowers else _ASCII_LETTERS_AND_SPACES

    def scan(self, texts: list[bytes]) -> Words:
        """Return the words of some UTF-8 texts."""
        joined = np.frombuffer(b"".join([*texts, bytes(PADDING)]), np.uint8)
        text_offsets = np.fromiter(accumulate(map(len, texts), initial=0), np.uint32, len(texts) + 1)
        # No text has more words than bytes. Pages that are never written cost nothing.
        spans = np.empty((len(joined), 2), np.uint32)
        words = Words(np.empty(len(joined), np.uint8), spans, np.empty(len(text_offsets), np.uint32))
        while unclassified := find_words(joined, text_offsets, CLASSES, self.lowers, words):
            # The scan starts again each time, so a long text gets a large block. A query waits only for a small one.
            classify_block(unclassified, _PLANE if len(joined) > _PLANE else _PAGE)
        if self.splits_identifiers:
            split_identifiers(joined, text_offsets, words, spans := np.empty((2 * len(joined), 2), np.uint32))
        return Words(words.text, spans[: words.offsets[-1]], words.offsets)

    def split(self, text: str) -> list[str]:
        """Return the words that `scan` finds in one text."""
        if text.isascii() and not self.splits_identifiers:  # This spares the cost of a kernel's arrays.
            return text.encode().translate(self._ascii).decode().split()
        words = self.scan([encode(text)])
        lowered = words.text.tobytes()
        return [decode(lowered[start:end]) for start, end in words.spans.tolist()]

    def word_spans(self, content: bytes) -> Array:
        """Return the start and end of each word of one text, in bytes."""
        return self.scan([content]).spans

    def character_spans(self, text: str) -> Array:
        """Return the start and end of each word of one text, in characters."""
        spans = self.word_spans(content := encode(text))
        if len(content) == len(text):
            return spans
        is_continuation = np.frombuffer(content, np.uint8) >> 6 == 2
        return np.asarray(np.flatnonzero(~is_continuation).searchsorted(spans))


class Tokenizer(Scanner):
    """A scanner that calls a user's tokenizer."""

    def __init__(self, tokenize: Callable[[str], Iterable[str]]) -> None:
        self._tokenize, self._lock = tokenize, ProcessLock()  # Many tokenizers have state.

    def split(self, text: str) -> list[str]:
        with self._lock():
            return list(filter(None, strings("the tokenizer's result", self._tokenize(text))))

    def scan(self, texts: list[bytes]) -> Words:
        tokens = [self.split(decode(text)) for text in texts]
        packed = Strings.pack(list(chain.from_iterable(tokens)))
        return Words(packed.data, packed.spans, offsets_of(np.fromiter(map(len, tokens), np.uint32)))

    def word_spans(self, content: bytes) -> Array:
        """Find each token just after the last, since a tokenizer gives no spans. One that is not there is empty."""
        words = self.scan([content])
        tokens, lowered, position, spans = words.text.tobytes().lower(), content.lower(), 0, []
        for start, end in words.spans.tolist():
            found = lowered.find(tokens[start:end], position, position + end - start + _MAX_TOKEN_GAP)
            spans.append((position, position) if found < 0 else (found, found + end - start))
            position = spans[-1][1]
        return np.array(spans, np.uint32).reshape(-1, 2)
