"""The elite models: BM25 with what the 2-Poisson model knows of each word, in one pass or two."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from eliteness._util.arrays import ratio, sums
from eliteness.models.bm25 import BM25
from eliteness.models.first_pass import FirstPass, SecondPass
from eliteness.models.model import Corpus, Floats, Grid, Model, Terms, grid_range

_REFERENCE_LENGTH = 100
# Adding this to both counts pulls the burstiness of rare terms toward 1.
_PRIOR_DOCUMENTS = 10
_DEPTH = 50
_LEAD_WORDS = 10
_FEEDBACK_DOCUMENTS, _FEEDBACK_TERMS, _MIN_DOCUMENTS_PER_TERM = 20, 20, 3
_TRUST_POWER = 6
_SHORT_QUERY = 10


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
        idf = np.log((documents + 1) / (df + 0.5))
        return np.asarray(idf**self.rarity * burstiness**self.burst * np.where(term.is_light, self.light, 1))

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
    """`EliteFast` with a second pass, which rescores the best 50 documents and expands the query. Its spec is `elite`.

    It ranks best of the built-in models, at about a tenth of BM25's speed, and needs `store=True`. Each of the 50
    documents gains, for each query word, that word's weight times the sum of::

        early words    = lead / (1 + position / 10), at the word's first position, not counting stop words
        near words     = near x / (x + 1), where x is the sum of 1 / distance to other query words
                         within eight, divided by the length factor
        like documents = the rise in saturation when tf gains neighbours times the mean tf in the
                         other 49, weighted by the cube of their cosines

    Then up to 20 terms join the query, from those that three of the best 20 documents share, or from the documents
    given as `relevant`. All documents are ranked by the new query, and the 50 keep their gains.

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
        neighbours: The share of its neighbours' counts that a document gains, from 0 to 100.
        feedback: The most that the new terms add to the best documents, as a multiple of the best score, from 0 to
            100. They add less for a query of over ten terms.

    Example:
        >>> index = Index()
        >>> index.add(read("examples"))
        10
        >>> index.search("what is flutter", k=1, model=Elite()).ids
        ['flutter']
        >>> list(index.explain("what is flutter", "flutter", model=Elite()).gains)
        ['early words', 'near words', 'like documents']
    """

    lead: float = 1.0
    near: float = 0.4
    neighbours: float = 0.25
    feedback: float = 0.5

    name = "elite"
    grid: ClassVar[Grid] = {
        "burst": (0.2, 0.5, 0.8), "lead": (0, 0.5, 1, 1.5), "neighbours": (0, 0.25, 0.5), "feedback": (0, 0.25, 0.5, 1),
    }  # fmt: skip
    takes_relevant = True

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in "lead", "near", "neighbours", "feedback":
            self._check(name, 0, 100)

    @property
    def first_pass_depth(self) -> int:
        return _DEPTH

    def refine(self, top: FirstPass, corpus: Corpus) -> SecondPass:
        bm25 = self.bm25(corpus)
        scales = 1 / bm25.length_factor(np.maximum(top.lengths, 1), corpus)
        gains = self._gains(top, bm25, scales)
        scores = sum(gains.values(), top.scores) * ~top.is_relevant
        saturations = bm25.saturate(top.vectors.tfs * scales[top.posting_texts])
        added_boosts, added_scores = self._expand(top, np.maximum(scores, 0), saturations)
        return SecondPass(top.boosts + added_boosts, scores + added_scores, gains)

    def _gains(self, top: FirstPass, bm25: BM25, scales: Floats) -> dict[str, Floats]:
        """Return what each text gains, by cause."""
        values = (1 + np.log(top.vectors.tfs)) * (top.weights * ~top.is_stop)[top.vectors.posting_terms]
        texts, terms, tfs, first_positions, proximity, neighbour_tfs = top.evidence(values, scales * ~top.is_relevant)
        scaled_tfs, proximity = tfs * scales[texts], proximity * scales[texts]

        def saturate(counts: Floats) -> Floats:
            return ratio(counts * (bm25.k1 + 1), counts + bm25.k1)

        by_term = {
            "early words": self.lead * (tfs > 0) / (1 + first_positions / _LEAD_WORDS),
            "near words": self.near * proximity / (proximity + 1),
            "like documents": saturate(scaled_tfs + self.neighbours * neighbour_tfs) - saturate(scaled_tfs),
        }
        weights = np.maximum(top.boosts * top.weights, 0)[terms]
        return {cause: sums(texts, weights * gain, len(scales)) for cause, gain in by_term.items()}

    def _expand(self, top: FirstPass, scores: Floats, saturations: Floats) -> tuple[Floats, Floats]:
        """Return the boost that feedback adds to each local term, and the score that this adds to each text."""
        best, texts, has_relevant = top.max_by_group(scores), top.posting_texts, top.is_relevant.any()
        # A long query already says most of what feedback would.
        share = self.feedback * _SHORT_QUERY / np.maximum(top.query_sizes, _SHORT_QUERY)
        is_read, min_documents = top.best_texts(scores, _FEEDBACK_DOCUMENTS), _MIN_DOCUMENTS_PER_TERM
        trust = is_read * ratio(scores, best[top.text_groups]) ** _TRUST_POWER
        if has_relevant:
            trust, is_read, min_documents, share = top.is_relevant, top.is_relevant, 1, 4 * share
        boosts = top.sum_by_term(saturations * trust[texts]) * ~(top.is_stop | top.is_light)
        boosts *= top.sum_by_term(is_read[texts]) >= min_documents
        boosts *= top.best_terms(boosts * top.weights, _FEEDBACK_TERMS)
        by_text = sums(texts, saturations * (boosts * top.weights)[top.vectors.posting_terms], len(scores))
        scale = ratio(share * np.where(best > 0, best, has_relevant), top.max_by_group(by_text * is_read))
        return boosts * scale[top.term_groups], by_text * scale[top.text_groups]
