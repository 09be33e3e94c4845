"""Documents from JSON Lines, SMART, TREC, text and Markdown files, and folders of them."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from eliteness.arguments import path_text
from eliteness.documents import Record, SourceFile
from eliteness.errors import ArgumentError, InputError
from eliteness.progress import progress_bar
from eliteness.sources import tagged
from eliteness.sources.lines import JSON_LINES_SUFFIXES, first_line, naming_failures, read_json_lines, read_text

_TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown", ".rst")
_SUFFIXES = JSON_LINES_SUFFIXES + _TEXT_SUFFIXES
_KINDS = f"eliteness reads {', '.join(_SUFFIXES)}, and SMART and TREC files"
_BEIR_CORPUS, _BEIR_QUERIES = "corpus.jsonl", "queries.jsonl"


class Source:
    """The documents of some files. They are read anew, one at a time, on each iteration."""

    def __init__(self, paths: list[str], progress: bool) -> None:
        self._progress = progress
        self._files: dict[str, SourceFile] = {}
        self.roots: set[str] = set()
        self.skipped: list[str] = []
        """Files in the folders that are of no kind that can be read, and links that were not followed."""
        for path in paths:
            with naming_failures(path):
                self._include(Path(path))

    def _include(self, source: Path) -> None:
        source.stat()
        if (
            (source / _BEIR_QUERIES).is_file()
            and (corpus := source / _BEIR_CORPUS).is_file()
            and not corpus.is_symlink()
        ):
            found = [(corpus, _BEIR_CORPUS)]  # A collection's queries and notes are not its documents.
            self.skipped += [str(path) for path in self._walk(source) if path != corpus]
        elif source.is_dir():
            found = [(path, path.relative_to(source).as_posix()) for path in self._walk(source)]
            if not found:
                raise InputError(f"{source} is not an index, and holds no documents: {_KINDS}")
        elif source.suffix.lower() in _SUFFIXES or tagged.reader_for(str(source)):
            found = [(source, source.name)]
        else:
            raise InputError(f"{source} is of an unknown kind: {_KINDS}")
        self.roots.add(root := str(source.resolve()))
        for path, name in found:
            identity = str(path.resolve())
            if identity not in self._files:
                self._files[identity] = SourceFile(str(path), name, identity, root)

    def _walk(self, folder: Path) -> Iterator[Path]:
        for path in sorted(folder.iterdir()):
            if path.name.startswith("."):
                continue
            if path.is_symlink():
                # What lies inside the folder is read under its own name, and what lies outside was not asked for.
                self.skipped.append(str(path))
            elif path.is_dir():
                yield from self._walk(path)
            elif path.is_file() and (path.suffix.lower() in _SUFFIXES or _holds_tagged_documents(path)):
                yield path
            else:
                self.skipped.append(str(path))

    @property
    def files(self) -> list[SourceFile]:
        return list(self._files.values())

    def __iter__(self) -> Iterator[Record]:
        return self.documents_of(self.files)

    def documents_of(self, files: list[SourceFile]) -> Iterator[Record]:
        with naming_failures("a source"):
            size = sum(Path(file.path).stat().st_size for file in files)
        with progress_bar(self._progress, "Indexing", "B", size) as advance:
            for file in files:
                for line, fields in _rows(file.path, advance):
                    record = Record(fields)
                    record.file, record.line = file, line
                    yield record


def _holds_tagged_documents(path: Path) -> bool:
    """In a folder, a collection's queries lie beside its documents."""
    is_queries = path.suffix.lower() in (".qry", ".que") or first_line(str(path)).lower().startswith("<top")
    return not is_queries and bool(tagged.reader_for(str(path)))


def _rows(path: str, on_bytes: Callable[[int], object]) -> Iterator[tuple[int | None, Mapping[str, object]]]:
    if path.lower().endswith(JSON_LINES_SUFFIXES):
        return read_json_lines(path, on_bytes)
    if reader := tagged.reader_for(path):
        return reader(path, on_bytes)
    text = read_text(path)
    on_bytes(len(text.encode()))
    return iter([(None, {"text": text})])


def read(*sources: str | os.PathLike[str], progress: bool = False) -> Source:
    """The documents of files and folders, for `Index.add`. A text file is one document."""
    if not sources:
        raise ArgumentError("read needs at least one file or folder")
    return Source([path_text("a source", source) for source in sources], progress)
