import random
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pytest
from corpora import EVERYTHING, ONE_PASS, RandomCorpus, as_document

from eliteness import ArgumentError, Index, NotStoredError
from eliteness.query.filters import columns
from eliteness.query.filters.typed import parse_typed

DOCUMENTS = {
    "a": {"year": 1961, "tag": "wing", "open": True, "on": date(2020, 1, 31), "meta": {"size": 3}, "zip": "007"},
    "b": {"year": "1970", "tag": ["wing", "tail"], "open": "FALSE", "on": "2020-01-31T23:30:00", "zip": "7"},
    "c": {"year": 999.5, "tag": [], "open": 1, "on": datetime(2020, 2, 1, 1, tzinfo=timezone(timedelta(hours=3)))},
    "d": {"year": None, "tag": "Wing", "on": "2021-06-01", "meta": [{"size": 1}, {"size": [9]}], "big": 2**63 + 1},
    "e": {"year": float("nan"), "meta.size": 5, "big": 2**63, 7: "a key that is no text"},
}


@pytest.fixture(scope="module")
def index():
    index = Index()
    index.add({"id": id_, "text": "tea"} | values for id_, values in DOCUMENTS.items())
    return index


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ({}, "abcde"),
        ({"year": 1961.0}, "a"),
        ({"year": np.int64(1970)}, "b"),
        ({"year": "1961"}, "a"),
        ({"year": {"gte": 1000}}, "ab"),
        ({"year": {"$gt": "999", "lt": Decimal(1970)}}, "ac"),
        ({"year": {"gt": 1961, "gte": 0, "lte": 1970, "lt": 9999}}, "b"),
        ({"year": {"gt": 1970, "lt": 1961}}, ""),
        ({"year": None}, "de"),
        ({"year": {"exists": True}}, "abc"),
        ({"year": {"ne": 1961}}, "bcde"),
        ({"zip": "007"}, "a"),
        ({"zip": 7}, "ab"),
        ({"big": {"gt": 2**63}}, "d"),
        ({"tag": "wing"}, "ab"),
        ({"tag": ["tail", "Wing", None]}, "bcde"),
        ({"tag": {"in": []}}, ""),
        ({"tag": {"nin": {"tail"}}}, "acde"),
        ({"tag": {"gte": "a", "lt": "u"}}, "b"),
        ({"tag": {"startswith": "w"}}, "ab"),
        ({"on": {"startswith": "2020-01"}}, "ab"),
        ({"tag": {"glob": "[wW]i?g"}}, "abd"),
        ({"tag": {"glob": "win"}}, ""),
        ({"id": {"glob": "[!a-c]"}}, "de"),
        ({"open": True}, "a"),
        ({"open": False}, "b"),
        ({"open": 1}, "c"),
        ({"on": date(2020, 1, 31)}, "abc"),
        ({"on": {"lte": "2020-01-31"}}, "abc"),
        ({"on": {"gt": date(2020, 1, 31)}}, "d"),
        ({"on": {"gt": datetime(2020, 1, 31, 22, tzinfo=UTC), "lt": np.datetime64("2021-06-01")}}, "b"),
        ({"meta.size": {"gte": 4}}, "de"),
        ({"meta.size": {"gt": 1, "lt": 9}}, "ae"),
        ({"meta": {"exists": False}}, "bce"),
        ({"id": ["e", "a", "z", 5]}, "ae"),
        ({"id": {"gt": "c"}}, "de"),
        ({"id": {"exists": True}}, "abcde"),
        ({"tag": "wing", "year": {"lt": 1965}}, "a"),
        ({"or": [{"open": True}, {"and": [{"tag": "wing"}, {"not": {"id": "a"}}]}]}, "ab"),
        ({"or": []}, ""),
    ],
    ids=str,
)
def test_what_passes(index, where, ids):
    assert index.search("tea", where=where).ids == list(ids)
    assert index.count("tea", where=where) == len(ids)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"yaer": 1961}, "no document has the field 'yaer'; there are .*meta.size.*year"),
        ({"or": [{}, {"not": {"meta.colour": {"exists": False}}}]}, "no document has the field 'meta.colour'"),
        ({"year": {"after": 1}}, "unknown operator 'after' for 'year'; choose from eq, ne"),
        ({"meta": {"size": 3}}, "nested field as 'meta.size'"),
        ({"year": {}}, "has no operator"),
        ({"year": {"in": "1961"}}, "'in' takes a list"),
        ({"year": {"gt": None}}, "compares texts, numbers"),
        ({"year": {"gt": 1, "lt": date(2000, 1, 1)}}, "all numbers, dates or texts"),
        ({"tag": {"gt": 3}}, "'tag' holds no numbers"),
        ({"year": {"exists": "yes"}}, "True or False"),
        ({"or": {"year": 1}}, "'or' takes a list"),
        ("year > 1", "must map fields to values"),
    ],
    ids=str,
)
def test_a_bad_filter_is_named(index, where, message):
    with pytest.raises(ArgumentError, match=message):
        index.search("tea", where=where)


