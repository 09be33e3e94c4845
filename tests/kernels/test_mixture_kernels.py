"""The kernel that fits Poisson mixtures, against plain EM in NumPy."""

import numpy as np
import pytest
from tiny_segment import offsets_for

from eliteness.kernels.mixture import MATRICES, NEXT_STEP, VECTORS, fit_mixtures

# Each is the shares and the rates of its classes.
MIXTURES = {"two classes": ([0.8, 0.2], [0.3, 4]), "three classes": ([0.6, 0.3, 0.1], [0.2, 5, 20])}


def sample_rows(seed, shares, rates):
    """Return rows of (count, scale, documents) for 2,000 documents."""
    rng = np.random.default_rng(seed)
    scales = rng.choice([0.5, 1, 1.5], 2000)
    counts = rng.poisson(rng.choice(rates, 2000, p=shares) * scales)
    return np.column_stack(np.unique(np.column_stack([counts, scales]), axis=0, return_counts=True))


def em_step(rows, shares, rates):
    """Return the log-likelihood less its constant terms, and the next shares and rates."""
    counts, scales, documents = rows.T[:, :, None]
    joint = shares * rates**counts * np.exp(-rates * scales)
    likelihoods = joint.sum(axis=1, keepdims=True)
    members = documents * joint / likelihoods
    next_rates = (members * counts).sum(axis=0) / (members * scales).sum(axis=0)
    return (documents * np.log(likelihoods)).sum(), members.sum(axis=0) / documents.sum(), next_rates


def fit(rows_by_word, shares, rates, max_steps):
    """Return each word's log-likelihood, its shares and rates end to end, and the last word's next step."""
    size, log_likelihoods = 2 * len(shares), np.empty(len(rows_by_word))
    mixtures = np.tile(np.log(np.append(shares, rates)), (len(rows_by_word), 1))
    buffers = np.full((VECTORS, size), np.nan), np.full((MATRICES, size, size), np.nan)
    rows, offsets = np.concatenate(rows_by_word), offsets_for(rows_by_word, np.int64)
    fit_mixtures(rows, offsets, max_steps, *buffers, mixtures, log_likelihoods)
    return log_likelihoods, np.exp(mixtures), np.exp(buffers[0][NEXT_STEP])


@pytest.mark.parametrize(("shares", "rates"), MIXTURES.values(), ids=MIXTURES)
def test_with_no_steps_a_mixture_stays_and_its_step_of_em_is_left(shares, rates):
    rows, start = sample_rows(0, shares, rates), (np.array(shares[::-1]), np.array(rates) + 1)
    (log_likelihood,), (mixture,), next_step = fit([rows], *start, max_steps=0)
    expected, *following = em_step(rows, *start)
    assert log_likelihood == pytest.approx(expected, rel=1e-10)
    assert mixture == pytest.approx(np.append(*start))
    assert next_step == pytest.approx(np.append(*following), rel=1e-10)


@pytest.mark.parametrize(("shares", "rates"), MIXTURES.values(), ids=MIXTURES)
def test_a_few_steps_take_each_word_to_where_hundreds_of_plain_em_do(shares, rates):
    rows_by_word = [sample_rows(seed, shares, rates) for seed in range(3)]
    start = np.full(len(shares), 1 / len(shares)), np.array(rates) + 1
    log_likelihoods, mixtures, _ = fit(rows_by_word, *start, max_steps=12)
    for rows, log_likelihood, mixture in zip(rows_by_word, log_likelihoods, mixtures, strict=True):
        expected = start
        for _ in range(300):
            reached, *expected = em_step(rows, *expected)
        assert log_likelihood == pytest.approx(reached, rel=1e-10)
        assert mixture == pytest.approx(np.append(*expected), rel=1e-7)
