"""Reading the best documents of a first pass, and putting their new scores among the results of a second.

Each query has a group of texts: first its own distinct terms, and then its documents. A slot is a term within
one group. Slots are numbered in order of first occurrence, so nothing depends on how segments number their terms.
"""

import numpy as np

from eliteness.kernels.compiler import Array, Number, helper, int64, kernel, reads, scalar, section, uint64, writes
from eliteness.kernels.keys import as_result, key_number, make_key, sort
from eliteness.kernels.plan import FIRST_RESULT, FOUND
from eliteness.kernels.strings import MULTIPLIER

# Columns of the evidence for a query's term in a document.
COUNT, FIRST_PLACE, NEARNESS, LENT = range(4)
NEAR_WORDS = 8
# Columns of a hash table's cell: a term, its slot plus one, and its latest entry.
_TERM, _SLOT, _ENTRY = range(3)


@helper
def _cell_of(table: Array, term: Number, first_slot: Number) -> Number:
    """A cell of an earlier group is as good as free."""
    cell = (uint64(term) * MULTIPLIER >> uint64(32)) * uint64(len(table)) >> uint64(32)
    while table[cell, _SLOT] > first_slot and table[cell, _TERM] != term:
        cell = cell + uint64(1) if cell + uint64(1) < uint64(len(table)) else uint64(0)
    return cell


@kernel(
    writes(np.uint32), reads(np.int64), reads(np.int64), writes(np.uint32, 2),
    writes(np.uint32), writes(np.int64), writes(np.int64), writes(np.float64), writes(np.int64),
)  # fmt: skip
def count_slots(
    tokens: Array, text_bounds: Array, groups: Array, table: Array,
    terms: Array, slot_bounds: Array, slots: Array, tfs: Array, entry_bounds: Array,
) -> None:  # fmt: skip
    """Turn terms into slots, and give each text an entry for each of its slots. `table` starts as zeros."""
    slot_count = entry_count = slot_bounds[0] = entry_bounds[0] = int64(0)
    for group in range(len(groups) - 1):
        for text in range(groups[group], groups[group + 1]):
            for place in range(text_bounds[text], text_bounds[text + 1]):
                cell = table[_cell_of(table, tokens[uint64(place)], slot_bounds[group])]
                is_new = cell[_SLOT] <= slot_bounds[group]
                if is_new:
                    cell[_TERM] = terms[slot_count] = tokens[uint64(place)]
                    slot_count += 1
                    cell[_SLOT] = slot_count
                if is_new or cell[_ENTRY] < entry_bounds[text]:
                    cell[_ENTRY], slots[entry_count], tfs[entry_count] = entry_count, cell[_SLOT] - 1, 0
                    entry_count += 1
                tfs[cell[_ENTRY]] += 1
                tokens[uint64(place)] = cell[_SLOT] - 1
            entry_bounds[text + 1] = entry_count
        slot_bounds[group + 1] = slot_count


@section
def _read_places(words: Array, is_stop: Array, first_slot: Number, weights: Array, recent: Array, rows: Array) -> None:
    """One document's counts, first places and nearness. Stop words take no place, unless the query has them."""
    place = matches = int64(0)
    for slot in words:
        term = int64(slot) - first_slot
        if term < len(weights):
            if not rows[term, COUNT]:
                rows[term, FIRST_PLACE] = place
            rows[term, COUNT] += 1
            for back in range(matches - 1, max(matches - NEAR_WORDS, 0) - 1, -1):
                other, distance = recent[back % NEAR_WORDS, 0], place - recent[back % NEAR_WORDS, 1]
                shared = min(weights[term], weights[other]) / distance
                if other != term and distance <= NEAR_WORDS and shared > 0:
                    rows[term, NEARNESS] += shared / weights[term]
                    rows[other, NEARNESS] += shared / weights[other]
            recent[matches % NEAR_WORDS, 0], recent[matches % NEAR_WORDS, 1] = term, place
            matches += 1
        place += term < len(weights) or not is_stop[slot]


@section
def _multiply(slots: Array, values: Array, bounds: Array, latest: Array, links: Array, products: Array) -> None:
    """The dot product of each document with itself and with each before it. Entries of one slot are linked."""
    for document in range(len(bounds) - 1):
        row = products[document]
        for other in range(document + 1):
            row[other] = 0
        for entry in range(bounds[document], bounds[document + 1]):
            if values[entry]:
                linked = links[entry, 0] = latest[slots[entry]]
                links[entry, 1], latest[slots[entry]] = document, entry
                row[document] += values[entry] * values[entry]
                while linked:  # The first entry of all is a query's, so no document's is 0.
                    row[uint64(links[uint64(linked), 1])] += values[entry] * values[uint64(linked)]
                    linked = links[uint64(linked), 0]


