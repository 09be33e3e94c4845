"""Reading Parquet files and data frames, through pyarrow."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any
from urllib.parse import unquote

from eliteness.documents import STREAM, Batches, Columns, Fields, RecordBatch, SourceFile
from eliteness.errors import InputError
from eliteness.sources.errors import Skip, require_extra, wrap_parser_errors
from eliteness.sources.formats.rows import with_origin
from eliteness.sources.io.limits import check_expansion

_BATCH_ROWS, _BATCH_BYTES = 2048, 2**20
# Each step through pandas has a fixed cost, which only many rows outweigh.
_PANDAS_ROWS = 2**14
_FRAME = SourceFile("the data frame", STREAM, STREAM)
# pandas saves the row labels of a filtered frame under this name. They are not one of its columns.
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
_PARTITION = re.compile(r"([^/=]+)=([^/]*)/")
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read_frame(frame: object, keys: Fields) -> Iterator[RecordBatch]:
    require_extra("the documents", "a data frame", "arrow")
    with wrap_parser_errors("the documents", "a data frame"):
        from pyarrow import RecordBatchReader

        is_pandas = any(base.__module__.partition(".")[0] == "pandas" for base in type(frame).__mro__)
        batches = _pandas_columns(frame) if is_pandas else _arrow_columns(RecordBatchReader.from_stream(frame))
        for locations, rows in with_origin(_with_locations(batches), keys, None):
            yield RecordBatch(_FRAME, 1, locations, rows)


def _pandas_columns(frame: Any) -> Iterator[Columns]:
    """Yield the rows of a pandas frame. Columns of Python objects bypass Arrow, which refuses mixed types."""
    from pyarrow import array

    def values(column: Any) -> list[Any]:
        return list(column.where(column.notna(), None) if column.dtype == object else array(column).to_pylist())

    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    _require_distinct(_FRAME.path, list(map(str, frame.columns)))
    for offset in range(0, len(frame), _PANDAS_ROWS):
        slab = frame.iloc[offset : offset + _PANDAS_ROWS]
        columns = {str(name): values(column) for name, column in slab.items()}
        columns |= {str(name): values(slab.index.get_level_values(name).to_series()) for name in named}
        for start in range(0, len(slab), _BATCH_ROWS):
            yield Columns({name: column[start : start + _BATCH_ROWS] for name, column in columns.items()})


def read_parquet(content: IO[bytes], path: str, skip: Skip, keys: Fields, name: str | None) -> Batches:
    return with_origin(_with_partition_columns(_read_parquet(content, path), name or ""), keys, name)


def _read_parquet(content: IO[bytes], path: str) -> Batches:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(content, buffer_size=_BATCH_BYTES, pre_buffer=False)
    sizes = [file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)]
    check_expansion(path, content.seek(0, io.SEEK_END), sum(sizes))
    # pandas saves consecutive row labels as their range alone, even if they have a name.
    indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", ())
    ranges = [index for index in indexes if isinstance(index, dict) and index["name"] is not None]
    labels = {str(index["name"]): iter(range(index["start"], index["stop"], index["step"])) for index in ranges}
    for locations, rows in _with_locations(_arrow_columns(_parquet_batches(file), path)):
        for name in labels.keys() - rows.by_key.keys():
            rows.by_key[name] = [next(labels[name], None) for _ in range(len(locations))]
        yield locations, rows


def _parquet_batches(file: Any) -> Iterator[Any]:
    """Yield Arrow batches that start small and grow, since a value that is stored once may fill many rows."""
    from pyarrow import DictionaryArray, RecordBatch

    size = 1
    for encoded in file.iter_batches(size, use_threads=False):
        columns = [
            column.dictionary_decode() if isinstance(column, DictionaryArray) else column for column in encoded.columns
        ]
        batch = RecordBatch.from_arrays(columns, encoded.schema.names)
        file.reader.set_batch_size(size := min(2 * size, _rows_per_batch(batch)))
        yield batch


def _rows_per_batch(batch: Any) -> int:
    return int(max(min(_BATCH_ROWS, _BATCH_BYTES * len(batch) // max(batch.nbytes, 1)), 1))


def _require_distinct(path: str, names: list[str]) -> None:
    if len(set(names)) < len(names):
        raise InputError(f"{path} has two columns of one name, among {', '.join(names)}")


def _arrow_columns(batches: Iterable[Any], path: str = _FRAME.path) -> Iterator[Columns]:
    for batch in batches:
        _require_distinct(path, names := batch.schema.names)
        selected = batch.select([name for name in names if not _UNNAMED_INDEX.fullmatch(name)])
        for offset in range(0, len(selected), step := _rows_per_batch(selected)):
            yield Columns(selected.slice(offset, step).to_pydict())


class _RowLocations(Sequence[str]):
    """Locations such as "row 3". Each is made only when an error needs it, which saves a string for every row."""

    def __init__(self, rows: range) -> None:
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        return _RowLocations(self._rows[index]) if isinstance(index, slice) else f"row {self._rows[index]}"


def _with_locations(batches: Iterable[Columns]) -> Iterator[tuple[Sequence[str], Columns]]:
    row = 1
    for columns in batches:
        yield _RowLocations(range(row, row + len(columns))), columns
        row += len(columns)


def _with_partition_columns(batches: Batches, name: str) -> Batches:
    """Add the columns that a file's path gives, as in `year=1961/part-0.parquet`, unless the file has them itself."""
    values = {unquote(key): _partition_value(unquote(text)) for key, text in _PARTITION.findall(name)}
    for locations, columns in batches:
        if isinstance(columns, Columns):
            for key, value in values.items():
                columns.by_key.setdefault(key, [value] * len(locations))
        yield locations, columns


def _partition_value(text: str) -> int | str | None:
    return int(text) if _INTEGER.fullmatch(text) else None if text == _NULL_PARTITION else text
