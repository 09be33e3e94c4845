"""Ranking with hand-made tables against scoring every document, and merging hits against sorting them.

Every weight and table entry is a small multiple of a power of two, so that float32 sums are exact in any order, and
many scores tie. The top-k kernels are compiled into `search_segments`, so that is what these tests call.
"""

import random

import numpy as np
import pytest
from tiny_segment import TinySegment, best, flatten, offsets_for, pack, random_tfs, read_lists, term_names, to_hits

from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.postings.accumulate import CURVES_BY_LENGTH, CURVES_BY_TF, MAX_NORM_BOUND, SHARED_CURVE
from eliteness.kernels.postings.dictionary import Dictionary
from eliteness.kernels.search.plan import PlanOptions
from eliteness.kernels.search.segments import search_segments
from eliteness.kernels.search.structs import (
    DONE,
    ILLEGAL_WEIGHTS,
    NEEDS_LARGER_BUFFERS,
    TOP_K,
    Batch,
    CollectorArrays,
    ModelParameters,
    ScoredSegment,
    Segments,
    WeightedTerms,
)
from eliteness.kernels.text.query_analysis import END_OF_QUERY
from eliteness.kernels.topk.keys import RADIX
from eliteness.kernels.topk.merge import COUNT, ROW_COLUMNS, START, THRESHOLD, HitLists, merge_lists, merge_rescored
from eliteness.kernels.topk.structs import CURVE_HEADER, FieldTables, ScoringTables
from eliteness.query.clauses import NO_CLAUSES
from eliteness.search import scratch

NO_FLOATS, NO_INTEGERS, NO_DOC_IDS = np.zeros(0, np.float32), np.zeros(0, np.int64), np.zeros(0, np.uint32)
CURVE_KINDS = {
    "shared curve": SHARED_CURVE,
    "addends": SHARED_CURVE,
    "norms by document": SHARED_CURVE,
    "curves by tf": CURVES_BY_TF,
    "curves by length": CURVES_BY_LENGTH,
}


def floats(values):
    return np.asarray(values, np.float32)


class ToyModel:
    """A score is `norm * sum(boost * weight * value) + sum(boost) * addend`."""

    def __init__(self, kind):
        self.kind, self.curve_kind = kind, CURVE_KINDS[kind]

    def length_norms(self, lengths):
        return (16 - lengths % 13) / 8 if self.curve_kind == SHARED_CURVE else np.ones(len(lengths))

    def doc_norms(self, segment):
        by_document = (1 + np.arange(segment.doc_count) % 7) / 4
        return by_document if self.kind == "norms by document" else self.length_norms(segment.lengths)

    def addends(self, lengths):
        return (lengths % 5 - 3.0) * (self.kind == "addends")

    def values(self, term, tfs, lengths):
        if self.curve_kind == SHARED_CURVE:
            return 1 + (tfs - 1) * (1 + lengths % 2) / 4
        return (1 + (tfs + term) % 5 + lengths % 3 * (self.curve_kind == CURVES_BY_LENGTH)) / 2

    def tables(self, segment, passes):
        norms, is_shared = self.doc_norms(segment), self.curve_kind == SHARED_CURVE
        ratios = self.values(0, segment.impact_tfs, segment.impact_lengths) if is_shared else NO_FLOATS
        max_norms = np.zeros(segment.lengths.max() + 1)
        np.maximum.at(max_norms, segment.lengths, norms)
        saturations = ratios * max_norms[segment.impact_lengths] if is_shared else NO_FLOATS
        bounds, addends = np.zeros(segment.padded_size, np.uint8), self.addends(segment.distinct_lengths)
        bounds[: segment.doc_count] = np.ceil(norms / norms.max() * MAX_NORM_BOUND) * passes
        by_length = is_shared and self.kind != "norms by document"
        impact_norms = self.length_norms(segment.impact_lengths) if by_length else NO_FLOATS
        return ScoringTables(
            length_codes=segment.length_codes,
            length_norms=floats(self.length_norms(segment.distinct_lengths)),
            doc_norms=floats(norms) if self.kind == "norms by document" else NO_FLOATS,
            addends=floats(addends) if addends.any() else NO_FLOATS,
            min_addend=addends.min(),
            max_addend=addends.max(),
            max_scores=floats(np.maximum.accumulate(np.append(norms.max(), saturations))),
            norm_bounds=bounds,
            impact_norm_bounds=np.ceil(impact_norms / norms.max() * MAX_NORM_BOUND).astype(np.uint8),
            nonempty_windows=bounds.reshape(segment.window_count, -1).any(axis=1),
            curve_kind=self.curve_kind,
            curves=floats(ratios),
            impact_bins=np.arange(len(segment.impact_tfs), dtype=np.uint32) + len(segment.distinct_lengths),
            fields=FieldTables(NO_FLOATS.reshape(0, 0), NO_DOC_IDS, 0.0, 0),
        )

    def term_curves(self, segments):
        """Return where each term's list of curves starts, and the cells. A curve is by length code, then by impact."""
        term_count = segments[0].term_count
        if self.curve_kind == SHARED_CURVE:
            return NO_INTEGERS, NO_FLOATS
        curves = []
        for term in range(term_count):
            for segment in segments:
                tf1 = self.values(term, 1, segment.distinct_lengths)
                curve = np.append(tf1, self.values(term, segment.impact_tfs, segment.impact_lengths))
                curves.append(floats(np.append([tf1.max(), curve.max()], curve)))
        starts = offsets_for(curves, np.int32)[:-1] + len(curves) + CURVE_HEADER
        return len(segments) * np.arange(term_count), np.concatenate([starts.view(np.float32), *curves])


