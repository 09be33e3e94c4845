"""The kernels of a second pass, against dicts and dense matrices."""

import random
from collections import Counter
from itertools import chain, pairwise

import numpy as np
import pytest
from tiny_segment import flatten, offsets_for

from eliteness.kernels.feedback import (
    COUNT_COLUMNS,
    SLOT_COLUMNS,
    NeighbourBuffers,
    TermVectors,
    build_term_vectors,
    count_in_neighbours,
)

TERM_COUNT = 25


def random_groups(rng):
    """Return some groups, each a query's distinct terms and then its documents. Any of those may be empty."""
    terms = rng.sample(range(2**32), TERM_COUNT)
    return [
        [rng.sample(terms, rng.choice([0, 1, 3, 12]))]
        + [rng.choices(terms, k=rng.choice([0, 2, 10, 60])) for _ in range(rng.choice([0, 1, 4, 9]))]
        for _ in range(8)
    ]


def build(groups):
    """Return the term vectors, and the term that each local term is. The hash table has only one slot to spare."""
    texts = list(chain.from_iterable(groups))
    tokens, offsets = flatten(texts, np.uint32), (offsets_for(texts, np.int64), offsets_for(groups, np.int64))
    term_offsets, posting_offsets = np.empty(len(groups) + 1, np.int64), np.empty(len(texts) + 1, np.int64)
    postings = np.empty(len(tokens), np.int64), np.empty(len(tokens))
    vectors, terms = TermVectors(tokens, *offsets, term_offsets, posting_offsets, *postings), np.empty_like(tokens)
    build_term_vectors(vectors, np.zeros((TERM_COUNT + 1, SLOT_COLUMNS), np.uint32), terms)
    return vectors, terms[: term_offsets[-1]]


@pytest.mark.parametrize("seed", range(10))
def test_build_term_vectors_gives_each_group_a_vocabulary_and_each_text_its_counts(seed):
    groups, local_terms, texts = random_groups(random.Random(seed)), {}, []
    for index, group in enumerate(groups):
        texts += [[local_terms.setdefault((index, term), len(local_terms)) for term in text] for text in group]
    vectors, terms = build(groups)
    assert terms.tolist() == [term for _, term in local_terms]
    assert np.diff(vectors.term_offsets).tolist() == [len(set().union(*group)) for group in groups]
    assert vectors.tokens.tolist() == flatten(texts, int).tolist()
    for text, (start, end) in zip(texts, pairwise(vectors.posting_offsets), strict=True):
        assert [*zip(vectors.posting_terms[start:end], vectors.tfs[start:end], strict=True)] == [*Counter(text).items()]


def naive_counts(documents, query_terms, values, scales):
    """Yield a row for each document and query term. `values` is by document and term."""
    unit_vectors = values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-300)
    similarities = (unit_vectors @ unit_vectors.T) ** 3 * (1 - np.eye(len(documents))) * (scales != 0)
    for document, similarity in zip(documents, similarities, strict=True):
        for term in query_terms:
            neighbour_tf = similarity @ (scales * [other.count(term) for other in documents]) / (similarity.sum() or 1)
            yield document.count(term), neighbour_tf


@pytest.mark.parametrize("seed", range(10))
def test_count_in_neighbours_matches_its_definition(seed):
    vectors, terms = build(random_groups(random.Random(seed)))
    rng, texts = (
        np.random.default_rng(seed),
        [text.tolist() for text in np.split(vectors.tokens, vectors.token_offsets[1:-1])],
    )
    scales = rng.choice([0, 0.5, 1, 2], len(texts))
    dense = rng.choice([0, 0.3, 1, 2], (len(texts), len(terms))) * [np.isin(range(len(terms)), text) for text in texts]
    expected = []
    for query, end in pairwise(vectors.text_offsets):
        documents = slice(query + 1, end)
        expected += naive_counts(texts[documents], texts[query], dense[documents], scales[documents])

    values = np.array([dense[index, term] for index, text in enumerate(texts) for term in dict.fromkeys(text)])
    buffers = NeighbourBuffers(
        latest=np.zeros(len(terms), np.int64),
        links=np.empty((len(values), 2), np.int64),
        products=np.full((9 + 3, 9), np.nan),
    )
    counts = np.zeros((len(expected), COUNT_COLUMNS))
    count_in_neighbours(vectors, values, scales, buffers, counts)
    np.testing.assert_allclose(counts, expected, rtol=1e-12)
