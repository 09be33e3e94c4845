"""The top k of one segment, merged into what earlier segments gave."""

import numpy as np
from numpy import uint64

from eliteness.kernels.compiler import Array, Number, helper, kernel, reads, routine, scalar, writes
from eliteness.kernels.keys import copy, key_number, key_score, make_key, select, sort
from eliteness.kernels.plan import RESULTS, TERMS
from eliteness.kernels.postings import CHECKSUM_WORDS, HEADER_WORDS, RUN_WORDS, read_run, run_words
from eliteness.kernels.window import REPEATS, SINGLES, SLACK, START, Query, Scratch, Segment, list_size, score_window

# Columns of the progress: how many results a query has, and the key that a new one must reach.
FOUND, FLOOR = range(2)
LEAST_SURPLUS = 16
import os
SEED_SHARE = int(os.environ.get("T_SEED", 16))
SEED_K = int(os.environ.get("T_SEEDK", 4))


@helper
def _locate_runs(segment: Segment, starts: Array, terms: Array, weights: Array, runs: Array, order: Array) -> Number:
    """Fill `runs[window, term]`, and give each window that has any a key for how promising it is. Returns how many."""
    for window in range(len(runs)):
        order[window] = 0
        for term in range(len(terms)):
            runs[window, term, SINGLES] = runs[window, term, REPEATS] = 0
    for term in range(len(terms)):
        start = starts[terms[term], 0]
        if start < 0:
            continue
        record = segment.postings[start:]
        at = start + HEADER_WORDS + RUN_WORDS * record[CHECKSUM_WORDS]
        postings = 0
        for run in range(record[CHECKSUM_WORDS]):
            _, singles, repeats = read_run(record, run)
            postings += singles + 3 * repeats
        for run in range(record[CHECKSUM_WORDS]):
            window, singles, repeats = read_run(record, run)
            runs[window, term, START], runs[window, term, SINGLES], runs[window, term, REPEATS] = at, singles, repeats
            at += run_words(singles, repeats, segment.window, len(segment.ratios))
            order[window] = make_key(key_score(order[window]) + weights[term] * (singles + 3 * repeats) / postings, window)
    occupied = 0
    for window in range(len(runs)):
        order[occupied] = order[window]
        occupied += order[window] != 0
    return occupied


@routine
def _sweep(
    segment: Segment, query: Query, runs: Array, order: Array, scratch: Scratch,
    length_codes: Array, factors: Array, first_document: Number, pool: Array, found: Number, floor: Number, k: Number,
) -> tuple[Number, Number]:  # fmt: skip
    """Add each window's documents to a pool of `found` keys, and leave the best k. Returns the new (found, floor)."""
    capacity = k + max(k // 2, LEAST_SURPLUS)
    is_exact = True
    for place in range(len(order)):
        window = key_number(order[place])
        first = window * segment.window
        for candidate in range(score_window(segment, query, runs[window], first, key_score(floor), scratch)):
            document = first + scratch.offsets[candidate]
            score = scratch.partial[candidate] * factors[length_codes[uint64(document)]]
            key = pool[uint64(found)] = make_key(score, first_document + document)
            found += key >= floor
            if found == capacity:
                found, floor = k, select(pool[:found], k)
        if found >= k and (floor == 0 or found > k + k // 4 or place == len(order) - 1):
            found, floor = k, select(pool[:found], k)
    return found, floor


@helper
def _seed_lists(lists: Array, runs: Array, order: Array, k: Number) -> Number:
    """How many of the first lists are worth a sweep of their own, to start from a threshold."""
    total = 0
    for key in order:
        for number in lists:
            total += list_size(runs[key_number(key)], number)
    postings = 0
    for place in range(len(lists)):
        size = 0
        for key in order:
            size += list_size(runs[key_number(key)], lists[place])
        if (postings + size) * SEED_SHARE > total:
            return place if postings >= k * SEED_K else 0
        postings += size
    return 0


@kernel(
    reads(np.uint16), scalar(np.int64), reads(np.uint32), scalar(np.int64),
    reads(np.float32), reads(np.float32), reads(np.float32), reads(np.uint8), reads(np.int64, 2),
    reads(np.int64), reads(np.float32), reads(np.uint64), reads(np.int64, 2),
    writes(np.float32, 2), writes(np.float64), writes(np.uint16, 2), writes(np.int64, 3), writes(np.float32, 2), writes(np.float32), writes(np.uint64, 2),
    writes(np.uint64), writes(np.uint64, 2), scalar(np.bool_),
)  # fmt: skip
def rank_segment(
    postings: Array, window: Number, length_codes: Array, first_document: Number,
    factors: Array, ratios: Array, ceilings: Array, caps: Array, entries: Array,
    terms: Array, weights: Array, lists: Array, bounds: Array,
    floats: Array, carried: Array, shorts: Array, runs: Array, remaining: Array, term_ceilings: Array, keys: Array,
    results: Array, progress: Array, is_last: Number,
) -> None:  # fmt: skip
    """Bring each planned query's results up to date with one more segment. The last segment sorts them."""
    segment = Segment(postings, window, ratios, caps, np.float64(ceilings[0]))
    scratch = Scratch(floats[0], carried, shorts[0], shorts[1], floats[1])
    pool, order, spare = keys[0], keys[1], keys[2]
    runs = runs[: len(caps) // window]
    for number in range(len(progress)):
        first, last = bounds[number, TERMS], bounds[number + 1, TERMS]
        best = results[bounds[number, RESULTS] : bounds[number + 1, RESULTS]]
        found, floor, k = np.int64(progress[number, FOUND]), progress[number, FLOOR], len(best)
        windows = order[: _locate_runs(segment, entries, terms[first:last], weights[first:last], runs, order)]
        if len(windows):
            sort(windows, spare)
            for term in range(first, last):
                if entries[terms[term], 0] >= 0:
                    term_ceilings[term - first] = weights[term] * ceilings[entries[terms[term], 1]]
            query = Query(lists[2 * first : 2 * last], weights[first:last], term_ceilings, remaining)
            seeds = 0 if floor else _seed_lists(query.lists, runs, windows, k)
            if seeds:
                seed = Query(query.lists[:seeds], query.weights, term_ceilings, remaining)
                _, floor = _sweep(segment, seed, runs, windows, scratch, length_codes, factors, first_document, pool, np.int64(0), floor, k)
                floor = make_key(key_score(floor) * (1 - SLACK), -1)
            copy(best[:found], pool)
            found, floor = _sweep(segment, query, runs, windows, scratch, length_codes, factors, first_document, pool, found, floor, k)
            copy(pool[:found], best)
            progress[number, FOUND], progress[number, FLOOR] = found, floor
        if is_last:
            sort(best[:found], spare)