class Search:
    """Some segments under a toy model. `passes` flags the documents of each that may be hits."""

    def __init__(self, segments, model, weights, passes, lists_documents=False):
        self.segments, self.model, self.weights, self.passes = segments, model, weights, passes
        self.doc_bases = offsets_for(passes).tolist()[:-1]
        self.doc_freqs = sum(np.count_nonzero(segment.live_tfs, axis=1) for segment in segments).astype(float)
        scored = [
            ScoredSegment(model.tables(segment, flags), base, lists_documents, np.flatnonzero(flags).astype(np.uint32))
            for segment, flags, base in zip(segments, passes, self.doc_bases, strict=True)
        ]
        self._scored = Packed(ScoredSegment, scored)
        self._dictionaries = Packed(Dictionary, [segment.dictionary() for segment in segments])
        options = PlanOptions(is_cosine=False, k3=np.inf, tfn_priority=8.0)
        self._parameters = Packed(ModelParameters, [ModelParameters(options, pack([]), NO_FLOATS, 1)])
        infos = np.concatenate([segment.infos(range(len(weights))) for segment in segments])
        self._terms = WeightedTerms(self.doc_freqs, infos, weights, *model.term_curves(segments))

    def exhaustive(self, query):
        """Return every match of a query, which maps terms to boosts, best first."""
        known, pairs = {term: boost for term, boost in query.items() if self.doc_freqs[term]}, []
        for segment, passes, doc_base in zip(self.segments, self.passes, self.doc_bases, strict=True):
            sums = np.zeros(segment.doc_count)
            for term, boost in known.items():
                values = self.model.values(term, segment.tfs[term], segment.lengths)
                sums += boost * self.weights[term] * values * (segment.tfs[term] > 0)
            scores = self.model.doc_norms(segment) * sums + sum(known.values()) * self.model.addends(segment.lengths)
            doc_ids = np.flatnonzero(passes & segment.tfs[list(known)].any(axis=0))
            pairs += zip((doc_base + doc_ids).tolist(), scores[doc_ids].tolist(), strict=True)
        return best(pairs, None)

    def run(self, buffers, queries, k, thresholds=0, hit_count=None):
        """Return the kernel's status, and the lists that it filled."""
        tokens = flatten([[*query, END_OF_QUERY] for query in queries], np.int64)
        boosts = flatten([[*query.values(), 1] for query in queries], np.float64)
        batch = Batch(pack(term_names(range(len(self.weights)))), tokens, boosts, NO_CLAUSES, True, False)
        lists = empty_lists(len(queries), k * len(queries) if hit_count is None else hit_count)
        lists.rows[:, THRESHOLD] = thresholds
        segments = Segments(len(self.segments), self._dictionaries.address, self._scored.address, 0)
        collector = CollectorArrays(TOP_K, k, lists, NO_INTEGERS)
        status = search_segments(segments, self._parameters.address, buffers.address, batch, self._terms, collector)
        return status, lists

    def top(self, buffers, queries, k, thresholds=0):
        status, lists = self.run(buffers, queries, k, thresholds)
        assert status == DONE
        return read_lists(lists)


def empty_lists(query_count, hit_count):
    return HitLists(np.zeros(hit_count, np.uint64), np.zeros((query_count, ROW_COLUMNS), np.int64))


@pytest.fixture(scope="module")
def shared_buffers():
    return scratch.allocate()


