"""TF-IDF: the count, or its logarithm, times ln(N / df)."""

from dataclasses import dataclass

import numpy as np

from eliteness.models.model import Corpus, Floats, Model, Terms


@dataclass(frozen=True)
class TFIDF(Model):
    """Every occurrence counts in full, so the score grows in a straight line."""

    name = "tfidf"
    uses_length = False

    def weight(self, term: Terms, corpus: Corpus) -> Floats:
        return np.log(corpus.documents / term.df)

    def saturation(self, tf: Floats, length: Floats, corpus: Corpus) -> Floats:
        return tf


class LogTFIDF(TFIDF):
    name = "tfidf-log"

    def saturation(self, tf: Floats, length: Floats, corpus: Corpus) -> Floats:
        return 1 + np.log(tf)


class CosineTFIDF(LogTFIDF):
    """SMART's lnc.ltc."""

    name = "tfidf-cosine"
    is_cosine = True
