"""`elite` on documents that are longer than a passage, and on its fast path."""

import gc
import random
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import second_pass
from brute_force import BruteForce
from corpora import EVERYTHING

from eliteness import Elite, Index
from eliteness.index import searcher_of
from eliteness.rerank import rescorer, term_vectors
from eliteness.search.searcher import Searcher

WORDS = ["the", *(f"w{n}" for n in range(400))]


def random_words(rng, count):
    return rng.choices(WORDS, [1 / rank for rank in range(1, len(WORDS) + 1)], k=count)


def index_in_pieces(documents):
    index, listed = Index(), [{"id": id_, "text": " ".join(words)} for id_, words in documents.items()]
    index.add(listed[: len(listed) * 9 // 10])
    index.add(listed[len(listed) * 9 // 10 :])
    return index


@pytest.mark.parametrize(("count", "longest"), [(70, 500), (6, 6000)])
def test_long_documents_equal_brute_force(count, longest):
    rng = random.Random(count)
    documents = {f"d{n}": random_words(rng, rng.randint(longest // 10, longest)) for n in range(count)}
    index, oracle = index_in_pieces(documents), BruteForce(documents, {"the"})
    query = {"w20": 1, "w45": 1, "w90": 1}
    text = " ".join(query)
    expanded, gains = second_pass.elite(oracle, documents, query, index.search(text, 50, model="elite-fast"))
    expected = {id_: row[0] + gains.get(id_, 0) for id_, row in oracle.scores(expanded, "elite-fast").items() if row[2]}
    hits = index.search(text, 99, model="elite")
    assert {hit.id: hit.score for hit in hits} == pytest.approx(expected, rel=1e-5)
    assert bool(hits.added_terms) == (longest < 2000)
    assert index.search(text, 5, model="elite") == hits[:5]


@pytest.mark.parametrize("padding", [300, 20_000])
def test_the_best_passage_is_shown(padding):
    filler = "café the " * padding
    index = Index()
    # The opening has more of the query's words, but the later passage has the one that is rare among passages.
    index.add({"id": "long", "text": f"green leaf {filler} Sencha is steamed, and sencha is rolled. {filler}"})
    index.add({"id": f"other{n}", "text": "green leaf " * 50} for n in range(5))
    query = "green leaf sencha"
    explanation = index.explain(query, "long", model="elite:feedback=0")
    assert explanation.passage == "Sencha is steamed, and sencha"
    assert "Its best passage is: Sencha is steamed, and sencha\n" in str(explanation)
    assert index.explain(query, "other0", model="elite").passage is None
    assert index.explain(query, "long").passage is None
    for options in {}, {"syntax": True}:
        snippets = {hit.id: hit.snippet for hit in index.search(query, model="elite:feedback=0", **options)}
        assert [text for text, is_match in snippets["long"].parts if is_match] == ["Sencha", "sencha"]
        assert str(snippets["long"]).startswith("… ")


def test_the_fast_path_equals_the_general_path(monkeypatch):
    monkeypatch.setattr(rescorer, "_USUAL_TOKENS", 600)
    monkeypatch.setattr(term_vectors, "_TERMS_PER_VISIT", 0)
    rng = random.Random(0)
    documents = {f"d{n}": random_words(rng, rng.randint(1, 40)) for n in range(900)}
    queries = [" ".join(rng.sample(WORDS, rng.randint(0, 6))) for _ in range(80)] + ["the", "unknown", "w1 w1 w2"]
    reference = index_in_pieces(documents)
    expected = [reference.search(query, EVERYTHING, model="elite") for query in queries]
    assert index_in_pieces(documents).search_many(queries, 20, model="elite") == [hits[:20] for hits in expected]
    index = index_in_pieces(documents)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda query: index.search(query, 7, model="elite", offset=3), queries))
    assert found == [hits[3:10] for hits in expected]
    for hits, deep in zip(found[:10], expected, strict=False):
        assert (hits.added_terms, hits.total) == (deep.added_terms, deep.total)
        assert hits.normalized_scores.tolist() == deep.normalized_scores[3:10].tolist()
    assert index.search_many(queries, 120, model="elite") == [hits[:120] for hits in expected]
    monkeypatch.delattr(Searcher, "search")
    for k in 50, 51, 2048:
        assert index.search("w1 w1 w2", k, model="elite") == expected[-1][:k]


class ByName(Elite):
    """Its weights can be worked out only in Python."""

    def weight(self, term, corpus):
        return super().weight(term, corpus) * [len(name) for name in term.names]


@pytest.mark.parametrize("model", [ByName(), Elite(feedback=0), Elite(light=0, feedback=5)], ids=str)
def test_a_second_pass_on_the_fast_path_equals_the_general_one(model):
    rng = random.Random(1)
    documents = {f"d{n}": [*random_words(rng, rng.randint(1, 40)), rng.choice(["what", "tea"])] for n in range(900)}
    documents["last"] = ["w1", "newcomer"]
    index, where = index_in_pieces(documents), {"id": {"nin": ["d1", "d2"]}}
    index.delete(list(documents)[5:900:30])
    queries = [" ".join(rng.sample(WORDS[:12], rng.randint(1, 3))) for _ in range(30)] + ["what w9", "newcomer w2"]
    for query in queries:
        expected = index.search(query, EVERYTHING, model=model)
        assert index.search(query, 70, model=model, offset=5) == expected[5:75]
    for query, hits in zip(queries, index.search_many(queries, 70, model=model, where=where), strict=True):
        assert hits == index.search(query, EVERYTHING, model=model, where=where)[:70]


def test_the_fast_path_does_not_keep_an_old_searcher():
    index = Index()
    index.add(["green tea"])
    index.search("tea", model="elite")
    searcher = weakref.ref(searcher_of(index))
    gc.disable()
    try:
        index.add(["black tea"])
        assert searcher() is None
    finally:
        gc.enable()


def test_a_form_counts_where_its_words_stand():
    index, filler = Index(), "leaf " * 150
    index.add({"id": "early", "text": f"Node.js streams {filler} e-mail", "title": "An add-on"})
    index.add({"id": "late", "text": f"e-mail streams {filler} Node.js", "title": "An add-on"})
    early, late = (index.explain("nodejs streams", id_, model="elite") for id_ in ("early", "late"))
    assert early.passage == "Node.js streams"
    assert early.gains["near words"] > 0 == late.gains["near words"]
    assert early.gains["best passage"] == pytest.approx(2 * late.gains["best passage"])
