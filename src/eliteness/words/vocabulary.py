"""Fitting many words at once, with rates that scale with length: a corpus's topics, and a document's keywords."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.workers import workers
from eliteness.analysis.analyzer import STOP_MARK, display_term
from eliteness.kernels.text.forms import MEANT_MARK
from eliteness.mixture.em import TwoClasses, fit_two_classes
from eliteness.mixture.weight import Contrast
from eliteness.scoring.statistics import TermStatistics
from eliteness.search.searcher import Searcher

_BINS_PER_CHUNK = 2**19
_DOCUMENTS_READ_FOR_SPELLING = 3


@dataclass(frozen=True)
class Topic:
    """A word that has an elite class of documents, as `Index.topics` lists it.

    Attributes:
        stem: The term, as the index holds it.
        df: The number of documents that have it.
        pi: The share of documents that are elite.
        elite_rate: The mean count in an elite document of average length.
        non_elite_rate: The mean count in any other document of average length.
        separation: The log-likelihood that two classes gain over one, for each occurrence, times ln df.

    Example:
        >>> index = Index()
        >>> index.add("flutter " * count + "wing test" for count in [0] * 90 + [1, 1, 4, 5, 5, 6, 6, 7, 8, 9])
        100
        >>> (topic,) = index.topics(1)
        >>> topic.word, topic.df
        ('flutter', 10)
    """

    stem: str
    df: int
    pi: float
    elite_rate: float
    non_elite_rate: float
    separation: float
    _spell: Callable[[], str] = field(repr=False, compare=False, kw_only=True)

    @property
    def word(self) -> str:
        """A spelling of the term from the documents, or the stem if they are not stored."""
        return self._spell()


@dataclass(frozen=True)
class Keyword(Topic):
    """A word for which one document is elite, as `Index.keywords` lists it.

    It has everything that a `Topic` has, and the attributes below.

    Attributes:
        tf: The word's count in the document.
        p_elite: The probability that the document is elite for the word.

    Example:
        >>> index = Index()
        >>> index.add("flutter " * count + "wing test" for count in [0] * 90 + [1, 1, 4, 5, 5, 6, 6, 7, 8, 9])
        100
        >>> (keyword,) = index.keywords("99")
        >>> keyword.word, keyword.tf, round(keyword.p_elite, 2)
        ('flutter', 9, 1.0)
    """

    tf: int
    p_elite: float


def topics(searcher: Searcher, k: int | None, threads: int) -> list[Topic]:
    terms, fits, separations = _fit(searcher, searcher.statistics.live_terms(), threads)
    best = _best(terms, fits.is_clear, separations, k)
    return [
        Topic(*row, _spell=partial(_spelling, searcher, terms.names[index]))
        for index, row in zip(best, _topic_rows(terms, fits, separations, best), strict=True)
    ]


def keywords(searcher: Searcher, id_: str, k: int | None) -> list[Keyword]:
    reader = searcher.reader
    doc_ids = reader.require([id_])
    doc_id = doc_ids.item()
    spellings = _spellings(searcher, [doc_id]) if reader.is_stored else {}
    names = spellings if reader.is_stored else reader.locate(doc_id)[0].term_names()
    terms = searcher.statistics.look_up([name for name in names if name[0] != STOP_MARK])
    terms, fits, separations = _fit(searcher, terms.take(np.flatnonzero(terms.postings.tfs_in(doc_id))), 1)
    if not terms.names:
        return []
    tfs, scale = terms.postings.tfs_in(doc_id), reader.lengths(doc_ids).item() / searcher.corpus.average_length
    pi, elite_rate, non_elite_rate, _, is_clear = fits
    p_elite = Contrast.of(pi, elite_rate, non_elite_rate, pi, is_clear).posterior(slice(None), tfs, scale)
    # The evidence is the log of how much likelier the count is in the elite class than in the whole corpus.
    mean = pi * elite_rate + (1 - pi) * non_elite_rate
    evidence = tfs * np.log(elite_rate / mean) - scale * (elite_rate - mean)
    best = _best(terms, is_clear & (p_elite > 0.5), p_elite * evidence, k)
    return [
        Keyword(*row, int(tfs[index]), p_elite.item(index), _spell=partial(str, spellings.get(row[0], row[0])))
        for index, row in zip(best, _topic_rows(terms, fits, separations, best), strict=True)
    ]


def _fit(searcher: Searcher, terms: TermStatistics, threads: int) -> tuple[TermStatistics, TwoClasses, Array]:
    """Fit the terms that some document repeats, and return them with their fits and separations.

    No other term can have two classes.
    """
    terms = terms.take(np.flatnonzero(terms.postings.has_repeats))
    if not terms.names:
        return terms, TwoClasses(*np.zeros((5, 0))), np.zeros(0)
    bins = searcher.statistics.by_length_range

    def fit_chunk(chunk: TermStatistics) -> tuple[Array, ...]:
        histograms = chunk.histograms(bins)
        fits = fit_two_classes(histograms)
        return *fits, fits.gain / histograms.occurrences * np.log(chunk.df)

    with workers(threads) as pool:
        bin_counts = bins.sizes(terms.postings.infos).sum(axis=0) + len(bins.edges)
        chunks = pool.map(fit_chunk, terms.in_chunks(bin_counts, _BINS_PER_CHUNK))
        *fits, separations = map(np.concatenate, zip(*chunks, strict=True))
    return terms, TwoClasses(*fits), separations


def _best(terms: TermStatistics, is_candidate: Array, scores: Array, k: int | None) -> list[int]:
    """Return the indices of the top k candidates. Ties go by term, so that the order does not depend on segments."""
    by_term = np.array(sorted(np.flatnonzero(is_candidate).tolist(), key=terms.names.__getitem__), np.int64)
    return list(by_term[np.argsort(-scores[by_term], kind="stable")[:k]].tolist())


def _topic_rows(
    terms: TermStatistics, fits: TwoClasses, separations: Array, indices: list[int]
) -> Iterator[tuple[str, int, float, float, float, float]]:
    """Return the fields of a `Topic` for each of some terms."""
    stems = [display_term(terms.names[index]) for index in indices]
    columns = terms.doc_freqs.astype(np.int64), fits.pi, fits.elite_rate, fits.non_elite_rate, separations
    return zip(stems, *(column[indices].tolist() for column in columns), strict=True)


def _spellings(searcher: Searcher, doc_ids: list[int]) -> dict[str, str]:
    """Return the commonest spelling of each term in some documents."""
    reader = searcher.reader
    counts = Counter(chain.from_iterable(reader.analyzer.split(reader.searched_text(doc_id)) for doc_id in doc_ids))
    words = [word for word, _ in reversed(counts.most_common())]
    pairs = zip(reader.analyzer.terms(words), words, strict=True)
    return {term: term if word.endswith(MEANT_MARK) else word.lower() for term, word in pairs}


def _spelling(searcher: Searcher, term: str) -> str:
    if not searcher.reader.is_stored:
        return display_term(term)
    _, doc_ids, tfs = searcher.statistics.look_up([term]).postings.in_documents(None)
    highest_tf = doc_ids[np.argsort(-tfs, kind="stable")[:_DOCUMENTS_READ_FOR_SPELLING]]
    return _spellings(searcher, highest_tf.tolist()).get(term, term)
