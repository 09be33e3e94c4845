"""Explanations, which break a document's score down by term."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from eliteness._util import notebook
from eliteness._util.arrays import Array
from eliteness._util.text import printable, table
from eliteness.analysis.analyzer import spelled
from eliteness.kernels.plan import END_OF_QUERY, FIRST_TERM
from eliteness.mixture.weight import Contrast
from eliteness.models import BM25F, Model, formulas
from eliteness.search.asked import Batch
from eliteness.search.searcher import Searcher

if TYPE_CHECKING:
    from pandas import DataFrame

_HEADER = ["term", "in query", "tf", "df", "idf", "length factor", "saturation", "P(elite)", "score"]


class TermScore(NamedTuple):
    """What one query term adds to a document's score: a row of an `Explanation`.

    Attributes:
        term: The term, as the index holds it.
        query_weight: Its weight in the query, which is usually the number of times that it was typed.
        tf: Its count in the document.
        df: The number of documents that have it.
        idf: The model's weight for the term.
        length_factor: What tf is divided by to allow for the document's length, or None if there is no such number.
        saturation: The model's saturation of tf.
        p_elite: P(elite | tf) by the classic 2-Poisson fit, or None if the term has only one class.
        score: The product `query_weight * idf * saturation`.
        is_added: Whether feedback added the term to the query.

    Example:
        >>> index = Index()
        >>> index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
        5
        >>> (term,) = index.explain("ox", "0").terms
        >>> term.tf, term.df, round(term.idf, 2), round(term.saturation, 2), round(term.score, 2)
        (3, 2, 0.88, 1.43, 1.25)
    """

    term: str
    query_weight: float
    tf: int
    df: int
    idf: float
    length_factor: float | None
    saturation: float
    p_elite: float | None
    score: float
    is_added: bool = False


@dataclass(frozen=True)
class Explanation:
    """A document's score for a query, broken down by term, as `Index.explain` returns it.

    Print it for a table. It also shows as a table in a notebook.

    Attributes:
        id: The id of the document.
        score: The score that a search gives. It is the sum of the terms' scores and `addend`, within the rounding of
            float32.
        model: The spec of the model.
        length: The length of the document, not counting stop words.
        average_length: The average length of the index's documents.
        terms: A `TermScore` for each term of the query.
        addend: The part of the score that belongs to no term: an amount for length, or the gains of a second pass.
        gains: The gains of a second pass, by cause. It is empty under other models.

    Example:
        >>> index = Index()
        >>> index.add(["Green tea", "Black tea", "Black coffee"])
        3
        >>> print(index.explain("green tea", "0"))
        0 scores 1.4508 under bm25:k1=1.5,b=0.75
        Its length is 2, and the average is 2.0.
        <BLANKLINE>
        term   in query  tf  df     idf  length factor  saturation  P(elite)   score
        green         1   1   1  0.9808         1.0000      1.0000         -  0.9808
        tea           1   1   2  0.4700         1.0000      1.0000         -  0.4700
    """

    id: str
    score: float
    model: str
    length: int
    average_length: float
    terms: tuple[TermScore, ...]
    addend: float
    gains: dict[str, float] = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        """Return the attributes as a dict that can be written as JSON."""
        return vars(self) | {"terms": [term._asdict() for term in self.terms]}

    def to_frame(self) -> "DataFrame":
        """Return a pandas data frame with a row for each term. This needs the extra `frames`."""
        return notebook.data_frame(self.terms, TermScore._fields)

    def __str__(self) -> str:
        title, lengths, rows = self._shown()
        return f"{title}\n{lengths}\n\n{table(_HEADER, rows) if rows else 'The query has no words.'}"

    def _repr_html_(self) -> str:
        title, lengths, rows = self._shown()
        total = sum(abs(float(row[-1])) for row in rows) or 1
        rows = [[*row, notebook.bar(float(row[-1]) / total)] for row in rows]
        return notebook.page(f"{title}. {lengths}", notebook.html_table([*_HEADER, ""], rows))

    def _shown(self) -> tuple[str, str, list[list[str]]]:
        parts = self.gains or ({"length": self.addend} if self.addend else {})
        rows = [*map(_row, self.terms), *([f"({cause})", *[""] * 7, f"{part:.4f}"] for cause, part in parts.items())]
        title = f"{printable(self.id)} scores {self.score:.4f} under {printable(self.model)}"
        return title, f"Its length is {self.length:,}, and the average is {self.average_length:,.1f}.", rows


def _row(term: TermScore) -> list[str]:
    counts = ["+" * term.is_added + term.term, f"{term.query_weight:.4g}", f"{term.tf:,}", f"{term.df:,}"]
    factors = [term.idf, term.length_factor, term.saturation, term.p_elite] if term.df else [None] * 4
    return [*counts, *("-" if value is None else f"{value:.4f}" for value in factors), f"{term.score:.4f}"]


class Document(NamedTuple):
    """What a score depends on. The document need not be in the index."""

    tfs: Array
    """Of the batch's terms."""
    length: int
    norm: float
    worths: Array | None = None
    """Under BM25F: the tfs, weighted and normalised by field."""


