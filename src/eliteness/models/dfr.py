"""PL2 and DPH, which score a count by how unlikely it would be if the term were spread at random.

They are of the divergence-from-randomness family, which Amati and van Rijsbergen derived from the 2-Poisson model.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from eliteness.models.inl2 import InL2
from eliteness.models.model import Corpus, Floats, Grid, Model, Terms


class _Divergence(Model):
    """The published formulas are not products, so the weight is a measure of rarity that the saturation divides by."""

    def term_parameters(self, term: Terms, corpus: Corpus) -> tuple[Floats, Floats]:
        return term.cf / corpus.documents, self.weight(term, corpus)

    def weight(self, term: Terms, corpus: Corpus) -> Floats:
        return np.log2(1 + corpus.documents / term.cf)


@dataclass(frozen=True)
class PL2(_Divergence):
    """PL2 (Amati and van Rijsbergen, 2002), which measures divergence from one Poisson. Its spec is `pl2`.

    Each query term that a document has adds this, which can be negative in a very long document::

        (t log2(t / m) + (m - t) log2(e) + log2(2 pi t) / 2) / (t + 1)

        t = tf log2(1 + c avgdl / dl)
        m = cf / N

    Args:
        c: The length normalisation, from 0.001 to 1e9. The higher it is, the less length matters.

    Example:
        >>> index = Index()
        >>> index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
        5
        >>> index.search("ox", model=PL2())
        Hits([Hit(id='0', score=0.9216), Hit(id='1', score=0.7061)])
    """

    c: float = 1.0

    name = "pl2"
    grid: ClassVar[Grid] = InL2.grid

    def __post_init__(self) -> None:
        self._check("c", 1e-3, 1e9)

    def length_factor(self, length: Floats, corpus: Corpus) -> Floats:
        return InL2(self.c).length_factor(length, corpus)

    def saturation(self, tf: Floats, length: Floats, corpus: Corpus, mean: Floats, weight: Floats) -> Floats:
        count = tf / self.length_factor(length, corpus)
        bits = count * np.log2(count / mean) + (mean - count) / np.log(2) + np.log2(2 * np.pi * count) / 2
        saturations: Floats = bits / (count + 1) / weight
        return saturations


@dataclass(frozen=True)
class DPH(_Divergence):
    """DPH (Amati et al., 2007), a hypergeometric model that has no parameters. Its spec is `dph`.

    Each query term that a document has adds this, which is negative if the count is well below what chance would give::

        (1 - f)^2 / (tf + 1) (tf log2(f avgdl / m) + log2(2 pi tf (1 - f)) / 2)

        f = tf / dl
        m = cf / N

    The formula is undefined for a term that is the whole document. Such a term adds 0, which is the formula's limit.

    Example:
        >>> index = Index()
        >>> index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
        5
        >>> index.search("ox", model=DPH())
        Hits([Hit(id='1', score=0.1763), Hit(id='0', score=0.0723)])
    """

    name = "dph"

    def saturation(self, tf: Floats, length: Floats, corpus: Corpus, mean: Floats, weight: Floats) -> Floats:
        share = tf / length
        # The share can exceed 1, since a length leaves out stop words.
        rest = np.where(share < 1, 1 - share, 1)
        bits = tf * np.log2(share * corpus.average_length / mean) + np.log2(2 * np.pi * tf * rest) / 2
        return np.where(share < 1, rest**2 / (tf + 1) * bits / weight, 0)
