"""The index in `fixtures/`, which has every kind of file and array.

To make that of the newest format, while it is unreleased: python tests/support/format_fixture.py
"""

import shutil
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import zstandard

from eliteness import Index
from eliteness.models import MODELS
from eliteness.storage import blocks, compression, ids
from eliteness.storage.columns import stored_columns
from eliteness.storage.manifest import FORMAT
from eliteness.storage.registry import FileEntry, SourceEntry

QUERIES = ["wing flutter", '"the wing"', "title:flutter", "天気", "n1* -tail"]


def build(path):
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


def read_whole(index):
    results = [index.search_many(QUERIES, 99, model=model, syntax=True) for model in (None, *MODELS)]
    documents = [hit.document for hit in index.search("wing tail flutter", 99, where={"not": {"n": 3}})]
    arranged = index.search("wing", 99, sort=["on", "-n"], collapse="title", boost="log(n)", facets=["title", "n=20"])
    return (
        results,
        documents,
        arranged,
        arranged.facets,
        len(index),
        index.info()["sources"],
        index._searcher.snapshot.registry.files.all(),
    )


if __name__ == "__main__":
    folder = Path(__file__).parents[1] / f"fixtures/format-{FORMAT}"
    shutil.rmtree(folder, ignore_errors=True)
    # So small an index would otherwise have no compressed array, no run of ids and no dictionary.
    dictionary = zstandard.ZstdCompressionDict(b"title Flutter text the wing the wing tail")
    with (
        patch.object(compression, "MIN_BYTES", 64),
        patch.object(ids, "_MIN_MEAN_RUN", 2),
        patch.object(blocks, "_train", return_value=dictionary),
    ):
        build(folder)
    (folder / "write.lock").unlink(missing_ok=True)
