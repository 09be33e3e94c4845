"""Postings lists: what is written against the documented layout, and what is read against a matrix of tfs."""

from itertools import chain, pairwise, product

import numpy as np
import pytest
from tiny_segment import TinySegment, offsets_for, pack, random_tfs, term_names

from eliteness.kernels.postings.conjunction import list_common
from eliteness.kernels.postings.counts import Bins, add_repeat_occurrences, fill_histograms, list_postings
from eliteness.kernels.postings.dictionary import IMPACTS_USED, LIST_START, TERM_ID, TERM_INFO_COLUMNS, look_up
from eliteness.kernels.postings.layout import MAX_WINDOW_SIZE
from eliteness.kernels.postings.merge import MergeTarget, copy_occurrences
from eliteness.kernels.postings.norms import sum_by_document

SHORT = 0x8000
# Each has a number of documents, a window size, a share of deleted documents, and a number of unused impacts.
SEGMENTS = {
    "one document": (1, 64, 0, 0),
    "whole windows": (256, 64, 0, 0),
    "one document in the last window": (385, 192, 0, 0),
    "deletions": (700, 128, 0.3, 0),
    "all deleted": (70, 64, 1, 0),
    "wide impacts": (300, 64, 0.1, 2**16 - 5),
    "the largest window": (MAX_WINDOW_SIZE + 70, MAX_WINDOW_SIZE, 0.1, 0),
}


