"""Sharded indexes in one process, and the splitting of sources. `integrations/test_ray.py` has the rest."""

import gzip
import json
from contextlib import suppress

import pytest
from files import parquet, write

from eliteness import ArgumentError, Index, InputError, StorageError, read
from eliteness.documents import TEXT_KEYS, Fields
from eliteness.sources import splits
from eliteness.sources.reading import Reader
from eliteness.sources.report import Report
from eliteness.storage import shards
from eliteness.storage.files import Folder


@pytest.fixture
def sharded(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "_MAX_LEAD", 5)
    index, whole = Index.create(tmp_path / "index", shards=3), Index()
    for first in range(0, 60, 10):
        for target in index, whole:
            target.add({"id": n % 55, "text": f"tea {'pot ' * (n % 3)}"} for n in range(first, first + 10))
    return index, whole, tmp_path / "index"


def ids_by_shard(path):
    return [set(Index.open(folder).search("tea", 99).ids) for folder in sorted(path.glob("shard-*"))]


def test_each_shard_is_an_index_and_together_they_are_one(sharded, tmp_path):
    index, whole, path = sharded
    assert index.delete(["7", "17", "27"]) == whole.delete(["7", "17", "27"]) == 3
    index.save(tmp_path / "copy")
    index.compact()
    for folder in path, tmp_path / "copy":
        (opened := Index.open(folder)).check()
        assert opened.search("tea pot", 99) == whole.search("tea pot", 99)
        assert all(shard_ids := ids_by_shard(folder))
        assert sorted(id_ for ids in shard_ids for id_ in ids) == sorted(whole.search("tea", 99).ids)
    with pytest.raises(StorageError, match="is a shard"):
        Index.open(path / "shard-0").add("tea")
    with pytest.raises(ArgumentError, match="for an index with shards"):
        Index.open(path / "shard-0", ray="local")


def test_a_change_reaches_all_shards_or_none(sharded, monkeypatch):
    _, _, path = sharded
    real, steps = {name: getattr(Folder, name) for name in ("write", "rename", "sync", "remove")}, [0]

    def failing(name):
        def call(*arguments):
            steps[0] -= 1
            if steps[0] < 0:
                raise OSError("the disk has gone")
            return real[name](*arguments)

        return call

    doomed, sizes = [min(ids) for ids in ids_by_shard(path)], []
    while not sizes or steps[0] < 0:
        steps[0] = len(sizes)
        with monkeypatch.context() as patch:
            for name in real:
                patch.setattr(Folder, name, failing(name))
            with suppress(StorageError):
                Index.open(path).delete(doomed)
        sizes.append(len(Index.open(path)))
        assert all(ids_by_shard(path))
    assert sorted(set(sizes)) == [52, 55]
    assert sum(map(len, ids_by_shard(path))) == 52


def test_a_missing_shard_is_an_error(sharded):
    (path := sharded[2] / "shard-1").rename(path.with_name("elsewhere"))
    with pytest.raises(StorageError, match=r"shard-1.*missing"):
        Index.open(sharded[2])


ROWS = [{"text": f"tea\n{'é' * (n * 7 % 40)}"} for n in range(50)]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\r\n" + "\n" * (n % 7 == 0) for n, row in enumerate(ROWS))
CONTENTS = {
    "a.jsonl": LINES,
    "b.jsonl.gz": gzip.compress(LINES.encode()),
    "c.csv": "text\n" + "".join(f'"{row["text"]}"\n' for row in ROWS),
    "d.jsonl": LINES.encode("utf-16"),
    "e.md": "tea " * 900,
    "f.parquet": parquet(ROWS),
    "g.txt": "tea",
}


def read_in_splits(source, count):
    keys = Fields(TEXT_KEYS)
    partitions = splits.assign(source.files, count)
    surveyed = [
        [split if split.is_whole else splits.survey(split, keys) for split in partition] for partition in partitions
    ]
    return [
        [record for batch in Reader(keys, Report(True)).batches(partition) for record in batch.each_with_id(keys)]
        for partition in splits.accumulate_offsets(surveyed)
    ]


@pytest.mark.parametrize("count", [1, 2, 3, 7, 200])
@pytest.mark.parametrize("name", ["", *CONTENTS])
def test_splits_add_up_to_the_source(tmp_path, name, count):
    for file_name, content in CONTENTS.items():
        write(tmp_path / file_name, content)

    def described(records):
        return [(record.batch.name(record.index), record.batch.locations[record.index], record) for record in records]

    partitions = read_in_splits(source := read(tmp_path / name), count)
    assert described(record for partition in partitions for record in partition) == described(source)
    assert count > 7 or name in ("", "e.md", "g.txt") or all(partitions)


def test_a_fault_in_a_later_split_has_its_own_line(tmp_path):
    with pytest.raises(InputError, match="line 41: this is not JSON"):
        read_in_splits(read(write(tmp_path / "a.jsonl", '{"text": "tea"}\n' * 40 + "{\n")), 3)


def test_a_linked_file_is_split_as_its_own_name_says(tmp_path):
    (link := tmp_path / "train.csv").symlink_to(write(tmp_path / "blob.txt", CONTENTS["c.csv"]))
    partitions = read_in_splits(read(link), 3)
    assert all(partitions)
    assert sum(map(len, partitions)) == len(ROWS)
