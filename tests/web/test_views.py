"""What the server gives the page, and which other sites may call it."""

import pytest
from fastapi.testclient import TestClient

from eliteness import ArgumentError, Index, read
from eliteness.web import create_app


def client_of(index, **options):
    return TestClient(create_app(index, **options), base_url="http://localhost")


@pytest.fixture(scope="module")
def index():
    index = Index()
    index.add({"title": f"Wing {n}", "text": "flutter overall " * (1 + n % 3) + "of the panel"} for n in range(35))
    index.add(["overall over the top", "panels overall", "lonely"] + ["filler text"] * 100)
    return index


def results(index, **request):
    return client_of(index).post("/api/page/results", json=request).json()


def test_the_words_are_those_that_score(index):
    assert [word["word"] for word in results(index, q="title:wing flutter^2 the -lonely zebra")["words"]] == [
        "wing",
        "flutter",
    ]


def test_a_hit_gives_the_line_of_its_match(tmp_path):
    (tmp_path / "notes.txt").write_text("Wings\nand tails\nmay flutter\n")
    (index := Index()).add(read(tmp_path))
    assert results(index, q="flutter")["columns"][0]["groups"][0]["hits"][0]["place"] == "line 3"
    [hit] = client_of(index).get("/api/search?q=flutter&lines=true").json()["hits"]
    assert hit["line"] == {"number": 3, "column": 5, "text": "may flutter", "highlights": [[4, 11]]}


def test_an_added_word_is_a_real_spelling_that_opens_its_own_statistics(index):
    added = [word["word"] for word in results(index, q="flutter", model="elite")["words"] if word["is_added"]]
    assert "overall" in added
    assert client_of(index).get("/api/term?word=overall").json()["df"] == 37


@pytest.mark.parametrize("model", ["bm25", "elite"])
def test_the_count_agrees_with_the_list_and_a_page_past_the_end_is_the_last(index, model):
    found = results(index, q="flutter", model=model, page=999)
    ids = index.search("flutter", 1000, model=model).ids
    assert (found["total"], found["page"], found["pages"]) == (len(ids), 4, 4)
    assert [group["hits"][0]["id"] for group in found["columns"][0]["groups"]] == ids[30:]


@pytest.mark.parametrize("model", ["bm25", "elite", "dirichlet", "bm25f:title=2"])
def test_the_shares_add_up(index, model):
    request = {"q": "fluter panel ", "id": "4", "model": model}
    score = client_of(index).post("/api/page/reader", json=request).json()["score"]
    assert sum(part["score"] for part in score["parts"]) == pytest.approx(score["total"], abs=1e-4)
    assert score["total"] == index.score("fluter panel", ["4"], model=model, typos=True)[0]


def opened(index, **request):
    return client_of(index).post("/api/page/reader", json=request).json()


@pytest.mark.parametrize("model", ["bm25", "elite", "rm3"])
def test_the_reader_marks_a_phrase_as_its_hit_does(model):
    (index := Index()).add(["kite red sky, a red kite", *["filler"] * 9])
    (text,) = opened(index, q='"red kite"', id="0", model=model)["passages"][0]["texts"]
    assert text["parts"][0][0].startswith("kite red")
    assert [part for part, is_match in text["parts"] if is_match and part != "sky"] == ["red", "kite"]


def test_the_reader_keeps_a_files_order_after_a_passage_has_changed(tmp_path):
    (tmp_path / "a.txt").write_text("".join(f"tea {n}\n" for n in range(30)))
    (index := Index()).add(read(tmp_path, split="lines"))
    index.update("a.txt#4", {"text": "coffee"})
    found = opened(index, q="coffee", id="a.txt#4")
    assert [passage["id"] for passage in found["passages"]] == ["a.txt#3", "a.txt#4", "a.txt#5"]
    assert (found["earlier"], found["later"]) == (2, 10)


def test_passages_with_ids_of_their_own_have_neighbours_too():
    index = Index()
    index.add({"id": id_, "file": "ab"[id_ > "t"], "text": "tea"} for id_ in "pqrstuv")
    index.delete("r")
    found = opened(index, q="tea", id="s", after=5)
    assert ([passage["id"] for passage in found["passages"]], found["earlier"], found["later"]) == ([*"qst"], 1, 0)
    assert list(index.passages("u", before=5, after=5)) == ["u", "v"]


def test_a_tables_own_column_is_not_taken_for_its_place(tmp_path):
    (tmp_path / "buses.csv").write_text("line,stop\n42,harbour\n")
    (index := Index()).add(read(tmp_path))
    found = opened(index, q="harbour", id=index.search("harbour").ids[0])
    assert found["place"] == f"row {index.search('harbour')[0].document['row']}"
    assert {"key": "line", "parts": [["42", False]]} in found["passages"][0]["values"]


def test_each_column_is_the_model_that_its_heading_names():
    (index := Index()).add(["tea tea pot pot pot", "tea", "milk"])
    index.set_default_model("bm25:k1=0.3,b=0")
    tuned, stock = results(index, q="tea", compare="bm25")["columns"]
    assert (tuned["model"], stock["model"]) == ("bm25 with k1 = 0.3, b = 0", "bm25 with k1 = 1.5, b = 0.75")
    assert [column["groups"][0]["hits"][0]["id"] for column in (tuned, stock)] == ["0", "1"]


@pytest.mark.parametrize(("word", "caveat"), [("the", "This is a stop word"), ("lonely", "Only 1 document has")])
def test_a_fit_that_means_little_says_so(index, word, caveat):
    assert client_of(index).get(f"/api/term?word={word}").json()["caveat"].startswith(caveat)
    assert caveat in str(index.term(word))
    assert index.term("flutter").caveat is None


@pytest.mark.parametrize("documents", [[], ["green tea"]])
def test_an_index_that_is_empty_or_keeps_no_documents(documents):
    (index := Index(store=False)).add(documents)
    for query in "", "tea", '"green tea':
        assert results(index, q=query)["total"] == len(documents)
    response = client_of(index).post("/api/page/reader", json={"q": "tea", "id": "0"})
    assert response.status_code == (200 if documents else 404)


def test_only_the_named_origins_may_call_from_a_browser(index):
    client = client_of(index, token="secret", origins=["HTTPS://App.Example.com:443/"])
    for origin, is_allowed in ("https://app.example.com", True), ("https://example.com", False), ("null", False):
        headers = {"Origin": origin, "Sec-Fetch-Site": "cross-site"}
        asking = {
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization,content-type",
        }
        assert client.options("/api/search", headers=headers | asking).is_success == is_allowed
        assert client.get("/api/search?q=wing", headers=headers).status_code == (401 if is_allowed else 403)
        response = client.get("/api/search?q=wing", headers=headers | {"Authorization": "Bearer secret"})
        assert (response.is_success, "access-control-allow-origin" in response.headers) == (is_allowed, is_allowed)


@pytest.mark.parametrize("origin", ["*", "example.com", "https://example.com/app", "null", ""])
def test_a_malformed_origin_is_refused(index, origin):
    with pytest.raises(ArgumentError, match="an origin is like"):
        create_app(index, origins=[origin])
