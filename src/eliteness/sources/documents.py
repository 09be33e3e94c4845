"""The documents of files, folders and standard input."""

import os
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import chain
from pathlib import Path

from eliteness.arguments import path_text
from eliteness.documents import STREAM, TEXT_KEYS, Fields, Record, Records, SourceFile, located
from eliteness.errors import ArgumentError, InputError
from eliteness.progress import progress_bar
from eliteness.sources import passages
from eliteness.sources.decoding import Text, encoding_named
from eliteness.sources.folders import walk
from eliteness.sources.formats import FORMATS, PROSE, Opened, one_of
from eliteness.sources.inputs import STANDARD_INPUT, Input, NotReadError, is_stream, naming_failures
from eliteness.sources.json_rows import read_lines
from eliteness.sources.pieces import Piece, within
from eliteness.sources.rows import Rows, in_runs

SPLITS = ("passages", "lines", "files")


class Source:
    """The documents of some files. They are read anew, a few at a time, on each iteration."""

    def __init__(self, paths: list[str], format: str | None, encoding: str | None, split: str, progress: bool) -> None:
        self.options = self._format, self._encoding, self._split = format, encoding, split
        self.shows_progress = progress
        self._files: dict[str, SourceFile] = {}
        self._named: set[str] = set()
        self._folders: dict[str, str] = {}
        self.roots: set[str] = set()
        self.skipped: dict[str, str] = {}
        """What was passed over, and why. Reading adds those that turn out to hold no documents."""
        self.absolute_skipped: dict[str, str] = {}
        for path in paths:
            with naming_failures(path):
                self._include(path)

    def _include(self, given: str) -> None:
        source = Path(given)
        if given != STANDARD_INPUT:
            source.stat()
        if is_stream(given):
            self._files[given] = SourceFile(given, STREAM, STREAM, STREAM)
            self._named.add(STREAM)
            return
        self.roots.add(root := str(source.resolve()))
        if not source.is_dir():
            self._files.setdefault(root, SourceFile(given, source.name, root, root))
            self._named.add(root)
            return
        self._folders[root], has_files = given, False
        for path, reason in walk(source):
            name = path.relative_to(source).as_posix()
            identity = str(Path(root, name))
            if reason:
                self.skipped[str(path)] = self.absolute_skipped[identity] = reason
            else:
                self._files.setdefault(identity, SourceFile(str(path), name, identity, root))
                has_files = True
        if not has_files:
            raise self._nothing_in(given)

    def _nothing_in(self, folder: str) -> InputError:
        reasons = (
            f"; {path}: {why}" for path, why in reversed(self.skipped.items()) if Path(path).is_relative_to(folder)
        )
        return InputError(f"{folder} is not an index, and holds no documents{next(reasons, '')}")

    @property
    def files(self) -> list[SourceFile]:
        return list(self._files.values())

    def __iter__(self) -> Iterator[Record]:
        return chain.from_iterable(run.each() for run in self.runs(Fields(TEXT_KEYS), checked=False))

    def size_of(self, files: Iterable[SourceFile]) -> int:
        with naming_failures("a source"):
            return sum(Path(file.identity).stat().st_size for file in files if file.identity != STREAM)

    def only(self, some: list[Piece]) -> "Source":
        """For another process to read them."""
        source = Source([], *self.options, progress=False)
        source._named = self._named.intersection(piece.file.identity for piece in some)
        return source

    def runs(
        self, keys: Fields, some: list[Piece] | None = None, required: Container[str] = (), checked: bool = True
    ) -> Iterator[Records]:
        """A file that was found in a folder is skipped if it is not for us, unless it is `required`."""
        some = list(map(Piece, self.files)) if some is None else some
        size = self.size_of(piece.file for piece in some)
        with progress_bar(self.shows_progress, "Indexing", "B", size or None) as advance:
            for piece in some:
                try:
                    yield from self._read(piece, keys, checked, advance)
                except NotReadError as error:
                    if piece.file.identity in self._named or piece.file.identity in required:
                        raise
                    self.skipped[piece.file.path] = error.reason
        self.require_documents()

    def require_documents(self) -> None:
        for root in self._folders.keys() - {file.root for file in self.files if file.path not in self.skipped}:
            if any(file.root == root for file in self.files):
                raise self._nothing_in(self._folders[root])

    def _read(self, piece: Piece, keys: Fields, checked: bool, advance: Callable[[int], object]) -> Iterator[Records]:
        file = piece.file

        def skip(part: str, reason: str) -> None:
            self.skipped[f"{file.path}, {part}"] = reason

        is_file = file.identity != STREAM
        with Input(file.path, self._encoding, advance, piece.span, file.identity if is_file else None) as source:
            file, wanted = file._replace(path=source.path), keys if checked else None
            if piece.span:
                lines, records = piece.before
                yield from _numbered(file, read_lines(Text(source, lines_before=lines)), wanted, records + 1)
                return
            opened = Opened.of(source, keys, self._format, self._split)
            if opened.kind in PROSE:
                yield from self._passages(file, keys, *opened.prose(skip))
            elif opened.text and opened.text.first_line.lower().startswith("<top") and file.identity not in self._named:
                raise NotReadError(file.path, "not the collection's documents")
            else:
                runs = _numbered(file, opened.records(keys, skip), wanted, 1)
                yield from within(runs, *piece.records) if piece.records else runs

    def _passages(self, file: SourceFile, keys: Fields, lines: Iterable[passages.Line], unit: str) -> Iterator[Records]:
        number, name = 1, {} if file.identity == STREAM else {"file": file.name}
        for places, run in in_runs(passages.cut(lines, self._split, unit, keys.plain_key, file.path)):
            # Only the last run can be this short, so the passage is the whole file.
            is_whole = number == len(run) == 1 and self._split != "lines"
            yield Records(file, None if is_whole else number, places, [name | passage for passage in run], True)
            number += len(run)


def _numbered(file: SourceFile, rows: Rows, keys: Fields | None, number: int) -> Iterator[Records]:
    is_first = True
    for places, documents in rows:
        if documents:
            if keys and is_first and not any(map(keys.is_text, first := next(iter(documents)))):
                raise NotReadError(located(file.path, places[0]), keys.no_text_in(first))
            yield Records(file, number, places, documents)
            number, is_first = number + len(documents), False


def read(
    *sources: str | os.PathLike[str],
    format: str | None = None,
    encoding: str | None = None,
    split: str = "passages",
    progress: bool = False,
) -> Source:
    """The documents of files and folders, or with "-" of standard input, for `Index.add`.

    `format` overrules the files' names. `encoding` is that of files that are not Unicode; by default Windows-1252.
    `split` cuts prose into "passages" or "lines", or leaves whole "files".
    """
    if not sources:
        raise ArgumentError("read needs at least one file or folder")
    paths, named = (
        [path_text("a source", one) for one in sources],
        None if format is None else one_of("format", format, FORMATS),
    )
    return Source(paths, named, encoding_named(encoding), one_of("split", split, SPLITS), progress)
