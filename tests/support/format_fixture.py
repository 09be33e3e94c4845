"""The indexes in `fixtures/`. Those of the newest format together have every kind of array that it can hold.

To make the fixture of a new format: python tests/support/format_fixture.py
"""

import shutil
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import zstandard

from eliteness import Index
from eliteness.indexing import builder
from eliteness.models import MODELS
from eliteness.storage import blocks, compression, shards
from eliteness.storage.columns import stored_columns
from eliteness.storage.manifest import FORMAT
from eliteness.storage.registry import FileEntry, SourceEntry

FIXTURES = Path(__file__).parents[1] / "fixtures"
NEWEST = FIXTURES / f"format-{FORMAT}"
QUERIES = ["wing flutter", "天気", "n1* -tail", "nodejs c++ cafe", "wnig~"]
STORED_QUERIES = ["title:flutter", '"the wing"', '"nodejs wings"']


def build_small(path):
    """These are the documents of format 1's fixture."""
    index = Index.create(path, fields=["title", "text", "body", "content", "contents", "abstract"])
    with patch.object(stored_columns, "MIN_DOCUMENTS", 1), index.transaction():
        index.add(
            {
                "id": f"d{n}",
                "title": "Flutter" * (n % 3 == 0),
                "text": "the wing " * (n % 4) + f"n{n} tail" * (n % 2),
                "n": n,
            }
            for n in range(40)
        )
        index.add(
            ["天気 wings \ud800", {"id": "d1", "text": "wing", "n": 2**70, "on": datetime(2020, 1, 1, tzinfo=UTC)}]
        )
        index.delete("d2")
        index.set_default_model("bm25:k1=1.2")
        with index._manager.change() as writer:
            sources, files = {"/notes": SourceEntry(0, True, "/notes")}, {"/notes/a.txt": FileEntry("a.txt", "digest")}
            writer.set_registry(writer.snapshot.registry.updated(sources, files))
    return index


def varied_documents():
    texts = ["the wing the wing", "Node.js wings", "winged C++ wing", "Café flutters 天気", "tail"]
    for n in range(200):
        document = {"id": f"d{n}", "title": "Flutter" * (n % 3 == 0), "text": f"{texts[n % 5]} n{n % 70}", "n": n}
        document |= {"tags": ["a", str(n % 3)][: n % 4], "place": {"is_far": n % 2 == 0}}
        yield document | ({"on": datetime(2020, 1, 1, n // 50, tzinfo=UTC)} if n % 50 == 0 else {})


def build_large(path):
    """An index this small would otherwise have one window, no compressed array and no dictionary."""
    index, dictionary = Index.create(path), zstandard.ZstdCompressionDict(b"title Flutter text the wing the wing tail")
    with (
        patch.object(builder, "WINDOW", 64),
        patch.object(compression, "MIN_BYTES", 0),
        patch.object(blocks, "_train", return_value=dictionary),
    ):
        index.add(varied_documents())
    return index


def build_sharded(path):
    index, documents = Index.create(path, shards=2, store=False), list(varied_documents())
    with patch.object(shards, "_MAX_LEAD", 0):
        index.add(documents[:190])
        index.add(documents[190::2])
    index.delete("d2")
    return index


def build_converted(path):
    index = Index.open(shutil.copytree(FIXTURES / "format-1", path))
    index.set_default_model("bm25:k1=1.3")
    return index


BUILDERS = {"small": build_small, "large": build_large, "sharded": build_sharded, "converted": build_converted}


def read_whole(index):
    is_stored, registry = index.info()["store"], index._searcher.snapshot.registry
    queries, models = (QUERIES + STORED_QUERIES, MODELS) if is_stored else (QUERIES, ["bm25f:title=3", "tfidf-cosine"])
    results = [index.search_many(queries, 999, model=model, syntax=True) for model in (None, *models)]
    results += len(index), index.info()["sources"], registry.files.all()
    results += [index.suggest(text, 99) for text in ("w", "c", "n", "tail n", "天")]
    if is_stored:
        documents = [hit.document for hit in index.search("wing tail flutter", 999, where={"not": {"n": 3}})]
        facets = ["title", "n=20", *(["tags", "place.is_far"] if "tags" in index.get("d0") else [])]
        arranged = index.search("wing", 999, sort=["on", "-n"], collapse="title", boost="log(n)", facets=facets)
        results += list(index.items()), documents, arranged, arranged.facets
    return results


if __name__ == "__main__":
    NEWEST.mkdir()  # This fails if the format has a fixture, which must never be remade.
    for name, build in BUILDERS.items():
        build(NEWEST / name)
    for lock in NEWEST.rglob("write.lock"):
        lock.unlink()
