"""InL2, of the divergence-from-randomness family (Amati and van Rijsbergen, 2002)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from eliteness.models.model import Corpus, Floats, Grid, Model, Terms


@dataclass(frozen=True)
class InL2(Model):
    """InL2, a model of divergence from randomness. Its spec is `inl2`.

    Each query term that a document has adds its weight times its saturation::

        weight     = log2((N + 1) / (df + 0.5))
        saturation = t / (t + 1)
        t          = tf log2(1 + c avgdl / dl)

    Args:
        c: The length normalisation, from 0.001 to 1e9. The higher it is, the less length matters.

    Example:
        >>> index = Index()
        >>> index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
        5
        >>> index.search("ox", model=InL2())
        Hits([Hit(id='0', score=0.8468), Hit(id='1', score=0.6721)])
    """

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
