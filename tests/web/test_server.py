import socket
import subprocess
import sys

import httpx
import pytest
from command import eliteness
from serving import served

from eliteness import Index
from eliteness.web import middleware

TOKEN = "a-token-for-tests"
DOCUMENTS = [
    {"id": "a/../b", "title": "Green tea", "text": "tea tea \ud800", "year": 1961, "score": float("nan")},
    {"id": "b", "text": "black tea and milk", "year": 1975},
    {"id": "c", "text": "coffee"},
]


def create(path):
    (index := Index.create(path)).add(DOCUMENTS)
    return index


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    index = create(path := tmp_path_factory.mktemp("served"))
    with served(path) as address, httpx.Client(base_url=address, trust_env=False, timeout=120) as client:
        yield index, client


def test_it_answers_as_the_library_does(running):
    index, client = running

    def rows(hits):
        return {"hits": [{"id": hit.id, "score": hit.score} for hit in hits]}

    assert client.get("api/search?q=tea").json() == rows(index.search("tea"))
    assert client.get("api/search?q=tea&where=year>1970&count=1").json() == rows(index.search("tea")[1:]) | {"count": 1}
    options = {"k": 1, "model": "bm25:b=0", "where": {"year": {"lt": 1970}}}
    expected = index.search_many(["tea", "milk"], **options)
    assert client.post("api/search", json={"q": "tea", **options}).json() == rows(expected[0])
    assert client.post("api/batch", json={"queries": ["tea", "milk"], **options}).json()["results"] == [
        *map(rows, expected)
    ]
    (hit,) = client.get("api/search?q=green&snippets=true&documents=true").json()["hits"]
    assert (hit["snippet"][0], hit["document"]) == (["Green", True], DOCUMENTS[0] | {"score": None})
    assert client.get("api/documents", params={"id": ["c", "a/../b"]}).json()["documents"]["c"] == DOCUMENTS[2]
    assert client.get("api/explain?q=tea&id=b").json() == index.explain("tea", "b").as_dict()
    fit = client.get("api/term?word=tea").json()
    assert (fit["df"], fit["pi"], fit["table"]["observed"][:4]) == (2, index.term("tea").pi, [1, 1, 0, 1])
    assert fit["curves"]["bm25"][:2] == [0, pytest.approx(index.explain("tea", "b").terms[0].idf)]
    assert client.get("api/info").json()["models"]["bm25"] == {"k1": 1.5, "b": 0.75}


@pytest.mark.parametrize(
    ("request_line", "body", "status", "cause"),
    [
        ("GET api/suggest", None, 422, "q: Field required"),
        ("GET api/search?q=a&k=1001", None, 422, "k: Input should be less than or equal to 1000"),
        ("GET api/search?q=a&limit=3", None, 422, "limit"),
        ("GET api/search?q=a&model=best", None, 400, "unknown model 'best'"),
        ("GET api/search?q=a&where=yaer=1", None, 400, "no document has the field 'yaer'"),
        ('GET api/search?q="a&syntax=1', None, 400, "no closing quote"),
        ("GET api/explain?q=a&id=z", None, 404, "no document has the id 'z'"),
        ("GET api/term?word=zebra", None, 404, "no document has the word"),
        ("GET ../pyproject.toml", None, 404, "Not Found"),
        ("POST api/search", "{", 422, "the body is not JSON"),
        ("POST api/search", "[" * 10**5, 400, "parsing the body"),
        ("POST api/search", '{"q": "\\ud800", "k": NaN}', 422, "k: "),
        ("POST api/search", f'{{"q": "{"a" * 10_001}"}}', 422, "at most 10000 characters"),
        ("POST api/batch", f'{{"queries": {[*"a" * 200]}, "k": 1000}}'.replace("'", '"'), 400, "at most 100,000 hits"),
        ("POST api/documents", '{"documents": ["tea"]}', 403, "read-only"),
        ("DELETE api/documents?id=b", None, 403, "read-only"),
        ("DELETE api/documents?where=year>1", None, 403, "read-only"),
        ("PATCH api/documents", '{"id": "b", "changes": {}}', 403, "read-only"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_is_named(running, request_line, body, status, cause):
    response = running[1].request(*request_line.split(), content=body, headers={"content-type": "application/json"})
    assert (response.status_code, cause in response.json()["error"]) == (status, True), response.text


def test_a_large_body_is_refused_however_it_is_sent(running):
    blocks = [b" " * 2**20] * (middleware.MAX_BODY_BYTES // 2**20 + 1)
    for content in b"".join(blocks), iter(blocks):
        assert running[1].post("api/search", content=content).status_code == 413


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:1"}, 200),
        ({"host": "[::1]"}, 200),
        ({"host": "localhost", "origin": "http://localhost", "sec-fetch-site": "same-origin"}, 200),
        ({"host": "rebound.example"}, 403),
        ({"host": "127.0.0.1.example:80"}, 403),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
    ],
)
def test_other_hosts_and_sites_are_refused(running, headers, status):
    response = running[1].get("api/search?q=tea", headers=headers)
    assert response.status_code == status
    assert "default-src 'self'" in response.headers["content-security-policy"]


def test_a_link_to_the_page_can_be_followed(running):
    assert running[1].get("?q=tea", headers={"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate"}).is_success


def test_writing_with_a_token_and_commits_of_others(tmp_path):
    index = create(tmp_path)
    with (
        served(tmp_path, "--write", token=TOKEN) as address,
        httpx.Client(base_url=address, trust_env=False, timeout=120) as client,
    ):
        for wrong in "", "Bearer wrong", TOKEN:
            assert client.get("api/search?q=tea", headers={"authorization": wrong}).status_code == 401
        assert client.get("api/health").json() == {"status": "ok"}
        client.headers["authorization"] = f"Bearer {TOKEN}"
        assert client.post("api/documents", json={"documents": [{"id": "d", "text": "tea"}]}).json() == {"count": 1}
        assert client.post("api/documents", json={"documents": ["tea", {"x": 1}]}).status_code == 400
        assert client.delete("api/documents?id=b&id=z").json() == {"count": 1}
        index.add({"id": "e", "text": "tea"})
        assert [hit["id"] for hit in client.get("api/search?q=tea").json()["hits"]] == index.search("tea").ids
        assert sorted(index.search("tea").ids) == ["a/../b", "d", "e"]

        (tmp_path / "manifest-99.json").write_text("{")
        while client.get("api/health").is_success:
            pass
        assert len(client.get("api/search?q=tea").json()["hits"]) == 3


def test_what_is_unsafe_does_not_start(tmp_path):
    create(tmp_path)
    assert "needs a token" in eliteness("serve", tmp_path, "--host", "0.0.0.0", status=1).stderr
    assert "needs a token" in eliteness("serve", tmp_path, "--write", status=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen" in eliteness("serve", tmp_path, "--port", taken.getsockname()[1], status=1).stderr


@pytest.mark.slow
def test_it_keeps_to_its_own_description(tmp_path):
    create(tmp_path / "index")
    with served(tmp_path / "index", "--write", token=TOKEN) as address:
        # A request can fit the schema and still name no model, field or document.
        options = (
            "--exclude-checks positive_data_acceptance --max-examples 40 --seed 1 --no-color --request-timeout 120"
        )
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{address}openapi.json", *options.split()]
        result = subprocess.run(
            [*command, "-H", f"Authorization: Bearer {TOKEN}"], cwd=tmp_path, capture_output=True, text=True
        )
    assert result.returncode == 0, result.stdout
    assert "Tested: 15" in result.stdout
