"""The sources that an index remembers: several, nested, moved, missing and forgotten."""

import json
import os
import shutil

import numpy as np
import pytest
from command import eliteness
from files import texts_by_id, tree, write
from msgspec.structs import replace

from eliteness import ArgumentError, DamagedIndexError, Index, InputError, SourceWarning, read
from eliteness.sources.discovery import paths
from eliteness.storage.arrays import Arrays
from eliteness.storage.registry import Layer
from eliteness.storage.store import FolderStore

LONG = "\n\n".join(f"part{number} " * 200 for number in range(5))
NOTES = {"keep.md": "keep", "gone.md": "gone", "long.md": LONG}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["memory", "disk"])
def index(request, tmp_path):
    return Index() if request.param == "memory" else Index.create(tmp_path / "index")


def test_two_sources_with_the_same_names(index, tmp_path):
    for name in "a", "b", "c/b":
        tree(tmp_path / name, {"README.md": name, f"only-{name[0]}.md": "tea"})
    index.sync("a", "b")
    index.sync("c/b")
    expected = {"README.md": "a", "b/README.md": "b", "c/b/README.md": "c/b"}
    expected |= {f"only-{name}.md": "tea" for name in "abc"}
    assert texts_by_id(index) == expected
    assert index.search("b", where={"file": "b/README.md"}).ids == ["b/README.md"]
    (tmp_path / "a/README.md").unlink()
    write(tmp_path / "b/README.md", "new")
    index.sync("b", "a")
    del expected["README.md"]
    assert texts_by_id(index) == expected | {"b/README.md": "new"}


def copy_and_remove(old, new):
    shutil.copytree(old, new)
    shutil.rmtree(old)


def move_and_link(old, new):
    os.rename(old, new)  # noqa: PTH104
    os.symlink(new, old)  # noqa: PTH211


@pytest.mark.parametrize("move", [os.rename, copy_and_remove, move_and_link])
def test_a_source_that_has_moved(index, tmp_path, move):
    index.sync(tree(tmp_path / "notes", NOTES))
    move("notes", "notes2")
    (tmp_path / "notes2/gone.md").unlink()
    write(tmp_path / "notes2/long.md", "short")
    assert index.sync("notes2") == (1, 6, 1)
    assert texts_by_id(index) == {"keep.md": "keep", "long.md": "short"}
    assert list(index.info()["sources"]) == [str(tmp_path / "notes2")]
    index.sync(tree(tmp_path / "other", {"keep.md": "other"}))
    write(tmp_path / "notes2/keep.md", "edited")
    index.sync()
    assert texts_by_id(index) == {"keep.md": "edited", "long.md": "short", "other/keep.md": "other"}


def test_a_renamed_folder_is_known_even_if_all_its_files_have_changed(index, tmp_path):
    index.sync(folder := tree(tmp_path / "notes", {"a.md": "old"}))
    if not paths.inode_of(str(folder)):
        pytest.skip("this file system keeps no time of birth")
    write(folder.rename("notes2") / "a.md", "new")
    index.sync("notes2")
    assert texts_by_id(index) == {"a.md": "new"}


def test_new_folders_that_reuse_an_inode_are_not_taken_for_the_old(tmp_path):
    index = Index()
    for number in range(20):
        index.sync(tree(tmp_path / str(number), {"report.md": f"tea {number}"}))
        shutil.rmtree(str(number))
    assert len(index) == 20


def test_a_project_that_is_checked_out_elsewhere(tmp_path):
    tree(tmp_path / "one", {"docs/a.md": "old", "docs/b.md": "same", "rows.jsonl": '{"id": 1, "text": "old"}'})
    Index.create("one/index").sync("one/docs", "one/rows.jsonl")
    for name, named in ("two", []), ("three", ["three/docs", "three/rows.jsonl"]):
        tree(shutil.copytree("one", tmp_path / name), {"docs/a.md": name, "rows.jsonl": '{"id": 1, "text": "new"}'})
        assert (index := Index.open(f"{name}/index")).sync(*named) == (2, 2, 1)
        assert texts_by_id(index) == {"a.md": name, "b.md": "same", "1": "new"}


