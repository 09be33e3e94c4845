"""Which files of a folder are read, and what happens to those that cannot be."""

import os
import random
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from command import eliteness
from files import texts_by_id, tree, write

from eliteness import ArgumentError, Index, InputError, SourceWarning, read
from eliteness.sources.discovery import gitignore
from eliteness.sources.discovery.walk import Selection, Walk

# Not a key: it only has the shape of one.
KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\n" + "tea0" * 16 + "\n-----END OPENSSH PRIVATE KEY-----\n"


def names(*sources, **options):
    return [document["id"] for document in read(*sources, **options)]


@pytest.fixture(autouse=True)
def own_git_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


def git(folder, *arguments):
    return subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True, text=True).stdout


BROKEN = {
    "tsconfig.json": '{\n// a comment\n"a": 1}',
    "late.jsonl": '{"text": "partial"}\n' * 60_000 + "{\n",
    "bad_id.jsonl": '{"text": "partial"}\n{"id": 1.5, "text": "x"}\n',
    "twice.csv": "id,text\nx,partial\nx,partial\n",
    "z_same_id.json": '[{"id": "other", "text": "partial"}, {"id": 1, "text": "partial"}]',
    "cut.txt.gz": b"\x1f\x8b\x08\0",
    "book.xlsx": "not a workbook",
    "a.pdf": "%PDF-1.4 nothing",
    "damaged.txt": "чай и кофе".encode() + b"\xff",
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_named_and_the_rest_is_indexed(tmp_path, shrink, name):
    shrink(segment=20_000, batch_bytes=2**18)
    good = {"a.md": "tea", "one.json": '{"id": 1, "text": "one"}', "~$book.xlsx": "x", "zz.md": "pot"}
    folder, index = tree(tmp_path / "d", {**good, name: BROKEN[name]}), Index()
    for expected in (3, 0, 0), (0, 0, 3):
        with pytest.warns(SourceWarning, match=name) as caught:
            assert index.sync(folder) == expected
        assert (len(caught), caught[0].filename) == (1, __file__)
        assert "replace" not in str(caught[0].message)
        assert texts_by_id(index) == {"a.md": "tea", "1": "one", "zz.md": "pot"}
    for source in read(folder / name), read(folder, strict=True):
        with pytest.raises(InputError, match=name):
            index.sync(source)


def test_a_file_that_breaks_keeps_its_documents_until_it_is_mended(tmp_path):
    folder, index = tree(tmp_path, {"a.jsonl": '{"id": "a", "text": "old"}', "b.md": "old"}), Index()
    index.sync(folder)
    tree(folder, {"a.jsonl": '{"id": "a", "text": "new"}\n{', "b.md": "new"})
    for change in index.sync, lambda folder: index.add(read(folder)):
        with pytest.warns(SourceWarning, match="a.jsonl: line 2: .*earlier documents are kept"):
            change(folder)
        assert texts_by_id(index) == {"a": "old", "b.md": "new"}
    write(folder / "a.jsonl", '{"id": "c", "text": "new"}')
    index.sync()
    assert texts_by_id(index) == {"c": "new", "b.md": "new"}


def test_an_id_stays_with_its_file_and_is_free_once_that_has_gone(tmp_path):
    folder, index = tree(tmp_path, {"m.json": '{"id": 1, "text": "m"}'}), Index()
    index.sync(folder)
    tree(folder, {f"{name}.json": f'{{"id": 1, "text": "{name}2"}}' for name in "amxyz"})
    with pytest.warns(SourceWarning, match="the id '1' belongs to a document of .*m.json") as caught:
        index.sync()
    assert (len(caught), texts_by_id(index)) == (4, {"1": "m2"})
    for name in "amxy":
        (folder / f"{name}.json").unlink()
    index.sync()
    assert texts_by_id(index) == {"1": "z2"}


def test_the_ids_of_a_file_that_breaks_stay_its_own(tmp_path):
    folder, index = tree(tmp_path, {"a.json": '{"id": 1, "text": "a"}', "b.json": '{"id": 2, "text": "b"}'}), Index()
    index.sync(folder)
    tree(folder, {"a.json": '{"id": 2, "text": "moved"}', "b.json": "{"})
    with pytest.warns(SourceWarning) as caught:
        index.sync()
    assert (len(caught), texts_by_id(index)) == (2, {"1": "a", "2": "b"})


def test_under_replace_a_replaced_record_comes_back(tmp_path):
    folder, index = tree(tmp_path, {f"{name}.json": f'{{"id": 1, "text": "{name}"}}' for name in "ab"}), Index()
    index.sync(folder, replace=True)
    assert index.sync() == (0, 0, 2)
    write(folder / "a.json", '{"id": 1, "text": "edited"}')
    index.sync()
    assert texts_by_id(index) == {"1": "b"}
    (folder / "b.json").unlink()
    index.sync()
    assert texts_by_id(index) == {"1": "edited"}


@pytest.mark.parametrize("call", ["listdir", "lstat", "open"])
def test_what_the_system_refuses_keeps_its_documents(tmp_path, monkeypatch, call):
    folder, index, real = tree(tmp_path, {"a.md": "old", "locked/b.md": "old"}), Index(), getattr(os, call)
    index.sync(folder)
    tree(folder, {"a.md": "new", "locked/b.md": "new"})

    def refusing(path, *arguments, **options):
        if f"{os.sep}locked" in str(path):
            raise PermissionError(13, "Permission denied", path)
        return real(path, *arguments, **options)

    monkeypatch.setattr(os, call, refusing)
    with pytest.warns(SourceWarning, match="locked.*Permission denied"):
        index.sync(folder)
    assert texts_by_id(index) == {"a.md": "new", "locked/b.md": "old"}
    with pytest.raises(InputError, match="Permission denied"):
        index.sync(read(folder, strict=True))


def test_the_command_names_what_it_could_not_read(tmp_path):
    settings = {f"settings{number}.json": '{"a": 1}' for number in range(30)}
    folder = tree(tmp_path / "d", {"a.md": "tea", "b.json": "{", **settings})
    said = eliteness("index", tmp_path / "i", folder).stderr
    assert ("b.json: line 1: this is not JSON" in said, "10 more files" in said) == (True, True)
    assert "settings9.json" in eliteness("index", tmp_path / "i", "--verbose").stderr
    assert "b.json" in eliteness("index", tmp_path / "i", "--strict", status=1).stderr


SECRETS = {
    **dict.fromkeys(["id_rsa", "ID_ED25519.bak", "server.pem", "a/tls.key", "prod.env", ".env", ".env.local"], "tea"),
    **dict.fromkeys(["app.env.production", ".netrc", ".ssh/config", ".aws/credentials"], "tea"),
    "deploy": KEY,
    "values.yaml": "name: tea\nkey: |\n  " + KEY.replace("\n", "\n  "),
    "account.json": '{"name": "tea", "private_key": "' + KEY.replace("\n", "\\n") + '"}',
}


def test_secrets_are_read_only_when_they_are_named(tmp_path):
    mention = "A key starts with -----BEGIN RSA PRIVATE KEY----- and so on."
    others = {"env.py": "tea", "id_rsa.pub": "tea", "jest.env.js": "tea", "keys.md": mention}
    folder, index = tree(tmp_path / "d", SECRETS | others), Index()
    index.sync(source := read(folder, hidden=True, include="*"))
    assert list(texts_by_id(index)) == names(folder, hidden=True) == list(others)
    assert sum("secrets" in reason for reason in source.skipped.values()) == len(SECRETS)
    index.sync(folder / "deploy", folder / "prod.env")
    index.sync()
    assert texts_by_id(index).keys() == {*others, "deploy", "prod.env"}
    write(folder / "keys.md", KEY)
    index.sync(forget=[folder / "deploy", folder / "prod.env"])
    assert texts_by_id(index).keys() == others.keys() - {"keys.md"}


def test_choosing_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tree(tmp_path / "d", dict.fromkeys([".ci/run.md", ".git/x.md", "a.md", "b.py", "docs/c.md", "docs/old/e.md"], "x"))
    assert names("d", include="*.md", exclude=["old"]) == ["a.md", "docs/c.md"]
    assert names("d", include=["docs", "/b.py"]) == ["b.py", "docs/c.md", "docs/old/e.md"]
    assert names("d", exclude="d/docs") == names("d", exclude="./docs/") == ["a.md", "b.py"]
    assert names("d", hidden=True, exclude="docs/**") == [".ci/run.md", "a.md", "b.py"]
    if os.sep == "/":  # On Windows, a backslash separates folders.
        with pytest.raises(ArgumentError, match="include takes patterns"):
            read("d", include="a\\")


FILES = [
    folder + name
    for folder in ("", "d/", "d/e/", "data/", "data/d/")
    for name in ("a", "b.md", "1", "a b", "#x", "!x", "[a]", "é", "keep.txt", "A", "build\\")
]
PIECES = [*"**//?de1ab #[]\\", "**", "data", ".md", "keep.txt", "[a-c]", "[!a]", "[[:digit:]]", "\\ ", "\\#", "é"]
KNOWN_HARD = [["*", "!*/", "!*.md"], ["data/**", "!data/keep.txt"], ["build\\", "!", "[[:digit:]]"], ["*"], ["*/"]]


@pytest.mark.parametrize("start", ["", "d", "outside a repository"])
def test_ignore_rules_are_those_of_git(tmp_path, start):
    rng, top = random.Random(start), tree(tmp_path / "top", dict.fromkeys(FILES, "tea"))
    git(top, "init", "--separate-git-dir", tmp_path / "git")
    folder = top / "d" if start == "d" else top
    if start == "outside a repository":
        (top / ".git").unlink()

    def rules():
        return [rng.choice(["", "", "!"]) + "".join(rng.choices(PIECES, k=rng.randrange(4))) for _ in range(3)]

    for outer, inner in [*((known, []) for known in KNOWN_HARD), *((rules(), rules()) for _ in range(60))]:
        tree(top, {".gitignore": "\n".join(outer), "d/.gitignore": "\n".join(inner)})
        git_options = folder, f"--git-dir={tmp_path / 'git'}", f"--work-tree={top}"
        kept = {name for name in git(*git_options, "ls-files", "-zo", "--exclude-standard").split("\0") if name}
        if folder != top and not subprocess.run(["git", "-C", top, "check-ignore", "-q", "d"]).returncode:
            continue  # Naming an ignored folder overrules the rules above it.
        found = {file.name for file in read(folder).files}
        assert found == {name for name in kept if not name.endswith(".gitignore")}, (outer, inner)
        subset = {str(folder / name) for name in rng.sample(FILES, 3) if (folder / name).is_file()} or {
            str(folder / "a")
        }
        walked = {path for path, _, reason in Walk(str(folder), Selection(), subset) if not reason}
        assert walked == subset & {str(folder / name) for name in kept}, (outer, inner, subset)


def test_every_kind_of_rule_of_a_repository(tmp_path):
    files = ["a.md", "global.md", "local.md", "forced.log", "x.log", "inner/y.log", "inner/z.md", "build/b.log"]
    top = tree(
        tmp_path / "top", {**dict.fromkeys(files, "tea"), ".gitignore": "*.log\nbuild", "inner/.gitignore": "z*"}
    )
    git(top, "init")
    git(top / "inner", "init")
    git(top, "add", "-f", "forced.log")
    git(top, "config", "--global", "core.excludesFile", write(tmp_path / "ignored", "global.md"))
    write(top / ".git/info/exclude", "local.md")
    git(top, "config", "core.fsmonitor", f"touch {tmp_path / 'ran'}")
    assert names(top) == ["a.md", "forced.log", "inner/y.log"]
    assert names(top / "build") == ["b.log"]
    assert not (tmp_path / "ran").exists()


def test_without_git_the_ignore_files_still_apply(tmp_path, monkeypatch):
    monkeypatch.setattr(gitignore.shutil, "which", lambda *_, **__: None)
    folder = tree(tmp_path, dict.fromkeys(["a.md", "b.txt", "data/c.md", "data/keep.txt", "x/d.txt"], "tea"))
    for rules, kept in [
        ("*\n!*/\n!*.md", ["a.md", "data/c.md"]),
        ("data/**\n!data/keep.txt\nbuild\\\n!\nx/", ["a.md", "b.txt", "data/keep.txt"]),
    ]:
        write(folder / ".gitignore", rules)
        assert names(folder) == kept


def test_a_junction_is_a_link(tmp_path, monkeypatch):
    """Windows reports one as a folder that has a tag."""
    folder, real = tree(tmp_path, {"a.md": "tea", "junction/b.md": "tea"}), os.lstat

    def lstat(path, **options):
        status = real(path, **options)
        tagged = SimpleNamespace(st_mode=status.st_mode, st_reparse_tag=0xA0000003)
        return tagged if str(path).endswith("junction") else status

    monkeypatch.setattr(os, "lstat", lstat)
    assert names(folder) == ["a.md"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_unicode(tmp_path):
    name = os.fsdecode(b"caf\xe9")
    folder = tree(tmp_path / name, {f"{name}.md": "tea", ".gitignore": "x"})
    Index.create(folder / "index").sync(folder)
    shutil.copytree(folder, tmp_path / "copy")
    index = Index.open(tmp_path / "copy/index")
    assert (index.sync(), list(texts_by_id(index))) == ((0, 0, 1), [f"{name}.md"])


def test_read_gives_the_ids_that_the_index_has(tmp_path):
    first = tree(tmp_path / "a", {"README.md": "tea " * 900, "rows.csv": "id,text\n7,tea\n,pot\n"})
    second, index = tree(tmp_path / "b", {"README.md": "lid"}), Index()
    expected = ["README.md#1", "README.md#2", "7", "rows.csv#2", "b/README.md"]
    index.sync(first)
    index.sync(later := read(second))
    assert names(first, second) == list(texts_by_id(index)) == expected
    assert [document["id"] for document in later] == ["b/README.md"]
