"""Statistics of the corpus and of terms, summed over the segments' live documents."""

import copy
from collections.abc import Iterator
from itertools import chain, compress

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness.documents import MAX_FIELDS
from eliteness.kernels import counting
from eliteness.mixture.em import Histograms, TwoClasses, fit_two_classes
from eliteness.models import Corpus, Model, formulas
from eliteness.scoring.histograms import Bands
from eliteness.storage.reader import IndexReader
from eliteness.storage.segment import SegmentReader
from eliteness.strings import Strings

NO_DOCUMENTS = np.zeros(0, np.int64)
_BAND_EDGES = np.unique(np.append(0, np.ceil(1.4 ** np.arange(66)))).astype(np.uint32)


class Statistics:
    def __init__(self, leaves: tuple[SegmentReader, ...], reader: IndexReader, corpus: Corpus | None = None) -> None:
        """`corpus` is that of the whole index, if these are the segments of one shard."""
        self.leaves, self.reader = leaves, reader
        size = sum(leaf.size for leaf in leaves)
        self.corpus = corpus or Corpus(size, sum(leaf.total_length for leaf in leaves) / max(size, 1))

    @cached_property
    def by_tf(self) -> Bands:
        return Bands(self.leaves)

    @cached_property
    def by_length(self) -> Bands:
        """A band for each length."""
        return Bands(self.leaves, np.unique(np.concatenate([leaf.segment.shapes.lengths for leaf in self.leaves])))

    @cached_property
    def by_band(self) -> Bands:
        """Each band is 40% wider than the last, so that a fit has few rows. Documents take their band's mean length."""
        longest = max(leaf.segment.shapes.lengths[-1] for leaf in self.leaves)
        return Bands(self.leaves, _BAND_EDGES[: _BAND_EDGES.searchsorted(longest, "right")])

    @cached_property
    def field_lengths(self) -> tuple[Array, list[Array]]:
        """The fields in use, and each segment's lengths by document and field."""
        fields = np.unique(np.concatenate([leaf.segment.fields for leaf in self.leaves]))
        for leaf in self.leaves:
            leaf.segment.arrays.require(leaf.segment.fields[-1] < len(self.reader.field_names), "it has other fields")
        return fields, [leaf.segment.lengths_of(fields) for leaf in self.leaves]

    def field_totals(self) -> Array:
        """By the number of every field."""
        (fields, lengths), totals = self.field_lengths, np.zeros(MAX_FIELDS)
        for leaf, own in zip(self.leaves, lengths, strict=True):
            totals[fields] += own.sum(axis=0) - own[leaf.deleted].sum(axis=0)
        return totals

    @cached_property
    def field_averages(self) -> Array:
        return self.field_totals() / self.corpus.documents

    @cached_property
    def minor_fields(self) -> Array:
        """For each of those fields, whether it has terms of its own: whether it is ever not a document's longest."""
        fields, lengths = self.field_lengths
        is_minor = ((own > 0) & (own.argmax(axis=1)[:, None] != np.arange(len(fields))) for own in lengths)
        return np.asarray(np.any([own.any(axis=0) for own in is_minor], axis=0))

    def complete(self, prefix: str, others: list[str]) -> list[str]:
        """The live documents' terms that have the prefix or are among the others, in order."""
        found = set(others)
        for leaf in self.leaves:
            found.update(leaf.segment.terms.strings.starting_with(prefix))
        terms = self.look_up(sorted(found))
        return list(compress(terms.names, terms.frequencies))

    def live_terms(self) -> "TermStatistics":
        names = (leaf.segment.term_names() for leaf in self.leaves)
        terms = self.look_up(list(dict.fromkeys(chain.from_iterable(names))))
        return terms.take(np.flatnonzero(terms.frequencies))

    def look_up(self, names: list[str], relevant: Array = NO_DOCUMENTS) -> "TermStatistics":
        wanted, frequencies = Strings.pack(names), np.zeros(len(names))
        entries = [leaf.look_up(wanted, frequencies) for leaf in self.leaves]
        return TermStatistics(self, names, frequencies, entries, relevant)


