"""Collectors over fake shards, against one sorted list."""

import pickle
import random

import numpy as np
import pytest
from tiny_segment import best, read_lists, to_hits

from eliteness import BM25, Index
from eliteness.index import searcher_of
from eliteness.kernels.topk.merge import COUNT, START
from eliteness.scoring.top_docs import TopDocs
from eliteness.search.collectors import Count, TopK
from eliteness.search.shard_search import MAX_SHALLOW_K


def key_of(doc_id, score):
    """Return a number that orders hits as the kernels' keys do."""
    bits = int(np.float32(score).view(np.uint32))
    return (bits + 2**31 if score >= 0 else 2**32 - 1 - bits) << 32 | 2**32 - 1 - doc_id


class FakeShards:
    """`matches` has each query's (doc id, score) pairs, and `shard_of` gives the shard of a doc id."""

    def __init__(self, matches, shard_count, shard_of=None):
        self.matches, self.shard_count, self.requests, self.hits_sent = matches, shard_count, [], []
        self._shard_of = shard_of or (lambda doc_id: doc_id % shard_count)

    def search(self, collector):
        answers = [self._search_shard(shard, collector) for shard in range(self.shard_count)]
        self.requests.append(collector)
        self.hits_sent.append(sum(answer.counts for answer in answers).tolist())
        return answers

    def _search_shard(self, shard, collector):
        """Answer as the kernel does, with gaps between the queries' hits. Odd shards pickle theirs, as actors do."""
        top = TopDocs.allocate(len(self.matches), collector.k * len(self.matches))
        for query, pairs in enumerate(self.matches):
            threshold = 0 if collector.thresholds is None else int(collector.thresholds[query]) % 2**64
            reaching = [pair for pair in pairs if self._shard_of(pair[0]) == shard and key_of(*pair) >= threshold]
            hits = to_hits(best(reaching, collector.k))
            top.rows[query, [START, COUNT]] = query * collector.k, len(hits)
            top.hits[query * collector.k :][: len(hits)] = hits
        return pickle.loads(pickle.dumps(top)) if shard % 2 else top

    def top(self, k, thresholds=None):
        return read_lists(TopK(k, thresholds).gather(self.search, self.shard_count))


def descending(doc_ids, highest=5000.0):
    return [(doc_id, highest - rank) for rank, doc_id in enumerate(doc_ids)]


@pytest.mark.parametrize("shard_count", [1, 2, 5])
@pytest.mark.parametrize("k", [1, 10, 99, 100, 250, 1000])
@pytest.mark.parametrize("is_skewed", [False, True])
def test_the_shards_top_k_are_those_of_one_sorted_list(shard_count, k, is_skewed):
    rng = random.Random(k)
    score_ranges = [(1, 1), (1, 4), (1, 10**6), (-9, -1), (-2, 2), (0, 0)]
    matches = [
        [(doc_id, float(rng.randint(*scores))) for doc_id in rng.sample(range(1000), size)]
        for scores in score_ranges
        for size in (0, 3, 120, 600)
    ]
    shard_of = (lambda doc_id: doc_id % shard_count if doc_id > 800 else 0) if is_skewed else None
    assert FakeShards(matches, shard_count, shard_of).top(k) == [best(pairs, k) for pairs in matches]


def test_a_shallow_k_is_asked_of_every_shard_once():
    shards = FakeShards([descending(range(0, 2000, 4))], 4)
    assert shards.top(99) == [shards.matches[0][:99]]
    assert [request.k for request in shards.requests] == [99]


def test_a_deep_k_takes_one_round_of_shares_if_the_hits_are_spread_evenly():
    shards = FakeShards([descending(range(2000))], 4)
    assert shards.top(400) == [shards.matches[0][:400]]
    (request,) = shards.requests
    assert 100 <= request.k < 200


@pytest.mark.parametrize("highest", [5000.0, -1.0])
def test_a_second_round_brings_hits_only_for_the_queries_that_need_them(highest):
    even, skewed = descending(range(2000), highest), descending([*range(2000, 4000, 4), *range(2000)], highest)
    shards = FakeShards([even, skewed, []], 4)
    assert shards.top(400) == [even[:400], skewed[:400], []]
    assert len(shards.requests) == 2
    assert shards.requests[1].k == 400
    for_even, for_skewed, for_none = shards.hits_sent[1]
    assert for_even == for_none == 0
    # A positive score makes a threshold, which spares the other shards most of their hits.
    assert for_skewed < 800 if highest > 0 else for_skewed == 1600


def test_a_tie_with_a_shards_last_hit_takes_a_second_round():
    shards = FakeShards([[(doc_id, 1.0) for doc_id in range(1000)]], 2, lambda doc_id: doc_id // 500)
    assert shards.top(200) == [shards.matches[0][:200]]


@pytest.mark.parametrize("k", [10, 400])
def test_given_thresholds_reach_the_shards(k):
    pairs = descending(range(2000))
    thresholds = np.array([key_of(*pairs[4]), 0], np.uint64).view(np.int64)
    assert FakeShards([pairs, pairs], 4).top(k, thresholds) == [pairs[:5], pairs[:k]]


def test_no_shard_has_a_hit():
    assert FakeShards([[], []], 3).top(500) == [[], []]


def test_a_very_deep_k_takes_no_more_memory_than_the_terms_have_postings():
    (index := Index()).add(["ox"] * 30 + ["elk"] * 4 + ["emu"] * MAX_SHALLOW_K)
    searcher = searcher_of(index)
    top = searcher.rank(searcher.prepare(["ox elk", "", "elk"]), 10**9, BM25())
    assert (top.counts.tolist(), len(top.hits)) == ([34, 0, 4], 34 + 4)


def test_counts_are_summed_over_the_shards():
    by_shard = np.array([[3, 0, 5], [0, 0, 2**31], [1, 0, 2**31]])
    assert Count().gather(lambda _: list(by_shard), 3).tolist() == [4, 0, 2**32 + 5]
