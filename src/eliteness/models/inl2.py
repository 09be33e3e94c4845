"""InL2, of the divergence-from-randomness family (Amati and van Rijsbergen, 2002)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from eliteness.models.model import Corpus, Floats, Grid, Model, Terms


@dataclass(frozen=True)
class InL2(Model):
    """The higher `c`, the less a document's length matters."""

    c: float = 1.0

    name = "inl2"
    grid: ClassVar[Grid] = {"c": (0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 7, 10, 20)}

    def __post_init__(self) -> None:
        self._check("c", 1e-3, 1e9)

    def weight(self, term: Terms, corpus: Corpus) -> Floats:
        return np.log2((corpus.documents + 1) / (term.df + 0.5))

    def length_factor(self, length: Floats, corpus: Corpus) -> Floats:
        return 1 / np.log2(1 + self.c * corpus.average_length / length)

    def saturation(self, tf: Floats, length: Floats, corpus: Corpus) -> Floats:
        return tf / (tf + self.length_factor(length, corpus))
