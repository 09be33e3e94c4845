"""The negative binomial against statsmodels and SciPy."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.discrete.discrete_model import NegativeBinomial

from eliteness import fit_counts


@pytest.mark.parametrize("is_scaled", [False, True])
@pytest.mark.parametrize(("mean", "shape"), [(0.2, 0.03), (1.5, 0.7), (30, 8)])
def test_the_fit_has_the_highest_likelihood_and_its_table_follows_from_it(mean, shape, is_scaled):
    rng = np.random.default_rng(0)
    lengths = rng.choice([20, 50, 300], 2000) if is_scaled else np.ones(2000)
    scales = lengths / lengths.mean()
    counts = rng.poisson(rng.gamma(shape, mean / shape, 2000) * scales)
    fit = fit_counts(counts, lengths=lengths if is_scaled else None)
    ours = fit.negative_binomial
    model = NegativeBinomial(counts, np.ones(2000), exposure=scales)
    peer = model.fit([np.log(mean), 1 / shape], method="newton", disp=False)
    assert (ours.mean, ours.shape) == pytest.approx((np.exp(peer.params[0]), 1 / peer.params[1]), rel=1e-3)
    assert ours.log_likelihood == pytest.approx(peer.llf, abs=1e-4)
    by_document = stats.nbinom(ours.shape, ours.shape / (ours.shape + ours.mean * scales))
    expected = [*(by_document.pmf(count).sum() for count in range(5)), by_document.sf(4).sum()]
    assert fit.negative_binomial_expected(fit.table(5)) == pytest.approx(expected, abs=1e-6)
    assert fit.negative_binomial_goodness.p_value > 0.01 > fit.one_poisson_goodness.p_value


@pytest.mark.parametrize("counts", [[0] * 50 + [1] * 5, [3] * 10, [7]])
def test_counts_that_vary_no_more_than_a_poissons_get_that_poisson(counts):
    fit = fit_counts(counts)
    assert fit.negative_binomial == (fit.mean, np.inf, fit.one_poisson_log_likelihood)
    assert fit.negative_binomial_expected(fit.table()) == pytest.approx(fit.table().one_poisson)
    assert "negative binomial" not in str(fit)