class TermStatistics:
    """The `Terms` that models are given. To those, an unknown term seems to occur once, so that no formula fails."""

    def __init__(
        self, statistics: Statistics, names: list[str], frequencies: Array, entries: list[Array], relevant: Array
    ) -> None:
        self._statistics, self.relevant_documents = statistics, relevant
        self.names, self.frequencies, self.entries, self.relevant = names, frequencies, entries, len(relevant)

    def without_relevant(self) -> "TermStatistics":
        terms = copy.copy(self)
        terms.relevant_documents, terms.relevant = NO_DOCUMENTS, 0
        return terms

    def weights(self, model: Model) -> Array:
        return formulas.weights(model, self, self._statistics.corpus)

    def parameters(self, model: Model) -> list[Array]:
        return formulas.term_parameters(model, self, self._statistics.corpus)

    def take(self, places: Array) -> "TermStatistics":
        """Some of the terms, in their order."""
        if len(places) == len(self.names):
            return self
        names, entries = [self.names[place] for place in places.tolist()], [entries[places] for entries in self.entries]
        return TermStatistics(self._statistics, names, self.frequencies[places], entries, self.relevant_documents)

    def extended(self, names: list[str], wanted: Array) -> "TermStatistics":
        """With more terms after these. Only the wanted ones are looked up, and the rest are taken to be absent."""
        more, places = self._statistics.look_up([names[place] for place in wanted.tolist()]), wanted + len(self.names)
        frequencies = np.append(self.frequencies, np.zeros(len(names)))
        entries = [np.vstack([own, np.tile([-1, 0], (len(names), 1))]) for own in self.entries]
        for whole, found in zip([frequencies, *entries], [more.frequencies, *more.entries], strict=True):
            whole[places] = found
        return TermStatistics(self._statistics, self.names + names, frequencies, entries, self.relevant_documents)

    def in_chunks(self, sizes: Array, most: int) -> Iterator["TermStatistics"]:
        """Runs of the terms whose sizes add up to about that much."""
        chunks = np.cumsum(sizes) // most
        places = np.split(np.arange(len(chunks)), np.flatnonzero(np.diff(chunks)) + 1)
        return map(self.take, filter(len, places))

    def histograms(self, bands: Bands) -> Histograms:
        return bands.combine(bands.tallies(self.entries), self.frequencies)

    def postings_in(self, documents: Array | None, is_sorted: bool = True) -> tuple[Array, Array, Array]:
        """A term's place, a document and a tf, for each term in each of some ascending documents, or of all."""
        found, reader = [np.zeros((0, 3), np.int64)], self._statistics.reader
        chosen = [None] * len(self.entries) if documents is None else reader.by_segment(documents)
        for leaf, first, own, entries in zip(self._statistics.leaves, reader.firsts, chosen, self.entries, strict=True):
            segment = leaf.segment
            if own is None:
                most, left_out, windows = leaf.size, leaf.deleted_bits, np.ones(segment.windows, np.bool_)
            elif most := len(own):
                left_out, windows = ~leaf.bitmap(own), leaf.windows_of(own)
            else:
                continue
            rows = np.empty((int(np.minimum(self.frequencies, most).sum()), 3), np.int64)
            records, spare = (segment.postings, segment.window, left_out, entries), np.empty(segment.window, np.uint16)
            rows = rows[: counting.list_postings(*records, windows, segment.shapes.repeat_tfs, spare, rows)]
            rows[:, 1] += first
            found.append(rows)
        rows = np.concatenate(found)
        places, numbers, tfs = (rows[np.lexsort((rows[:, 1], rows[:, 0]))] if is_sorted else rows).T
        return places, numbers, tfs.astype(np.float64)

    def tfs_in(self, document: int) -> Array:
        places, _, tfs = self.postings_in(np.array([document]))
        return np.bincount(places, tfs, len(self.names)).astype(np.float64)

    @property
    def df(self) -> Array:
        return np.maximum(self.frequencies, 1)

    @cached_property
    def cf(self) -> Array:
        return np.maximum(self.occurrences(), 1)

    def occurrences(self) -> Array:
        totals = self.frequencies.copy()
        for leaf, entries in zip(self._statistics.leaves, self.entries, strict=True):
            leaf.add_repeats(entries, totals)
        return totals

    @property
    def is_light(self) -> Array:
        is_light = self._statistics.reader.analyzer.light_terms.__contains__
        return np.fromiter(map(is_light, self.names), np.bool_, len(self.names))

    @cached_property
    def fit(self) -> TwoClasses:
        return fit_two_classes(self.histograms(self._statistics.by_tf))

    @cached_property
    def relevant_postings(self) -> tuple[Array, Array]:
        places, _, tfs = self.postings_in(self.relevant_documents)
        return places, tfs

    @property
    def relevant_df(self) -> Array:
        # An unknown term's one document must be relevant if all are.
        least = self.df + self.relevant - self._statistics.corpus.documents
        return np.asarray(np.maximum(np.bincount(self.relevant_postings[0], minlength=len(self.names)), least))
