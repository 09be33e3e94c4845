"""BM25F, whose scores are no function of an impact. Its lists give upper bounds, and the best are scored exactly.

In the plan, a word's term is followed by its terms for single fields. Those count it in every field but the
document's longest, which has whatever they leave of its tf.
"""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.simd import prefetch
from eliteness.kernels.jit.types import F32, F64, I64, U16, Array, Matrix, Mut, float32, uint64
from eliteness.kernels.postings.accumulate import find_tfs, list_size, term_of
from eliteness.kernels.postings.layout import Postings
from eliteness.kernels.postings.lookup import Lookup, unmark
from eliteness.kernels.topk.collector import TopKeys, collect
from eliteness.kernels.topk.keys import make_key
from eliteness.kernels.topk.structs import FieldTables, PlannedQuery

FIELD_SUM_ROWS = 4
_MIN_GROUP_SIZE, MAX_GROUP_SIZE = 16, 1024
_LEAST_DIVISOR = 1e-300


class FieldWindow(NamedTuple):
    """One window of a segment, with scratch buffers."""

    postings: Postings
    fields: FieldTables
    blocks: Matrix[I64]
    first: int
    """Its first doc id in the segment."""
    lookup: Lookup
    sums: Mut[Matrix[F64]]


@inline
def _score(window: FieldWindow, query: PlannedQuery, offsets: Array, scores: Array) -> None:
    (weights, impact_tfs, k1, _), blocks, first, sums = window.fields, window.blocks, window.first, window.sums
    tfs, minor_tfs, weighted_tfs, totals = sums[0], sums[1], sums[2], sums[3]
    per_tf, constant = 1 / (k1 + 1), max(k1 / (k1 + 1), _LEAST_DIVISOR)
    for candidate, offset in enumerate(offsets):
        minor_tfs[candidate] = weighted_tfs[candidate] = totals[candidate] = 0.0
        prefetch(weights, (first + offset) * weights.shape[1])
    # Going backward, a word's terms for single fields come before the word, which has all of their documents.
    for list_id in range(2 * len(query.terms) - 1, -1, -1):
        if not list_size(blocks, list_id):
            continue
        found = find_tfs(window.postings, impact_tfs, blocks, list_id, offsets, tfs, window.lookup)
        term, matches = term_of(list_id), window.lookup.found_candidates
        column, weight = uint64(query.terms[term] // query.word_count), np.float64(query.weights[term])
        if column:
            for match in range(found):
                candidate = matches[match]
                minor_tfs[candidate] += tfs[match]
                weighted_tfs[candidate] += tfs[match] * weights[uint64(first + offsets[candidate]), column]
        else:
            for match in range(found):
                candidate = matches[match]
                longest_weight = weights[uint64(first + offsets[candidate]), 0]
                tf = weighted_tfs[candidate] + (tfs[match] - minor_tfs[candidate]) * longest_weight
                totals[candidate] += weight * tf / (tf * per_tf + constant)
                minor_tfs[candidate] = weighted_tfs[candidate] = 0.0
    unmark(window.lookup, offsets)
    for candidate in range(len(offsets)):
        scores[candidate] = float32(totals[candidate])


@kernel
def collect_exactly(
    window: FieldWindow, query: PlannedQuery, top: TopKeys, count: int, threshold: np.uint64,
    first_doc_id: int, offsets: Mut[U16], bounds: Mut[F32],
) -> tuple[int, np.uint64]:  # fmt: skip
    """Do what `collect` does, for candidates that have only bounds. Each group may raise the threshold for the rest."""
    done, group_size = 0, min(max(top.k, _MIN_GROUP_SIZE), MAX_GROUP_SIZE)
    while done < len(offsets):
        size = 0
        while done < len(offsets) and size < group_size:
            offsets[uint64(size)] = offset = offsets[uint64(done)]
            size += make_key(bounds[uint64(done)], first_doc_id + offset) >= threshold
            done += 1
        if size:
            _score(window, query, offsets[:size], bounds)
        count, threshold = collect(top, count, threshold, first_doc_id, offsets[:size], bounds)
    return count, threshold
