"""Query likelihood with Dirichlet smoothing (Zhai and Lafferty, 2001)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from eliteness.models.model import Corpus, Floats, Grid, Model, Terms


@dataclass(frozen=True)
class Dirichlet(Model):
    """Each document is smoothed with `mu` words drawn from the whole corpus.

    A match adds ln(1 + tf / expected). The weight is that for one occurrence, and the saturation a multiple of it.
    """

    mu: float = 1000.0

    name = "dirichlet"
    grid: ClassVar[Grid] = {"mu": (10, 25, 50, 100, 150, 200, 300, 500, 750, 1000, 1500, 2000, 3000, 5000)}
    uses_length = False

    def __post_init__(self) -> None:
        self._check("mu", 1e-3, 1e9)

    def term_parameters(self, term: Terms, corpus: Corpus) -> tuple[Floats]:
        return (self.mu * term.cf / corpus.total_length,)

    def weight(self, term: Terms, corpus: Corpus) -> Floats:
        (expected,) = self.term_parameters(term, corpus)
        return np.log1p(1 / expected)

    def saturation(self, tf: Floats, length: Floats, corpus: Corpus, expected: Floats) -> Floats:
        return np.log1p(tf / expected) / np.log1p(1 / expected)

    def addend(self, length: Floats, corpus: Corpus) -> Floats:
        return -np.log1p(length / self.mu)
