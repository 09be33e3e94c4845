"""Exact, fast lexical search: BM25 and the probabilistic models behind it."""

from importlib import import_module
from typing import TYPE_CHECKING

from eliteness.errors import (
    ArgumentError,
    ClusterError,
    DamagedIndexError,
    ElitenessError,
    IndexLockedError,
    IndexNotFoundError,
    InputError,
    MissingExtraError,
    NotFoundError,
    NotStoredError,
    SourceWarning,
    StemmerChangedError,
    StorageError,
)

if TYPE_CHECKING:
    from eliteness.evaluation import evaluate, evaluate_runs, learn_two_poisson, tune
    from eliteness.index import Index
    from eliteness.judgments.qrels import read_qrels
    from eliteness.judgments.queries import read_queries
    from eliteness.judgments.runs import read_run
    from eliteness.mixture.fitting import fit_counts
    from eliteness.models import BIM, BM25, BM25F, RM3, TFIDF, Elite, EliteFast, Model, TwoPoisson
    from eliteness.results.fusion import fuse
    from eliteness.results.hits import Hit, Hits, to_frame
    from eliteness.sources.source import read
    from eliteness.sparse import SparseExport
    from eliteness.tokens import TokenRanker

__version__ = "0.2.0"
__all__ = [
    "BIM", "BM25", "BM25F", "RM3", "TFIDF", "ArgumentError", "ClusterError",
    "DamagedIndexError", "Elite", "EliteFast",
    "ElitenessError", "Hit", "Hits", "Index", "IndexLockedError", "IndexNotFoundError", "InputError",
    "MissingExtraError", "Model", "NotFoundError", "NotStoredError", "SourceWarning", "SparseExport",
    "StemmerChangedError", "StorageError", "TokenRanker", "TwoPoisson", "evaluate", "evaluate_runs", "fit_counts",
    "fuse", "learn_two_poisson", "read", "read_qrels", "read_queries", "read_run", "to_frame", "tune",
]  # fmt: skip

# Imported on first use, so that `eliteness --help` does not wait for NumPy and Numba.
_HOMES = {
    **dict.fromkeys(("evaluate", "evaluate_runs", "learn_two_poisson", "tune"), "evaluation"),
    **dict.fromkeys(("BIM", "BM25", "BM25F", "RM3", "TFIDF", "Elite", "EliteFast", "Model", "TwoPoisson"), "models"),
    **dict.fromkeys(("Hit", "Hits"), "results.hits"),
    "read": "sources.source",
    "read_qrels": "judgments.qrels",
    "read_queries": "judgments.queries",
    "read_run": "judgments.runs",
    "Index": "index",
    "fuse": "results.fusion",
    "SparseExport": "sparse",
    "to_frame": "results.hits",
    "TokenRanker": "tokens",
    "fit_counts": "mixture.fitting",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'eliteness' has no attribute {name!r}")
        return getattr(import_module(f"eliteness.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
