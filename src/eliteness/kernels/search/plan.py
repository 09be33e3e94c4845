"""From each query's tokens to its distinct terms, their weights, and the order in which their postings are added."""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.types import F32, F64, I64, U64, Array, Mut, Number, int64
from eliteness.kernels.postings.accumulate import TF1, TFN
from eliteness.kernels.text.query_analysis import END_OF_QUERY
from eliteness.kernels.topk.keys import RADIX, key_id, make_key, sort

# With the limits on saturation, this keeps sums within float32.
MAX_WEIGHT = 1e12


class PlanOptions(NamedTuple):
    """What a model asks of a plan."""

    is_cosine: bool
    k3: float
    tfn_priority: float
    """How much sooner a term's tf > 1 postings are added than its tf = 1 postings."""


class Plan(NamedTuple):
    """The plans of a batch. Query q has the entries of `terms` and `weights` from `offsets[q]` to `offsets[q + 1]`."""

    offsets: Mut[I64]
    terms: Mut[I64]
    weights: Mut[F32]
    lists: Mut[U64]
    """Two for each term."""
    boost_sums: Mut[F32]
    """By query, like `max_hits`."""
    max_hits: Mut[I64]
    term_counts: Mut[F64]
    """By term of the batch, like `term_boosts`. Both are all zeros between queries."""
    term_boosts: Mut[F64]
    sort_buffer: Mut[U64]


@inline
def _weigh(plan: Plan, options: PlanOptions, first: Number, end: Number, term_weights: Array) -> tuple[Number, Number]:
    """Fill one query's weights. Returns the sum of its boosts, and whether the weights are legal."""
    counts, boosts, words = plan.term_counts, plan.term_boosts, len(term_weights)
    boost_sum = squares = 0.0
    for term in plan.terms[first:end]:
        if options.is_cosine:
            boosts[term] *= (1 + np.log(counts[term])) / counts[term]
        elif options.k3 < np.inf:
            boosts[term] *= (options.k3 + 1) / (options.k3 + counts[term])
        boost_sum += boosts[term]
        squares += (boosts[term] * term_weights[term if term < words else term % words]) ** 2
    norm = np.sqrt(squares) if options.is_cosine and squares else 1.0
    for index in range(first, end):
        term = plan.terms[index]
        plan.weights[index] = boosts[term] * term_weights[term if term < words else term % words] / norm
        counts[term] = boosts[term] = 0
    return boost_sum, squares <= MAX_WEIGHT**2


@kernel
def plan_queries(tokens: I64, boosts: F64, doc_freqs: F64, term_weights: F64, options: PlanOptions, plan: Plan) -> int:
    """Plan each query. Returns the most terms that one has, or -1 if a weight is too large or not a number.

    With no `boosts`, each token counts 1. Under BM25F, `doc_freqs` goes on with the terms of single fields, each of
    which follows its word into the plan. Lists are ordered by weight over doc freq, which depends on the live
    documents alone, so a score is summed in one order whatever k, the pruning and the segments.
    """
    query = first = end = longest = plan.offsets[0] = 0
    for position, token in enumerate(tokens):
        if token != END_OF_QUERY:
            term = token
            while term < len(doc_freqs):
                if doc_freqs[term]:
                    plan.terms[end] = term
                    end += plan.term_counts[term] == 0
                    plan.term_counts[term] += 1
                    plan.term_boosts[term] += boosts[position] if len(boosts) else 1.0
                term += len(term_weights)
            continue
        plan.boost_sums[query], is_legal = _weigh(plan, options, first, end, term_weights)
        if not is_legal:
            return -1
        lists, max_hits, longest = plan.lists[2 * first : 2 * end], 0, max(longest, end - first)
        if len(lists) + RADIX > len(plan.sort_buffer):  # The caller's buffers are too small, as it will see.
            return longest
        for index in range(end - first):
            term, weight = plan.terms[first + index], plan.weights[first + index]
            max_hits += int64(doc_freqs[term]) * (term < len(term_weights))
            # MaxScore's bounds need a term's tf > 1 list to come first, even if its weight is negative.
            priority = options.tfn_priority if weight > 0 else 1.0
            lists[2 * index + TFN] = make_key(priority * weight / doc_freqs[term], 2 * index + TFN)
            lists[2 * index + TF1] = make_key(weight / doc_freqs[term], 2 * index + TF1)
        sort(lists, plan.sort_buffer)
        for index in range(len(lists)):
            lists[index] = key_id(lists[index])
        plan.max_hits[query], plan.offsets[query + 1] = max_hits, end
        query, first = query + 1, end
    return longest
