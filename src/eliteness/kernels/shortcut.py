"""Plain queries in one call, from their texts to their results, through the kernels that the longer way calls."""

import numpy as np

from eliteness.kernels import front, plan, postings, rank
from eliteness.kernels.compiler import BYTES, NOTHING, Array, Number, int64, kernel, reads, scalar, together, writes
from eliteness.kernels.front import NOT_ANSWERED, learn_terms, list_terms, number_words
from eliteness.kernels.held import Layout, caller_of
from eliteness.kernels.plan import FOUND
from eliteness.kernels.rank import AMONG

# Like those of `front`. It leaves the terms' frequencies, and -1 after them.
NEEDS_WEIGHTS = -4
_INTEGER = scalar(np.int64)

# A segment's dictionary, its postings and its tables; and the documents to rank among, unless there are no spans.
SEGMENTS = Layout(together(together(*postings.DICTIONARY), together(*rank.POSTINGS), together(*rank.TABLES), AMONG))
# The address and number of those; how to scan; weights by df; no amounts; the model's manner; the callees' addresses.
SEARCH = Layout(
    together(
        _INTEGER, _INTEGER, together(reads(np.uint8), scalar(np.uint8), scalar(np.bool_)),
        reads(np.float64), reads(np.float64), together(*plan.MANNER), together(*[_INTEGER] * 8),
    )
)  # fmt: skip
# After the front's: the terms' frequencies and weights, their entries by segment, and the table of queries.
ROOM = Layout(
    together(
        front.TABLE, front.SCAN, front.DISTINCT,
        writes(np.float64), writes(np.float64), writes(np.int64, 2), writes(np.int64, 2),
        together(*plan.PLANNING), together(*plan.PLAN), together(*rank.RANKING),
    )
)  # fmt: skip

_read_segment, _read_search, _read_room = SEGMENTS.read, SEARCH.read, ROOM.read
_look_up, _plan = caller_of(postings.look_up, scalar(np.bool_)), caller_of(plan.plan_queries, _INTEGER)
_rank, _rank_among = (caller_of(rank.RANK_SEGMENT[is_among, False], NOTHING) for is_among in (False, True))


@kernel(_INTEGER, _INTEGER, BYTES, _INTEGER, BYTES, writes(np.uint64))
def search_texts(search: Number, room: Number, text: bytes, count: Number, new_terms: bytes, results: Array) -> Number:
    """Rank so many queries, joined by zero bytes, with k results for each. Returns how many the first has.

    With `new_terms`, it goes on from where it asked for them.
    """
    segments, homes, how, by_df, amounts, manner, addresses = _read_search(search, 0)
    table, scan, distinct, frequencies, weights, entries, queries, planning, planned, ranking = _read_room(room, 0)
    if len(new_terms):
        status = learn_terms(addresses, new_terms, table, scan)
    else:
        status = number_words(addresses, how, text, count, table, scan)
    if status < 0:
        return status
    size, terms, longest = list_terms(count, table, scan, distinct)
    term_data, term_bounds, _, _, tokens = distinct
    if homes * terms > len(entries) or min(longest, terms) > ranking[rank.RUNS].shape[1]:
        return NOT_ANSWERED
    frequencies[terms] = -1
    frequencies, queries = frequencies[:terms], queries[: count + 1]
    for term in range(terms):
        frequencies[term] = 0
    for home in range(homes):
        wanted = term_data, term_bounds, entries[home * terms : (home + 1) * terms], frequencies
        if not _look_up(addresses[front.LOOK_UP], (_read_segment(segments, home)[0], wanted)):
            return NOT_ANSWERED
    for term in range(terms):
        if frequencies[term] >= len(by_df):  # A forged record can name a document twice.
            return NOT_ANSWERED
        weight = by_df[max(int64(frequencies[term]), 1)]
        if not np.float64(weight).view(np.int64):
            return NEEDS_WEIGHTS
        weights[term] = weight + 0.0
    asked = tokens[:size], amounts, frequencies, weights
    k = len(results) // count
    if _plan(addresses[front.PLAN], (asked, manner, (k,), planning, planned, (queries,))) < 0:
        return NOT_ANSWERED
    for home in range(homes):
        _, records, tables, among = _read_segment(segments, home)
        own, last = (entries[home * terms : (home + 1) * terms],), (results, home + 1 == homes)
        address = addresses[front.RANK_AMONG if len(among[1]) else front.RANK]
        if len(among[1]):
            _rank_among(address, (records, own, tables, planned, (queries,), ranking, last, (among, None)))
        else:
            _rank(address, (records, own, tables, planned, (queries,), ranking, last, (None, None)))
    return queries[0, FOUND]
