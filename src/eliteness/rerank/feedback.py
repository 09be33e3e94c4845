"""Between two passes: from the best documents of some queries to new queries, and new scores for those documents."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array, offsets_of, ranges
from eliteness.kernels.keys import DIGITS
from eliteness.kernels.plan import FIRST_RESULT, FIRST_TERM, FOUND
from eliteness.kernels.top import count_slots, merge_rescored
from eliteness.models import Model
from eliteness.models.top import Top, ratio
from eliteness.query.plain import Analyzed
from eliteness.rerank.term_vectors import Lexicon
from eliteness.scoring.statistics import Statistics
from eliteness.strings import Strings

# Queries are read a few at a time, so that their arrays stay in the processor's cache.
_WORDS_AT_ONCE = 2**16


class Lists(NamedTuple):
    """For each query, some terms or documents, each with an amount or a score."""

    items: Array
    values: Array
    bounds: Array

    @classmethod
    def joined(cls, parts: list["Lists"]) -> "Lists":
        items, values, sizes = zip(*((own.items, own.values, np.diff(own.bounds)) for own in parts), strict=True)
        return cls(np.concatenate(items), np.concatenate(values), offsets_of(np.concatenate(sizes), np.int64))

    def part(self, first: int, end: int) -> "Lists":
        own = slice(self.bounds[first], self.bounds[end])
        return Lists(self.items[own], self.values[own], self.bounds[first : end + 1] - own.start)


def floors_at(scores: Array) -> Array:
    """Keys that every document with such a score reaches. Only a positive score makes one."""
    keys = (scores.view(np.uint32).astype(np.uint64) | np.uint64(2**31)) << np.uint64(32)
    return np.where(scores > 0, keys.view(np.int64), 0)


class Rescored(NamedTuple):
    documents: Lists
    gains: dict[str, Array]

    def gains_of(self, document: int) -> dict[str, float]:
        places = np.flatnonzero(self.documents.items == document).tolist()
        return {cause: gain.item(place) for place in places for cause, gain in self.gains.items()}

    def floors(self, k: int) -> Array:
        """No other document matters unless it reaches the k-th of these."""
        _, scores, bounds = self.documents
        floors = np.zeros(len(bounds) - 1, np.int64)
        if len(full := np.flatnonzero(np.diff(bounds) >= k)):
            groups = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
            floors[full] = floors_at(scores[np.lexsort((-scores, groups))[bounds[full] + k - 1]])
        return floors

    def merge(self, results: Array, queries: Array, k: int) -> tuple[Array, Array]:
        counts = queries[:-1, FOUND] + np.diff(self.documents.bounds)
        k, keys = min(k, int(counts.max())), np.empty((2, counts.max() + 1 + DIGITS), np.uint64)
        merged, merged_queries = np.empty(np.minimum(counts, k).sum(), np.uint64), queries.copy()
        merge_rescored(results, queries, *self.documents, k, keys, merged, merged_queries)
        return merged, merged_queries


def terms_of(plan: tuple[Array, ...], queries: Array, names: list[str], weights: Array, lexicon: Lexicon) -> Lists:
    """Each planned query's distinct known terms, with the amounts that its weights stand for."""
    places, own_weights = (column[: queries[-1, FIRST_TERM]] for column in plan[:2] or np.zeros((2, 0), np.int64))
    known, numbers = np.unique(places), np.zeros(len(names), np.uint32)
    numbers[known] = lexicon.number(Strings.pack([names[place] for place in known.tolist()]))
    return Lists(numbers[places], ratio(own_weights, weights[places]), queries[:, FIRST_TERM].copy())


def documents_of(results: Array, queries: Array) -> tuple[Array, Array]:
    return results[ranges(queries[:-1, FIRST_RESULT], queries[:-1, FOUND])], offsets_of(queries[:-1, FOUND], np.int64)


