"""Planning queries, matching clauses, looking terms up and gathering ids, against sets, dicts and lists."""

import math
import random

import numpy as np
import pytest
from tiny_segment import TinySegment, flatten, forward_index, offsets_for, pack, random_tfs, term_names, to_hits

from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.postings.accumulate import TF1, TFN
from eliteness.kernels.postings.dictionary import TERM_INFO_COLUMNS, Dictionary
from eliteness.kernels.search.ids import SegmentIds, gather_ids
from eliteness.kernels.search.match import (
    ANY_TERM,
    ANY_TERM_IN_FIELD,
    PHRASE,
    Clauses,
    MatchSource,
    match_clauses,
    order_clauses,
)
from eliteness.kernels.search.phrases import EVERY_FIELD
from eliteness.kernels.search.plan import MAX_WEIGHT, PlanOptions, plan_queries
from eliteness.kernels.search.structs import DAMAGED, DONE
from eliteness.kernels.search.terms import look_up_terms
from eliteness.kernels.text.query_analysis import END_OF_QUERY
from eliteness.kernels.text.strings import PADDING, StringBuffer
from eliteness.scoring.plan import allocate_plan
from eliteness.search import scratch
from eliteness.storage.ids import NO_RUNS

PLAN_OPTIONS = {
    "plain": PlanOptions(is_cosine=False, k3=np.inf, tfn_priority=8.0),
    "saturated": PlanOptions(is_cosine=False, k3=1.5, tfn_priority=1.0),
    "cosine": PlanOptions(is_cosine=True, k3=np.inf, tfn_priority=8.0),
}


def run_plan(queries, doc_freqs, weights, options, has_boosts=True):
    """Plan some queries, each a list of (term, boost) pairs. Return the kernel's result and the plan."""
    tokens, boosts = flatten([[*query, (END_OF_QUERY, 1)] for query in queries], np.float64).T
    plan = allocate_plan(len(tokens) * len(doc_freqs), len(doc_freqs))
    boosts = boosts.copy() if has_boosts else np.zeros(0)
    longest = plan_queries(tokens.astype(np.int64), boosts, doc_freqs, weights, options, plan)
    assert not plan.term_counts.any()
    assert not plan.term_boosts.any()
    return longest, plan


def naive_boosts(query, doc_freqs, options):
    """Return the boost of each distinct term that some document has, in order of first occurrence."""
    boosts = {}
    for term in dict.fromkeys(term for term, _ in query if doc_freqs[term]):
        repeats = [boost for other, boost in query if other == term]
        count = len(repeats)
        if options.is_cosine:
            saturated = 1 + math.log(count)
        else:
            saturated = count if options.k3 == np.inf else count * (options.k3 + 1) / (count + options.k3)
        boosts[term] = saturated * sum(repeats) / count
    return boosts


@pytest.mark.parametrize("options", PLAN_OPTIONS.values(), ids=PLAN_OPTIONS)
@pytest.mark.parametrize("boosts", [(1,), (-1, 0.5, 1, 3)], ids=["plain", "boosted"])
def test_plan_queries_weighs_distinct_terms_and_orders_their_lists(options, boosts):
    rng = random.Random(0)
    doc_freqs = np.array(rng.choices([0, 1, 2, 8, 1024], k=150), np.float64)
    weights = np.array(rng.choices([0.5, 1, 3, 7], k=150), np.float64)
    queries = [[(rng.randrange(size), rng.choice(boosts)) for _ in range(size)] for size in (0, 1, 2, 5, 0, 20, 150, 9)]
    longest, plan = run_plan(queries, doc_freqs, weights, options, has_boosts=len(boosts) > 1)
    assert longest == np.diff(plan.offsets[: len(queries) + 1]).max()
    for index, query in enumerate(queries):
        (first, end), by_term = plan.offsets[index : index + 2], naive_boosts(query, doc_freqs, options)
        terms = list(by_term)
        expected = weights[terms] * list(by_term.values())
        if options.is_cosine:
            expected /= np.linalg.norm(expected) or 1
        assert plan.terms[first:end].tolist() == terms
        assert plan.weights[first:end] == pytest.approx(expected, rel=1e-6)
        assert plan.boost_sums[index] == pytest.approx(sum(by_term.values()), rel=1e-6)
        assert plan.max_hits[index] == doc_freqs[terms].sum()

        priorities = np.repeat(plan.weights[first:end] / doc_freqs[terms], 2)
        priorities[TFN::2] *= np.where(plan.weights[first:end] > 0, options.tfn_priority, 1)
        assert plan.lists[2 * first : 2 * end].tolist() == np.argsort(-priorities, kind="stable").tolist()


