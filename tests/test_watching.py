"""A watched index comes to hold what a fresh build of its sources would."""

import errno
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import pytest
from command import COMMAND, eliteness

from eliteness import Index, IndexLockedError, read, watching
from eliteness.watching import Watcher


def eventually(is_true):
    end = time.monotonic() + 120  # A first merge may have to compile.
    while not is_true():
        assert time.monotonic() < end
        time.sleep(0.01)


def texts(index):
    return {id_: document["text"] for id_, document in index.items()}


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path.resolve() / "notes").mkdir()
    (folder / "first.txt").write_text("tea")
    return folder


@contextmanager
def watched(index):
    """Yield the lists of a watcher's syncs and problems, once it has caught up."""
    syncs, problems = [], []
    with Watcher(index, lambda synced, _: syncs.append(synced), problems.append).in_background():
        eventually(lambda: syncs)
        yield syncs, problems


@pytest.mark.parametrize("is_repository", [False, True])
def test_each_kind_of_change_is_followed(folder, tmp_path, is_repository):
    def write(name, text):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)

    def move_in():
        (tmp_path / "outside/deep").mkdir(parents=True)
        (tmp_path / "outside/deep/moved.txt").write_text("moved in")
        (tmp_path / "outside").rename(folder / "inside")

    if is_repository:
        subprocess.run(["git", "init", "-q", folder], check=True)
    (tmp_path / "private.txt").write_text("outside")
    write(".gitignore", "build/\n*.log\n")
    changes = [
        lambda: write("first.txt", "coffee"),
        lambda: write("a/b/c/new.txt", "milk"),
        lambda: (write(".swap", "saved by a rename"), (folder / ".swap").replace(folder / "first.txt")),
        lambda: (write("build/deep/out.txt", "ignored"), write("x.log", "ignored"), write("skip.md", "excluded")),
        lambda: (write("build/deep/out.txt", "again"), write(".hidden/h.txt", "hidden"), write(".env", "KEY=1")),
        lambda: (folder / "link.txt").symlink_to(tmp_path / "private.txt"),
        lambda: (folder / "a").rename(folder / "z"),
        lambda: write("z/b/c/new.txt", "edited after its folder moved"),
        move_in,
        lambda: write("inside/deep/moved.txt", "edited after it came"),
        lambda: write(".gitignore", "z/\n"),
        lambda: shutil.rmtree(folder / "inside"),
        lambda: [write(f"many/{number}.txt", "one of many") for number in range(150)],
        lambda: (shutil.rmtree(folder), write("reborn.txt", "a new folder")),
        lambda: write("reborn.txt", "edited in the new folder"),
    ]
    (index := Index()).sync(read(folder, exclude="*.md"))
    with watched(index) as (_, problems):
        for step, change in enumerate(changes):
            change()
            write("step.txt", f"step {step}")
            expected = {document["id"]: document["text"] for document in read(folder, exclude="*.md")}
            eventually(lambda expected=expected: texts(index) == expected)
    assert (problems, list(index.info()["sources"])) == ([], [str(folder)])


def test_only_what_changed_is_looked_at_and_a_sync_causes_no_other(folder):
    (index := Index.create(folder / "idx")).sync(folder)
    with watched(index) as (syncs, _):
        (folder / "second.txt").write_text("coffee")
        eventually(lambda: texts(index).get("second.txt") == "coffee")
        time.sleep(0.3)
        count = len(syncs)
        (folder / "first.txt").read_text()
        time.sleep(0.3)
        assert len(syncs) == count
    assert [synced.unchanged_files for synced in syncs if synced.added] == [0]


def test_a_source_that_is_a_file_is_followed_alone(folder):
    (index := Index()).sync(folder / "first.txt")
    with watched(index):
        for text in "coffee", "milk":
            (folder / "other.txt").write_text(text)
            (folder / "new").write_text(text)
            (folder / "new").replace(folder / "first.txt")
            eventually(lambda text=text: texts(index) == {"first.txt": text})


def test_a_failed_sync_is_reported_once_and_tried_again(folder, monkeypatch):
    (index := Index()).sync(folder)
    failures, sync = [IndexLockedError("it is locked")] * 2, index.sync

    def failing_sync(*arguments, **options):
        if failures:
            raise failures.pop()
        return sync(*arguments, **options)

    monkeypatch.setattr(watching, "POLL_SECONDS", 0.02)
    with watched(index) as (_, problems):
        monkeypatch.setattr(index, "sync", failing_sync)
        (folder / "first.txt").write_text("coffee")
        eventually(lambda: texts(index) == {"first.txt": "coffee"})
    assert [problem.partition(".")[0] for problem in problems] == ["it is locked"]


def test_without_the_systems_help_it_polls(folder, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(watching.Observer, "schedule", refuse)
    monkeypatch.setattr(watching, "POLL_SECONDS", 0.02)
    (index := Index()).sync(folder)
    with watched(index) as (_, problems):
        (folder / "first.txt").write_text("coffee")
        eventually(lambda: texts(index) == {"first.txt": "coffee"})
    assert len(problems) == 1
    assert "watch limit" in problems[0]


@contextmanager
def running(*arguments):
    with subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def line_with(process, part):
    return next(line for line in process.stderr if part in line)


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
def test_index_watch(folder, tmp_path):
    with running("index", tmp_path / "idx", folder, "--watch", "--verbose") as process:
        line_with(process, "Watching 1 source")
        (folder / "second.txt").write_text("coffee")
        assert line_with(process, "Indexed") == "Indexed 1 document and removed 0; the index holds 2.\n"
        assert Index.open(tmp_path / "idx").search("coffee").ids == ["second.txt"]
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (130, "")
    assert "no file or folder" in eliteness("index", tmp_path / "other", "-", "--watch", input="tea", status=1).stderr


def test_a_served_folder_is_followed(folder):
    with running("serve", folder, "--port", 0) as process:
        url = next(word for word in line_with(process, "Serving").split() if word.startswith("http"))
        (folder / "second.txt").write_text("coffee")
        eventually(lambda: "second.txt" in httpx.get(f"{url}api/search?q=coffee", trust_env=False, timeout=60).text)
