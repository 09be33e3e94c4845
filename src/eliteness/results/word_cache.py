"""The terms of the words that snippets have met, in the form that their kernel reads."""

from collections.abc import Iterable

import numpy as np

from eliteness._util.arrays import Array
from eliteness.analysis.analyzer import Analyzer
from eliteness.analysis.vocabulary import StringInterner
from eliteness.kernels.snippets.structs import TERM_COLUMNS, Terms

_MAX_ENTRIES, _MAX_CHARACTERS = 2**17, 2**21


class WordCache:
    """Gives ids to one analyzer's words and terms. It serves one thread at a time."""

    def __init__(self) -> None:
        self._words, self._term_ids, self._characters = StringInterner(), dict[str, int](), 0
        self.terms = Terms(np.zeros(0, np.uint32), np.zeros((0, TERM_COLUMNS), np.uint32))

    @property
    def is_full(self) -> bool:
        return self._words.count + len(self._term_ids) > _MAX_ENTRIES or self._characters > _MAX_CHARACTERS

    def term_ids(self, terms: Iterable[str]) -> list[int]:
        known = self._term_ids
        ids = [known.setdefault(term, len(known)) for term in terms]
        if len(known) > len(self.terms.rows):
            self.terms = self.terms._replace(rows=np.zeros((2 * len(known), TERM_COLUMNS), np.uint32))
        return ids

    def word_ids(self, analyzer: Analyzer, text: Array, spans: Array) -> Array:
        """Return the id of each span of a text. Only the words that are new are analysed."""
        words, old_count = self._words, self._words.count
        ids = words.add(text, spans)
        if words.count > old_count:
            new = words.strings.take(np.arange(old_count, words.count, dtype=np.uint32))
            self._characters += sum(map(len, new))
            if words.count > len(self.terms.word_terms):
                self.terms = self.terms._replace(word_terms=np.resize(self.terms.word_terms, 2 * words.count))
            self.terms.word_terms[old_count : words.count] = self.term_ids(analyzer.terms(new))
        return ids
