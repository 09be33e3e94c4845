"""The columns that a partitioned Parquet dataset keeps in its folders' names, as in `year=1961/part-0.parquet`."""

import re
from urllib.parse import unquote

from eliteness.documents import Columns
from eliteness.sources.formats.rows import Batches

_PARTITION = re.compile(r"([^/=]+)=([^/]*)/")
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)
_NULL = "__HIVE_DEFAULT_PARTITION__"


def with_partition_columns(batches: Batches, name: str) -> Batches:
    """Add the columns that a file's path gives, unless the file has columns of the same names."""
    values = {unquote(key): _value(unquote(text)) for key, text in _PARTITION.findall(name)}
    for locations, columns in batches:
        if isinstance(columns, Columns):
            columns.by_key |= {
                key: [value] * len(locations) for key, value in values.items() if key not in columns.by_key
            }
        yield locations, columns


def _value(text: str) -> int | str | None:
    return int(text) if _INTEGER.fullmatch(text) else None if text == _NULL else text
