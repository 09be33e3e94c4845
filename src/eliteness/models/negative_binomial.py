"""The 2-Poisson weight's generalisation, in which a word's rate varies continuously between documents."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from eliteness.models.model import Corpus, Floats, Grid, Model, Terms, grid_range, pivoted

# At 1 the shape is infinite.
_MAX_SPREAD = 0.999
# These reach the root to twelve digits, whatever the spread.
_NEWTON_STEPS = 4


@dataclass(frozen=True)
class NegativeBinomial(Model):
    """A relevance weight for counts that follow a negative binomial. Its spec is `negative-binomial`.

    Each document uses a word at a rate of its own, from a gamma distribution with the mean m = cf / N and the shape r.
    With the probability `prior`, a relevant document is drawn in proportion to that rate, and otherwise it is like any
    other. The log likelihood ratio of a count, less that of no occurrence, is then::

        ln(1 + t / e)

        t = tf / (1 - b + b dl / avgdl)
        e = (r + (1 - prior) m) / prior

    The weight is that amount at t = 1. The shape is the one that predicts the word's df, so a word that gathers in a
    few documents weighs more than one that is scattered.

    Args:
        b: How much length matters, from 0 to 1.
        prior: From 0.001 to 1. The higher it is, the more a word's weight depends on its shape and not on its mean.

    Example:
        >>> index = Index()
        >>> index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
        5
        >>> index.search("ox", model=NegativeBinomial())
        Hits([Hit(id='0', score=0.7538), Hit(id='1', score=0.4965)])
    """

    b: float = 0.75
    prior: float = 0.5

    name = "negative-binomial"
    grid: ClassVar[Grid] = {"b": grid_range(0, 1, 0.125), "prior": (0.1, 0.3, 0.5, 0.7, 0.9, 1)}

    def __post_init__(self) -> None:
        self._check("b", 0, 1)
        self._check("prior", 1e-3, 1)

    def term_parameters(self, term: Terms, corpus: Corpus) -> tuple[Floats]:
        mean = term.cf / corpus.documents
        return ((_shape(term, corpus) + (1 - self.prior) * mean) / self.prior,)

    def weight(self, term: Terms, corpus: Corpus) -> Floats:
        (scale,) = self.term_parameters(term, corpus)
        return np.log1p(1 / scale)

    def length_factor(self, length: Floats, corpus: Corpus) -> Floats:
        return pivoted(length, self.b, corpus)

    def saturation(self, tf: Floats, length: Floats, corpus: Corpus, scale: Floats) -> Floats:
        return np.log1p(tf / self.length_factor(length, corpus) / scale) / np.log1p(1 / scale)


def _shape(term: Terms, corpus: Corpus) -> Floats:
    """Solve (1 + m / r)^-r = 1 - df / N for r, with smoothing.

    With x = m / r, that is ln(1 + x) / x = spread. The spread is the number of occurrences that would reach df
    documents if they were scattered at random, as a share of the true number.
    """
    documents = corpus.documents
    scattered = -documents * np.log1p(-np.minimum(term.df, documents - 0.5) / documents)
    # Laplace's rule gives a finite shape to a rare word that no document happens to repeat.
    spread = np.minimum((np.minimum(scattered, term.cf) + 1) / (term.cf + 2), _MAX_SPREAD)
    # With y = ln(1 + x), the equation is ln(spread (e^y - 1) / y) = 0, whose left side is nearly a straight line.
    y = -2 * np.log(spread)
    for _ in range(_NEWTON_STEPS):
        x = np.expm1(y)
        y = y - np.log(spread * x / y) / (1 + 1 / x - 1 / y)
    shape: Floats = term.cf / documents / np.expm1(y)
    return shape
