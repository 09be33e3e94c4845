"""RM3 (Lavrenko and Croft, 2001; Abdul-Jaleel and others, 2004), over BM25."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from eliteness._util.arrays import ratio
from eliteness.errors import ArgumentError
from eliteness.models.bm25 import BM25
from eliteness.models.first_pass import FirstPass, SecondPass
from eliteness.models.model import Corpus, Grid, grid_range

MAX_FEEDBACK = 1000


@dataclass(frozen=True)
class RM3(BM25):
    """BM25 with pseudo-relevance feedback, the standard baseline for query expansion. Its spec is `rm3`.

    A first pass finds the best documents, unless some are given as `relevant`. Their likeliest terms, other than stop
    words and function words, are mixed into the query for a second pass. It needs `store=True`::

        likelihood = sum over those documents of  score * tf / dl
        new query  = original * query + (1 - original) * likelihoods, scaled to the query's length

    Args:
        k1: How slowly the repeats of a word stop adding to the score: 0 or more. At 0, only its presence counts.
        b: How far length counts against a document, from 0 (not at all) to 1 (in proportion).
        documents: How many documents to read, a whole number from 1 to 1,000.
        terms: How many terms to take, a whole number from 1 to 1,000.
        original: The share of the weight that the original query keeps, from 0 to 1.

    Example:
        >>> index = Index()
        >>> index.add(read("examples"))
        10
        >>> list(index.search("flutter", model=RM3(terms=3), relevant=["tunnel"]).added_terms)
        ['wind', 'tunnel', 'model']
    """

    documents: float = 10
    terms: float = 10
    original: float = 0.5

    name = "rm3"
    grid: ClassVar[Grid] = {
        "documents": (3, 5, 10, 20),
        "terms": (5, 10, 20, 40),
        "original": grid_range(0.3, 0.9, 0.2),
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("original", 0, 1)
        for name in "documents", "terms":
            self._check(name, 1, MAX_FEEDBACK)
            if getattr(self, name) % 1:
                raise ArgumentError(f"{name} must be a whole number, not {getattr(self, name)}")

    @property
    def first_pass_depth(self) -> int:
        return int(self.documents)

    def refine(self, top: FirstPass, corpus: Corpus) -> SecondPass:
        trust = top.is_relevant if top.is_relevant.any() else np.maximum(top.scores, 0)
        likelihoods = top.sum_by_term(top.vectors.tfs * ratio(trust, top.lengths)[top.posting_texts])
        likelihoods *= ~(top.is_stop | top.is_light)
        likelihoods *= top.best_terms(likelihoods, int(self.terms))
        # The added terms are scaled to the query's length, so that scores stay on BM25's scale.
        lengths = top.sum_by_group(abs(top.boosts)) + (top.query_sizes == 0)
        scales = ratio(lengths, top.sum_by_group(likelihoods))[top.term_groups]
        mixed = self.original * top.boosts + (1 - self.original) * scales * likelihoods
        return SecondPass(np.where(scales > 0, mixed, top.boosts))
