"""The vocabulary of a new segment, which gives ids to words and terms. Each distinct word is analysed once."""

import numpy as np

from eliteness._util.arrays import Array
from eliteness.analysis.analyzer import STOP_MARK, Analyzer
from eliteness.analysis.scan import Scanned
from eliteness.kernels.text.strings import PADDING, Interner, intern
from eliteness.strings import SEED, Strings, StringTable

_INITIAL_CAPACITY, _USUAL_BYTES = 256, 16
# A larger table of recent strings would miss the processor's cache more often than it spared a search.
_MAX_RECENT_WORDS = 2**18


class StringInterner:
    """A hash table that gives each distinct string an id, and grows as needed."""

    def __init__(self) -> None:
        self.count = 0
        data, offsets = np.empty(_INITIAL_CAPACITY * _USUAL_BYTES, np.uint8), np.zeros(_INITIAL_CAPACITY, np.uint32)
        self._set_table(StringTable(data, offsets, np.zeros(2 * _INITIAL_CAPACITY, np.uint32), SEED))

    def _set_table(self, table: StringTable) -> None:
        recent = np.zeros(min(4 * len(table.offsets), _MAX_RECENT_WORDS), np.uint64)
        self.table, self._interner = table, Interner(*table, recent)

    @property
    def strings(self) -> Strings:
        return Strings(self.table.data, self.table.offsets[: self.count + 1])

    def add(self, text: Array, spans: Array, out: Array | None = None) -> Array:
        """Return the id of each span of a text. The kernel stops whenever the table has to grow."""
        ids, done = np.empty(len(spans), np.uint32) if out is None else out, 0
        while True:
            interned, self.count = intern(self._interner, self.count, text, spans[done:], ids[done:])
            if (done := done + interned) == len(ids):
                return ids
            self._grow(int(spans[done, 1] - spans[done, 0]))

    def _grow(self, needed_bytes: int) -> None:
        (data, offsets), capacity = self.strings, 2 * self.count + 2
        new_data = np.empty(4 * int(offsets[-1]) + 2 * needed_bytes + PADDING, np.uint8)
        new_offsets = np.empty(capacity, np.uint32)
        new_data[: offsets[-1]], new_offsets[: len(offsets)] = data[: offsets[-1]], offsets
        table = StringTable.build(Strings(new_data, new_offsets[: len(offsets)]), capacity)
        self._set_table(table._replace(offsets=new_offsets))


class Vocabulary:
    """The words seen so far, their terms, and which term each word has."""

    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        self.words, self.terms = StringInterner(), StringInterner()
        self._word_terms, self._analyzed_count = [np.zeros(0, np.uint32)], 0

    def add(self, words: Scanned) -> Array:
        """Return the id of each word, and give a term to each that is new."""
        word_ids = self.words.add(words.text, words.spans)
        self.analyze(self.words.strings)
        return word_ids

    def analyze(self, words: Strings) -> None:
        """Give a term to each new word in some earlier value of `words.strings`. Another thread may be adding more."""
        data, offsets = words
        new, self._analyzed_count = Strings(data, offsets[self._analyzed_count :]), words.size
        is_unchanged, term_ids = self._analyzer.unchanged_mask(new), np.empty(new.size, np.uint32)
        changed = np.flatnonzero(~is_unchanged).astype(np.uint32)
        order, analyzed = self._analyzer.packed_terms(new.select(changed))
        term_ids[is_unchanged] = self.terms.add(data, new.spans[is_unchanged])
        term_ids[changed[order]] = self.terms.add(analyzed.data, analyzed.spans)
        self._word_terms.append(term_ids)

    @property
    def word_terms(self) -> Array:
        """The term id of each word id."""
        return np.concatenate(self._word_terms)

    def stop_flags(self) -> Array:
        """Return for each term whether it is that of a stop word."""
        data, offsets = self.terms.strings
        return np.asarray(data[offsets[:-1]] == ord(STOP_MARK))
