"""Okapi BM25 (Robertson and Walker, 1994), and the forms that other systems and papers give it."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from eliteness.models.bim import relevance_weight
from eliteness.models.model import Corpus, Floats, Grid, Model, Terms, pivoted, steps

_MOST_DELTA = 1000


@dataclass(frozen=True)
class BM25(Model):
    """`k1` is how slowly repeats of a word stop counting; `b` is how far length is held against a document."""

    k1: float = 1.5
    b: float = 0.75

    name = "bm25"
    grid: ClassVar[Grid] = {"k1": (*steps(0.2, 3, 0.2), 3.5, 4, 5, 6, 8), "b": steps(0.1, 1, 0.1)}
    takes_relevant = True

    def __post_init__(self) -> None:
        self._check("k1", 0)
        self._check("b", 0, 1)

    def weight(self, term: Terms, corpus: Corpus) -> Floats:
        return relevance_weight(term, corpus) if term.relevant else self.idf(term.df, corpus.documents)

    def idf(self, df: Floats, documents: int) -> Floats:
        # ln(1 + (N - df + 0.5) / (df + 0.5)), in fewer steps.
        return np.log((documents + 1) / (df + 0.5))

    def length_factor(self, length: Floats, corpus: Corpus) -> Floats:
        return pivoted(length, self.b, corpus)

    def saturation(self, tf: Floats, length: Floats, corpus: Corpus) -> Floats:
        return self.saturate(tf / self.length_factor(length, corpus))

    def saturate(self, tf: Floats) -> Floats:
        # tf (k1 + 1) / (tf + k1), divided through by k1 + 1 so that no k1 overflows.
        return tf / (tf / (self.k1 + 1) + self.k1 / (self.k1 + 1))


class Lucene(BM25):
    """Without the factor k1 + 1, which changes no order."""

    name = "lucene"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("k1", 0, 1e6)  # Saturations fall as 1 / k1.

    def saturate(self, tf: Floats) -> Floats:
        return tf / (tf + self.k1)


class Robertson(Lucene):
    """With the original idf, floored at zero."""

    name = "robertson"

    def idf(self, df: Floats, documents: int) -> Floats:
        return np.maximum(np.log((documents - df + 0.5) / (df + 0.5)), 0)


class ATIRE(BM25):
    name = "atire"

    def idf(self, df: Floats, documents: int) -> Floats:
        return np.log(documents / df)


@dataclass(frozen=True)
class _LowerBounded(BM25):
    """Lv and Zhai (2011): however long the document, a match is worth something, set by `delta`."""

    delta: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("delta", 0, _MOST_DELTA)


class BM25L(_LowerBounded):
    name = "bm25l"

    def saturate(self, tf: Floats) -> Floats:
        return super().saturate(tf + self.delta)


class BM25Plus(_LowerBounded):
    name = "bm25+"

    def idf(self, df: Floats, documents: int) -> Floats:
        return np.log((documents + 1) / df)

    def saturate(self, tf: Floats) -> Floats:
        return super().saturate(tf) + self.delta
