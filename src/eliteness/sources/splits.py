"""Dividing a source's files into contiguous partitions of about equal size, which separate tasks can read.

It takes three steps. `assign` divides the files by size, `survey` finds the bytes or records of each split, and
`accumulate_offsets` tells each split how many lines and records come before it.
"""

import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from eliteness.documents import MAX_DOCUMENT_BYTES, Fields, RecordBatch, SourceFile
from eliteness.errors import InputError
from eliteness.sources.errors import wrap_io_errors, wrap_parser_errors
from eliteness.sources.formats import detection, json_records
from eliteness.sources.io.decoding import Text
from eliteness.sources.io.inputs import Input

# A file that fills less of a partition than this is not worth splitting.
_MIN_SPLIT_FRACTION = 0.25


class Split(NamedTuple):
    """A file, or the part of it that one task reads."""

    file: SourceFile
    low: float = 0.0
    high: float = 1.0
    """The split runs from `low` to `high`, as fractions of the file."""
    span: tuple[int, int] | None = None
    """The byte range, for uncompressed JSON Lines, which alone can be entered in the middle."""
    records: tuple[int, int] | None = None
    """The range of records, for other formats. They are parsed from their start."""
    lines_before: int = 0
    records_before: int = 0
    """These count what precedes the span. Until `accumulate_offsets`, they count what the span itself holds."""

    @property
    def is_whole(self) -> bool:
        return (self.low, self.high) == (0, 1)


def assign(files: list[SourceFile], count: int) -> list[list[Split]]:
    """Divide files into `count` partitions, in order, so that the documents keep their order."""
    partitions = [list[Split]() for _ in range(count)]
    target_size, offset = max(sum(file.size for file in files), 1) / count, 0
    for file in files:
        if file.size < _MIN_SPLIT_FRACTION * target_size:
            partitions[min(int((offset + file.size / 2) / target_size), count - 1)].append(Split(file))
        else:
            fractions = ((target_size * index - offset) / file.size for index in range(1, count))
            cuts = [0.0, *(min(max(fraction, 0), 1) for fraction in fractions), 1.0]
            for partition, (low, high) in zip(partitions, pairwise(cuts), strict=True):
                if low < high:
                    partition.append(Split(file, low, high))
        offset += file.size
    return partitions


def survey(split: Split, keys: Fields) -> Split | None:
    """Return a split with its byte range or its range of records.

    A file that cannot be split, such as prose, goes whole to its first split, and its other splits become None.
    """
    file = split.file
    unsplit = None if split.low else Split(file)
    try:
        with wrap_parser_errors(file.path), Input.of(file) as source:
            detected = detection.DetectedFile.of(source, keys, file.options)
            if detected.format in detection.PROSE:
                return unsplit
            text = detected.text if detected.format in ("json", "jsonl") else None
            is_lines = text and source.is_splittable() and json_records.is_json_lines(text, detected.format == "jsonl")
            if not (text and is_lines and json_records.starts_with_text(text, keys)):
                total = sum(len(documents) for _, documents in detected.records(keys))
                records = round(split.low * total), round(split.high * total)
                return split._replace(records=records) if total else unsplit
        span = _next_line_start(file.real_path, split.low), _next_line_start(file.real_path, split.high)
    except InputError:  # The task that reads the file will report the error.
        return unsplit
    line_count = record_count = 0
    if split.high < 1:  # No split needs to know what the last one holds.
        with suppress(InputError), Input.of(file, span=span) as source:
            for _, lines in Text(source).line_batches():
                line_count += len(lines)
                record_count += len(list(filter(str.strip, lines)))
    return split._replace(span=span, lines_before=line_count, records_before=record_count)


def _next_line_start(path: str, fraction: float) -> int:
    """Return the offset of the first line that starts at or after a fraction of a file."""
    with wrap_io_errors(path), open(path, "rb") as file:
        if offset := round(fraction * file.seek(0, io.SEEK_END)):
            file.seek(offset - 1)
            offset += len(file.readline(MAX_DOCUMENT_BYTES)) - 1
        return offset


def accumulate_offsets(partitions: list[list[Split | None]]) -> list[list[Split]]:
    """Replace the counts of each surveyed split with the sums over the earlier splits of its file."""
    totals: dict[SourceFile, tuple[int, int]] = {}

    def with_offsets(split: Split) -> Split:
        lines, records = totals.get(split.file, (0, 0))
        totals[split.file] = lines + split.lines_before, records + split.records_before
        return split._replace(lines_before=lines, records_before=records)

    return [[with_offsets(split) for split in partition if split] for partition in partitions]


def slice_records(batches: Iterator[RecordBatch], start: int, end: int) -> Iterator[RecordBatch]:
    """Yield a file's records from `start` up to `end`, counted from 0."""
    for batch in batches:
        offset = (batch.first or 1) - 1
        if offset >= end:
            return
        kept = slice(max(start - offset, 0), end - offset)
        if locations := batch.locations[kept]:
            yield batch._replace(first=offset + kept.start + 1, locations=locations, documents=batch.documents[kept])
