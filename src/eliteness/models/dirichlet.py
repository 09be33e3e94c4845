"""Query likelihood with Dirichlet smoothing (Zhai and Lafferty, 2001)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from eliteness.models.model import Corpus, Floats, Grid, Model, Terms


@dataclass(frozen=True)
class Dirichlet(Model):
    """Query likelihood with Dirichlet smoothing. Its spec is `dirichlet`.

    A match adds ln(1 + tf / e). The weight is that amount for one occurrence, and the saturation is a multiple of it.
    The addend counts once for each word of the query that the index knows, so scores are often negative::

        e          = mu cf / (N avgdl)
        weight     = ln(1 + 1 / e)
        saturation = ln(1 + tf / e) / weight
        addend     = ln(mu / (dl + mu))

    Args:
        mu: How many words drawn from the whole corpus each document is smoothed with, from 0.001 to 1e9.

    Example:
        >>> index = Index()
        >>> index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
        5
        >>> index.search("ox", model=Dirichlet(mu=10))
        Hits([Hit(id='0', score=0.3054), Hit(id='1', score=0.0800)])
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
