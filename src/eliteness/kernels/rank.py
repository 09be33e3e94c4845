"""The top k of one segment, merged into what earlier segments gave."""

from typing import Any

import numpy as np

from eliteness.kernels.compiler import (
    NOTHING,
    Array,
    Number,
    float32,
    helper,
    int64,
    kernel,
    reads,
    scalar,
    section,
    together,
    uint64,
    writes,
)
from eliteness.kernels.fields import FIELDS, admit_scored, first_code
from eliteness.kernels.keys import as_result, copy, key_number, key_score, make_key, sort
from eliteness.kernels.lists import (
    CURVE,
    FIRST_CODE,
    FLAT,
    REPEATS,
    SHARED,
    SINGLES,
    START,
    Segment,
    mark_all,
    prefetch_runs,
)
from eliteness.kernels.machine import prefetch
from eliteness.kernels.plan import FIRST_RESULT, FIRST_TERM, FLOOR, FOUND, PLAN
from eliteness.kernels.pool import Pool, trim
from eliteness.kernels.postings import (
    CHECKSUM_WORDS,
    HEADER_WORDS,
    RECORD_START,
    RUN_WORDS,
    SHAPES_USED,
    read_run,
    run_words,
)
from eliteness.kernels.seed import first_floor, is_worth_seeding
from eliteness.kernels.window import (
    Query,
    Scratch,
    add_essential,
    add_every_list,
    add_remaining,
    collect_by_scan,
    collect_by_walk,
    split_lists,
    take_every_mark,
)

# A term's own curve follows these two cells, which hold its highest value for a single and for any posting.
CURVE_HEADER = 2
# With weights above this, a document matches if and only if its sum is above zero.
_LEAST_WEIGHT = 1e-9
# Above this threshold, a document whose sum is not above zero cannot be a result, whether it matches or not.
_LEAST_THRESHOLD = 1e-20
_ADDEND_ROUNDING = 1e-6


@section
def _locate_runs(
    segment: Segment, entries: Array, curves: Array, open_windows: Array, terms: Array, weights: Array,
    fields: Any, runs: Array, order: Array,
) -> Number:  # fmt: skip
    """Fill `runs[window, term]`, and give each open window that has any a key for its promise. Returns how many."""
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
        curve, codes = 0 if segment.layout == SHARED else curves[terms[term]], first_code(segment, fields, terms[term])
        for run in range(record[CHECKSUM_WORDS]):
            window, singles, repeats = read_run(record, run)
            row = runs[uint64(window), uint64(term)]
            row[START], row[SINGLES], row[REPEATS] = at, singles, repeats
            row[CURVE], row[FIRST_CODE] = curve, codes + window * segment.window
            postings += singles + repeats
            at += run_words(singles, repeats, segment.window, len(segment.shape_cells))
        weight_per_posting = weights[term] / postings
        for run in range(record[CHECKSUM_WORDS]):
            window, singles, repeats = read_run(record, run)
            promise = key_score(order[window]) if order[window] else 0.0
            order[window] = make_key(promise + weight_per_posting * (singles + repeats), window)
    occupied = 0
    for window in range(len(runs)):
        order[occupied] = order[window]
        occupied += order[window] != 0 and open_windows[window]
    return occupied


@section
def _weigh_lists(
    segment: Segment, entries: Array, curves: Array, ceilings: Array, terms: Array, weights: Array,
    fields: Any, are_bounds: Number, query: Query,
) -> Number:  # fmt: skip
    """Fill the query's weights and ceilings. Returns whether a document could match and gain nothing."""
    has_slight_terms = False
    for place in range(len(terms)):
        term, weight, repeats, singles = terms[place], weights[place], 2 * place + REPEATS, 2 * place + SINGLES
        has_slight_terms |= weight < _LEAST_WEIGHT
        query.weights[repeats] = query.weights[singles] = max(weight, float32(0)) if are_bounds else weight
        if segment.layout == SHARED:
            for_single, for_any = float32(1), ceilings[entries[term, SHAPES_USED]]
        else:
            for_single, for_any = segment.ratios[curves[term] - 2], segment.ratios[curves[term] - 1] * ceilings[0]
            if first_code(segment, fields, term) == FLAT:
                query.weights[singles] *= for_single
        query.ceilings[singles], query.ceilings[repeats] = max(weight, 0) * for_single, max(weight, 0) * for_any
    return has_slight_terms