@pytest.fixture(scope="module", params=SEGMENTS)
def segment(request):
    doc_count, window_size, deleted_share, unused_impacts = SEGMENTS[request.param]
    rng = np.random.default_rng(0)
    tfs, offsets = random_tfs(rng, doc_count), np.arange(doc_count) % window_size
    is_at_edge = (offsets == 0) | (offsets == window_size - 1)
    # The added terms are at the edges of windows, just dense enough for a bitmap, just too sparse, and everywhere.
    added = [is_at_edge, 2 * is_at_edge, offsets < window_size // 16, offsets < window_size // 16 - 1, offsets >= 0]
    deleted = np.flatnonzero(rng.random(doc_count) < deleted_share)
    return TinySegment(np.vstack([tfs, *added]), window_size, deleted, unused_impacts)


def naive_checksum(words):
    """Return the two words that go before the rest of a list."""

    def mix(state, value):
        product = (state ^ value) * 0x9E3779B97F4A7C15 % 2**64
        return product ^ product >> 32

    chains, whole = [len(words) + 2, 1, 2, 3], len(words) // 16 * 16
    for index, value in enumerate(np.array(words[:whole], np.uint16).view(np.uint64).tolist()):
        chains[index % 4] = mix(chains[index % 4], value)
    state = chains[0]
    for value in words[whole:] + chains[1:]:
        state = mix(state, value)
    return [state % 2**16, state >> 16 & 0xFFFF]


def naive_list(segment, term):
    headers, blocks, size = [], [], segment.window_size
    for window in range(segment.window_count):
        tfs, lengths = (values[window * size :][:size].tolist() for values in (segment.tfs[term], segment.lengths))
        tf1, tfn = [at for at, tf in enumerate(tfs) if tf == 1], [at for at, tf in enumerate(tfs) if tf > 1]
        if not tf1 and not tfn:
            continue
        headers.append((window, len(tf1), len(tfn)))
        if 16 * len(tf1) >= size:
            tf1 = (np.isin(np.arange(size), tf1).reshape(-1, 16) @ 2 ** np.arange(16)).tolist()
        impacts = [segment.impact_of[tfs[at], lengths[at]] for at in tfn]
        blocks += tf1 + tfn + [impact % 2**16 for impact in impacts]
        if len(segment.impact_tfs) > 2**16:
            blocks += [impact >> 16 for impact in impacts]
    befores = [-1, *(window for window, _, _ in headers)]
    short = [
        f"1{at - before - 1:05b}{tf1:06b}{tfn:04b}" for before, (at, tf1, tfn) in zip(befores, headers, strict=False)
    ]
    if all(len(bits) == 16 for bits in short):
        words = [SHORT + len(headers), *(int(bits, 2) for bits in short), *blocks]
    else:
        words = [len(headers), *chain.from_iterable(headers), *blocks]
    return naive_checksum(words) + words


def test_write_postings_follows_the_documented_layout(segment):
    written = [segment.postings.data[start:end].tolist() for start, end in pairwise(segment.list_offsets)]
    assert written == [naive_list(segment, term) for term in range(segment.term_count)]


def test_headers_are_short_until_a_number_does_not_fit():
    tfs = np.zeros((8, 34 * 128), np.int64)
    tfs[0, :63], tfs[1, :64], tfs[2, :15], tfs[3, :16] = 1, 1, 2, 2
    tfs[4, 31 * 128], tfs[5, 32 * 128], tfs[6, [0, 32 * 128]], tfs[7, [0, 33 * 128]] = 1, 1, 1, 1
    segment = TinySegment(tfs, 128)
    assert (segment.postings.data[segment.list_offsets[:-1] + 2] >= SHORT).tolist() == [True, False] * 4
    assert segment.postings.data.tolist() == [word for term in range(8) for word in naive_list(segment, term)]
    rows = rows_of(segment, np.ones(34, np.bool_), tfs.size)
    assert sorted(rows.tolist()) == [[term, doc_id, tfs[term, doc_id]] for term, doc_id in np.argwhere(tfs)]


def test_sum_by_document_adds_a_value_for_each_posting_of_the_chosen_terms(segment):
    terms, sums = np.arange(1, segment.term_count), np.zeros(segment.doc_count, np.int64)
    by_impact, buffer = 7 * segment.impact_tfs.astype(np.int64), np.empty(segment.window_size, np.uint16)
    assert sum_by_document(segment.dictionary(), terms, 7, by_impact, buffer, sums)
    assert sums.tolist() == (7 * segment.tfs[1:].sum(axis=0)).tolist()


@pytest.mark.parametrize("impact_count", [2**16, 2**16 + 1])
def test_impacts_are_wide_from_the_first_that_needs_it(impact_count):
    segment = TinySegment(np.array([[5]]), unused_impacts=impact_count - 1)
    assert segment.postings.data.tolist() == naive_list(segment, 0)
    assert segment.infos([0])[0, IMPACTS_USED] == impact_count


def test_look_up_gives_live_doc_freqs_and_the_same_infos_from_its_cache(segment):
    terms, dictionary = [*range(segment.term_count)][::-1], segment.dictionary(cached_terms=5)
    for _ in range(2):
        infos, doc_freqs = np.empty((len(terms) + 1, TERM_INFO_COLUMNS), np.int64), np.full(len(terms) + 1, 100.0)
        assert look_up(dictionary, pack([*term_names(terms), b"unknown"]), infos, doc_freqs)
        assert (doc_freqs - 100).tolist() == [*np.count_nonzero(segment.live_tfs[terms], axis=1), 0]
        assert infos[:, TERM_ID].tolist() == [*terms, -1]
        assert infos[-1, [LIST_START, IMPACTS_USED]].tolist() == [-1, 0]
        for term, info in zip(terms, infos[:-1], strict=True):
            pairs = set(zip(segment.tfs[term].tolist(), segment.lengths.tolist(), strict=True))
            expected = [segment.list_offsets[term], max(segment.impact_of.get(pair, -1) for pair in pairs) + 1]
            assert info[[LIST_START, IMPACTS_USED]].tolist() == (expected if segment.live_tfs[term].any() else [-1, 0])
    assert dictionary.verified.all()


def rows_of(segment, windows, capacity):
    rows, buffer = np.empty((capacity, 3), np.int64), np.empty(segment.window_size, np.uint16)
    return rows[: list_postings(segment.lists(), windows, buffer, rows)]


@pytest.mark.parametrize("step", [1, 2])
def test_list_postings_gives_the_live_postings_of_the_chosen_windows(segment, step):
    windows = np.arange(segment.window_count) % step == 0
    rows, found = rows_of(segment, windows, segment.tfs.size), np.zeros_like(segment.tfs)
    found[rows[:, 0], rows[:, 1]] = rows[:, 2]
    expected = segment.live_tfs * windows[np.arange(segment.doc_count) // segment.window_size]
    np.testing.assert_array_equal(found, expected)
    assert len(rows) == np.count_nonzero(expected)
    assert rows_of(segment, windows, 3).tolist() == rows[:3].tolist()


@pytest.mark.parametrize("counts_tf1", [True, False])
def test_fill_histograms_counts_live_postings_by_bin(segment, counts_tf1):
    def bin_of(tfs, lengths):
        return (3 * tfs + lengths % 3).astype(np.uint32)

    by_length_code = bin_of(1, segment.distinct_lengths)[: None if counts_tf1 else 0]
    bins = Bins(segment.length_codes, by_length_code, bin_of(segment.impact_tfs, segment.impact_lengths))
    histograms, buffer = np.zeros((segment.term_count, 24), np.uint32), np.empty(segment.window_size, np.uint16)
    fill_histograms(segment.lists(), bins, 24 * np.arange(segment.term_count), buffer, histograms.ravel())
    for tfs, histogram in zip(segment.live_tfs, histograms, strict=True):
        counted = bin_of(tfs, segment.lengths)[tfs >= (1 if counts_tf1 else 2)]
        assert histogram.tolist() == np.bincount(counted, minlength=24).tolist()


@pytest.mark.parametrize("cache_size", [1, 1000])
def test_add_repeat_occurrences_gives_the_same_totals_from_its_cache(segment, cache_size):
    cache, totals = np.zeros(cache_size, np.uint64), np.zeros(segment.term_count)
    for times in (1, 2):
        add_repeat_occurrences(segment.lists(), cache, totals)
        assert totals.tolist() == (times * np.maximum(segment.live_tfs - 1, 0).sum(axis=1)).tolist()


def test_copy_occurrences_counts_and_then_lists_under_new_ids(segment):
    term_map, doc_map = np.arange(segment.term_count, dtype=np.uint32)[::-1].copy(), segment.is_live.cumsum() + 6
    arguments = segment.lists(), term_map, doc_map.astype(np.uint32), np.empty(segment.window_size + 1, np.uint16)
    expected = [np.repeat(doc_map, tfs) for tfs in segment.live_tfs[::-1]]
    counts, max_tfs = np.zeros(segment.term_count, np.int64), np.ones(doc_map[-1] + 1, np.uint32)
    assert copy_occurrences(*arguments, MergeTarget(counts, max_tfs, np.zeros(0, np.uint32)))
    assert counts.tolist() == list(map(len, expected))
    np.testing.assert_array_equal(max_tfs[7:], segment.tfs.max(axis=0)[segment.is_live])

    target = MergeTarget(offsets_for(expected, np.int64), max_tfs, np.empty(counts.sum(), np.uint32))
    assert copy_occurrences(*arguments, target)
    np.testing.assert_array_equal(target.occurrences, np.concatenate(expected))


def segment_with_list(words, following=()):
    """Return a segment of 100 documents, with windows of 64 and two impacts, whose one term has the given list."""
    segment = TinySegment(np.array([[2, 3] + [0] * 98]))
    segment.postings = segment.postings._replace(data=np.array([*words, *following], np.uint16))
    segment.list_offsets = np.array([0, len(words)], np.uint32)
    return segment


def is_accepted(words, following=()):
    infos = np.empty((1, TERM_INFO_COLUMNS), np.int64)
    return look_up(segment_with_list(words, following).dictionary(cached_terms=1), pack([b"t0"]), infos, np.zeros(1))


def test_look_up_refuses_a_list_with_any_bit_flipped_or_its_end_cut_off():
    words = TinySegment(np.array([[1, 2, 1, 3, 0] * 20])).postings.data.tolist()
    assert is_accepted(words)
    for at, word in enumerate(words):
        assert not is_accepted(words[:at])
        assert not is_accepted([*words[:at], word ^ 1 << at % 16, *words[at + 1 :]])


# Each is a sound list and a nearly equal unsound one, less their checksums.
UNSOUND_LISTS = {
    "more blocks than headers": ([1, 0, 1, 0, 5], [2, 0, 1, 0, 5]),
    "more blocks than short headers": ([SHORT + 1, SHORT + 16, 5], [SHORT + 3, SHORT + 16, SHORT + 5]),
    "a long header among short ones": ([SHORT + 1, SHORT + 16, 5], [SHORT + 1, 0, 1, 0]),
    "a skip past the last window": ([SHORT + 1, SHORT + 1024 + 16, 5], [SHORT + 1, SHORT + 2048 + 16, 5]),
    "a block that passes the end": ([1, 0, 0, 1, 5, 0], [1, 0, 0, 1, 5]),
    "an empty block": ([1, 0, 1, 0, 5], [1, 0, 0, 0, 5]),
    "a window twice": ([2, 0, 1, 0, 1, 1, 0, 5, 6], [2, 1, 1, 0, 1, 1, 0, 5, 6]),
    "a window past the last": ([1, 1, 1, 0, 5], [1, 2, 1, 0, 5]),
    "an offset past the window": ([1, 0, 1, 0, 63], [1, 0, 1, 0, 64]),
    "an offset past the last document": ([1, 1, 0, 1, 35, 0], [1, 1, 0, 1, 36, 0]),
    "a bit past the last document": ([1, 1, 4, 0, 7, 0, 8, 0], [1, 1, 4, 0, 7, 0, 16, 0]),
    "a tf = 1 offset twice": ([1, 0, 2, 0, 5, 6], [1, 0, 2, 0, 5, 5]),
    "tf > 1 offsets out of order": ([1, 0, 0, 2, 5, 6, 0, 0], [1, 0, 0, 2, 6, 5, 0, 0]),
    "an impact past the last": ([1, 0, 0, 1, 5, 1], [1, 0, 0, 1, 5, 2]),
}


@pytest.mark.parametrize(("sound", "unsound"), UNSOUND_LISTS.values(), ids=UNSOUND_LISTS)
def test_look_up_refuses_an_unsound_list_whose_checksum_is_right(sound, unsound):
    assert is_accepted(naive_checksum(sound) + sound)
    assert not is_accepted(naive_checksum(unsound) + unsound)


@pytest.mark.parametrize("padding", [0, 5, 64])
@pytest.mark.parametrize("size", [2, 31, 32, 33, 64])
def test_look_up_finds_a_fault_at_any_place_in_a_block_that_it_reads_with_vectors(size, padding):
    def accepts(offsets, impacts):
        words = [1, 0, 3, size, 60, 61, 62, *offsets, *impacts]
        return is_accepted(naive_checksum(words) + words, [0xFFFF] * padding)

    offsets, impacts = [*range(size)], [0, 1] * size
    assert accepts(offsets, impacts[:size])
    for at in range(size):
        assert not accepts(offsets, [*impacts[:at], 2, *impacts[at + 1 : size]])
        assert not accepts([*offsets[:at], at - 1 if at else 1, *offsets[at + 1 :]], impacts[:size])


@pytest.mark.parametrize(("tfn_offset", "is_sound"), [(6, True), (5, False)])
def test_copy_occurrences_refuses_a_document_that_is_in_both_of_a_blocks_lists(tfn_offset, is_sound):
    words = [1, 0, 1, 1, 5, tfn_offset, 0]
    lists, identity = segment_with_list(naive_checksum(words) + words).lists(), np.arange(100, dtype=np.uint32)
    target = MergeTarget(np.zeros(1, np.int64), np.zeros(100, np.uint32), np.zeros(0, np.uint32))
    assert copy_occurrences(lists, identity, identity, np.empty(65, np.uint16), target) == is_sound


def test_list_common_lists_the_live_documents_of_any_two_terms(segment):
    starts, size = segment.infos(range(segment.term_count))[:, LIST_START].tolist(), segment.window_size
    buffer, flags = np.empty(2 * size + 2, np.uint16), np.ones(size, np.uint8)
    doc_ids = np.empty(segment.doc_count + 1, np.uint32)
    for one, other in product(range(segment.term_count), repeat=2):
        count = list_common(segment.postings, starts[one], starts[other], segment.deleted_bits, buffer, flags, doc_ids)
        expected = np.flatnonzero(segment.live_tfs[one] * segment.live_tfs[other])
        assert doc_ids[:count].tolist() == expected.tolist(), (one, other)
