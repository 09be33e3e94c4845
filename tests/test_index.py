"""The Python interface: documents, ids, hits and errors."""

import ast
import datetime
import inspect
import math
from types import MappingProxyType

import numpy as np
import pytest

import eliteness
from eliteness import BM25, ArgumentError, ElitenessError, Index, InputError, NotStoredError
from eliteness.indexing import batcher, upsert


@pytest.fixture(params=["memory", "disk"])
def index(request, tmp_path):
    return Index() if request.param == "memory" else Index.create(tmp_path / "index")


def test_ids(index):
    with_ids = [{"_id": 7}, {"docno": "007"}, {"DOC_ID": np.int64(8)}, {"id": "Doc-1", "_id": "no"}, {"id": None}]
    opaque = ["a b\n", "\0", "é\ud800", "x" * 5000]
    assert index.add(["tea", *({**row, "text": "tea"} for row in with_ids), "tea"]) == 7
    index.add({"id": id_, "text": "tea"} for id_ in opaque)
    assert index.search("tea", k=20).ids == ["0", "7", "007", "8", "Doc-1", "1", "2", *opaque]


def test_a_replaced_document_goes_last(index):
    index.add(({"id": id_, "text": "tea"} for id_ in "abcb"), replace=True)
    index.add([{"id": "a", "text": "tea", "version": 2}])
    hits = index.search("tea")
    assert (len(index), hits.ids, hits[-1].document["version"]) == (3, ["c", "b", "a"], 2)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("together", [True, False])
def test_a_given_id_does_not_meet_an_automatic_one_by_accident(index, order, together):
    first, second = ["tea", {"id": 0, "text": "tea"}][::order]
    if not together:
        index.add([first])
    clashing = [first, second] if together else [second]
    with pytest.raises(InputError, match=r"the id '0' belongs to .*automatically numbered"):
        index.add(clashing)
    assert len(index) == (not together)
    index.add(clashing, replace=True)
    assert index.search("tea").ids == ["0"]


def test_searched_fields_are_one_text(index):
    index.add([{"Title": "wing", "BODY": ["flutter", "speed"], "abstract": None, "content": 404, "author": "wing"}])
    other = Index()
    other.add(["wing flutter speed 404"])
    assert index.search("wing flutter 404") == other.search("wing flutter 404")


def test_chosen_fields():
    index = Index(fields=["question"])
    index.add([{"Question": "why tea", "text": "pot"}, "tea"])
    assert index.search("pot").ids == []
    assert [(hit.document, str(hit.snippet)) for hit in index.search("tea")] == [
        ({"question": "tea"}, "tea"),
        ({"Question": "why tea", "text": "pot"}, "why tea"),
    ]


def test_documents_come_back_whole(index):
    when = datetime.datetime(1961, 4, 12, tzinfo=datetime.UTC)
    documents = [
        {"id": "a", "text": "tea", "year": 1961, "meta": {"tags": ["x", None], 5: 0.1}, "raw": b"\xff", "when": when},
        {"id": "b", "text": "tea \ud800\n", "big": -(10**40), "far": math.inf},
        {"id": "c", "text": "tea" + " " * 100_000},
    ]
    index.add([*documents, MappingProxyType({"text": np.str_("tea"), "vector": np.arange(2), "day": when.date()})])
    assert [hit.document for hit in index.search("tea")] == [
        *documents,
        {"text": "tea", "vector": [0, 1], "day": "1961-04-12"},
    ]


def test_each_document_is_fetched_from_its_own_block(index, shrink):
    shrink(segment=700, batch_bytes=50_000)
    index.add({"id": n, "text": "tea", "padding": "x" * (n % 400)} for n in range(2000))
    assert [hit.document["id"] for hit in index.search("tea", k=2000)] == list(range(2000))


def test_a_mapping_that_the_caller_reuses(index):
    def reusing():
        row = {}
        for word in ("tea", "pot"):
            row.update(id=word, text=word)
            yield row

    index.add(reusing())
    assert index.search("tea")[0].document == {"id": "tea", "text": "tea"}


