"""What every model must do: be finite, stay within its bound, and equal brute force and its own explanation."""

import math
import random

import numpy as np
import pytest
from brute_force import BruteForce
from corpora import EVERYTHING, ONE_PASS, RandomCorpus, rows

from eliteness import Index, TokenRanker
from eliteness.models import resolve

SPECS = [
    *ONE_PASS,
    "elite-fast:k1=3,b=0.2,burst=1,k3=0",
    *("two-poisson:b=0.75", "two-poisson:b=1,prior=0.1", "two-poisson:prior=0", "dirichlet:mu=3", "inl2:c=20"),
    *("pl2:c=0.02", "negative-binomial:b=1,prior=1"),
    *("robertson:k1=0", "bm25l:k1=0.5,b=1,delta=2", "bm25+:b=0,delta=0"),
    *("bm25f:title=3,title.b=0.3", "bm25f:k1=0.5,b=1,title=0.1,body=20", "bm25f:text=0", "bm25f:k1=0,title=0"),
]


def check_contract(corpus_indexes, oracle, spec, query, relevant, rng):
    query_input, options = query if isinstance(query, dict) else " ".join(query), {"model": spec, "relevant": relevant}
    complete = corpus_indexes[0].search(query_input, EVERYTHING, **options)
    assert np.isfinite(complete.scores).all()
    oracle.check(complete, query, spec, relevant)
    expected, found = oracle.scores(query, spec, relevant), dict(zip(complete.ids, complete.scores, strict=True))
    chosen = rng.choices(oracle.ids, k=4) + complete.ids[:1]
    for index in corpus_indexes:
        # Pruning trusts the bounds, so a score above one would go missing at some k.
        for k in (1, 2, 10, rng.randint(3, 300), EVERYTHING):
            assert index.search(query_input, k, **options) == complete[:k]
        for id_, score in zip(chosen, index.score(query_input, chosen, **options), strict=True):
            value, size, _ = expected[id_]
            explanation = index.explain(query_input, id_, **options)
            assert explanation.score == score == found.get(id_, score)
            products = [term.query_weight * term.idf * term.saturation for term in explanation.terms]
            assert products == [term.score for term in explanation.terms]
            for total in (score, math.fsum(products) + explanation.addend):
                assert abs(total - value) <= 1e-5 * size + 1e-9


@pytest.mark.parametrize("seed", range(7))
@pytest.mark.parametrize("spec", SPECS)
def test_on_random_corpora(spec, seed, shrink):
    rng = random.Random(f"{spec} {seed}")
    corpus = RandomCorpus(rng, [1, 7, 150, 150, 400, 700, 1500][seed], shrink)
    queries = [corpus.query() for _ in range(3)]
    queries.append({word: rng.choice([1, 0.25, 3, 0, -1, -0.01]) for word in corpus.query()})
    for number, query in enumerate(queries):
        relevant = rng.choices(corpus.oracle.ids, k=4) if number % 2 and resolve(spec).takes_relevant else []
        check_contract([corpus.whole, corpus.pieced], corpus.oracle, spec, query, relevant, rng)
    query_input = [query if isinstance(query, dict) else " ".join(query) for query in queries] * 6
    assert corpus.pieced.search_many(query_input, model=spec) == [
        corpus.whole.search(query, model=spec) for query in query_input
    ]


EXTREMES = {
    "one document": [["tea"]],
    "in every document": [["tea"] * count + ["pot"] for count in (1, 2, 1, 40, 3)],
    "counts in the thousands": [["tea"] * 30_000, ["tea"], ["pot"] * 5000 + ["tea"], [], ["pot", "lid"]],
    "never repeated": [["tea"], ["tea", "pot"], ["lid"], []],
}


@pytest.mark.parametrize("documents", EXTREMES.values(), ids=EXTREMES)
@pytest.mark.parametrize("spec", SPECS)
def test_on_extreme_statistics(spec, documents):
    named = {str(number): words for number, words in enumerate(documents)}
    index = Index(stem=False, stopwords=[])
    index.add(rows(named.items()))
    oracle = BruteForce(named, fit=index.term)
    for query in (["tea"], ["tea", "pot", "tea", "unknown"]):
        for relevant in [[], ["0"], list(named)] if resolve(spec).takes_relevant else [[]]:
            check_contract([index], oracle, spec, query, relevant, random.Random(0))
        if spec.startswith("bm25f"):
            continue
        ranker, scores = TokenRanker(spec).fit(documents), index.score(" ".join(query), list(named), model=spec)
        assert ranker.rank(query) == sorted(enumerate(scores.tolist()), key=lambda pair: -pair[1])
        assert [ranker.score(query, words) for words in documents] == pytest.approx(scores, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("spec", SPECS)
def test_with_nothing_to_find(spec):
    index = Index()
    assert index.search("tea", model=spec) == []
    index.add([""])
    assert index.search("tea", model=spec) == []
    assert index.score("tea", ["0"], model=spec).tolist() == [0]
    assert index.explain("tea", "0", model=spec).score == 0
    index.add(["pot"])
    assert index.search_many(["", "tea", {}], model=spec) == [[], [], []]
    assert "no words" in str(index.explain("", "1", model=spec))


@pytest.mark.parametrize("spec", SPECS)
def test_a_spec_round_trips(spec):
    assert resolve(str(resolve(spec))) == resolve(spec.upper())


@pytest.mark.parametrize(
    ("spec", "ceiling"),
    [
        ("bm25", 2.5),
        ("atire", 2.5),
        ("bm25l", 2.5),
        ("bm25+", 3),
        *((name, 1) for name in ("lucene", "robertson", "bim", "two-poisson", "inl2", "tfidf-cosine")),
    ],
)
def test_a_saturating_model_nears_its_ceiling_and_stays_under_it(spec, ceiling):
    index = Index()
    index.add(["tea " * count for count in (1, 2, 5, 50, 5000)] + ["pot " * 2000] * 20)
    saturations = [index.explain("tea", number, model=spec).terms[0].saturation for number in range(5)]
    assert 0.99 * ceiling < saturations[-1] <= max(saturations) <= ceiling * (1 + 1e-6)