def test_the_terms_of_single_fields_follow_their_word_and_add_no_hits():
    words, titles, bodies = [5, 6, 7], [1, 0, 2], [0, 3, 4]
    doc_freqs, weights = np.array(words + titles + bodies, np.float64), np.array([1.0, 2.0, 3.0])
    longest, plan = run_plan([[(2, 1), (0, 1), (2, 1)]], doc_freqs, weights, PLAN_OPTIONS["plain"])
    assert plan.terms[:longest].tolist() == [2, 5, 8, 0, 3]
    assert plan.weights[:longest].tolist() == [6, 6, 6, 1, 1]
    assert plan.lists[:2].tolist() == [2 * 1 + TFN, 2 * 2 + TFN]
    assert plan.lists[2 * longest - 1] == 2 * 3 + TF1
    assert plan.max_hits[0] == 7 + 5


@pytest.mark.parametrize("weight", [np.nan, np.inf, 1.01 * MAX_WEIGHT, -1.01 * MAX_WEIGHT])
def test_plan_queries_refuses_an_illegal_weight_only_if_a_document_has_the_term(weight):
    weights, query = np.array([1, weight]), [(0, 1), (1, 1)]
    assert run_plan([query], np.array([1.0, 1.0]), weights, PLAN_OPTIONS["plain"])[0] == -1
    assert run_plan([query], np.array([1.0, 0.0]), weights, PLAN_OPTIONS["plain"])[0] == 1


# In the forward index, 128 and 129 end with the byte that is term 1, and 257 with the byte that is term 2.
SEGMENT_TERMS, FREQUENCIES = [1, 128, 2, 129, 0, 257, 5, 6, 7], [40, 30, 10, 5, 3, 1, 0.3, 0.05, 0]
BATCH_TERMS = [*SEGMENT_TERMS, 999]
# The segment lacks field 1, so field 2 is its second column.
FIELD_COLUMNS = [0, -1, 1]


def random_clause(rng, kind, is_required):
    size = rng.choice([2, 2, 3, 4] if kind == PHRASE else [0, 1, 1, 1, 2, 5])
    fields = {ANY_TERM: [EVERY_FIELD], PHRASE: [EVERY_FIELD, EVERY_FIELD, 0, 1, 2], ANY_TERM_IN_FIELD: [0, 0, 1, 2, 2]}
    terms = rng.choices(BATCH_TERMS, [6, 6, 3, 3, 1, 1, 1, 0.3, 0.1, 0.1] if kind == PHRASE else None, k=size)
    return kind, is_required, rng.choice(fields[kind]), terms


def satisfies(texts, clause):
    kind, is_required, field, terms = clause
    searched = [text for column, text in enumerate(texts) if field == EVERY_FIELD or column == FIELD_COLUMNS[field]]
    if kind == PHRASE:
        has = any(text[at : at + len(terms)] == terms for text in searched for at in range(len(text)))
    else:
        has = any(term in text for text in searched for term in terms)
    return has == is_required


