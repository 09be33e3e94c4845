"""Ranking a batch of queries: analysis, statistics summed over segments, a plan, then each segment in turn."""

import functools
from collections import defaultdict
from itertools import count

import numpy as np

from eliteness.kernels.plan import END_OF_QUERY, plan_queries
from eliteness.kernels.rank import rank_segment
from eliteness.models import Corpus, Model
from eliteness.search.catalog import Catalog
from eliteness.search.hits import Hits
from eliteness.search.tables import Tables, fill_tables, repeats_priority
from eliteness.search.workspace import USUAL_RESULTS, workspace_for
from eliteness.storage.segment import LiveSegment
from eliteness.storage.store import State
from eliteness.strings import Strings

_MODELS_KEPT = 4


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

    def search(self, texts: list[str], k: int, model: Model) -> list[Hits]:
        catalog, parts = self.catalog, self.state.parts
        if not self.corpus.average_length:
            return [Hits(catalog, text, np.zeros(0, np.uint64)) for text in texts]
        numbers: dict[str, int] = defaultdict(count().__next__)
        tokens: list[int] = []
        analyzed = catalog.analyzer.query_terms(texts)
        for terms in analyzed:
            tokens += map(numbers.__getitem__, terms)
            tokens.append(END_OF_QUERY)

        wanted, frequencies = Strings.pack(numbers), np.zeros(len(numbers))
        entries = [part.look_up(wanted, frequencies) for part in parts]
        priority, tables = self._prepared(model)
        weights = model.weight(frequencies, self.corpus)

        if k > USUAL_RESULTS:  # No query has more hits than its terms have documents.
            k = min(k, self.size, int(frequencies.sum()))
        workspace = workspace_for(len(tokens), min(max(map(len, analyzed)), len(numbers)), k, self._windows)
        queries = np.empty((len(texts) + 1, 4), np.int64)
        plan = *workspace.plan, queries
        room = plan_queries(np.array(tokens, np.int64), frequencies, weights, priority, k, *workspace.planning, *plan)
        results = np.empty(room, np.uint64)
        for part, first, part_tables, part_entries in zip(parts, catalog.firsts, tables, entries, strict=True):
            segment = part.segment
            layout = segment.postings, segment.window, first, segment.shapes.length_codes
            rank_segment(*layout, *part_tables, part_entries, *plan, *workspace.ranking, results, part is parts[-1])
        return [
            Hits(catalog, text, results[start : start + found])
            for text, (_, start, found, _) in zip(texts, queries.tolist(), strict=False)
        ]
