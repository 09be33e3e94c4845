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
    from eliteness.sources.synonym_files import read_synonyms
    from eliteness.sparse import SparseExport
    from eliteness.tokens import TokenRanker

__version__ = "0.2.0"
__all__ = [
    "BIM", "BM25", "BM25F", "RM3", "TFIDF", "ArgumentError", "ClusterError", "DamagedIndexError", "Elite", "EliteFast",
    "ElitenessError", "Hit", "Hits", "Index", "IndexLockedError", "IndexNotFoundError", "InputError",
    "MissingExtraError", "Model", "NotFoundError", "NotStoredError", "SourceWarning", "SparseExport",
    "StemmerChangedError", "StorageError", "TokenRanker", "TwoPoisson", "evaluate", "evaluate_runs", "fit_counts",
    "fuse", "learn_two_poisson", "read", "read_qrels", "read_queries", "read_run", "read_synonyms", "to_frame",
    "tune",
]  # fmt: skip

# These are imported on first use, so that `eliteness --help` does not wait for NumPy. Type checkers read the
# imports above instead, and a test keeps the two in step.
_LAZY_IMPORTS = {
    "evaluation": ["evaluate", "evaluate_runs", "learn_two_poisson", "tune"],
    "index": ["Index"],
    "judgments.qrels": ["read_qrels"],
    "judgments.queries": ["read_queries"],
    "judgments.runs": ["read_run"],
    "mixture.fitting": ["fit_counts"],
    "models": ["BIM", "BM25", "BM25F", "RM3", "TFIDF", "Elite", "EliteFast", "Model", "TwoPoisson"],
    "results.fusion": ["fuse"],
    "results.hits": ["Hit", "Hits", "to_frame"],
    "sources.source": ["read"],
    "sources.synonym_files": ["read_synonyms"],
    "sparse": ["SparseExport"],
    "tokens": ["TokenRanker"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _LAZY_IMPORTS.items():
            if name in names:
                return getattr(import_module(f"eliteness.{module}"), name)
        raise AttributeError(f"module 'eliteness' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
