"""Counting postings by tf and by bucket of document length."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array, offsets_of
from eliteness._util.caching import cached_property
from eliteness.kernels.postings.counts import Bins, fill_histograms
from eliteness.kernels.postings.dictionary import IMPACTS_USED
from eliteness.mixture.em import Histograms
from eliteness.storage.segment import SegmentReader


class SegmentBins(NamedTuple):
    """The bins of one segment, which are its distinct (tf, length bucket) pairs in that order."""

    tfs: Array
    buckets: Array
    of_postings: Bins
    needed: Array
    """By n: how many bins the tf = 1 postings and the first n impacts reach."""

    def sizes(self, infos: Array) -> Array:
        return np.asarray(self.needed[infos[:, IMPACTS_USED]])


class BinCounts(NamedTuple):
    """The nonempty bins of some terms, and how many live documents each has."""

    terms: Array
    tfs: Array
    buckets: Array
    documents: Array


class LengthBuckets:
    """Buckets that start at the lengths in `edges`. With none, length is ignored."""

    def __init__(self, leaves: Sequence[SegmentReader], edges: Array | None = None) -> None:
        self._leaves, self.uses_length = leaves, edges is not None
        self.edges = np.zeros(1, np.uint32) if edges is None else edges

    @cached_property
    def bins(self) -> list[SegmentBins]:
        return list(map(self._bins_of, self._leaves))

    def _bucket_of(self, lengths: Array) -> Array:
        return self.edges.searchsorted(lengths, "right") - 1

    def _bins_of(self, leaf: SegmentReader) -> SegmentBins:
        impacts = leaf.segment.impacts
        tfs = np.concatenate([np.ones(len(impacts.lengths), np.int64), impacts.tfs])
        buckets = self._bucket_of(np.concatenate([impacts.lengths, impacts.tf_lengths]))
        distinct, bins = np.unique(tfs * len(self.edges) + buckets, return_inverse=True)
        by_length_code, by_impact = np.split(bins.astype(np.uint32), [len(impacts.lengths)])
        needed = np.maximum.accumulate(bins)[len(by_length_code) - 1 :] + 1
        # If length is ignored, the doc freq says how many tf = 1 postings there are, so they need not be read.
        of_postings = Bins(impacts.length_codes, by_length_code[: None if self.uses_length else 0], by_impact)
        return SegmentBins(*np.divmod(distinct, len(self.edges)), of_postings, needed)

    @cached_property
    def _population(self) -> tuple[Array, Array]:
        """By bucket: its live documents, and their mean length over that of all."""
        if not self.uses_length:
            return np.array([sum(leaf.size for leaf in self._leaves)], np.float64), np.ones(1)
        lengths = np.concatenate([np.delete(leaf.lengths(slice(None)), leaf.deleted) for leaf in self._leaves])
        buckets = self._bucket_of(lengths)
        documents, totals = (np.bincount(buckets, weights, len(self.edges)) for weights in (None, lengths))
        return documents.astype(np.float64), totals / np.maximum(documents, 1) / (totals.sum() / len(lengths))

    def sizes(self, infos: Array) -> Array:
        """Return how many bins each term's postings reach, by segment and term."""
        return np.array(list(map(SegmentBins.sizes, self.bins, infos)))

    def _count_segment(self, ordinal: int, infos: Array) -> tuple[Array, Array, Array]:
        """Return the term, the bin and the number of live documents, for each nonempty bin of one segment."""
        leaf, bins = self._leaves[ordinal], self.bins[ordinal]
        starts = offsets_of(bins.sizes(infos), np.int64)
        histograms, buffer = np.zeros(starts[-1], np.uint32), np.empty(leaf.segment.window_size, np.uint16)
        fill_histograms(leaf.lists(infos), bins.of_postings, starts, buffer, histograms)
        filled = np.flatnonzero(histograms != 0)
        terms = np.repeat(np.arange(len(infos)), np.diff(filled.searchsorted(starts)))
        return terms, filled - starts[terms], histograms[filled]

    def count(self, infos: Array) -> list[BinCounts]:
        counts = []
        for ordinal, bins in enumerate(self.bins):
            terms, filled, documents = self._count_segment(ordinal, infos[ordinal])
            counts.append(BinCounts(terms, bins.tfs[filled], bins.buckets[filled], documents))
        return counts

    def combine(self, counts: list[BinCounts], doc_freqs: Array) -> Histograms:
        """Return the terms' histograms, whose rows do not depend on how the documents are spread over segments."""
        population, scales = self._population
        term_count, width, counts = len(doc_freqs), len(population), list(counts)
        terms, _, buckets, documents = map(np.concatenate, zip(*counts, strict=True))
        present = np.bincount(terms * width + buckets, documents, term_count * width)
        terms, buckets = np.divmod(np.arange(term_count * width), width)
        if not self.uses_length:
            counts.append(BinCounts(terms, np.ones_like(terms), buckets, doc_freqs - present))
            present = doc_freqs
        counts.append(BinCounts(terms, np.zeros_like(terms), buckets, population[buckets] - present))
        terms, tfs, buckets, documents = map(np.concatenate, zip(*counts, strict=True))

        keys = (terms * (tfs.max(initial=0) + 1) + tfs) * width + buckets
        order = keys.argsort(kind="stable")
        order = order[documents[order] > 0]
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        kept = order[starts]
        rows = np.column_stack([tfs[kept], scales[buckets[kept]], np.add.reduceat(documents[order], starts)])
        return Histograms(rows, terms[kept].searchsorted(np.arange(term_count + 1)), self.uses_length)
