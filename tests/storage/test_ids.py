"""Ids that are stored as runs, against a list and a dict."""

import random

import numpy as np
import pytest

from eliteness import DamagedIndexError, Index, InputError
from eliteness.storage.arrays import Arrays
from eliteness.storage.ids import RUN_ARRAYS, NumberedIds
from eliteness.storage.segment import Segment

SERIES = {
    "plain": [str(n) for n in range(1200)],
    "padded": [f"doc{n:06}" for n in range(1200)],
    "long": [str(n) for n in range(10**12 - 300, 10**12 + 300)],
    "nine digits": [f"x{n}" for n in range(10**9 - 100, 10**9 + 100)],
    "files": [f"{name}#{n}" for name in ("b.txt", "é\0\ud800", "a1", "long/" * 40) for n in range(1, 120)],
    "mixed": ["a", *(f"a{n}" for n in range(200)), "b", "a00", "٣", *(f"a{n}" for n in range(900, 700, -1)[:3])],
    "out of order": [f"p{n}" for start in (500, 0, 100) for n in range(start, start + 100)],
}


def index_of(ids, **options):
    index = Index()
    index.add(({"id": id_, "text": "tea"} for id_ in ids), **options)
    return index


def segment_of(index):
    (leaf,) = index._searcher.snapshot.leaves
    return leaf.segment


@pytest.mark.parametrize("name", SERIES)
def test_runs_give_and_find_exactly_their_ids(name, tmp_path):
    index_of(ids := SERIES[name]).save(tmp_path)
    index = Index.open(tmp_path)
    assert isinstance(segment_of(index).ids, NumberedIds)
    assert index.search("tea", len(ids)).ids == [id_ for id_, _ in index.items()] == ids
    near = [variant for id_ in ids for variant in (id_, id_[:-1], id_[1:], id_ + "0", "0" + id_, id_[:-1] + "07")]
    doc_ids = {id_: doc_id for doc_id, id_ in enumerate(ids)}
    assert index._searcher.reader.find(near).tolist() == [doc_ids.get(id_, -1) for id_ in near]

    deleted = set(random.Random(0).sample(ids, 3))
    index.delete(deleted)
    index.add({"id": ids[50], "text": "tea"})
    index.compact()
    expected = [id_ for id_ in ids if id_ not in {*deleted, ids[50]}] + [ids[50]]
    assert index.search("tea", len(ids)).ids == expected


def test_runs_that_overlap_are_still_a_clash():
    ids = [f"p{n}" for n in (*range(100), *range(99, 200))]
    with pytest.raises(InputError, match="'p99'"):
        index_of(ids)
    assert index_of(ids, replace=True).search("tea", 300).ids == [f"p{n}" for n in range(200)]


@pytest.mark.parametrize("name", RUN_ARRAYS)
def test_runs_are_verified(name):
    arrays = segment_of(index_of(SERIES["files"])).arrays
    forged = np.full(2 if name == "id_run_numbers" else len(arrays.get(name)), 9999, np.uint32)
    with pytest.raises(DamagedIndexError, match="runs of ids"):
        _ = Segment(Arrays(arrays._arrays | {name: forged}, arrays._numbers)).ids
