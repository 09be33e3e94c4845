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
from eliteness.models.two_poisson import Learned, term_contrast, term_evidence
from eliteness.search.searcher import Searcher

_TFS_SHOWN = np.array([1, 2, 3, 4, 5, 10])


@dataclass(frozen=True)
class JudgedWeight:
    """A word's 2-Poisson weight, estimated from the judged queries that have the word.

    It is the `judged` of a `TermFit`. Print it for a table. A word with no elite class counts as elite wherever it
    occurs. Probabilities are kept 1e-9 away from 0 and 1, so that the weight stays finite.

    Attributes:
        queries: The number of queries that have the word and a relevant document.
        pairs: The number of their (query, relevant document) pairs.
        p1: The probability that a relevant document is elite: the mean of P(elite) over those pairs.
        p0: The probability that any other document is elite: the mean over all the other pairs of those queries.

    Example:
        >>> index = Index()
        >>> index.add("flutter " * count + "wing test" for count in [0] * 90 + [1, 1, 4, 5, 5, 6, 6, 7, 8, 9])
        100
        >>> judged = index.term("flutter", queries={"q": "flutter"}, qrels={"q": {"90": 1, "98": 1, "99": 1}}).judged
        >>> judged.pairs, round(judged.p1, 2), round(judged.p0, 2)
        (3, 0.68, 0.06)
        >>> print(judged.weight([1, 2, 5]).round(2))
        [0.82 3.4  3.48]
    """

    queries: int
    pairs: int
    p1: float
    p0: float
    _slope: float
    _gap: float

    def weight(self, tf: ArrayLike) -> Any:
        """Return w(tf), the log odds of relevance that a count adds over a count of zero.

        Args:
            tf: A count, or an array of them.
        """
        return weight.weight(np.asarray(tf, np.float64), self.p1, self.p0, self._slope, self._gap)[()] + 0.0

    @property
    def limit(self) -> float:
        """The usual approximation of the weight's limit, ln[p1 (1 - p0) / ((1 - p1) p0)]."""
        return float(weight.approximate_limit(self.p1, self.p0))

    @property
    def exact_limit(self) -> float:
        """The value that w(tf) really tends to as tf grows."""
        return float(weight.exact_limit(self.p1, self.p0, self._gap))

    @property
    def nearest_k1(self) -> float:
        """The k1 for which tf / (tf + k1) is nearest to w(tf) / `exact_limit`, by least squares.

        The counts compared run from 1 to 10, or to twice the count at which the two classes are equally likely.
        """
        return weight.nearest_k1(self.p1, self.p0, self._slope, self._gap)

    def bm25_curve(self, tf: Array, k1: float) -> Array:
        """Return BM25's saturation at average length, scaled to have the same limit as the weight.

        Args:
            tf: An array of counts.
            k1: BM25's k1.
        """
        return np.asarray(self.exact_limit * tf / np.where(tf, tf + k1, 1))

    def __str__(self) -> str:
        k1, pairs = self.nearest_k1, counted(self.pairs, "relevant pair")
        curves = {"w(tf)": self.weight(_TFS_SHOWN), f"BM25, k1 = {k1:g}": self.bm25_curve(_TFS_SHOWN, k1)}
        rows = [[name, *(f"{value:.2f}" for value in curve)] for name, curve in curves.items()]
        return (
            f"In {counted(self.queries, 'query', 'queries')} ({pairs}): p1 = {self.p1:.3f}, p0 = {self.p0:.3f}\n"
            f"The weight tends to {self.exact_limit:.2f} (approximately {self.limit:.2f}). "
            f"The nearest k1 is {k1:g}.\n\n" + table(["tf", *map(str, _TFS_SHOWN)], rows)
        )


def _queries_with_relevant(searcher: Searcher, judged: JudgedQueries) -> Iterator[tuple[list[str], Array]]:
    """Yield the distinct terms and the relevant doc ids of each query that has a relevant document in the index."""
    reader = searcher.reader
    doc_ids = judged.doc_ids(reader.find)
    for query_id, query in judged.queries.items():
        relevant = {doc_ids[document] for document, grade in judged.qrels[query_id].items() if grade > 0} - {-1}
        if relevant:
            words = reader.analyzer.split(query if isinstance(query, str) else " ".join(query))
            yield list(dict.fromkeys(reader.analyzer.terms(words))), np.array(sorted(relevant))


def judge_term(searcher: Searcher, term: str, judged: JudgedQueries) -> JudgedWeight | None:
    """Estimate a term's weight, or return None if no query with a relevant document has the term."""
    statistics = searcher.statistics.look_up([term])
    contrast = term_contrast(statistics, searcher.corpus, statistics.fit.pi > 0)
    by_query = [
        term_evidence(searcher.statistics.look_up([term], relevant), contrast)
        for terms, relevant in _queries_with_relevant(searcher, judged)
        if term in terms
    ]
    if not by_query:
        return None
    evidence = Evidence(*np.sum(by_query, axis=0))
    p1, p0 = evidence.probabilities(contrast.pi, searcher.corpus.documents, 0, 0)
    counts = int(evidence.queries.item()), int(evidence.pairs.item())
    return JudgedWeight(*counts, p1.item(), p0.item(), contrast.slope.item(), contrast.gap.item())


def learn(searcher: Searcher, judged: JudgedQueries) -> Learned:
    """Sum, for each term of the queries, the evidence that their relevant documents give."""
    totals: dict[str, Array] = {}
    for terms, relevant in _queries_with_relevant(searcher, judged):
        statistics = searcher.statistics.look_up(terms, relevant)
        evidence = term_evidence(statistics, term_contrast(statistics, searcher.corpus, statistics.fit.is_clear))
        for term, row in zip(terms, np.transpose(evidence), strict=True):
            totals[term] = totals.get(term, 0) + row
    if not totals:
        raise NotFoundError("there is nothing to learn from: no query has both words and a relevant document")
    return Learned({term: tuple(row.tolist()) for term, row in totals.items()})
