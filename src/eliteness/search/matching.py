"""Running a batch's steps, to find the documents that its queries may return."""

from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from eliteness.documents import MAX_FIELDS
from eliteness.kernels.compiler import Array
from eliteness.kernels.match import (
    ANY_TERM,
    BYTE_LANES,
    END_TOKEN,
    EVERY_FIELD,
    FIRST_TOKEN,
    IS_WANTED,
    PHRASE,
    TEST,
    match_segment,
)
from eliteness.kernels.postings import MAX_WINDOW, WORD_BITS
from eliteness.search.restriction import Among
from eliteness.search.statistics import TermStatistics
from eliteness.search.syntax import Step
from eliteness.storage.segment import LiveSegment
from eliteness.strings import Strings, bounds_of, ranges

_BYTES_PER_TERM = 4
# One more column: whose step it is.
_QUERY = END_TOKEN + 1
_is_wanted = itemgetter(IS_WANTED)
_ALL_FIELDS = np.arange(MAX_FIELDS)
_NO_WORD_ORDER = np.zeros(0, np.uint8), np.zeros(0, np.uint32), 0, _ALL_FIELDS, np.zeros(0, np.int32)


class Steps(NamedTuple):
    tokens: Array
    rows: Array

    @classmethod
    def of(cls, queries: list[list[Step]], terms: list[list[str]], place_of: Callable[[str], int]) -> "Steps":
        """A query that requires nothing requires any of its `terms`."""
        tokens: list[int] = []
        rows: list[int] = []
        for query, (steps, own_terms) in enumerate(zip(queries, terms, strict=True)):
            own = steps
            if not any(map(_is_wanted, steps)):
                own = [(ANY_TERM, True, EVERY_FIELD, list(dict.fromkeys(own_terms))), *steps]
            for test, is_wanted, field, names in own:
                rows += test, is_wanted, field, len(tokens), len(tokens) + len(names), query
                tokens += map(place_of, names)
        return cls(np.array(tokens, np.int64), _with_postings_first(np.array(rows, np.int64).reshape(-1, _QUERY + 1)))

    @property
    def needs_word_order(self) -> bool:
        return bool(self.rows[:, TEST].any())

    def match(self, terms: TermStatistics, parts: tuple[LiveSegment, ...], left_out: list[Array]) -> list[Among]:
        rows, bounds = self.rows, bounds_of(np.bincount(self.rows[:, _QUERY]), np.int64)
        totals = bounds_of(terms.frequencies[self.tokens], np.int64)
        documents = totals[rows[:, END_TOKEN]] - totals[rows[:, FIRST_TOKEN]]
        # For each query: required terms, rarest first, then excluded ones, then the word order.
        order = np.lexsort((documents, -rows[:, IS_WANTED], rows[:, TEST], rows[:, _QUERY]))
        plan, most = (self.tokens, rows[order], bounds), documents[order[bounds[:-1]]]
        pattern = np.empty(_BYTES_PER_TERM * (len(self.tokens) + 1), np.uint8)
        spare = np.empty(2 * MAX_WINDOW + 2, np.uint16)
        names = Strings.pack(terms.names) if self.needs_word_order else None
        matches = []
        for part, own_left_out, entries in zip(parts, left_out, terms.entries, strict=True):
            segment, word_order = part.segment, _NO_WORD_ORDER
            if names:
                fields = len(segment.fields), segment.columns_of(_ALL_FIELDS)
                word_order = *segment.sequences, *fields, segment.terms.find(names)
            records = segment.postings, segment.window, own_left_out, entries, len(segment.shapes.repeat_tfs)
            marks = np.zeros(
                (2, -(-segment.windows * segment.window // WORD_BITS // BYTE_LANES) * BYTE_LANES), np.uint16
            )
            found = np.empty(np.minimum(most, part.size).sum() + 1, np.uint32), np.empty((len(most), 2), np.int64)
            listed = np.empty(part.size + 1, np.uint32)
            match_segment(*records, *word_order, *plan, pattern, spare, listed, marks, *found)
            matches.append(found)
        return matches


def _with_postings_first(rows: Array) -> Array:
    """What the word order must show is first asked of the postings, which leave few documents to read."""
    wanted = rows[(rows[:, TEST] != ANY_TERM) & (rows[:, IS_WANTED] == 1)]
    sizes = np.where(wanted[:, TEST] == PHRASE, wanted[:, END_TOKEN] - wanted[:, FIRST_TOKEN], 1)
    more = np.repeat(wanted, sizes, axis=0)
    more[:, FIRST_TOKEN] = ranges(wanted[:, FIRST_TOKEN], sizes)
    more[:, END_TOKEN] = np.where(more[:, TEST] == PHRASE, more[:, FIRST_TOKEN] + 1, more[:, END_TOKEN])
    more[:, TEST] = ANY_TERM
    return np.concatenate([rows, more])