def test_nesting_is_limited(index):
    where = {}
    where["not"] = where
    with pytest.raises(ArgumentError, match="at most 32 deep"):
        index.search("tea", where=where)


@pytest.mark.parametrize("others", [0, 1, 99])
def test_no_delete_breaks_a_filter(tmp_path, others):
    index = Index.create(tmp_path)
    assert index.search("tea", where={"year": 1}) == []
    index.add({"id": "a", "text": "tea", "Archived": True, "year": 1, "meta": [{"on": "2020-01-01"}]})
    index.add([{"text": "tea", "year": "unknown"}] * others)
    filters = [{"archived": {"ne": True}}, {"not": {"year": {"gt": 0}}}, {"not": {"meta.on": {"lt": "2021-01-01"}}}]
    for change in lambda: index.delete("a"), index.compact, lambda: index.add("pot"):
        change()
        assert [Index.open(tmp_path).count("tea", where=where) for where in filters] == [others] * 3
    with pytest.raises(ArgumentError, match="no document has the field 'archvied'"):
        index.search("tea", where={"archvied": True})
    assert not any(b"rchived" in file.read_bytes() for file in tmp_path.iterdir())


@pytest.mark.parametrize("others", [0, 1])
@pytest.mark.parametrize(
    ("value", "bound"), [*((text, 0) for text in ("9", " 1", "\t1", "-1", "+1", ".5")), ("1999-01-01", "2000-01-01")]
)
def test_the_kind_that_a_deleted_text_spelled_can_still_be_compared(others, value, bound):
    index = Index()
    index.add([{"id": "a", "text": "tea", "value": value}, *["tea"] * others])
    index.delete("a")
    index.compact()
    index.add({"text": "tea", "value": "unknown"})
    assert index.count("tea", where={"value": {"gt": bound}}) == 0


def test_past_many_deleted_fields_none_is_refused():
    index = Index()
    index.add([{"id": "a", "text": "tea", **{f"key {n}": n for n in range(3000)}}, "tea"])
    index.delete("a")
    assert index.count("tea", where={"key 2999": {"exists": False}}) == 1


@pytest.mark.parametrize(
    ("stored", "operands"),
    [
        (["2024-01-15-01", "2024-01-15-0100", "2024-01-15T01:00"], None),
        (["2024-01-15_01", "2024-01-15x01"], None),
        (["123e456", "789e999", float("inf")], None),
        (["1e-999", 0], ["1e-999", 0]),
        (["0.1000000000000000000001", 0.1], [Decimal("0.1000000000000000000001"), Decimal("0.1")]),
        ([2**53, 2**53 + 1], [Decimal(2**53), Decimal(2**53 + 1)]),
        ([Decimal(2**53), Decimal(2**53 + 1)], None),
        (["9007199254740993.0", 2.0**53], [2**53 + 1, 2**53]),
        (["2020-01-01T00:00:00.000000001", "2020-01-01T00:00:00.000000002"], None),
        ([np.datetime64("2020-01-01T00:00:00.000000001"), np.datetime64("2020-01-01T00:00:00.000000000")], None),
    ],
    ids=str,
)
def test_different_values_are_different(stored, operands):
    index = Index()
    index.add({"text": "tea", "value": value} for value in stored)
    found = [index.search("tea", where={"value": value}).ids for value in operands or stored]
    assert found == [[str(position)] for position in range(len(stored))]


@pytest.fixture(scope="module")
def as_in_csv():
    index = Index()
    rows = [("1960", "x", "3.1"), ("1962", "Smith, J", "3.10"), ("1970", "", 3.1), (None, "http://a/?b=c&d=e", "007")]
    index.add({"text": "tea", "year": year, "tag": tag, "python": python} for year, tag, python in rows)
    return index


