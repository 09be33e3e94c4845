"""The options `sort`, `facets`, `collapse` and `boost`: their forms, and their errors."""

import pickle
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from eliteness import ArgumentError, Index, NotStoredError


@pytest.fixture(scope="module")
def index():
    index, now = Index(), datetime.now(UTC)
    index.add(
        [
            {"id": "a", "text": "tea", "year": 2000, "tag": "x", "on": now - timedelta(60), "debt": 1},
            {"id": "b", "text": "tea", "year": 2010, "tag": "y", "on": now - timedelta(30), "debt": -1},
            {"id": "c", "text": "tea", "tag": "y"},
        ]
    )
    return index


@pytest.mark.parametrize(
    ("boost", "factors"),
    [
        ("decay(on, 30d)", [0.25, 0.5, 1]),
        ("decay(year, 10, 2020)", [0.25, 0.5, 1]),
        ("decay(year, 5, 2005)", [0.5, 1, 1]),
        (("on", lambda on: on < np.datetime64("now") - np.timedelta64(45, "D")), [1, 0, 1]),
    ],
)
def test_a_boost_multiplies(index, boost, factors):
    boosted = index.score("tea", ["a", "b", "c"], boost=boost)
    assert boosted / index.score("tea", ["a", "b", "c"]) == pytest.approx(factors, abs=1e-4)
    assert index.explain("tea", "a", boost=boost).boost == pytest.approx(factors[0], abs=1e-4)


def test_facets_follow_slices_pickles_and_batches(index):
    hits, nothing = index.search_many(["tea", "milk"], facets=["tag", {"on": [date(2000, 1, 1)]}])
    assert list(hits.facets["tag"].items()) == [("y", 2), ("x", 1)]
    assert hits.facets == hits[:1].facets == pickle.loads(pickle.dumps(hits)).facets
    assert nothing.facets == {"tag": {}, "on": {"..2000-01-01": 0, "2000-01-01..": 0}}
    assert index.search("tea").facets == {}


def test_an_empty_index_and_an_empty_query_find_nothing(index):
    for searched, query in (Index(), "tea"), (Index(), None), (index, ""):
        hits = searched.search(query, sort="year", collapse="tag", boost="year", facets=["tag", "year=5"])
        assert (hits, hits.facets) == ([], {"tag": {}, "year": {"..5": 0, "5..": 0}})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sort": "-yaer"}, "no document has the field 'yaer'; there are .*year"),
        ({"sort": [1]}, "sort needs the name of a field"),
        ({"sort": ["year"] * 17}, "at most 16"),
        ({"collapse": ["tag"]}, "collapse needs the name of a field"),
        ({"facets": {"year": [2, 1]}}, "rising numbers or rising dates"),
        ({"facets": "year=1,2020-01-01"}, "rising numbers or rising dates"),
        ({"facets": "tag=1"}, "'tag' holds no numbers"),
        ({"facets": ["year", "year=1"]}, "twice"),
        ({"boost": "tag"}, "'tag' holds no numbers"),
        ({"boost": "debt"}, "'debt' gives -1 for the document 'b'"),
        ({"boost": "log(debt)"}, "'debt' gives -1 for the document 'b'"),
        ({"boost": "decay(year, 10)"}, "needs an origin"),
        ({"boost": ("year", lambda _: "x")}, "one number for each value"),
        ({"boost": 2}, "boost must be a field"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_option_is_named(index, options, message):
    with pytest.raises(ArgumentError, match=message):
        index.search("tea", **options)


def test_without_documents_only_ids_can_be_sorted():
    index = Index(store=False)
    index.add(["tea"] * 200)
    assert index.search("tea", 2, sort="-id").ids == ["199", "198"]
    with pytest.raises(NotStoredError, match="only id can be used in sort"):
        index.search("tea", sort="text")
