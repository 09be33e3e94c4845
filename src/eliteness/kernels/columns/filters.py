"""Testing a filter on the codes of just those documents that a query finds.

A filter's tests are an array of words. It starts with the offset of each segment's clauses, which must all hold. A
clause has a header and then some ranges of codes. A document must have a code in one, or if it is negated, in none.
"""

import numpy as np

from eliteness.kernels.columns.codes import Codes, DocsByCode, code_at, positions_of
from eliteness.kernels.jit.decorators import inline, inline_early, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.simd import LANES
from eliteness.kernels.jit.types import F64, I64, U16, U32, Array, Mut, Number, int64, uint64
from eliteness.kernels.postings.accumulate import Candidates, set_candidate
from eliteness.kernels.postings.dictionary import Dictionary
from eliteness.kernels.postings.doc_sets import drain_marks, set_bit
from eliteness.kernels.postings.layout import WORD_BITS

# The header has the addresses of a column's `Codes` and of its `DocsByCode`, and the number of words in the whole
# clause. The second address is 0 if the clause is negated, or the column has not been inverted.
COLUMN, INVERTED, IS_NEGATED, SIZE, FIRST_RANGE = range(5)
SPARSE = 100
"""If fewer than one in this many documents pass, it is quicker to look each up in the postings than to read those."""
_POSTINGS_PER_LOOK_UP = 2
NOT_LISTED = -1
NO_TESTS = np.zeros(0, np.int64)


@inline_early
def clauses_of(tests: Array, ordinal: Number) -> Array:
    return tests[tests[ordinal] : tests[ordinal + 1]] if len(tests) else tests


@inline
def _passes(codes: Codes, clause: Array, doc_id: Number) -> Number:
    if len(clause) == FIRST_RANGE + 2 and not len(codes.offsets):  # The usual case needs no loop.
        first, end = clause[FIRST_RANGE], clause[FIRST_RANGE + 1]
        return (uint64(code_at(codes, doc_id) - first) < uint64(end - first)) != clause[IS_NEGATED]
    is_within, (start, stop) = False, positions_of(codes, doc_id)
    for position in range(start, stop):
        code = code_at(codes, position)
        for at in range(FIRST_RANGE, len(clause), 2):
            is_within |= (clause[at] <= code) & (code < clause[at + 1])
    return is_within != clause[IS_NEGATED]


@kernel
def keep_documents(clauses: I64, doc_ids: Mut[U32]) -> int:
    """Move the documents that pass to the front, and return how many they are."""
    count, at = len(doc_ids), int64(0)
    while at < len(clauses):
        clause, kept = clauses[at : at + clauses[at + SIZE]], int64(0)
        codes = unpack(Codes, clause[COLUMN], 0)
        for index in range(count):
            doc_ids[uint64(kept)] = doc_id = doc_ids[index]
            kept += _passes(codes, clause, int64(doc_id))
        count, at = kept, at + len(clause)
    return count


@kernel
def list_passing(clauses: I64, dictionary: Dictionary, doc_freqs: F64, marks: Mut[U16], doc_ids: Mut[U32]) -> int:
    """List the live documents that pass, if an inverted column shows that they are few for a query's doc freqs.

    Returns how many they are, or NOT_LISTED. `marks` are all zeros before and after.
    """
    doc_count, deleted = dictionary.doc_count, dictionary.deleted
    most, at = min(doc_count // SPARSE, int64(doc_freqs.sum()) // _POSTINGS_PER_LOOK_UP), int64(0)
    while at < len(clauses):
        clause = clauses[at : at + clauses[at + SIZE]]
        at += len(clause)
        if not clause[INVERTED]:
            continue
        (listed, offsets), size = unpack(DocsByCode, clause[INVERTED], 0), int64(0)
        for first in range(FIRST_RANGE, len(clause), 2):
            size += int64(offsets[clause[first + 1]] - offsets[clause[first]])
        if size > most:
            continue
        for first in range(FIRST_RANGE, len(clause), 2):
            for doc_id in listed[offsets[clause[first]] : offsets[clause[first + 1]]]:
                set_bit(marks, doc_id, True)
        count = drain_marks(marks[: -(-doc_count // (LANES * WORD_BITS)) * LANES], deleted, doc_ids)
        return keep_documents(clauses, doc_ids[:count]) if len(clause) < len(clauses) else int(count)
    return NOT_LISTED


@kernel
def keep_candidates(clauses: I64, first_doc_id: int, candidates: Candidates, count: int) -> int:
    """Do the same for the candidates of a window."""
    (offsets, sums, norm_bounds), at = candidates, int64(0)
    while at < len(clauses):
        clause, kept = clauses[at : at + clauses[at + SIZE]], int64(0)
        codes = unpack(Codes, clause[COLUMN], 0)
        for index in range(count):
            offset = offsets[index]
            set_candidate(candidates, kept, offset, sums[index], norm_bounds[index])
            kept += _passes(codes, clause, first_doc_id + offset)
        count, at = kept, at + len(clause)
    return count