@pytest.mark.parametrize(
    ("typed", "ids"),
    [
        ("year<>1960", "123"),
        (" year >= 1962 ", "12"),
        ("year>'1960'", "12"),
        ("year=null", "3"),
        ("tag='x'", "0"),
        ("tag=“x”", "0"),
        ('tag=""', "2"),
        ("tag=Smith, J", "1"),
        ("tag=http://a/?b=c&d=e", "3"),
        ("python=3.10", "12"),
        ("python=3.1", "02"),
        ("python=[3.10]", "12"),
        ("python=7", "3"),
        ("python^=3.1", "01"),
        ("year ^= 196", "01"),
        ("tag~=*, ?", "1"),
    ],
)
def test_a_typed_filter(as_in_csv, typed, ids):
    assert as_in_csv.search("tea", where=parse_typed([typed])).ids == list(ids)


@pytest.mark.parametrize(
    "typed",
    [
        *("year>1960 and year<1965", "year>=1960, tag=x", "year>=", "tag=", "year=>1960", "year===1960", "=1"),
        *("1960<year<1965", "tag=[x,y]", "tag='x", "tag=x OR y", "year=1960 or 1962", "year=1960..1965", "year>1,960"),
        *("year>01/02/1960", "year>$5", "tag=x;year=1960", "tag=~x", "year>[1]"),
    ],
)
def test_a_typed_filter_that_is_not_one_comparison_is_refused(as_in_csv, typed):
    with pytest.raises(ArgumentError):
        as_in_csv.search("tea", where=parse_typed([typed]))


def test_a_column_is_read_once_however_it_is_spelled_and_kept_within_a_bound(monkeypatch):
    index, reads, read_column = Index(), [], columns._stored_column
    index.add([{"text": "tea", "a": "x" * 10**6, "b": "y" * 10**6, "Both": 1, "both": 2}, {"text": "tea", "Both": 2}])
    monkeypatch.setattr(
        columns, "_stored_column", lambda *arguments: reads.append(arguments[1]) or read_column(*arguments)
    )
    assert [index.count("tea", where={field: "tea"}) for field in ("text", "Text", "TEXT", "tExt")] == [2] * 4
    assert [index.count("tea", where={field: 2}) for field in ("both", "Both", "BOTH")] == [2, 1, 2]
    assert reads == ["text", "both", "Both"]
    monkeypatch.setattr(columns, "MAX_CACHE_BYTES", 10**6)
    for position, field in enumerate("aaba"):
        index.count("tea", where={field: str(position)})
    assert reads[3:] == ["a", "b", "a"]


def test_without_documents_only_ids_can_be_filtered():
    index = Index(store=False)
    index.add(["tea", "tea"])
    assert index.search("tea", where={"id": {"ne": 0}}).ids == ["1"]
    with pytest.raises(NotStoredError, match="only id"):
        index.search("tea", where={"text": "tea"})


def test_a_filter_comes_before_the_top_k():
    index = Index()
    index.add([{"text": "tea tea", "tag": "x"}] * 20 + [{"text": "tea and other things", "tag": "y"}] * 3)
    assert index.search("tea", 3, where={"tag": "y"}).ids == ["20", "21", "22"]


@pytest.mark.parametrize("seed", range(28))
def test_a_filter_changes_no_score(seed, shrink):
    rng, index = random.Random(seed), Index(stem=False)
    corpus = RandomCorpus(rng, 1200, shrink)
    ranks = {id_: rng.random() if seed % 2 else position / 1200 for position, id_ in enumerate(corpus.fields)}
    index.add(as_document(id_, fields) | {"rank": ranks[id_]} for id_, fields in corpus.fields.items())
    index.delete(rng.sample(list(ranks), 50))
    queries = [" ".join(corpus.query()) for _ in range(3)] + [dict.fromkeys(corpus.query(), -1)]
    model = ONE_PASS[seed % len(ONE_PASS)]
    complete = index.search_many(queries, EVERYTHING, model=model)
    for share in 0.005, 0.1, 0.9:
        where = {"rank": {"lt": share}}
        expected = [[hit for hit in hits if ranks[hit.id] < share] for hits in complete]
        assert [index.count(query, where=where) for query in queries] == list(map(len, expected))
        for k in 1, 10, EVERYTHING:
            assert index.search_many(queries, k, model=model, where=where) == [hits[:k] for hits in expected]
        assert index.search(queries[0], 4, model=model, where=where, offset=3) == expected[0][3:7]
