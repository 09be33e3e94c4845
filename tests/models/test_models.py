"""Users' own models, the default of an index, and the arguments that choose a ranking."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import special

from eliteness import BM25, BM25F, ArgumentError, Index, Model, NotFoundError, TokenRanker, tune
from eliteness.models import Corpus, NegativeBinomial
from eliteness.scoring import curves

TEXTS = ["tea tea tea pot", "tea pot", "lid lid lid", "cup", "pot cup tea lid lid", ""]


@pytest.fixture
def index():
    index = Index()
    index.add(TEXTS)
    return index


@dataclass
class WithNumPy(Model):
    k1: float = 1.5

    def weight(self, term, corpus):
        return np.log(1 + (corpus.documents - term.df + 0.5) / (term.df + 0.5))

    def saturation(self, tf, length, corpus):
        return tf * (self.k1 + 1) / (tf + self.k1 * (0.25 + 0.75 * length / corpus.average_length))


class InPlainPython(Model):
    def weight(self, term, corpus):
        return math.log((corpus.documents + 1) / (term.df + 0.5)) if term.df > 0 else 0

    def saturation(self, tf, length, corpus):
        tf /= max(0.25 + 0.75 * length / corpus.average_length, 0)
        return 2.5 * tf / (tf + 1.5)


class WithTermCurves(Model):
    def term_parameters(self, term, corpus):
        return (math.log((corpus.documents + 1) / (term.df + 0.5)) + 0 * term.cf * term.fit.pi,)

    def weight(self, term, corpus):
        return 1

    def saturation(self, tf, length, corpus, idf):
        return idf * BM25().saturation(tf, length, corpus)


@pytest.mark.parametrize("model", [WithNumPy(), InPlainPython(), WithTermCurves()], ids=str)
@pytest.mark.parametrize("query", ["tea", "tea pot lid unknown"])
def test_a_users_own_bm25_is_bm25(index, model, query):
    hits, expected = index.search(query, model=model), index.search(query)
    assert hits.ids == expected.ids
    assert hits.scores == pytest.approx(expected.scores, rel=1e-6)
    explanation = index.explain(query, "0", model=model)
    assert sum(term.score for term in explanation.terms) == pytest.approx(explanation.score)
    assert type(model).__name__ in str(explanation)


def test_a_model_may_change_between_queries(index):
    model = WithNumPy()
    for extra in None, []:
        model.unhashable = extra
        for model.k1 in (0.5, 9):
            assert index.search("tea", model=model).scores == pytest.approx(
                index.search("tea", model=BM25(model.k1)).scores
            )


def test_a_users_model_can_be_tuned_but_not_saved(index):
    judged = {"a": "tea", "b": "pot"}, {"a": {"0": 1}, "b": {"1": 1}}
    assert isinstance(tune(index, *judged, WithNumPy(), grid={"k1": [0, 1]}).model, WithNumPy)
    with pytest.raises(ArgumentError, match="cannot be saved"):
        tune(index, *judged, WithNumPy(), grid={"k1": [0, 1]}, save=True)


@pytest.mark.parametrize(
    ("method", "formula", "message"),
    [
        ("saturation", lambda tf, length, corpus: 1 / (tf - 3), "saturation of .* is -0.5 for tf = 1"),
        ("saturation", lambda tf, length, corpus: 1 / (tf - 1), "is inf for tf = 1"),
        ("weight", lambda term, corpus: math.nan, "weights .* must be finite"),
        ("addend", lambda length, corpus: np.log(length - 1), "addend .* is -inf"),
    ],
)
def test_a_formula_that_goes_wrong_is_named(index, method, formula, message):
    broken = type("Broken", (WithNumPy,), {method: staticmethod(formula)})
    expected = index.search("tea pot")
    with pytest.raises(ArgumentError, match=message):
        index.search("tea pot", model=broken())
    assert index.search("tea pot") == expected


def test_curves_are_kept_within_limits(index, monkeypatch):
    queries = ["tea", "pot lid", "cup tea", "tea"]
    expected = [index.search(query, model="two-poisson:b=1") for query in queries]
    monkeypatch.setattr(curves, "_CELLS_KEPT", dict.fromkeys(curves._CELLS_KEPT, 12))
    index.add([])
    assert [index.search(query, model="two-poisson:b=1") for query in queries] == expected
    monkeypatch.setattr(curves, "MAX_CELLS", 5)
    with pytest.raises(ArgumentError, match="ask for fewer words"):
        index.search("tea pot lid", model="dirichlet")


def test_the_default_model_is_kept_with_the_index(tmp_path):
    first = Index.create(tmp_path)
    second = Index.open(tmp_path)
    first.add(TEXTS[:3])
    second.set_default_model("bm25:k1=0.3")
    first.add(TEXTS[3:])
    index = Index.open(tmp_path)
    assert (len(index), index.default_model) == (len(TEXTS), BM25(0.3))
    assert index.search("tea") == index.search("tea", model=BM25(0.3)) != index.search("tea", model="bm25")


def test_weighted_words_are_analysed_as_text_is(index):
    assert index.search({"Teas": 2, "the": 5, "pot, lid": 1}) == index.search("tea tea pot lid")
    assert str(index.search({"lids": 1})[0].snippet) == "lid lid lid"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda index: index.score("tea", ["0", "9"]), NotFoundError, "no document has the id '9'"),
        (lambda index: index.score("tea", [1.5]), ArgumentError, "string or an integer"),
        (lambda index: index.explain("tea", "x"), NotFoundError, "no document has the id 'x'"),
        (lambda index: index.search("tea", relevant="01"), NotFoundError, "'01'"),
        (lambda index: index.search("tea", relevant=[0], model="tfidf"), ArgumentError, "no use for relevant"),
        (lambda index: index.search({"tea": math.nan}), ArgumentError, "the weight of 'tea'"),
        (lambda index: index.search("tea", model="bim:k1=2"), ArgumentError, "no parameter 'k1'; it has none"),
        (lambda index: index.search("tea", model="dirichlet:mu=0"), ArgumentError, "mu must be"),
        (lambda index: index.search("tea", model="two-poisson:learned=1"), ArgumentError, "learn_two_poisson"),
        (lambda _: TokenRanker().rank(["tea"]), ArgumentError, "call fit first"),
        (lambda _: TokenRanker().fit(["tea pot"]), ArgumentError, "a list of tokens, not 'tea pot'"),
        (lambda _: TokenRanker().fit([[["tea"]]]), ArgumentError, "hashable"),
        (lambda _: TokenRanker().fit([["tea"]]).rank("tea"), ArgumentError, "a list of tokens"),
    ],
)
def test_bad_arguments_are_named(index, call, error, message):
    with pytest.raises(error, match=message):
        call(index)


def test_tokens_are_taken_as_they_are():
    ranker = TokenRanker().fit(iter([["the", "Tea", "New York"], ["tea", 7, ""], [], ["teas"]]))
    for token, position in ("the", 0), ("Tea", 0), ("New York", 0), ("tea", 1), (7, 1), ("", 1):
        (first, score), *rest = ranker.rank([token])
        assert (first, score > 0) == (position, True)
        assert rest == [(other, 0) for other in range(4) if other != position]
    assert ranker.rank(["York"]) == ranker.rank([]) == [(position, 0) for position in range(4)]
    assert TokenRanker().fit([]).rank(["tea"]) == []


def test_a_token_ranker_scores_a_document_that_it_has_not_seen():
    ranker = TokenRanker(BM25(1.2)).fit([["ox", "elk"], ["yak"], ["emu", "gnu", "elk"]])
    expected = math.log(1 + 2.5 / 1.5) * 3 * 2.2 / (3 + 1.2 * (0.25 + 0.75 * 5 / 2))
    assert ranker.score(["ox", "new"], ["ox", "ox", "new", "ox", "other"]) == pytest.approx(expected)
    assert ranker.score(["ox"], []) == 0


def test_the_negative_binomials_shape_is_that_of_lamberts_function():
    class Term:
        df, cf = np.ones(400), np.geomspace(1, 1e9, 400).round()
        df[:100] = cf[:100] = np.geomspace(1, 1e6, 100).round()

    documents = 10**9
    spread = np.minimum((np.minimum(-documents * np.log1p(-Term.df / documents), Term.cf) + 1) / (Term.cf + 2), 0.999)
    expected = Term.cf / documents / (-special.lambertw(-spread * np.exp(-spread), -1).real / spread - 1)
    (shape,) = NegativeBinomial(prior=1).term_parameters(Term, Corpus(documents, 1.0))
    assert shape == pytest.approx(expected, rel=1e-9)


def test_bm25f_on_one_field_is_bm25_whatever_has_been_deleted():
    index = Index()
    index.add([{"id": "titled", "title": "tea", "text": "tea pot"}, *("tea " * n + "pot cup" for n in range(40))])
    index.delete("titled")
    assert index.search("tea pot", 50, model="bm25f:title=9") == index.search("tea pot", 50)
    doubled = index.search("tea pot", 50, model=BM25F({"text": 2}, k1=3, field_b={"text": 0.2}))
    assert doubled.scores == pytest.approx(index.search("tea pot", 50, model="bm25:b=0.2").scores * 4 / 2.5, rel=1e-6)
    assert not index.search("tea", model="bm25f:text=0").scores.any()
