"""One plain query without a batch's arrays, under a model whose weights depend on df alone."""

import copy
import threading
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple, cast

import numpy as np

from eliteness.kernels import postings, shortcut
from eliteness.kernels.compiler import Array
from eliteness.kernels.plan import plan_queries
from eliteness.kernels.rank import RANK_SEGMENT
from eliteness.models import Corpus, Model, resolve
from eliteness.models.spec import is_built_in
from eliteness.search.asked import AskedAgain
from eliteness.search.hits import Hits
from eliteness.search.queries import ALL_ONES
from eliteness.search.restriction import Restriction
from eliteness.search.scorer import ByModel, Scorer
from eliteness.search.statistics import Statistics
from eliteness.search.tables import is_plain
from eliteness.search.workspace import USUAL_RESULTS, USUAL_TERMS, USUAL_TOKENS, USUAL_WINDOWS, workspace_for
from eliteness.strings import SEED

_MOST_CHARACTERS, _MOST_ENTRIES = 2**13, 2**12
_WEIGHTS_AT_ONCE, _SHORTCUTS_KEPT = 2**12, 8
_ALL_DOCUMENTS = np.zeros(0, np.uint32), np.zeros((0, 2), np.int64)


class _Room(threading.local):
    @cached_property
    def address(self) -> int:
        workspace, self.frequencies = workspace_for(0, 0, 0, 0), np.zeros(USUAL_TERMS)
        slots = np.zeros(2 * USUAL_TERMS, np.uint32)
        table = np.zeros(_MOST_CHARACTERS, np.uint8), np.zeros(USUAL_TERMS + 1, np.uint32), slots
        terms = np.zeros(USUAL_TOKENS, np.int64), self.frequencies, np.zeros(USUAL_TERMS)
        lists = np.zeros((_MOST_ENTRIES, 2), np.int64), np.zeros((2, 4), np.int64)
        own = table, *terms, *lists, workspace.planning, workspace.plan, workspace.ranking
        self._held = shortcut.WORKSPACE.hold([own])
        return self._held.address


_room = _Room()


class _OnlyDf(NamedTuple):
    """Terms of which a formula can read nothing else."""

    df: Array
    relevant: int = 0


class WeightsByDf:
    """Filled as queries need them. A weight of zero is kept as -0.0, so that zero bits mean not yet filled."""

    def __init__(self, model: Model, corpus: Corpus) -> None:
        self._model, self._corpus, self.table = copy.copy(model), corpus, np.zeros(corpus.documents + 1)
        self.exist = self.fill_around(1)

    def fill_around(self, df: int) -> bool:
        """Returns False if the model's weight is no function of an array of df."""
        first = max(df - df % _WEIGHTS_AT_ONCE, 1)
        block = self.table[first : first + _WEIGHTS_AT_ONCE]
        try:
            with np.errstate(all="ignore"):  # A query is refused only for the weights of its own terms.
                terms = _OnlyDf(np.arange(first, first + len(block), dtype=np.float64))
                weights = np.asarray(self._model.weight(cast(Any, terms), self._corpus), np.float64)
            block[:] = np.where(weights == 0, -0.0, weights)
        except Exception:  # If the fault is the formula's own, the longer way meets it too.
            return False
        return True


class Shortcut:
    def __init__(
        self, statistics: Statistics, scorer: Scorer, weights: WeightsByDf, restrictions: tuple[Restriction, ...]
    ) -> None:
        rows, catalog = [], statistics.catalog
        for home, (part, first, tables) in enumerate(zip(statistics.parts, catalog.firsts, scorer.tables, strict=True)):
            tables, among = restrictions[home].apply(tables, 1) if restrictions else (tables, None)
            records = part.segment.postings, part.segment.window, first
            rows.append((part.dictionary, records, tuple(tables), among or _ALL_DOCUMENTS))
        is_narrow = any(among is not _ALL_DOCUMENTS for *_, among in rows)
        kernels = postings.look_up, plan_queries, RANK_SEGMENT[False, False], RANK_SEGMENT[is_narrow, False]
        self._segments, self._weights = shortcut.SEGMENTS.hold(rows), weights
        addresses = tuple(kernel.address for kernel in kernels)
        search = self._segments.address, len(rows), weights.table, ALL_ONES, scorer.manner, np.uint32(SEED), addresses
        self._held = shortcut.SEARCH.hold([search])
        self._address, self._search_terms = self._held.address, shortcut.search_terms.unchecked
        self._terms_of, self._asked = catalog.analyzer.query_terms, AskedAgain(statistics, scorer.model)

    def search(self, query: str, k: int) -> Hits | None:
        """None if the query must go the longer way, which also says what is wrong with it."""
        if not 0 < k <= USUAL_RESULTS or len(query) > _MOST_CHARACTERS:
            return None
        text, results = "\0".join(self._terms_of(query)).encode(), np.empty(k, np.uint64)
        while (found := self._search_terms(self._address, _room.address, text, results)) < 0:
            if found == shortcut.NOT_ANSWERED or not self._weights.fill_around(int(_room.frequencies[0])):
                return None
        return Hits(self._asked, query, results if found == k else results[:found])


class Shortcuts:
    """Those of one state of an index."""

    def __init__(self, statistics: Statistics, scorers: ByModel[Scorer], default: str, are_possible: bool) -> None:
        self._statistics, self._scorers, self._default = statistics, scorers, default
        fits = all(part.segment.windows <= USUAL_WINDOWS for part in statistics.parts)
        self._are_possible = are_possible and fits and statistics.corpus.average_length > 0
        self._weights = ByModel(partial(WeightsByDf, corpus=statistics.corpus))
        self._made = lru_cache(_SHORTCUTS_KEPT)(partial(Shortcut, statistics))
        self._last: tuple[object, object, Shortcut | None] = self._scorers, None, None

    def of(self, given: Model | str | None, restrictions: list[Restriction] | None) -> Shortcut | None:
        last = self._last
        if last[0] is given and last[1] is restrictions:
            return last[2]
        model = resolve(self._default if given is None else given)
        found = self._find(model, restrictions) if self._are_possible else None
        if is_built_in(model):  # Others may change between calls.
            self._last = given, restrictions, found
        return found

    def _find(self, model: Model, restrictions: list[Restriction] | None) -> Shortcut | None:
        if model.first_pass_depth or not is_plain(model) or self._statistics.catalog.analyzer.has_functions:
            return None
        if not (weights := self._weights.of(model)).exist:
            return None
        return self._made(self._scorers.of(model), weights, tuple(restrictions or ()))
