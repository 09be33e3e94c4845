"""Reading many files at once, in worker processes, while their documents still come in order."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from itertools import chain, islice
from threading import Event

from eliteness._util.workers import workers
from eliteness.documents import STREAM, Fields, RecordBatch, SourceFile
from eliteness.errors import InputError
from eliteness.sources.formats.detection import BINARY, PROSE
from eliteness.sources.formats.kinds import FORMAT_BY_SUFFIX
from eliteness.sources.io import isolation
from eliteness.sources.io.inputs import OnBytes, suffix_of
from eliteness.sources.io.limits import LimitError
from eliteness.sources.reading import Reader
from eliteness.sources.report import Report
from eliteness.sources.splits import Split

# Small files go to a worker in groups, since a request costs as much as reading several.
_GROUP_BYTES, _GROUP_FILES = 2**20, 128
# A worker's whole answer is held in memory, so a larger file is streamed instead. Most of a large PDF is pictures.
_MAX_BYTES, _MAX_BINARY_PROSE_BYTES = 2**23, 2**27
# With fewer groups than this, starting the workers would take longer than they save.
MIN_GROUPS = 4
_GROUPS_AHEAD_PER_THREAD = 4
_Answer = list[RecordBatch | Report]


def read_files(
    files: Sequence[SourceFile], keys: Fields, report: Report, advance: OnBytes, threads: int, needs_text: bool = True
) -> Generator[RecordBatch, None, None]:
    """Yield just what a `Reader` would, with up to `threads` files being parsed at a time."""
    reader, groups = Reader(keys, report, advance, needs_text), deque(_groups(files))
    if threads == 1 or sum(map(_suits_worker, (group[0] for group in groups))) < MIN_GROUPS:
        yield from reader.batches(map(Split, files))
        return
    is_over, pending = Event(), deque[tuple[list[SourceFile], Future[_Answer | None]]]()

    def ask(group: list[SourceFile]) -> _Answer | None:
        """Return a worker's answer, or None if the group has to be read here."""
        if not _suits_worker(group[0]):
            return None
        path, size = group[0].path, sum(file.size for file in group)
        try:
            request = _read_group, "", path, size, None, group, keys, report.strict, needs_text
            return list(chain.from_iterable(isolation.isolated(*request, until=is_over)))
        except LimitError as error:
            if _format_of(group[0]) not in BINARY:
                return None  # Reading the files one by one shows which of them is to blame.
            (failure := Report(report.strict)).fail(group[0], error)
            return [failure]
        except InputError:
            return None

    with closing(isolation.IDLE_WORKERS), workers(threads) as pool:
        try:
            while groups or pending:
                while groups and len(pending) < _GROUPS_AHEAD_PER_THREAD * threads:
                    pending.append((group := groups.popleft(), pool.submit(ask, group)))
                group, future = pending.popleft()
                if (answer := future.result()) is None:
                    yield from reader.batches(map(Split, group))
                    continue
                for item in answer:
                    if isinstance(item, Report):
                        report.merge(item)
                    elif item.file.real_path not in report.failed:
                        yield item
                advance(sum(file.size for file in group))
        finally:
            is_over.set()


def _read_group(files: list[SourceFile], keys: Fields, strict: bool, needs_text: bool) -> Iterator[_Answer]:
    """Yield the batches of some files, and then their report. This runs in a worker.

    A reply costs about as much as reading a small file, so each has as many batches as there are files.
    """
    batches = Reader(keys, report := Report(strict), needs_text=needs_text).batches(map(Split, files))
    while reply := _Answer(islice(batches, len(files))):
        yield reply
    yield [report]


def _format_of(file: SourceFile) -> str | None:
    return file.options.format or FORMAT_BY_SUFFIX.get(suffix_of(file.path))


def _suits_worker(file: SourceFile) -> bool:
    """Return whether a worker should read a file. JSON and CSV are parsed as quickly as their records are unpickled."""
    format = _format_of(file)
    if file.real_path == STREAM or format in ("jsonl", "json", "csv", "tsv"):
        return False
    return file.size <= (_MAX_BINARY_PROSE_BYTES if format in BINARY and format in PROSE else _MAX_BYTES)


def _groups(files: Sequence[SourceFile]) -> Iterator[list[SourceFile]]:
    """Group consecutive small files. A file in a binary format is alone, since its parser has limits of its own."""
    group, size = list[SourceFile](), 0
    for file in files:
        is_alone = _format_of(file) in BINARY or not _suits_worker(file)
        if group and (is_alone or size + file.size > _GROUP_BYTES or len(group) == _GROUP_FILES):
            yield group
            group, size = [], 0
        if is_alone:
            yield [file]
        else:
            group.append(file)
            size += file.size
    if group:
        yield group
