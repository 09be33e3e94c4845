"""The 2-Poisson weight of words, from queries and their judgments."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from eliteness._util.arrays import Array
from eliteness._util.text import counted, table
from eliteness.errors import NotFoundError
from eliteness.judgments.judged_queries import JudgedQueries
from eliteness.mixture import weight
from eliteness.mixture.weight import Evidence
from eliteness.models.two_poisson import Learned, contrast_of, evidence_of
from eliteness.search.searcher import Searcher

_COUNTS_SHOWN = np.array([1, 2, 3, 4, 5, 10])


@dataclass(frozen=True)
class JudgedWeight:
    """`p1` and `p0` are the chances that a relevant and another document are elite."""

    queries: int
    pairs: int
    p1: float
    p0: float
    _slope: float
    _gap: float

    def weight(self, tf: ArrayLike) -> Any:
        """w(tf), for a number or an array."""
        return weight.weight(np.asarray(tf, np.float64), self.p1, self.p0, self._slope, self._gap)[()] + 0.0

    @property
    def limit(self) -> float:
        return float(weight.approximate_limit(self.p1, self.p0))

    @property
    def exact_limit(self) -> float:
        return float(weight.exact_limit(self.p1, self.p0, self._gap))

    @property
    def nearest_k1(self) -> float:
        return weight.nearest_k1(self.p1, self.p0, self._slope, self._gap)

    def bm25_curve(self, tf: Array, k1: float) -> Array:
        """BM25's saturation at average length, with the same limit as the weight."""
        return np.asarray(self.exact_limit * tf / np.where(tf, tf + k1, 1))

    def __str__(self) -> str:
        k1, pairs = self.nearest_k1, counted(self.pairs, "relevant pair")
        curves = {"w(tf)": self.weight(_COUNTS_SHOWN), f"BM25, k1 = {k1:g}": self.bm25_curve(_COUNTS_SHOWN, k1)}
        rows = [[name, *(f"{value:.2f}" for value in curve)] for name, curve in curves.items()]
        return (
            f"In {counted(self.queries, 'query', 'queries')} ({pairs}): p1 = {self.p1:.3f}, p0 = {self.p0:.3f}\n"
            f"The weight tends to {self.exact_limit:.2f} (approximately {self.limit:.2f}). "
            f"The nearest k1 is {k1:g}.\n\n" + table(["tf", *map(str, _COUNTS_SHOWN)], rows)
        )


def _cases(searcher: Searcher, judged: JudgedQueries) -> Iterator[tuple[list[str], Array]]:
    """Each query's distinct terms and its relevant documents, if the index has any."""
    reader = searcher.reader
    numbers = judged.document_numbers(reader.find)
    for id_, query in judged.queries.items():
        relevant = {numbers[document] for document, grade in judged.qrels[id_].items() if grade > 0} - {-1}
        if relevant:
            words = reader.analyzer.split(query if isinstance(query, str) else " ".join(query))
            yield list(dict.fromkeys(reader.analyzer.terms(words))), np.array(sorted(relevant))


def judge_term(searcher: Searcher, term: str, judged: JudgedQueries) -> JudgedWeight | None:
    """None if no query with a relevant document has the term."""
    statistics = searcher.statistics.look_up([term])
    contrast = contrast_of(statistics, searcher.corpus, statistics.fit.pi > 0)
    found = [
        evidence_of(searcher.statistics.look_up([term], relevant), contrast)
        for terms, relevant in _cases(searcher, judged)
        if term in terms
    ]
    if not found:
        return None
    evidence = Evidence(*np.sum(found, axis=0))
    p1, p0 = evidence.chances(contrast.pi, searcher.corpus.documents, 0, 0)
    counts = int(evidence.queries.item()), int(evidence.pairs.item())
    return JudgedWeight(*counts, p1.item(), p0.item(), contrast.slope.item(), contrast.gap.item())


def learn(searcher: Searcher, judged: JudgedQueries) -> Learned:
    totals: dict[str, Array] = {}
    for terms, relevant in _cases(searcher, judged):
        statistics = searcher.statistics.look_up(terms, relevant)
        evidence = evidence_of(statistics, contrast_of(statistics, searcher.corpus, statistics.fit.is_clear))
        for term, row in zip(terms, np.transpose(evidence), strict=True):
            totals[term] = totals.get(term, 0) + row
    if not totals:
        raise NotFoundError("there is nothing to learn from: no query has both words and a relevant document")
    return Learned({term: tuple(row.tolist()) for term, row in totals.items()})
