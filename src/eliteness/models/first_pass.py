"""What a model with two passes is shown of the first, and what it gives back for the second."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from eliteness._util.arrays import Array, owners, ranges, sizes_of, sums
from eliteness._util.caching import cached_property
from eliteness.kernels.feedback import COUNT_COLUMNS, NeighbourBuffers, TermVectors, count_in_neighbours
from eliteness.kernels.rescoring.structs import RescoringOptions


class NeighbourCounts(NamedTuple):
    """Each array has an entry for each document and each term of its query."""

    texts: Array
    terms: Array
    tfs: Array
    neighbour_tfs: Array
    """The mean scaled tf in the other documents, weighted by how alike they are."""


class SecondPass(NamedTuple):
    boosts: Array
    """By local term: the new queries."""


class Rescoring(NamedTuple):
    """What a model asks of the kernels that rescore its best documents and expand its queries."""

    options: RescoringOptions
    term_columns: Callable[[Any], Sequence[Array]]
    """From `Terms` to the columns of the term table, which `eliteness.kernels.rescoring.structs` defines."""
    likeness: "Callable[[FirstPass], Array] | None" = None
    """What each text gains from the documents that are like it, if anything."""


@dataclass
class FirstPass:
    """Some queries and their best documents. `eliteness.kernels.feedback` defines texts, groups and local terms."""

    vectors: TermVectors
    scores: Array
    """By text, like `lengths` and `is_relevant`. A query's own text has 0, and so has a relevant document."""
    lengths: Array
    is_relevant: Array
    """Whether the document is known to be relevant, and is there only to give its words."""
    boosts: Array
    """By local term, like the rest: its boost in the query."""
    weights: Array
    is_stop: Array
    is_light: Array

    @cached_property
    def posting_texts(self) -> Array:
        return owners(self.vectors.posting_offsets)

    @cached_property
    def text_groups(self) -> Array:
        return owners(self.vectors.text_offsets)

    @cached_property
    def term_groups(self) -> Array:
        return owners(self.vectors.term_offsets)

    @cached_property
    def query_sizes(self) -> Array:
        return np.asarray(sizes_of(self.vectors.token_offsets)[self.vectors.text_offsets[:-1]])

    def sum_by_term(self, by_posting: Array) -> Array:
        return sums(self.vectors.posting_terms, by_posting, len(self.weights))

    def sum_by_group(self, by_term: Array) -> Array:
        return sums(self.term_groups, by_term, len(self.query_sizes))

    def best_terms(self, values: Array, count: int) -> Array:
        """Return whether each local term is among the best of its group, of those with a positive value."""
        return _is_among_best(values, self.term_groups, count)

    def neighbour_counts(self, values: Array, scales: Array) -> NeighbourCounts:
        """`values`, by posting, make the vectors that documents are compared by. `scales`, by text, multiply tfs."""
        vectors, sizes = self.vectors, self.query_sizes[self.text_groups]
        sizes[vectors.text_offsets[:-1]] = 0
        texts, max_texts = np.repeat(np.arange(len(sizes)), sizes), sizes_of(vectors.text_offsets).max()
        buffers = NeighbourBuffers(
            latest=np.zeros(len(self.weights), np.int64),
            links=np.empty((len(vectors.tfs), 2), np.int64),
            products=np.empty((max_texts + 3, max_texts)),
        )
        rows = np.zeros((len(texts), COUNT_COLUMNS))
        count_in_neighbours(vectors, values, scales, buffers, rows)
        return NeighbourCounts(texts, ranges(vectors.term_offsets[self.text_groups], sizes), *rows.T)


def _is_among_best(values: Array, groups: Array, count: int) -> Array:
    """Ties go to the earlier."""
    indexes = np.flatnonzero(values > 0)
    order = indexes[np.lexsort((-values[indexes], groups[indexes]))]
    is_best = np.zeros(len(values), np.bool_)
    is_best[order[np.arange(len(order)) - groups[order].searchsorted(groups[order]) < count]] = True
    return is_best
