"""Exact, fast lexical search: BM25 and the probabilistic models behind it."""

from importlib import import_module
from typing import TYPE_CHECKING

from eliteness.errors import (
    ArgumentError,
    DamagedIndexError,
    ElitenessError,
    IndexLockedError,
    IndexNotFoundError,
    InputError,
    NotStoredError,
    StorageError,
)

if TYPE_CHECKING:
    from eliteness.index import Index
    from eliteness.models import BM25
    from eliteness.search.hits import Hit, Hits
    from eliteness.sources import read

__version__ = "0.1.0"
__all__ = [
    "BM25",
    "ArgumentError",
    "DamagedIndexError",
    "ElitenessError",
    "Hit",
    "Hits",
    "Index",
    "IndexLockedError",
    "IndexNotFoundError",
    "InputError",
    "NotStoredError",
    "StorageError",
    "read",
]

# Imported on first use, so that `eliteness --help` does not wait for NumPy and Numba.
_HOMES = {"BM25": "models", "Hit": "search.hits", "Hits": "search.hits", "Index": "index", "read": "sources"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'eliteness' has no attribute {name!r}")
        return getattr(import_module(f"eliteness.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
