"""Choosing the file names that ids are made from. A file keeps its first name for as long as an index has it."""

import os
from collections.abc import Container, Iterator
from itertools import count
from pathlib import Path

from eliteness.documents import SourceFile
from eliteness.sources.discovery import paths
from eliteness.storage.registry import Entries, FileEntry


class NameAllocator:
    """Names each new file by its path within its source. If that is taken, the folders above are added one by one."""

    def __init__(self, known: Entries[FileEntry], gone: Container[str], listed: Container[str], replace: bool) -> None:
        self._known, self._gone, self._listed, self._replace = known, gone, listed, replace
        self._allocated: set[str] = set()
        self.displaced: dict[str, str] = {}
        """Under `replace`, this maps each file that took the name of a file outside the call to that other file."""

    def new_name(self, file: SourceFile, root: str) -> str:
        name = next(name for name in _candidates(file, root) if self._claim(name, file))
        self._allocated.add(name)
        return name

    def _claim(self, name: str, file: SourceFile) -> bool:
        owners = [owner for owner, _ in self._known.with_key(name) if owner not in self._gone]
        if name in self._allocated or any(not self._replace or owner in self._listed for owner in owners):
            return False
        if owners:
            self.displaced[file.real_path] = owners[0]
        return True


def _candidates(file: SourceFile, root: str) -> Iterator[str]:
    path = file.real_path
    if root == path:  # A link's own name says more than that of its target.
        path = os.path.join(root := os.path.dirname(path), os.path.basename(file.path))
    yield paths.relative(path, root)
    yield from (paths.relative(path, folder) for folder in paths.ancestors(root))
    yield from (Path(path).as_posix() + "~" * length for length in count())
