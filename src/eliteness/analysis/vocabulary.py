"""Numbers for the words and terms of a run of texts. At most a word's first occurrence reaches Python."""

import numpy as np

from eliteness._util.arrays import Array
from eliteness.analysis.analyzer import STOP_MARK, Analyzer
from eliteness.analysis.scan import Words
from eliteness.kernels.strings import PADDING, intern
from eliteness.strings import SEED, Strings, StringTable

_FIRST_STRINGS, _USUAL_BYTES = 256, 16


class Numbering:
    """A table that grows."""

    def __init__(self) -> None:
        self.count = 0
        data, bounds = np.empty(_FIRST_STRINGS * _USUAL_BYTES, np.uint8), np.zeros(_FIRST_STRINGS, np.uint32)
        self._use(StringTable(data, bounds, np.zeros(2 * _FIRST_STRINGS, np.uint32), SEED))

    def _use(self, table: StringTable) -> None:
        self.table, self._recent = table, np.zeros(4 * len(table.bounds), np.uint64)

    @property
    def strings(self) -> Strings:
        return Strings(self.table.data, self.table.bounds[: self.count + 1])

    def add(self, text: Array, spans: Array) -> Array:
        numbers, done = np.empty(len(spans), np.uint32), 0
        while True:
            numbered, self.count = intern(*self.table, self._recent, self.count, text, spans[done:], numbers[done:])
            if (done := done + numbered) == len(numbers):
                return numbers
            self._grow(int(spans[done, 1] - spans[done, 0]))

    def _grow(self, needed_bytes: int) -> None:
        (data, bounds), room = self.strings, 2 * self.count + 2
        new_data, new_bounds = (
            np.empty(4 * int(bounds[-1]) + 2 * needed_bytes + PADDING, np.uint8),
            np.empty(room, np.uint32),
        )
        new_data[: bounds[-1]], new_bounds[: len(bounds)] = data[: bounds[-1]], bounds
        table = StringTable.build(Strings(new_data, new_bounds[: len(bounds)]), room)
        self._use(table._replace(bounds=new_bounds))


class Vocabulary:
    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        self.words, self.terms = Numbering(), Numbering()
        self._word_terms = [np.zeros(0, np.uint32)]

    def add(self, words: Words) -> Array:
        """The number of each word."""
        known, numbers = self.words.count, self.words.add(words.text, words.spans)
        data, bounds = self.words.strings
        new = Strings(data, bounds[known:])
        is_term, terms = self._analyzer.are_their_own_terms(new), np.empty(len(new.bounds) - 1, np.uint32)
        others = Strings.pack(self._analyzer.terms(new.take(np.flatnonzero(~is_term).astype(np.uint32))))
        terms[is_term] = self.terms.add(data, new.spans[is_term])
        terms[~is_term] = self.terms.add(others.data, others.spans)
        self._word_terms.append(terms)
        return numbers

    @property
    def word_terms(self) -> Array:
        return np.concatenate(self._word_terms)

    def stop_flags(self) -> Array:
        data, bounds = self.terms.strings
        return np.asarray(data[bounds[:-1]] == ord(STOP_MARK))
