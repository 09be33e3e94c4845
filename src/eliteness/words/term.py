"""One word of an index, fitted."""

import html
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from eliteness._util import arguments, notebook
from eliteness._util.arrays import Array
from eliteness._util.text import counted, printable, table
from eliteness.analysis.analyzer import spelled
from eliteness.errors import ArgumentError, NotFoundError
from eliteness.judgments.judged_queries import JudgedQueries
from eliteness.mixture.fit import Fit
from eliteness.mixture.fitting import Classes, fit_histogram
from eliteness.models import Model, formulas
from eliteness.query.plain import checked
from eliteness.scoring.statistics import TermStatistics
from eliteness.search.searcher import Searcher
from eliteness.words.judged import JudgedWeight, judge_term

DOCUMENTS_SHOWN = 5


class EliteDocument(NamedTuple):
    id: str
    tf: int
    length: int
    p_elite: float


@dataclass(frozen=True, eq=False, repr=False)
class TermFit(Fit):
    term: str
    """As it was asked for."""
    stem: str
    """As the index holds it."""
    df: int
    cf: int
    judged: JudgedWeight | None
    """If queries and judgments were given, and some query has the word."""
    _searcher: Searcher = field(kw_only=True)
    _statistics: TermStatistics = field(kw_only=True)

    def elite_documents(self, k: int = 10) -> list[EliteDocument]:
        """Of the documents that hold the word, those most likely to be about it."""
        reader = self._searcher.reader
        _, numbers, tfs = self._statistics.postings_in(None)
        lengths = reader.lengths(numbers)
        scales = lengths / self._searcher.corpus.average_length
        # The odds go on rising where the chances have all rounded to 1.
        best = np.lexsort((lengths, -tfs, -self.log_odds(tfs, scales)))[: arguments.positive_integer("k", k)]
        columns = tfs[best].astype(np.int64), lengths[best], self.posterior(tfs[best], scales[best])
        ids = reader.ids(numbers[best].astype(np.uint32))
        return list(map(EliteDocument, ids, *(column.tolist() for column in columns)))

    def weights_under(self, model: Model, tfs: Array) -> Array:
        """What the word scores at those counts, of 1 or more, in a document of average length."""
        terms, corpus, ones = self._statistics, self._searcher.corpus, np.ones(len(tfs))
        of_term = (values * ones for values in formulas.term_parameters(model, terms, corpus))
        saturations = formulas.saturations(model, corpus, tfs, ones * corpus.average_length, *of_term)
        return formulas.weights(model, terms, corpus) * saturations

    def __str__(self) -> str:
        documents = table(*self._most_elite()) if self.pi else None
        return "\n\n".join(map(str, filter(None, [self._title(), super().__str__(), documents, self.judged])))

    def _html_parts(self) -> list[str | None]:
        judged = notebook.Markup(f"<pre>{html.escape(str(self.judged))}</pre>") if self.judged else None
        return [
            self._title(),
            *super()._html_parts(),
            notebook.html_table(*self._most_elite()) if self.pi else None,
            judged,
        ]

    def _title(self) -> str:
        name = self.term + f" ({self.stem})" * (self.stem != self.term)
        return f"{printable(name)}: {counted(self.cf, 'occurrence')} in {self.df:,} of {self.documents:,} documents"

    def _most_elite(self) -> tuple[list[str], list[list[str]]]:
        rows = [[id_, f"{tf:,}", f"{size:,}", f"{p:.3f}"] for id_, tf, size, p in self.elite_documents(DOCUMENTS_SHOWN)]
        return ["most elite documents", "tf", "length", "P(elite)"], rows


def fit_term(
    searcher: Searcher, word: str, classes: Classes, scaled: bool, trace: bool, judged: JudgedQueries | None
) -> TermFit:
    if judged and (arguments.boolean("scaled", scaled) or classes != 2):
        raise ArgumentError("the weight from judgments is defined for the classic fit: two classes, not scaled")
    statistics = _look_up(searcher, word)
    bands = searcher.statistics.by_length if arguments.boolean("scaled", scaled) else searcher.statistics.by_tf
    histogram, (term,) = statistics.histograms(bands), statistics.names
    return TermFit(
        **fit_histogram(histogram.rows, classes, scaled, trace),
        term=word,
        stem=spelled(term),
        df=int(statistics.frequencies.item()),
        cf=int(histogram.occurrences.item()),
        judged=judge_term(searcher, term, judged) if judged else None,
        _searcher=searcher,
        _statistics=statistics,
    )


def _look_up(searcher: Searcher, word: str) -> TermStatistics:
    if not isinstance(word, str):
        raise ArgumentError(f"a word must be a string, not {arguments.show(word)}")
    checked(word)
    analyzer = searcher.reader.analyzer
    words = analyzer.split(word)
    # A pair in a script without spaces, or a name in code, comes with its parts.
    words = [whole for whole in words if len(whole) == len(word.strip())][:1] or words
    if len(words) != 1:
        parts = f"it is read as {', '.join(map(arguments.show, words[:10]))}" if words else "it has no letter or digit"
        raise ArgumentError(f"{arguments.show(word)} is not one word: {parts}")
    # A stem, as `topics` lists it, does not always stem to itself.
    for term in (*analyzer.terms(words), *words):
        if (statistics := searcher.statistics.look_up([term])).frequencies.item():
            return statistics
    raise NotFoundError(f"no document has the word {arguments.show(word)}")
