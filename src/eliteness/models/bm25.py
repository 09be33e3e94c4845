"""Okapi BM25 (Robertson and Walker, 1994), and the forms that other systems and papers give it."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from eliteness.models.bim import relevance_weight
from eliteness.models.model import Corpus, Floats, Grid, Model, Terms, grid_range, pivoted

_MAX_DELTA = 1000


@dataclass(frozen=True)
class BM25(Model):
    """Okapi BM25, the default model. Its spec is `bm25`.

    Each query term that a document has adds its weight times its saturation::

        weight     = ln(1 + (N - df + 0.5) / (df + 0.5))
        saturation = tf (k1 + 1) / (tf + k1 norm)
        norm       = 1 - b + b dl / avgdl

    Given `relevant` documents, BM25 and its other forms use the weight of `BIM` instead. By default, `tune` tries 20
    values of k1 by 10 of b.

    Args:
        k1: How slowly the repeats of a word stop adding to the score: 0 or more. At 0, only its presence counts.
        b: How far length counts against a document, from 0 (not at all) to 1 (in proportion).

    Example:
        >>> index = Index()
        >>> index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
        5
        >>> index.search("ox", model=BM25())
        Hits([Hit(id='0', score=1.2507), Hit(id='1', score=0.9465)])
        >>> print(BM25(k1=0.9, b=0.4))
        bm25:k1=0.9,b=0.4
    """

    k1: float = 1.5
    b: float = 0.75

    name = "bm25"
    grid: ClassVar[Grid] = {"k1": (*grid_range(0.2, 3, 0.2), 3.5, 4, 5, 6, 8), "b": grid_range(0.1, 1, 0.1)}
    takes_relevant = True

    def __post_init__(self) -> None:
        self._check("k1", 0)
        self._check("b", 0, 1)

    def weight(self, term: Terms, corpus: Corpus) -> Floats:
        return relevance_weight(term, corpus) if term.relevant else self.idf(term.df, corpus.documents)

    def idf(self, df: Floats, documents: int) -> Floats:
        """Return the weight of terms when no document is known to be relevant.

        Args:
            df: The number of documents that have each term.
            documents: The number of documents in the index.
        """
        # This equals ln(1 + (N - df + 0.5) / (df + 0.5)), in fewer steps.
        return np.log((documents + 1) / (df + 0.5))

    def length_factor(self, length: Floats, corpus: Corpus) -> Floats:
        return pivoted(length, self.b, corpus)

    def saturation(self, tf: Floats, length: Floats, corpus: Corpus) -> Floats:
        return self.saturate(tf / self.length_factor(length, corpus))

    def saturate(self, tf: Floats) -> Floats:
        """Return the saturation of counts that have been normalised for length.

        Args:
            tf: The counts, divided by `length_factor`.
        """
        # This is tf (k1 + 1) / (tf + k1), divided through by k1 + 1 so that no k1 overflows.
        return tf / (tf / (self.k1 + 1) + self.k1 / (self.k1 + 1))


class Lucene(BM25):
    """BM25 as Lucene has it, without the factor k1 + 1, which changes no ranking. Its spec is `lucene`.

    The weight and norm are those of `BM25`::

        saturation = tf / (tf + k1 norm)

    Args:
        k1: How slowly the repeats of a word stop adding to the score: from 0 to 1e6. At 0, only its presence counts.
        b: How far length counts against a document, from 0 (not at all) to 1 (in proportion).

    Example:
        >>> index = Index()
        >>> index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
        5
        >>> index.search("ox", model=Lucene())
        Hits([Hit(id='0', score=0.5003), Hit(id='1', score=0.3786)])
    """

    name = "lucene"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("k1", 0, 1e6)  # Saturations fall as 1 / k1, and must stay within float32.

    def saturate(self, tf: Floats) -> Floats:
        return tf / (tf + self.k1)


class Robertson(Lucene):
    """BM25 with its original idf, floored at zero. Its spec is `robertson`.

    The saturation is that of `Lucene`::

        weight = max(0, ln((N - df + 0.5) / (df + 0.5)))

    Args:
        k1: How slowly the repeats of a word stop adding to the score: from 0 to 1e6. At 0, only its presence counts.
        b: How far length counts against a document, from 0 (not at all) to 1 (in proportion).

    Example:
        >>> index = Index()
        >>> index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
        5
        >>> index.search("ox", model=Robertson())
        Hits([Hit(id='0', score=0.1923), Hit(id='1', score=0.1455)])
    """

    name = "robertson"

    def idf(self, df: Floats, documents: int) -> Floats:
        return np.maximum(np.log((documents - df + 0.5) / (df + 0.5)), 0)


class ATIRE(BM25):
    """BM25 as the ATIRE search engine has it. Its spec is `atire`.

    The saturation is that of `BM25`::

        weight = ln(N / df)

    Args:
        k1: How slowly the repeats of a word stop adding to the score: 0 or more. At 0, only its presence counts.
        b: How far length counts against a document, from 0 (not at all) to 1 (in proportion).

    Example:
        >>> index = Index()
        >>> index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
        5
        >>> index.search("ox", model=ATIRE())
        Hits([Hit(id='0', score=1.3090), Hit(id='1', score=0.9906)])
    """

    name = "atire"

    def idf(self, df: Floats, documents: int) -> Floats:
        return np.log(documents / df)


@dataclass(frozen=True)
class _LowerBounded(BM25):
    """The base of the forms of BM25 in which a match is worth something, however long the document."""

    delta: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("delta", 0, _MAX_DELTA)


class BM25L(_LowerBounded):
    """BM25L (Lv and Zhai, 2011), which shifts counts so that long documents lose less. Its spec is `bm25l`.

    The weight and norm are those of `BM25`. Only terms that the document has get the shift::

        saturation = c (k1 + 1) / (c + k1)
        c          = tf / norm + delta

    Args:
        k1: How slowly the repeats of a word stop adding to the score: 0 or more. At 0, only its presence counts.
        b: How far length counts against a document, from 0 (not at all) to 1 (in proportion).
        delta: The shift, from 0 to 1,000.

    Example:
        >>> index = Index()
        >>> index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
        5
        >>> index.search("ox", model=BM25L())
        Hits([Hit(id='0', score=1.3679), Hit(id='1', score=1.1441)])
    """

    name = "bm25l"

    def saturate(self, tf: Floats) -> Floats:
        return super().saturate(tf + self.delta)


class BM25Plus(_LowerBounded):
    """BM25+ (Lv and Zhai, 2011), in which every match earns a bonus, however long the document. Its spec is `bm25+`.

    The norm is that of `BM25`. Only terms that the document has get the bonus::

        weight     = ln((N + 1) / df)
        saturation = tf (k1 + 1) / (tf + k1 norm) + delta

    Args:
        k1: How slowly the repeats of a word stop adding to the score: 0 or more. At 0, only its presence counts.
        b: How far length counts against a document, from 0 (not at all) to 1 (in proportion).
        delta: The bonus, from 0 to 1,000.

    Example:
        >>> index = Index()
        >>> index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
        5
        >>> index.search("ox", model=BM25Plus(delta=1))
        Hits([Hit(id='0', score=2.6681), Hit(id='1', score=2.2863)])
    """

    name = "bm25+"

    def idf(self, df: Floats, documents: int) -> Floats:
        return np.log((documents + 1) / df)

    def saturate(self, tf: Floats) -> Floats:
        return super().saturate(tf) + self.delta