class Reader:
    def __init__(self, statistics: Statistics, lexicon: Lexicon, model: Model) -> None:
        self._statistics, self._lexicon, self._model = statistics, lexicon, model

    def refine(self, queries: Lists, best: Lists, marked: Array) -> tuple[Analyzed, Rescored | None]:
        """Marked documents are for a batch of one query."""
        new_queries, rescored, gains = [], [], list[dict[str, Array]]()
        for first, end in self._runs(queries, best):
            own = best.part(first, end)
            top, terms, is_ranked = self.read(queries.part(first, end), own, marked)
            refinement = self._model.refine(top, self._statistics.corpus)
            is_asked = refinement.amounts != 0
            is_asked[ranges(top.slot_bounds[:-1], top.query_sizes)] = True  # A word of weight 0 still makes hits.
            slots = np.flatnonzero(is_asked)
            new_queries.append(Lists(terms[slots], refinement.amounts[slots], slots.searchsorted(top.slot_bounds)))
            if refinement.scores is not None:
                rescored.append(own._replace(values=refinement.scores[is_ranked].astype(np.float32)))
                gains.append({cause: gain[is_ranked] for cause, gain in (refinement.gains or {}).items()})
        asked = self._as_queries(Lists.joined(new_queries))
        if not rescored:
            return asked, None
        return asked, Rescored(
            Lists.joined(rescored), {key: np.concatenate([own[key] for own in gains]) for key in gains[0]}
        )

    def telling_terms(self, documents: Array, count: int) -> Analyzed:
        """Those that score highest in some documents and that others have too, with amounts whose mean is 1."""
        nothing = Lists(np.zeros(0, np.uint32), np.zeros(0), np.zeros(2, np.int64))
        top, terms, _ = self.read(nothing, nothing, documents)
        saturations = self._model.saturation(top.tfs, np.maximum(top.lengths, 1)[top.texts], self._statistics.corpus)
        amounts = top.sum_by_slot(saturations) * ~(top.is_stop | top.is_light)
        amounts *= self._statistics.look_up(self._lexicon.names(terms)).frequencies > np.bincount(top.slots)
        slots = np.flatnonzero(top.best_slots(amounts * top.weights, count))
        return self._as_queries(
            Lists(terms[slots], ratio(amounts[slots] * len(slots), amounts[slots].sum()), np.array([0, len(slots)]))
        )

    def _as_queries(self, terms: Lists) -> Analyzed:
        names, bounds = self._lexicon.names(terms.items), terms.bounds
        return Analyzed(
            [names[start:end] for start, end in pairwise(bounds.tolist())], np.insert(terms.values, bounds[1:], 0)
        )

    def _runs(self, queries: Lists, best: Lists) -> Iterator[tuple[int, int]]:
        words = np.diff(best.bounds) * (self._statistics.corpus.average_length + np.diff(queries.bounds))
        return pairwise([*np.flatnonzero(np.diff(words.cumsum() // _WORDS_AT_ONCE, prepend=-1)).tolist(), len(words)])

    def read(self, queries: Lists, best: Lists, marked: Array) -> tuple[Top, Array, Array]:
        """Also gives each slot's term, and whether each text is one of the best."""
        documents = np.concatenate([best.items, marked])
        groups = best.bounds + np.arange(len(best.bounds))
        groups[-1] += len(marked)
        is_document, is_marked = np.ones(groups[-1], np.bool_), np.arange(groups[-1]) >= groups[-1] - len(marked)
        is_document[groups[:-1]] = False
        (starts, sizes), (scores, lengths) = np.zeros((2, groups[-1]), np.int64), np.zeros((2, groups[-1]))
        words, starts[is_document], sizes[is_document] = self._lexicon.read(documents)
        starts[groups[:-1]], sizes[groups[:-1]] = len(words) + queries.bounds[:-1], np.diff(queries.bounds)
        scores[is_document & ~is_marked], lengths[is_document] = (
            best.values,
            self._statistics.reader.lengths(documents),
        )
        tokens, bounds = np.concatenate([words, queries.items]).take(ranges(starts, sizes)), offsets_of(sizes, np.int64)

        table = np.zeros((2 * min(np.diff(bounds[groups]).max(), self._lexicon.size) + 1, 3), np.uint32)
        terms, slots, tfs = (np.empty(len(tokens), dtype) for dtype in (np.uint32, np.int64, np.float64))
        slot_bounds, entry_bounds = np.empty(len(groups), np.int64), np.empty(len(bounds), np.int64)
        count_slots(tokens, bounds, groups, table, terms, slot_bounds, slots, tfs, entry_bounds)
        terms, amounts = terms[: slot_bounds[-1]], np.zeros(slot_bounds[-1])
        amounts[ranges(slot_bounds[:-1], sizes[groups[:-1]])] = queries.values
        layout = tokens, bounds, groups, slot_bounds, entry_bounds, slots[: entry_bounds[-1]], tfs[: entry_bounds[-1]]
        top = Top(*layout, scores, lengths, is_marked, amounts, *self._lexicon.weigh(self._model, terms))
        return top, terms, is_document & ~is_marked
