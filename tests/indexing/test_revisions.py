"""Updating some keys, deleting by a filter, and streaming the documents."""

import dataclasses
import json
import random

import pytest

from eliteness import ArgumentError, Index, InputError, NotFoundError, NotStoredError

WORDS = ["tea", "pot", "cup", "milk", "green"]


@pytest.fixture
def shop():
    index = Index()
    index.add({"id": id_, "text": "tea", "Price": price, "meta": {"by": "Lee"}} for price, id_ in enumerate("abc"))
    return index


def test_any_changes_leave_what_a_fresh_build_has(shrink):
    shrink(segment=7, batch_bytes=100)
    rng, index, expected = random.Random(1), Index(), {}
    for step in range(120):
        text, tenant, choice = " ".join(rng.choices(WORDS, k=3)), rng.randrange(9), rng.random()
        if choice < 0.4 or not expected:
            new = {f"{step}-{n}": {"id": f"{step}-{n}", "text": text, "tenant": n} for n in range(tenant + 1)}
            index.add(new.values())
            expected |= new
        elif choice < 0.85:
            id_, changes = rng.choice(list(expected)), rng.choice([{"text": text}, {"tenant": tenant, "note": None}])
            index.update(id_, changes)
            expected[id_] = expected.pop(id_) | changes
        else:
            kept = {id_: document for id_, document in expected.items() if document["tenant"] != tenant}
            assert index.delete(where={"tenant": tenant}) == len(expected) - len(kept)
            expected = kept
        assert list(index.items()) == list(expected.items())
    (fresh := Index()).add(expected.values())
    assert index.search_many(WORDS, 1000) == fresh.search_many(WORDS, 1000)


def test_keys_are_named_as_in_a_filter(shop):
    mine = {"x": 1}
    shop.update("a", {"price": 9, "meta.year": 1961, "new.key": 2, "other": mine, "other.y": 3})
    added = {"new.key": 2, "other": {"x": 1}, "other.y": 3}
    assert shop.get("a") == {"id": "a", "text": "tea", "Price": 9, "meta": {"by": "Lee", "year": 1961}, **added}
    shop.update("a", {"meta": [{"by": "Kim"}]})
    with pytest.raises(ArgumentError, match="inside a list"):
        shop.update("a", {"meta.by": "Lee"})


@pytest.mark.parametrize(
    ("id_", "changes", "error", "message"),
    [
        ("z", {"price": 1}, NotFoundError, "no document has the id 'z'"),
        ("a", {"id": "b"}, ArgumentError, "cannot change the id 'a' to 'b'"),
        ("a", {"ID": None}, ArgumentError, "cannot change the id"),
        ("a", {"id": 1.5}, InputError, "cannot update 'a': the id"),
        ("a", [("price", 1)], ArgumentError, "changes must map"),
        ("a", {"text": {"en": "tea"}}, InputError, "cannot update 'a': the field 'text' must be text"),
        ("a", {"price": object()}, InputError, "cannot be stored"),
    ],
)
def test_a_bad_update_changes_nothing(shop, id_, changes, error, message):
    before = list(shop.items())
    with pytest.raises(error, match=message):
        shop.update(id_, changes)
    assert list(shop.items()) == before


def test_a_numbered_document_keeps_its_number():
    (index := Index()).add(["tea", "pot"])
    index.update(0, {"price": 1})
    index.add("cup")
    assert list(index.items()) == [("1", {"text": "pot"}), ("0", {"text": "tea", "price": 1}), ("2", {"text": "cup"})]
    with pytest.raises(InputError, match="automatically numbered"):
        index.add({"id": "0", "text": "milk"})


def test_a_file_still_owns_its_updated_document(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(json.dumps({"text": "tea"}))
    (index := Index()).sync(tmp_path)
    index.update("a.jsonl#1", {"price": 1})
    assert (index.sync().added, index.get("a.jsonl#1")) == (0, {"text": "tea", "price": 1})
    path.write_text(json.dumps({"text": "green tea"}))
    index.sync()
    assert dict(index.items()) == {"a.jsonl#1": {"text": "green tea"}}
    index.update("a.jsonl#1", {"price": 2})
    assert (index.sync(forget=tmp_path).removed, len(index)) == (1, 0)


def test_changes_apply_to_the_newest_commit_and_roll_back(tmp_path):
    writer, stale = Index.create(tmp_path), Index.open(tmp_path)
    writer.add([{"id": "a", "text": "tea", "n": 1}, {"id": "b", "text": "tea", "n": 2}])
    assert stale.delete(where={"n": 2}) == 1
    writer.update("a", {"x": 1})
    stale.update("a", {"y": 2})
    with pytest.raises(KeyError), stale.transaction():  # noqa: PT012
        stale.update("a", {"n": 5})
        assert stale.delete(where={"n": 5}) == 1
        raise KeyError
    assert dict(Index.open(tmp_path).items()) == {"a": {"id": "a", "text": "tea", "n": 1, "x": 1, "y": 2}}


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"where": None},
        {"where": {}},
        {"where": ""},
        {"where": {"and": []}},
        {"where": {"not": {"or": []}}},
        {"where": {"or": [{"price": 1}, {}]}},
        {"where": {"price": {"nin": []}}},
        {"where": {"prise": {"ne": 1}}},
        {"where": {"prise": None}},
        {"ids": "a", "where": {"price": 1}},
        {"ids": {"price": 1}},
    ],
    ids=str,
)
def test_no_accident_deletes_everything(shop, arguments):
    with pytest.raises(ArgumentError):
        shop.delete(**arguments)
    assert len(shop) == 3


def test_a_misspelling_is_refused_even_when_searches_take_any_field(shop):
    with shop._manager.change() as writer:
        writer.snapshot = dataclasses.replace(writer.snapshot, deleted_fields=None)
    assert shop.count(None, where={"prise": {"ne": 1}}) == 3
    with pytest.raises(ArgumentError, match="would pass any document"):
        shop.delete(where={"prise": {"ne": 1}})
    assert shop.delete(where={"price": {"ne": 1}}) == 2


def test_everything_can_be_deleted_on_purpose(shop):
    assert (shop.delete(where={"price": []}), shop.delete(where={"id": {"exists": True}})) == (0, 3)
    assert (shop.delete(where={"price": {"ne": 1}}), list(shop.items())) == (0, [])


def test_items_stream_one_snapshot(shop):
    items = shop.items()
    shop.delete("b")
    for id_, _ in shop.items():
        shop.update(id_, {"price": 7})
    assert [(id_, document["Price"]) for id_, document in items] == [("a", 0), ("b", 1), ("c", 2)]


def test_without_stored_documents():
    (index := Index(store=False)).add(["tea", "pot"])
    for call in index.items, lambda: index.update("0", {}), lambda: index.delete(where={"text": "tea"}):
        with pytest.raises(NotStoredError):
            call()
    assert index.delete(where={"id": "0"}) == 1
