"""The documents that `Index.add` takes from memory: one document, an iterable of them, or a data frame."""

import os
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeGuard

from eliteness._util.arguments import show
from eliteness.documents import Fields, is_frame
from eliteness.errors import ArgumentError

if TYPE_CHECKING:
    from eliteness.sources.source import Source


def is_source(value: object) -> "TypeGuard[Source]":
    """Return whether a value came from `read`, without importing the readers if nobody has."""
    return isinstance(value, getattr(sys.modules.get("eliteness.sources.source"), "Source", ()))


def as_collection(documents: object, keys: Fields) -> Iterable[Any]:
    """Return the argument of `Index.add` as an iterable of documents, or of batches of them."""
    if isinstance(documents, str | Mapping) or (isinstance(documents, tuple) and hasattr(documents, "_asdict")):
        return [documents]
    if is_frame(documents):
        from eliteness.sources.formats.arrow import read_frame  # A first search should not wait for the readers.

        return read_frame(documents, keys)
    if hasattr(type(documents), "columns"):  # Iterating over a table gives its column names.
        raise ArgumentError(
            "this table has no Arrow stream interface: collect it, upgrade its library, or pass its rows"
        )
    if isinstance(documents, bytes) or not isinstance(documents, Iterable):
        hint = ": for files, pass read(path)" if isinstance(documents, os.PathLike) else ""
        raise ArgumentError(f"documents must be strings or mappings, not {show(documents)}{hint}")
    return documents
