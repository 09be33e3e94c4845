"""Which of an index's sources one call is about, and the options that hold for each.

A source that was named inside an earlier one inherits the options that it does not set itself.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from eliteness.documents import FileOptions
from eliteness.sources.discovery import gitignore, paths
from eliteness.sources.discovery.walk import Globs, Selection
from eliteness.storage.registry import ReadOptions, Registry, SourceEntry

AUTOMATIC = "auto"
"""As a format or an encoding, this resets the one that the index remembers for a source."""


class Request(NamedTuple):
    """The arguments of one call to `add` or `sync`."""

    named: Mapping[str, str]
    """The paths that the call names, as they were typed, by real path."""
    options: ReadOptions = ReadOptions()
    replace: bool = False
    forgotten: frozenset[str] = frozenset()
    """The real paths of sources that are to be dropped."""
    is_for_all: bool = False
    """Whether the call is for every source that the index remembers."""
    within: tuple[str, ...] = ()
    """The real paths that have changed. Unlike named ones, they are read only if a source selects them."""

    def roots(self, registry: Registry) -> list[str]:
        """Return the paths at and below which the call may change anything."""
        return [*(registry.sources.all() if self.is_for_all else ()), *self.named, *self.forgotten, *self.within]


class SourceSettings(NamedTuple):
    """The options in effect for a source, including those that it inherits."""

    selection: Selection = Selection()
    options: ReadOptions = ReadOptions()
    replace: bool = False

    def file_options(self) -> FileOptions:
        options = self.options
        format, encoding = (None if name == AUTOMATIC else name for name in (options.format, options.encoding))
        return FileOptions(format, encoding, options.split or "passages", self.replace)


class Scope:
    """The remembered and the new sources that a request touches."""

    def __init__(self, registry: Registry, request: Request) -> None:
        self._request, self.roots = request, request.roots(registry)
        self.sources: dict[str, SourceEntry] = {}
        """The sources below or above the request's roots, in order, as they should now be remembered."""
        self.subpaths = defaultdict[str, list[str]](list)
        """For each source above the roots, the roots inside it. The rest of that source is not looked at."""
        remembered = registry.sources
        for root in self.roots:
            self.sources |= remembered.under(root)
        if request.is_for_all:
            self.sources = {root: self._with_options(root, entry) for root, entry in self.sources.items()}
        for order, root in enumerate(request.named, registry.next_order):
            self.sources[root] = self._with_options(root, self._named_entry(root, order))
        for root in self.roots:
            for folder in paths.ancestors(root):
                if (folder in self.subpaths or folder not in self.sources) and (outer := remembered.get(folder)):
                    self.subpaths[folder].append(root)
                    self.sources[folder] = outer
        for root in request.forgotten - request.named.keys():
            self.sources.pop(root, None)
        self.sources = dict(sorted(self.sources.items(), key=lambda item: item[1].order))

    def _named_entry(self, root: str, order: int) -> SourceEntry:
        typed_path = paths.absolute_path(self._request.named[root])
        entry = self.sources.get(root) or SourceEntry(order, False, typed_path)
        if os.path.exists(root):
            is_folder = os.path.isdir(root)
            entry = structs.replace(entry, is_folder=is_folder, inode=paths.inode_of(root) if is_folder else "")
        # A source that was ever named by its real path does not follow a link that is later turned elsewhere.
        return structs.replace(entry, typed_path=root if entry.typed_path == root else typed_path, replace=False)

    def _with_options(self, root: str, entry: SourceEntry) -> SourceEntry:
        """Return a source's entry with the request's options applied."""
        options = self._request.options
        if entry.is_folder:
            typed = self.display_path(root)
            include, exclude = _anchored(typed, options.include), _anchored(typed, options.exclude)
            options = structs.replace(options, include=include, exclude=exclude)
        else:
            options = structs.replace(options, include=None, exclude=None, hidden=None)
        replace = entry.replace or self._request.replace
        return structs.replace(entry, options=entry.options.updated(options), replace=replace)

    def display_path(self, root: str) -> str:
        """Return a source's path as the user knows it."""
        return self._request.named.get(root) or self.sources[root].typed_path

    def settings(self, root: str) -> SourceSettings:
        entry = self.sources[root]
        above = (folder for folder in paths.ancestors(root) if folder in self.sources)
        outer = next((folder for folder in above if self.sources[folder].order < entry.order), None)
        selection, options, replace = self.settings(outer) if outer else SourceSettings()
        if selection.excludes(root, entry.is_folder):  # Naming it overrules that.
            selection = selection._replace(exclude=None)
        replace = replace or entry.replace or self._request.replace
        return SourceSettings(selection_of(root, entry.options, selection), options.updated(entry.options), replace)


def selection_of(root: str, options: ReadOptions, inherited: Selection = Selection()) -> Selection:
    """Return a source's choice of files, which is the inherited one where its options are None."""
    return Selection(
        inherited.include if options.include is None else _globs(root, options.include),
        inherited.exclude if options.exclude is None else _globs(root, options.exclude),
        inherited.hidden if options.hidden is None else options.hidden,
        inherited.outermost or root,
    )


def _globs(root: str, patterns: tuple[str, ...]) -> Globs | None:
    return Globs(root, gitignore.compile_globs(patterns)) if patterns else None


def _anchored(source: str, patterns: Iterable[str] | None) -> tuple[str, ...] | None:
    """Return the patterns, and also /drafts for one such as notes/drafts, which starts as its source was typed."""
    if patterns is None:
        return None
    typed, result = Path(source).as_posix(), []
    for pattern in patterns:
        rests = {pattern.removeprefix(prefix) for prefix in ("./", f"{typed}/", f"./{typed}/")} - {pattern, ""}
        result += [pattern, *(f"/{rest}" for rest in sorted(rests))]
    return tuple(result)
