"""Ranking models: plain NumPy formulas, from which the engine fills its tables."""

from eliteness.models.bm25 import BM25
from eliteness.models.model import Corpus, Model
from eliteness.models.spec import resolve

__all__ = ["BM25", "Corpus", "Model", "resolve"]