@pytest.fixture
def buffers(shared_buffers):
    """The scratch buffers, which each search must leave clean for the next."""
    yield shared_buffers
    ((_, plan, rank, _),) = shared_buffers.rows
    sums, carried, lookup, _, _ = rank.window
    for array in sums, carried, lookup.is_marked, lookup.marked_count, plan.term_counts, plan.term_boosts:
        was_clean = not array.any()
        array[:] = 0
        assert was_clean


@pytest.fixture(scope="module")
def segments():
    """Segments with many small windows, with deletions and wide impacts, with one document, and with large windows."""
    rng = np.random.default_rng(0)
    return [
        TinySegment(random_tfs(rng, 900), 64),
        TinySegment(random_tfs(rng, 500), 128, rng.choice(500, 100), unused_impacts=2**16 - 5),
        TinySegment(random_tfs(rng, 1), 64),
        TinySegment(random_tfs(rng, 5000), 4096, rng.choice(5000, 100)),
    ]


def make_search(segments, kind="shared curve", passing_share=1.0, lists_documents=False):
    rng = np.random.default_rng(0)
    passes = [segment.is_live & (rng.random(segment.doc_count) < passing_share) for segment in segments]
    weights = (1 + np.arange(segments[0].term_count) % 12) / 4
    return Search(segments, ToyModel(kind), weights, passes, lists_documents)


def random_queries(boosts, count=16):
    rng = random.Random(0)
    return [{term: rng.choice(boosts) for term in rng.sample(range(12), size % 8)} for size in range(count)]


@pytest.mark.parametrize("kind", CURVE_KINDS)
@pytest.mark.parametrize("boosts", [(1,), (0.25, 1, 4), (-1, 0, 1, 2)], ids=["plain", "boosted", "not positive"])
@pytest.mark.parametrize(
    ("passing_share", "lists_documents"),
    [(1, False), (0.1, False), (0.5, True), (0.01, True)],
    ids=["pruned", "filtered", "many listed", "few listed"],
)
def test_the_top_k_are_those_of_exhaustive_scoring(segments, buffers, kind, boosts, passing_share, lists_documents):
    search, queries = make_search(segments, kind, passing_share, lists_documents), random_queries(boosts)
    expected = list(map(search.exhaustive, queries))
    for k in (1, 3, 20, 300):
        assert search.top(buffers, queries, k) == [pairs[:k] for pairs in expected]


@pytest.mark.parametrize("kind", CURVE_KINDS)
def test_a_threshold_that_is_estimated_in_a_large_window_loses_no_hit(segments, buffers, kind):
    search, queries = make_search(segments[-1:], kind), random_queries((0.25, 1, 4), 40)
    expected = list(map(search.exhaustive, queries))
    for k in (1, 2, 10, 100):
        assert search.top(buffers, queries, k) == [pairs[:k] for pairs in expected]


@pytest.mark.parametrize("kind", CURVE_KINDS)
@pytest.mark.parametrize("passing_share", [1, 0.3])
def test_sparse_lists_that_overlap_lose_no_hit(buffers, kind, passing_share):
    """The lists range from a few postings to over a thousand, so that some are searched and others read through."""
    rng, doc_count = np.random.default_rng(1), 70_000
    chances = np.geomspace(0.04, 0.0002, 12)[:, None] * np.where(rng.random(doc_count) < 0.02, 20, 0.6)
    tfs = (rng.random(chances.shape) < chances) * rng.choice([1, 1, 1, 2, 5], chances.shape)
    search = make_search([TinySegment(tfs, 32768, rng.choice(doc_count, 3000))], kind, passing_share)
    queries = random_queries((0.25, 1, 4))
    expected = list(map(search.exhaustive, queries))
    for k in (1, 10, 300):
        assert search.top(buffers, queries, k) == [pairs[:k] for pairs in expected]


def test_a_k_above_the_number_of_matches_gives_them_all(segments, buffers):
    search, queries = make_search(segments), random_queries((-1, 1), 8)
    assert search.top(buffers, queries, 7000) == list(map(search.exhaustive, queries))


def test_ties_go_to_the_lowest_doc_ids_though_their_window_is_visited_last(buffers):
    tfs = np.zeros((1, 640), np.int64)
    tfs[0, [3, 70, 71]] = tfs[0, 576:] = 1
    (hits,) = make_search([TinySegment(tfs), TinySegment(tfs)]).top(buffers, [{0: 1}], 5)
    assert [doc_id for doc_id, _ in hits] == [3, 70, 71, 576, 577]


