"""Reading the best documents of a first pass.

Each query has a group of texts: first its own distinct terms, and then its documents. Each group has a small
vocabulary of its own, in order of first occurrence, so that nothing depends on the term ids of any segment. A local
term is an entry in one of those vocabularies, and a posting is a local term in one text.
"""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.types import F64, I64, U32, Array, Matrix, Mut, Number, int64, uint64
from eliteness.kernels.text.strings import MULTIPLIER, slot_of

# The columns of the counts of a query's term in a document.
_TF, _NEIGHBOUR_TF = range(2)
COUNT_COLUMNS = 2
# The columns of a hash table's slot: a term, its local term plus one, and its latest posting.
_TERM, _LOCAL_TERM, _POSTING = range(3)
SLOT_COLUMNS = 3


class TermVectors(NamedTuple):
    """Some groups of texts, as tokens in order and as postings."""

    tokens: Mut[U32]
    token_offsets: I64
    """By text."""
    text_offsets: I64
    """By group."""
    term_offsets: Mut[I64]
    """By group: where its local terms start."""
    posting_offsets: Mut[I64]
    """By text."""
    posting_terms: Mut[I64]
    tfs: Mut[F64]


class NeighbourBuffers(NamedTuple):
    latest: Mut[I64]
    """By local term: its latest posting. It starts as zeros."""
    links: Mut[Matrix[I64]]
    """By posting: the one before it with the same term, and its own document."""
    products: Mut[Matrix[F64]]
    """By document and document, with three more rows."""


@inline
def _find_slot(table: Array, term: Number, first_term: Number) -> Number:
    """Return a term's slot. One that an earlier group used is as good as free."""
    slot = slot_of(uint64(term) * MULTIPLIER, len(table))
    while table[slot, _LOCAL_TERM] > first_term and table[slot, _TERM] != term:
        slot = slot + uint64(1) if slot + uint64(1) < uint64(len(table)) else uint64(0)
    return slot


@kernel
def build_term_vectors(vectors: TermVectors, table: Mut[Matrix[U32]], terms: Mut[U32]) -> None:
    """Turn the tokens into local terms, write the term that each of those is, and fill the postings.

    `table` starts as zeros.
    """
    tokens, token_offsets, text_offsets, term_offsets, posting_offsets, posting_terms, tfs = vectors
    term_count = posting_count = term_offsets[0] = posting_offsets[0] = int64(0)
    for group in range(len(text_offsets) - 1):
        for text in range(text_offsets[group], text_offsets[group + 1]):
            for position in range(token_offsets[text], token_offsets[text + 1]):
                slot = table[_find_slot(table, tokens[uint64(position)], term_offsets[group])]
                is_new = slot[_LOCAL_TERM] <= term_offsets[group]
                if is_new:
                    slot[_TERM] = terms[term_count] = tokens[uint64(position)]
                    term_count += 1
                    slot[_LOCAL_TERM] = term_count
                if is_new or slot[_POSTING] < posting_offsets[text]:
                    slot[_POSTING] = posting_count
                    posting_terms[posting_count], tfs[posting_count] = slot[_LOCAL_TERM] - 1, 0
                    posting_count += 1
                tfs[slot[_POSTING]] += 1
                tokens[uint64(position)] = slot[_LOCAL_TERM] - 1
            posting_offsets[text + 1] = posting_count
        term_offsets[group + 1] = term_count


@inline
def _multiply(terms: Array, values: Array, offsets: Array, buffers: NeighbourBuffers) -> None:
    """Fill the dot product of each document with itself and with each before it."""
    latest, links, products = buffers
    for document in range(len(offsets) - 1):
        row = products[document]
        for other in range(document + 1):
            row[other] = 0
        for posting in range(offsets[document], offsets[document + 1]):
            if values[posting]:
                linked = links[posting, 0] = latest[terms[posting]]
                links[posting, 1], latest[terms[posting]] = document, posting
                row[document] += values[posting] * values[posting]
                while linked:  # The first posting of all is a query's, so no document's is 0.
                    row[uint64(links[uint64(linked), 1])] += values[posting] * values[uint64(linked)]
                    linked = links[uint64(linked), 0]


@inline
def _average_neighbours(products: Array, scales: Array, rows: Array, term_count: Number) -> None:
    """Fill the mean of the other documents' scaled tfs, weighted by the cube of the cosine.

    A document with a scale of 0 is nobody's neighbour.
    """
    count = len(scales)
    inverse_norms, totals, sums = products[count], products[count + 1], products[count + 2]
    for document in range(count):
        square = products[document, document]
        inverse_norms[document], products[document, document] = 1 / np.sqrt(square) if square else 0, 0
        totals[document] = 0
        for other in range(document):
            cosine = products[document, other] * inverse_norms[document] * inverse_norms[other]
            products[document, other] = products[other, document] = cosine * cosine * cosine
    # Sums run down columns, so that they are done many at a time and still in one order.
    for other in range(count):
        for document in range(count if scales[other] else 0):
            totals[document] += products[other, document]
    for term in range(term_count):
        for document in range(count):
            sums[document] = 0
        for other in range(count):
            scaled, similarities = scales[other] * rows[other * term_count + term, _TF], products[other]
            for document in range(count if scaled else 0):
                sums[document] += scaled * similarities[document]
        for document in range(count):
            mean = sums[document] / totals[document] if totals[document] else 0
            rows[document * term_count + term, _NEIGHBOUR_TF] = mean


@kernel
def count_in_neighbours(
    vectors: TermVectors, values: F64, scales: F64, buffers: NeighbourBuffers, counts: Mut[Matrix[F64]]
) -> None:
    """Fill a row for each document and each term of its query. `counts` starts as zeros."""
    at, token_offsets, text_offsets = int64(0), vectors.token_offsets, vectors.text_offsets
    for group in range(len(text_offsets) - 1):
        first, end, first_term = text_offsets[group] + 1, text_offsets[group + 1], vectors.term_offsets[group]
        term_count, rows = token_offsets[first] - token_offsets[first - 1], counts[at:]
        for text in range(first, end):
            for posting in range(vectors.posting_offsets[text], vectors.posting_offsets[text + 1]):
                term = vectors.posting_terms[posting] - first_term
                if term < term_count:
                    rows[(text - first) * term_count + term, _TF] = vectors.tfs[posting]
        _multiply(vectors.posting_terms, values, vectors.posting_offsets[first : end + 1], buffers)
        _average_neighbours(buffers.products, scales[first:end], rows, term_count)
        at += (end - first) * term_count
