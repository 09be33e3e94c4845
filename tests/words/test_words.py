import random

import numpy as np
import pytest
from corpora import RandomCorpus

from eliteness import ArgumentError, Index, NotFoundError, TwoPoisson, fit_counts, learn_two_poisson

FUNCTION_WORDS = "the of and is a in which from have been it that with by this these also but can however for on are"


@pytest.mark.parametrize("seed", range(8))
def test_an_index_gives_the_fit_of_its_live_counts(seed, shrink):
    rng = random.Random(seed)
    corpus = RandomCorpus(rng, 700, shrink)
    oracle = corpus.oracle
    for word in rng.choices(list(oracle.df), k=4):
        counts = [doc_counts[word] for doc_counts in oracle.counts]
        for lengths in None, oracle.lengths:
            expected = fit_counts(counts, lengths)
            whole, pieced = (index.term(word, scaled=bool(lengths)) for index in (corpus.whole, corpus.pieced))
            assert (whole.df, whole.cf) == (oracle.df[word], oracle.cf[word])
            assert whole.log_likelihood == pytest.approx(expected.log_likelihood, abs=1e-6)
            assert str(whole) == str(pieced)
            assert whole.rates.tolist() == pieced.rates.tolist()
        best = corpus.pieced.term(word).elite_documents(5)
        assert [document.tf for document in best] == sorted(filter(None, counts), reverse=True)[:5]
        assert all(corpus.live[document.id].count(word) == document.tf for document in best)
    assert corpus.whole.topics(None, threads=1) == corpus.pieced.topics(None, threads=3)
    for id_ in rng.choices(oracle.ids, k=3):
        assert corpus.whole.keywords(id_, None) == corpus.pieced.keywords(id_, None)


def test_topic_words_rank_high_and_function_words_low(cranfield):
    index = cranfield[0]
    topics = index.topics(None)
    assert {"flutter", "creep", "panels", "fatigue"} <= {topic.word for topic in topics[:20]}
    assert not set(FUNCTION_WORDS.split()) & {topic.stem for topic in topics[: len(topics) * 3 // 4]}
    assert index.topics(5) == topics[:5]
    for topic in topics[:20]:
        exact = index.term(topic.word, scaled=True)
        assert (topic.pi, topic.elite_rate) == pytest.approx((exact.pi, exact.elite_rate), rel=0.1)
        assert index.term(topic.stem).df == topic.df


def test_keywords_are_what_a_document_is_about(cranfield):
    index = cranfield[0]
    keywords = index.keywords(1)  # "experimental investigation of the aerodynamics of a wing in a slipstream"
    assert (keywords[0].word, keywords[0].tf) == ("slipstream", 6)
    assert {"wing", "lift", "destalling"} <= {keyword.word for keyword in keywords}
    assert not set(FUNCTION_WORDS.split()) & {keyword.word for keyword in keywords}
    assert all(keyword.p_elite > 0.5 for keyword in index.keywords("1", None))
    assert index.keywords("471") == []


def test_explanations_give_the_probability_of_being_elite(cranfield):
    index = cranfield[0]
    for term in index.explain("flutter wing unheard", "202").terms:
        assert term.p_elite == (pytest.approx(index.term(term.term).posterior(term.tf)) if term.df else None)
        assert term.length_factor == pytest.approx(0.25 + 0.75 * 199 / index.info()["average_length"])


def test_a_learned_model_ranks_by_the_judged_weight(cranfield):
    index, queries, qrels = cranfield
    model = learn_two_poisson(index, queries, qrels, TwoPoisson(smoothing=0))
    for word in "flutter", "shock":
        judged = index.term(word, queries=queries, qrels=qrels).judged
        hits = index.search(word, 1000, model=model)
        tfs = {document.id: document.tf for document in index.term(word).elite_documents(1000)}
        assert hits.scores == pytest.approx(judged.weight([tfs[id_] for id_ in hits.ids]), rel=1e-5)
    assert index.term("freon", queries=queries, qrels=qrels).judged is None
    assert index.search("freon", model=model) == index.search("freon", model="two-poisson")


def test_hard_words():
    index = Index()
    index.add(["tea pot the", "tea the 天气", "tea the " + "lid " * 4000, "tea cup the x86"])
    for word in "tea", "pot", "The", "天气", "天":
        fit = index.term(word, queries={1: f"{word} lid"}, qrels={1: {0: 1, 2: 1}})
        assert fit.pi == 0
        assert "One Poisson explains" in str(fit)
        assert np.isfinite([*fit.judged.weight([0, 1, 9999]), fit.judged.limit, fit.judged.nearest_k1]).all()
    fit = index.term("lids", queries={1: "tea"}, qrels={1: {0: 1}})
    assert (fit.df, fit.judged, fit.pi, fit.elite_rate) == (1, None, pytest.approx(0.25), pytest.approx(4000))
    with pytest.raises(NotFoundError, match="no document has the word 'coffee'"):
        index.term("coffee")
    for word, message in ("x86=64", "it is read as 'x86', '64'"), ("?", "no letter"), (None, "must be a string"):
        with pytest.raises(ArgumentError, match=message):
            index.term(word)
    with pytest.raises(ArgumentError, match="go together"):
        index.term("tea", queries={1: "tea"})
    with pytest.raises(ArgumentError, match="classic fit"):
        index.term("tea", scaled=True, queries={1: "tea"}, qrels={1: {0: 1}})


def test_an_index_with_nothing_to_fit():
    index = Index()
    assert index.topics() == []
    with pytest.raises(NotFoundError):
        index.term("tea")
    index.add(["", "tea", {"id": "a", "text": "pot pot"}, {"id": "a", "text": "lid"}], replace=True)
    assert index.topics() == index.keywords("0") == index.keywords("1") == []
