"""Ranking models: plain NumPy formulas, from which the engine fills its tables."""

from eliteness.models.bim import BIM
from eliteness.models.bm25 import ATIRE, BM25, BM25L, BM25Plus, Lucene, Robertson
from eliteness.models.bm25f import BM25F
from eliteness.models.dirichlet import Dirichlet
from eliteness.models.elite import Elite, EliteFast
from eliteness.models.inl2 import InL2
from eliteness.models.model import Corpus, Model, Terms
from eliteness.models.rm3 import RM3
from eliteness.models.spec import MODELS, resolve
from eliteness.models.tfidf import TFIDF, CosineTFIDF, LogTFIDF
from eliteness.models.two_poisson import TwoPoisson

__all__ = [
    "ATIRE", "BIM", "BM25", "BM25F", "BM25L", "MODELS", "RM3", "TFIDF", "BM25Plus", "Corpus", "CosineTFIDF",
    "Dirichlet", "Elite", "EliteFast", "InL2", "LogTFIDF", "Lucene", "Model", "Robertson", "Terms", "TwoPoisson",
    "resolve",
]  # fmt: skip
