"""Running a batch's steps, to find the documents that its queries may return."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eliteness.documents import MAX_FIELDS
from eliteness.kernels.compiler import Array
from eliteness.kernels.match import ANY_TERM, END_TOKEN, EVERY_FIELD, FIRST_TOKEN, IS_WANTED, TEST, match_segment
from eliteness.kernels.postings import WORD_BITS
from eliteness.search.restriction import Among
from eliteness.search.statistics import TermStatistics
from eliteness.search.syntax import Step
from eliteness.storage.segment import LiveSegment
from eliteness.strings import Strings, bounds_of

_BYTES_PER_TERM = 4
_ALL_FIELDS = np.arange(MAX_FIELDS)
_NO_WORD_ORDER = np.zeros(0, np.uint8), np.zeros(0, np.uint32), 0, _ALL_FIELDS, np.zeros(0, np.int32)


class Steps(NamedTuple):
    tokens: Array
    rows: Array
    bounds: Array
    """Where each query's rows start."""

    @classmethod
    def of(cls, queries: list[list[Step]], terms: list[list[str]], place_of: Callable[[str], int]) -> "Steps":
        """A query that requires nothing requires any of its `terms`."""
        tokens: list[int] = []
        rows, bounds = [], [0]
        for steps, own_terms in zip(queries, terms, strict=True):
            if not any(step.is_wanted for step in steps):
                steps = [Step(ANY_TERM, True, EVERY_FIELD, list(dict.fromkeys(own_terms))), *steps]
            for test, is_wanted, field, names in steps:
                rows.append((test, is_wanted, field, len(tokens), len(tokens) + len(names)))
                tokens += map(place_of, names)
            bounds.append(len(rows))
        return cls(np.array(tokens, np.int64), np.array(rows, np.int64), np.array(bounds))

    @property
    def needs_word_order(self) -> bool:
        return bool(self.rows[:, TEST].any())

    def match(self, terms: TermStatistics, parts: tuple[LiveSegment, ...], left_out: list[Array]) -> list[Among]:
        rows, queries = self.rows, len(self.bounds) - 1
        totals = bounds_of(terms.frequencies[self.tokens], np.int64)
        documents = totals[rows[:, END_TOKEN]] - totals[rows[:, FIRST_TOKEN]]
        # For each query: required terms, rarest first, then excluded ones, then the word order.
        owners = np.repeat(np.arange(queries), np.diff(self.bounds))
        order = np.lexsort((documents, -rows[:, IS_WANTED], rows[:, TEST], owners))
        plan, most = (self.tokens, rows[order], self.bounds), documents[order[self.bounds[:-1]]]
        pattern = np.empty(_BYTES_PER_TERM * (len(self.tokens) + 1), np.uint8)
        names = Strings.pack(terms.names) if self.needs_word_order else None
        matches = []
        for part, own_left_out, entries in zip(parts, left_out, terms.entries, strict=True):
            segment, word_order = part.segment, _NO_WORD_ORDER
            if names:
                fields = len(segment.fields), segment.columns_of(_ALL_FIELDS)
                word_order = *segment.sequences, *fields, segment.terms.find(names)
            records = segment.postings, segment.window, own_left_out, entries, len(segment.shapes.repeat_tfs)
            marks = np.zeros(segment.windows * segment.window // WORD_BITS, np.uint16)
            found = np.empty(np.minimum(most, part.size).sum(), np.uint32), np.empty((queries, 2), np.int64)
            match_segment(*records, *word_order, *plan, pattern, marks, *found)
            matches.append(found)
        return matches
