"""The documents of a segment that satisfy a query's required and prohibited clauses.

The first clause lists the documents that have any of its terms, and each later one keeps some of them. The postings
hold no positions, so a phrase or a word in one field is looked for in the forward index of those that are left.
"""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.indexing.forward_index import ForwardIndex, contains, write_term_id
from eliteness.kernels.jit.decorators import inline_early, kernel, subroutine
from eliteness.kernels.jit.simd import LANES, prefetch
from eliteness.kernels.jit.types import F64, I64, U8, U16, U32, U64, Array, Matrix, Mut, Number, int64, uint64
from eliteness.kernels.postings.dictionary import LIST_START, TERM_ID
from eliteness.kernels.postings.doc_sets import drain_marks, list_term, mark_term, set_bit
from eliteness.kernels.postings.layout import WORD_BITS, Postings, has_bit
from eliteness.kernels.topk.keys import sort

# The columns of a clause. Its tokens are indexes among the batch's terms.
KIND, IS_REQUIRED, FIELD, FIRST_TOKEN, END_TOKEN = range(5)
CLAUSE_COLUMNS = 5
# The kinds, in the order in which they are applied. The postings answer the first, and the forward index the others.
ANY_TERM, PHRASE, ANY_TERM_IN_FIELD = range(3)
EVERY_FIELD = -1
_PREFETCH_DISTANCE = 8
_INDEX_BITS, _COST_BITS = 24, 36


class MatchSource(NamedTuple):
    """What clauses are matched against in one segment."""

    postings: Postings
    padded_size: int
    """The number of its documents, rounded up to whole windows."""
    excluded: U16
    """A bitmap of the documents that are deleted or filtered out."""
    forward: ForwardIndex


class MatchBuffers(NamedTuple):
    matches: Mut[U32]
    """This and `term_docs` have an entry for each document, and one more."""
    term_docs: Mut[U32]
    first_marks: Mut[U16]
    """The bitmap for a first clause, which is all zeros between queries."""
    marks: Mut[U16]
    """The bitmap for later clauses, in which only the candidates' bits mean anything."""
    block: Mut[U16]
    pattern: Mut[U8]
    order: Mut[U64]
    sort_buffer: Mut[U64]


@inline_early
def _order_clauses(clauses: Array, tokens: Array, doc_freqs: Array, buffers: MatchBuffers) -> Array:
    """Return the clauses' indexes by kind, required ones before prohibited ones, and then rarest first."""
    order = buffers.order[: len(clauses)]
    for index in range(len(clauses)):
        cost = 0
        for token in tokens[clauses[index, FIRST_TOKEN] : clauses[index, END_TOKEN]]:
            cost = min(cost + int64(doc_freqs[token]), (1 << _COST_BITS) - 1)
        stage = 2 * clauses[index, KIND] + 1 - clauses[index, IS_REQUIRED]
        order[index] = ~uint64((stage << _COST_BITS | cost) << _INDEX_BITS | index)
    sort(order, buffers.sort_buffer)
    for index in range(len(order)):
        order[index] = ~order[index] & uint64((1 << _INDEX_BITS) - 1)
    return order


@subroutine
def _mark_phrase(
    forward: ForwardIndex, field: Number, infos: Array, tokens: Array, candidates: Array, pattern: Array, marks: Array
) -> None:
    first_column = 0 if field == EVERY_FIELD else forward.field_columns[field]
    end_column, size = forward.field_count if field == EVERY_FIELD else first_column + 1, int64(0)
    for token in tokens:
        if infos[token, TERM_ID] < 0 or first_column < 0:
            return
        size = write_term_id(pattern, size, np.uint32(infos[token, TERM_ID]))
    last, field_count = len(candidates) - 1, forward.field_count
    for index in range(len(candidates)):
        # Where a text starts is one cache miss, and the text another.
        prefetch(forward.offsets, candidates[min(index + 2 * _PREFETCH_DISTANCE, last)] * field_count)
        prefetch(forward.data, forward.offsets[uint64(candidates[min(index + _PREFETCH_DISTANCE, last)] * field_count)])
        for column in range(first_column, end_column):
            if contains(forward, candidates[index] * field_count + column, pattern[:size]):
                set_bit(marks, candidates[index], True)


@kernel
def match_clauses(
    source: MatchSource, clauses: Matrix[I64], tokens: I64, infos: Matrix[I64], doc_freqs: F64, buffers: MatchBuffers
) -> int:
    """Write the doc ids that satisfy one query's clauses to `buffers.matches`, and return how many there are.

    At least one clause must be a required ANY_TERM. `eliteness.query.encoding` adds those for the other kinds.
    """
    postings, excluded, matches, count, last_required = source.postings, source.excluded, buffers.matches, 0, -1
    mark_words = -(-source.padded_size // WORD_BITS // LANES) * LANES
    for index in _order_clauses(clauses, tokens, doc_freqs, buffers):
        clause = clauses[index]
        terms, candidates = tokens[clause[FIRST_TOKEN] : clause[END_TOKEN]], matches[:count]
        if len(terms) == 1 and clause[KIND] == ANY_TERM and clause[IS_REQUIRED]:
            if terms[0] == last_required:  # A phrase has the word twice.
                continue
            last_required = terms[0]
        is_first = count == 0  # A later clause is reached only if some documents are left.
        if is_first and len(terms) == 1:
            count = list_term(postings, infos[terms[0], LIST_START], excluded, buffers.block, matches)
        else:
            marks = buffers.first_marks[:mark_words] if is_first else buffers.marks
            for doc_id in candidates:
                marks[doc_id >> 4] = 0
            if clause[KIND] == ANY_TERM:
                for term in terms:
                    mark_term(postings, infos[term, LIST_START], candidates, marks)
            else:
                length = len(terms) if clause[KIND] == PHRASE else 1
                for first in range(0, len(terms), length):
                    phrase, doc_ids = terms[first : first + length], candidates
                    if length < len(terms):  # Each of a prefix's many terms is in few of the candidates.
                        doc_ids, start = buffers.term_docs, infos[phrase[0], LIST_START]
                        doc_ids = doc_ids[: list_term(postings, start, excluded, buffers.block, doc_ids)]
                    _mark_phrase(source.forward, clause[FIELD], infos, phrase, doc_ids, buffers.pattern, marks)
            # The first clause lists its marks. A later one keeps the candidates that it marked, or that it did not.
            count = drain_marks(marks, excluded, matches) if is_first else 0
            for doc_id in candidates:
                matches[uint64(count)] = doc_id
                count += has_bit(marks, doc_id) == clause[IS_REQUIRED]
        if not count:
            break
    return count