@pytest.mark.parametrize(
    ("doc_count", "window_size", "excluded_share"), [(1, 64, 0), (192, 64, 0), (300, 128, 0.3), (1100, 1024, 0.05)]
)
def test_match_clauses_matches_reading_every_document(doc_count, window_size, excluded_share):
    rng = random.Random(doc_count)
    documents = [
        [rng.choices(SEGMENT_TERMS, FREQUENCIES, k=rng.choice(sizes)) for sizes in ([0, 1, 3], [0, 2, 6, 6, 40])]
        for _ in range(doc_count)
    ]
    tfs = np.array([np.bincount(np.array(title + body, int), minlength=258) for title, body in documents]).T
    segment = TinySegment(tfs, window_size, [doc_id for doc_id in range(doc_count) if rng.random() < excluded_share])
    forward = forward_index([text for texts in documents for text in texts], 2, FIELD_COLUMNS)
    source = MatchSource(segment.postings, 0, 0, doc_count, segment.deleted_bits, forward)
    infos, doc_freqs = segment.infos(BATCH_TERMS), np.append(np.count_nonzero(tfs[SEGMENT_TERMS], axis=1), 0.0)
    buffers = scratch.allocate(scratch.USUAL._replace(documents=segment.padded_size, clauses=20)).rows[0].match
    buffers.marks[:] = 0xFFFF

    for _ in range(250):
        kinds = rng.choices([ANY_TERM, PHRASE, ANY_TERM_IN_FIELD], k=rng.randrange(4))
        clauses = [
            random_clause(rng, ANY_TERM, True),
            *(random_clause(rng, kind, rng.random() < 0.6) for kind in kinds),
        ]
        rng.shuffle(clauses)
        tokens = [[BATCH_TERMS.index(term) for term in terms] for *_, terms in clauses]
        offsets = offsets_for(tokens, np.int64)
        heads, ends = [(*clause[:3], 0) for clause in clauses], [len(clauses)] * len(clauses)
        rows, nothing = np.column_stack([heads, offsets[:-1], offsets[1:], ends]), np.zeros(0, np.int64)
        encoded = Clauses(rows, nothing, flatten(tokens, np.int64), nothing, 1)
        order_clauses(encoded, doc_freqs, segment.doc_count, buffers)
        count = match_clauses(source, encoded, 0, infos, np.zeros(0, np.uint32), 0, buffers)
        expected = np.flatnonzero(segment.is_live).tolist()
        for clause in sorted(clauses):
            expected = [doc_id for doc_id in expected if satisfies(documents[doc_id], clause)]
        assert buffers.matches[0, :count].tolist() == expected, clauses
        assert not buffers.first_marks.any()


def test_look_up_terms_sums_doc_freqs_over_segments_and_names_a_damaged_one():
    rng = np.random.default_rng(0)
    segments = [TinySegment(random_tfs(rng, size, 30), deleted=range(0, size, 3)) for size in (200, 2, 90)]
    dictionaries = Packed(Dictionary, [segment.dictionary() for segment in segments])
    # The words are unknown, but behind the prefixes they name terms.
    words, prefixes, terms = pack([b"3", b"0", b"x"]), pack([b"t", b"t1"]), [99, 99, 99, 3, 0, 99, 13, 10, 99]
    buffer = StringBuffer(np.empty(100, np.uint8), np.empty(4, np.uint32))
    infos, doc_freqs = np.empty((3 * len(terms), TERM_INFO_COLUMNS), np.int64), np.full(len(terms), np.nan)
    assert look_up_terms(dictionaries.address, 3, words, prefixes, buffer, infos, doc_freqs) == DONE
    live = sum(np.count_nonzero(segment.live_tfs, axis=1) for segment in segments)
    assert doc_freqs.tolist() == [0 if term == 99 else live[term] for term in terms]
    assert infos.tolist() == [info for segment in segments for info in segment.infos(terms).tolist()]

    segments[2].postings.data[0] ^= 1
    words = pack(term_names([0]))
    assert look_up_terms(dictionaries.address, 3, words, pack([]), buffer, infos[:3], doc_freqs[:1]) == DAMAGED - 2


@pytest.mark.parametrize("segment_count", [1, 2, 3, 7])
@pytest.mark.parametrize("hit_count", [0, 1, 200])
def test_gather_ids_copies_ids_from_their_segments_as_far_as_they_fit(segment_count, hit_count):
    rng, rows, ids = random.Random(0), [], {}
    for _ in range(segment_count):
        # A shard has only some segments, so there may be a gap before the next one.
        doc_base = max(ids, default=-1) + rng.choice([1, 1, 2**20])
        strings = [rng.randbytes(rng.choice([0, 1, 7, 8, 9, 30])) for _ in range(rng.choice([1, 2, 20]))]
        rows.append(SegmentIds(doc_base, pack(strings), NO_RUNS))
        ids.update(enumerate(strings, doc_base))
    packed, doc_ids = Packed(SegmentIds, rows), rng.choices(list(ids), k=hit_count)
    hits = to_hits([(doc_id, rng.uniform(-9, 9)) for doc_id in doc_ids])
    expected = b"".join(ids[doc_id] + b"\0" for doc_id in doc_ids)
    assert gather_ids(packed.address, segment_count, hits, joined := bytearray(len(expected) + PADDING)) == len(
        expected
    )
    assert joined[: len(expected)] == expected

    if hit_count:
        joined, fitting = bytearray(b"?" * (len(expected) + PADDING - 1)), len(expected) - len(ids[doc_ids[-1]]) - 1
        assert gather_ids(packed.address, segment_count, hits, joined) == len(expected)
        assert joined[:fitting] == expected[:fitting]
        assert set(joined[fitting + PADDING - 1 :]) == set(b"?")
