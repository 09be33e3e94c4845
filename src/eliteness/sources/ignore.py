"""What git ignores. Git itself is asked, since every library that was compared with it differs on some rules."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from eliteness.sources import paths

# A repository's own settings must not make git run a program or reach another machine.
_SAFE_OPTIONS = ("-c", "core.fsmonitor=false", "--literal-pathspecs")
_SAFE_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}
# Git sets these for its hooks, where they name another repository's files.
_OF_ANOTHER_REPOSITORY = re.compile("GIT_(INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX|.*_PATHSPECS)")
_MOST_PATHS_NAMED = 100


def compile_globs(patterns: Iterable[str]) -> Any:
    """Return a `pathspec` matcher of patterns in the syntax of .gitignore. A bad one raises `ValueError`."""
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(patterns)
    except re.error as error:
        raise ValueError(error) from None


def repository_above(folder: str) -> str | None:
    """Return the top of the working tree that a folder is in."""
    return next((one for one in (folder, *paths.ancestors(folder)) if os.path.lexists(f"{one}{os.sep}.git")), None)


def ignored_in(folder: str, only: Collection[str] = ()) -> Callable[[str, bool], bool]:
    """Return a test of whether git ignores a path below a folder, given whether the path is a folder.

    If the repository ignores the folder itself, naming it overrules that, and only the rules inside it apply. The test
    does not reach into nested repositories. If `only` has paths, it is valid just for them and what is below them.
    """
    top, named = (
        repository_above(folder),
        [paths.relative(one, folder) for one in only if len(only) <= _MOST_PATHS_NAMED],
    )
    listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--", *named]
    output = None
    if top and (top == folder or _git(folder, f"{top}{os.sep}.git", top, ["check-ignore", "."]) is None):
        output = _git(folder, f"{top}{os.sep}.git", top, listing)
    elif top:
        top = None
    if output is None:
        with _empty_repository() as empty:
            output = _git(folder, empty, top or folder, listing)
    if output is None:
        return _PlainRules(top or folder).is_ignored
    ignored = {paths.joined(folder, name.rstrip("/")) for name in os.fsdecode(output).split("\0") if name}
    if paths.joined(folder, ".") in ignored:
        return lambda path, is_folder: True
    return lambda path, is_folder: path in ignored


def _git(folder: str, git_dir: str, work_tree: str, arguments: list[str]) -> bytes | None:
    """Return a command's output, or None if it fails or git is not installed."""
    if not (program := shutil.which("git", path=os.environ.get("PATH"))) or not os.path.isabs(program):
        return None  # A relative path would be a program in the folder that is being read.
    environment = {name: value for name, value in os.environ.items() if not _OF_ANOTHER_REPOSITORY.fullmatch(name)}
    options = _SAFE_OPTIONS if arguments[0] == "ls-files" else _SAFE_OPTIONS[:2]
    with suppress(OSError, subprocess.CalledProcessError):
        return subprocess.run(
            [program, f"--git-dir={git_dir}", f"--work-tree={work_tree}", *options, *arguments],
            cwd=folder,
            env=environment | _SAFE_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
        ).stdout
    return None


@contextmanager
def _empty_repository() -> Iterator[str]:
    """Git reads .gitignore files only for a repository, which a downloaded or copied tree lacks."""
    with ExitStack() as stack:
        folder = os.devnull  # Where nothing is writable, git fails, and the plain rules apply.
        with suppress(OSError):
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            Path(folder, "HEAD").write_text("ref: refs/heads/main\n")
            for name in "objects", "refs":
                Path(folder, name).mkdir()
        yield folder


class _PlainRules:
    """The .gitignore files alone, for a machine without git, so that what they exclude still stays out."""

    def __init__(self, top: str) -> None:
        self._top, self._by_folder = top, dict[str, list[Any]]()

    def _rules_in(self, folder: str) -> list[Any]:
        if folder not in self._by_folder:
            rules = self._by_folder[folder] = []
            for name in (".git/info/exclude", ".gitignore") if folder == self._top else (".gitignore",):
                file = Path(folder, name)
                for line in file.read_text("utf-8-sig", "surrogateescape").splitlines() if file.is_file() else ():
                    with suppress(ValueError):  # Git passes over a bad line too.
                        rules += compile_globs([line]).patterns
        return self._by_folder[folder]

    def is_ignored(self, path: str, is_folder: bool) -> bool:
        for folder in paths.ancestors(path):
            name = paths.relative(path, folder) + "/" * is_folder
            for rule in reversed(self._rules_in(folder)):
                # A rule that matches a folder above has had its say there.
                if (found := rule.match_file(name)) and found.match.end() >= len(name) - is_folder:
                    return bool(rule.include)
            if folder == self._top:
                break
        return False
