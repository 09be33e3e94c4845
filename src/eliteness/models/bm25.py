"""Okapi BM25 (Robertson and Walker, 1994), with an idf that is never negative."""

from dataclasses import dataclass

import numpy as np

from eliteness.arguments import number_within
from eliteness.models.model import Corpus, Floats, Model


@dataclass(frozen=True)
class BM25(Model):
    """`k1` is how slowly repeats of a word stop counting; `b` is how far length is held against a document."""

    k1: float = 1.5
    b: float = 0.75

    def __post_init__(self) -> None:
        object.__setattr__(self, "k1", number_within("k1", self.k1, 0))
        object.__setattr__(self, "b", number_within("b", self.b, 0, 1))

    def weight(self, df: Floats, corpus: Corpus) -> Floats:
        # ln(1 + (N - df + 0.5) / (df + 0.5)), in fewer steps.
        return np.log((corpus.documents + 1) / (df + 0.5))

    def saturation(self, tf: Floats, length: Floats, corpus: Corpus) -> Floats:
        norm = 1 - self.b + self.b * length / corpus.average_length
        # tf (k1 + 1) / (tf + k1 norm), divided through by k1 + 1 so that no k1 overflows.
        return tf / (tf / (self.k1 + 1) + self.k1 / (self.k1 + 1) * norm)
