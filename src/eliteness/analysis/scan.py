"""Where the words of some texts are."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from eliteness.analysis.characters import CLASSES, classify_plane_of
from eliteness.kernels.compiler import Array
from eliteness.kernels.strings import PADDING
from eliteness.kernels.words import find_words


class Words(NamedTuple):
    text: Array
    """The texts, joined, with ASCII in lower case."""
    spans: Array
    """Each word's start and end in `text`."""
    bounds: Array
    """Each text's first word, and the number of words."""


def scan(texts: list[bytes]) -> Words:
    joined = b"".join([*texts, bytes(PADDING)])
    text_bounds = np.fromiter(accumulate(map(len, texts), initial=0), np.uint32, len(texts) + 1)
    lowered = np.empty(len(joined), np.uint8)
    # No text has more words than bytes. Pages that are never written cost nothing.
    spans = np.empty((len(joined), 2), np.uint32)
    bounds = np.empty(len(text_bounds), np.uint32)
    while (count := find_words(np.frombuffer(joined, np.uint8), text_bounds, CLASSES, lowered, spans, bounds)) < 0:
        is_astral = joined[~count] >= 0xF0
        classify_plane_of(joined[~count : ~count + 4].decode() if is_astral else "\x80")
    return Words(lowered, spans[:count], bounds)
