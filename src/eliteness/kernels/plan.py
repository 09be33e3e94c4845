"""From a query's terms to their weights, and the order in which their postings are added."""

import numpy as np

from eliteness.kernels.compiler import Array, Number, int64, kernel, reads, scalar, section, writes
from eliteness.kernels.keys import key_number, make_key, sort

# Columns of the table of queries: where a query's terms and its results start, how many results it has,
# and the key that a new one must reach. One more row says where the last query ends.
FIRST_TERM, FIRST_RESULT, FOUND, FLOOR = range(4)
END_OF_QUERY = -1
# With the limits on saturation, this keeps sums within float32.
MAX_WEIGHT = 1e12


@section
def _weigh(
    terms: Array, term_weights: Array, is_cosine: Number, k3: Number, counts: Array, totals: Array, weights: Array
) -> tuple[Number, Number]:
    """Fill one query's weights, and clear its counts and totals. Returns its mass, and whether they are legal."""
    mass = squares = 0.0
    for term in terms:
        if is_cosine:
            totals[term] *= (1 + np.log(counts[term])) / counts[term]
        elif k3 < np.inf:
            totals[term] *= (k3 + 1) / (k3 + counts[term])
        mass += totals[term]
        squares += (totals[term] * term_weights[term]) ** 2
    norm = np.sqrt(squares) if is_cosine and squares else 1.0
    for place, term in enumerate(terms):
        weights[place] = totals[term] * term_weights[term] / norm
        counts[term] = totals[term] = 0
    return mass, squares <= MAX_WEIGHT**2


MANNER = scalar(np.bool_), scalar(np.float64), scalar(np.float64)
PLANNING = writes(np.float64, 2), writes(np.uint64)
PLAN = writes(np.int64), writes(np.float32), writes(np.float32), writes(np.uint64)


@kernel(
    reads(np.int64), reads(np.float64), reads(np.float64), reads(np.float64),
    *MANNER, scalar(np.int64), *PLANNING, *PLAN, writes(np.int64, 2),
)  # fmt: skip
def plan_queries(
    tokens: Array, amounts: Array, frequencies: Array, term_weights: Array,
    is_cosine: Number, k3: Number, repeats_priority: Number, k: Number, tallies: Array, spare: Array,
    terms: Array, weights: Array, masses: Array, lists: Array, queries: Array,
) -> Number:  # fmt: skip
    """Write each query's distinct known terms, their weights, and its mass: the total of their amounts.

    Returns the room that all results need, or -1 if a weight is too large or not a number. With no `amounts`,
    each token counts 1. `tallies` is all zeros, before and after.

    The query's term t has two lists: 2t for its repeats and 2t + 1 for its singles. They are ordered by
    weight over df, which depends on the live documents alone, so a score is summed in one order whatever
    k, the pruning and the segments.
    """
    counts, totals = tallies[0], tallies[1]
    query = first = planned = results = 0
    for position, token in enumerate(tokens):
        if token != END_OF_QUERY:
            if frequencies[token]:
                terms[planned] = token
                planned += counts[token] == 0
                counts[token] += 1
                totals[token] += amounts[position] if len(amounts) else 1.0
            continue
        masses[query], is_legal = _weigh(
            terms[first:planned], term_weights, is_cosine, k3, counts, totals, weights[first:]
        )
        if not is_legal:
            return -1
        order, postings = lists[2 * first : 2 * planned], 0
        for place in range(planned - first):
            weight, frequency = weights[first + place], frequencies[terms[first + place]]
            postings += int64(frequency)
            order[2 * place] = make_key(repeats_priority * weight / frequency, 2 * place)
            order[2 * place + 1] = make_key(weight / frequency, 2 * place + 1)
        sort(order, spare)
        for place in range(len(order)):
            order[place] = key_number(order[place])
        row = queries[query]
        row[FIRST_TERM], row[FIRST_RESULT], row[FOUND], row[FLOOR] = first, results, 0, 0
        query, first, results = query + 1, planned, results + min(k, postings)
    queries[query, FIRST_TERM], queries[query, FIRST_RESULT] = planned, results
    return results
