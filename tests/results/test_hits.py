"""Hits, which outlive the snapshot that they came from."""

import copy
import gc
import pickle

import pytest

from eliteness import Index, NotStoredError
from eliteness.storage import document_cache


def test_ids_of_any_size_outlive_the_index(shrink):
    shrink(segment=2, batch_bytes=1)
    ids, index = ["a", "é" * 9000, "x" * 39, "y" * 40, "\ud800", "z" * 47, "b\0c"], Index()
    index.add({"id": id_, "text": "tea"} for id_ in ids)
    hits = index.search("tea")
    index.delete(ids)
    gc.collect()
    assert [hits[:count].ids for count in range(8)] == [ids[:count] for count in range(8)]
    assert [hits[place].id for place in range(7)] == ids


@pytest.mark.parametrize("cache_bytes", [0, 700, 2**20])
def test_changing_a_document_that_was_read_changes_no_later_one(monkeypatch, cache_bytes):
    monkeypatch.setattr(document_cache, "_MAX_BYTES", cache_bytes)
    index, added = Index(), [{"text": "tea", "n": n, "tags": ["a"] if n == 1 else None} for n in range(6)]
    index.add(added)
    for _ in range(3):
        documents = index.search("tea").documents
        assert documents == added
        documents[1]["tags"].append("b")
        for document in documents:
            document.clear()


def test_copied_hits_keep_their_documents_and_pickled_ones_their_ids():
    index = Index()
    index.add(["tea", "tea pot", "pot"])
    hits = index.search("tea")
    for copied in copy.copy(hits), copy.deepcopy(hits), copy.deepcopy(list(hits)), [*map(copy.copy, hits)]:
        assert copied[1].document == {"text": "tea pot"}
    pickled, (_, second) = pickle.loads(pickle.dumps((hits, list(hits))))
    assert (pickled, pickled[1:].ids, second) == (hits, ["1"], hits[1])
    for read in lambda: pickled.documents, lambda: second.snippet, lambda: pickled.normalized_scores:
        with pytest.raises(NotStoredError, match="pickled"):
            read()
