"""Commits and merges that fail at every step, and writers that are killed."""

import errno
import random
import shutil
import subprocess
import sys
import time
from itertools import combinations, count

import pytest
from conftest import ROOT

from eliteness import Index, StorageError
from eliteness.storage import store
from eliteness.storage.columns import stored_columns
from eliteness.storage.files import Folder


def contents_of(path):
    index = Index.open(path)
    index.check()
    hits = index.search("tea", 999)
    return [(hit.id, hit.score, hit.document) for hit in hits], str(index.default_model)


def in_one_transaction(index, source):
    with index.transaction():
        index.add({"id": n, "text": "tea cup"} for n in range(15, 45))
        index.delete([1, 2])
        index.set_default_model("bim")


CHANGES = {
    "add": lambda index, _: index.add([{"id": 3, "text": "tea new"}]),
    "merge": lambda index, _: index.add({"id": n, "text": "tea lid"} for n in range(18, 60)),
    "delete": lambda index, _: index.delete([4, "last"]),
    "compact": lambda index, _: index.compact(),
    "sync": lambda index, source: index.sync(source),
    "transaction": in_one_transaction,
}


class Disk:
    """Watches one folder's operations, fails some, and knows what a loss of power could leave of them."""

    def __init__(self, patch, path, fails):
        self.path, self.operations, self.has_failed = path, 0, False
        self.durable, self.unsynced = {file.name: file.read_bytes() for file in path.iterdir()}, []
        for name in "write", "rename", "remove", "sync":
            patch.setattr(Folder, name, self._watched(name, getattr(Folder, name), fails))

    def _watched(self, name, original, fails):
        def operation(folder, *arguments):
            self.operations += 1
            error = fails(self.operations, name)
            self.has_failed |= bool(error)
            if name == "write":
                content = b"".join(arguments[1])
                arguments = arguments[0], [content[: len(content) // 2] if error else content]
            if not error or name == "write":
                original(folder, *arguments)
                self.unsynced.append((name, *arguments))
            if error:
                raise error
            if name == "sync":
                self.durable, self.unsynced = self._after(self.unsynced), []

        return operation

    def _after(self, operations):
        files, written = dict(self.durable), {step[1]: step[2][0] for step in self.unsynced if step[0] == "write"}
        for name, *arguments in operations:
            if name == "write":
                files[arguments[0]] = written[arguments[0]]
            elif name == "rename":
                files[arguments[1]] = files.pop(arguments[0], None) or written[arguments[0]]
            elif name == "remove":
                files.pop(arguments[0], None)
        return files

    def after_power_loss(self):
        """A file's content is synced as it is written. Changes to the folder since its last sync may each be lost."""
        steps = self.unsynced
        sizes = range(len(steps) + 1) if len(steps) < 5 else (0, 1, len(steps) - 1, len(steps))
        return [self._after(kept) for size in sizes for kept in combinations(steps, size)]


class PowerLoss(BaseException):
    pass


FAULTS = {
    "one error": lambda n, fault_at, name: n == fault_at and OSError(errno.EIO, "Input/output error"),
    "full disk": lambda n, fault_at, name: (
        n >= fault_at and name != "remove" and OSError(errno.ENOSPC, "No space left on device")
    ),
    "power loss": lambda n, fault_at, name: n >= fault_at and PowerLoss(),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("change", CHANGES)
def test_every_failure_leaves_the_old_or_the_new_state(tmp_path, monkeypatch, shrink, change, fault):
    shrink(segment=70, batch_bytes=400)
    monkeypatch.setattr(store, "_SPILL_BYTES", 1)
    start, source = tmp_path / "start", tmp_path / "file.txt"
    source.write_text("tea")
    index = Index.create(start)
    index.add({"id": n, "text": "tea pot"} for n in range(20))
    index.add([{"id": "last", "text": "tea"}, {"id": 0, "text": "tea"}])
    index.sync(source)
    source.write_text("tea leaf")
    assert_atomic(monkeypatch, start, lambda index: CHANGES[change](index, source), fault)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("spill_bytes", [1, 10**9])
def test_an_interrupted_upgrade_leaves_the_old_or_the_new_format(tmp_path, monkeypatch, fault, spill_bytes):
    monkeypatch.setattr(store, "_SPILL_BYTES", spill_bytes)
    monkeypatch.setattr(stored_columns, "MIN_DOCUMENTS", 1)
    start = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "start")
    assert_atomic(
        monkeypatch, start, lambda index: index.add({"id": "d5", "text": "tea", "n": 99}), fault, upgrade_state
    )
    assert (upgrade_state(start)[1:], upgrade_state(tmp_path / "end")[1:]) == ((1, {False}), (2, {True}))


def upgrade_state(path):
    index = Index.open(path)
    index.check()
    hits, snapshot = index.search(None, 999, where={"not": {"n": 3}}, sort="-n"), index._searcher.snapshot
    has_columns = {bool(leaf.segment.columns) for leaf in snapshot.leaves}
    return [(hit.id, hit.document) for hit in hits], snapshot.format, has_columns


def assert_atomic(monkeypatch, start, change, fault, contents_of=contents_of):
    """Make a change to copies of an index, with a fault at each operation in turn."""
    old, path = contents_of(start), start.with_name("index")
    change(Index.open(shutil.copytree(start, start.with_name("end"))))
    new = contents_of(start.with_name("end"))

    def assert_recovers(possible):
        state = contents_of(path)
        assert state in possible
        Index.open(path).add({"id": "next", "text": "tea"})
        assert {id_ for id_, *_ in contents_of(path)[0]} == {id_ for id_, *_ in state[0]} | {"next"}
        assert not list(path.glob("*.pending"))
        shutil.rmtree(path)

    for fault_at in count(1):
        index, possible = Index.open(shutil.copytree(start, path)), [new]
        with monkeypatch.context() as patch:
            disk = Disk(patch, path, lambda n, name, fault_at=fault_at: FAULTS[fault](n, fault_at, name))
            try:
                change(index)
            except (StorageError, PowerLoss):
                possible = [old, new]
        assert_recovers(possible)
        for files in disk.after_power_loss():
            path.mkdir()
            for name, content in files.items():
                (path / name).write_bytes(content)
            assert_recovers(possible)
        if not disk.has_failed:
            break
    assert fault_at > 6


def test_a_files_content_is_synced_when_it_is_written(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr("os.fsync", lambda _: synced.append((tmp_path / "file").read_bytes()))
    Folder(tmp_path).write("file", [b"tea", b"pot"])
    assert synced == [b"teapot"]


def test_a_save_that_fails_can_be_tried_again(tmp_path, monkeypatch):
    index = Index()
    index.add(["tea"])
    with monkeypatch.context() as patch:
        Disk(patch, tmp_path, lambda n, name: name == "rename" and OSError(errno.EIO, "Input/output error"))
        with pytest.raises(StorageError, match="Input/output error"):
            index.save(tmp_path)
    index.save(tmp_path)
    assert len(Index.open(tmp_path)) == 1


WRITER = """
import sys, eliteness
index = eliteness.Index.open(sys.argv[1])
for step in range(index.get("last")["step"] + 1, 10**6):
    with index.transaction():
        index.add([{"id": "last", "text": "", "step": step}, *({"id": f"{step}{n}", "text": "tea"} for n in "ab")])
        index.delete(f"{step - 1}b")
    print(step, flush=True)
"""


def test_a_killed_writer_loses_nothing_that_it_acknowledged(tmp_path):
    rng = random.Random(0)
    Index.create(tmp_path).add({"id": "last", "text": "", "step": 0})
    for _ in range(8):
        with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path], stdout=subprocess.PIPE) as writer:
            first = writer.stdout.readline()
            time.sleep(rng.uniform(0, 0.1))
            writer.kill()
            acknowledged = int((first + writer.stdout.read()).split()[-1])
        index = Index.open(tmp_path)
        index.check()
        step = index.get("last")["step"]
        assert step in (acknowledged, acknowledged + 1)
        assert index.search("tea", 10**6).ids == [*(f"{n}a" for n in range(1, step + 1)), f"{step}b"]
