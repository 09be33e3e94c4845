"""A model made ready for one state of an index."""

import copy
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np

from eliteness._util.arrays import Array
from eliteness.errors import ArgumentError
from eliteness.models import BM25F, Model, formulas
from eliteness.scoring.curves import Curves
from eliteness.scoring.fields import Fielded
from eliteness.scoring.statistics import Statistics, TermStatistics
from eliteness.scoring.tables import Weighing, fill_tables

_Kept = TypeVar("_Kept")
_MODELS_KEPT = 4
# How much sooner a term's repeats are added than its singles: they are fewer, and score higher.
_REPEATS_PRIORITY = 8.0


class Scorer:
    def __init__(self, model: Model, statistics: Statistics) -> None:
        self.model, self._corpus = copy.copy(model), statistics.corpus  # The caller may go on to change its own.
        self.tables = [fill_tables(model, self._corpus, leaf) for leaf in statistics.leaves]
        self._curves = Curves(self.model, statistics, self.tables) if model.has_term_curves else None
        self.fielded = Fielded(model, statistics, self.tables) if isinstance(model, BM25F) else None
        repeats_priority = _REPEATS_PRIORITY
        if not self._curves:
            once, twice = formulas.saturations(model, self._corpus, np.array([1.0, 2.0]), np.array([2.0, 2.0]))
            if np.float32(once) == np.float32(twice):  # A term's two lists stay together, so that ties are exact.
                repeats_priority = 1.0
        self.manner = bool(model.is_cosine), float(model.query_saturation), repeats_priority

    def weigh(self, terms: TermStatistics, tokens: Array, amounts: Array) -> Weighing:
        check_relevant(self.model, terms)
        if self._curves:
            return Weighing(terms, tokens, amounts, *self._curves.tables_for(terms))
        if self.fielded:
            return self.fielded.weigh(terms, tokens, amounts)
        return Weighing(terms, tokens, amounts, terms.weights(self.model), self.tables)


def check_relevant(model: Model, terms: TermStatistics) -> None:
    if terms.relevant and not model.takes_relevant:
        raise ArgumentError(f"{model} has no use for relevant documents: choose bm25, bim, two-poisson, rm3 or elite")


class ByModel(Generic[_Kept]):
    """What has been made for the last few models."""

    def __init__(self, make: Callable[[Model], _Kept]) -> None:
        self._make, self._kept = make, dict[tuple[Any, ...], _Kept]()

    def of(self, model: Model) -> _Kept:
        key = (type(model), *vars(model).values())
        try:
            made = self._kept.get(key)
        except TypeError:  # It holds a list or the like, which may have changed since.
            return self._make(model)
        if made is None:
            made = self._make(model)
            self._kept = dict([*self._kept.items(), (key, made)][-_MODELS_KEPT:])
        return made
