"""Ranking models. Each is a few NumPy formulas, from which the searcher fills its tables.

A score is the sum, over the query's terms that a document has, of a weight times a saturation. In the formulas, N is
the number of documents, df the number that have the term, cf its count in all of them, and tf its count in this one.
dl is the document's length, not counting stop words, and avgdl is the average length.

Wherever a model is taken, so is its spec: its name, with any parameters, as in `"bm25:k1=0.9,b=0.4"`. A parameter
outside its range is an `ArgumentError`.
"""

from eliteness.models.bim import BIM
from eliteness.models.bm25 import ATIRE, BM25, BM25L, BM25Plus, Lucene, Robertson
from eliteness.models.bm25f import BM25F
from eliteness.models.dfr import DPH, PL2
from eliteness.models.dirichlet import Dirichlet
from eliteness.models.elite import Elite, EliteFast
from eliteness.models.inl2 import InL2
from eliteness.models.model import Corpus, Model, Terms
from eliteness.models.negative_binomial import NegativeBinomial
from eliteness.models.rm3 import RM3
from eliteness.models.spec import MODELS, resolve
from eliteness.models.tfidf import TFIDF, CosineTFIDF, LogTFIDF
from eliteness.models.two_poisson import TwoPoisson

__all__ = [
    "ATIRE", "BIM", "BM25", "BM25F", "BM25L", "DPH", "MODELS", "PL2", "RM3", "TFIDF", "BM25Plus", "Corpus",
    "CosineTFIDF", "Dirichlet", "Elite", "EliteFast", "InL2", "LogTFIDF", "Lucene", "Model", "NegativeBinomial",
    "Robertson", "Terms", "TwoPoisson", "resolve",
]  # fmt: skip
