"""Finding what git ignores.

Git itself is asked, since every library that was compared with it differs on some rules.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from eliteness.sources.discovery import paths

# A repository's own settings must not make git run a program or reach another machine.
_SAFE_OPTIONS = ("-c", "core.fsmonitor=false")
_SAFE_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}
# Git sets these for its hooks, where they name another repository's files.
_OF_ANOTHER_REPOSITORY = re.compile("GIT_(INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX|.*_PATHSPECS)")
_MAX_PATHSPECS = 100


def compile_globs(patterns: Iterable[str]) -> Any:
    """Return a `pathspec` matcher of patterns in the syntax of .gitignore. A bad one raises `ValueError`."""
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(patterns)
    except re.error as error:
        raise ValueError(error) from None


def top_of_rules(folder: str, outermost: str) -> str | None:
    """Return the top of a folder's repository or else, up to `outermost`, the highest folder with a .gitignore."""
    folders = [folder, *paths.ancestors(folder)]
    repositories = (path for path in folders if os.path.lexists(os.path.join(path, ".git")))
    inside = (path for path in reversed(folders) if len(path) >= len(outermost))
    with_rules = (path for path in inside if os.path.lexists(os.path.join(path, ".gitignore")))
    return next(chain(repositories, with_rules), None)


def ignored_in(folder: str, top: str, only: Collection[str] = ()) -> Callable[[str, bool], bool]:
    """Return a test of whether git ignores a path below a folder, given whether the path is a folder.

    If the repository ignores the folder itself, naming it overrules that, and only the rules inside it apply. The test
    does not reach into nested repositories. If `only` has paths, it is valid just for them and what is below them.
    """
    pathspecs = [paths.relative(path, folder) for path in only] if len(only) <= _MAX_PATHSPECS else []
    git_dir = os.path.join(top, ".git")
    ignored = _ask_git(git_dir, top, folder, pathspecs) if os.path.lexists(git_dir) else None
    if ignored is None:
        with _empty_repository() as empty:
            ignored = _ask_git(empty, top, folder, pathspecs)
    if ignored is None:
        rules = _FallbackRules(top)
        return (_FallbackRules(folder) if rules.ignores_folder(folder) else rules).is_ignored
    is_all_ignored = os.path.join(folder, ".") in ignored
    return lambda path, is_folder: is_all_ignored or path in ignored


def _ask_git(git_dir: str, top: str, folder: str, pathspecs: list[str]) -> set[str] | None:
    """Return the ignored paths below a folder, or None if git is not installed or cannot use the repository."""
    if top != folder and _git(top, git_dir, top, "check-ignore", f"./{paths.relative(folder, top)}"):
        with _empty_repository() as empty:
            return _ask_git(empty, folder, folder, pathspecs)
    listing = "--literal-pathspecs", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    if (output := _git(folder, git_dir, top, *listing, "--", *pathspecs)) is None:
        return None
    return {paths.joined(folder, name.rstrip("/")) for name in os.fsdecode(output).split("\0") if name}


def _git(folder: str, git_dir: str, work_tree: str, *arguments: str) -> bytes | None:
    """Return a command's output, or None if it fails or git is not installed."""
    if not (program := shutil.which("git")) or not os.path.isabs(program):
        return None  # A relative path would be a program in the folder that is being read.
    environment = {name: value for name, value in os.environ.items() if not _OF_ANOTHER_REPOSITORY.fullmatch(name)}
    with suppress(OSError, subprocess.CalledProcessError):
        return subprocess.run(
            [program, f"--git-dir={git_dir}", f"--work-tree={work_tree}", *_SAFE_OPTIONS, *arguments],
            cwd=folder,
            env=environment | _SAFE_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
        ).stdout
    return None


@contextmanager
def _empty_repository() -> Iterator[str]:
    """Make a temporary git directory. Git reads .gitignore files only in a repository, which a copied tree lacks."""
    with ExitStack() as stack:
        folder = os.devnull  # Where nothing is writable, git fails, and the fallback rules apply.
        with suppress(OSError):
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            Path(folder, "HEAD").write_text("ref: refs/heads/main\n")
            for name in "objects", "refs":
                Path(folder, name).mkdir()
        yield folder


class _FallbackRules:
    """Applies the .gitignore files on a machine without git, so that what they exclude still stays out."""

    def __init__(self, top: str) -> None:
        self._top, self._rules_in = top, cache(self._read_rules)

    def _read_rules(self, folder: str) -> list[Any]:
        rules = []
        for name in (".git/info/exclude", ".gitignore") if folder == self._top else (".gitignore",):
            with suppress(OSError):
                for line in Path(folder, name).read_text("utf-8-sig", "surrogateescape").splitlines():
                    with suppress(ValueError):  # Git skips a bad line too.
                        rules += compile_globs([line]).patterns
        return rules

    def ignores_folder(self, folder: str) -> bool:
        below_top = (path for path in (folder, *paths.ancestors(folder)) if len(path) > len(self._top))
        return any(self.is_ignored(path, True) for path in below_top)

    def is_ignored(self, path: str, is_folder: bool) -> bool:
        for folder in paths.ancestors(path):
            for rule in reversed(self._rules_in(folder)):
                # A rule without a slash is about the last name alone. pathspec would match the folders above it too.
                name = paths.relative(path, folder) if "/" in rule.pattern.rstrip("/") else os.path.basename(path)
                if rule.match_file(name + "/" * (is_folder and rule.pattern.endswith("/"))):
                    return bool(rule.include)
            if folder == self._top:
                break
        return False
