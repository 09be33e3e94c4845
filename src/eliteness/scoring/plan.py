"""The weights that a model gives each query's terms, for callers that need them in Python."""

import numpy as np

from eliteness._util.arrays import Array
from eliteness.errors import ArgumentError
from eliteness.kernels.search.plan import MAX_WEIGHT, Plan, PlanOptions, plan_queries
from eliteness.kernels.topk.keys import RADIX
from eliteness.models import Model
from eliteness.query.encoding import EncodedQueries


def allocate_plan(tokens: int, query_terms: int) -> Plan:
    """Return arrays for a batch of so many tokens or terms, whose longest query has so many terms."""
    return Plan(
        offsets=np.empty(tokens + 1, np.int64),
        terms=np.empty(tokens, np.int64),
        weights=np.empty(tokens, np.float32),
        lists=np.empty(2 * tokens, np.uint64),
        boost_sums=np.empty(tokens, np.float32),
        max_hits=np.empty(tokens, np.int64),
        term_counts=np.zeros(tokens),
        term_boosts=np.zeros(tokens),
        sort_buffer=np.empty(2 * query_terms + RADIX, np.uint64),
    )


def plan_options(model: Model, tfn_priority: float = 1.0) -> PlanOptions:
    return PlanOptions(bool(model.is_cosine), float(model.query_saturation), tfn_priority)


def illegal_weights(model: Model) -> ArgumentError:
    return ArgumentError(f"the weights of a query under {model} must be finite, and at most {MAX_WEIGHT:g}")


def plan(queries: EncodedQueries, doc_freqs: Array, weights: Array, model: Model) -> Plan:
    """Return the plan that a search would make, with its offsets, terms and weights cut to size."""
    tokens, boosts = queries.batch.tokens, queries.batch.boosts
    planned = allocate_plan(max(len(tokens), len(doc_freqs)), len(doc_freqs))
    if plan_queries.native(tokens, boosts, doc_freqs, weights, plan_options(model), planned) < 0:
        raise illegal_weights(model)
    offsets = planned.offsets[: queries.size + 1]
    return Plan(offsets, planned.terms[: offsets[-1]], planned.weights[: offsets[-1]], *planned[3:])
