"""Models with two passes, documents like others, fusion, and scores from 0 to 1."""

import json
import math
import random

import numpy as np
import pytest
import second_pass
from command import eliteness
from corpora import EVERYTHING, STOP_WORDS, RandomCorpus

from eliteness import RM3, ArgumentError, Elite, Index, NotStoredError, TokenRanker, fuse, tune
from eliteness.models import MODELS, resolve

TWO_PASSES = {"rm3": "bm25", "elite": "elite-fast"}


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("model", [*TWO_PASSES, "elite:neighbours=0.25"])
def test_two_passes_equal_brute_force(model, seed, shrink):
    rng = random.Random(seed)
    corpus = RandomCorpus(rng, [1, 7, 150, 600][seed % 4], shrink, store=True)
    oracle, texts, wheres = corpus.oracle, [], [None, {"id": rng.sample(list(corpus.live), len(corpus.live) // 2)}]
    first_pass, neighbours = TWO_PASSES[model.partition(":")[0]], getattr(resolve(model), "neighbours", 0)
    for where in wheres * 2:
        words = list(dict.fromkeys(corpus.query()[:14]))
        texts.append(text := " ".join(words))
        query = {word: 1 for word in [word for word in words if word not in STOP_WORDS] or words if word in oracle.df}
        best, gains = corpus.whole.search(text, 50, model=first_pass, where=where), {}
        if model == "rm3":
            query = second_pass.rm3(oracle, query, best)
        elif best:
            query, gains = second_pass.elite(oracle, corpus.live, query, best, neighbours)
        rows = oracle.scores(query, first_pass, keeps_stop_words=True)
        expected = {id_: row[0] + gains.get(id_, 0) for id_, row in rows.items() if row[2]}
        expected = {id_: score for id_, score in expected.items() if not where or id_ in where["id"]}

        how = {"model": model, "where": where}
        hits = corpus.whole.search(text, EVERYTHING, **how)
        assert {hit.id: hit.score for hit in hits} == pytest.approx(expected, rel=1e-5)
        assert hits.added_terms == pytest.approx({word: query[word] for word in query if word not in words}, rel=1e-5)
        assert list(hits) == sorted(hits, key=lambda hit: (-hit.score, oracle.ids.index(hit.id)))
        for k in 1, 10, 49, 50, 51, EVERYTHING:
            assert corpus.pieced.search(text, k, **how) == hits[:k]
        assert corpus.pieced.score(text, hits.ids, **how).tolist() == hits.scores.tolist()
        for hit in [*hits[:1], *hits[-1:]]:
            explanation = corpus.pieced.explain(text, hit.id, **how)
            assert explanation.score == hit.score
            assert math.fsum(term.score for term in explanation.terms) + explanation.addend == pytest.approx(
                hit.score, rel=1e-5
            )
            assert {term.term for term in explanation.terms if term.is_added} == set(hits.added_terms)
    mixed = [*texts, "", "unknown", {"w1": -1, "w2": 0}, {"w1": 2, "w2": -0.5}] * 6
    assert corpus.pieced.search_many(mixed, model=model) == [corpus.whole.search(one, model=model) for one in mixed]


@pytest.fixture(scope="module")
def teas():
    index = Index()
    index.add({"id": f"a{n}", "text": f"tea sencha leaf n{n}", "owner": "ann"} for n in range(4))
    index.add({"id": f"b{n}", "text": f"tea tea secret m{n}", "owner": "bob"} for n in range(4))
    index.add(
        [{"id": "leaf", "text": "sencha leaf", "owner": "ann"}, {"id": "lid", "text": "secret lid", "owner": "ann"}]
    )
    index.add({"id": f"c{n}", "text": "coffee", "owner": "cy"} for n in range(9))
    return index


@pytest.mark.parametrize("model", TWO_PASSES)
def test_no_word_of_an_excluded_document_shows(teas, model):
    assert "secret" in teas.search("tea", model=model).added_terms
    for relevant in [], ["b0"], ["a0", "b0"]:
        hits = teas.search("tea", model=model, where={"owner": "ann"}, relevant=relevant)
        assert "secret" not in hits.added_terms
        assert sorted(hits.ids) == ["a0", "a1", "a2", "a3", "leaf"]
    assert ("sencha", True) in hits[-1].snippet.parts
    assert sorted(teas.search("+tea -secret", model=model, syntax=True).ids) == ["a0", "a1", "a2", "a3"]


@pytest.mark.parametrize("model", TWO_PASSES)
def test_marked_documents_give_their_words(teas, model):
    hits = teas.search("tea", 99, model=model, relevant=["a0"])
    assert set(hits.added_terms) == {"sencha", "leaf", "n0"}
    assert hits.ids[:4] == ["a0", "a1", "a2", "a3"]
    assert "leaf" in hits.ids
    for nothing in "", "unknown":
        assert teas.search(nothing, model=model, relevant=["lid"]).ids[0] == "lid"


def test_similar(teas):
    hits = teas.similar("a0")
    assert (hits.ids[:4], set(hits.added_terms)) == (["leaf", "a1", "a2", "a3"], {"tea", "sencha", "leaf"})
    assert teas.similar(["a0", "lid"], 2, terms=1, where={"id": {"ne": "b0"}}).ids == ["b1", "b2"]
    assert "a0" not in teas.similar("a0", 99, model="elite").ids
    assert teas.similar([]) == []


@pytest.mark.parametrize("model", TWO_PASSES)
def test_with_nothing_to_read(model):
    index = Index()
    assert index.search("tea", model=model) == []
    index.add(["", "the"])
    assert index.search_many(["", "tea", {}], model=model) == [[], [], []]
    assert index.search("the", model=model, relevant=["0"]).ids == ["1"]
    assert index.similar("0", model=model) == index.similar("1", model=model) == []
    assert index.explain("tea", "0", model=model).score == 0
    assert resolve(str(resolve(model))) == resolve(model)


def test_what_a_second_pass_cannot_do():
    index = Index(store=False)
    index.add(["tea"])
    assert index.search("tea", model="elite-fast").ids == ["0"]
    for call in (
        lambda: index.search("tea", model="elite"),
        lambda: index.similar("0"),
        lambda: index.set_default_model("rm3"),
    ):
        with pytest.raises(NotStoredError, match="store=False"):
            call()
    for call in lambda: TokenRanker("elite"), lambda: RM3(terms=2.5), lambda: Elite(lead=-1):
        with pytest.raises(ArgumentError):
            call()


def test_function_words_weigh_little():
    index = Index()
    index.add(["what", "tea", "tea"])
    assert [index.search("what tea", model=model).ids[0] for model in ("bm25", "elite-fast")] == ["0", "1"]


@pytest.mark.parametrize("model", ["elite-fast", *TWO_PASSES])
def test_tuning(teas, model):
    tuning = tune(teas, {1: "tea", 2: "secret"}, {1: {"leaf": 1}, 2: {"lid": 1}}, model)
    assert tuning.surface.shape == tuple(map(len, resolve(model).grid.values()))
    assert tuning.surface.max() > 0.3


@pytest.mark.parametrize("model", MODELS)
def test_normalized_scores_keep_the_order_and_ignore_the_other_hits(teas, model):
    hits = teas.search("tea sencha lid", 99, model=model)
    scores = hits.normalized_scores
    assert ((scores >= 0) & (scores <= 1)).all()
    assert (np.diff(scores) <= 0).all()
    assert scores[0] > 0
    later = teas.search_many(["coffee", "tea sencha lid"], 3, model=model)[1][2]
    assert later.normalized_score == scores[2]


def test_a_usual_match_is_a_half():
    index = Index()
    index.add(["green tea", "black coffee"])
    assert index.search("green tea").normalized_scores == pytest.approx([0.5])
    assert index.search("green tea unknown")[0].normalized_score == pytest.approx(0.4)


def test_fusion(teas):
    assert fuse(["a", "b", "a"], [("b", 0.1), ("c", 0.2)]) == [("b", 1 / 62 + 1 / 61), ("a", 1 / 61), ("c", 1 / 62)]
    assert fuse(teas.search("lid"), {7: 0.1, "x": 0.9}, weights=[1, 2], constant=0) == [("x", 2), ("lid", 1), ("7", 1)]
    for arguments, options in (
        ([], {}),
        (["ab"], {}),
        ([["a"]], {"weights": [1, 2]}),
        ([[1.5]], {}),
        ([{"a": math.nan}], {}),
    ):
        with pytest.raises(ArgumentError):
            fuse(*arguments, **options)


def test_the_commands(teas, tmp_path):
    teas.save(path := tmp_path / "index")
    result = eliteness("search", path, "tea", "--model", "rm3", "--relevant", "a0", "--json", "-k", 1)
    assert "Added terms: sencha" in result.stderr
    assert 0 < json.loads(result.stdout)["normalized_score"] < 1
    assert json.loads(eliteness("similar", path, "a0", "--json", "-k", 1).stdout)["id"] == "leaf"
    explanation = eliteness("explain", path, "tea", "a0", "--model", "elite", "--where", "owner=ann").stdout
    assert [word in explanation for word in ("+sencha", "(early words)", "secret")] == [True, True, False]
