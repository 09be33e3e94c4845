"""The command and the HTTP API take every option of a search, and answer as the library does.

`tests/integrations/test_search_options.py` and `tests/cluster/test_ray.py` do the same for the retrievers and for Ray.
"""

import json

import httpx
import pytest
from catalogue import OPTIONS, QUERY, catalogue, expected
from click.testing import CliRunner

from eliteness import Index
from eliteness.cli import eliteness
from eliteness.search.options import QueryArguments, ScoreArguments, SearchArguments
from eliteness.web import create_app

SEARCH, SCORE = list(SearchArguments.__annotations__), list(ScoreArguments.__annotations__)
FLAGS = {
    "where": "--where shop=north",
    "syntax": "--syntax",
    "match": "--all-words",
    "typos": "--typos",
    "prefix": "--prefix",
    "synonyms": "--synonyms synonyms.txt",
    "relevant": "--relevant b",
    "boost": "--boost log(price)",
    "offset": "--offset 1",
    "sort": "--sort -price",
    "collapse": "--collapse shop",
    "facets": "--facet shop --facet price=5,25",
}
IN_URL = OPTIONS | {"where": "shop=north", "synonyms": "tea=>chai"}
# A run is ordered by its scores and has no place for counts, and each of its queries has its own relevant documents.
NOT_IN_A_RUN = {"offset", "sort", "facets", "relevant"}


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "synonyms.txt").write_text("tea => chai")
    (tmp_path / "queries.txt").write_text(QUERY)
    return catalogue("index")


def command(*arguments, name):
    runner = CliRunner()
    runner.mix_stderr = False  # Before version 8.2, Click would put the messages among the results.
    result = runner.invoke(eliteness, [*arguments, *FLAGS[name].split()], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout.splitlines()


def pairs(rows):
    return [(row["id"], row["score"]) for row in rows]


@pytest.mark.parametrize("name", SEARCH)
def test_each_option_is_described_and_has_a_sample_that_matters(index, name):
    assert f" {name}: " in Index.search.__doc__
    assert index.search(QUERY, **{name: OPTIONS[name]}).as_dict([]) != index.search(QUERY).as_dict([])


@pytest.mark.parametrize("name", SEARCH)
def test_the_command(index, name):
    option, rows = {name: OPTIONS[name]}, [*map(json.loads, command("search", "index", QUERY, "--json", name=name))]
    found, first_rank = index.search(QUERY, **option).as_dict(), 1 + option.get("offset", 0)
    summary = [{"total": found["total"], "facets": found["facets"]}] if "facets" in found else []
    assert rows == [{"rank": rank, **row} for rank, row in enumerate(found["hits"], first_rank)] + summary
    if name in QueryArguments.__annotations__:
        assert command("search", "index", QUERY, "--count", name=name) == [str(index.count(QUERY, **option))]
    if name in SCORE:
        (line,) = command("explain", "index", QUERY, "b", "--json", name=name)
        assert json.loads(line) == index.explain(QUERY, "b", **option).as_dict()
    if name not in NOT_IN_A_RUN:
        run = [line.split() for line in command("run", "index", "queries.txt", name=name)]
        assert [(row[2], pytest.approx(float(row[4]))) for row in run] == expected(index, name)


@pytest.mark.parametrize("name", SEARCH)
async def test_the_http_api(index, name):
    option, transport = {name: OPTIONS[name]}, httpx.ASGITransport(create_app(index))
    flags, found = {"total": True, "highlights": True}, index.search(QUERY, **option).as_dict(["highlights"])
    async with httpx.AsyncClient(transport=transport, base_url="http://localhost/api") as client:
        assert (await client.get("search", params={"q": QUERY, name: IN_URL[name], **flags})).json() == found
        assert (await client.post("search", json={"q": QUERY, **option, **flags})).json() == found
        batch = await client.post("batch", json={"queries": [QUERY] * 2, **option, **flags})
        assert batch.json() == {"results": [found] * 2}
        if name in QueryArguments.__annotations__:
            counted = (await client.post("search", json={"q": QUERY, "count": True, **option})).json()
            assert (pairs(counted["hits"]), counted["count"]) == (expected(index, name), found["total"])
        if name in SCORE:
            explanation, request = index.explain(QUERY, "b", **option).as_dict(), {"q": QUERY, "id": "b"}
            assert (await client.get("explain", params=request | {name: IN_URL[name]})).json() == explanation
            assert (await client.post("explain", json=request | option)).json() == explanation
