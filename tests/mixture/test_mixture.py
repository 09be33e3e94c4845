"""Fits of bare counts, against the truth of a simulation and against EM written out plainly."""

import numpy as np
import pytest
from scipy import stats

from eliteness import ArgumentError, fit_counts


def simulate(seed, shares, rates, size, scales=1):
    rng = np.random.default_rng(seed)
    return rng.poisson(rng.choice(rates, size, p=shares) * scales)


def plain_em(counts, steps):
    values, documents = np.unique(counts, return_counts=True)
    mean = np.mean(counts)
    shares, rates = np.array([0.9, 0.1]), np.array([0.3 * mean + 0.001, max(5 * mean, 1)])
    log_factorials = np.array([np.log(np.arange(1, value + 1)).sum() for value in values])[:, None]
    for _ in range(steps):
        joint = np.log(shares) + values[:, None] * np.log(rates) - rates - log_factorials
        total = np.logaddexp(*joint.T)
        members = np.exp(joint - total[:, None]) * documents[:, None] + 1e-300
        shares, rates = members.sum(axis=0) / len(counts), values @ members / members.sum(axis=0) + 1e-300
    return shares[1], rates[1], rates[0], documents @ total


@pytest.mark.parametrize("truth", [(0.04, 5.5, 0.01), (0.3, 3, 0.4), (0.9, 40, 20), (0.01, 3000, 2)])
def test_known_parameters_are_recovered(truth):
    pi, elite_rate, other_rate = truth
    fit = fit_counts(simulate(0, [1 - pi, pi], [other_rate, elite_rate], 400_000))
    assert (fit.pi, fit.elite_rate, fit.non_elite_rate) == pytest.approx(truth, rel=0.05)
    assert fit.note is None
    assert fit.one_poisson_goodness.p_value < 1e-9 < 0.001 < fit.goodness.p_value


def test_rates_that_scale_with_length_are_recovered():
    lengths = np.random.default_rng(1).integers(5, 600, 100_000)
    counts = simulate(2, [0.9, 0.1], [0.2, 4], len(lengths), lengths / lengths.mean())
    fit = fit_counts(counts, lengths)
    assert (fit.pi, fit.elite_rate, fit.non_elite_rate) == pytest.approx((0.1, 4, 0.2), rel=0.03)
    assert fit.goodness.p_value > 0.001 > fit_counts(counts).goodness.p_value
    joint = stats.poisson.pmf(counts[:, None], np.outer(lengths / lengths.mean(), fit.rates)) * fit.shares
    assert fit.log_likelihood == pytest.approx(np.log(joint.sum(axis=1)).sum())
    assert fit.posterior(counts, lengths / lengths.mean()) == pytest.approx(joint[:, 1] / joint.sum(axis=1))


def test_length_alone_makes_no_elite_class():
    lengths = np.random.default_rng(3).integers(5, 600, 20_000)
    counts = simulate(4, [1], [6], len(lengths), lengths / lengths.mean())
    assert fit_counts(counts, classes="auto").classes > 1
    assert fit_counts(counts, lengths, classes="auto").classes == 1


@pytest.mark.parametrize(
    ("shares", "rates"),
    [
        ([1], [2]),
        ([0.8, 0.2], [0.1, 4]),
        ([0.8, 0.15, 0.05], [0.1, 4, 15]),
        ([0.7, 0.2, 0.07, 0.03], [0.05, 3, 12, 40]),
    ],
)
def test_bic_finds_the_number_of_classes(shares, rates):
    fit = fit_counts(simulate(5, shares, rates, 100_000), classes="auto", trace=True)
    assert fit.shares == pytest.approx(shares, rel=0.06)
    assert fit.rates == pytest.approx(rates, rel=0.06)
    assert fit.trace[-1].log_likelihood == pytest.approx(fit.log_likelihood)


@pytest.mark.parametrize("seed", range(40))
def test_the_fit_is_where_plain_em_leads(seed):
    rng = np.random.default_rng(seed)
    counts = rng.negative_binomial(rng.choice([0.02, 0.3, 3]), rng.choice([0.05, 0.3, 0.7]), rng.choice([50, 3000]))
    fit = fit_counts(counts)
    *parameters, log_likelihood = plain_em(counts, 1500)
    assert fit.log_likelihood >= log_likelihood - 1e-6
    if fit.note is None and plain_em(counts, 750)[0] == pytest.approx(parameters[0], rel=1e-7):
        assert [fit.pi, fit.elite_rate, fit.non_elite_rate] == pytest.approx(parameters, rel=1e-4, abs=1e-7)


def test_the_chi_square_is_scipys():
    fit = fit_counts(np.repeat([0, 1, 2, 3], [500, 300, 120, 80]), classes=1)
    table = fit.table(4)
    expected = stats.chisquare(table.observed, table.one_poisson, ddof=1)
    assert fit.goodness == pytest.approx((expected.statistic, 3, expected.pvalue))


@pytest.mark.parametrize("counts", [[0], [1], [0] * 9, [0] * 999 + [1], [1] * 50, [7] * 50, [0, 1, 1, 2], [4000] * 3])
def test_counts_that_one_poisson_explains(counts):
    for fit in fit_counts(counts, trace=True), fit_counts(counts, [5] * len(counts), classes=3):
        assert (fit.pi, fit.classes, fit.posterior(3)) == (0, 1, 0)
        assert fit.elite_rate == fit.non_elite_rate == pytest.approx(np.mean(counts))
        assert fit.log_likelihood == pytest.approx(stats.poisson.logpmf(counts, np.mean(counts)).sum())
        assert "One Poisson explains" in str(fit)


@pytest.mark.parametrize("counts", [[0] * 999 + [5], [0, 0, 9000], [1] * 2000 + [30], [3000, 3100, 9000], [0, 2**32]])
@pytest.mark.parametrize("classes", [2, 8, "auto"])
def test_extreme_counts_give_finite_answers(counts, classes):
    fit = fit_counts(counts, classes=classes, trace=True)
    assert 0 < fit.pi < 1
    assert fit.elite_rate > fit.non_elite_rate
    assert fit.posterior(min(counts)) < 0.01 < 0.99 < fit.posterior(max(counts))
    assert np.isfinite([fit.log_likelihood, fit.bic, fit.goodness.chi_square, *np.ravel(fit.table())]).all()
    assert fit.table().mixture.sum() == pytest.approx(len(counts))
    assert "nan" not in str(fit)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(({"counts": bad}, "counts must be a list") for bad in ([], [-1], [np.nan], "123", ["1"], [[1]], None)),
        ({"counts": [1.5]}, "whole numbers .* not 1.5"),
        ({"counts": [1, 2], "lengths": [3]}, "2 counts and 1 lengths"),
        ({"counts": [1, 2], "lengths": [0, 3]}, "lengths must be above zero"),
        ({"counts": [1], "classes": 9}, "from 1 to 8, or 'auto'"),
        ({"counts": [1], "classes": "many"}, "from 1 to 8, or 'auto'"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ArgumentError, match=message):
        fit_counts(**arguments)
