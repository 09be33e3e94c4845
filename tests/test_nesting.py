"""Searched fields inside mappings and lists."""

import dataclasses
import json

import msgspec
import pytest

from eliteness import BM25F, Index, InputError, read

FIELDS = ["text", "meta.title", "authors.name"]
NESTED = [
    {"id": "a", "text": "tea", "Meta": {"Title": "green pot", "note": "milk"}},
    {"id": "b", "meta": {"title": ["tea", "cup"]}, "authors": [{"name": "Lee"}, {"name": "Pot"}, {}]},
    {"id": "c", "text": "pot", "meta.title": "cup", "meta": {"title": "tea"}, "authors": []},
    {"id": "d", "meta": None},
]
FLAT = [
    {"id": "a", "text": "tea", "title": "green pot"},
    {"id": "b", "title": "tea cup", "name": "Lee Pot"},
    {"id": "c", "text": "pot", "title": "cup tea"},
    {"id": "d", "text": ""},
]


@pytest.mark.parametrize("suffix", ["", ".jsonl", ".json"])
def test_nested_fields_score_as_flat_ones(tmp_path, suffix):
    nested, flat = Index.create(tmp_path / "index", fields=FIELDS), Index()
    path = tmp_path / f"rows{suffix}"
    path.write_text(json.dumps(NESTED[::-1]) if suffix == ".json" else "\n".join(map(json.dumps, NESTED[::-1])))
    nested.add(read(path) if suffix else NESTED[::-1])
    flat.add(FLAT[::-1])
    nested = Index.open(tmp_path / "index")
    assert nested.search_many(["tea", "pot lee", "milk"]) == flat.search_many(["tea", "pot lee", "milk"])
    assert nested.search("meta.title:pot", syntax=True) == flat.search("title:pot", syntax=True) != []
    for model in BM25F({"meta.title": 3}), "bm25f:meta.title=3":
        assert nested.search("tea pot", model=model) == flat.search("tea pot", model="bm25f:title=3")
    assert nested.get("a") == NESTED[0]
    assert [hit.highlights for hit in nested.search("cup pot", where={"id": ["a", "b"]})] == [
        {"meta.title.1": [(0, 3)], "authors.1.name": [(0, 3)]},
        {"Meta.Title": [(6, 9)]},
    ]


def test_rows_with_the_same_keys_are_read_inside_too(tmp_path):
    (path := tmp_path / "rows.jsonl").write_text('{"text": "tea", "meta": {"title": "pot"}}\n' * 3)
    (index := Index(fields=FIELDS)).add(read(path))
    assert index.count("pot") == 3


def test_a_path_that_leads_nowhere_is_an_error():
    loop = []
    loop.append(loop)
    index = Index(fields=["text.en"])
    for document, message in ({"text": {"de": "Tee"}}, "no text found"), ({"text": loop}, "holds itself"):
        with pytest.raises(InputError, match=message):
            index.add(document)
    assert (index.add("tea"), index.get("0")) == (1, {"text.en": "tea"})


def test_an_index_from_before_nested_fields_reads_only_the_key_itself():
    index = Index(fields=FIELDS)
    with index._manager.change() as writer:
        stored = msgspec.to_builtins(writer.snapshot.settings)
        del stored["nested_fields"]
        settings = msgspec.convert(stored, type(writer.snapshot.settings))
        writer.snapshot = dataclasses.replace(writer.snapshot, settings=settings)
    index.add(NESTED[2])
    assert (index.count("cup"), index.count("tea")) == (1, 0)
