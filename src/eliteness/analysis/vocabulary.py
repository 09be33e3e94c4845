"""Numbers for the words and terms of a run of texts. Only a word's first occurrence reaches Python."""

import numpy as np

from eliteness.analysis.analyzer import STOP_MARK, Analyzer
from eliteness.analysis.scan import Words
from eliteness.kernels.compiler import Array
from eliteness.kernels.strings import PADDING, intern
from eliteness.strings import Strings, StringTable, decode

_NO_WORDS = Strings(np.zeros(PADDING, np.uint8), np.zeros(1, np.uint32))


class Vocabulary:
    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        self._words = StringTable(*_NO_WORDS, np.zeros(1, np.uint32), 0)
        self.word_terms: list[int] = []
        self.terms: dict[str, int] = {}

    def add(self, words: Words) -> Array:
        """The number of each word."""
        known = len(self.word_terms)
        self._make_room(words)
        table = self._words
        numbers = np.empty(len(words.spans), np.uint32)
        count = intern(*table, known, words.text, words.spans, numbers)
        new_words = decode(table.data[table.bounds[known] : table.bounds[count]]).split("\0")[:-1]
        terms = self.terms
        self.word_terms += [terms.setdefault(term, len(terms)) for term in self._analyzer.terms(new_words)]
        return numbers

    def stop_flags(self) -> Array:
        return np.array([term[:1] == STOP_MARK for term in self.terms], np.bool_)

    def _make_room(self, words: Words) -> None:
        """For the worst case, in which every word is new and every character is in three words."""
        data, bounds, _, _ = self._words
        count = len(self.word_terms)
        size = int(bounds[count])
        most_words, most_bytes = count + len(words.spans), size + 4 * len(words.text) + PADDING
        if most_words < len(bounds) and most_bytes <= len(data):
            return
        growth = 2 if count else 1
        new_data, new_bounds = np.empty(growth * most_bytes, np.uint8), np.empty(growth * most_words + 1, np.uint32)
        new_data[:size], new_bounds[: count + 1] = data[:size], bounds[: count + 1]
        table, _ = StringTable.build(Strings(new_data, new_bounds[: count + 1]), room=growth * most_words - count)
        self._words = table._replace(bounds=new_bounds)
