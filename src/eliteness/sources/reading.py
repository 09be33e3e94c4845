"""From files to runs of records. A file that cannot be read is reported, and the others still are."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from xxhash import xxh3_128

from eliteness.documents import STREAM, Fields, Records, SourceFile, located
from eliteness.errors import InputError
from eliteness.sources.discovery import secrets
from eliteness.sources.discovery.walk import NOT_DOCUMENTS
from eliteness.sources.formats import passages
from eliteness.sources.formats.detection import PROSE, Opened
from eliteness.sources.formats.hive_partitions import with_partition_columns
from eliteness.sources.formats.json_records import read_lines
from eliteness.sources.formats.rows import Rows, in_runs
from eliteness.sources.io.decoding import Text
from eliteness.sources.io.inputs import BLOCK_BYTES, Input, NoTextError, NotReadError, naming_failures, parsing
from eliteness.sources.report import Report
from eliteness.sources.splits import Split, within

_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def digests_of(files: Iterable[SourceFile], keys: Fields, report: Report) -> dict[str, str]:
    """Return the hash of each file's content, by real path. Files that need no further reading are reported instead."""
    digests = {}
    for file in files:
        try:
            digests[file.real_path] = digest_of(file, keys)
        except InputError as error:
            report.fail(file, error)
    return digests


def digest_of(file: SourceFile, keys: Fields) -> str:
    """Return the hash of a file's content. It runs for every file of a fresh checkout, so it does without buffers."""
    with naming_failures(file.path):
        descriptor = os.open(file.real_path, _OPEN_FLAGS)
        try:
            digest = xxh3_128(head := os.read(descriptor, min(file.size + 1, BLOCK_BYTES)))
            if not file.is_source:
                secrets.refuse_private_key(file.path, head)
            if len(head) == BLOCK_BYTES:  # Opening refuses a large binary file, which then need not be hashed.
                with Input.of(file) as source:
                    Opened.of(source, keys, file.options)
            while len(head) != file.size and (block := os.read(descriptor, BLOCK_BYTES)):
                digest.update(block)
        finally:
            os.close(descriptor)
    return digest.hexdigest()


class Reader:
    """With `needs_text`, a file whose first record has none of the searched keys is passed over."""

    def __init__(
        self, keys: Fields, report: Report, advance: Callable[[int], object] = lambda _: None, needs_text: bool = True
    ) -> None:
        self._keys, self._report, self._advance, self._needs_text = keys, report, advance, needs_text
        self.record_files: set[str] = set()
        """The real paths of those that turned out to hold records, and not prose."""

    def runs(self, splits: Iterable[Split]) -> Iterator[Records]:
        for split in splits:
            try:
                with parsing(split.file.path):
                    for run in self._read(split):
                        self._report.note_keys(run)
                        yield run
                        if self._report.gave_nothing(split.file):  # One of its records has been refused.
                            break
            except InputError as error:
                self._report.fail(split.file, error)

    def _skip_part(self, file: SourceFile, part: str, reason: str, is_loss: bool = False) -> None:
        self._report.skip(f"{file.path}, {part}", reason, is_loss)

    def _read(self, split: Split) -> Iterator[Records]:
        with Input.of(split.file, self._advance, split.span) as source:
            file = split.file._replace(path=source.path)
            if split.span:
                lines, records = split.before
                yield from self._numbered(file, read_lines(Text(source, lines_before=lines)), records + 1)
                return
            if not file.is_source:
                secrets.refuse_private_key(file.path, source.head)
            opened, skip = Opened.of(source, self._keys, file.options), partial(self._skip_part, file)
            if opened.kind in PROSE:
                yield from self._passages(file, *opened.prose(skip))
            elif opened.kind == "topics" and not file.is_source:
                raise NotReadError(file.path, NOT_DOCUMENTS)
            else:
                rows = opened.records(self._keys, skip)
                rows = with_partition_columns(rows, file.name) if opened.kind == "parquet" else rows
                runs = self._numbered(file, rows, 1)
                yield from within(runs, *split.records) if split.records else runs

    def _passages(self, file: SourceFile, lines: Iterable[passages.Line], unit: str) -> Iterator[Records]:
        number, name, split = 1, {} if file.real_path == STREAM else {"file": file.name}, file.options.split
        for places, run in in_runs(passages.cut(lines, split, unit, self._keys.plain_key, file.path)):
            # Only the last run can be this short, so the passage is the whole file.
            is_whole = number == len(run) == 1 and split != "lines"
            yield Records(file, None if is_whole else number, places, [name | passage for passage in run], True)
            number += len(run)

    def _numbered(self, file: SourceFile, rows: Rows, number: int) -> Iterator[Records]:
        self.record_files.add(file.real_path)
        is_checked = not self._needs_text
        for places, documents in rows:
            if documents:
                if not is_checked and not any(map(self._keys.is_text, first := next(iter(documents)))):
                    raise NoTextError(located(file.path, places[0]), self._keys.no_text_in(first))
                yield Records(file, number, places, documents)
                number, is_checked = number + len(documents), True
