"""Statistics of an index and of its terms. All are sums over the segments' live documents."""

import copy
from collections.abc import Iterator
from itertools import chain
from typing import Protocol, Self

import numpy as np

from eliteness._util.arrays import Array, distinct
from eliteness._util.caching import cached_property
from eliteness.mixture.em import Histograms, TwoClasses, fit_two_classes
from eliteness.models import Corpus, Model, formulas
from eliteness.scoring.histograms import BinCounts, LengthBuckets
from eliteness.scoring.postings import TermPostings
from eliteness.storage.reader import IndexReader

NO_DOCUMENTS = np.zeros(0, np.int64)
# A damaged segment can name any field that a byte can.
_FIELD_IDS = 256
_BUCKET_EDGES = distinct(np.append(0, np.ceil(1.4 ** np.arange(66)))).astype(np.uint32)


def corpus_of(reader: IndexReader) -> Corpus:
    size = sum(leaf.size for leaf in reader.leaves)
    return Corpus(size, sum(leaf.total_length for leaf in reader.leaves) / max(size, 1))


class Sums:
    """The sums that need postings to be read. These are over this process's segments; a cluster asks its shards."""

    are_local = True

    def doc_freqs(self, postings: TermPostings) -> Array:
        return postings.doc_freqs

    def total_term_freqs(self, postings: TermPostings) -> Array:
        return postings.total_term_freqs()

    def bin_counts(self, postings: TermPostings, buckets: LengthBuckets) -> list[BinCounts]:
        return buckets.count(postings.infos)

    def field_totals(self, reader: IndexReader) -> Array:
        """Return the total length of each field, by its id."""
        totals = np.zeros(_FIELD_IDS)
        for leaf in reader.leaves:
            if len(fields := leaf.segment.fields) == 1:
                totals[fields] += leaf.total_length
            else:
                lengths = leaf.segment.lengths_of(fields)
                totals[fields] += lengths.sum(axis=0) - lengths[leaf.deleted].sum(axis=0)
        return totals


class IndexStatistics:
    """The statistics of one snapshot. A shard that has only some of its segments is given the whole `corpus`."""

    def __init__(self, reader: IndexReader, corpus: Corpus | None = None, sums: Sums | None = None) -> None:
        self.reader, self.corpus, self.sums = reader, corpus or corpus_of(reader), sums or Sums()

    @cached_property
    def by_tf(self) -> LengthBuckets:
        """One bucket for all lengths."""
        return LengthBuckets(self.reader.leaves)

    @cached_property
    def by_length(self) -> LengthBuckets:
        """A bucket for each length."""
        lengths = np.concatenate([leaf.segment.impacts.lengths for leaf in self.reader.leaves])
        return LengthBuckets(self.reader.leaves, distinct(lengths))

    @cached_property
    def by_length_range(self) -> LengthBuckets:
        """Buckets that grow by 40%, so that a fit has few rows. Documents take their bucket's mean length."""
        longest = max(leaf.segment.impacts.lengths[-1] for leaf in self.reader.leaves)
        return LengthBuckets(self.reader.leaves, _BUCKET_EDGES[: _BUCKET_EDGES.searchsorted(longest, "right")])

    @cached_property
    def field_averages(self) -> Array:
        return self.sums.field_totals(self.reader) / self.corpus.documents

    def doc_freqs(self, names: list[str]) -> Array:
        return self.look_up(names).doc_freqs

    def live_terms(self) -> "TermStatistics":
        names = (leaf.segment.term_names() for leaf in self.reader.leaves)
        terms = self.look_up(list(dict.fromkeys(chain.from_iterable(names))))
        return terms.take(np.flatnonzero(terms.doc_freqs))

    def look_up(self, names: list[str], relevant: Array = NO_DOCUMENTS) -> "TermStatistics":
        return TermStatistics(self, TermPostings(self.reader, names), relevant)


class TermWeights(Protocol):
    """What a scorer asks about a batch's terms. The doc freqs and weights are those of the whole index."""

    postings: TermPostings
    relevant: int

    @property
    def doc_freqs(self) -> Array: ...

    def weights(self, model: Model) -> Array: ...

    def parameters(self, model: Model) -> list[Array]: ...

    def take(self, indexes: Array) -> Self: ...


class TermStatistics:
    """The `Terms` that models are given. To those, an unknown term seems to occur once, so that no formula fails."""

    def __init__(self, index: IndexStatistics, postings: TermPostings, relevant_doc_ids: Array) -> None:
        self._index, self.postings, self.names = index, postings, postings.names
        self.relevant_doc_ids, self.relevant = relevant_doc_ids, len(relevant_doc_ids)

    def without_relevant(self) -> "TermStatistics":
        terms = copy.copy(self)
        terms.relevant_doc_ids, terms.relevant = NO_DOCUMENTS, 0
        return terms

    def weights(self, model: Model) -> Array:
        return formulas.weights(model, self, self._index.corpus)

    def parameters(self, model: Model) -> list[Array]:
        return formulas.term_parameters(model, self, self._index.corpus)

    def take(self, indexes: Array) -> Self:
        """Return the statistics of some of the terms, by ascending indexes."""
        if len(indexes) == len(self.names):
            return self
        return type(self)(self._index, self.postings.take(indexes), self.relevant_doc_ids)

    def in_chunks(self, sizes: Array, limit: int) -> Iterator["TermStatistics"]:
        """Split the terms into chunks whose sizes add up to about the limit."""
        chunks = np.cumsum(sizes) // limit
        return map(self.take, filter(len, np.split(np.arange(len(chunks)), np.flatnonzero(np.diff(chunks)) + 1)))

    def histograms(self, buckets: LengthBuckets) -> Histograms:
        return buckets.combine(self._index.sums.bin_counts(self.postings, buckets), self.doc_freqs)

    @cached_property
    def doc_freqs(self) -> Array:
        return self._index.sums.doc_freqs(self.postings)

    @property
    def df(self) -> Array:
        return np.maximum(self.doc_freqs, 1)

    @cached_property
    def cf(self) -> Array:
        return np.maximum(self._index.sums.total_term_freqs(self.postings), 1)

    @property
    def is_light(self) -> Array:
        is_light = self._index.reader.analyzer.light_terms.__contains__
        return np.fromiter(map(is_light, self.names), np.bool_, len(self.names))

    @cached_property
    def fit(self) -> TwoClasses:
        return fit_two_classes(self.histograms(self._index.by_tf))

    @cached_property
    def relevant_postings(self) -> tuple[Array, Array]:
        terms, _, tfs = self.postings.in_documents(self.relevant_doc_ids)
        return terms, tfs

    @property
    def relevant_df(self) -> Array:
        # An unknown term's one document must be relevant if all are.
        least = self.df + self.relevant - self._index.corpus.documents
        return np.asarray(np.maximum(np.bincount(self.relevant_postings[0], minlength=len(self.names)), least))
