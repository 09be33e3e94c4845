"""From a query's terms to their weights, and the order in which their postings are added."""

import numpy as np

from eliteness.kernels.compiler import Array, Number, int64, kernel, reads, scalar, writes
from eliteness.kernels.keys import key_number, make_key, sort

# Columns of the table of queries: where a query's terms and its results start, how many results it has,
# and the key that a new one must reach. One more row says where the last query ends.
FIRST_TERM, FIRST_RESULT, FOUND, FLOOR = range(4)
END_OF_QUERY = -1


@kernel(
    reads(np.int64), reads(np.float64), reads(np.float64), scalar(np.float64), scalar(np.int64),
    writes(np.int64), writes(np.uint64),
    writes(np.int64), writes(np.float32), writes(np.uint64), writes(np.int64, 2),
)  # fmt: skip
def plan_queries(
    tokens: Array, frequencies: Array, term_weights: Array, repeats_priority: Number, k: Number,
    counts: Array, spare: Array,
    terms: Array, weights: Array, lists: Array, queries: Array,
) -> Number:  # fmt: skip
    """Write each query's distinct known terms and their weights. Returns the room that all results need.

    The query's term t has two lists: 2t for its repeats and 2t + 1 for its singles. They are ordered by
    weight over df, which depends on the live documents alone, so a score is summed in one order whatever
    k, the pruning and the segments. `counts` is all zeros, before and after.
    """
    query = first = planned = results = 0
    for token in tokens:
        if token != END_OF_QUERY:
            if frequencies[token]:
                terms[planned] = token
                planned += counts[token] == 0
                counts[token] += 1
            continue
        order, postings = lists[2 * first : 2 * planned], 0
        for place in range(planned - first):
            term = terms[first + place]
            weight = weights[first + place] = counts[term] * term_weights[term]
            counts[term] = 0
            postings += int64(frequencies[term])
            order[2 * place] = make_key(repeats_priority * weight / frequencies[term], 2 * place)
            order[2 * place + 1] = make_key(weight / frequencies[term], 2 * place + 1)
        sort(order, spare)
        for place in range(len(order)):
            order[place] = key_number(order[place])
        row = queries[query]
        row[FIRST_TERM], row[FIRST_RESULT], row[FOUND], row[FLOOR] = first, results, 0, 0
        query, first, results = query + 1, planned, results + min(k, postings)
    queries[query, FIRST_TERM], queries[query, FIRST_RESULT] = planned, results
    return results
