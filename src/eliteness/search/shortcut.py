"""Plain queries with little Python, under a model whose weights depend on df alone."""

import copy
import mmap
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import repeat
from typing import Any, NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np

from eliteness._util.arrays import Array
from eliteness.analysis.analyzer import Analyzer
from eliteness.kernels import postings, shortcut, strings, words
from eliteness.kernels.front import NEEDS_TERMS, TABLE_FULL
from eliteness.kernels.plan import FIRST_RESULT, FOUND, plan_queries
from eliteness.kernels.rank import RANK_SEGMENT
from eliteness.models import Corpus, Model, resolve
from eliteness.models.spec import is_built_in
from eliteness.query.plain import ALL_ONES
from eliteness.results.hits import Hits
from eliteness.scoring.scorer import ByModel, Scorer
from eliteness.scoring.statistics import Statistics
from eliteness.scoring.tables import is_plain
from eliteness.search.asked import AskedAgain
from eliteness.search.restriction import Restriction
from eliteness.search.room import MOST_BYTES, MOST_QUERIES, Room
from eliteness.search.workspace import USUAL_RESULTS, USUAL_WINDOWS
from eliteness.strings import encode

_WEIGHTS_AT_ONCE, _SHORTCUTS_KEPT, _FEWEST_HALVED = 2**12, 8, 16
_ALL_DOCUMENTS = np.zeros(0, np.uint32), np.zeros((0, 2), np.int64)
# Those that no thread is in. By analyzer, so that their words outlive commits.
_free_rooms: WeakKeyDictionary[Analyzer, list[Room]] = WeakKeyDictionary()


class _OnlyDf(NamedTuple):
    """Terms of which a formula can read nothing else."""

    df: Array
    relevant: int = 0


class WeightsByDf:
    """Filled as queries need them. A weight of zero is kept as -0.0, so that zero bits mean not yet filled."""

    def __init__(self, model: Model, corpus: Corpus) -> None:
        self._model, self._corpus = copy.copy(model), corpus
        # NumPy would ask for huge pages, each of which takes longer to clear than a search does.
        self.table = np.frombuffer(mmap.mmap(-1, 8 * (corpus.documents + 1), access=mmap.ACCESS_COPY), np.float64)
        self.exist = self._fill(0)

    def fill(self, dfs: Array) -> bool:
        """Returns False if the model's weight is no function of an array of df."""
        dfs = dfs[dfs < len(self.table)]
        return all(map(self._fill, set((dfs[self.table[dfs].view(np.int64) == 0] // _WEIGHTS_AT_ONCE).tolist())))

    def _fill(self, number: int) -> bool:
        first = max(number * _WEIGHTS_AT_ONCE, 1)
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
        rows, reader = [], statistics.reader
        for home, (leaf, first, tables) in enumerate(zip(statistics.leaves, reader.firsts, scorer.tables, strict=True)):
            tables, among = restrictions[home].apply(tables, MOST_QUERIES) if restrictions else (tables, None)
            records = leaf.segment.postings, leaf.segment.window, first
            rows.append((leaf.dictionary, records, tuple(tables), among or _ALL_DOCUMENTS))
        is_narrow = any(among is not _ALL_DOCUMENTS for *_, among in rows)
        how, ranks = reader.analyzer.scanner.rules, (RANK_SEGMENT[False, False], RANK_SEGMENT[is_narrow, False])
        splitting = words.split_names if how[-1] else words.find_words  # What is never called need not be compiled.
        front = strings.find_bounds, words.find_words, splitting, strings.intern
        addresses = tuple(kernel.address for kernel in (*front, postings.look_up, plan_queries, *ranks))
        self._segments, self._weights = shortcut.SEGMENTS.hold(rows), weights
        search = self._segments.address, len(rows), how, weights.table, ALL_ONES, scorer.manner, addresses
        self._held = shortcut.SEARCH.hold([search])
        self._address, self._search_texts = self._held.address, shortcut.search_texts.unchecked
        self._rooms, self._term = _free_rooms.setdefault(reader.analyzer, []), reader.analyzer.term
        self._asked, self._documents = AskedAgain(statistics, scorer.model), statistics.corpus.documents

    def search(self, query: str, k: int) -> Hits | None:
        """None if the query must go the longer way, which also says what is wrong with it."""
        if not 0 < k <= USUAL_RESULTS or len(text := query.encode("utf-8", "surrogatepass")) > MOST_BYTES:
            return None
        results, room = np.empty(k, np.uint64), self._take_room()
        if (found := self._search_texts(self._address, room.address, text, 1, b"", results)) < 0:
            found, room = self._go_on(found, room, text, 1, results)
        self._rooms.append(room)
        return Hits(self._asked, query, results if found == k else results[:found]) if found >= 0 else None

    def search_many(self, queries: list[str], k: int, longer_way: Callable[[list[str]], list[Hits]]) -> list[Hits]:
        """What does not fit is halved, so that one odd query takes few others the longer way."""
        if k > USUAL_RESULTS:
            return longer_way(queries)
        if found := self._search_together(queries, k):
            return found
        if len(queries) <= _FEWEST_HALVED:
            return longer_way(queries)
        half = len(queries) // 2
        return self.search_many(queries[:half], k, longer_way) + self.search_many(queries[half:], k, longer_way)

    def _search_together(self, queries: list[str], k: int) -> list[Hits] | None:
        if len(queries) > MOST_QUERIES or len(text := encode("\0".join(queries))) > MOST_BYTES:
            return None
        results, room = np.empty(min(k, self._documents) * len(queries), np.uint64), self._take_room()
        if (found := self._search_texts(self._address, room.address, text, len(queries), b"", results)) < 0:
            found, room = self._go_on(found, room, text, len(queries), results)
        starts, sizes = room.queries[: len(queries), FIRST_RESULT], room.queries[: len(queries), FOUND]
        keys = map(results.__getitem__, map(slice, starts.tolist(), (starts + sizes).tolist()))
        self._rooms.append(room)
        return list(map(Hits, repeat(self._asked), queries, keys)) if found >= 0 else None

    def _take_room(self) -> Room:
        try:
            return self._rooms.pop()
        except IndexError:
            return Room()

    def _go_on(self, status: int, room: Room, text: bytes, count: int, results: Array) -> tuple[int, Room]:
        """Give the kernel what it asks for, until it answers or gives up."""
        while status < 0:
            terms = b""
            if status == NEEDS_TERMS:
                terms = "\0".join(map(self._term, room.new_words())).encode()
            elif status != shortcut.NEEDS_WEIGHTS or not self._weights.fill(room.dfs()):
                return status, Room() if status == TABLE_FULL else room
            status = self._search_texts(self._address, room.address, text, count, terms, results)
        return status, room


class Shortcuts:
    """Those of one state of an index."""

    def __init__(self, statistics: Statistics, scorers: ByModel[Scorer], default: str, are_possible: bool) -> None:
        self._statistics, self._scorers, self._default = statistics, scorers, default
        fits = all(leaf.segment.windows <= USUAL_WINDOWS for leaf in statistics.leaves)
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
        if model.first_pass_depth or not is_plain(model) or self._statistics.reader.analyzer.has_functions:
            return None
        if not (weights := self._weights.of(model)).exist:
            return None
        return self._made(self._scorers.of(model), weights, tuple(restrictions or ()))
