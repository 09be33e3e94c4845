"""The routes that list, suggest, correct, update and delete by a filter, and the limits of a search's options."""

import httpx
import pytest
from catalogue import catalogue

from eliteness.web import create_app, schemas


@pytest.fixture
def index():
    return catalogue()


@pytest.fixture
async def client(index):
    transport, headers = httpx.ASGITransport(create_app(index, token="t", write=True)), {"authorization": "Bearer t"}
    async with httpx.AsyncClient(transport=transport, base_url="http://localhost/api", headers=headers) as client:
        yield client


async def test_a_listing_and_a_facet_that_is_cut_short(client):
    assert (await client.get("search?sort=shop&sort=-price&k=1&facets=shop&facet_values=1")).json() == {
        "hits": [{"id": "e", "score": 0}],
        "total": 5,
        "facets": {"shop": {"north": 2}},
        "facet_values_left_out": {"shop": 2},
    }
    assert (await client.get("search?q=")).json() == {"hits": []}
    batch = (await client.post("batch", json={"queries": [None, ""], "k": 1})).json()
    assert batch == {"results": [{"hits": [{"id": "a", "score": 0}]}, {"hits": []}]}
    ranges = (await client.post("search", json={"facets": {"price": [10]}, "sort": "price"})).json()
    assert (ranges["hits"][0]["id"], ranges["facets"]) == ("d", {"price": {"..10": 3, "10..": 2}})


async def test_facets_alone(client):
    with_hits = (await client.get("search?facets=shop")).json()
    assert (await client.get("search?k=0&facets=shop")).json() == with_hits | {"hits": []}
    refused = await client.get("search?q=tea&k=0")
    assert (refused.status_code, refused.json()["error"][:6]) == (400, "k must")


async def test_suggest_and_correct(client):
    assert (await client.get("suggest?q=tea+c&k=1")).json() == {"suggestions": ["tea cup"]}
    assert (await client.get("suggest?q=c&where=shop=south")).json() == {"suggestions": ["chai"]}
    assert (await client.get("correct?q=kettel")).json() == {"correction": "kettle"}
    assert (await client.get("correct?q=kettel&where=shop=north")).json() == {"correction": "kettel"}


async def test_update_and_delete(client, index):
    assert (await client.patch("documents", json={"id": "a", "changes": {"price": 50}})).json() == {"count": 1}
    assert (await client.patch("documents", json={"id": "z", "changes": {}})).status_code == 404
    for query in "where={}", "where=prise!=1", "where=price=1&id=a", "":
        assert (await client.delete(f"documents?{query}")).status_code == 400
    assert (await client.delete("documents?where=price>=20&where=shop=north")).json() == {"count": 2}
    assert [id_ for id_, _ in index.items()] == ["c", "d", "e"]


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("search", {"synonyms": {f"w{n}": ["a"] * 100 for n in range(101)}}, "at most 10,000 synonyms"),
        ("search", {"synonyms": ["tea => " + ",".join(map(str, range(101)))]}, "at most 100 synonyms of one word"),
        ("search", {"synonyms": ["tea chai"]}, "is not like"),
        ("search", {"facets": [dict.fromkeys(map(str, range(11)))] * 2}, "at most 20 facets"),
        ("search", {"where": {"or": [{"shop": {"glob": f"*{n}"}} for n in range(65)]}}, "at most 64"),
        ("batch", {"queries": ["tea"] * 2, "offset": 99_999}, "at most 100,000 hits"),
        ("batch", {"queries": ["tea"] * 101, "highlights": True}, "at most 1,000 hits"),
        ("batch", {"queries": ["tea"] * 2, "highlights": True}, "highlight at most 99 characters"),
        ("batch", {"queries": ["tea"] * 34, "facets": "shop"}, "at most 99 values"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_the_work_of_the_options_is_bounded(client, monkeypatch, route, body, cause):
    monkeypatch.setattr(schemas, "MAX_HIGHLIGHTED_CHARACTERS", 99)
    monkeypatch.setattr(schemas, "MAX_FACET_VALUES_IN_ALL", 99)
    response = await client.post(route, json=body)
    assert (response.status_code, cause in response.text) == (400, True), response.text
