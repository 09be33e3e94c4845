"""One plain query in one call: its terms are numbered here, then looked up, planned and ranked as a batch's are."""

import numpy as np

from eliteness.kernels import plan, postings, rank
from eliteness.kernels.compiler import (
    BYTES,
    NOTHING,
    Array,
    Number,
    int64,
    kernel,
    reads,
    scalar,
    section,
    together,
    uint64,
    writes,
)
from eliteness.kernels.held import Layout, caller_of
from eliteness.kernels.plan import END_OF_QUERY, FOUND
from eliteness.kernels.strings import PADDING, locate

# In place of a number of results.
NOT_ANSWERED, NEEDS_WEIGHTS = -1, -2
_INTEGER = scalar(np.int64)

# A segment's dictionary, its postings and its tables; and the documents to rank among, unless there are no spans.
SEGMENTS = Layout(
    together(together(*postings.DICTIONARY), together(*rank.POSTINGS), together(*rank.TABLES), rank.AMONG)
)
# The address and number of those; weights by df; no amounts; the model's manner; a seed; and the callees' addresses.
SEARCH = Layout(
    together(
        _INTEGER, _INTEGER, reads(np.float64), reads(np.float64), together(*plan.MANNER), scalar(np.uint32),
        together(_INTEGER, _INTEGER, _INTEGER, _INTEGER),
    )
)  # fmt: skip
# Room for the terms' table; their tokens, frequencies and weights; their entries by segment; and the table of queries.
WORKSPACE = Layout(
    together(
        together(writes(np.uint8), writes(np.uint32), writes(np.uint32)),
        writes(np.int64), writes(np.float64), writes(np.float64), writes(np.int64, 2), writes(np.int64, 2),
        together(*plan.PLANNING), together(*plan.PLAN), together(*rank.RANKING),
    )
)  # fmt: skip

_read_segment, _read_search, _read_workspace = SEGMENTS.read, SEARCH.read, WORKSPACE.read
_look_up, _plan = caller_of(postings.look_up, scalar(np.bool_)), caller_of(plan.plan_queries, _INTEGER)
_rank, _rank_among = (caller_of(rank.RANK_SEGMENT[is_among, False], NOTHING) for is_among in (False, True))


@section
def _number_terms(
    text: bytes, data: Array, bounds: Array, slots: Array, seed: Number, tokens: Array
) -> tuple[Number, Number]:
    """Returns how many tokens and distinct terms there are, or (0, 0) if they do not fit."""
    if len(text) + PADDING >= len(data):
        return 0, 0
    for slot in range(len(slots)):
        slots[slot] = 0
    count = terms = end = int64(0)
    for at in range(len(text) + 1):
        data[uint64(end)] = byte = text[at] if at < len(text) else 0
        end += 1
        if byte:
            continue
        if terms + 1 == len(bounds) or count + 1 == len(tokens):
            return 0, 0
        slot = locate(data, bounds, slots, seed, data, bounds[terms], end - 1)
        if not slots[slot]:
            terms += 1
            bounds[terms], slots[slot] = end, terms
        tokens[count], count, end = slots[slot] - 1, count + 1, int64(bounds[terms])
    tokens[count] = END_OF_QUERY
    return count + 1, terms


@kernel(_INTEGER, _INTEGER, BYTES, writes(np.uint64))
def search_terms(search: Number, workspace: Number, text: bytes, results: Array) -> Number:
    """Rank terms that are joined by zero bytes, and return how many of the results are filled.

    A weight of all zero bits is not yet known: its df is then left first among the frequencies.
    """
    segments, count, by_df, amounts, manner, seed, addresses = _read_search(search, 0)
    table, tokens, frequencies, weights, entries, queries, planning, planned, ranking = _read_workspace(workspace, 0)
    data, bounds, slots = table
    size, terms = _number_terms(text, data, bounds, slots, seed, tokens)
    if not terms or count * terms > len(entries):
        return NOT_ANSWERED
    frequencies, weights = frequencies[:terms], weights[:terms]
    for term in range(terms):
        frequencies[term] = 0
    for home in range(count):
        own = entries[home * terms : (home + 1) * terms]
        if not _look_up(addresses[0], (_read_segment(segments, home)[0], (data, bounds, own, frequencies))):
            return NOT_ANSWERED
    for term in range(terms):
        weight = by_df[max(int64(frequencies[term]), 1)]
        if not np.float64(weight).view(np.int64):
            frequencies[0] = max(frequencies[term], 1)
            return NEEDS_WEIGHTS
        weights[term] = weight + 0.0
    asked = tokens[:size], amounts, frequencies, weights
    if _plan(addresses[1], (asked, manner, (len(results),), planning, planned, (queries,))) < 0:
        return NOT_ANSWERED
    for home in range(count):
        _, records, tables, among = _read_segment(segments, home)
        own = entries[home * terms : (home + 1) * terms]
        last = results, home + 1 == count
        if len(among[1]):
            _rank_among(addresses[3], (records, (own,), tables, planned, (queries,), ranking, last, (among, None)))
        else:
            _rank(addresses[2], (records, (own,), tables, planned, (queries,), ranking, last, (None, None)))
    return queries[0, FOUND]
