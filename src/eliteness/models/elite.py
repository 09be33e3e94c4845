"""The elite models: BM25 with what the 2-Poisson model knows of each word, in one pass or two."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from eliteness._util.arrays import ratio, sums
from eliteness.kernels.rescoring.structs import ExpansionOptions, PassageOptions, RescoringOptions
from eliteness.models.bm25 import BM25
from eliteness.models.first_pass import FirstPass, Rescoring
from eliteness.models.model import Corpus, Floats, Grid, Model, Terms, grid_range

_REFERENCE_LENGTH = 100
# Adding this to both counts pulls the burstiness of rare terms toward 1.
_PRIOR_DOCUMENTS = 10
_DEPTH = 50
_PASSAGE_WORDS = 100
# A document's rate for a word is estimated as if it had this many more words, at the rates of the whole index.
_PRIOR_WORDS = 1000
_EXPANSION = ExpansionOptions(share=0, terms=30, min_documents=3, short_query=10, short_document=200)


def _idf(df: Floats, documents: float) -> Floats:
    return np.log((documents + 1) / (df + 0.5))


def _passage_doc_freqs(term: Terms, passages: float) -> Floats:
    """Estimate how many passages have each term, if every document has so many.

    In a document that has the term, one passage has its first occurrence, and the others fall at random.
    """
    passages_missed = (passages - 1) * (1 - 1 / passages) ** (term.cf / term.df - 1)
    return term.df * (passages - passages_missed)


@dataclass(frozen=True)
class EliteFast(Model):
    """BM25 with more weight for words that cluster in few documents, in one pass. Its spec is `elite-fast`.

    A word's burstiness is the number of documents that one Poisson would spread it over, divided by the number that
    have it::

        burstiness = (N (1 - exp(-cf / N)) + 10) / (df + 10)
        weight     = idf^rarity * burstiness^burst * (light, for a function word)

    The idf and the saturation are those of `BM25`. With s = (avgdl / 100)^growth, k1 is multiplied by s, and the odds
    of b by s^3. A word that the query has n times counts n (k3 + 1) / (n + k3) times.

    Args:
        k1: BM25's k1 at an average length of 100, from 0 to 1e6.
        b: BM25's b at an average length of 100, from 0 to 1.
        growth: How fast k1 and b rise with the average length, from 0 to 1.
        rarity: The power of idf, from 0 to 4.
        burst: The power of burstiness, from 0 to 2.
        light: The factor for a function word, such as "what", from 0 to 1. Only English has a list of them.
        k3: How slowly a word's repeats in the query stop counting, from 0 to 1e9.

    Example:
        >>> index = Index()
        >>> index.add(read("examples"))
        10
        >>> index.search("what is flutter", k=2, model=EliteFast()).ids
        ['flutter', 'divergence']
    """

    k1: float = 1.2
    b: float = 0.75
    growth: float = 0.2
    rarity: float = 1.2
    burst: float = 0.5
    light: float = 0.2
    k3: float = 8.0

    name = "elite-fast"
    grid: ClassVar[Grid] = {
        "k1": (0.6, 0.9, 1.2, 1.6, 2.2, 3),
        "b": grid_range(0.3, 0.9, 0.15),
        "burst": grid_range(0, 1, 0.25),
    }

    def __post_init__(self) -> None:
        maxima = {"k1": 1e6, "b": 1, "growth": 1, "rarity": 4, "burst": 2, "light": 1, "k3": 1e9}
        for name, maximum in maxima.items():
            self._check(name, 0, maximum)

    @property
    def query_saturation(self) -> float:
        return self.k3

    def weight(self, term: Terms, corpus: Corpus) -> Floats:
        df, documents = term.df, corpus.documents
        # One Poisson would spread the word's occurrences over this many documents. An elite class has fewer.
        expected = -documents * np.expm1(-term.cf / documents)
        burstiness = (expected + _PRIOR_DOCUMENTS) / (df + _PRIOR_DOCUMENTS)
        weights: Floats = _idf(df, documents) ** self.rarity * burstiness**self.burst
        return weights * np.where(term.is_light, self.light, 1)

    def bm25(self, corpus: Corpus) -> BM25:
        """Return the BM25 whose saturation this model uses.

        Long documents repeat their words, so k1 and b rise with the average length.

        Args:
            corpus: The statistics of the index.
        """
        scale = (corpus.average_length / _REFERENCE_LENGTH) ** self.growth
        return BM25(self.k1 * scale, self.b * scale**3 / (self.b * scale**3 + (1 - self.b)))

    def length_factor(self, length: Floats, corpus: Corpus) -> Floats:
        return self.bm25(corpus).length_factor(length, corpus)

    def saturation(self, tf: Floats, length: Floats, corpus: Corpus) -> Floats:
        return self.bm25(corpus).saturation(tf, length, corpus)


@dataclass(frozen=True)
class Elite(EliteFast):
    """`EliteFast`, whose best 50 documents are scored again by their passages. Its spec is `elite`.

    It ranks best of the built-in models, and needs `store=True`. A word's weight among passages is its weight with
    the idf that it would have if every 100 words were a document. Each of the 50 documents gains::

        best passage = passage * the BM25 score of its best 100 words, by the weights among passages
        near words   = near * the sum of weight among passages * x / (x + 1), where x is the sum of
                       1 / distance to other query words within eight, over the length factor
        early words  = lead * the sum of weight / (1 + first position / 10)
        word rates   = rate * the query's log likelihood under Dirichlet smoothing, less the least of the 50

    Stop words take no position. Then up to 30 terms join the query, from those that three of the 50 documents
    share, or from the documents given as `relevant`. The new query ranks all documents, and the 50 keep their gains.
    Without `relevant`, they also get a head start that keeps them in front.

    Args:
        k1: BM25's k1 at an average length of 100, from 0 to 1e6.
        b: BM25's b at an average length of 100, from 0 to 1.
        growth: How fast k1 and b rise with the average length, from 0 to 1.
        rarity: The power of idf, from 0 to 4.
        burst: The power of burstiness, from 0 to 2.
        light: The factor for a function word, such as "what", from 0 to 1. Only English has a list of them.
        k3: How slowly a word's repeats in the query stop counting, from 0 to 1e9.
        lead: The gain for words that come early, from 0 to 100.
        near: The gain for query words that come close together, from 0 to 100.
        neighbours: The share of its neighbours' counts that a document gains, from 0 to 100. They are the other 49,
            weighted by the cube of their cosines. Above 0, a search takes several times as long.
        feedback: The most that the new terms add to the best documents, as a multiple of the best score, from 0 to
            100. They add less for a query of over ten terms, or if the best documents have over 200 words.
        passage: The gain for the best passage, from 0 to 100.
        rate: The gain for the rates of the query's words, from 0 to 100.

    Example:
        >>> index = Index()
        >>> index.add(read("examples"))
        10
        >>> index.search("what is flutter", k=1, model=Elite()).ids
        ['flutter']
        >>> list(index.explain("what is flutter", "flutter", model=Elite()).gains)
        ['early words', 'near words', 'best passage', 'word rates', 'head start']
    """

    lead: float = 1.5
    near: float = 1.0
    neighbours: float = 0.0
    feedback: float = 1.0
    passage: float = 0.5
    rate: float = 1.0

    name = "elite"
    grid: ClassVar[Grid] = {
        "burst": (0.2, 0.5, 0.8), "lead": (0, 1.5, 3), "passage": (0, 0.5, 1, 2), "feedback": (0, 0.5, 1, 2),
    }  # fmt: skip
    takes_relevant = True

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in "lead", "near", "neighbours", "feedback", "passage", "rate":
            self._check(name, 0, 100)

    @property
    def first_pass_depth(self) -> int:
        return _DEPTH

    def rescoring(self, corpus: Corpus) -> Rescoring:
        bm25, average = self.bm25(corpus), corpus.average_length
        options = RescoringOptions(
            k1=bm25.k1,
            b=bm25.b,
            average_length=average,
            lead=self.lead,
            near=self.near,
            passage=self.passage,
            rate=self.rate,
            prior_words=_PRIOR_WORDS,
            passages=PassageOptions(_PASSAGE_WORDS, min(average, _PASSAGE_WORDS), self.k1, self.b),
            expansion=_EXPANSION._replace(share=self.feedback),
        )
        likeness = partial(self._likeness, corpus=corpus) if self.neighbours else None
        return Rescoring(options, partial(self._term_columns, corpus=corpus), likeness)

    def _term_columns(self, term: Terms, corpus: Corpus) -> list[Floats]:
        weights, is_light = self.weight(term, corpus), term.is_light
        passages = max(corpus.average_length / _PASSAGE_WORDS, 1)
        passage_idfs = _idf(_passage_doc_freqs(term, passages), corpus.documents * passages)
        passage_factors = (passage_idfs / _idf(term.df, corpus.documents)) ** self.rarity
        rate_factors = np.where(is_light, self.light, 1) / np.where(weights > 0, weights, np.inf)
        rates_per_count = corpus.total_length / (_PRIOR_WORDS * term.cf)
        return [weights * ~is_light, passage_factors, rate_factors, rates_per_count]

    def _likeness(self, top: FirstPass, corpus: Corpus) -> Floats:
        """Return the rise in each text's score when it borrows counts from the documents that are like it."""
        bm25 = self.bm25(corpus)
        scales = 1 / bm25.length_factor(np.maximum(top.lengths, 1), corpus)
        values = (1 + np.log(top.vectors.tfs)) * (top.weights * ~top.is_stop)[top.vectors.posting_terms]
        texts, terms, tfs, neighbour_tfs = top.neighbour_counts(values, scales)

        def saturate(counts: Floats) -> Floats:
            return ratio(counts * (bm25.k1 + 1), counts + bm25.k1)

        scaled_tfs = tfs * scales[texts]
        rises = saturate(scaled_tfs + self.neighbours * neighbour_tfs) - saturate(scaled_tfs)
        return sums(texts, np.maximum(top.boosts * top.weights, 0)[terms] * rises, len(scales))
