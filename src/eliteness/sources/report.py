"""The record of what was skipped while sources were read, and why."""

import sys
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

from eliteness._util.text import printable
from eliteness.documents import ORIGIN_KEYS, Columns, Fields, RecordBatch, SourceFile
from eliteness.errors import InputError, SourceWarning
from eliteness.sources.errors import NoTextError, SecretError, SkippedFileError
from eliteness.sources.io.decoding import WESTERN

MAX_LOSSES_NAMED = 20
_MAX_KEYS = 10_000


class Report:
    """Collects what one call skipped. With `strict`, a file that cannot be read is an error instead."""

    def __init__(self, strict: bool = False) -> None:
        self.strict = strict
        self.skipped: dict[str, str] = {}
        """The reason for each file, folder or part of a file that was not indexed."""
        self.unreadable: dict[str, None] = {}
        """The skipped files and folders that could not be read, or are missing. The dict is an ordered set."""
        self.unsearched: dict[str, None] = {}
        """The skipped files and parts that were read, but whose text is not where an index looks for it."""
        self.failed: set[str] = set()
        """The real paths of the files that could not be read, and so keep their earlier documents."""
        self.passed_over: set[str] = set()
        """The real paths of the files that were opened and then skipped, such as binary files and private keys."""
        self.keys: dict[Any, None] = {}
        """The keys of the records that were read, in order of first appearance."""
        self.searched_keys: set[str] = set()
        """Those of the keys that are searched in some record."""
        self.record_files: set[str] = set()
        """The real paths of the files that turned out to hold records, and not prose."""
        self.encodings: dict[str, str] = {}
        """The encoding of each file for which it had to be guessed."""
        self.moved: dict[str, str] = {}
        """The new path of each source that has moved, by its old one."""

    def skip(self, item: str, reason: str, is_loss: bool = False) -> None:
        self.skipped.setdefault(item, reason)
        if is_loss:
            self.unsearched[item] = None

    def skip_unreadable(self, item: str, reason: str) -> None:
        self.skipped[item], self.unreadable[item] = reason, None

    def fail(self, file: SourceFile, error: InputError) -> None:
        """Note that a file gave no documents, or raise the error if the file had to be read."""
        is_skipped = isinstance(error, SecretError) or (isinstance(error, SkippedFileError) and not file.is_known)
        if file.is_named or (self.strict and not is_skipped):
            raise error
        reason = str(error).removeprefix("cannot read ").removeprefix(file.path).lstrip(",: ")
        if is_skipped:
            self.passed_over.add(file.real_path)
            self.skip(file.path, reason, isinstance(error, NoTextError))
        else:
            self.failed.add(file.real_path)
            self.skip_unreadable(file.path, f"{reason} (its earlier documents are kept)" if file.is_known else reason)

    def gave_nothing(self, file: SourceFile) -> bool:
        """Return whether a file failed, or was skipped after it was opened."""
        return file.real_path in self.failed or file.real_path in self.passed_over

    def note_keys(self, batch: RecordBatch, fields: Fields) -> None:
        if not batch.is_prose and len(self.keys) < _MAX_KEYS:
            rows: Any = [batch.documents.by_key] if isinstance(batch.documents, Columns) else batch.documents
            for keys in dict.fromkeys(map(tuple, rows)):
                searched = fields.searched_among(keys)
                own = (
                    [key for key in keys if key not in ORIGIN_KEYS]
                    if "file" in searched or "basename" in searched
                    else keys
                )
                self.keys |= dict.fromkeys(own)
                self.searched_keys.update(searched)

    def merge(self, other: "Report") -> None:
        """Add the report of another process to this one."""
        for item, reason in other.skipped.items():
            self.skipped.setdefault(item, reason)
        self.unreadable |= other.unreadable
        self.unsearched |= other.unsearched
        self.failed |= other.failed
        self.passed_over |= other.passed_over
        self.keys |= other.keys
        self.searched_keys |= other.searched_keys
        self.record_files |= other.record_files
        self.encodings |= other.encodings

    def losses(self, max_unsearched: int | None = MAX_LOSSES_NAMED) -> Iterator[str]:
        """Yield what the user may miss, with the reasons. A tree of JSON settings can have thousands of such parts."""
        named = list(islice(self.unsearched, max_unsearched))
        yield from (f"{item}: {self.skipped[item]}" for item in named)
        if others := len(self.unsearched) - len(named):
            yield f"{others:,} more files or parts whose text is not searched: --verbose, or `skipped`, names them all"
        yield from (f"{item}: {self.skipped[item]}" for item in self.unreadable)

    def warn(self) -> None:
        """Issue the warnings, in the name of the first caller outside this package."""
        level, frame = 1, sys._getframe()
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("eliteness."):
            level, frame = level + 1, frame.f_back
        for loss in self.losses():
            warnings.warn(printable(f"skipped {loss}"), SourceWarning, level)
        for path, encoding in islice((item for item in self.encodings.items() if item[1] != WESTERN), MAX_LOSSES_NAMED):
            message = f"guessed that {path} is in {encoding}: if it is not, pass encoding=..."
            warnings.warn(printable(message), SourceWarning, level)
