"""The published figures for the BM25 family and for the 2-Poisson model on Cranfield, to their last digit."""

import numpy as np
import pytest

from eliteness import Index, read


def assert_shown(values, published):
    figures = published.split()
    assert len(values) == len(figures)
    for value, figure in zip(values, figures, strict=True):
        assert value == pytest.approx(float(figure), abs=10.0 ** -len(figure.partition(".")[2]))


@pytest.mark.parametrize(
    ("spec", "published"),
    [
        ("bm25", "1.250670 0.946453"),
        ("lucene", "0.500268 0.378581"),
        ("robertson", "0.192270 0.145502"),
        ("atire", "1.308987 0.990585"),
        ("bm25l", "1.367920 1.144078"),
        ("bm25+", "2.118752 1.736995"),
    ],
)
def test_the_forms_of_bm25(spec, published):
    index = Index()
    index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
    hits = index.search("ox", model=spec)
    assert hits.ids == ["0", "1"]
    assert_shown(hits.scores, published)
    assert index.score("ox", ["2"], model=spec).tolist() == [0], "the bonus is for matches only"


def test_the_counts_of_flutter(cranfield):
    fit = cranfield[0].term("flutter")
    table = fit.table(6)
    assert table.observed.tolist() == [1344, 7, 3, 8, 8, 8, 22]
    assert_shown([fit.mean, *table.one_poisson], "0.20  1144.6 230.6 23.2 1.6 0.1 0.0 0.0")
    assert_shown(table.mixture, "1344.0 7.0 3.2 5.7 7.9 8.6 23.6")
    assert fit.one_poisson_goodness.p_value < 1e-9
    assert fit.goodness.p_value > 0.05


def test_the_steps_of_em(cranfield):
    fit = cranfield[0].term("flutter", trace=True)
    published = {
        0: "0.1000 1.007 0.0614 -656.26",
        1: "0.0766 2.586 0.0036 -434.93",
        2: "0.0451 4.450 0.0010 -374.00",
        3: "0.0391 5.113 0.0015 -369.53",
        4: "0.0375 5.294 0.0028 -368.08",
        6: "0.0361 5.463 0.0042 -367.61",
        -1: "0.0360 5.485 0.0044 -367.60",
    }
    for iteration, figures in published.items():
        assert_shown(fit.trace[iteration][1:], figures)
    assert_shown([fit.pi, fit.elite_rate, fit.non_elite_rate, fit.log_likelihood], published[-1])
    assert (np.diff([step.log_likelihood for step in fit.trace]) >= 0).all()


@pytest.mark.parametrize(
    ("word", "df", "fitted", "queries", "weights"),
    [
        (
            "flutter",
            56,
            "0.036 5.48 0.004  0.000 0.164 0.996 1.000 1.000",
            11,
            "0.791 0.032  2.86 4.71 4.72  4.73 4.72",
        ),
        ("shock", 240, "0.121 4.41 0.063  0.002 0.111 0.898 0.998 1.000", 10, "0.657 0.117  0.87 2.54 2.64  2.67 2.65"),
        ("heat", 306, "0.170 3.81 0.065  0.005 0.222 0.944 0.999 1.000", 23, "0.653 0.167  1.00 2.14 2.20  2.23 2.20"),
        (
            "boundary",
            469,
            "0.240 3.71 0.144  0.009 0.187 0.856 0.994 1.000",
            28,
            "0.728 0.237  0.81 1.95 2.08  2.15 2.09",
        ),
    ],
)
def test_four_words(cranfield, word, df, fitted, queries, weights):
    index, query_file, qrels = cranfield
    fit = index.term(word, queries=query_file, qrels=qrels)
    judged = fit.judged
    assert (fit.df, judged.queries) == (df, queries)
    assert_shown([fit.pi, fit.elite_rate, fit.non_elite_rate, *fit.posterior(range(5))], fitted)
    assert_shown([judged.p1, judged.p0, *judged.weight([1, 2, 3]), judged.limit, judged.exact_limit], weights)
    assert judged.weight(0) == 0
    assert judged.weight(3) > 0.99 * judged.exact_limit
    assert word != "flutter" or judged.pairs == 75
    tfs = np.arange(1, 11)
    errors = [
        ((tfs / (tfs + k1) - judged.weight(tfs) / judged.exact_limit) ** 2).sum()
        for k1 in judged.nearest_k1 + np.array([-0.01, 0, 0.01])
    ]
    assert np.argmin(errors) == 1


def test_the_mixture_misses_the_middle_of_shock(cranfield):
    table = cranfield[0].term("shock").table()
    assert_shown([table.mixture[2], table.observed[2]], "22 38.0")


def test_how_far_bm25_has_saturated():
    index = Index()
    index.add(["tea " * 3, "tea " * 10])
    shares = [index.explain("tea", id_, model="lucene:k1=1.2,b=0").terms[0].saturation for id_ in "01"]
    assert_shown(shares, "0.71 0.89")


def test_the_converted_copy_moves_two_words(shared):
    index = Index()
    index.add(read(shared / "data/collections/cranfield"))
    assert_shown([index.term("heat").elite_rate, index.term("boundary").df], "3.83 470.0")
