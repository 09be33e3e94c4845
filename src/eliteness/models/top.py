"""What a second pass is given, which is the best documents of some queries as arrays, and what it gives back."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array, ranges
from eliteness._util.caching import cached_property
from eliteness.kernels import top as kernels


class Evidence(NamedTuple):
    """By document and term of its query."""

    texts: Array
    slots: Array
    tfs: Array
    first_places: Array
    nearness: Array
    """Over each other query term within eight words: 1 / distance, or less if that term weighs less."""
    lent: Array
    """The mean scaled count in the other documents, by how alike they are."""


class Refinement(NamedTuple):
    amounts: Array
    """By slot: the query for the second pass."""
    scores: Array | None = None
    """By text, if the documents that were read gain more than the query gives them."""
    gains: dict[str, Array] | None = None
    """What they gain, by cause."""


@dataclass
class Top:
    """See `eliteness.kernels.top` for texts, groups and slots. An entry is a slot in a text."""

    tokens: Array
    text_bounds: Array
    groups: Array
    slot_bounds: Array
    entry_bounds: Array
    slots: Array
    """By entry, like `tfs`."""
    tfs: Array
    scores: Array
    """By text, like `lengths` and `is_marked`. A query's own text has 0, and so has a marked document."""
    lengths: Array
    is_marked: Array
    """Known to be relevant, and there only to give its words."""
    amounts: Array
    """By slot, like the rest: how much the query has of it."""
    weights: Array
    is_stop: Array
    is_light: Array

    @cached_property
    def texts(self) -> Array:
        """By entry."""
        return _owners(self.entry_bounds)

    @cached_property
    def text_groups(self) -> Array:
        return _owners(self.groups)

    @cached_property
    def slot_groups(self) -> Array:
        return _owners(self.slot_bounds)

    @cached_property
    def query_sizes(self) -> Array:
        return np.asarray(self.text_bounds[self.groups[:-1] + 1] - self.text_bounds[self.groups[:-1]])

    def sum_by_slot(self, by_entry: Array) -> Array:
        return sums(self.slots, by_entry, len(self.weights))

    def sum_by_group(self, by_slot: Array) -> Array:
        return sums(self.slot_groups, by_slot, len(self.groups) - 1)

    def most_by_group(self, by_text: Array) -> Array:
        return np.asarray(np.maximum.reduceat(by_text, self.groups[:-1]))

    def best_slots(self, merits: Array, count: int) -> Array:
        """Whether each is among its group's best, of those with any merit."""
        return _among_best(merits, self.slot_groups, count)

    def best_texts(self, merits: Array, count: int) -> Array:
        return _among_best(merits, self.text_groups, count)

    def evidence(self, vectors: Array, scales: Array) -> Evidence:
        """`vectors` has a value for each entry, and `scales` what each text's counts are multiplied by when lent."""
        sizes = self.query_sizes[self.text_groups]
        sizes[self.groups[:-1]] = 0
        texts, most = np.repeat(np.arange(len(sizes)), sizes), np.diff(self.groups).max()
        slots = ranges(self.slot_bounds[self.text_groups], sizes)
        rows, recent = np.zeros((len(texts), 4)), np.empty((kernels.NEAR_WORDS, 2), np.int64)
        layout = self.tokens, self.text_bounds, self.groups, self.slot_bounds, self.slots, self.entry_bounds
        links = np.zeros(len(self.weights), np.int64), np.empty((len(self.slots), 2), np.int64)
        weighing = self.is_stop, self.amounts * self.weights, vectors, scales
        kernels.gather_evidence(*layout, *weighing, *links, recent, np.empty((most + 3, most)), rows)
        return Evidence(texts, slots, *rows.T)


def sums(owners: Array, values: Array, count: int) -> Array:
    return np.bincount(owners, values, count).astype(np.float64, copy=False)  # Of nothing, it gives integers.


def ratio(above: Array, below: Array) -> Array:
    """Or 0, where there is nothing to divide by."""
    return np.asarray(np.divide(above, below, out=np.zeros(np.broadcast(above, below).shape), where=below > 0))


def _owners(bounds: Array) -> Array:
    return np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))


def _among_best(merits: Array, groups: Array, count: int) -> Array:
    """Ties go to the earlier."""
    places = np.flatnonzero(merits > 0)
    order = places[np.lexsort((-merits[places], groups[places]))]
    is_best = np.zeros(len(merits), np.bool_)
    is_best[order[np.arange(len(order)) - groups[order].searchsorted(groups[order]) < count]] = True
    return is_best
