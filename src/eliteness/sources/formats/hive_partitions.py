"""The columns that a partitioned Parquet dataset keeps in its folders' names, as in `year=1961/part-0.parquet`."""

import re
from urllib.parse import unquote

from eliteness.documents import Columns
from eliteness.sources.formats.rows import Rows

_PARTITION = re.compile(r"([^/=]+)=([^/]*)/")
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)
_NULL = "__HIVE_DEFAULT_PARTITION__"


def with_partition_columns(rows: Rows, name: str) -> Rows:
    """Add the columns that a file's name gives. A column of the file itself comes first."""
    values = {unquote(key): _value(unquote(text)) for key, text in _PARTITION.findall(name)}
    for places, run in rows:
        if isinstance(run, Columns):
            run.by_key |= {key: [value] * len(places) for key, value in values.items() if key not in run.by_key}
        yield places, run


def _value(text: str) -> int | str | None:
    return int(text) if _INTEGER.fullmatch(text) else None if text == _NULL else text
