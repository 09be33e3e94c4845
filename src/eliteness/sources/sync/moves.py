"""Recognising a source in a new place, so that its documents and their ids follow it.

To take another folder for a missing source would delete that source's documents. So where the evidence is weak, the two
stay apart, and the missing one is reported.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import PurePath

from msgspec import structs

from eliteness.documents import Fields, SourceFile
from eliteness.errors import InputError
from eliteness.indexing.writer import Writer, without_files
from eliteness.sources.discovery import paths
from eliteness.sources.discovery.scope import Request, selection_of
from eliteness.sources.discovery.walk import Selection, Walk
from eliteness.sources.reading import digest_of
from eliteness.storage.registry import FileEntry, Registry, SourceEntry

_FILES_SAMPLED = 32
# Unrelated projects have these in common, word for word.
_BOILERPLATE = re.compile(r"(.*/)?(licen[cs]e|copying|notice|code_of_conduct)[^/]*", re.IGNORECASE)


class MoveDetector:
    """Finds moved sources by their links, inodes or content, and changes their paths through a writer."""

    def __init__(self, writer: Writer, request: Request) -> None:
        self._writer, self._request = writer, request
        self._keys: Fields = writer.snapshot.settings.keys()
        self.followed: dict[str, str] = {}
        """The new path of each source that has moved, by its old one."""

    @property
    def _registry(self) -> Registry:
        """The writer's registry, which each move replaces."""
        return self._writer.snapshot.registry

    def follow(self, index_folder: str) -> None:
        """Find the sources that have moved, and record their new places."""
        old_folder, request = self._registry.index_path, self._request
        if not self._registry.layers:
            return
        if old_folder and index_folder and old_folder != index_folder:
            self._follow_index(old_folder, index_folder)
        registry = self._registry
        for root in request.roots(registry):
            for old, entry in registry.sources.under(root).items():
                if old not in request.named:
                    self._follow_links(old, entry)
        for new, typed in request.named.items():
            if not self._registry.sources.get(new) and os.path.exists(new):
                earlier = next((old for old in self._earlier_paths(new, typed) if old not in request.forgotten), None)
                if earlier:
                    self._move(earlier, new, paths.absolute_path(typed))

    def _follow_links(self, old: str, entry: SourceEntry) -> None:
        """Follow a source that was named through a link that now leads elsewhere, or was replaced by a link.

        A link inside another source is not followed out of it, since whoever filled that folder may have made it.
        """
        for path in dict.fromkeys((entry.typed_path, old)):
            if (new := paths.real_path(path)) != old and not paths.is_vacant(new):
                outer = next(filter(self._registry.sources.get, paths.ancestors(path)), None)
                if not outer or outer in paths.ancestors(new):
                    self._move(old, new, path)
                    return

    def _follow_index(self, old_folder: str, new_folder: str) -> None:
        """Follow the sources that moved with the index, as they do when a project is checked out elsewhere."""
        for old, entry in sorted(self._registry.sources.all().items()):
            with suppress(ValueError):  # On Windows, no relative path leads to another drive.
                new, typed_path = (
                    os.path.normpath(os.path.join(new_folder, os.path.relpath(path, old_folder)))
                    for path in (old, entry.typed_path)
                )
                new = paths.real_path(new)
                files = [paths.joined(new, paths.relative(path, old)) for path in self._registry.files.under(old)]
                if new != old and 2 * sum(map(os.path.isfile, files)) >= max(len(files), 1):
                    self._move(old, new, typed_path if paths.real_path(typed_path) == new else new)

    def _earlier_paths(self, new: str, typed: str) -> Iterator[str]:
        """Yield the known sources that a new one may have moved from, the surest first."""
        sources, is_folder = self._registry.sources, os.path.isdir(new)
        for old, entry in sources.with_key(paths.absolute_path(typed).casefold()):
            if paths.real_path(entry.typed_path) == new:
                yield old
        yield from (old for old, _ in sources.with_key(paths.inode_of(new) if is_folder else "") if _is_vacated(old))
        for old in self._with_same_content(new, is_folder):
            if not (known := sources.get(old)) or known.is_folder != is_folder or not _is_vacated(old):
                continue
            if not is_folder or self._is_copy(old, known, new):
                yield old

    def _with_same_content(self, new: str, is_folder: bool) -> Iterator[str]:
        """Yield, once each, the places where the index knows some of the files of a new source."""
        sample = islice(_files_in(new, selection_of(new, self._request.options)), _FILES_SAMPLED) if is_folder else [""]
        seen = set()
        for name in sample:
            for path, _ in self._registry.files.with_key(self._digest(new, name)):
                depth = name.count("/")
                old = str(PurePath(path).parents[depth]) if name and path.count(os.sep) > depth else path
                if old not in seen and paths.joined(old, name) == path:
                    seen.add(old)
                    yield old

    def _is_copy(self, old: str, entry: SourceEntry, new: str) -> bool:
        """Return whether two folders have most of their names in common, and half the new one's files are the same."""
        known = {paths.relative(path, old): file.digest for path, file in self._registry.files.under(old).items()}
        found = set(_files_in(new, selection_of(new, entry.options)))
        common = [name for name in known if os.path.isfile(paths.joined(new, name))]
        if 2 * len(common) <= max(len(known), len(found)):
            return False
        digests = {name: self._digest(new, name) for name in found & known.keys()}
        same = sum(known[name] == digest for name, digest in digests.items() if digest)
        return 2 * same >= len(found) - list(digests.values()).count("") > 0

    def _digest(self, root: str, name: str) -> str:
        """Return a file's hash, or "" if the file is empty, unreadable or too common to show where it came from."""
        path = paths.joined(root, name)
        with suppress(OSError, InputError):
            if (size := os.stat(path).st_size) and not _BOILERPLATE.fullmatch(name):
                return digest_of(SourceFile(path, name, path, size=size, is_source=True), self._keys)
        return ""

    def _move(self, old: str, new: str, typed_path: str) -> None:
        """Change a source's path, and its files' paths, in the registry and the segments."""
        registry = self._registry
        if old in self._request.forgotten or not (moved := registry.sources.get(old)):
            return

        def new_path(path: str) -> str:
            return paths.joined(new, paths.relative(path, old))

        old_sources, old_files = registry.sources.under(old), registry.files.under(old)
        sources: dict[str, SourceEntry | None] = dict.fromkeys(old_sources)
        for root, entry in old_sources.items():
            if (target := new_path(root)) in old_sources or not registry.sources.get(target):
                sources[target] = structs.replace(entry, typed_path=typed_path if root == old else target)
        # A file that the index already has in its new place, through another source, is not needed twice.
        targets = {path: new_path(path) for path in old_files}
        new_paths = {path: to for path, to in targets.items() if to in old_files or not registry.files.get(to)}
        files: dict[str, FileEntry | None] = dict.fromkeys(old_files)
        is_renamed = not moved.is_folder and os.path.basename(moved.typed_path) != os.path.basename(typed_path)
        files |= {target: FileEntry("") if is_renamed else old_files[path] for path, target in new_paths.items()}
        self._writer.set_leaves(without_files(self._writer.snapshot.leaves, old_files.keys() - new_paths.keys()))
        self._writer.move_files(new_paths)
        self._writer.set_registry(registry.updated(sources, files))
        self.followed[old] = new


def _is_vacated(path: str) -> bool:
    return paths.is_vacant(path) or paths.real_path(path) != path


def _files_in(folder: str, selection: Selection) -> Iterator[str]:
    return (paths.relative(path, folder) for path, _, reason in Walk(folder, selection) if not reason)
