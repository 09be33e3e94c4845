"""Explanations, which break a document's score down by term."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from eliteness._util import notebook
from eliteness._util.text import printable, table

if TYPE_CHECKING:
    from pandas import DataFrame

_HEADER = ["term", "in query", "tf", "df", "idf", "length factor", "saturation", "P(elite)", "score"]


class TermScore(NamedTuple):
    """What one query term adds to a document's score: a row of an `Explanation`.

    Attributes:
        term: The term, as the index holds it. Variants that count as one term are joined by `|`.
        query_weight: Its weight in the query, which is usually the number of times that it was typed.
        tf: Its count in the document. It is a fraction if variants that count for less are among them.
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
    tf: float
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
        addend: The part of the score that belongs to no term: an amount for length, or the gains of a second pass
            and of a boost.
        gains: The gains of a second pass and of a boost, by cause. It is empty without those.
        boost: What a boost multiplied the rest of the score by.
        passage: Under `elite`, the text of the best passage from its first match to its last. It is None if the
            document is no longer than a passage, or was not among those read.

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
    boost: float = 1.0
    passage: str | None = None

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
        title += f", boosted {self.boost:.4g} times" * (self.boost != 1)
        facts = f"Its length is {self.length:,}, and the average is {self.average_length:,.1f}."
        if self.passage:
            facts += f"\nIts best passage is: {printable(' '.join(self.passage.split()))}"
        return title, facts, rows


def _row(term: TermScore) -> list[str]:
    counts = ["+" * term.is_added + term.term, f"{term.query_weight:.4g}", f"{term.tf:,}", f"{term.df:,}"]
    factors = [term.idf, term.length_factor, term.saturation, term.p_elite] if term.df else [None] * 4
    return [*counts, *("-" if value is None else f"{value:.4f}" for value in factors), f"{term.score:.4f}"]