def test_a_bare_string_or_mapping_is_one_document(index):
    assert index.add("red kite") == index.add({"id": "a", "text": "kite"}) == 1
    assert index.search("kite").ids == ["a", "0"]


def test_without_stored_documents():
    index = Index(store=False)
    index.add([{"id": "a", "text": "tea", "unstorable": object()}])
    (hit,) = index.search("tea")
    assert hit.id == "a"
    for feature in ("document", "snippet"):
        with pytest.raises(NotStoredError, match="store=False"):
            getattr(hit, feature)


def test_hits_are_a_sequence(index):
    index.add(["tea tea", "tea", "tea pot lid"])
    hits = index.search("tea")
    assert [hit.id for hit in hits] == hits.ids == ["0", "1", "2"]
    assert (hits[-1].id, hits[1:].ids, hits[::-1].ids, hits[np.int64(1)].id) == ("2", ["1", "2"], ["2", "1", "0"], "1")
    assert hits[::2].scores.tolist() == [hits[0].score, hits[2].score]
    assert repr(hits[:1]) == f"Hits([Hit(id='0', score={hits[0].score:.4f})])"
    hits.ids.clear()
    hits.scores[:] = 0
    assert hits == index.search("tea")
    with pytest.raises(IndexError, match="no hit 3"):
        hits[3]


def test_hits_outlive_later_changes(index):
    index.add([{"id": "a", "text": "cat"}])
    hits = index.search("cat")
    index.add([{"id": "a", "text": "dog"}])
    assert hits[0].document["text"] == "cat"


def test_snippets_show_the_best_passage():
    index = Index()
    index.add(["wing " + "filler " * 200 + "the Wings\n\nfluttered badly " + "filler " * 200, "我的猫很可爱"])
    snippet = index.search("the wing flutter")[0].snippet
    assert [text for text, is_match in snippet.parts if is_match] == ["Wings", "fluttered"]
    assert str(snippet).startswith("… filler filler filler filler filler the Wings fluttered badly")
    assert str(snippet).endswith("filler …")
    assert index.search("猫很")[0].snippet.parts == (("我的", False), ("猫很", True), ("可爱", False))


def test_model_specs():
    index = Index()
    index.add(["tea tea pot", "tea"])
    assert index.search("tea", model=" BM25: k1=0.9, b=.4") == index.search("tea", model=BM25(0.9, 0.4))
    assert index.search("tea", model="bm25") == index.search("tea") != index.search("tea", model=BM25(0.9, 0.4))
    assert np.isfinite(index.search("tea", model=BM25(k1=1e308)).scores).all()


class Table:
    columns = ("id", "text")

    def __iter__(self):
        return iter(self.columns)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.search("x", k=0), "k must be .* not 0"),
        (lambda index: index.search("x", k=2.5), "not 2.5"),
        (lambda index: index.search("x", k=True), "not True"),
        (lambda index: index.search(7), "a query must be a string, or a mapping .*, not 7"),
        (lambda index: index.search("x" * 1_000_001), "limit is 1,000,000"),
        (lambda index: index.search("x", model="bm26"), "unknown model 'bm26'; choose from bm25"),
        (lambda index: index.search("x", model="bm25:k=1"), "no parameter 'k'; it has k1, b"),
        (lambda index: index.search("x", model="bm25:k1=high"), "k1 must be a finite number .*, not 'high'"),
        (lambda index: index.search("x", model="bm25:b=1,b=0"), "b is set twice"),
        (lambda index: index.search("x", model=BM25), "model must be"),
        (lambda index: index.search_many("one query"), "queries must be a list of strings"),
        (lambda index: index.search_many(["x", 5]), "not 5"),
        (lambda index: index.search_many({"q1": "x"}), "queries must be a list of strings"),
        (lambda index: index.search_many(["x"], threads=-1), "threads must be .* not -1"),
        (lambda index: index.add(b"tea"), "not b'tea'"),
        (lambda index: index.add(None), "not None"),
        (lambda index: index.add(Table()), "no Arrow stream"),
        (lambda _: BM25(k1=-1), "k1 must be a finite number of 0 or more, not -1"),
        (lambda _: BM25(k1=math.inf), "not inf"),
        (lambda _: BM25(k1=10**400), "k1 must be"),
        (lambda _: BM25(b=1.5), "b must be a finite number from 0 to 1, not 1.5"),
        (lambda _: BM25(b=math.nan), "not nan"),
        (lambda _: BM25(b="0.5"), "not '0.5'"),
        (lambda _: Index(language="klingon"), "unknown language 'klingon'; choose an ISO code, or one of arabic"),
        (lambda _: Index(stopwords="english"), "stopwords must be a list"),
        (lambda _: Index(fields=[]), "at least one"),
        (lambda _: Index(store="no"), "store must be True or False, not 'no'"),
        (lambda _: Index.open(""), "must be a path"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ArgumentError, match=message):
        call(Index())


