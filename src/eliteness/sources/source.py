"""The documents of files, folders and standard input, as `read` returns them."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from eliteness._util import arguments
from eliteness._util.progress import progress_bar
from eliteness.documents import DEFAULT_FIELDS, STREAM, Fields, Record, SourceFile
from eliteness.errors import ArgumentError
from eliteness.sources.discovery import gitignore, paths
from eliteness.sources.discovery.listing import Listing
from eliteness.sources.discovery.scope import AUTOMATIC, Request, SourceSettings
from eliteness.sources.errors import wrap_io_errors
from eliteness.sources.formats.kinds import FORMATS
from eliteness.sources.io import decoding, inputs
from eliteness.sources.parallel import read_files
from eliteness.sources.report import Report
from eliteness.storage.registry import ReadOptions, Registry

SPLITS = ("passages", "lines", "files")


class Source:
    """The documents of some files and folders, as `read` returns them.

    Each iteration reads the files again, a batch at a time, and yields a dict for each document. Once the source has
    been given to an index, it has the files and the ids that it has in that index.

    Example:
        >>> source = read("examples", exclude="*.jsonl")
        >>> list(source.skipped.values())
        ['excluded']
    """

    def __init__(
        self,
        typed_paths: Iterable[str],
        options: ReadOptions = ReadOptions(),
        strict: bool = False,
        progress: bool = False,
        within: Iterable[str] = (),
    ) -> None:
        self.options, self.shows_progress = options, progress
        self.within = tuple(within)
        """The real paths to which a sync of an index's own sources keeps, if there are any."""
        self.named: dict[str, str] = {}
        """The files and folders as they were typed, by real path."""
        self._streams: list[str] = []
        for path in typed_paths:
            if inputs.is_stream(path):
                self._streams.append(path)
            else:
                self.named.setdefault(paths.real_path(path), path)
        self.report = Report(strict)
        self._listing: Listing | None = None

    @property
    def is_empty(self) -> bool:
        """Whether no file, folder or stream was named."""
        return not self.named and not self._streams

    @property
    def skipped(self) -> dict[str, str]:
        """The reason for each file, folder or part of a file that was skipped, by its path.

        Reading adds the files that turn out to be unreadable or to hold no text.
        """
        self._listed()
        return self.report.skipped

    @property
    def encodings(self) -> dict[str, str]:
        """The encoding that was guessed for each file that has been read and is not Unicode, by its path."""
        return self.report.encodings

    def streams(self, replace: bool = False) -> list[SourceFile]:
        """Return standard input and the pipes, which can be read only once and have no name to be known by."""
        options = SourceSettings(options=self.options, replace=replace).file_options()
        return [SourceFile(path, STREAM, STREAM, options, is_source=True, is_named=True) for path in self._streams]

    def list_for(self, registry: Registry, request: Request, index_folder: str = "") -> Listing:
        """List the files anew, with the names and the options that they have in an index."""
        self.report = Report(self.report.strict)
        self._listing = Listing(registry, request, self.report, index_folder)
        return self._listing

    def _listed(self) -> Listing:
        return self._listing or self.list_for(Registry(), Request(self.named, self.options))

    @property
    def files(self) -> list[SourceFile]:
        """The files and streams that will be read, in order."""
        return [*self._listed().files.values(), *self.streams()]

    def __iter__(self) -> Iterator[Record]:
        files, keys = self.files, Fields(DEFAULT_FIELDS)
        self.report.failed, self.report.passed_over = set(), set()
        with progress_bar(self.shows_progress, "Indexing", "B", sum(file.size for file in files) or None) as advance:
            for batch in read_files(files, keys, self.report, advance, arguments.thread_count(None), needs_text=False):
                yield from batch.each_with_id(keys)
        self._listed().require_documents()
        self.report.warn()

    def __getstate__(self) -> dict[str, object]:
        """Leave out the listing, which refers to an index. A copy lists the files again."""
        return vars(self) | {"_listing": None}


def read(
    *sources: str | os.PathLike[str],
    format: str | None = None,
    encoding: str | None = None,
    split: str | None = None,
    include: Iterable[str] | str | None = None,
    exclude: Iterable[str] | str | None = None,
    hidden: bool | None = None,
    strict: bool = False,
    progress: bool = False,
) -> Source:
    """Return the documents of files and folders, to iterate over or to give to `Index.add` or `Index.sync`.

    For a source that an index remembers, an option that is None keeps the value that it had there.

    Args:
        sources: Files, folders, or "-" for standard input.
        format: The format of all the files: "jsonl", "json", "csv", "tsv", "parquet", "excel", "text", "markdown",
            "code", "notebook", "html", "mail", "pdf", "word", "powerpoint", "opendocument", "rtf" or "epub". By
            default, or with "auto", it is detected from each file's name and content.
        encoding: The encoding of files that are not Unicode. By default, or with "auto", it is guessed.
        split: How prose is split: into "passages", which is the default, into "lines", or into whole "files".
        include: Patterns as in .gitignore. If there are any, only a folder's files that match one are read.
        exclude: Patterns for the files and subfolders to leave out.
        hidden: Whether to read a folder's files and subfolders whose names start with a dot.
        strict: Whether a folder's file that cannot be read is an error, and not a `SourceWarning`.
        progress: Whether to show a progress bar on standard error.

    Returns:
        A `Source`, which is an iterable of dicts, each with its id. Its `skipped` says what was skipped, and why.

    Raises:
        ArgumentError: An option has a value that cannot be used.
        InputError: A source does not exist. Reading raises it for a file that is named here and cannot be read.

    Example:
        >>> [document["id"] for document in read("examples", include="*.jsonl")][:2]
        ['flutter', 'divergence']
        >>> Index().add(read("examples"))
        10
    """
    if not sources:
        raise ArgumentError("read needs at least one file or folder")
    options = checked_options(
        format=format, encoding=encoding, split=split, include=include, exclude=exclude, hidden=hidden
    )
    typed_paths = [arguments.path_text("a source", source) for source in sources]
    for path in typed_paths:
        if path != arguments.STANDARD_INPUT:
            with wrap_io_errors(path):
                os.stat(path)
    return Source(typed_paths, options, arguments.boolean("strict", strict), progress)


def checked_options(**options: Any) -> ReadOptions:
    """Validate and normalize the options of `read` that an index remembers. Those that are None stay unset."""
    return ReadOptions(**{name: _CHECKS[name](name, value) for name, value in options.items() if value is not None})


def _checked_choice(name: str, value: object, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise ArgumentError(f"{name} must be one of {', '.join(choices)}, not {arguments.show(value)}")
    return value.lower()


def _checked_globs(name: str, globs: Iterable[str] | str) -> tuple[str, ...]:
    listed = arguments.strings(name, [globs] if isinstance(globs, str) else globs)
    patterns = tuple(pattern.replace(os.sep, "/") for pattern in listed if pattern)
    try:
        gitignore.compile_globs(patterns)
    except ValueError as error:
        raise ArgumentError(f"{name} takes patterns as in .gitignore, such as *.md or docs/**: {error}") from None
    return patterns


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "format": partial(_checked_choice, choices=(*FORMATS, AUTOMATIC)),
    "encoding": lambda _, value: value if value == AUTOMATIC else decoding.encoding_named(value),
    "split": partial(_checked_choice, choices=SPLITS),
    "include": _checked_globs,
    "exclude": _checked_globs,
    "hidden": arguments.boolean,
}
