"""How well one Poisson, two Poissons and a negative binomial fit the counts of a corpus's commoner words."""

import argparse

import numpy as np

from benchmarks.report import print_table
from eliteness import Index, read
from eliteness.index import searcher_of

PARAMETERS = {"One Poisson": 1, "Two Poissons": 3, "Negative binomial": 2}
LEVEL = 0.05


def compare(fit):
    """Return each distribution's BIC, and the p-value of its chi-square test, which is NaN if it has too few bins."""
    likelihoods = fit.one_poisson_log_likelihood, fit.log_likelihood, fit.negative_binomial.log_likelihood
    bics = np.log(fit.documents) * np.array(list(PARAMETERS.values())) - 2 * np.array(likelihoods)
    tests = fit.one_poisson_goodness, fit.goodness, fit.negative_binomial_goodness
    return bics, np.array([test.p_value for test in tests], float)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fits", description=__doc__)
    parser.add_argument("source", help="a file or folder of documents")
    parser.add_argument("--least", type=int, default=50, help="the fewest documents that a word must be in")
    options, index = parser.parse_args(), Index()
    index.add(read(options.source))
    terms = searcher_of(index).statistics.live_terms()
    # The terms of stop words carry a mark, and so are not alphabetic.
    words = [name for name, df in zip(terms.names, terms.df, strict=True) if df >= options.least and name.isalpha()]
    bics, p_values = map(np.array, zip(*(compare(index.term(word)) for word in words), strict=True))
    tested = p_values[~np.isnan(p_values).any(axis=1)]
    rows = [
        [name, f"{(bics.argmin(axis=1) == column).mean():.0%}", f"{(tested[:, column] < LEVEL).mean():.0%}"]
        for column, name in enumerate(PARAMETERS)
    ]
    print_table(["", f"Best by BIC, of {len(words)} words", f"Rejected, of {len(tested)} words"], rows)


if __name__ == "__main__":
    main()