def test_an_index_that_moves_alone_keeps_its_sources(tmp_path):
    Index.create("one/index").sync(tree(tmp_path / "one/docs", {"a.md": "tea"}))
    tree(tmp_path / "two/docs", {"unrelated.md": "pot"})
    assert Index.open((tmp_path / "one/index").rename("two/index")).sync() == (0, 0, 1)


def test_a_link_that_is_turned_to_the_next_release(index, tmp_path):
    (link := tmp_path / "current").symlink_to(tree(tmp_path / "v1", {"a.md": "one"}))
    index.sync("current")
    for name, named in ("v2", ["current"]), ("v3", []):
        link.unlink()
        link.symlink_to(tree(tmp_path / name, {"a.md": name}))
        index.sync(*named)
        assert texts_by_id(index) == {"a.md": name}


@pytest.mark.parametrize(("nested", "id_"), [([], "v2/a.md"), (["d/v1"], "v1/a.md")])
def test_a_subfolder_that_is_replaced_by_a_link(index, tmp_path, nested, id_):
    index.sync(tree(tmp_path / "d", {"v1/a.md": "old"}), *nested)
    move_and_link(tmp_path / "d/v1", tmp_path / "d/v2")
    write(tmp_path / "d/v2/a.md", "new")
    index.sync("d")
    assert texts_by_id(index) == {id_: "new"}


def test_a_link_in_place_of_a_nested_source_is_not_followed_outside(index, tmp_path):
    index.sync(tree(tmp_path / "d", {"a.md": "a", "sub/b.md": "b"}), "d/sub")
    shutil.rmtree("d/sub")
    (tmp_path / "d/sub").symlink_to(tree(tmp_path / "private", {"b.md": "private"}))
    index.sync()
    assert texts_by_id(index) == {"a.md": "a"}


def test_a_missing_source_keeps_its_documents(index, tmp_path):
    common = {"LICENSE": "MIT", "shared.md": "shared", "__init__.py": ""}
    index.sync(tree(tmp_path / "disk", common | {"README.md": "disk", "a.md": "a"}), write(tmp_path / "f.md", "f"))
    before = texts_by_id(index)
    (tmp_path / "disk").rename("away")
    (tmp_path / "f.md").unlink()
    index.sync(tree(tmp_path / "other", common | {"README.md": "other", "b.md": "b"}))
    for leave_mount_point in False, True:
        if leave_mount_point:
            write(tmp_path / "disk/.DS_Store", "")
        with pytest.warns(SourceWarning, match="missing or empty, so its documents are kept") as caught:
            index.sync()
        with pytest.raises(InputError, match="disk") as error:
            index.sync("disk")
        assert (len(caught), "forget" in str(error.value)) == (2, False)
        assert texts_by_id(index).items() > before.items()
    index.sync(forget=["disk", "f.md"])
    assert sorted(texts_by_id(index).values()) == ["MIT", "b", "other", "shared"]


def test_a_disk_that_was_mounted_inside_a_source(index, tmp_path, monkeypatch):
    folder, real = tree(tmp_path / "d", {"a.md": "a", "disk/b.md": "b"}), os.lstat

    def on_another_device(path, **options):
        status = real(path, **options)
        if str(path).endswith("disk"):
            return os.stat_result((*status[:2], status.st_dev + 1, *status[3:]))
        return status

    with monkeypatch.context() as patch:
        patch.setattr(os, "lstat", on_another_device)
        index.sync(folder)
    for unmount in (folder / "disk/b.md").unlink, (folder / "disk").rmdir:
        unmount()
        with pytest.warns(SourceWarning, match="disk: it is not mounted"):
            assert index.sync() == (0, 0, 1)
    assert index.sync(read(folder, exclude="disk")).removed == 1


