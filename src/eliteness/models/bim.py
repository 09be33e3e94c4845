"""The Binary Independence Model (Robertson and Spärck Jones, 1976)."""

from dataclasses import dataclass

import numpy as np

from eliteness.models.model import Corpus, Floats, Model, Terms


def relevance_weight(term: Terms, corpus: Corpus) -> Floats:
    """Return the Robertson-Spärck Jones weight, whose formula `BIM` gives."""
    r = term.relevant_df if term.relevant else 0.0
    relevant_odds = (r + 0.5) / (term.relevant - r + 0.5)
    other_odds = (term.df - r + 0.5) / (corpus.documents - term.df - term.relevant + r + 0.5)
    return np.log(relevant_odds / other_odds)


@dataclass(frozen=True)
class BIM(Model):
    """The Binary Independence Model: a matching term adds its relevance weight, whatever its tf. Its spec is `bim`.

    The weight is that of Robertson and Spärck Jones, where r of the R documents given as `relevant` have the term::

        weight = ln[(r + 0.5) (N - df - R + r + 0.5) / ((R - r + 0.5) (df - r + 0.5))]

    Without relevant documents, it is negative for a term that most documents have.

    Example:
        >>> index = Index()
        >>> index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
        5
        >>> index.search("ox", model=BIM())
        Hits([Hit(id='0', score=0.3365), Hit(id='1', score=0.3365)])
    """

    name = "bim"
    takes_relevant = True
    uses_length = False

    def weight(self, term: Terms, corpus: Corpus) -> Floats:
        return relevance_weight(term, corpus)

    def saturation(self, tf: Floats, length: Floats, corpus: Corpus) -> Floats:
        return np.ones_like(tf)