@pytest.mark.parametrize("lists_documents", [False, True])
@pytest.mark.parametrize("rank", [0, 7, 60])
def test_only_documents_that_reach_a_given_threshold_are_hits(segments, buffers, rank, lists_documents):
    search, queries = make_search(segments, lists_documents=lists_documents), [{0: 1}, {1: 1, 5: 1}, {2: 1, 3: 2, 9: 1}]
    expected = list(map(search.exhaustive, queries))
    # The key of a positive score is its hit with the sign bit set.
    thresholds = (to_hits([pairs[rank] for pairs in expected]) | np.uint64(2**63)).view(np.int64)
    assert search.top(buffers, queries, 20, thresholds) == [pairs[: min(rank + 1, 20)] for pairs in expected]


@pytest.mark.parametrize("lists_documents", [False, True])
@pytest.mark.parametrize("term_count", [64, 65, 200])
def test_a_long_query_carries_its_sums_from_one_group_of_lists_to_the_next(buffers, term_count, lists_documents):
    segment = TinySegment(random_tfs(np.random.default_rng(0), 400, term_count), 128)
    search, query = make_search([segment], lists_documents=lists_documents), dict.fromkeys(range(term_count), 1)
    assert search.top(buffers, [query], 10) == [search.exhaustive(query)[:10]]


def test_a_search_says_when_its_buffers_are_too_small(segments):
    search, capacity = make_search(segments), scratch.USUAL._replace(tokens=20, query_terms=3, k=10, windows=15)
    small, query = scratch.allocate(capacity), {0: 1, 1: 1, 2: 1}
    assert search.run(small, [query] * 6, 10)[0] == NEEDS_LARGER_BUFFERS
    assert search.run(small, [query | {3: 1}], 10)[0] == NEEDS_LARGER_BUFFERS
    assert search.run(small, [query], 11)[0] == NEEDS_LARGER_BUFFERS
    assert search.run(small, [query], 10, hit_count=9)[0] == NEEDS_LARGER_BUFFERS
    assert search.top(small, [query] * 5, 10) == [search.exhaustive(query)[:10]] * 5


def test_a_search_refuses_a_weight_that_is_not_a_number(segments, buffers):
    assert make_search(segments).run(buffers, [{0: 1}, {1: np.nan}], 10)[0] == ILLEGAL_WEIGHTS


def random_pairs(rng, doc_ids):
    return [(doc_id, rng.choice([-2.5, 0, 1, 1, rng.randrange(-(2**20), 2**20) / 64])) for doc_id in doc_ids]


def merge_buffers(size):
    return np.empty((2, size + 1 + RADIX), np.uint64)


# Lists of more than a few hundred hits are sorted by radix, and shorter ones by rank.
@pytest.mark.parametrize("longest", [0, 5, 400])
@pytest.mark.parametrize("k", [1, 7, 2000])
def test_merge_lists_matches_sorting(longest, k):
    rng, source_count, query_count = random.Random(k), 3, 5
    lists = [
        best(random_pairs(rng, rng.sample(range(source, 2**31, source_count), rng.randint(0, longest))), None)
        for source in range(source_count)
        for _ in range(query_count)
    ]
    offsets, shape = offsets_for(lists, np.int64), (source_count, query_count)
    hits, merged = np.concatenate(list(map(to_hits, lists))), empty_lists(query_count, k * query_count)
    merge_lists(hits, offsets[:-1].reshape(shape), np.diff(offsets).reshape(shape), k, merge_buffers(len(hits)), merged)
    by_query = [[pair for pairs in lists[query::query_count] for pair in pairs] for query in range(query_count)]
    assert read_lists(merged) == [best(pairs, k) for pairs in by_query]


@pytest.mark.parametrize("longest", [0, 5, 400])
@pytest.mark.parametrize("k", [1, 7, 2000])
def test_merge_rescored_lets_new_scores_replace_old_ones(longest, k):
    rng, query_count = random.Random(k), 5
    old, new = (
        [random_pairs(rng, rng.sample(range(longest), rng.randint(0, longest))) for _ in range(query_count)]
        for _ in range(2)
    )
    lists, merged = empty_lists(query_count, longest * query_count), empty_lists(query_count, k * query_count)
    for query, pairs in enumerate(old):
        lists.rows[query, [START, COUNT]] = query * longest, len(pairs)
        lists.hits[query * longest :][: len(pairs)] = to_hits(best(pairs, None))
    doc_ids, scores = flatten(new, np.float64).reshape(-1, 2).T
    rescored = doc_ids.astype(np.int64), scores.astype(np.float32), offsets_for(new, np.int64)
    merge_rescored(lists, *rescored, k, merge_buffers(2 * longest), merged)
    assert read_lists(merged) == [best(dict(before + after).items(), k) for before, after in zip(old, new, strict=True)]
