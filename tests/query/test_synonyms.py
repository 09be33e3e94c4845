"""Variants that score as one term."""

import copy
import random
from collections import Counter

import pytest
from corpora import EVERYTHING, ONE_PASS, STOP_WORDS, RandomCorpus

from eliteness import ArgumentError, Index


def occurrences(text, variants):
    return sum(text[at : at + len(variant)] == variant for variant in variants for at in range(len(text)))


def with_one_term(corpus, word, variants):
    """Return an oracle in which a word has the tfs of all its variants, but its own statistics."""
    oracle = copy.copy(corpus.oracle)
    oracle.counts = [Counter(counts) for counts in oracle.counts]
    for counts, fields in zip(oracle.counts, corpus.fields.values(), strict=True):
        counts[word] = sum(occurrences(text, variants) for text in fields.values())
        counts += Counter()

    def fielded_tfs(settings):
        tfs = corpus.oracle.fielded_tfs(settings)
        for id_, fields in corpus.fields.items():
            tfs[id_][word] = 0
            for field, text in fields.items():
                total = sum(oracle.length(others.get(field, [])) for others in corpus.fields.values())
                norm = 0.25 + 0.75 * oracle.length(text) * oracle.size / max(total, 1)
                tfs[id_][word] += settings.get(field, 1) * occurrences(text, variants) / norm
        return tfs

    oracle.fielded_tfs = fielded_tfs
    return oracle


@pytest.mark.parametrize("seed", range(2 * len(ONE_PASS) + 2))
def test_synonyms_score_as_their_commonest_word_with_the_sum_of_their_tfs(seed, shrink):
    rng = random.Random(seed)
    models = [*ONE_PASS, "bm25f:title=3"]
    corpus, model = RandomCorpus(rng, rng.choice([30, 150]), shrink, store=True), models[seed % len(models)]
    known = sorted(set(corpus.oracle.df).difference(STOP_WORDS))
    texts = [words for words in corpus.live.values() if len(words) > 1]
    for _ in range(4):
        words = rng.sample(known, rng.randint(1, min(3, len(known))))
        variants = [[word] for word in words] + [rng.choice(texts)[:2]] * rng.randrange(2)
        others = [word for word in rng.choices(known, k=rng.randrange(3)) if word not in words]
        commonest = max(sorted(words), key=corpus.oracle.df.get)
        expected = with_one_term(corpus, commonest, variants).scores([commonest, *others], model)
        options = {"synonyms": {words[0]: [" ".join(variant) for variant in variants[1:]]}, "model": model}
        query = " ".join([words[0], *others])
        hits = corpus.pieced.search(query, EVERYTHING, **options)
        assert set(hits.ids) == {id_ for id_, (_, _, matched) in expected.items() if matched}
        if model != "tfidf-cosine":  # The oracle would put the new tf in the documents' norms.
            assert all(abs(hit.score - expected[hit.id][0]) <= 1e-5 * expected[hit.id][1] + 1e-9 for hit in hits)
        assert corpus.whole.search_many([query, query], 3, **options) == [hits[:3]] * 2
        assert corpus.whole.score(query, hits.ids, **options).tolist() == hits.scores.tolist()
        explanation = corpus.pieced.explain(query, hits.ids[0], **options)
        parts = [explanation.addend, *(term.score for term in explanation.terms)]
        assert explanation.score == hits[0].score == pytest.approx(sum(parts), abs=1e-5 * sum(map(abs, parts)) + 1e-9)


@pytest.fixture(scope="module")
def index():
    index = Index()
    index.add(["car hire", "automobile hire", "motor vehicles for hire", "vehicle motor", "New York cars", "NYC taxi"])
    return index


CAR = {"Cars": ["automobile", "motor vehicle"]}


@pytest.mark.parametrize(
    ("query", "options", "ids"),
    [
        ("car", {"synonyms": CAR}, "0 1 2 4"),
        ("car hire", {"synonyms": CAR, "match": "all"}, "0 1 2"),
        ("automobile", {"synonyms": CAR}, "1"),
        ("automobile", {"synonyms": [["car", "automobile"]]}, "0 1 4"),
        ("lorry", {"synonyms": {"lorry": "motor vehicle"}}, "2"),
        ("new york taxi", {"synonyms": {"new york": ["nyc"]}, "match": "all"}, "5"),
        ("new york taxi", {"synonyms": {"new york": ["nyc"]}, "match": "all", "syntax": True}, "5"),
        ("york", {"synonyms": {"new york": ["nyc"]}}, "4"),
        ("hire -car", {"synonyms": CAR, "syntax": True}, ""),
        ("text:car NOT york", {"synonyms": CAR, "syntax": True}, "0 1 2"),
        ('"car"', {"synonyms": CAR, "syntax": True}, "0 4"),
        ({"car": 2.0}, {"synonyms": CAR}, "0 1 2 4"),
    ],
)
def test_examples(index, query, options, ids):
    assert sorted(index.search(query, **options).ids) == ids.split()


def test_a_synonym_scores_as_the_word_does_and_is_marked(index):
    first, second, *_ = index.search("car hire", synonyms=CAR)
    assert first.score == second.score
    assert second.snippet.parts[0] == ("automobile", True)
    assert index.explain("car hire", "1", synonyms=CAR).terms[0][:4] == ("car|automobil|motor vehicl", 1, 1, 2)


@pytest.mark.parametrize("model", ["rm3", "elite"])
def test_a_second_pass_keeps_the_synonyms(index, model):
    options = {"synonyms": {"taxi": "automobile"}, "model": model}
    hits = index.search("taxi automobile", **options)
    assert set(hits.ids[:2]) == {"1", "5"}
    for hit in hits:
        explanation = index.explain("taxi automobile", hit.id, **options)
        assert hit.score == pytest.approx(explanation.addend + sum(term.score for term in explanation.terms), 1e-5)


def test_a_change_to_the_mapping_is_seen(index):
    synonyms = {"taxi": []}
    assert index.count("taxi", synonyms=synonyms) == 1
    synonyms["taxi"].append("car")
    assert index.count("taxi", synonyms=synonyms) == 3


@pytest.mark.parametrize("synonyms", ["car", ["car", "auto"], {"car": 1}, {1: ["car"]}, {"car": ["?"]}, 7])
def test_malformed_synonyms_are_refused(index, synonyms):
    with pytest.raises(ArgumentError, match="synonym"):
        index.search("car", synonyms=synonyms)
