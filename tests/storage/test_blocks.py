"""Stored documents in groups of blocks that share a dictionary."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from eliteness import DamagedIndexError, Index
from eliteness.storage import blocks
from eliteness.storage.arrays import Arrays
from eliteness.storage.stored import StoredDocuments


@pytest.fixture
def documents(monkeypatch, shrink):
    shrink(32768, 10**6, 20_000)
    monkeypatch.setattr(blocks, "GROUP_BYTES", 150_000)
    monkeypatch.setattr(blocks, "MIN_TRAINED_BYTES", 50_000)
    rng = random.Random(0)
    words = [rng.randbytes(4).hex() for _ in range(2000)]
    texts = (" ".join(rng.choices(words, k=rng.choice([0, 5, 20, 20, 200]))) for _ in range(1500))
    return [{"id": f"d{n}", "text": text, "n": n} for n, text in enumerate(texts)]


def segment_of(index):
    (leaf,) = index._searcher.snapshot.leaves
    return leaf.segment


def dictionaries_of(index):
    return [group.dictionary for group, _, _ in segment_of(index).stored.groups()]


@pytest.mark.parametrize("threads", [1, 3])
def test_every_document_comes_back_in_any_thread(documents, tmp_path, threads):
    Index.create(tmp_path).add(documents, threads=threads)
    index = Index.open(tmp_path)
    assert sum(map(bool, dictionaries_of(index))) > 2
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(index.get, (document["id"] for document in documents))) == documents
    assert [document for _, document in index.items()] == documents
    assert index.search(None, 9999, where={"n": {"gte": 700}}).documents == documents[700:]
    index.check()


def test_a_merge_keeps_only_the_dictionaries_that_no_deleted_document_went_into(documents):
    for document in documents[:100]:
        document["note"] = " ".join(f"qzx{n * 7919}" for n in range(60))
    (index := Index()).add(documents)
    first, *others = dictionaries_of(index)
    assert b"qzx" in first
    index.delete([document["id"] for document in documents[:100]])
    index.compact()
    assert others[1] in dictionaries_of(index)
    assert not any(b"qzx" in dictionary for dictionary in dictionaries_of(index))
    assert [document for _, document in index.items()] == documents[100:]


@pytest.mark.parametrize("name", ["dictionary_data", "dictionary_bounds", "group_blocks", "block_bounds"])
def test_a_forged_group_is_reported(documents, name):
    (index := Index()).add(documents)
    arrays = segment_of(index).arrays._arrays
    with pytest.raises(DamagedIndexError):
        list(StoredDocuments(Arrays(arrays | {name: np.roll(arrays[name], 1)}, {}), len(documents)).chunks())
