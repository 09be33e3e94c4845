"""Where the words of some texts are: by the built-in rules, or by a user's tokenizer."""

import threading
from collections.abc import Callable, Iterable
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from eliteness._util.arguments import strings
from eliteness._util.arrays import Array, offsets_of
from eliteness.analysis.characters import CLASSES, classify_around
from eliteness.kernels.strings import PADDING
from eliteness.kernels.words import LETTER, find_words, split_names
from eliteness.strings import Strings, decode, encode

_PAGE, _PLANE = 0x100, 0x10000
_ALPHABET = 26
_ASCII_LETTERS_AND_SPACES = bytes(code if CLASSES[code] == LETTER else ord(" ") for code in range(256))
_FARTHEST_TOKEN = 256


class Words(NamedTuple):
    text: Array
    spans: Array
    """Each word's start and end in `text`."""
    bounds: Array
    """Each text's first word, and the number of words."""


class Scanner:
    """With `lowers`, ASCII comes out in lower case, so that fewer words are distinct. `code` splits names."""

    def __init__(self, lowers: bool, code: bool) -> None:
        self._capitals, self._code = _ALPHABET * lowers, code
        self.rules = CLASSES, np.uint8(self._capitals), code
        self._ascii = _ASCII_LETTERS_AND_SPACES.lower() if lowers else _ASCII_LETTERS_AND_SPACES

    def scan(self, texts: list[bytes]) -> Words:
        joined = np.frombuffer(b"".join([*texts, bytes(PADDING)]), np.uint8)
        text_bounds = np.fromiter(accumulate(map(len, texts), initial=0), np.uint32, len(texts) + 1)
        lowered = np.empty(len(joined), np.uint8)
        # No text has more words than bytes. Pages that are never written cost nothing.
        spans = np.empty((len(joined), 2), np.uint32)
        bounds = np.empty(len(text_bounds), np.uint32)
        while unclassified := find_words(joined, text_bounds, CLASSES, self._capitals, lowered, spans, bounds):
            # Much at once if starting again is dear, and little if someone is waiting for a query.
            classify_around(unclassified, _PLANE if len(joined) > _PLANE else _PAGE)
        if self._code:
            words, spans = spans, np.empty((2 * len(joined), 2), np.uint32)
            split_names(joined, text_bounds, words, bounds, spans)
        return Words(lowered, spans[: bounds[-1]], bounds)

    def split(self, text: str) -> list[str]:
        """The words that `scan` finds in one text."""
        if text.isascii() and not self._code:  # The same table, without the cost of a kernel's arrays.
            return text.encode().translate(self._ascii).decode().split()
        words = self.scan([encode(text)])
        lowered = words.text.tobytes()
        return [decode(lowered[start:end]) for start, end in words.spans.tolist()]

    def places(self, content: bytes) -> Array:
        """The start and end, in one text, of each of its words."""
        return self.scan([content]).spans


class Tokenizer(Scanner):
    def __init__(self, tokenize: Callable[[str], Iterable[str]]) -> None:
        self._tokenize, self._lock = tokenize, threading.Lock()  # Many tokenizers have state.

    def split(self, text: str) -> list[str]:
        with self._lock:
            return list(filter(None, strings("the tokenizer's result", self._tokenize(text))))

    def scan(self, texts: list[bytes]) -> Words:
        tokens = [self.split(decode(text)) for text in texts]
        packed = Strings.pack(list(chain.from_iterable(tokens)))
        return Words(packed.data, packed.spans, offsets_of(np.fromiter(map(len, tokens), np.uint32)))

    def places(self, content: bytes) -> Array:
        """A tokenizer does not say, so each token is looked for just after the last. One that is not there is empty."""
        words = self.scan([content])
        tokens, lowered, at, places = words.text.tobytes().lower(), content.lower(), 0, []
        for start, end in words.spans.tolist():
            found = lowered.find(tokens[start:end], at, at + end - start + _FARTHEST_TOKEN)
            places.append((at, at) if found < 0 else (found, found + end - start))
            at = places[-1][1]
        return np.array(places, np.uint32).reshape(-1, 2)
