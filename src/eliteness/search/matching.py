"""Running a batch's steps, to find the documents that its queries may return."""

from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array, offsets_of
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
from eliteness.query.parser import Step
from eliteness.scoring.statistics import TermStatistics
from eliteness.search.restriction import Among
from eliteness.storage.segment import SegmentReader
from eliteness.strings import Strings

_BYTES_PER_TERM = 4
# One more column: whose step it is.
_QUERY = END_TOKEN + 1
_is_wanted = itemgetter(IS_WANTED)
_NO_WORD_ORDER = np.zeros(0, np.uint8), np.zeros(0, np.uint32), 0, np.zeros(0, np.int64), np.zeros(0, np.int32)


class Steps(NamedTuple):
    tokens: Array
    rows: Array
    bounds: Array
    """Of each query's rows."""
    needs_word_order: bool

    @classmethod
    def of(cls, queries: list[list[Step]], terms: list[list[str]], place_of: Callable[[str], int]) -> "Steps":
        """A query that requires nothing requires any of its `terms`."""
        tokens: list[int] = []
        rows: list[int] = []
        bounds = [0]
        for query, (steps, own_terms) in enumerate(zip(queries, terms, strict=True)):
            own = steps
            if not any(map(_is_wanted, steps)):
                own = [(ANY_TERM, True, EVERY_FIELD, list(dict.fromkeys(own_terms))), *steps]
            for test, is_wanted, field, names in own:
                first, end = len(tokens), len(tokens) + len(names)
                rows += test, is_wanted, field, first, end, query
                tokens += map(place_of, names)
                # What the word order must show is first asked of the postings, which leave few documents to read.
                if is_wanted and test == PHRASE:
                    for token in range(first, end):
                        rows += ANY_TERM, True, field, token, token + 1, query
                elif is_wanted and test != ANY_TERM:
                    rows += ANY_TERM, True, field, first, end, query
            bounds.append(len(rows) // (_QUERY + 1))
        table = np.array(rows, np.int64).reshape(-1, _QUERY + 1)
        return cls(np.array(tokens, np.int64), table, np.array(bounds, np.int64), any(rows[TEST :: _QUERY + 1]))

    def match(self, terms: TermStatistics, leaves: tuple[SegmentReader, ...], left_out: list[Array]) -> list[Among]:
        rows, bounds = self.rows, self.bounds
        totals = offsets_of(terms.frequencies[self.tokens], np.int64)
        documents = totals[rows[:, END_TOKEN]] - totals[rows[:, FIRST_TOKEN]]
        # For each query: required terms, rarest first, then excluded ones, then the word order.
        order = np.lexsort((documents, -rows[:, IS_WANTED], rows[:, TEST], rows[:, _QUERY]))
        plan, most = (self.tokens, rows[order], bounds), documents[order[bounds[:-1]]]
        pattern = np.empty(_BYTES_PER_TERM * (len(self.tokens) + 1), np.uint8)
        spare = np.empty(2 * MAX_WINDOW + 2, np.uint16)
        names = Strings.pack(terms.names) if self.needs_word_order else None
        matches = []
        for leaf, own_left_out, entries in zip(leaves, left_out, terms.entries, strict=True):
            segment, word_order = leaf.segment, _NO_WORD_ORDER
            if names:
                fields = len(segment.fields), segment.columns
                word_order = *segment.sequences, *fields, segment.terms.find(names)
            records = segment.postings, segment.window, own_left_out, entries, len(segment.shapes.repeat_tfs)
            marks = np.zeros(
                (2, -(-segment.windows * segment.window // WORD_BITS // BYTE_LANES) * BYTE_LANES), np.uint16
            )
            found = np.empty(np.minimum(most, leaf.size).sum() + 1, np.uint32), np.empty((len(most), 2), np.int64)
            listed = np.empty(leaf.size + 1, np.uint32)
            match_segment(*records, *word_order, *plan, pattern, spare, listed, marks, *found)
            matches.append(found)
        return matches
