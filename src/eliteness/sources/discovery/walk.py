"""Walking a folder for its files, and skipping those that its owner would not want searched."""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from eliteness.errors import InputError
from eliteness.sources.discovery import gitignore, paths, secrets
from eliteness.sources.formats.kinds import REASON_BY_SUFFIX
from eliteness.storage.manifest import is_manifest

NOT_DOCUMENTS = "not the collection's documents"
_BEIR_CORPUS, _BEIR_QUERIES = ("corpus.jsonl", "corpus.jsonl.gz"), ("queries.jsonl", "queries.jsonl.gz")
VERSION_CONTROL = (".git", ".hg", ".svn")
_REASONS_BY_NAME = {
    secrets.REASON: secrets.SECRET_NAME,
    "a lock file of Office": re.compile(r"~\$.*|\.~lock\..*"),
    NOT_DOCUMENTS: re.compile(r".*\.(?:qry|que|rel|qrels)|[^.]*qrels?|qrels?\.(?!py|md).*", re.IGNORECASE),
}


class Globs(NamedTuple):
    """Compiled patterns in the syntax of .gitignore."""

    root: str
    """The folder that the patterns are relative to."""
    matcher: Any

    def match(self, path: str, is_folder: bool = False) -> bool:
        return bool(self.matcher.match_file(paths.relative(path, self.root) + "/" * is_folder))


class Selection(NamedTuple):
    """The user's choice of a folder's files."""

    include: Globs | None = None
    exclude: Globs | None = None
    hidden: bool = False
    outermost: str = ""
    """The outermost enclosing source. Outside a repository, .gitignore files apply from there down."""

    def excludes(self, path: str, is_folder: bool) -> bool:
        return bool(self.exclude and self.exclude.match(path, is_folder))


class WalkEntry(NamedTuple):
    """A file to read, or else a file or folder with the reason to skip it."""

    path: str
    status: os.stat_result | None
    """This is None if the path cannot be examined, or is a folder that cannot be listed."""
    reason: str = ""


class Walk:
    """Iterates over the files of a folder, in order of name.

    With `only`, the walk keeps to those paths and what is below them, and lists no folder above them. `index_folder` is
    never entered, even before it holds a commit.
    """

    def __init__(self, root: str, selection: Selection, only: Collection[str] = (), index_folder: str = "") -> None:
        self._root, self._selection, self._only, self._index_folder = root, selection, only, index_folder
        self._is_beir = all(
            any(os.path.lexists(paths.joined(root, name)) for name in names) for names in (_BEIR_CORPUS, _BEIR_QUERIES)
        )
        self._leads_to = _names_leading_to(only, root)
        self.mount_points: list[str] = []
        """The mount points that the walk has entered so far."""

    def __iter__(self) -> Iterator[WalkEntry]:
        top = gitignore.top_of_rules(self._root, self._selection.outermost or self._root)
        is_ignored = gitignore.ignored_in(self._root, top, self._only) if top else None
        self.mount_points = [self._root] * os.path.ismount(self._root)
        pending = [self._entries(self._root, os.stat(self._root).st_dev, is_ignored)]
        while pending:  # Folders can be nested more deeply than Python lets calls recurse.
            for entry in pending[-1]:
                if not isinstance(entry, WalkEntry):
                    pending.append(entry)
                    break
                yield entry
            else:
                pending.pop()

    def _entries(self, folder: str, device: int, is_ignored: Callable[[str, bool], bool] | None) -> Iterator[Any]:
        """Yield the entries of one folder. A subfolder to enter is yielded as an iterator of its entries."""
        prefix = os.path.join(folder, "")
        try:
            names = sorted(self._leads_to.get(folder) or os.listdir(folder))
        except OSError as error:
            yield WalkEntry(folder, None, error.strerror or str(error))
            return
        if folder == self._index_folder or _is_index(folder, names):
            if folder == self._root:
                raise InputError(f"{folder} is an index, not a source")
            yield WalkEntry(folder, os.stat(folder), "an index")
            return
        # A nested repository has only its own rules. Outside any repository, they start at the first .gitignore.
        markers = (".git",) if is_ignored else (".git", ".gitignore")
        if folder != self._root and any(os.path.lexists(prefix + marker) for marker in markers):
            is_ignored = gitignore.ignored_in(folder, folder)
        for name in names:
            try:
                status = os.lstat(path := prefix + name)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                yield WalkEntry(path, None, error.strerror or str(error))
                continue
            is_folder = stat.S_ISDIR(status.st_mode)
            reason = self._reason_to_skip(name, path, status)
            if not reason and is_ignored and is_ignored(path, is_folder):
                reason = "ignored by git"
            if reason or not is_folder:
                yield WalkEntry(path, status, reason)
                continue
            if status.st_dev != device:
                self.mount_points.append(path)
            yield self._entries(path, status.st_dev, is_ignored)

    def _reason_to_skip(self, name: str, path: str, status: os.stat_result) -> str:
        is_file, (include, exclude, hidden, _) = stat.S_ISREG(status.st_mode), self._selection
        if name[0] == "." and (not hidden or name in VERSION_CONTROL):
            return "hidden"
        if not is_file and paths.is_link(status):
            # What lies inside the folder is read under its own name, and what lies outside is not part of the source.
            return "a link"
        if not is_file and not stat.S_ISDIR(status.st_mode):
            return "not a file"
        if exclude and exclude.match(path, not is_file):
            return "excluded"
        if include and is_file and not include.match(path):
            return "not included"
        if self._is_beir and name not in _BEIR_CORPUS:
            return NOT_DOCUMENTS
        if is_file and (kind := REASON_BY_SUFFIX.get(name[name.rfind(".") :].lower())):
            return kind
        for reason, pattern in _REASONS_BY_NAME.items():
            if pattern.fullmatch(name):
                return reason
        return ""


def _names_leading_to(only: Iterable[str], root: str) -> dict[str, set[str]]:
    """Return, for each folder that is above one of the paths and not below another, the names that lead to them."""
    wanted, names = set(only), defaultdict[str, set[str]](set)
    for path in wanted:
        above = [folder for folder in paths.ancestors(path) if len(folder) >= len(root)]
        if wanted.isdisjoint(above):
            for folder, child in zip(above, [path, *above], strict=False):
                names[folder].add(os.path.basename(child))
    return names


def _is_index(folder: str, names: list[str]) -> bool:
    with suppress(OSError):
        return any(is_manifest(Path(folder, name)) for name in names if name.startswith("manifest-"))
    return False
