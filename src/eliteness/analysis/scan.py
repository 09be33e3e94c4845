"""Where the words of some texts are."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from eliteness.analysis.characters import CLASSES, classify_around
from eliteness.kernels.compiler import Array
from eliteness.kernels.strings import PADDING
from eliteness.kernels.words import LETTER, find_words
from eliteness.strings import decode, encode

_PAGE, _PLANE = 0x100, 0x10000
_ASCII_LETTERS_AND_SPACES = bytes(code if CLASSES[code] == LETTER else ord(" ") for code in range(256)).lower()


class Words(NamedTuple):
    text: Array
    """The texts, joined, with ASCII in lower case."""
    spans: Array
    """Each word's start and end in `text`."""
    bounds: Array
    """Each text's first word, and the number of words."""


def scan(texts: list[bytes]) -> Words:
    joined = np.frombuffer(b"".join([*texts, bytes(PADDING)]), np.uint8)
    text_bounds = np.fromiter(accumulate(map(len, texts), initial=0), np.uint32, len(texts) + 1)
    lowered = np.empty(len(joined), np.uint8)
    # No text has more words than bytes. Pages that are never written cost nothing.
    spans = np.empty((len(joined), 2), np.uint32)
    bounds = np.empty(len(text_bounds), np.uint32)
    while unclassified := find_words(joined, text_bounds, CLASSES, lowered, spans, bounds):
        # Much at once if starting again is dear, and little if someone is waiting for a query.
        classify_around(unclassified, _PLANE if len(joined) > _PLANE else _PAGE)
    return Words(lowered, spans[: bounds[-1]], bounds)


def split(text: str) -> list[str]:
    """The words that `scan` finds in one text."""
    if text.isascii():  # The same table, without the cost of a kernel's arrays.
        return text.encode().translate(_ASCII_LETTERS_AND_SPACES).decode().split()
    words = scan([encode(text)])
    lowered = words.text.tobytes()
    return [decode(lowered[start:end]) for start, end in words.spans.tolist()]
