"""The kernels that invert documents and keep the forward index, against loops over lists."""

import random
from collections import Counter

import numpy as np
import pytest
from tiny_segment import flatten, forward_index, offsets_for, random_tfs

from eliteness.kernels.indexing.forward_index import MAX_BYTES_PER_TERM, read_texts, write_texts
from eliteness.kernels.indexing.invert import (
    ImpactGrid,
    Occurrences,
    PostingsBuffer,
    count_words,
    mark_impacts,
    sort_occurrences,
)

# These are the first and last term ids of each width in bytes.
EDGE_TERMS = [0, 2**7 - 1, 2**7, 2**14 - 1, 2**14, 2**21 - 1, 2**21, 2**28 - 1]


def random_texts(rng, terms):
    return [rng.choices(terms, k=rng.choice([0, 1, 5, 40])) for _ in range(60)]


def test_count_words_totals_words_and_leaves_stop_words_out_of_lengths():
    texts = random_texts(random.Random(0), range(20))
    tokens, totals, lengths = flatten(texts, np.uint32), np.zeros(20, np.uint32), np.empty(len(texts), np.uint32)
    count_words(tokens, offsets_for(texts), np.arange(20) % 7 < 2, totals, lengths)
    assert dict(enumerate(totals.tolist())) == Counter(tokens.tolist())
    assert lengths.tolist() == [sum(word % 7 >= 2 for word in text) for text in texts]


def test_sort_occurrences_lists_each_terms_documents_in_order():
    rng = random.Random(0)
    texts, term_map = random_texts(rng, range(20)), rng.sample(range(20), 20)
    mapped = [[term_map[term] for term in text] for text in texts]
    expected = [[doc_id for doc_id, text in enumerate(mapped) for _ in range(text.count(term))] for term in range(20)]
    tokens = flatten(texts, np.uint32)
    doc_ids = np.empty_like(tokens)
    sort_occurrences(tokens, offsets_for(texts), np.array(term_map, np.uint32), offsets_for(expected), doc_ids)
    assert doc_ids.tolist() == flatten(expected, int).tolist()


def test_mark_impacts_finds_every_pair_of_a_tf_above_1_and_a_length():
    tfs = random_tfs(np.random.default_rng(0), 200)
    by_term, lengths = [np.repeat(np.arange(200), row) for row in tfs], tfs.sum(axis=0)
    occurrences = Occurrences(flatten(by_term, np.uint32), offsets_for(by_term))
    cells = np.zeros((lengths.max() + 1, 8), np.int32)
    grid = ImpactGrid(cells.ravel(), (8 * lengths).astype(np.uint32))
    mark_impacts(occurrences, grid, PostingsBuffer(*np.empty((2, 200), np.int64)))
    assert set(map(tuple, np.argwhere(cells))) == {(lengths[doc], tfs[term, doc]) for term, doc in np.argwhere(tfs > 1)}


def test_write_texts_writes_leb128():
    rng = random.Random(0)
    texts = random_texts(rng, EDGE_TERMS + rng.sample(range(2**28), 8))
    tokens, expected = flatten(texts, np.uint32), forward_index(texts)
    data, offsets = np.empty(MAX_BYTES_PER_TERM * len(tokens), np.uint8), np.empty(len(texts) + 1, np.uint32)
    write_texts(tokens, offsets_for(texts), data, offsets)
    assert offsets.tolist() == expected.offsets.tolist()
    assert bytes(data[: offsets[-1]]) == bytes(expected.data[: offsets[-1]])


def read(texts, chosen, term_map):
    tokens, lengths = np.empty(10_000, np.uint32), np.empty(len(chosen), np.uint32)
    total = read_texts(forward_index(texts), np.array(chosen), term_map, tokens, lengths)
    return [text.tolist() for text in np.split(tokens[:total], lengths.cumsum()[:-1])]


@pytest.mark.parametrize("count", [1, 100])
def test_read_texts_gives_the_chosen_texts_under_new_ids(count):
    rng = random.Random(1)
    texts, chosen = random_texts(rng, EDGE_TERMS[:-1]), [-1, *rng.choices(range(-1, 60), k=count)]
    expected = [[term + 5 for term in texts[text]] if text >= 0 else [] for text in chosen]
    assert read(texts, chosen, np.arange(5, 2**21 + 7, dtype=np.uint32)) == expected


def test_read_texts_keeps_a_damaged_term_id_within_the_map():
    assert read([[1, 2**28 - 1, 0]], [0], np.array([10, 11, 12], np.uint32)) == [[11, 12, 10]]
