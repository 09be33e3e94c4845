"""Bringing an index up to date with files, and the other commands that look after one."""

import json
import os

import pytest
from command import eliteness

from eliteness import Index, InputError, read


@pytest.fixture
def notes(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (folder / "a.txt").write_text("tea cat")
    (folder / "b.txt").write_text("tea dog")
    write_rows(folder / "rows.jsonl", "x", "y")
    return folder


def write_rows(path, *ids):
    path.write_text(
        "".join(json.dumps({"id": id_, "text": "tea", "year": str(1960 + n)}) + "\n" for n, id_ in enumerate(ids))
    )


def ids_in(index):
    return sorted(index.search("tea", 99).ids)


def test_only_what_has_changed_is_read(notes, tmp_path):
    index = Index.create(tmp_path / "index")
    (other := tmp_path / "other.txt").write_text("tea")
    index.sync(other)
    index.add({"id": "mine", "text": "tea"})
    assert index.sync(notes) == (4, 0, 0)
    files = sorted((tmp_path / "index").iterdir())
    assert Index.open(tmp_path / "index").sync(notes) == (0, 0, 3)
    assert sorted((tmp_path / "index").iterdir()) == files

    before = (notes / "a.txt").stat()
    (notes / "a.txt").write_text("tea cow")
    os.utime(notes / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    (notes / "b.txt").unlink()
    other.unlink()
    write_rows(notes / "rows.jsonl", "z")
    write_rows(notes / "moved.jsonl", "x")
    assert index.sync(notes) == (3, 4, 0)
    assert ids_in(index) == ["a.txt", "mine", "other.txt", "x", "z"]
    assert index.search("cat cow")[0].document["text"] == "tea cow"
    (notes / "rows.jsonl").write_text("")
    assert index.sync(notes) == (0, 1, 2)


def test_a_file_that_becomes_a_link_loses_its_documents(notes, tmp_path):
    index = Index()
    index.sync(notes)
    (notes / "a.txt").rename(tmp_path / "a.txt")
    (notes / "a.txt").symlink_to(tmp_path / "a.txt")
    assert index.sync(notes) == (0, 1, 2)


def test_files_that_add_has_read_are_known(notes):
    index = Index()
    index.sync(notes)
    (notes / "a.txt").write_text("tea cow")
    (notes / "c.txt").write_text("tea")
    index.add(read(notes))
    (notes / "a.txt").write_text("tea cat")
    (notes / "c.txt").unlink()
    index.sync(notes)
    assert (ids_in(index), index.search("cat").ids) == (["a.txt", "b.txt", "x", "y"], ["a.txt"])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda notes: notes.rename(notes.with_name("gone")), "No such file"),
        (lambda notes: [file.unlink() for file in notes.iterdir()], "holds no documents"),
        (lambda notes: (notes / "rows.jsonl").write_text("{"), "line 1"),
        (lambda notes: write_rows(notes / "rows.jsonl", "x", "x"), "'x' belongs to two documents"),
        (lambda notes: write_rows(notes / "more.jsonl", "y"), "'y' belongs to"),
    ],
)
def test_a_strict_sync_that_fails_deletes_nothing(notes, spoil, message):
    index = Index()
    index.sync(notes)
    (notes / "a.txt").unlink()
    spoil(notes)
    with pytest.raises(InputError, match=message):
        index.sync(read(notes, strict=True))
    assert ids_in(index) == ["a.txt", "b.txt", "x", "y"]


def test_the_commands(notes, tmp_path):
    eliteness("index", path := tmp_path / "index", notes)
    (notes / "b.txt").unlink()
    assert "removed 1, skipped 2 unchanged files" in eliteness("index", path, notes).stderr

    def found(*options):
        return [json.loads(line) for line in eliteness("search", path, "--json", *options).stdout.splitlines()]

    assert [hit["id"] for hit in found("tea", "--where", "year>=999", "--where", "year!=1960")] == ["y"]
    assert [hit["id"] for hit in found("tea", "--where", '{"or": [{"id": "x"}, {"year": null}]}')] == ["x", "a.txt"]
    assert [(hit["rank"], hit["id"]) for hit in found("tea -cat", "--syntax", "--offset", 1)] == [(2, "y")]
    assert found("tea", "--count", "--where", "year=[1960, 1961]") == [2]
    assert "no document has the field 'yaer'" in eliteness("search", path, "tea", "--where", "yaer=1", status=1).stderr
    assert "year>=1960" in eliteness("search", path, "tea", "--where", "year", status=2).stderr
    assert json.loads(eliteness("get", path, "a.txt").stdout) == {"file": "a.txt", "text": "tea cat", "line": 1}
    assert "Deleted 1 document (1 id not found)" in eliteness("delete", path, "x", "nobody").stderr
    assert "in 1 segment" in eliteness("compact", path).stderr
    assert "sound: 2 documents" in eliteness("check", path).stdout
    (segment,) = path.glob("*.segment")
    segment.write_bytes(segment.read_bytes()[:-70] + b"\1" * 70)
    assert segment.name in eliteness("check", path, status=1).stderr
