"""TF-IDF: the count, or its logarithm, times ln(N / df)."""

from dataclasses import dataclass

import numpy as np

from eliteness.models.model import Corpus, Floats, Model, Terms


@dataclass(frozen=True)
class TFIDF(Model):
    """Plain TF-IDF, in which every occurrence counts in full and length does not matter. Its spec is `tfidf`.

    Each query term that a document has adds its weight times its saturation::

        weight     = ln(N / df)
        saturation = tf

    Example:
        >>> index = Index()
        >>> index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
        5
        >>> index.search("ox", model=TFIDF())
        Hits([Hit(id='0', score=2.7489), Hit(id='1', score=0.9163)])
    """

    name = "tfidf"
    uses_length = False

    def weight(self, term: Terms, corpus: Corpus) -> Floats:
        return np.log(corpus.documents / term.df)

    def saturation(self, tf: Floats, length: Floats, corpus: Corpus) -> Floats:
        return tf


class LogTFIDF(TFIDF):
    """TF-IDF with a logarithmic count. Its spec is `tfidf-log`.

    Each query term that a document has adds its weight times its saturation::

        weight     = ln(N / df)
        saturation = 1 + ln tf

    Example:
        >>> index = Index()
        >>> index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
        5
        >>> index.search("ox", model=LogTFIDF())
        Hits([Hit(id='0', score=1.9229), Hit(id='1', score=0.9163)])
    """

    name = "tfidf-log"

    def saturation(self, tf: Floats, length: Floats, corpus: Corpus) -> Floats:
        return 1 + np.log(tf)


class CosineTFIDF(LogTFIDF):
    """The cosine of TF-IDF vectors, which is SMART's lnc.ltc. Its spec is `tfidf-cosine`.

    The score is the dot product of two vectors, each scaled to a length of 1::

        document = 1 + ln tf
        query    = (1 + ln tf) ln(N / df)

    Example:
        >>> index = Index()
        >>> index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
        5
        >>> index.search("ox", model=CosineTFIDF())
        Hits([Hit(id='0', score=0.9028), Hit(id='1', score=0.7071)])
    """

    name = "tfidf-cosine"
    is_cosine = True
