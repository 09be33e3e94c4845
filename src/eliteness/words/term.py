"""Fitting a mixture of Poissons to one word of an index."""

import html
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from eliteness._util import arguments, notebook
from eliteness._util.arrays import Array
from eliteness._util.text import counted, printable, table
from eliteness.analysis.analyzer import STOP_MARK, display_term
from eliteness.errors import ArgumentError, NotFoundError
from eliteness.judgments.judged_queries import JudgedQueries
from eliteness.mixture.fit import CountTable, Fit
from eliteness.mixture.fitting import Classes, fit_histogram
from eliteness.models import Model, formulas
from eliteness.query.plain import checked
from eliteness.scoring.statistics import TermStatistics
from eliteness.search.searcher import Searcher
from eliteness.words.judged_weight import JudgedWeight, judge_term

MIN_DOCUMENTS_FOR_A_FIT = 3
DOCUMENTS_SHOWN = 5


class EliteDocument(NamedTuple):
    """A document that is likely to be about a word, as `TermFit.elite_documents` lists it.

    Attributes:
        id: The id of the document.
        tf: The word's count in it.
        length: Its length.
        p_elite: The probability that it is elite for the word.

    Example:
        >>> index = Index()
        >>> index.add("flutter " * count + "wing test" for count in [0] * 90 + [1, 1, 4, 5, 5, 6, 6, 7, 8, 9])
        100
        >>> (best,) = index.term("flutter").elite_documents(1)
        >>> best.id, best.tf, round(best.p_elite, 2)
        ('99', 9, 1.0)
    """

    id: str
    tf: int
    length: int
    p_elite: float


@dataclass(frozen=True, eq=False, repr=False)
class TermFit(Fit):
    """A mixture of Poissons fitted to one word of an index, as `Index.term` returns it.

    It has everything that a `Fit` has, and the attributes below. Print it for a report.

    Attributes:
        term: The word, as it was asked for.
        stem: Its term, as the index holds it.
        df: The number of documents that have it.
        cf: The number of its occurrences in all documents.
        judged: Its `JudgedWeight`. It is None without judgments, or if no query with a relevant document has the word.

    Example:
        >>> index = Index()
        >>> index.add("flutter " * count + "wing test" for count in [0] * 90 + [1, 1, 4, 5, 5, 6, 6, 7, 8, 9])
        100
        >>> fit = index.term("Fluttering")
        >>> fit.stem, fit.df, fit.cf
        ('flutter', 10, 52)
        >>> [document.id for document in fit.elite_documents(2)]
        ['99', '98']
    """

    term: str
    stem: str
    df: int
    cf: int
    judged: JudgedWeight | None
    _searcher: Searcher = field(kw_only=True)
    _statistics: TermStatistics = field(kw_only=True)

    @property
    def caveat(self) -> str | None:
        """A sentence that says why the fit means little, if the word is a stop word or too few documents have it."""
        if self._statistics.names[0][0] == STOP_MARK:
            return "This is a stop word. Its counts follow the documents' lengths, and not what they are about."
        if self.df < MIN_DOCUMENTS_FOR_A_FIT:
            having = "1 document has" if self.df == 1 else f"{self.df} documents have"
            return f"Only {having} this word, which is too few to tell an elite class from chance."
        return None

    def elite_documents(self, k: int = 10) -> list[EliteDocument]:
        """List the documents that are most likely to be about the word, among those that have it.

        Args:
            k: The most documents to return.

        Returns:
            An `EliteDocument` for each, likeliest first.
        """
        reader = self._searcher.reader
        _, doc_ids, tfs = self._statistics.postings.in_documents(None)
        lengths = reader.lengths(doc_ids)
        scales = lengths / self._searcher.corpus.average_length
        # Log odds still tell documents apart where their probabilities have all rounded to 1.
        best = np.lexsort((lengths, -tfs, -self.log_odds(tfs, scales)))[: arguments.positive_integer("k", k)]
        columns = tfs[best].astype(np.int64), lengths[best], self.posterior(tfs[best], scales[best])
        ids = reader.ids(doc_ids[best].astype(np.uint32))
        return list(map(EliteDocument, ids, *(column.tolist() for column in columns)))

    def weights_under(self, model: Model, tfs: Array) -> Array:
        """Return the word's scores under a model, in a document of average length.

        Args:
            model: The model.
            tfs: An array of counts, each 1 or more.
        """
        terms, corpus, ones = self._statistics, self._searcher.corpus, np.ones(len(tfs))
        parameters = (values * ones for values in formulas.term_parameters(model, terms, corpus))
        saturations = formulas.saturations(model, corpus, tfs, ones * corpus.average_length, *parameters)
        return formulas.weights(model, terms, corpus) * saturations

    def __str__(self) -> str:
        documents = table(*self._most_elite()) if self.pi else None
        return "\n\n".join(
            map(str, filter(None, [self._title(), self.caveat, super().__str__(), documents, self.judged]))
        )

    def _html_parts(self) -> list[str | None]:
        judged = notebook.Markup(f"<pre>{html.escape(str(self.judged))}</pre>") if self.judged else None
        documents = notebook.html_table(*self._most_elite()) if self.pi else None
        return [self._title(), self.caveat, *super()._html_parts(), documents, judged]

    def _title(self) -> str:
        name = self.term if self.stem == self.term else f"{self.term} ({self.stem})"
        return f"{printable(name)}: {counted(self.cf, 'occurrence')} in {self.df:,} of {self.documents:,} documents"

    def _most_elite(self) -> tuple[list[str], list[list[str]]]:
        documents = self.elite_documents(DOCUMENTS_SHOWN)
        rows = [[id_, f"{tf:,}", f"{length:,}", f"{p:.3f}"] for id_, tf, length, p in documents]
        return ["most elite documents", "tf", "length", "P(elite)"], rows