@section
def _lend(products: Array, scales: Array, rows: Array, terms: Number) -> None:
    """The mean of the others' scaled counts, by the cube of the cosine. One with a scale of 0 lends nothing."""
    count = len(scales)
    inverse_norms, totals, lent = products[count], products[count + 1], products[count + 2]
    for document in range(count):
        square = products[document, document]
        inverse_norms[document], products[document, document] = 1 / np.sqrt(square) if square else 0, 0
        totals[document] = 0
        for other in range(document):
            cosine = products[document, other] * inverse_norms[document] * inverse_norms[other]
            products[document, other] = products[other, document] = cosine * cosine * cosine
    # Sums run down columns, so that they are done many at a time and still in one order.
    for other in range(count):
        for document in range(count if scales[other] else 0):
            totals[document] += products[other, document]
    for term in range(terms):
        for document in range(count):
            lent[document] = 0
        for other in range(count):
            scaled, likeness = scales[other] * rows[other * terms + term, COUNT], products[other]
            for document in range(count if scaled else 0):
                lent[document] += scaled * likeness[document]
        for document in range(count):
            rows[document * terms + term, LENT] = lent[document] / totals[document] if totals[document] else 0


@kernel(
    reads(np.uint32), reads(np.int64), reads(np.int64), reads(np.int64), reads(np.int64), reads(np.int64),
    reads(np.bool_), reads(np.float64), reads(np.float64), reads(np.float64),
    writes(np.int64), writes(np.int64, 2), writes(np.int64, 2), writes(np.float64, 2), writes(np.float64, 2),
)  # fmt: skip
def gather_evidence(
    tokens: Array, text_bounds: Array, groups: Array, slot_bounds: Array, slots: Array, entry_bounds: Array,
    is_stop: Array, query_weights: Array, values: Array, scales: Array,
    latest: Array, links: Array, recent: Array, products: Array, evidence: Array,
) -> None:  # fmt: skip
    """Fill a row for each document and each term of its query. `latest` and `evidence` start as zeros.

    `products` has three rows to spare.
    """
    at = int64(0)
    for group in range(len(groups) - 1):
        first, end, first_slot = groups[group] + 1, groups[group + 1], slot_bounds[group]
        terms = text_bounds[first] - text_bounds[first - 1]
        rows, weights = evidence[at:], query_weights[first_slot : first_slot + terms]
        for text in range(first, end):
            words = tokens[text_bounds[text] : text_bounds[text + 1]]
            _read_places(words, is_stop, first_slot, weights, recent, rows[(text - first) * terms :])
        _multiply(slots, values, entry_bounds[first : end + 1], latest, links, products)
        _lend(products, scales[first:end], rows, terms)
        at += (end - first) * terms


@helper
def _key_of(result: Number) -> Number:
    return make_key(np.uint32(result >> uint64(32)).view(np.float32), key_number(result))


@helper
def _keep_best(keys: Array, count: Number, k: Number, merged: Array, at: Number, query: Array) -> Number:
    """Write them as a query's results. Returns where the next query's go."""
    sort(keys[0][:count], keys[1])
    query[FIRST_RESULT], query[FOUND] = at, min(count, k)
    for place in range(min(count, k)):
        merged[at + place] = as_result(keys[0, place])
    return at + min(count, k)


@kernel(
    reads(np.uint64), reads(np.int64, 2), reads(np.int64), reads(np.float32), reads(np.int64), scalar(np.int64),
    writes(np.uint64, 2), writes(np.uint64), writes(np.int64, 2),
)  # fmt: skip
def merge_rescored(
    results: Array, queries: Array, numbers: Array, scores: Array, bounds: Array, k: Number,
    keys: Array, merged: Array, merged_queries: Array,
) -> None:  # fmt: skip
    """Each query's best k of its results and its rescored documents, whose new scores take the place of their old."""
    at = int64(0)
    for query in range(len(bounds) - 1):
        own, count = numbers[bounds[query] : bounds[query + 1]], int64(0)
        for result in results[queries[query, FIRST_RESULT] : queries[query, FIRST_RESULT] + queries[query, FOUND]]:
            number, repeats = key_number(result), 0
            for place in range(len(own)):
                repeats += own[place] == number
            keys[0, count] = _key_of(result)
            count += not repeats
        for place in range(len(own)):
            keys[0, count + place] = make_key(scores[bounds[query] + place], own[place])
        at = _keep_best(keys, count + len(own), k, merged, at, merged_queries[query])


@kernel(
    reads(np.uint64), reads(np.int64, 2), reads(np.int64, 2), scalar(np.int64),
    writes(np.uint64, 2), writes(np.uint64), writes(np.int64, 2),
)  # fmt: skip
def merge_lists(
    results: Array, starts: Array, sizes: Array, k: Number, keys: Array, merged: Array, queries: Array
) -> None:
    """Each query's best k of several lists, which `starts` and `sizes` give by list and query."""
    at = int64(0)
    for query in range(len(queries) - 1):
        count = int64(0)
        for number in range(len(starts)):
            for result in results[starts[number, query] : starts[number, query] + sizes[number, query]]:
                keys[0, count] = _key_of(result)
                count += 1
        at = _keep_best(keys, count, k, merged, at, queries[query])
