"""After any changes to some trees and any syncs, an index holds what a fresh build of its sources would."""

import json
import random
import shutil
import warnings
from itertools import count
from pathlib import Path

import pytest
from files import texts_by_id, write

from eliteness import Index, InputError, SourceWarning
from eliteness.sources.formats import passages

NAMES = ["README.md", "a.md", "b.txt", "rows.jsonl", "x.log", ".hidden.md", "prod.env"]
FOLDERS = ["", "", "sub", "sub/deep", "docs"]


def words_of(text):
    return sorted(word for word in text.replace('"', " ").split() if word[0] == "w")


class Machine:
    """Some trees, an index, and the words that it should hold of each file. No word is ever written twice."""

    def __init__(self, rng, root):
        self.rng, self.root, self.counter = rng, root, count()
        self.index = Index.create(root / "index") if rng.random() < 0.5 else Index()
        self.trees, self.sources = [self.new_tree() for _ in range(3)], []
        self.indexed_words, self.names = {}, {}
        for _ in range(12):
            self.edit()

    def words(self, count):
        return [f"w{next(self.counter)}" for _ in range(count)]

    def new_tree(self):
        """No step touches its first file, so it is never empty."""
        return write(self.root / f"trees{next(self.counter)}/notes/first.md", *self.words(1)).parent

    def some_path(self):
        path = self.rng.choice(self.trees) / self.rng.choice(FOLDERS) / self.rng.choice(NAMES)
        return path if path.resolve() == path else self.some_path()

    def files(self):
        found = (path for tree in self.trees for path in sorted(tree.rglob("*")))
        return [path for path in found if path.name in NAMES and path.is_file() and path.resolve() == path]

    def subfolders(self):
        return [
            path for tree in self.trees for path in sorted(tree.rglob("*")) if path.is_dir() and not path.is_symlink()
        ]

    # Changes to the trees.

    def edit(self):
        path, words = self.some_path(), self.words(self.rng.choice([0, 1, 1, 3, 9]))
        rows = (json.dumps({"text": word}) for word in words)
        write(path, "\n".join(rows) if path.suffix == ".jsonl" else "\n\n".join(words))

    def spoil(self):
        for path in self.pick([path for path in self.files() if path.suffix == ".jsonl"]):
            write(path, json.dumps({"text": self.words(1)[0]}) + "\n{")

    def delete(self):
        for path in self.pick(self.files()):
            path.unlink()

    def rename(self):
        for path in self.pick(self.files()):
            if (target := self.some_path()).suffix == path.suffix:
                target.parent.mkdir(parents=True, exist_ok=True)
                path.replace(target)

    def delete_subfolder(self):
        for folder in self.pick(self.subfolders()):
            shutil.rmtree(folder)

    def link(self):
        """A file, or a folder that is no source, gives way to a link to its new place."""
        for path in self.pick(self.files() + self.subfolders()):
            if not self.inside(path):
                path.symlink_to(path.rename(path.with_name(f"moved{next(self.counter)}{path.name}")))

    def ignore(self):
        write(self.rng.choice(self.trees) / ".gitignore", self.rng.choice(["*.log", ""]))

    def pick(self, choices):
        return self.rng.sample(choices, min(len(choices), 1))

    # Changes to the index.

    def sync_all(self):
        self.sync([], self.trees)

    def sync_a_tree(self):
        self.name_source(self.rng.choice(self.trees))

    def sync_a_subfolder(self):
        for folder in self.pick(
            [candidate for candidate in self.subfolders() if self.is_covered(candidate) and self.selected(candidate)]
        ):
            self.name_source(folder)

    def name_source(self, folder):
        self.sources += [folder] * (folder not in self.sources)
        self.sync([folder], [folder])

    def sync_a_file(self):
        gone = [path for path in self.indexed_words if not path.exists() and path.resolve() == path]
        for path in self.pick([candidate for candidate in self.selected() if not self.is_broken(candidate)] + gone):
            self.sync([path], [path])

    def move_a_tree(self):
        old = self.rng.choice(self.trees)
        if old not in self.sources:
            return
        self.sync([old], [old])
        if any(map(self.is_broken, self.selected(old))):  # What was never read is no evidence of a copy.
            return
        (new := self.root / f"trees{next(self.counter)}/renamed").parent.mkdir()
        shutil.copytree(old, new, symlinks=True)
        shutil.rmtree(old)

        def moved(path):
            return new / path.relative_to(old) if path.is_relative_to(old) else path

        self.trees, self.sources = list(map(moved, self.trees)), list(map(moved, self.sources))
        self.indexed_words, self.names = (
            {moved(path): value for path, value in table.items()} for table in (self.indexed_words, self.names)
        )
        self.sync([new], [new])

    def unmount_a_tree(self):
        tree = self.rng.choice(self.trees)
        away = tree.rename(self.root / "away")
        if self.rng.random() < 0.5:
            tree.mkdir()
        self.sync([], [candidate for candidate in self.trees if candidate != tree])
        with pytest.raises(InputError):
            self.index.sync(tree)
        away.replace(tree)

    def forget_a_tree(self):
        for tree in self.pick([candidate for candidate in self.trees if candidate in self.sources]):
            self.sync([], self.trees)
            forgotten = self.inside(tree)
            self.sources = [source for source in self.sources if source not in forgotten]
            self.sync([], self.trees, forget=forgotten)

    def reopen(self):
        if (self.root / "index").exists():
            self.index = Index.open(self.root / "index")
            self.index.check()

    # What should follow from them.

    def is_covered(self, path):
        return any(path.is_relative_to(source) for source in self.sources)

    def inside(self, root):
        return [source for source in self.sources if source.is_relative_to(root)]

    def is_broken(self, path):
        return path.read_text().endswith("{")

    def selected(self, within=None):
        def is_selected(tree, path):
            is_ignored = path.suffix == ".log" and (tree / ".gitignore").exists() and (tree / ".gitignore").read_text()
            is_plain = path.is_file() and path.resolve() == path and path.name[0] != "." and path.suffix != ".env"
            return is_plain and not is_ignored and self.is_covered(path)

        found = (path for tree in self.trees for path in sorted(tree.rglob("*")) if is_selected(tree, path))
        return [path for path in found if not within or path.is_relative_to(within)]

    def sync(self, named, scope, **options):
        with warnings.catch_warnings(action="ignore", category=SourceWarning):
            self.index.sync(*named, **options)
        for root in scope:
            self.sources = [
                candidate
                for candidate in self.sources
                if candidate.exists() or candidate not in (*root.parents, *self.inside(root))
            ]
            before = {
                path: self.indexed_words.pop(path) for path in list(self.indexed_words) if path.is_relative_to(root)
            }
            for path in self.selected(root):
                if not self.is_broken(path):
                    self.indexed_words[path] = words_of(path.read_text())
                elif path in before:
                    self.indexed_words[path] = before[path]
        self.compare()
        if scope == self.trees:
            self.compare_with_a_fresh_build()

    def compare(self):
        texts = texts_by_id(self.index)
        assert words_of(" ".join(texts.values())) == sorted(
            word for words in self.indexed_words.values() for word in words
        )
        assert sorted(map(Path, self.index.info()["sources"])) == sorted(self.sources)
        # A file that was renamed has its words under two names until both places are synced.
        named_words = {(id_.partition("#")[0], word) for id_, text in texts.items() for word in words_of(text)}
        self.names = {path: name for path, name in self.names.items() if path in self.indexed_words}
        for path, words in self.indexed_words.items():
            names = [name for name, word in named_words if word in words[:1]]
            assert not words or path not in self.names or self.names[path] in names
            self.names |= {path: names[0]} if len(names) == 1 else {}

    def compare_with_a_fresh_build(self):
        sources = [source for source in self.sources if self.selected(source)]
        if not sources or any(map(self.is_broken, self.selected())):
            return
        (fresh := Index()).sync(*sources)
        query = " ".join(texts_by_id(fresh).values())
        found = [
            sorted((hit.document["text"], hit.score) for hit in index.search(query, 999))
            for index in (self.index, fresh)
        ]
        assert (len(self.index), found[0]) == (len(fresh), found[1])


@pytest.mark.parametrize("seed", range(40))
def test_an_index_follows_its_sources(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(passages, "PASSAGE_CHARACTERS", 12)
    monkeypatch.setattr("eliteness.sources.parallel.MIN_GROUPS", 10**9)  # A worker process would not see the new size.
    machine = Machine(rng := random.Random(seed), tmp_path)
    changes = ["edit"] * 5 + ["spoil", "delete", "rename", "rename", "delete_subfolder", "link", "ignore", "reopen"]
    syncs = ["sync_all", "sync_a_tree"] * 3 + ["sync_a_file"] * 2
    syncs += ["sync_a_subfolder", "move_a_tree", "unmount_a_tree", "forget_a_tree"]
    for _ in range(30):
        for step in *rng.choices(changes, k=rng.randrange(4)), rng.choice(syncs):
            getattr(machine, step)()
