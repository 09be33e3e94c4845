"""The documents of a segment that satisfy a conjunction of clauses.

The first clause lists some documents, and each later one keeps some of them. A clause may itself be a disjunction of
conjunctions, which is how all Boolean queries are expressed. The postings hold no positions, so a phrase or a word in
one field is looked for in the forward index of the documents that are left.
"""

from typing import NamedTuple

from eliteness.kernels.indexing.forward_index import ForwardIndex
from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.simd import LANES
from eliteness.kernels.jit.types import F64, I64, U8, U16, U32, U64, Address, Array, Matrix, Mut, Number, int64, uint64
from eliteness.kernels.postings.conjunction import list_common
from eliteness.kernels.postings.dictionary import LIST_START
from eliteness.kernels.postings.doc_sets import drain_marks, list_term, mark_term, set_bit
from eliteness.kernels.postings.layout import WORD_BITS, Postings, has_bit, is_kept
from eliteness.kernels.search.phrases import Phrase, PhraseBuffers, mark_phrase
from eliteness.kernels.topk.keys import sort

# The columns of a clause. The clauses of a conjunction are neighbours, and END_ROW is where they end.
KIND, IS_REQUIRED, FIELD, SLOP, FIRST_TOKEN, END_TOKEN, END_ROW = range(7)
CLAUSE_COLUMNS = 7
# The kinds. Tokens are indexes among the batch's terms, except that those of ANY_OF are the first rows of its
# conjunctions, and that of FILTER is an index among the batch's filters.
ANY_TERM, ANY_OF, FILTER, EVERYTHING, PHRASE, ANY_TERM_IN_FIELD = range(6)
UNCONSTRAINED = -1
_INDEX_BITS, _COST_BITS = 24, 34
_MAX_COST = (1 << _COST_BITS) - 1
# Words that are asked for together occur together about this many times as often as by chance.
_ASSOCIATION = 4


class Clauses(NamedTuple):
    """What a batch's queries match. A conjunction comes after those that it holds."""

    rows: Matrix[I64]
    first_rows: I64
    """By query, if there are any rows: its conjunction, or UNCONSTRAINED if any of its terms will do."""
    tokens: I64
    filters: I64
    """For each filter, the address of a `MatchSource` for each segment that excludes what the filter does."""
    depth: int
    """How deeply the conjunctions are nested."""


class MatchSource(NamedTuple):
    """What clauses are matched against in one segment."""

    postings: Postings
    ordinal: int
    doc_base: int
    doc_count: int
    excluded: U16
    """A bitmap of the documents that are deleted or filtered out."""
    forward: ForwardIndex


class MatchBuffers(NamedTuple):
    """The matrices have a row for each level of nesting."""

    matches: Mut[Matrix[U32]]
    """This and `term_docs` have an entry for each document, and a few more."""
    first_marks: Mut[Matrix[U16]]
    """The bitmap for a first clause, which is all zeros between queries."""
    marks: Mut[Matrix[U16]]
    """The bitmap for later clauses, in which only the candidates' bits mean anything."""
    term_docs: Mut[U32]
    block: Mut[U16]
    flags: Mut[U8]
    """By offset in a window."""
    phrase: PhraseBuffers
    order: Mut[U64]
    """The rows of each conjunction, in the order in which they are applied."""
    costs: Mut[I64]
    """By the first row of a conjunction: a rough estimate of how many documents it matches."""
    sort_buffer: Mut[U64]
    best_hits: Mut[U64]
    """Those that post-filtering tests."""


@inline
def has_room(buffers: MatchBuffers, clauses: Clauses) -> Number:
    return max(len(clauses.rows), len(clauses.tokens)) <= len(buffers.order) and clauses.depth <= len(buffers.matches)


@inline
def count_documents(sources: Address, size: Number) -> Number:
    """Return how many documents some packed sources have, and at least 1."""
    if not size:
        return 1
    last = unpack(MatchSource, sources, size - 1)
    return max(last.doc_base + last.doc_count, 1)


@kernel
def order_clauses(clauses: Clauses, doc_freqs: F64, doc_count: int, buffers: MatchBuffers) -> None:
    """Order each conjunction: required terms, rarest first, then what else is cheap, and then the forward index."""
    rows, first = clauses.rows, 0
    while first < len(rows):
        order, share = buffers.order[first : rows[first, END_ROW]], 1.0
        for index in range(len(order)):
            clause, cost = rows[first + index], 0
            for token in clauses.tokens[clause[FIRST_TOKEN] : clause[END_TOKEN]]:
                if clause[KIND] <= ANY_OF:
                    size = buffers.costs[token] if clause[KIND] == ANY_OF else int64(doc_freqs[token])
                    cost = min(cost + size, _MAX_COST)
            stage = 2 * clause[KIND] + 1 if clause[KIND] > ANY_OF else 0 if clause[IS_REQUIRED] else 2 * EVERYTHING + 2
            if not stage:
                share *= min(_ASSOCIATION * cost / doc_count, 1)
            order[index] = ~uint64((stage << _COST_BITS | cost) << _INDEX_BITS | first + index)
        buffers.costs[first] = int64(share * doc_count / _ASSOCIATION)
        sort(order, buffers.sort_buffer)
        for index in range(len(order)):
            order[index] = ~order[index] & uint64((1 << _INDEX_BITS) - 1)
        first += len(order)


