"""What `Index.add` takes: one document, many, a source or a data frame."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from eliteness.arguments import show
from eliteness.documents import Fields
from eliteness.errors import ArgumentError
from eliteness.sources.arrow import is_frame, read_frame
from eliteness.sources.documents import Source


def as_collection(documents: object, keys: Fields) -> Iterable[Any]:
    if isinstance(documents, str | Mapping) or (isinstance(documents, tuple) and hasattr(documents, "_asdict")):
        return [documents]
    if isinstance(documents, Source):
        return documents.runs(keys)
    if is_frame(documents):
        return read_frame(documents)
    if hasattr(type(documents), "columns"):  # Iterating over a table gives its column names.
        raise ArgumentError(
            "this table has no Arrow stream interface: collect it, upgrade its library, or pass its rows"
        )
    if isinstance(documents, bytes) or not isinstance(documents, Iterable):
        hint = ": for files, pass read(path)" if isinstance(documents, os.PathLike) else ""
        raise ArgumentError(f"documents must be strings or mappings, not {show(documents)}{hint}")
    return documents
