"""Sparse vectors, data frames and notebooks."""

import random

import numpy as np
import pytest
from corpora import ONE_PASS, RandomCorpus

from eliteness import ArgumentError, Index, SparseExport, StorageError, evaluate, to_frame

MARKUP = "<script>$x$</script>"


@pytest.mark.parametrize("model", [*sorted(set(ONE_PASS) - {"bm25f", "dirichlet"}), "two-poisson:b=0.75"])
def test_a_dot_product_is_the_score(model, shrink):
    corpus = RandomCorpus(rng := random.Random(model), 300, shrink)
    export, queries = SparseExport(corpus.pieced, model=model), [" ".join(corpus.query()) for _ in range(5)]
    queries += ["", "w0", {"w1": 2, "w2": -1}]
    ids, matrix = export.documents()
    assert ids == list(corpus.live)
    expected = [corpus.whole.score(query, ids, model=model) for query in queries]
    np.testing.assert_allclose((export.queries(queries) @ matrix.T).toarray(), expected, rtol=1e-4, atol=1e-4)
    rows = rng.choices(range(len(ids)), k=5)
    assert (export.documents([ids[place] for place in rows]).matrix != matrix[rows]).nnz == 0


def test_a_terms_column_never_changes(tmp_path):
    index, path = Index(), tmp_path / "terms.json"
    first = SparseExport(index, path)
    assert (first.documents().matrix.shape, first.query("tea")) == ((0, 0), ([], []))
    index.add(["tea milk", "coffee"])
    assert first.vocabulary == ["coffe", "milk", "tea"]
    index.delete("1")
    index.add("ale tea")
    index.compact()
    second = SparseExport(index, path)
    assert first.vocabulary == second.vocabulary == ["coffe", "milk", "tea", "ale"]
    assert {id_: vector.indices for id_, vector in second.documents().items()} == {"0": [1, 2], "2": [2, 3]}
    assert second.query("coffee ale").indices == [3]
    (other := tmp_path / "other.json").write_text("{}")
    with pytest.raises(StorageError, match="not the vocabulary"):
        SparseExport(index, other)
    for model in "elite", "dirichlet", "bm25f":
        with pytest.raises(ArgumentError, match="not a dot product"):
            SparseExport(index, model=model)


@pytest.fixture
def index():
    (index := Index()).add(
        [{"id": MARKUP, "text": f"tea tea tea tea {MARKUP}", "score": 7}, "tea", "pot", "lid", "cup"]
    )
    return index


def test_data_frames(index):
    hits = index.search("tea")
    assert hits.to_frame().to_dict("list") == {"rank": [1, 2], "id": hits.ids, "score": hits.scores.tolist()}
    frame = to_frame({"q1": index.search("script"), "q2": index.search(""), "q3": index.search("pot")}, documents=True)
    assert frame[["query", "rank", "id"]].to_numpy().tolist() == [["q1", 1, MARKUP], ["q3", 1, "1"]]
    assert (frame["score_document"][0], frame["text"][1]) == (7, "pot")
    assert to_frame([]).empty
    assert index.explain("tea pot", "0").to_frame()["tf"].tolist() == [1, 0]
    assert evaluate(index, {1: "pot"}, {1: {"1": 1}}, measures="AP").to_frame()["AP"].tolist() == [1]


def test_in_a_notebook_text_stays_text(index):
    for result in index.search("tea script"), index.explain("tea", MARKUP), index.term("tea"):
        html = result._repr_html_()
        assert ("<table>" in html, "&lt;script&gt;" in html, "<script" in html) == (True, True, False)
    assert "<mark>tea</mark>" in index.search("tea")._repr_html_()
