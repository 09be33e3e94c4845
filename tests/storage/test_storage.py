"""Indexes on disk: commits, failures and damage."""

import json
import mmap
import shutil

import filelock
import pytest

from eliteness import Index, IndexLockedError, IndexNotFoundError, StorageError
from eliteness.storage import files


@pytest.fixture
def path(tmp_path):
    return tmp_path / "index"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_an_index_reopens_as_it_was(path):
    created = Index.create(str(path), language="german", stopwords=["und"], fields=["satz"])
    assert len(Index.open(path)) == 0
    created.add([{"id": "a", "satz": "Häuser und Gärten"}, "ein Haus"])
    created.add([{"id": "a", "satz": "Häuser"}])
    opened = Index.open(path)
    assert opened.info() == created.info()
    assert opened.search("Haus") == created.search("Haus")
    assert [hit.document for hit in opened.search("Haus")] == [{"id": "a", "satz": "Häuser"}, {"satz": "ein Haus"}]
    opened.add(["Haus"])
    assert opened.search("Haus").ids == ["a", "1", "0"]


def test_large_files_are_mapped(path, monkeypatch):
    monkeypatch.setattr(files, "MAP_FROM_BYTES", 1)
    Index.create(path).add(["tea"])
    index = Index.open(path)
    assert isinstance(index._searcher.snapshot.leaves[0].segment.postings.data.base.obj, mmap.mmap)
    assert index.search("tea")[0].document == {"text": "tea"}


def test_documents_are_compressed_and_only_stored_on_request(tmp_path):
    text = "an uncommonly repetitive sentence. " * 10 + " " * 10_000
    sizes = {}
    for keep in (True, False):
        Index.create(tmp_path / str(keep), store=keep).add([text] * 100)
        sizes[keep] = sum(map(len, contents(tmp_path / str(keep)).values()))
    assert sizes[False] < sizes[True] < 10 * len(text)


def test_a_missing_index_is_not_created(path):
    with pytest.raises(IndexNotFoundError, match="no index at"):
        Index.open(path)
    assert not path.exists()


def test_create_overwrites_nothing(path, tmp_path):
    Index.create(path).add(["tea"])
    (tmp_path / "notes.txt").write_text("mine")
    for folder, message in [(path, "already an index"), (tmp_path, "other files"), (tmp_path / "notes.txt", "cannot")]:
        with pytest.raises(StorageError, match=message):
            Index.create(folder)
    assert len(Index.open(path)) == 1
    assert sorted(file.name for file in tmp_path.iterdir()) == ["index", "notes.txt"]


def test_replaced_files_go_and_others_stay(path):
    index = Index.create(path)
    (path / "notes.segment").write_text("mine")
    for _ in range(3):
        index.add([{"id": "a", "text": "tea"}])
    kinds = sorted(file.suffix for file in path.iterdir() if file.suffix != ".lock")
    assert kinds == [".json", ".segment", ".segment"]
    assert (path / "notes.segment").read_text() == "mine"


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, OSError, ZeroDivisionError])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_failed_add_leaves_the_folder_as_it_was(path, shrink, interruption, threads):
    shrink(segment=20)
    index = Index.create(path)
    index.add([{"id": "a", "text": "tea"}])
    before = contents(path)

    def failing():
        yield from ({"id": id_, "text": "pot"} for id_ in ["a", *range(300)])
        raise interruption

    with pytest.raises(interruption):
        index.add(failing(), threads=threads)
    assert contents(path) == before
    assert index.search("tea pot").ids == ["a"]


def test_two_handles_lose_no_write(path):
    first, second = Index.create(path), Index.open(path)
    for index in (first, second, first):
        index.add(["tea"])
    assert first.search("tea").ids == Index.open(path).search("tea").ids == ["0", "1", "2"]


def test_a_second_writer_is_told(path, monkeypatch):
    monkeypatch.setattr(files, "LOCK_WAIT_SECONDS", 0.05)
    index = Index.create(path)
    with filelock.FileLock(path / "write.lock"):
        with pytest.raises(IndexLockedError, match="another writer"):
            index.add(["tea"])
        assert len(Index.open(path)) == 0
    assert index.add(["tea"]) == 1


def test_a_handle_does_not_write_into_another_index(path):
    stale = Index.create(path)
    shutil.rmtree(path)
    Index.create(path, stem=False)
    with pytest.raises(StorageError, match="another index"):
        stale.add(["running"])


def test_a_newer_format_is_refused_by_name(path):
    Index.create(path)
    (path / "manifest-1.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(StorageError, match="format 99"):
        Index.open(path)
