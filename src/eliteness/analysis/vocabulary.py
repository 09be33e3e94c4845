"""Numbers for the words and terms of a run of texts. Only a word's first occurrence reaches Python."""

from collections import defaultdict
from itertools import count

import numpy as np

from eliteness.analysis.analyzer import STOP_MARK, Analyzer
from eliteness.analysis.scan import Words
from eliteness.kernels.compiler import Array
from eliteness.kernels.strings import PADDING, intern
from eliteness.strings import SEED, Strings, StringTable, decode

_FIRST_WORDS, _USUAL_WORD_BYTES = 256, 16


class Vocabulary:
    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        data, bounds = np.empty(_FIRST_WORDS * _USUAL_WORD_BYTES, np.uint8), np.zeros(_FIRST_WORDS, np.uint32)
        self._words = StringTable(data, bounds, np.zeros(2 * _FIRST_WORDS, np.uint32), SEED)
        self.word_terms: list[int] = []
        self.terms: dict[str, int] = defaultdict(count().__next__)

    def add(self, words: Words) -> Array:
        """The number of each word."""
        numbers = np.empty(len(words.spans), np.uint32)
        known = held = len(self.word_terms)
        done = 0
        while True:
            numbered, held = intern(*self._words, held, words.text, words.spans[done:], numbers[done:])
            done += numbered
            if done == len(numbers):
                break
            self._grow(held, int(words.spans[done, 1] - words.spans[done, 0]))
        data, bounds = self._words.strings
        new_words = decode(data[bounds[known] : bounds[held]]).split("\0")[:-1]
        self.word_terms += map(self.terms.__getitem__, self._analyzer.terms(new_words))
        return numbers

    def stop_flags(self) -> Array:
        return np.array([term[0] == STOP_MARK for term in self.terms], np.bool_)

    def _grow(self, held: int, word_bytes: int) -> None:
        data, bounds = self._words.strings
        size = int(bounds[held])
        new_data, new_bounds = (
            np.empty(4 * size + 2 * word_bytes + PADDING, np.uint8),
            np.empty(2 * held + 2, np.uint32),
        )
        new_data[:size], new_bounds[: held + 1] = data[:size], bounds[: held + 1]
        table, _ = StringTable.build(Strings(new_data, new_bounds[: held + 1]), room=2 * held + 2)
        self._words = table._replace(bounds=new_bounds)