class Breakdown(NamedTuple):
    """By term of the batch, but for the last."""

    query_weights: Array
    idfs: Array
    saturations: Array
    addend: float

    @property
    def scores(self) -> Array:
        return np.asarray(self.query_weights * self.idfs * self.saturations + 0.0)  # Which turns -0.0 into 0.0.


def break_down(searcher: Searcher, batch: Batch, model: Model, document: Document) -> Breakdown:
    """The model's formulas for the batch's one query."""
    terms, corpus = batch.terms, searcher.corpus
    is_term = batch.tokens != END_OF_QUERY
    amounts = batch.queries.amounts[is_term] if len(batch.queries.amounts) else None
    query_weights = np.bincount(batch.tokens[is_term], amounts, len(terms.names)).astype(np.float64)
    idfs, saturations = np.zeros((2, len(terms.names)))
    _, queries, plan = searcher.plan(batch, model)
    if not plan:
        return Breakdown(query_weights, idfs, saturations, 0.0)

    known, weights, mass = plan[0][: queries[1, FIRST_TERM]], plan[1][: queries[1, FIRST_TERM]], float(plan[2][0])
    known, weights = known[known < len(idfs)], weights[known < len(idfs)]  # BM25F has terms of its own.
    idfs[known] = formulas.weights(model, terms, corpus)[known]
    if model.is_cosine or model.query_saturation < np.inf:
        query_weights[known] = weights / np.where(idfs, idfs, 1)[known]
    held = known[document.tfs[known] > 0]
    of_term = [values[held] for values in formulas.term_parameters(model, terms, corpus)]
    saturations[held] = formulas.saturations(model, corpus, document.tfs[held], [document.length] * len(held), *of_term)
    if isinstance(model, BM25F) and document.worths is not None:
        saturations = model.saturate(document.worths)
    saturations /= document.norm if model.is_cosine else 1
    return Breakdown(query_weights, idfs, saturations, mass * formulas.addends(model, corpus, [document.length]).item())


def explain(searcher: Searcher, batch: Batch, model: Model, id_: str) -> Explanation:
    """The batch has been refined."""
    reader, terms, corpus = searcher.reader, batch.terms, searcher.corpus
    typed = set((batch.original or batch).terms.names)
    numbers = reader.require([id_])
    document = Document(terms.tfs_in(numbers.item()), reader.lengths(numbers).item(), reader.norms(numbers).item())
    if isinstance(model, BM25F) and document.tfs.any() and (fielded := searcher.scorers.of(model).fielded):
        document = document._replace(worths=fielded.worth_in(terms, numbers.item()))
    parts, rows = break_down(searcher, batch, model, document), []
    if terms.names:
        pi, elite_rate, non_elite_rate, *_ = terms.fit
        posteriors = Contrast.of(pi, elite_rate, non_elite_rate, pi, pi > 0).posterior(slice(None), document.tfs)
        rows = [
            TermScore(
                spelled(name),
                parts.query_weights.item(place),
                int(document.tfs[place]),
                int(terms.frequencies[place]),
                parts.idfs.item(place),
                _length_factor(model, document, place, searcher),
                parts.saturations.item(place),
                posteriors.item(place) if pi[place] else None,
                score,
                name not in typed,
            )
            for place, (name, score) in enumerate(zip(terms.names, parts.scores.tolist(), strict=True))
        ]
    score = searcher.score(batch, model, numbers).item()
    gains = batch.rescored.gains_of(numbers.item()) if batch.rescored else {}
    addend = parts.addend + sum(gains.values()) + 0.0
    return Explanation(id_, score, str(model), document.length, corpus.average_length, tuple(rows), addend, gains)


def _length_factor(model: Model, document: Document, place: int, searcher: Searcher) -> float | None:
    if isinstance(model, BM25F):
        worth = 0 if document.worths is None else document.worths[place]
        return float(document.tfs[place] / worth) if worth else None
    if model.is_cosine:
        return document.norm
    if not document.length:
        return None
    factor = model.length_factor(np.array(float(document.length)), searcher.corpus)
    return None if factor is None else float(factor)