@inline
def _list_everything(source: MatchSource, also_excluded: Array, doc_ids: Array) -> Number:
    count = int64(0)
    for doc_id in range(source.doc_count):
        doc_ids[uint64(count)] = doc_id
        count += is_kept(source.excluded, doc_id) & is_kept(also_excluded, doc_id)
    return count


@inline
def _required_term(clauses: Clauses, row: Number) -> Number:
    """Return the term of a clause that requires just one, or else -1."""
    clause = clauses.rows[row]
    is_one_term = clause[KIND] == ANY_TERM and clause[IS_REQUIRED] and clause[END_TOKEN] - clause[FIRST_TOKEN] == 1
    return clauses.tokens[clause[FIRST_TOKEN]] if is_one_term else -1


@kernel
def _mark_in_forward_index(
    source: MatchSource, clause: I64, tokens: I64, infos: Matrix[I64],
    candidates: U32, marks: Mut[U16], buffers: MatchBuffers,
) -> None:  # fmt: skip
    length = len(tokens) if clause[KIND] == PHRASE else 1
    for first in range(0, len(tokens), length):
        phrase = Phrase(tokens[first : first + length], infos, clause[FIELD], clause[SLOP])
        if length == len(tokens):
            mark_phrase(source.forward, phrase, candidates, buffers.phrase, marks)
        else:  # Each of a prefix's many terms is in few of the candidates.
            start, doc_ids = infos[tokens[first], LIST_START], buffers.term_docs
            count = list_term(source.postings, start, source.excluded, buffers.block, doc_ids)
            mark_phrase(source.forward, phrase, doc_ids[:count], buffers.phrase, marks)


@kernel
def match_clauses(
    source: MatchSource, clauses: Clauses, first_row: int, infos: Matrix[I64],
    given: U32, depth: int, buffers: MatchBuffers,
) -> int:  # fmt: skip
    """Write the doc ids that satisfy a conjunction to `buffers.matches[depth]`, and return how many there are.

    If any documents are `given`, only those are considered. The clauses must have been ordered.
    """
    postings, excluded, matches, last_required = source.postings, source.excluded, buffers.matches[depth], -1
    count, mark_words = len(given), -(-source.doc_count // postings.window_size) * postings.window_size // WORD_BITS
    for index in range(count):
        matches[index] = given[index]
    order = buffers.order[first_row : clauses.rows[first_row, END_ROW]]
    if not count and len(order) > 1:
        rarest, second = _required_term(clauses, order[0]), _required_term(clauses, order[1])
        if min(rarest, second) >= 0:
            rare, other = infos[rarest, LIST_START], infos[second, LIST_START]
            count = list_common(postings, rare, other, excluded, buffers.block, buffers.flags, matches)
            if not count:
                return 0
            order, last_required = order[2:], second
    for row in order:
        clause, term = clauses.rows[row], _required_term(clauses, row)
        if term >= 0 and term == last_required:  # A phrase has the word twice.
            continue
        kind, is_required, last_required = clause[KIND], clause[IS_REQUIRED] != 0, term
        tokens = clauses.tokens[clause[FIRST_TOKEN] : clause[END_TOKEN]]
        failing = (
            unpack(MatchSource, clauses.filters[tokens[0]], source.ordinal).excluded if kind == FILTER else excluded
        )
        # A later clause is reached only if some documents are left, so a count of 0 marks the first.
        if not count and not (is_required and kind <= ANY_OF):
            count = _list_everything(source, failing if is_required else excluded, matches)
            if not count:
                break
        candidates = matches[:count]
        if not count and term >= 0:
            count = list_term(postings, infos[term, LIST_START], excluded, buffers.block, matches)
        elif kind in (FILTER, EVERYTHING):
            count = 0
            for doc_id in candidates:
                matches[uint64(count)] = doc_id
                count += is_kept(failing, doc_id) == is_required
        else:
            marks = buffers.marks[depth] if count else buffers.first_marks[depth, : -(-mark_words // LANES) * LANES]
            for doc_id in candidates:
                marks[doc_id >> 4] = 0
            if kind == ANY_TERM:
                for token in tokens:
                    mark_term(postings, infos[token, LIST_START], candidates, marks)
            elif kind == ANY_OF:
                for inner in tokens:
                    found = match_clauses(source, clauses, inner, infos, candidates, depth + 1, buffers)
                    for doc_id in buffers.matches[depth + 1, :found]:
                        set_bit(marks, doc_id, True)
            else:
                _mark_in_forward_index(source, clause, tokens, infos, candidates, marks, buffers)
            # The first clause lists its marks. A later one keeps the candidates that it marked, or that it did not.
            count = 0 if count else drain_marks(marks, excluded, matches)
            for doc_id in candidates:
                matches[uint64(count)] = doc_id
                count += has_bit(marks, doc_id) == uint64(is_required)
        if not count:
            break
    return count
