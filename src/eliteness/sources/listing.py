"""Which files some sources hold, with the options and the name of each.

A file belongs to the index if any source selects it. The first such source names it, and the innermost one gives its
options. A source that was named inside an earlier one takes from that one the options that it does not give itself.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace as changed

from eliteness.documents import FileOptions, SourceFile
from eliteness.errors import InputError
from eliteness.sources import paths, secrets
from eliteness.sources.folders import Globs, Selection, Walk
from eliteness.sources.ignore import compile_globs
from eliteness.sources.inputs import cannot_read
from eliteness.sources.report import Report
from eliteness.storage.registry import FileEntry, ReadOptions, Registry, SourceEntry

AUTOMATIC = "auto"
"""The format or encoding that takes back one which a source was given earlier."""


class Request(NamedTuple):
    """What one call asks for."""

    named: Mapping[str, str]
    """The paths that it names, as they were typed, by real path."""
    options: ReadOptions = ReadOptions()
    replace: bool = False
    forgotten: frozenset[str] = frozenset()
    """The real paths of sources that are to be dropped."""
    is_for_all: bool = False
    """Whether it is for every source that the index remembers."""


def absolute_path(typed: str) -> str:
    """Return a path that leads to the same place from any folder, through the same links where it can."""
    absolute = os.path.abspath(typed)
    return (
        absolute if ".." not in typed or paths.real_path(absolute) == paths.real_path(typed) else paths.real_path(typed)
    )


def missing_reason(path: str) -> str:
    return f"it is missing or empty, so its documents are kept. If it is gone for good, use --forget {path}"


class Listing:
    def __init__(self, registry: Registry, request: Request, report: Report, index_folder: str = "") -> None:
        self._registry, self._request, self._report, self._index_folder = registry, request, report, index_folder
        self._known_files = registry.files
        self._scope = [*(registry.sources.all() if request.is_for_all else ()), *request.named, *request.forgotten]
        self.known: dict[str, FileEntry] = {}
        """The entries of the files in the part of the file system that the request is about."""
        for root in self._scope:
            self.known |= self._known_files.under(root)
        self.sources: dict[str, SourceEntry] = {}
        """The sources that hold or lie in that part, as they should now be remembered."""
        self.deleted_sources: list[str] = []
        """Those that have gone from inside another source."""
        self.files: dict[str, SourceFile] = {}
        self._roots: dict[str, tuple[str, str]] = {}
        """For each file, the first source that selects it, and the innermost."""
        self._selected_by_folder: dict[str, FileOptions] = {}
        """Of the sources that are files, those that a folder selects anyway, with its options."""
        self._unreadable: set[str] = set()
        self._find_files()
        self.gone = {path for path in self.known.keys() - self.files.keys() if self._is_gone(path)}
        self.displaced: dict[str, str] = {}
        """Under `replace`, for each file that takes the name of another, that other file."""
        self._name_files()

    def _find_files(self) -> None:
        in_part = self._gather_sources()
        absent = {root for root in self.sources if self._is_absent(root)}
        for root in self.sources:
            self._note_unmounted(root)
        for root, entry in list(self.sources.items()):
            if root in absent:
                self._note_absent(root, absent)
            elif entry.is_folder:
                self._add_folder(root, in_part.get(root, []))
            else:
                self._add_file(root)
        for root in self._request.named.keys() & self.sources.keys():
            if self._is_part_of_a_folder(root):
                del self.sources[root]

    def _gather_sources(self) -> dict[str, list[str]]:
        """Set `sources`, and return the paths to look at in those of them that are asked for only in part."""
        request, remembered, sources = self._request, self._registry.sources, dict[str, SourceEntry]()
        for root in self._scope:
            sources |= remembered.under(root)
        if request.is_for_all:
            sources = {root: self._with_options(root, entry) for root, entry in sources.items()}
        for order, (root, typed) in enumerate(request.named.items(), self._registry.next_order):
            absolute = absolute_path(typed)
            entry = sources.get(root) or SourceEntry(order, False, absolute)
            if os.path.exists(root):
                is_folder = os.path.isdir(root)
                entry = changed(entry, is_folder=is_folder, inode=paths.inode_of(root) if is_folder else "")
            # A source that was ever named by its real path does not follow a link that is later turned elsewhere.
            typed_path = root if entry.typed_path == root else absolute
            sources[root] = self._with_options(root, changed(entry, typed_path=typed_path, replace=False))
        in_part = defaultdict(list)
        for path in self._scope:
            for folder in paths.ancestors(path):
                if (folder in in_part or folder not in sources) and (outer := remembered.get(folder)):
                    in_part[folder].append(path)
                    sources[folder] = outer
        kept = (item for item in sources.items() if item[0] in request.named or item[0] not in request.forgotten)
        self.sources = dict(sorted(kept, key=lambda item: item[1].order))
        return in_part

    def _with_options(self, root: str, entry: SourceEntry) -> SourceEntry:
        options = self._request.options
        if entry.is_folder:
            within = partial(_within_source, self._shown(root))
            options = changed(options, include=within(options.include), exclude=within(options.exclude))
        else:
            options = changed(options, include=None, exclude=None, hidden=None)
        return changed(entry, options=entry.options.updated(options), replace=entry.replace or self._request.replace)

    def _shown(self, root: str) -> str:
        entry = self.sources.get(root)
        return self._request.named.get(root) or (entry.typed_path if entry else root)

    def _is_absent(self, root: str) -> bool:
        """An empty folder is absent too, unless it is new or the hidden files that were read from it are there."""
        if not paths.is_vacant(root):
            return os.path.isdir(root) != self.sources[root].is_folder
        had_files = self._known_files.under(root)
        return not os.path.exists(root) or (bool(had_files) and not any(map(os.path.lexists, had_files)))

    def _note_absent(self, root: str, absent: set[str]) -> None:
        """What has gone from inside a folder that is there has been deleted. Anything else may come back."""
        above = [root, *paths.ancestors(root)]
        is_deleted = self._unreadable.isdisjoint(above) and any(
            one in self.sources and one not in absent for one in above
        )
        is_known = bool(self._registry.sources.get(root) or self._known_files.under(root))
        if is_deleted and is_known:
            if not os.path.exists(root) or os.path.isdir(root) != self.sources[root].is_folder:
                del self.sources[root]
                self.deleted_sources.append(root)
        elif root in self._request.named and not os.path.exists(root):
            raise InputError(f"cannot read {self._shown(root)}: No such file or directory")
        elif root in self._request.named:
            raise InputError(f"{self._shown(root)} holds no documents. It may not be mounted, so nothing was changed")
        else:
            self._note_unreadable(root, self._shown(root), missing_reason(self._shown(root)))

    def _note_unmounted(self, root: str) -> None:
        for name in self.sources[root].mount_points:
            folder = paths.joined(root, name)
            is_wanted = not self._settings(root)[0].excludes(folder, True) and folder not in self._request.forgotten
            if is_wanted and paths.is_vacant(folder) and not os.path.ismount(folder):
                self._unreadable.add(folder)
                if name:  # A source itself is reported as absent.
                    reason = "it is not mounted, so its documents are kept"
                    self._note_unreadable(folder, paths.joined(self._shown(root), name), reason)

    def _note_unreadable(self, path: str, shown: str, reason: str) -> None:
        if self._report.strict or path in self._request.named:
            raise InputError(f"cannot read {shown}: {reason}")
        self._unreadable.add(path)
        self._report.skip_unreadable(shown, reason)

    def _settings(self, root: str) -> tuple[Selection, ReadOptions, bool]:
        """Return which files a source selects, how they are read, and whether they may replace others' documents."""
        entry, (selection, options, replace) = self.sources[root], (Selection(), ReadOptions(), False)
        for folder in paths.ancestors(root):
            if (outer := self.sources.get(folder)) and outer.order < entry.order:
                selection, options, replace = self._settings(folder)
                break
        if selection.excludes(root, entry.is_folder):  # Naming it overrules that.
            selection = selection._replace(exclude=None)
        replace = replace or entry.replace or self._request.replace
        return selection_of(root, entry.options, selection), options.updated(entry.options), replace

    def _add_folder(self, root: str, only: list[str]) -> None:
        selection, options, replace = self._settings(root)
        walk, how = Walk(root, selection, only, self._index_folder), file_options(options, replace)
        real_prefix, shown_prefix = os.path.join(root, ""), os.path.join(str(Path(self._shown(root))), "")
        shown_prefix = shown_prefix.removeprefix(f".{os.sep}")
        for path, status, reason in walk:
            shown = shown_prefix + path[len(real_prefix) :] if path != root else self._shown(root)
            if status is None:
                self._note_unreadable(path, shown, reason)
            elif not reason:
                self._add(root, path, shown, how, status)
            elif path not in self.sources:
                self._report.skip(shown, reason)
        entry = self.sources[root]
        kept = [name for name in entry.mount_points if only or paths.joined(root, name) in self._unreadable]
        mount_points = {*kept, *(paths.relative(folder, root) for folder in walk.mount_points)}
        self.sources[root] = changed(entry, mount_points=tuple(sorted(mount_points)))

    def _add_file(self, root: str) -> None:
        _, options, replace = self._settings(root)
        try:
            status = os.stat(root)
        except OSError as error:
            raise cannot_read(self._shown(root), error) from error
        self._add(root, root, self._shown(root), file_options(options, replace), status)

    def _add(self, root: str, path: str, shown: str, options: FileOptions, status: os.stat_result) -> None:
        first, innermost = self._roots.get(path) or (root, root)
        if len(root) >= len(innermost):
            entry, innermost = self.known.get(path), root
            self.files[path] = SourceFile(
                shown, entry.name if entry else "", path, options, status.st_size, paths.stamp_of(status),
                root == path, path in self._request.named, entry is not None,
            )  # fmt: skip
        self._roots[path] = first, innermost
        if root != path and path in self.sources:
            self._selected_by_folder[path] = options

    def _is_part_of_a_folder(self, path: str) -> bool:
        """A file that is named only to bring it up to date does not become a source of its own."""
        if self._registry.sources.get(path) or path not in self._selected_by_folder:
            return False
        with suppress(OSError, InputError), open(path, "rb") as file:
            secrets.refuse_private_key(path, file.read(secrets.MOST_KEY_FILE_BYTES + 1))
            return self._selected_by_folder[path].key() == self.files[path].options.key()
        return False

    def _is_gone(self, path: str) -> bool:
        if not self.known[path].has_source and os.path.isfile(path):
            return False
        return not self._unreadable or self._unreadable.isdisjoint((path, *paths.ancestors(path)))

    def _name_files(self) -> None:
        """Name each new file by its path within its source. If that is taken, add the folders above, one by one."""
        taken = set()
        for path, file in self.files.items():
            if file.name:
                continue
            for name in self._candidate_names(path):
                holders = [holder for holder, _ in self._known_files.having(name) if holder not in self.gone]
                if name not in taken and self._request.replace and holders and self.files.keys().isdisjoint(holders):
                    self.displaced[path], holders = holders[0], []
                if name not in taken and not holders:
                    break
            taken.add(name)
            self.files[path] = file._replace(name=name)

    def _candidate_names(self, path: str) -> Iterator[str]:
        root = self._roots[path][0]
        if root == path:  # A link's own name says more than that of its target.
            path = os.path.join(root := os.path.dirname(path), os.path.basename(self.files[path].path))
        yield paths.relative(path, root)
        yield from (paths.relative(path, folder) for folder in paths.ancestors(root))
        yield from (f"{Path(path).as_posix()}{'~' * length}" for length in count())

    def require_documents(self) -> None:
        """Refuse a new folder that has given nothing, which is more likely a mistake than meant."""
        for root, shown in self._request.named.items():
            entry = self.sources.get(root)
            if entry and entry.is_folder and not any(map(self._registry.sources.get, (root, *paths.ancestors(root)))):
                own = (file for path, file in self.files.items() if path.startswith(os.path.join(root, "")))
                if not any(file.is_known or not self._report.gave_nothing(file) for file in own):
                    skipped = reversed(self._report.skipped.items())
                    reasons = (f"; {path}: {why}" for path, why in skipped if Path(path).is_relative_to(shown))
                    raise InputError(f"{shown} is not an index, and holds no documents{next(reasons, '')}")


def file_options(options: ReadOptions, replace: bool) -> FileOptions:
    format, encoding = (None if name == AUTOMATIC else name for name in (options.format, options.encoding))
    return FileOptions(format, encoding, options.split or "passages", replace)


def selection_of(root: str, options: ReadOptions, inherited: Selection = Selection()) -> Selection:  # noqa: B008
    return Selection(
        inherited.include if options.include is None else _globs(root, options.include),
        inherited.exclude if options.exclude is None else _globs(root, options.exclude),
        inherited.hidden if options.hidden is None else options.hidden,
    )


def _globs(root: str, patterns: tuple[str, ...]) -> Globs | None:
    return Globs(root, compile_globs(patterns)) if patterns else None


def _within_source(source: str, patterns: Iterable[str] | None) -> tuple[str, ...] | None:
    """A pattern that starts as its source was typed, such as notes/drafts for notes, also means that path."""
    if patterns is None:
        return None
    prefixes, result = {"./", f"{Path(source).as_posix()}/", f"./{Path(source).as_posix()}/"}, []
    for pattern in patterns:
        result += [
            pattern,
            *(f"/{pattern[len(one) :]}" for one in sorted(prefixes) if pattern.startswith(one) and pattern != one),
        ]
    return tuple(result)
