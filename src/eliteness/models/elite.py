"""BM25, with what the 2-Poisson model knows of each word, and answers to that model's limits: docs/elite.md."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from eliteness.models.bm25 import BM25
from eliteness.models.model import Corpus, Floats, Grid, Model, Terms, steps
from eliteness.models.top import Refinement, Top, ratio, sums

_USUAL_LENGTH = 100
# So many documents' worth of belief that a word is not bursty.
_PRIOR_DOCUMENTS = 10
_DEPTH = 50
_LEAD_WORDS = 10
_FEEDBACK_DOCUMENTS, _FEEDBACK_TERMS, _FEWEST_SHARING = 20, 20, 3
_TRUST_POWER = 6
_SHORT_QUERY = 10


@dataclass(frozen=True)
class EliteFast(Model):
    """`k1` and `b` hold for documents of a hundred words on average, and move with that average by `growth`.

    A word's weight is idf to the power `rarity`, times its burstiness to the power `burst`, times `light` if it is
    a function word. `k3` saturates its repeats in the query.
    """

    k1: float = 1.2
    b: float = 0.75
    growth: float = 0.2
    rarity: float = 1.2
    burst: float = 0.5
    light: float = 0.2
    k3: float = 8.0

    name = "elite-fast"
    grid: ClassVar[Grid] = {"k1": (0.6, 0.9, 1.2, 1.6, 2.2, 3), "b": steps(0.3, 0.9, 0.15), "burst": steps(0, 1, 0.25)}

    def __post_init__(self) -> None:
        for name, most in {"k1": 1e6, "b": 1, "growth": 1, "rarity": 4, "burst": 2, "light": 1, "k3": 1e9}.items():
            self._check(name, 0, most)

    @property
    def query_saturation(self) -> float:
        return self.k3

    def weight(self, term: Terms, corpus: Corpus) -> Floats:
        df, documents = term.df, corpus.documents
        # One Poisson would spread the word's occurrences over so many documents. An elite class takes fewer.
        expected = -documents * np.expm1(-term.cf / documents)
        burstiness = (expected + _PRIOR_DOCUMENTS) / (df + _PRIOR_DOCUMENTS)
        idf = np.log((documents + 1) / (df + 0.5))
        return np.asarray(idf**self.rarity * burstiness**self.burst * np.where(term.is_light, self.light, 1))

    def bm25(self, corpus: Corpus) -> BM25:
        """Long documents repeat their words, so counts saturate later, and length is more often just wordiness."""
        scale = (corpus.average_length / _USUAL_LENGTH) ** self.growth
        return BM25(self.k1 * scale, self.b * scale**3 / (self.b * scale**3 + (1 - self.b)))

    def length_factor(self, length: Floats, corpus: Corpus) -> Floats:
        return self.bm25(corpus).length_factor(length, corpus)

    def saturation(self, tf: Floats, length: Floats, corpus: Corpus) -> Floats:
        return self.bm25(corpus).saturation(tf, length, corpus)


@dataclass(frozen=True)
class Elite(EliteFast):
    """The best fifty documents are read. They gain for words that come early (`lead`) or close together (`near`), and
    for those of documents like them (`neighbours`). Words that the best of them share join the query (`feedback`).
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

    def refine(self, top: Top, corpus: Corpus) -> Refinement:
        bm25 = self.bm25(corpus)
        scales = 1 / bm25.length_factor(np.maximum(top.lengths, 1), corpus)
        gains = self._gains(top, bm25, scales)
        scores = sum(gains.values(), top.scores) * ~top.is_marked
        saturations = bm25.saturate(top.tfs * scales[top.texts])
        added, their_scores = self._added(top, np.maximum(scores, 0), saturations)
        return Refinement(top.amounts + added, scores + their_scores, gains)

    def _gains(self, top: Top, bm25: BM25, scales: Floats) -> dict[str, Floats]:
        vectors = (1 + np.log(top.tfs)) * (top.weights * ~top.is_stop)[top.slots]
        texts, slots, tfs, first_places, nearness, lent = top.evidence(vectors, scales * ~top.is_marked)
        own, nearness = tfs * scales[texts], nearness * scales[texts]

        def saturate(counts: Floats) -> Floats:
            return ratio(counts * (bm25.k1 + 1), counts + bm25.k1)

        by_term = {
            "early words": self.lead * (tfs > 0) / (1 + first_places / _LEAD_WORDS),
            "near words": self.near * nearness / (nearness + 1),
            "like documents": saturate(own + self.neighbours * lent) - saturate(own),
        }
        weights = np.maximum(top.amounts * top.weights, 0)[slots]
        return {cause: sums(texts, weights * gain, len(scales)) for cause, gain in by_term.items()}

    def _added(self, top: Top, scores: Floats, saturations: Floats) -> tuple[Floats, Floats]:
        """How much more of each slot the query gets, and what that adds to each text."""
        best = top.most_by_group(scores)
        # A long query already says most of what feedback would.
        share = self.feedback * _SHORT_QUERY / np.maximum(top.query_sizes, _SHORT_QUERY)
        is_read, fewest = top.best_texts(scores, _FEEDBACK_DOCUMENTS), _FEWEST_SHARING
        trust = is_read * ratio(scores, best[top.text_groups]) ** _TRUST_POWER
        if top.is_marked.any():
            trust, is_read, fewest, share = top.is_marked, top.is_marked, 1, 4 * share
        amounts = top.sum_by_slot(saturations * trust[top.texts]) * ~(top.is_stop | top.is_light)
        amounts *= top.sum_by_slot(is_read[top.texts]) >= fewest
        amounts *= top.best_slots(amounts * top.weights, _FEEDBACK_TERMS)
        by_text = sums(top.texts, saturations * (amounts * top.weights)[top.slots], len(scores))
        scale = ratio(share * np.where(best > 0, best, top.is_marked.any()), top.most_by_group(by_text * is_read))
        return amounts * scale[top.slot_groups], by_text * scale[top.text_groups]
