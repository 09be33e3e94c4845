"""What a document gains from where the query's terms stand in it, and from their rates.

A match is an occurrence of one of the query's terms. Its position counts no stop words but the query's own.
"""

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import F64, I64, U32, Address, Array, Mut, Number, int64, uint64
from eliteness.kernels.rescoring import structs
from eliteness.kernels.rescoring.structs import PassageOptions, Rescoring, RescoringBuffers

_LEAD_WORDS, _NEAR_WORDS = 10, 8
# With k1 = 0, this keeps the saturation of a tf of 0 from being 0 / 0.
_TINY = 1e-300
# A later passage must be better by more than the rounding errors of the running sum.
_BETTER = 1 + 1e-9


@inline
def length_factor(length: Number, average_length: Number, b: Number) -> Number:
    return 1 - b + b * length / average_length


@inline
def saturate(tf: Number, k1: Number, factor: Number) -> Number:
    return tf * (k1 + 1) / (tf + max(k1 * factor, _TINY))


@inline
def _best_passage(
    terms: Array, positions: Array, weights: Array, length: Number, options: PassageOptions, tfs: Array
) -> tuple[Number, Number, Number]:
    """Slide a passage over the matches. Returns the best BM25 score, and the first and last match that make it."""
    k1, factor = options.k1, length_factor(min(length, options.words), options.average_length, options.b)
    score = best = 0.0
    first = best_first = best_last = int64(0)
    for last in range(len(terms)):
        while positions[first] <= positions[last] - options.words:
            term, first = terms[first], first + 1
            score -= weights[term] * (saturate(tfs[term], k1, factor) - saturate(tfs[term] - 1.0, k1, factor))
            tfs[term] -= 1
        term = terms[last]
        score += weights[term] * (saturate(tfs[term] + 1.0, k1, factor) - saturate(tfs[term], k1, factor))
        tfs[term] += 1
        if score > best * _BETTER:
            best, best_first, best_last = score, first, last
    for term in terms[first:]:
        tfs[term] = 0
    return best, best_first, best_last


@kernel
def find_best_passage(
    terms: U32, positions: I64, weights: F64, length: float, options: PassageOptions, tfs: Mut[U32]
) -> tuple[int, int]:
    """Return the first and the last match of a document's best passage. `tfs` starts as zeros."""
    _, first, last = _best_passage(terms, positions, weights, length, options, tfs)
    return first, last


@inline
def _find_matches(tokens: Array, query_size: Number, codes: Array, terms: Array, positions: Array) -> Number:
    count = position = uint64(0)
    for token in tokens:
        terms[count], positions[count] = token, position
        is_match = uint64(token < query_size)
        count += is_match
        position += is_match | uint64(~codes[token] & 1)
    return int64(count)


@inline
def _add_nearness(terms: Array, positions: Array, weights: Array, nearness: Array) -> None:
    """Each pair of near matches gives both its terms the lesser of their weights, over the distance."""
    for later in range(len(terms)):
        earlier = later - 1
        while earlier >= 0 and positions[later] - positions[earlier] <= _NEAR_WORDS:
            term, other = terms[later], terms[earlier]
            if term != other:
                shared = min(weights[term], weights[other]) / (positions[later] - positions[earlier])
                nearness[term] += shared
                nearness[other] += shared
            earlier -= 1


@kernel
def fill_gains(rescoring: Address, buffers_address: Address, query_size: int, count: int) -> None:
    """Fill the gains of the first `count` documents, but for their head start. A weight below zero gains nothing."""
    options, _, _, table, _ = unpack(Rescoring, rescoring, 0)
    buffers = unpack(RescoringBuffers, buffers_address, 0)
    codes, weights, passage_weights, nearness, tfs, _, _ = buffers.terms
    offsets, gains, rate_weight, least_rates = buffers.documents.token_offsets, buffers.documents.gains, 0.0, np.inf
    for term in range(query_size):
        passage_weights[term] = max(weights[term], 0) * table[codes[term] >> 1, structs.PASSAGE_FACTOR]
        rate_weight += max(weights[term], 0) * table[codes[term] >> 1, structs.RATE_FACTOR]
        nearness[term] = 0
    for index in range(count):
        tokens, length = buffers.tokens[offsets[index] : offsets[index + 1]], buffers.documents.lengths[index]
        match_count = _find_matches(tokens, query_size, codes, buffers.match_terms, buffers.match_positions)
        terms, positions = buffers.match_terms[:match_count], buffers.match_positions[:match_count]
        passage, _, _ = _best_passage(terms, positions, passage_weights, length, options.passages, tfs)
        _add_nearness(terms, positions, passage_weights, nearness)
        early = near = 0.0
        for match in range(match_count):
            if not tfs[terms[match]]:
                early += max(weights[terms[match]], 0) / (1 + positions[match] / _LEAD_WORDS)
            tfs[terms[match]] += 1
        rates = -rate_weight * np.log(1 + length / options.prior_words)
        factor = length_factor(length, options.average_length, options.b)
        for term in range(query_size):
            if tfs[term] and weights[term] > 0:
                row = table[codes[term] >> 1]
                rates += weights[term] * row[structs.RATE_FACTOR] * np.log(1 + tfs[term] * row[structs.RATE_PER_COUNT])
            if nearness[term]:
                near += passage_weights[term] * nearness[term] / (nearness[term] + passage_weights[term] * factor)
            tfs[term], nearness[term] = 0, 0
        gains[index, structs.EARLY_WORDS], gains[index, structs.NEAR_WORDS] = options.lead * early, options.near * near
        gains[index, structs.BEST_PASSAGE], gains[index, structs.WORD_RATES] = options.passage * passage, rates
        least_rates = min(least_rates, rates)
    for index in range(count):  # Only the differences between likelihoods mean anything.
        gains[index, structs.WORD_RATES] = options.rate * (gains[index, structs.WORD_RATES] - least_rates)
