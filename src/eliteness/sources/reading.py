"""Reading files into batches of records. A file that cannot be read is reported, and the others are still read."""

import os
from collections.abc import Iterable, Iterator
from functools import partial

from xxhash import xxh3_128

from eliteness.documents import STREAM, Batches, Fields, RecordBatch, SourceFile, batched, file_keys, located
from eliteness.errors import InputError
from eliteness.sources.discovery import secrets, walk
from eliteness.sources.errors import NoTextError, SkippedFileError, wrap_io_errors, wrap_parser_errors
from eliteness.sources.formats import detection, json_records, passages
from eliteness.sources.io.decoding import Text
from eliteness.sources.io.inputs import BLOCK_BYTES, Input, OnBytes
from eliteness.sources.report import Report
from eliteness.sources.splits import Split, slice_records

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
    with wrap_io_errors(file.path):
        descriptor = os.open(file.real_path, _OPEN_FLAGS)
        try:
            digest = xxh3_128(head := os.read(descriptor, min(file.size + 1, BLOCK_BYTES)))
            if not file.is_source:
                secrets.refuse_private_key(file.path, head)
            if len(head) == BLOCK_BYTES:  # Opening refuses a large binary file, which then need not be hashed.
                with Input.of(file) as source:
                    detection.DetectedFile.of(source, keys, file.options)
            while len(head) != file.size and (block := os.read(descriptor, BLOCK_BYTES)):
                digest.update(block)
        finally:
            os.close(descriptor)
    return digest.hexdigest()


class Reader:
    """Reads splits of files, and calls `advance` with each count of bytes read.

    With `needs_text`, a file whose first record has none of the searched keys is skipped.
    """

    def __init__(self, keys: Fields, report: Report, advance: OnBytes = lambda _: 0, needs_text: bool = True) -> None:
        self._keys, self._report, self._advance, self._needs_text = keys, report, advance, needs_text

    def batches(self, splits: Iterable[Split]) -> Iterator[RecordBatch]:
        """Yield the batches of records of each split in turn."""
        for split in splits:
            try:
                with wrap_parser_errors(split.file.path):
                    for batch in self._read(split):
                        self._report.note_keys(batch, self._keys)
                        yield batch
                        if self._report.gave_nothing(split.file):  # One of its records has been refused.
                            break
            except InputError as error:
                self._report.fail(split.file, error)

    def _skip_part(self, file: SourceFile, part: str, reason: str, is_loss: bool = False) -> None:
        self._report.skip(f"{file.path}, {part}", reason, is_loss)

    def _read(self, split: Split) -> Iterator[RecordBatch]:
        with Input.of(split.file, self._advance, split.span) as source:
            file = split.file._replace(path=source.path)
            if split.span:
                text = Text(source, lines_before=split.lines_before)
                yield from self._records(file, json_records.read_json_lines(text), split.records_before + 1)
                return
            if not file.is_source:
                secrets.refuse_private_key(file.path, source.head)
            detected, skip = detection.DetectedFile.of(source, self._keys, file.options), partial(self._skip_part, file)
            if detected.format in detection.PROSE:
                yield from self._passages(file, detected.prose(self._keys, skip))
            elif detected.format == "topics" and not file.is_source:
                raise SkippedFileError(file.path, walk.NOT_DOCUMENTS)
            else:
                batches = self._records(file, detected.records(self._keys, skip), 1)
                yield from slice_records(batches, *split.records) if split.records else batches
            if source.guessed_encoding:
                self._report.encodings[file.path] = source.guessed_encoding

    def _passages(self, file: SourceFile, texts: Iterable[passages.Prose]) -> Iterator[RecordBatch]:
        first_number, split, keys = 1, file.options.split, self._keys
        name = {} if file.real_path == STREAM else file_keys(file.name)
        for locations, batch in batched(
            p for prose in texts for p in passages.split_prose(prose, split, keys, file.path)
        ):
            # Only the last batch can be this short, so the passage is the whole file.
            is_whole = first_number == len(batch) == 1 and split != "lines"
            documents = [name | passage for passage in batch]
            yield RecordBatch(file, None if is_whole else first_number, locations, documents, is_prose=True)
            first_number += len(batch)

    def _records(self, file: SourceFile, parsed: Batches, first_number: int) -> Iterator[RecordBatch]:
        """Number a file's parsed batches, and check that its first record has text."""
        self._report.record_files.add(file.real_path)
        is_checked = not self._needs_text
        for locations, documents in parsed:
            if documents:
                if not is_checked and not self._keys.searched_among(first := next(iter(documents))):
                    raise NoTextError(located(file.path, locations[0]), self._keys.no_text_in(first))
                yield RecordBatch(file, first_number, locations, documents)
                first_number, is_checked = first_number + len(documents), True
