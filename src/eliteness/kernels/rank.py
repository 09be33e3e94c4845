"""The top k of one segment, merged into what earlier segments gave."""

import numpy as np

from eliteness.kernels.compiler import Array, Number, int64, kernel, reads, scalar, section, uint64, writes
from eliteness.kernels.keys import copy, key_number, key_score, make_key, sort
from eliteness.kernels.lists import REPEATS, SINGLES, START, Segment, prefetch_runs
from eliteness.kernels.machine import prefetch
from eliteness.kernels.plan import FIRST_RESULT, FIRST_TERM, FLOOR, FOUND
from eliteness.kernels.pool import Pool, admit, trim
from eliteness.kernels.postings import (
    CHECKSUM_WORDS,
    HEADER_WORDS,
    RECORD_START,
    RUN_WORDS,
    SHAPES_USED,
    read_run,
    run_words,
)
from eliteness.kernels.window import (
    Query,
    Scratch,
    add_essential,
    add_remaining,
    collect_by_scan,
    collect_by_walk,
    split_lists,
)


@section
def _locate_runs(segment: Segment, entries: Array, terms: Array, weights: Array, runs: Array, order: Array) -> Number:
    """Fill `runs[window, term]`, and give each window that has any a key for its promise. Returns how many have."""
    for window in range(len(runs)):
        order[window] = 0
        for term in range(len(terms)):
            runs[window, term, SINGLES] = runs[window, term, REPEATS] = 0
    for term in range(len(terms)):
        start = entries[terms[term], RECORD_START]
        if start < 0:
            continue
        record, postings = segment.postings[start:], 0
        at = start + HEADER_WORDS + RUN_WORDS * record[CHECKSUM_WORDS]
        for run in range(record[CHECKSUM_WORDS]):
            window, singles, repeats = read_run(record, run)
            runs[window, term, START], runs[window, term, SINGLES], runs[window, term, REPEATS] = at, singles, repeats
            postings += singles + repeats
            at += run_words(singles, repeats, segment.window, len(segment.ratios))
        weight_per_posting = weights[term] / postings
        for run in range(record[CHECKSUM_WORDS]):
            window, singles, repeats = read_run(record, run)
            order[window] = make_key(key_score(order[window]) + weight_per_posting * (singles + repeats), window)
    occupied = 0
    for window in range(len(runs)):
        order[occupied] = order[window]
        occupied += order[window] != 0
    return occupied


@section
def _sweep(
    segment: Segment,
    query: Query,
    runs: Array,
    order: Array,
    scratch: Scratch,
    pool: Pool,
    found: Number,
    floor: Number,
) -> tuple[Number, Number]:
    """Visit the windows, most promising first so that the threshold rises early. Returns the new (found, floor)."""
    for place in range(len(order)):
        if place + 1 < len(order):
            prefetch_runs(segment, runs[key_number(order[place + 1])], len(query.weights))
        window_runs, first = runs[key_number(order[place])], key_number(order[place]) * segment.window
        essential, by_scan = split_lists(segment, query, window_runs, key_score(floor))
        if not essential:
            continue
        by_scan = add_essential(segment, query, window_runs, essential, by_scan, scratch)
        caps, length_codes, done = segment.caps[first : first + segment.window], segment.length_codes[first:], int64(0)
        while done < len(caps):
            threshold = key_score(floor)
            if by_scan:
                count, done = collect_by_scan(segment, query, essential, threshold, caps, done, scratch)
            else:
                count = collect_by_walk(segment, query, window_runs, essential, threshold, caps, scratch)
                done = len(caps)
            count = add_remaining(segment, query, window_runs, essential, threshold, scratch, count)
            offsets, scores = scratch.candidates[:count], scratch.partial
            for candidate in range(len(offsets)):
                scores[candidate] *= segment.factors[length_codes[offsets[candidate]]]
            found, floor = admit(pool, found, floor, segment.first_document + first, offsets, scores)
    return trim(pool, found) if found > pool.k else (found, floor)


@kernel(
    reads(np.uint16), scalar(np.int64), scalar(np.int64), reads(np.uint16),
    reads(np.float32), reads(np.float32), reads(np.float32), reads(np.uint8), reads(np.int64, 2),
    reads(np.int64), reads(np.float32), reads(np.uint64), writes(np.int64, 2),
    writes(np.float32), writes(np.float64), writes(np.uint16), writes(np.uint16), writes(np.float32), writes(np.uint8),
    writes(np.int64, 3), writes(np.float32), writes(np.float32, 2), writes(np.uint64, 2),
    writes(np.uint64), scalar(np.bool_),
)  # fmt: skip
def rank_segment(
    postings: Array, window: Number, first_document: Number, length_codes: Array,
    factors: Array, ratios: Array, ceilings: Array, caps: Array, entries: Array,
    terms: Array, weights: Array, lists: Array, queries: Array,
    sums: Array, carried: Array, positions: Array, candidates: Array, partial: Array, candidate_caps: Array,
    runs: Array, term_ceilings: Array, remaining: Array, keys: Array,
    results: Array, is_last: Number,
) -> None:  # fmt: skip
    """Bring each planned query's results up to date with one more segment. The last segment sorts them."""
    segment = Segment(postings, window, first_document, length_codes, factors, ratios, caps, np.float64(ceilings[0]))
    scratch = Scratch(sums, carried, positions, candidates, partial, candidate_caps)
    runs = runs[: len(caps) // window]
    for number in range(len(queries) - 1):
        first, last = queries[number, FIRST_TERM], queries[number + 1, FIRST_TERM]
        best = results[queries[number, FIRST_RESULT] : queries[number + 1, FIRST_RESULT]]
        found, floor = queries[number, FOUND], uint64(queries[number, FLOOR])
        pool, order = Pool(keys[0], keys[1], len(best)), keys[2]
        order = order[: _locate_runs(segment, entries, terms[first:last], weights[first:last], runs, order)]
        for term in terms[last : queries[min(number + 2, len(queries) - 1), FIRST_TERM]]:
            prefetch(postings, entries[term, RECORD_START])  # For the next query.
        if len(order):
            sort(order, pool.spare)
            for term in range(first, last):
                term_ceilings[term - first] = weights[term] * ceilings[entries[terms[term], SHAPES_USED]]
            query = Query(lists[2 * first : 2 * last], weights[first:last], term_ceilings, remaining)
            copy(best[:found], pool.keys)
            found, floor = _sweep(segment, query, runs, order, scratch, pool, found, floor)
            copy(pool.keys[:found], best)
            queries[number, FOUND], queries[number, FLOOR] = found, floor
        if is_last:
            sort(best[:found], pool.spare)