def table_to_draw(fit: Fit) -> CountTable:
    """Return a fit's counts with some empty bins after the highest, so that a chart shows where the curves go."""
    return fit.table(round(1.2 * fit.highest_count) + 3)


def fit_term(
    searcher: Searcher, word: str, classes: Classes, scaled: bool, trace: bool, judged: JudgedQueries | None
) -> TermFit:
    """Fit a word's counts. `Index.term` describes the arguments."""
    if judged and (arguments.boolean("scaled", scaled) or classes != 2):
        raise ArgumentError("the weight from judgments is defined for the classic fit: two classes, not scaled")
    statistics = _look_up(searcher, word)
    bins = searcher.statistics.by_length if arguments.boolean("scaled", scaled) else searcher.statistics.by_tf
    histogram, (term,) = statistics.histograms(bins), statistics.names
    return TermFit(
        **fit_histogram(histogram.rows, classes, scaled, trace),
        term=word,
        stem=display_term(term),
        df=int(statistics.doc_freqs.item()),
        cf=int(histogram.occurrences.item()),
        judged=judge_term(searcher, term, judged) if judged else None,
        _searcher=searcher,
        _statistics=statistics,
    )


def _look_up(searcher: Searcher, word: str) -> TermStatistics:
    """Return the statistics of a word's term, after checking that it is one word and that some document has it."""
    if not isinstance(word, str):
        raise ArgumentError(f"a word must be a string, not {arguments.show(word)}")
    checked(word)
    analyzer = searcher.reader.analyzer
    words = analyzer.read(word).outermost()
    # A pair of CJK characters or a name in code is split into itself and its parts. Keep only the whole.
    words = [whole for whole in words if len(whole) == len(word.strip())][:1] or words
    if len(words) != 1:
        parts = f"it is read as {', '.join(map(arguments.show, words[:10]))}" if words else "it has no letter or digit"
        raise ArgumentError(f"{arguments.show(word)} is not one word: {parts}")
    # A stem, as `topics` lists it, does not always stem to itself.
    for term in (*analyzer.terms(words), *words):
        if (statistics := searcher.statistics.look_up([term])).doc_freqs.item():
            return statistics
    raise NotFoundError(f"no document has the word {arguments.show(word)}")
