"""Counting postings by tf and by band of document length."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array, offsets_of
from eliteness._util.caching import cached_property
from eliteness.kernels import counting
from eliteness.kernels.postings import SHAPES_USED
from eliteness.mixture.em import Histograms
from eliteness.storage.segment import SegmentReader

_NO_CELLS = np.zeros(0, np.uint32)


class Cells(NamedTuple):
    """The (tf, band) pairs of one segment, in that order."""

    tfs: Array
    bands: Array
    of_lengths: Array
    """Where a single falls. Empty if length is ignored, since df then says how many singles there are."""
    of_shapes: Array
    needed: Array
    """By n: how many cells the singles and the first n shapes fall in."""

    def sizes(self, entries: Array) -> Array:
        return np.asarray(self.needed[entries[:, SHAPES_USED]])


class Bands:
    """Bands that start at the lengths in `edges`. With none, length is ignored."""

    def __init__(self, leaves: Sequence[SegmentReader], edges: Array | None = None) -> None:
        self._leaves, self._by_length = leaves, edges is not None
        self.edges = np.zeros(1, np.uint32) if edges is None else edges

    @cached_property
    def cells(self) -> list[Cells]:
        return list(map(self._cells, self._leaves))

    def _band(self, lengths: Array) -> Array:
        return self.edges.searchsorted(lengths, "right") - 1

    def _cells(self, leaf: SegmentReader) -> Cells:
        shapes = leaf.segment.shapes
        tfs = np.concatenate([np.ones(len(shapes.lengths), np.int64), shapes.repeat_tfs])
        bands = self._band(np.concatenate([shapes.lengths, shapes.repeat_lengths]))
        distinct, cells = np.unique(tfs * len(self.edges) + bands, return_inverse=True)
        of_lengths, of_shapes = np.split(cells.astype(np.uint32), [len(shapes.lengths)])
        needed = np.maximum.accumulate(cells)[len(of_lengths) - 1 :] + 1
        return Cells(
            *np.divmod(distinct, len(self.edges)), of_lengths if self._by_length else _NO_CELLS, of_shapes, needed
        )

    @cached_property
    def _population(self) -> tuple[Array, Array]:
        """By band: its live documents, and their mean length over that of all."""
        if not self._by_length:
            return np.array([sum(leaf.size for leaf in self._leaves)], np.float64), np.ones(1)
        lengths = np.concatenate([np.delete(leaf.lengths(slice(None)), leaf.deleted) for leaf in self._leaves])
        bands = self._band(lengths)
        documents, totals = (np.bincount(bands, weights, len(self.edges)) for weights in (None, lengths))
        return documents.astype(np.float64), totals / np.maximum(documents, 1) / (totals.sum() / len(lengths))

    def sizes(self, entries: list[Array]) -> Array:
        """By segment and term: how many cells its postings fall among."""
        return np.array([cells.sizes(own) for cells, own in zip(self.cells, entries, strict=True)])

    def tally(self, home: int, entries: Array) -> tuple[Array, Array, Array]:
        """The terms, the cells and the numbers of live documents, wherever one segment has any."""
        leaf, cells = self._leaves[home], self.cells[home]
        starts = offsets_of(cells.sizes(entries), np.int64)
        histograms, spare = np.zeros(starts[-1], np.uint32), np.empty(leaf.segment.window, np.uint16)
        records = leaf.segment.postings, leaf.segment.window, leaf.deleted_bits, entries
        counting.tally(
            *records, leaf.segment.shapes.length_codes, cells.of_lengths, cells.of_shapes, starts, spare, histograms
        )
        filled = np.flatnonzero(histograms != 0)
        terms = np.repeat(np.arange(len(entries)), np.diff(filled.searchsorted(starts)))
        return terms, filled - starts[terms], histograms[filled]

    def tallies(self, entries: list[Array]) -> list[tuple[Array, ...]]:
        """For each segment: terms, tfs, bands, and their numbers of live documents."""
        return [
            (terms, cells.tfs[filled], cells.bands[filled], documents)
            for home, cells in enumerate(self.cells)
            for terms, filled, documents in [self.tally(home, entries[home])]
        ]

    def combine(self, tallies: list[tuple[Array, ...]], frequencies: Array) -> Histograms:
        """The same rows in the same order, however the documents are spread over segments."""
        population, scales = self._population
        count, width, pieces = len(frequencies), len(population), list(tallies)
        terms, _, bands, documents = map(np.concatenate, zip(*pieces, strict=True))
        present = np.bincount(terms * width + bands, documents, count * width)
        terms, bands = np.divmod(np.arange(count * width), width)
        if not self._by_length:
            pieces.append((terms, np.ones_like(terms), bands, frequencies - present))
            present = frequencies
        pieces.append((terms, np.zeros_like(terms), bands, population[bands] - present))
        terms, tfs, bands, documents = map(np.concatenate, zip(*pieces, strict=True))

        keys = (terms * (tfs.max(initial=0) + 1) + tfs) * width + bands
        order = keys.argsort(kind="stable")
        order = order[documents[order] > 0]
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        kept = order[firsts]
        rows = np.column_stack([tfs[kept], scales[bands[kept]], np.add.reduceat(documents[order], firsts)])
        return Histograms(rows, terms[kept].searchsorted(np.arange(count + 1)), self._by_length)
