"""Cutting the files of a source into runs of about equal size, which can be read apart."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from eliteness.documents import MAX_DOCUMENT_BYTES, Columns, Fields, Records, SourceFile
from eliteness.errors import InputError
from eliteness.sources.formats.detection import PROSE, Opened
from eliteness.sources.formats.json_records import is_lines
from eliteness.sources.io.decoding import Text
from eliteness.sources.io.inputs import Input, naming_failures, parsing

# A smaller file is not worth cutting, unless there are too few files to go round.
_LEAST_SHARE = 0.25


class Split(NamedTuple):
    file: SourceFile
    low: float = 0.0
    high: float = 1.0
    """As shares of the file."""
    span: tuple[int, int] | None = None
    """The bytes of plain JSON Lines, which alone can be entered in the middle."""
    records: tuple[int, int] | None = None
    """Or else which of its records."""
    before: tuple[int, int] = (0, 0)
    """How many lines and records come before the span."""

    @property
    def is_whole(self) -> bool:
        return (self.low, self.high) == (0, 1)


def assign(files: list[SourceFile], count: int) -> list[list[Split]]:
    """In order, so that documents keep theirs."""
    sizes = [file.size for file in files]
    partitions, share, done = [list[Split]() for _ in range(count)], max(sum(sizes), 1) / count, 0
    for file, size in zip(files, sizes, strict=True):
        if size < _LEAST_SHARE * share:
            partitions[min(int((done + size / 2) / share), count - 1)].append(Split(file))
        else:
            cuts = [0.0, *(min(max((share * partition - done) / size, 0), 1) for partition in range(1, count)), 1.0]
            for partition, low, high in zip(partitions, cuts, cuts[1:], strict=False):
                partition += [Split(file, low, high)] * (low < high)
        done += size
    return partitions


def survey(split: Split, keys: Fields) -> Split | None:
    """With its span and what that holds in `before`, or with its records. Prose all goes to its first piece."""
    whole = None if split.low else Split(split.file)
    try:
        with parsing(split.file.path), Input.of(split.file) as source:
            opened = Opened.of(source, keys, split.file.options)
            if opened.kind in PROSE:
                return whole
            if not (
                opened.text
                and opened.kind in ("json", "jsonl")
                and source.is_plain_lines()
                and is_lines(opened.text, opened.kind == "jsonl")
            ):
                total = sum(len(rows) for _, rows in opened.records(keys, lambda *_: None))
                if not total:
                    return whole
                return split._replace(records=(round(split.low * total), round(split.high * total)))
        span = _line_after(split.file.real_path, split.low), _line_after(split.file.real_path, split.high)
    except InputError:  # The task that reads it will say why.
        return whole
    lines = records = 0
    if split.high < 1:  # No piece needs to know what the last one holds.
        with suppress(InputError), Input.of(split.file, span=span) as source:
            for _, some in Text(source).line_blocks():
                lines, records = lines + len(some), records + len(list(filter(str.strip, some)))
    return split._replace(span=span, before=(lines, records))


def _line_after(path: str, share: float) -> int:
    with naming_failures(path), Path(path).open("rb") as file:
        if at := round(share * file.seek(0, 2)):
            file.seek(at - 1)
            at += len(file.readline(MAX_DOCUMENT_BYTES)) - 1
        return at


def accumulate_offsets(partitions: list[list[Split | None]]) -> list[list[Split]]:
    """From what each span holds to what comes before it."""
    totals: dict[SourceFile, tuple[int, int]] = {}

    def placed(split: Split) -> Split:
        lines, records = totals.get(split.file, (0, 0))
        totals[split.file] = lines + split.before[0], records + split.before[1]
        return split._replace(before=(lines, records))

    return [list(map(placed, filter(None, partition))) for partition in partitions]


def within(runs: Iterator[Records], first: int, end: int) -> Iterator[Records]:
    for run in runs:
        start = (run.first or 1) - 1
        if start >= end:
            return
        own = slice(max(first - start, 0), end - start)
        if places := run.places[own]:
            rows = run.documents
            rows = (
                Columns({key: cells[own] for key, cells in rows.by_key.items()})
                if isinstance(rows, Columns)
                else rows[own]
            )
            yield run._replace(first=start + own.start + 1, places=places, documents=rows)
