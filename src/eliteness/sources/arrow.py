"""Parquet files and data frames, through pyarrow."""

import io
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from eliteness.documents import STREAM, Columns, Records, SourceFile
from eliteness.errors import InputError
from eliteness.sources.inputs import Input, check_expansion, parsing
from eliteness.sources.rows import Rows

_MOST_ROWS, _RUN_BYTES = 2048, 2**20
_FRAME = SourceFile("the data frame", STREAM, STREAM, STREAM)


class Frame(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def is_frame(value: object) -> bool:
    """A series has the interface too, but is a collection of texts."""
    return hasattr(type(value), "__arrow_c_stream__") and not hasattr(type(value), "dtype")


def read_frame(frame: object) -> Iterator[Records]:
    with parsing("the documents", "a data frame"):
        from pyarrow import RecordBatchReader

        for places, rows in _rows(_FRAME.path, RecordBatchReader.from_stream(frame)):
            yield Records(_FRAME, 1, places, rows)


def read_parquet(source: Input) -> Rows:
    with parsing(source.path, "Parquet"):
        from pyarrow.parquet import ParquetFile

        file = ParquetFile(content := source.seekable(), buffer_size=_RUN_BYTES, pre_buffer=False)
        sizes = [file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)]
        packed = content.seek(0, io.SEEK_END)
        check_expansion(source.path, packed, sum(sizes))
        yield from _rows(source.path, _batches(source.path, file, packed))


def _batches(path: str, file: Any, packed: int) -> Iterator[Any]:
    """A value that is stored once may stand for many rows, so batches start small, and their size is watched."""
    size, unpacked = 1, 0
    for batch in file.iter_batches(size, use_threads=False):
        check_expansion(path, packed, unpacked := unpacked + batch.nbytes)
        file.reader.set_batch_size(size := min(2 * size, _rows_in_run(batch)))
        yield batch


def _rows_in_run(batch: Any) -> int:
    return int(max(min(_MOST_ROWS, _RUN_BYTES * len(batch) // max(batch.nbytes, 1)), 1))


def _rows(path: str, batches: Iterable[Any]) -> Rows:
    done = 0
    for batch in batches:
        if len(set(names := batch.schema.names)) < len(names):
            raise InputError(f"{path} has two columns of one name, among {', '.join(names)}")
        for first in range(0, len(batch), step := _rows_in_run(batch)):
            rows = Columns(batch.slice(first, step).to_pydict())
            yield [f"row {number}" for number in range(done + 1, done + 1 + len(rows))], rows
            done += len(rows)