@section
def _finish_scores(segment: Segment, first: Number, offsets: Array, mass: Number, scores: Array) -> None:
    length_codes, document_factors = segment.length_codes[first:], segment.document_factors[first:]
    if len(document_factors):
        for candidate in range(len(offsets)):
            scores[candidate] *= document_factors[offsets[candidate]]
    else:
        for candidate in range(len(offsets)):
            scores[candidate] *= segment.factors[length_codes[offsets[candidate]]]
    if len(segment.addends):
        for candidate in range(len(offsets)):
            scores[candidate] += mass * segment.addends[length_codes[offsets[candidate]]]


@helper
def _threshold(floor: Number, most_added: Number) -> Number:
    """What `factor * sum` must reach."""
    if not floor:
        return 0.0
    score = np.float64(key_score(floor))
    return score - most_added - _ADDEND_ROUNDING * abs(score)


@section
def _sweep(
    segment: Segment, query: Query, has_slight_terms: Number, mass: Number, most_added: Number,
    runs: Array, order: Array, scratch: Scratch, fields: Any, terms: Array, weights: Array,
    pool: Pool, found: Number, floor: Number,
) -> tuple[Number, Number]:  # fmt: skip
    """Visit the windows, most promising first so that the threshold rises early. Returns the new (found, floor)."""
    for place in range(len(order)):
        if place + 1 < len(order):
            prefetch_runs(segment, runs[key_number(order[place + 1])], len(query.lists) // 2)
        window_runs, first = runs[key_number(order[place])], key_number(order[place]) * segment.window
        caps, threshold = segment.caps[first : first + segment.window], _threshold(floor, most_added)
        if has_slight_terms and threshold < _LEAST_THRESHOLD:
            mark_all(segment, window_runs, query.lists, caps, scratch.sums, scratch.marked)
            caps, essential, by_scan = scratch.marked[: segment.window], take_every_mark(query), True
        else:
            essential, by_scan = split_lists(segment, query, window_runs, threshold)
        if not essential:
            continue
        is_seeded = is_worth_seeding(segment, query, window_runs, fields, pool.k, floor)
        by_scan, done = add_essential(segment, query, window_runs, essential, by_scan | is_seeded, scratch), int64(0)
        if is_seeded:
            floor = first_floor(segment, caps, pool.k, scratch)
        while done < len(caps):
            threshold = _threshold(floor, most_added)
            if by_scan:
                count, done = collect_by_scan(segment, query, essential, threshold, caps, done, scratch)
            else:
                count = collect_by_walk(segment, query, window_runs, essential, threshold, caps, scratch)
                done = len(caps)
            count = add_remaining(segment, query, window_runs, essential, threshold, scratch, count)
            offsets = scratch.candidates[:count]
            _finish_scores(segment, first, offsets, mass, scratch.partial)
            found, floor = admit_scored(
                segment, fields, terms, weights, window_runs, first, offsets, scratch.partial, pool, found, floor
            )
    return found, floor


@section
def _sweep_among(
    segment: Segment, query: Query, has_slight_terms: Number, mass: Number,
    runs: Array, documents: Array, scratch: Scratch, fields: Any, terms: Array, weights: Array,
    pool: Pool, found: Number, floor: Number,
) -> tuple[Number, Number]:  # fmt: skip
    """Score some ascending documents, in place of all."""
    done = 0
    while done < len(documents):
        window, count = documents[done] // segment.window, int64(0)
        first = window * segment.window
        while done < len(documents) and documents[uint64(done)] < first + segment.window:
            scratch.candidates[uint64(count)] = documents[uint64(done)] - first
            count, done = count + 1, done + 1
        if done < len(documents):
            prefetch_runs(segment, runs[documents[done] // segment.window], len(terms))
        offsets = scratch.candidates[: add_every_list(segment, query, runs[window], has_slight_terms, scratch, count)]
        _finish_scores(segment, first, offsets, mass, scratch.partial)
        found, floor = admit_scored(
            segment, fields, terms, weights, runs[window], first, offsets, scratch.partial, pool, found, floor
        )
    return found, floor


def rank_segment(
    postings: Array, window: Number, first_document: Number, entries: Array, length_codes: Array,
    factors: Array, document_factors: Array, addends: Array, least_addend: Number, top_addend: Number, ceilings: Array,
    caps: Array, open_windows: Array, layout: Number, shape_cells: Array, ratios: Array, curves: Array,
    terms: Array, weights: Array, masses: Array, lists: Array, queries: Array,
    sums: Array, carried: Array, positions: Array, candidates: Array, partial: Array,
    candidate_caps: Array, marked: Array,
    runs: Array, by_list: Array, remaining: Array, keys: Array,
    results: Array, is_last: Number, among: Any, fields: Any,
) -> None:  # fmt: skip
    """Bring each planned query's results up to date with one more segment. The last segment sorts them.

    `among` is None, or some documents and each query's span of them. `fields` is None but for BM25F.
    """
    segment = Segment(
        postings, window, first_document, length_codes, factors, document_factors, addends, caps,
        np.float64(ceilings[0]), layout, ratios, shape_cells,
    )  # fmt: skip
    scratch = Scratch(sums, carried, positions, candidates, partial, candidate_caps, marked)
    runs, has_fields = runs[: len(open_windows)], fields is not None
    for number in range(len(queries) - 1):
        first, last = queries[number, FIRST_TERM], queries[number + 1, FIRST_TERM]
        own_terms, own_weights, mass = terms[first:last], weights[first:last], masses[number]
        best = results[queries[number, FIRST_RESULT] : queries[number + 1, FIRST_RESULT]]
        found, floor = queries[number, FOUND], uint64(queries[number, FLOOR])
        pool, order = Pool(keys[0], keys[1], len(best)), keys[2]
        if among is not None:  # noqa: SIM102 (the compiler settles a test of its own)
            if among[1][number, 0] == among[1][number, 1]:
                own_terms = own_terms[:0]
        occupied = _locate_runs(segment, entries, curves, open_windows, own_terms, own_weights, fields, runs, order)
        order = order[:occupied]
        for term in terms[last : queries[min(number + 2, len(queries) - 1), FIRST_TERM]]:
            prefetch(postings, entries[term, RECORD_START])  # For the next query.
        if len(order):
            query = Query(lists[2 * first : 2 * last], by_list[0], by_list[1], remaining)
            slight = _weigh_lists(
                segment, entries, curves, ceilings, own_terms, own_weights, fields, has_fields, query
            )  # fmt: skip
            copy(best[:found], pool.keys)
            if among is None:
                sort(order, pool.spare)
                most_added = np.float64(max(mass * float32(least_addend), mass * float32(top_addend)))
                found, floor = _sweep(
                    segment, query, slight, mass, most_added, runs, order, scratch,
                    fields, own_terms, own_weights, pool, found, floor,
                )  # fmt: skip
            else:
                documents = among[0][among[1][number, 0] : among[1][number, 1]]
                found, floor = _sweep_among(
                    segment, query, slight, mass, runs, documents, scratch,
                    fields, own_terms, own_weights, pool, found, floor,
                )  # fmt: skip
            if found > pool.k:
                found, floor = trim(pool, found)
            copy(pool.keys[:found], best)
            queries[number, FOUND], queries[number, FLOOR] = found, floor
        if is_last:
            sort(best[:found], pool.spare)
            for place in range(found):
                best[place] = as_result(best[place])


POSTINGS = reads(np.uint16), scalar(np.int64), scalar(np.int64)
TABLES = (
    reads(np.uint16), reads(np.float32), reads(np.float32), reads(np.float32), scalar(np.float64), scalar(np.float64),
    reads(np.float32), reads(np.uint8), reads(np.bool_), scalar(np.int64), reads(np.uint32), reads(np.float32),
    reads(np.int64),
)  # fmt: skip
RANKING = (
    writes(np.float32), writes(np.float64), writes(np.uint16), writes(np.uint16), writes(np.float32),
    writes(np.uint8), writes(np.uint8),
    writes(np.int64, 3), writes(np.float32, 2), writes(np.float32, 2), writes(np.uint64, 2),
)  # fmt: skip
RUNS = len(Scratch._fields)
AMONG = together(reads(np.uint32), reads(np.int64, 2))
_ARGUMENTS = (
    *POSTINGS, reads(np.int64, 2), *TABLES, *PLAN, writes(np.int64, 2), *RANKING, writes(np.uint64), scalar(np.bool_),
)  # fmt: skip

RANK_SEGMENT = {
    (is_among, has_fields): kernel(*_ARGUMENTS, AMONG if is_among else NOTHING, FIELDS if has_fields else NOTHING)(
        rank_segment
    )
    for is_among in (False, True)
    for has_fields in (False, True)
}
"""Each is compiled when it is first needed, so that a plain search waits for no more than its own."""