def test_one_file_at_a_time(index, tmp_path):
    index.sync(read(tree(tmp_path / "q", {"json/a.py": "old", "b.py": "old", "c.py": "old"}), split="lines"))
    tree(tmp_path / "q", {"json/a.py": "new\nlines", "json/new.py": "new", "b.py": "new"})
    (tmp_path / "q/c.py").unlink()
    for name in "json/a.py", "json/new.py", "c.py":
        index.sync(f"q/{name}")
    assert texts_by_id(index) == {"b.py#1": "old", "json/a.py#1": "new", "json/a.py#2": "lines", "json/new.py#1": "new"}
    assert index.get("json/a.py#1")["file"] == "json/a.py"
    assert index.info()["sources"] == {str(tmp_path / "q"): {"split": "lines"}}
    with pytest.raises(InputError, match="No such file"):
        index.sync("q/misspelt.py")


def test_nested_sources(index, tmp_path):
    tree(
        tmp_path / "d", {"a.md": "outer", "sub/a.md": "inner", "gone/x.md": "x", "later/b.md": "b", "later/b.log": "b"}
    )
    index.sync("d/sub", "d/gone")
    shutil.rmtree("d/gone")
    index.sync(read("d", exclude="*.log"))
    index.sync("d/later")
    assert texts_by_id(index) == {"a.md": "inner", "d/a.md": "outer", "later/b.md": "b"}
    assert index.sync(forget="d/later") == (0, 0, 3)
    with pytest.raises(ArgumentError, match=r"part of .*--exclude"):
        index.sync(forget="d/later")
    index.sync(forget="d")
    assert texts_by_id(index) == {"a.md": "inner"}
    with pytest.raises(ArgumentError, match=r"not a source of this index, which has .*sub"):
        index.sync(forget="d")


def test_options_are_remembered_until_others_are_given(tmp_path):
    tree(tmp_path / "d", {"a.md": "tea", ".b.md": "tea", "c.log": "tea"})

    def after(*arguments):
        eliteness("index", "i", *arguments)
        return sorted(texts_by_id(Index.open("i")))

    assert after("d", "--exclude", "*.log", "--hidden") == [".b.md", "a.md"]
    tree(tmp_path / "d", {"e.log": "tea", "e.md": "tea"})
    assert after() == after("d") == [".b.md", "a.md", "e.md"]
    assert f"{tmp_path / 'd'} --exclude '*.log' --hidden" in eliteness("info", "i").stdout
    assert after("--no-hidden", "--exclude", "", "--include", "*.log") == ["c.log", "e.log"]
    assert after("--forget", "d") == []
    assert "no index at absent" in eliteness("index", "absent", status=2).stderr


def test_files_named_by_a_wildcard(tmp_path, monkeypatch):
    """The shells of Windows pass the wildcard and the ~ on as they are."""
    monkeypatch.setenv("HOME", str(tmp_path))
    tree(tmp_path, {"a.md": "renamed", "b.md": "deleted"})
    eliteness("index", "~/i", "*.md")
    (tmp_path / "a.md").rename("c.md")
    (tmp_path / "b.md").unlink()
    assert f"--forget {tmp_path / 'b.md'}" in eliteness("index", "i", "~/*.md").stderr
    eliteness("index", "i", "--forget", "b.md")
    assert texts_by_id(Index.open("i")) == {"c.md": "renamed"}
    write(tmp_path / "renamed", "")
    assert eliteness("search", "i", "ren*").stdout == ""


