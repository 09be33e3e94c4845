"""Listing the files that some sources hold now, and the files of an index that have gone.

A file belongs to the index if any source selects it. The first such source names it, and the innermost one gives its
options. A file keeps its first name, which its ids are made from, for as long as an index has it.
"""

import os
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from msgspec import structs

from eliteness.documents import FileOptions, SourceFile
from eliteness.errors import InputError
from eliteness.sources.discovery import paths, secrets
from eliteness.sources.discovery.scope import Request, Scope
from eliteness.sources.discovery.walk import Walk
from eliteness.sources.errors import wrap_io_errors
from eliteness.sources.report import Report
from eliteness.storage.registry import Entries, FileEntry, Registry


def missing_reason(path: str) -> str:
    return f"it is missing or empty, so its documents are kept. If it is gone for good, use --forget {path}"


class Listing:
    """The result of walking the sources of a request, compared with what the registry knows of them."""

    def __init__(self, registry: Registry, request: Request, report: Report, index_folder: str = "") -> None:
        self._registry, self._request, self._report, self._index_folder = registry, request, report, index_folder
        self._scope = Scope(registry, request)
        self.sources = self._scope.sources
        self.deleted_sources: list[str] = []
        """The sources that have gone from inside another source."""
        self.known: dict[str, FileEntry] = {}
        """The index's entries for the part of the file system that the request is about."""
        for root in self._scope.roots:
            self.known |= registry.files.under(root)
        self.files: dict[str, SourceFile] = {}
        """The files that were found, by real path."""
        self._roots: dict[str, tuple[str, str]] = {}
        """For each file, the first source that selects it, and the innermost."""
        self._selected_by_folder: dict[str, FileOptions] = {}
        """For each source that is a file and that a folder selects anyway, that folder's options."""
        self._unreadable: set[str] = set()
        self._find_files()
        self.gone = {path for path in self.known.keys() - self.files.keys() if self._is_gone(path)}
        """The real paths of the known files whose documents should be deleted."""
        names = _NameAllocator(registry.files, self.gone, self.files, request.replace)
        for path, file in self.files.items():
            if not file.name:
                self.files[path] = file._replace(name=names.new_name(file, self._roots[path][0]))
        self.displaced = names.displaced

    def _find_files(self) -> None:
        absent = {root for root in self.sources if self._is_absent(root)}
        for root in self.sources:
            self._note_unmounted(root)
        for root, entry in list(self.sources.items()):
            if root in absent:
                self._note_absent(root, absent)
                continue
            with wrap_io_errors(display_path := self._scope.display_path(root)):
                if entry.is_folder:
                    self._add_folder(root, display_path)
                else:
                    self._add(root, root, display_path, self._scope.settings(root).file_options(), os.stat(root))
        for root in self._request.named.keys() & self.sources.keys():
            if self._is_part_of_a_folder(root):
                del self.sources[root]

    def _is_absent(self, root: str) -> bool:
        """Return whether a source is missing.

        An empty folder counts as missing, unless it is new or the hidden files that were read from it are there.
        """
        if not self._exists(root):
            return True
        had_files = self._registry.files.under(root) if paths.is_vacant(root) else {}
        return bool(had_files) and not any(map(os.path.lexists, had_files))

    def _exists(self, root: str) -> bool:
        """Return whether a source is still the file or the folder that it was, and not a link in its place."""
        is_same_kind = os.path.isdir(root) if self.sources[root].is_folder else os.path.isfile(root)
        return is_same_kind and os.path.realpath(root) == root

    def _note_absent(self, root: str, absent: set[str]) -> None:
        """Drop a missing source if an enclosing one is still there. Otherwise keep it, since it may come back."""
        above, display_path = [root, *paths.ancestors(root)], self._scope.display_path(root)
        is_inside = any(folder in self.sources and folder not in absent for folder in above)
        is_known = bool(self._registry.sources.get(root) or self._registry.files.under(root))
        if is_inside and is_known and self._unreadable.isdisjoint(above):
            if not self._exists(root):
                del self.sources[root]
                self.deleted_sources.append(root)
        elif root in self._request.named and not os.path.exists(root):
            raise InputError(f"cannot read {display_path}: No such file or directory")
        elif root in self._request.named:
            raise InputError(f"{display_path} holds no documents. It may not be mounted, so nothing was changed")
        else:
            reason = "it is missing or empty" if self._report.strict else missing_reason(display_path)
            self._note_unreadable(root, display_path, reason)

    def _note_unmounted(self, root: str) -> None:
        """Keep the documents below each of a source's mount points that has nothing mounted now."""
        for name in self.sources[root].mount_points:
            folder, selection = paths.joined(root, name), self._scope.settings(root).selection
            is_wanted = not selection.excludes(folder, True) and folder not in self._request.forgotten
            if is_wanted and paths.is_vacant(folder) and not os.path.ismount(folder):
                self._unreadable.add(folder)
                if name:  # A source itself is reported as absent.
                    reason = "it is not mounted, so its documents are kept"
                    self._note_unreadable(folder, paths.joined(self._scope.display_path(root), name), reason)

    def _note_unreadable(self, path: str, display_path: str, reason: str) -> None:
        if self._report.strict or path in self._request.named:
            raise InputError(f"cannot read {display_path}: {reason}")
        self._unreadable.add(path)
        self._report.skip_unreadable(display_path, reason)

    def _add_folder(self, root: str, display_root: str) -> None:
        settings, only = self._scope.settings(root), self._scope.subpaths.get(root, [])
        walk, options = Walk(root, settings.selection, only, self._index_folder), settings.file_options()
        start = len(os.path.join(root, ""))
        display_prefix = os.path.join(Path(display_root), "").removeprefix(f".{os.sep}")
        for path, status, reason in walk:
            display_path = display_prefix + path[start:] if path != root else display_root
            if status is None:
                self._note_unreadable(path, display_path, reason)
            elif not reason:
                self._add(root, path, display_path, options, status)
            elif path not in self.sources:
                self._report.skip(display_path, reason)
        entry = self.sources[root]
        kept = [name for name in entry.mount_points if only or paths.joined(root, name) in self._unreadable]
        mount_points = {*kept, *(paths.relative(folder, root) for folder in walk.mount_points)}
        self.sources[root] = structs.replace(entry, mount_points=tuple(sorted(mount_points)))

    def _add(self, root: str, path: str, display_path: str, options: FileOptions, status: os.stat_result) -> None:
        first, innermost = self._roots.get(path) or (root, root)
        if len(root) >= len(innermost):
            entry, innermost = self.known.get(path), root
            self.files[path] = SourceFile(
                display_path,
                entry.name if entry else "",
                path,
                options,
                status.st_size,
                paths.stamp_of(status),
                is_source=root == path,
                is_named=path in self._request.named,
                is_known=entry is not None,
            )
        self._roots[path] = first, innermost
        if root != path and path in self.sources:
            self._selected_by_folder[path] = options

    def _is_part_of_a_folder(self, path: str) -> bool:
        """Return whether a named file is read in the same way through its folder, and so need not become a source."""
        if self._registry.sources.get(path) or path not in self._selected_by_folder:
            return False
        with suppress(OSError, InputError), open(path, "rb") as file:
            secrets.refuse_private_key(path, file.read(secrets.MAX_KEY_FILE_BYTES + 1))
            return self._selected_by_folder[path].key() == self.files[path].options.key()
        return False

    def _is_gone(self, path: str) -> bool:
        if not self.known[path].has_source and os.path.isfile(path):
            return False
        return not self._unreadable or self._unreadable.isdisjoint((path, *paths.ancestors(path)))

    def require_documents(self) -> None:
        """Refuse a new folder that has given nothing, since naming it was probably a mistake."""
        folders = {root for root in self._request.named if root in self.sources and self.sources[root].is_folder}
        if not folders:
            return
        useful = (path for path, file in self.files.items() if file.is_known or not self._report.gave_nothing(file))
        filled = set(map(os.path.dirname, useful))
        filled.update(*map(paths.ancestors, list(filled)))
        for root in sorted(folders - filled):
            if not any(map(self._registry.sources.get, (root, *paths.ancestors(root)))):
                display_path, skipped = self._request.named[root], reversed(self._report.skipped.items())
                reasons = (f"; {path}: {reason}" for path, reason in skipped if Path(path).is_relative_to(display_path))
                raise InputError(f"{display_path} is not an index, and holds no documents{next(reasons, '')}")


class _NameAllocator:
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
