"""Ranking by the 2-Poisson weight itself, from each word's fitted classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from eliteness._util.arguments import show
from eliteness._util.arrays import Array
from eliteness.errors import ArgumentError
from eliteness.mixture.weight import Contrast, Evidence, exact_limit, weight
from eliteness.models.model import Corpus, Floats, Grid, Model, Terms, grid_range, pivoted

_NO_EVIDENCE = (0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Learned:
    """What a set of judged queries says of their terms: the fields of `Evidence`, by term."""

    evidence: Mapping[str, tuple[float, ...]]

    def __repr__(self) -> str:
        return f"{len(self.evidence)} words"


@dataclass(frozen=True)
class TwoPoisson(Model):
    """The 2-Poisson weight itself, from each word's classic fit. Its spec is `two-poisson`.

    p1 and p0 are the probabilities that a relevant and any other document are elite. A match adds w(tf), which is
    reported as a weight, its limit, times a saturation::

        w(tf)    = ln[g(p1, tf) g(p0, 0) / (g(p1, 0) g(p0, tf))]
        g(p, tf) = p Poisson(tf; elite_rate) + (1 - p) Poisson(tf; non_elite_rate)

    Without judgments, p0 = pi and p1 = pi + prior (1 - pi). Judgments move both. They come from the documents given as
    `relevant`, or from other queries through `learn_two_poisson`. A word for which BIC prefers one Poisson counts as
    elite wherever it occurs, which gives it an idf and no use for tf.

    Args:
        b: From 0 to 1. Both rates are multiplied by BM25's norm, 1 - b + b dl / avgdl.
        prior: How far p1 is from pi toward 1 without judgments, from 0 to 1.
        smoothing: How many judgments the prior counts as, from 0 to 1e9.
        learned: The evidence from judged queries, which `learn_two_poisson` sets.

    Example:
        >>> index = Index()
        >>> index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
        5
        >>> index.search("ox", model=TwoPoisson(b=0.75))
        Hits([Hit(id='0', score=1.5581), Hit(id='1', score=1.5581)])
    """

    b: float = 0.0
    prior: float = 0.6
    smoothing: float = 1.0
    learned: Learned | None = None

    name = "two-poisson"
    grid: ClassVar[Grid] = {"b": grid_range(0, 1, 0.25), "prior": (0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97)}
    takes_relevant = True
    can_learn = True

    def __post_init__(self) -> None:
        self._check("b", 0, 1)
        self._check("prior", 0, 1)
        self._check("smoothing", 0, 1e9)
        if not isinstance(self.learned, Learned | None):
            raise ArgumentError(f"learned comes from learn_two_poisson, and cannot be {show(self.learned)}")

    @property
    def uses_length(self) -> bool:
        return self.b > 0

    def term_parameters(self, term: Terms, corpus: Corpus) -> tuple[Floats, ...]:
        contrast = term_contrast(term, corpus, term.fit.is_clear)
        judged, prior_p1 = term_evidence(term, contrast), contrast.pi + self.prior * (1 - contrast.pi)
        if self.learned:
            learned = [self.learned.evidence.get(name, _NO_EVIDENCE) for name in term.names]
            judged = Evidence(*(np.array(judged) + np.reshape(learned, (-1, 3)).T))
        p1, p0 = judged.probabilities(
            contrast.pi, corpus.documents, prior_p1, np.where(judged.pairs, self.smoothing, 1)
        )
        return p1, p0, contrast.slope, contrast.gap, exact_limit(p1, p0, contrast.gap)

    def weight(self, term: Terms, corpus: Corpus) -> Floats:
        return self.term_parameters(term, corpus)[-1]

    def length_factor(self, length: Floats, corpus: Corpus) -> Floats:
        return pivoted(length, self.b, corpus)

    def saturation(
        self, tf: Floats, length: Floats, corpus: Corpus,
        p1: Floats, p0: Floats, slope: Floats, gap: Floats, limit: Floats,
    ) -> Floats:  # fmt: skip
        return weight(tf, p1, p0, slope, gap * self.length_factor(length, corpus)) / np.where(limit, limit, 1)


def term_contrast(term: Terms, corpus: Corpus, has_two_classes: Array) -> Contrast:
    """Return the contrast between each term's two classes, from its classic fit."""
    fit = term.fit
    return Contrast.of(fit.pi, fit.elite_rate, fit.non_elite_rate, term.df / corpus.documents, has_two_classes)


def term_evidence(term: Terms, contrast: Contrast) -> Evidence:
    """Return the evidence about each term from one query's known relevant documents."""
    if not term.relevant:
        return Evidence(0 * term.df, 0 * term.df, 0 * term.df)
    ones = np.ones(len(term.names))
    term_indices, tfs = term.relevant_postings
    with_word = np.bincount(term_indices, contrast.posterior(term_indices, tfs), len(ones))
    without_word = (term.relevant - term.relevant_df) * contrast.posterior(slice(None), 0.0)
    return Evidence(ones, term.relevant * ones, with_word + without_word)