@pytest.mark.parametrize("source", ["d", "d/Notes.md"])
def test_a_rename_where_letter_case_is_ignored(index, tmp_path, monkeypatch, source):
    def as_listed(path):
        folder, name = os.path.split(path)
        if folder != str(tmp_path / "d") and folder != "d":
            return path
        return os.path.join(folder, next((file for file in os.listdir(folder) if file.lower() == name.lower()), name))  # noqa: PTH118, PTH208

    for name in "stat", "lstat", "open":
        real = getattr(os, name)
        monkeypatch.setattr(
            os, name, lambda path, *more, real=real, **keywords: real(as_listed(path), *more, **keywords)
        )
    write(tmp_path / "d/Notes.md", "old")
    index.sync(source)
    write((tmp_path / "d/Notes.md").rename("d/notes.md"), "new")
    for named in source.lower(), "d/NOTES.MD":
        index.sync(named)
        assert list(texts_by_id(index).values()) == ["new"]


def test_records_that_were_added_one_by_one(index, tmp_path):
    tree(tmp_path / "d", {"a.md": "a", "b.md": "b", ".c.md": "c"})
    index.add([*read("d"), *read("d/.c.md")])
    assert index.info()["sources"] == {}
    (tmp_path / "d/b.md").unlink()
    index.sync("d")
    assert texts_by_id(index) == {"a.md": "a", ".c.md": "c"}


def test_a_commit_writes_about_as_much_of_the_registry_as_it_changes(tmp_path):
    index, written = Index.create("index"), {}
    for number in range(256):
        index.add(read(write(tmp_path / f"{number}.md", "tea")))
        written |= {file.name: file.stat().st_size for file in tmp_path.glob("index/*.registry")}
    index.sync(forget="0.md")
    index.compact()
    (whole,) = tmp_path.glob("index/*.registry")
    assert sum(written.values()) < 12 * whole.stat().st_size
    assert b"/0.md" not in b"".join(file.read_bytes() for file in tmp_path.glob("index/*"))


def as_format_1(path, ledger):
    """Give an index the ledger that format 1 had, in place of its registry."""
    store = FolderStore(path)
    snapshot, content = store.load(), np.frombuffer(json.dumps(ledger).encode(), np.uint8)
    name = store._files.write(Arrays({"files": content}, {}), 9, "ledger")
    manifest = replace(snapshot.manifest(), ledger=name, registry=(), index_path="", next_source=0, format=1)
    store._files.publish("manifest-9.json", manifest, 9)
    store._files.remove_unused()


def test_the_ids_and_sources_of_format_1_stay(tmp_path):
    q, lost = tree(tmp_path / "q", {"json/a.py": "a", "b.py": "b", "key": "tea"}), write(tmp_path / "r/b.py", "lost")
    (index := Index.create("index")).sync(q / "json/a.py")
    index.sync(read(q, split="lines", exclude="json"))
    digests = {
        path: f"{entry.digest} {entry.options}" for path, entry in index._searcher.snapshot.registry.files.all().items()
    }
    ledger = {path: [digest, [str(q), path] if "json" in path else [str(q)]] for path, digest in digests.items()}
    as_format_1("index", ledger | {str(lost): ["0 passages", [str(lost.parent)]]})

    index = Index.open("index")
    assert (index.info()["format"], index.refresh()) == (1, False)
    assert index.info()["sources"][str(q)] == {"split": "lines"}
    write(q / "json/a.py", "edited")
    assert index.sync() == (2, 1, 2)
    assert texts_by_id(Index.open("index")) == {"a.py#1": "edited", "b.py#1": "b", "key#1": "tea", "r/b.py": "lost"}
    assert (index.info()["format"], list(tmp_path.glob("index/*.ledger"))) == (2, [])


@pytest.mark.parametrize("content", [b"{", b"[]", b'{"/notes": {"order": "first"}}'])
def test_a_table_of_the_wrong_shape_is_damage(content):
    layer = Layer.from_file("1-00000000.registry", Arrays({"sources": np.frombuffer(content, np.uint8)}, {}))
    with pytest.raises(DamagedIndexError):
        layer.sources.entries.get("/notes")
