"""The Binary Independence Model (Robertson and Spärck Jones, 1976)."""

from dataclasses import dataclass

import numpy as np

from eliteness.models.model import Corpus, Floats, Model, Terms


def relevance_weight(term: Terms, corpus: Corpus) -> Floats:
    """The Robertson-Spärck Jones weight. With no relevant documents, it is negative for a word in most documents."""
    r = term.relevant_df if term.relevant else 0.0
    relevant_odds = (r + 0.5) / (term.relevant - r + 0.5)
    other_odds = (term.df - r + 0.5) / (corpus.documents - term.df - term.relevant + r + 0.5)
    return np.log(relevant_odds / other_odds)


@dataclass(frozen=True)
class BIM(Model):
    """A matching term adds its relevance weight, whatever its tf."""

    name = "bim"
    takes_relevant = True
    uses_length = False

    def weight(self, term: Terms, corpus: Corpus) -> Floats:
        return relevance_weight(term, corpus)

    def saturation(self, tf: Floats, length: Floats, corpus: Corpus) -> Floats:
        return np.ones_like(tf)
