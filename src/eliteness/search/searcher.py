"""Ranking a batch of queries: analysis, statistics summed over segments, a plan, then each segment in turn."""

import functools
import threading

import numpy as np

from eliteness.analysis.scan import scan
from eliteness.analysis.vocabulary import Vocabulary
from eliteness.kernels.compiler import Array
from eliteness.kernels.keys import DIGITS
from eliteness.kernels.plan import RESULTS, plan_queries
from eliteness.kernels.postings import MAX_WINDOW
from eliteness.kernels.rank import LEAST_SURPLUS, rank_segment
from eliteness.models import Corpus, Model
from eliteness.search.catalog import Catalog
from eliteness.search.hits import Hits
from eliteness.search.tables import Tables, fill_tables, repeats_priority
from eliteness.storage.segment import LiveSegment
from eliteness.storage.store import State
from eliteness.strings import Strings, encode

_MODELS_KEPT = 4


class _Scratch(threading.local):
    def __init__(self) -> None:
        # One more than a window: kernels write a candidate before they know whether it counts.
        self.window = (
            np.zeros((2, MAX_WINDOW + 16), np.float32),
            np.zeros(MAX_WINDOW, np.float64),
            np.zeros((2, MAX_WINDOW + 16), np.uint16),
        )


_scratch = _Scratch()


def _prepare(parts: tuple[LiveSegment, ...], corpus: Corpus, model: Model) -> tuple[float, list[Tables]]:
    return repeats_priority(model, corpus), [fill_tables(model, corpus, part) for part in parts]


class Searcher:
    """Searches one state. Threads share it without locks: whatever two of them both compute is the same."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.catalog = Catalog(state)
        self.size = sum(part.size for part in state.parts)
        self.corpus = Corpus(self.size, sum(part.total_length for part in state.parts) / max(self.size, 1))
        self._windows = max((part.segment.windows for part in state.parts), default=0)
        self._prepared = functools.lru_cache(_MODELS_KEPT)(functools.partial(_prepare, state.parts, self.corpus))

    def search(self, queries: list[str], k: int, model: Model) -> list[Hits]:
        catalog, parts = self.catalog, self.state.parts
        if not self.corpus.average_length:
            return [Hits(catalog, query, np.zeros(0, np.uint64)) for query in queries]
        words = scan([encode(query) for query in queries])
        vocabulary = Vocabulary(catalog.analyzer)
        tokens = vocabulary.add(words)
        wanted = Strings.pack(vocabulary.terms)
        frequencies = np.zeros(len(vocabulary.terms), np.int64)
        entries = [part.look_up(wanted, frequencies) for part in parts]
        priority, tables = self._prepared(model)

        n = len(tokens)
        plan = np.empty(n, np.int64), np.empty(n, np.float32), np.empty(2 * n, np.uint64), np.empty((len(queries) + 1, 2), np.int64)
        most_terms, most_results = plan_queries(
            tokens, words.bounds, np.array(vocabulary.word_terms, np.uint32), vocabulary.stop_flags(), frequencies,
            model.weight(frequencies, self.corpus), priority, min(k, self.size), np.zeros(len(frequencies), np.int64),
            np.empty(2 * n + DIGITS, np.uint64), *plan,
        )
        bounds = plan[3][:, RESULTS].tolist()
        results, progress = np.empty(bounds[-1], np.uint64), np.zeros((len(queries), 2), np.uint64)
        scratch = (
            *_scratch.window,
            np.empty((self._windows, most_terms, 3), np.int64),
            np.empty((2 * most_terms + 1, 2), np.float32),
            np.empty(most_terms, np.float32),
            np.empty((3, max(2 * most_results + LEAST_SURPLUS, self._windows) + DIGITS), np.uint64),
        )
        for part, first, part_tables, part_entries in zip(parts, catalog.firsts, tables, entries, strict=True):
            segment = part.segment
            rank_segment(
                segment.postings, segment.window, segment.shapes.length_codes, first, *part_tables, part_entries,
                *plan, *scratch, results, progress, part is parts[-1],
            )
        return [
            Hits(catalog, query, results[start : start + found])
            for query, start, found in zip(queries, bounds, progress[:, 0].tolist())
        ]