def looping():
    document = {"text": "x"}
    document["self"] = document
    return document


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (5, "must be a string, a mapping or a named tuple, not 5"),
        ({"id": 1, "prose": "x"}, r"keys are 'id', 'prose'.*fields=\[...\] or --text"),
        ({"id": 1.5, "text": "x"}, "id in 'id' must be .* not 1.5"),
        ({"id": "", "text": "x"}, "not empty"),
        ({"id": "x" * 20_000, "text": "x"}, "limit is 16,384"),
        ({"text": {"en": "x"}}, "field 'text' must be text"),
        ({"text": "x", "handle": object()}, "cannot be stored"),
        (looping(), "nested"),
        ("x" * 2000, "2,0.. bytes, and the limit is 1,000"),
    ],
)
def test_a_bad_document_is_named_and_nothing_is_added(index, shrink, monkeypatch, document, message):
    shrink(segment=10, batch_bytes=200)
    monkeypatch.setattr(batcher, "MAX_DOCUMENT_BYTES", 1000)
    index.add(["tea"])
    with pytest.raises(InputError, match=rf"documents\[50\]: .*{message}"):
        index.add(["tea"] * 50 + [document])
    index.add(["tea"])
    assert index.search("tea").ids == ["0", "1"]


def test_a_full_index_says_so(index, monkeypatch):
    monkeypatch.setattr(upsert, "MAX_DOCUMENTS", 3)
    index.add(["tea"] * 3)
    with pytest.raises(ElitenessError, match="at most 3 documents"):
        index.add(["tea"])


def test_add_from_inside_add_is_refused(index):
    with pytest.raises(ElitenessError, match="inside"):
        index.add(str(index.add("inner")) for _ in range(1))
    assert len(index) == 0


def test_progress_goes_to_standard_error(capsys):
    index = Index()
    index.add(["tea"], progress=True)
    index.search_many(["tea"], progress=True)
    printed = capsys.readouterr()
    assert (printed.out, "Indexing" in printed.err, "Searching" in printed.err) == ("", True, True)


def test_type_checkers_see_the_names_that_are_imported_lazily():
    imports = [node for node in ast.walk(ast.parse(inspect.getsource(eliteness))) if isinstance(node, ast.ImportFrom)]
    static = {node.module: [alias.name for alias in node.names] for node in imports if "." in node.module}
    assert sorted(name for names in static.values() for name in names) == sorted(eliteness.__all__)
    del static["eliteness.errors"]
    assert static == {f"eliteness.{module}": names for module, names in eliteness._LAZY_IMPORTS.items()}


def test_every_public_name_exists():
    errors = [getattr(eliteness, name) for name in eliteness.__all__ if getattr(eliteness, name) and "Error" in name]
    assert errors
    assert all(issubclass(error, ElitenessError) for error in errors)
