"""The commands that list, suggest, correct, update and delete by a filter, and what a search without hits says."""

import json

import pytest
from catalogue import catalogue
from command import eliteness


@pytest.fixture
def index(tmp_path):
    return catalogue(tmp_path)


def test_a_listing_shows_what_it_is_sorted_by_and_its_facets(index, tmp_path):
    lines = eliteness("search", tmp_path, "--where", "price>4", "--sort", "-price", "-k", 1, "--facet", "shop").stdout
    assert [line.split() for line in lines.splitlines()] == [
        *(["1.", "b", "0.0000", "price=30"], ["green", "tea", "pot"], []),
        *(["shop", "matches"], ["east", "1"], ["north", "1"], ["south", "1"]),
    ]
    count, summary = eliteness("search", tmp_path, "--count", "--facet", "price=10", "--json").stdout.splitlines()
    assert (count, json.loads(summary)) == ("5", {"total": 5, "facets": {"price": {"..10": 3, "10..": 2}}})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["the Kettel zebra"], "No hits. The index lacks Kettel, zebra. Did you mean: the Kettle zebra"),
        (["tea AND zebra NOT yak shop:west", "--syntax"], "No hits. The index lacks zebra."),
        (["kettel zebra", "--typos", "--all-words"], "No hits. The index lacks zebra."),
        (["chai pot", "--all-words"], "No hits."),
        (["--where", "price>99"], "No hits."),
        (["tea", "--offset", 9], "No hits after --offset 9, of 4 matches."),
    ],
)
def test_no_hits_says_why(index, tmp_path, arguments, message):
    result = eliteness("search", tmp_path, *arguments)
    assert (result.stdout, result.stderr) == ("", message + "\n")


def test_suggest_and_correct(index, tmp_path):
    assert (
        eliteness("suggest", tmp_path, "tea", "c").stdout.splitlines()
        == index.suggest("tea c")
        == ["tea cup", "tea chai"]
    )
    assert eliteness("suggest", tmp_path, "c", "--where", "shop=south", "--json").stdout == '{"text": "chai"}\n'
    assert eliteness("correct", tmp_path, "tea kettel\x1b").stdout == "tea kettle\\u001b\n"


def test_update_and_delete(index, tmp_path):
    eliteness("update", tmp_path, "a", "price=3", "shop=far west", '{"tags": ["new"]}', 'code="7"')
    assert "neither like" in eliteness("update", tmp_path, "a", "{price=3}", status=2).stderr
    for arguments, status in ([], 2), (["a", "--where", "shop=north"], 2), (["--where", "{}"], 1):
        eliteness("delete", tmp_path, *arguments, status=status)
    assert eliteness("delete", tmp_path, "--where", "price>=9").stderr == f"Deleted 3 documents; {tmp_path} holds 2.\n"
    index.refresh()
    assert index.get("a") == {"id": "a", "text": "tea", "shop": "far west", "price": 3, "tags": ["new"], "code": "7"}
