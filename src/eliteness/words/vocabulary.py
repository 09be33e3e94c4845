"""Fitting many words at once, with rates that scale with length: a corpus's topics, and a document's keywords."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.workers import workers
from eliteness.analysis.analyzer import STOP_MARK, spelled
from eliteness.kernels.postings import SHAPES_USED
from eliteness.mixture.em import TwoClasses, fit_two_classes
from eliteness.mixture.weight import Contrast
from eliteness.scoring.statistics import TermStatistics
from eliteness.search.searcher import Searcher

_CELLS_AT_ONCE = 2**19
_DOCUMENTS_READ_FOR_SPELLING = 3


@dataclass(frozen=True)
class Topic:
    """The rates are for a document of average length."""

    stem: str
    df: int
    pi: float
    elite_rate: float
    non_elite_rate: float
    separation: float
    """The log-likelihood that two classes gain over one for each occurrence, times ln df."""
    _spell: Callable[[], str] = field(repr=False, compare=False, kw_only=True)

    @property
    def word(self) -> str:
        """A spelling from the documents, if they are stored."""
        return self._spell()


@dataclass(frozen=True)
class Keyword(Topic):
    tf: int
    p_elite: float


def topics(searcher: Searcher, k: int | None, threads: int) -> list[Topic]:
    terms, fits, separations = _fit(searcher, searcher.statistics.live_terms(), threads)
    places = _best(terms, fits.is_clear, separations, k)
    return [
        Topic(*facts, _spell=partial(_spelling, searcher, terms.names[place]))
        for place, facts in zip(places, _facts(terms, fits, separations, places), strict=True)
    ]


def keywords(searcher: Searcher, id_: str, k: int | None) -> list[Keyword]:
    reader = searcher.reader
    numbers = reader.require([id_])
    number = numbers.item()
    spellings = _spellings(searcher, [number]) if reader.is_stored else {}
    names = spellings if reader.is_stored else reader.locate(number)[0].term_names()
    terms = searcher.statistics.look_up([name for name in names if name[0] != STOP_MARK])
    terms, fits, separations = _fit(searcher, terms.take(np.flatnonzero(terms.tfs_in(number))), 1)
    if not terms.names:
        return []
    tfs, scale = terms.tfs_in(number), reader.lengths(numbers).item() / searcher.corpus.average_length
    pi, elite_rate, non_elite_rate, _, is_clear = fits
    chances = Contrast.of(pi, elite_rate, non_elite_rate, pi, is_clear).posterior(slice(None), tfs, scale)
    # How much likelier the count is in the elite class than in the corpus at large.
    mean = pi * elite_rate + (1 - pi) * non_elite_rate
    evidence = tfs * np.log(elite_rate / mean) - scale * (elite_rate - mean)
    places = _best(terms, is_clear & (chances > 0.5), chances * evidence, k)
    return [
        Keyword(*facts, int(tfs[place]), chances.item(place), _spell=partial(str, spellings.get(facts[0], facts[0])))
        for place, facts in zip(places, _facts(terms, fits, separations, places), strict=True)
    ]


def _fit(searcher: Searcher, terms: TermStatistics, threads: int) -> tuple[TermStatistics, TwoClasses, Array]:
    """The terms that some document repeats, since no others can have two classes, their fits and separations."""
    terms = terms.take(np.flatnonzero(sum(entries[:, SHAPES_USED] for entries in terms.entries)))
    if not terms.names:
        return terms, TwoClasses(*np.zeros((5, 0))), np.zeros(0)
    bands = searcher.statistics.by_band

    def fit_chunk(chunk: TermStatistics) -> tuple[Array, ...]:
        histograms = chunk.histograms(bands)
        fits = fit_two_classes(histograms)
        return *fits, fits.gain / histograms.occurrences * np.log(chunk.df)

    with workers(threads) as pool:
        cells = bands.sizes(terms.entries).sum(axis=0) + len(bands.edges)
        chunks = pool.map(fit_chunk, terms.in_chunks(cells, _CELLS_AT_ONCE))
        *fits, separations = map(np.concatenate, zip(*chunks, strict=True))
    return terms, TwoClasses(*fits), separations


def _best(terms: TermStatistics, is_wanted: Array, merits: Array, k: int | None) -> list[int]:
    """Ties go by term, so that the order does not depend on the segments."""
    by_term = np.array(sorted(np.flatnonzero(is_wanted).tolist(), key=terms.names.__getitem__), np.int64)
    return list(by_term[np.argsort(-merits[by_term], kind="stable")[:k]].tolist())


def _facts(
    terms: TermStatistics, fits: TwoClasses, separations: Array, places: list[int]
) -> Iterator[tuple[str, int, float, float, float, float]]:
    stems = [spelled(terms.names[place]) for place in places]
    columns = terms.frequencies.astype(np.int64), fits.pi, fits.elite_rate, fits.non_elite_rate, separations
    return zip(stems, *(column[places].tolist() for column in columns), strict=True)


def _spellings(searcher: Searcher, numbers: list[int]) -> dict[str, str]:
    """The commonest word for each term of some documents."""
    reader = searcher.reader
    counts = Counter(chain.from_iterable(reader.analyzer.split(reader.searched_text(number)) for number in numbers))
    words = [word for word, _ in reversed(counts.most_common())]
    return dict(zip(reader.analyzer.terms(words), map(str.lower, words), strict=True))


def _spelling(searcher: Searcher, term: str) -> str:
    if not searcher.reader.is_stored:
        return spelled(term)
    _, numbers, tfs = searcher.statistics.look_up([term]).postings_in(None)
    richest = numbers[np.argsort(-tfs, kind="stable")[:_DOCUMENTS_READ_FOR_SPELLING]]
    return _spellings(searcher, richest.tolist()).get(term, term)
