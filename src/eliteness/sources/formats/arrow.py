"""Parquet files and data frames, through pyarrow."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any, Protocol

from eliteness.documents import STREAM, Columns, Records, SourceFile
from eliteness.errors import InputError
from eliteness.sources.formats.rows import Rows, Skip
from eliteness.sources.io.inputs import check_expansion, parsing, require_extra

_MOST_ROWS, _RUN_BYTES = 2048, 2**20
# Each step through pandas has a fixed cost, which only many rows outweigh.
_PANDAS_ROWS = 2**14
_FRAME = SourceFile("the data frame", STREAM, STREAM)
# What pandas calls the row labels of a filtered frame when it saves them. They are not one of its columns.
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


class Frame(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def is_frame(value: object) -> bool:
    """A series has the interface too, but is a collection of texts."""
    return hasattr(type(value), "__arrow_c_stream__") and not hasattr(type(value), "dtype")


def read_frame(frame: object) -> Iterator[Records]:
    require_extra("the documents", "a data frame")
    with parsing("the documents", "a data frame"):
        from pyarrow import RecordBatchReader

        is_pandas = any(kind.__module__.partition(".")[0] == "pandas" for kind in type(frame).__mro__)
        runs = _pandas_runs(frame) if is_pandas else _runs(_FRAME.path, RecordBatchReader.from_stream(frame))
        for places, rows in _numbered(runs):
            yield Records(_FRAME, 1, places, rows)


def _pandas_runs(frame: Any) -> Iterator[Columns]:
    """Arrow gives each column one type, so it refuses a column of mixed objects. Those are taken as they are."""
    from pyarrow import array

    def values(column: Any) -> list[Any]:
        return list(column.where(column.notna(), None) if column.dtype == object else array(column).to_pylist())

    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    _require_distinct(_FRAME.path, list(map(str, frame.columns)))
    for first in range(0, len(frame), _PANDAS_ROWS):
        some = frame.iloc[first : first + _PANDAS_ROWS]
        columns = {str(name): values(column) for name, column in some.items()}
        columns |= {str(name): values(some.index.get_level_values(name).to_series()) for name in named}
        for start in range(0, len(some), _MOST_ROWS):
            yield Columns({name: column[start : start + _MOST_ROWS] for name, column in columns.items()})


def read_parquet(content: IO[bytes], path: str, skip: Skip) -> Rows:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(content, buffer_size=_RUN_BYTES, pre_buffer=False)
    sizes = [file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)]
    check_expansion(path, content.seek(0, io.SEEK_END), sum(sizes))
    # pandas saves consecutive row labels as their range alone, even if they have a name.
    indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", ())
    ranges = [one for one in indexes if isinstance(one, dict) and one["name"] is not None]
    labels = {str(one["name"]): iter(range(one["start"], one["stop"], one["step"])) for one in ranges}
    for places, rows in _numbered(_runs(path, _batches(file))):
        for name in labels.keys() - rows.by_key.keys():
            rows.by_key[name] = [next(labels[name], None) for _ in places]
        yield places, rows


def _batches(file: Any) -> Iterator[Any]:
    """A value that is stored once may stand for many rows, so batches start small, and their size is watched."""
    from pyarrow import DictionaryArray, RecordBatch

    size = 1
    for packed in file.iter_batches(size, use_threads=False):
        columns = [one.dictionary_decode() if isinstance(one, DictionaryArray) else one for one in packed.columns]
        batch = RecordBatch.from_arrays(columns, packed.schema.names)
        file.reader.set_batch_size(size := min(2 * size, _rows_in_run(batch)))
        yield batch


def _rows_in_run(batch: Any) -> int:
    return int(max(min(_MOST_ROWS, _RUN_BYTES * len(batch) // max(batch.nbytes, 1)), 1))


def _require_distinct(path: str, names: list[str]) -> None:
    if len(set(names)) < len(names):
        raise InputError(f"{path} has two columns of one name, among {', '.join(names)}")


def _runs(path: str, batches: Iterable[Any]) -> Iterator[Columns]:
    for batch in batches:
        _require_distinct(path, names := batch.schema.names)
        own = batch.select([name for name in names if not _UNNAMED_INDEX.fullmatch(name)])
        for first in range(0, len(own), step := _rows_in_run(own)):
            yield Columns(own.slice(first, step).to_pydict())


def _numbered(runs: Iterable[Columns]) -> Iterator[tuple[list[str], Columns]]:
    done = 0
    for rows in runs:
        yield [f"row {number}" for number in range(done + 1, done + 1 + len(rows))], rows
        done += len(rows)
