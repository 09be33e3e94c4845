"""The rules of macOS and Windows, simulated."""

import errno
import os
from pathlib import Path

import pytest
from files import write

from eliteness import Index, SparseExport, StorageError
from eliteness.sources.discovery import paths
from eliteness.storage import files

F_FULLFSYNC = 51


@pytest.mark.parametrize("fault", [None, errno.ENOTSUP, errno.EIO])
def test_on_macos_a_commit_reaches_the_disk(tmp_path, monkeypatch, fault):
    fcntl = pytest.importorskip("fcntl")
    index, calls = Index.create(tmp_path), []

    def full_sync(descriptor, command):
        calls.append(command)
        if fault:
            raise OSError(fault, os.strerror(fault))

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", full_sync)
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("fsync"))
    if fault == errno.EIO:
        with pytest.raises(StorageError, match="Input/output error"):
            index.add("tea")
        assert "fsync" not in calls
    else:
        index.add("tea")
        # The segment and the manifest, and the folder before the rename, after it, and before the clean-up.
        assert calls == [F_FULLFSYNC, *["fsync"] * bool(fault)] * 5


@pytest.mark.parametrize("name", [".DS_Store", "Thumbs.db", "desktop.ini", ".gitkeep"])
def test_a_folder_with_only_what_a_file_manager_leaves_is_empty(tmp_path, name):
    write(tmp_path / name, "x")
    Index.create(tmp_path).add("tea")
    assert (len(Index.open(tmp_path)), (tmp_path / name).read_text()) == (1, "x")


def test_on_windows_an_exports_vocabulary_grows(tmp_path, monkeypatch):
    def rename(old, new, real=os.rename):
        if Path(new).exists():
            raise FileExistsError(errno.EEXIST, "Cannot create a file when that file already exists")
        real(old, new)

    monkeypatch.setattr(os, "rename", rename)
    (index := Index()).add("tea")
    export = SparseExport(index, tmp_path / "vocabulary.json")
    index.add("pot")
    assert export.vocabulary == ["tea", "pot"]


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs the list of mapped files")
def test_on_windows_compact_removes_a_mapped_segment_or_says_that_it_cannot(tmp_path, monkeypatch):
    def unlink(path, real=os.unlink):
        if str(path) in Path("/proc/self/maps").read_text():
            raise PermissionError(errno.EACCES, "The process cannot access the file")
        real(path)

    def holds(text):
        return any(text in file.read_bytes() for file in tmp_path.iterdir())

    monkeypatch.setattr(os, "unlink", unlink)
    monkeypatch.setattr("eliteness.storage.store.MAP_FROM_BYTES", 1)
    monkeypatch.setattr(files, "MAP_FROM_BYTES", 1)
    index = Index.create(tmp_path)
    index.add([{"id": word, "text": f"tea {word}"} for word in ("walnut", "hazel", *map(str, range(99)))])
    assert index.search("tea").ids
    index.delete("walnut")
    index.compact()
    assert not holds(b"walnut")

    reader = Index.open(tmp_path)
    index.delete("hazel")
    with pytest.raises(StorageError, match="may still hold deleted text"):
        index.compact()
    reader.refresh()
    index.compact()
    assert not holds(b"hazel")


def test_on_windows_no_stamp_stands_for_a_files_content(monkeypatch):
    status = Path(os.__file__).stat()
    assert paths.stamp_of(status)
    monkeypatch.setattr(paths.sys, "platform", "win32")
    assert not paths.stamp_of(status)


@pytest.mark.parametrize("is_replaced", [True, False])
def test_on_windows_a_file_that_is_being_removed_sends_a_reader_to_the_next_commit(tmp_path, monkeypatch, is_replaced):
    writer = Index.create(tmp_path)
    writer.add("tea")

    def read(folder, name):
        monkeypatch.undo()
        if is_replaced:
            writer.add("more tea")
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(files.Folder, "read", read)
    if is_replaced:
        assert len(Index.open(tmp_path)) == 2
    else:
        with pytest.raises(StorageError, match="Permission denied"):
            Index.open(tmp_path)
