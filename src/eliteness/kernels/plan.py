"""From a query's words to weighted terms, and the order in which their postings are added."""

import numpy as np

from eliteness.kernels.compiler import Array, Number, kernel, reads, scalar, writes
from eliteness.kernels.keys import key_number, make_key, sort

# Columns of the bounds: where each query's terms and its results start.
TERMS, RESULTS = range(2)


@kernel(
    reads(np.uint32), reads(np.uint32), reads(np.uint32), reads(np.bool_), reads(np.int64), reads(np.float64),
    scalar(np.float64), scalar(np.int64), writes(np.int64), writes(np.uint64),
    writes(np.int64), writes(np.float32), writes(np.uint64), writes(np.int64, 2),
)  # fmt: skip
def plan_queries(
    tokens: Array, token_bounds: Array, word_terms: Array, is_stop: Array, frequencies: Array, term_weights: Array,
    repeats_priority: Number, k: Number, counts: Array, spare: Array,
    terms: Array, weights: Array, lists: Array, bounds: Array,
) -> tuple[Number, Number]:  # fmt: skip
    """Write each query's distinct known terms, their weights, and room for its results.

    The query's term t has two lists: 2t for its repeats and 2t + 1 for its singles. They are ordered by
    weight over df, which depends on the live documents alone, so a score is summed in one order whatever
    k, the pruning and the segments. Returns the most terms and the most results of any query.
    """
    planned = most_terms = most_results = bounds[0, TERMS] = bounds[0, RESULTS] = 0
    for query in range(len(token_bounds) - 1):
        words = tokens[token_bounds[query] : token_bounds[query + 1]]
        only_stop_words = True
        for word in words:
            only_stop_words &= is_stop[word_terms[word]]
        first = planned
        for word in words:
            term = word_terms[word]
            if frequencies[term] and is_stop[term] == only_stop_words:
                terms[planned] = term
                planned += counts[term] == 0
                counts[term] += 1
        order, postings = lists[2 * first : 2 * planned], 0
        for place, term in enumerate(terms[first:planned]):
            weight = weights[first + place] = counts[term] * term_weights[term]
            counts[term] = 0
            postings += frequencies[term]
            order[2 * place] = make_key(repeats_priority * weight / frequencies[term], 2 * place)
            order[2 * place + 1] = make_key(weight / frequencies[term], 2 * place + 1)
        sort(order, spare)
        for place in range(len(order)):
            order[place] = key_number(order[place])
        bounds[query + 1, TERMS] = planned
        bounds[query + 1, RESULTS] = bounds[query, RESULTS] + min(k, postings)
        most_terms, most_results = max(most_terms, planned - first), max(most_results, min(k, postings))
    return most_terms, most_results
