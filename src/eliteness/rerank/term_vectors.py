"""Reading documents from the forward index, as term ids that hold for all segments."""

import numpy as np

from eliteness._util.arrays import Array, offsets_of, ranges
from eliteness._util.caching import Memo, cached_property
from eliteness._util.locks import no_fork
from eliteness.analysis.analyzer import STOP_MARK
from eliteness.analysis.vocabulary import StringInterner
from eliteness.kernels.indexing.forward_index import read_texts
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.rescoring.structs import ReadSegment
from eliteness.models import Model
from eliteness.scoring.scorer import model_key
from eliteness.scoring.statistics import IndexStatistics
from eliteness.strings import Strings, StringTable

_IS_WEIGHED, _IS_STOP, _IS_LIGHT = 1, 2, 4
_MODELS_KEPT = 4
# Mapping the terms of a few documents takes about as long as mapping this many in bulk.
_TERMS_PER_VISIT = 2**13


def _codes(term_ids: Array, names: Strings) -> Array:
    is_stop = names.data.take(names.offsets[: len(term_ids)]) == ord(STOP_MARK)
    return np.asarray(2 * (term_ids + 1) + is_stop)


def ids_of_codes(codes: Array) -> Array:
    """Return the term ids in some codes, which `ReadSegment` defines."""
    return np.asarray((codes >> 1) - 1)


class TermVectorReader:
    """The segment with the most terms gives them its own ids.

    Other terms get their ids, and all get their weights, as documents bring them. So a commit costs it little.
    """

    def __init__(self, statistics: IndexStatistics) -> None:
        self._statistics, self._reader = statistics, statistics.reader
        # Each map gives the code of a segment's term id. Pages that are never written cost nothing.
        self._term_maps = [np.zeros(leaf.segment.plain_terms, np.uint32) for leaf in self._reader.leaves]
        self._terms, self.max_terms = StringInterner(), sum(map(len, self._term_maps))
        sizes = list(map(len, self._term_maps))
        self._base_size = max(sizes, default=0)
        self._base_ordinal = sizes.index(self._base_size) if sizes else -1
        self._weights, self._visits = Memo[tuple[Array, Array]](_MODELS_KEPT), [0] * len(self._term_maps)

    @cached_property
    def segments(self) -> Packed[ReadSegment]:
        rows = []
        for ordinal, (leaf, term_map) in enumerate(zip(self._reader.leaves, self._term_maps, strict=True)):
            last_read = len(term_map)
            if ordinal == self._base_ordinal:
                self.map_terms(ordinal, self._identity)
                last_read = int(np.flatnonzero(term_map.astype(np.uint8) & 1 == 1).max(initial=0)) + 1
            rows.append(ReadSegment(leaf.segment.forward_index, term_map, last_read, *leaf.segment.impacts[:2]))
        return Packed(ReadSegment, rows)

    @cached_property
    def _identity(self) -> Array:
        return np.arange(self._base_size, dtype=np.uint32)

    @cached_property
    def _base_terms(self) -> StringTable:
        return self._reader.leaves[self._base_ordinal].segment.terms

    @property
    def base_names(self) -> Strings:
        """The terms that keep the ids of their segment."""
        return Strings(self._base_terms.data, self._base_terms.offsets[: self._base_size + 1])

    def ids_of(self, terms: Strings) -> Array:
        term_ids = self._base_terms.find(terms).view(np.uint32)  # An absent term's -1 becomes the greatest id.
        if len(others := np.flatnonzero(term_ids >= self._base_size)):
            with no_fork:
                term_ids[others] = self._base_size + self._terms.add(terms.data, terms.spans[others])
        return term_ids

    def names(self, term_ids: Array) -> list[str]:
        is_base = term_ids < self._base_size
        base_names = self._base_terms.strings.take(term_ids[is_base])
        if len(base_names) == len(term_ids):
            return base_names
        with no_fork:
            other_names = self._terms.strings.take(term_ids[~is_base] - self._base_size)
        sources = iter(other_names), iter(base_names)
        return [next(sources[source]) for source in is_base.tolist()]

    def codes_of(self, term_ids: Array) -> Array:
        return _codes(term_ids, Strings.pack(self.names(term_ids)))

    def map_terms(self, ordinal: int, segment_terms: Array) -> None:
        """Give codes to some distinct terms of a segment, or to all once that costs less than the visits so far."""
        term_map, strings = self._term_maps[ordinal], self._reader.leaves[ordinal].segment.terms.strings
        if ordinal == self._base_ordinal:
            term_map[:] = _codes(self._identity, strings)
            return
        self._visits[ordinal] += 1
        if self._visits[ordinal] * _TERMS_PER_VISIT > len(term_map):
            segment_terms = np.flatnonzero(term_map == 0).astype(np.uint32)
        chosen = strings.select(segment_terms)
        term_map[segment_terms] = _codes(self.ids_of(chosen), chosen)

    def read(self, doc_ids: Array) -> tuple[Array, Array, Array]:
        """Return the tokens of some documents, and for each document where its tokens start and how many they are."""
        tokens, (starts, sizes), total = [np.zeros(0, np.uint32)], np.zeros((2, len(doc_ids)), np.int64), 0
        for ordinal, indexes, in_segment in self._reader.group_by_segment(doc_ids):
            segment_tokens, sizes[indexes] = self._read_segment(ordinal, in_segment)
            starts[indexes] = total + offsets_of(sizes[indexes], np.int64)[:-1]
            tokens.append(segment_tokens)
            total += len(segment_tokens)
        return np.concatenate(tokens), starts, sizes

    def _read_segment(self, ordinal: int, doc_ids: Array) -> tuple[Array, Array]:
        segment, term_map = self._reader.leaves[ordinal].segment, self._term_maps[ordinal]
        forward = segment.forward_index
        texts = ranges(doc_ids * forward.field_count, np.full(len(doc_ids), forward.field_count))
        stored = np.empty(int((forward.offsets[texts + 1] - forward.offsets[texts]).sum()) + 1, np.uint32)
        lengths = np.empty(len(texts), np.uint32)
        stored = stored[: read_texts(forward, texts, self._identity[: len(term_map)], stored, lengths)]
        tokens = term_map.take(stored)
        if len(unknown := np.flatnonzero(tokens == 0)):
            self.map_terms(ordinal, np.unique(stored[unknown]))
            tokens[unknown] = term_map[stored[unknown]]
        return ids_of_codes(tokens), lengths.reshape(-1, forward.field_count).sum(axis=1)

    def weigh(self, model: Model, term_ids: Array) -> tuple[Array, Array, Array]:
        """Return each term's weight, whether it is a stop word, and whether it is a function word."""
        size = self.max_terms
        weights, flags = self._weights.get(model_key(model), lambda: (np.zeros(size), np.zeros(size, np.uint8)))
        if len(new := np.unique(term_ids[flags.take(term_ids) == 0])):
            terms = self._statistics.look_up(self.names(new))
            weights[new] = terms.weights(model)
            is_stop = np.array([name[0] == STOP_MARK for name in terms.names])
            # The flags are written last, since they tell other threads that the weights are there.
            flags[new] = _IS_WEIGHED + _IS_STOP * is_stop + _IS_LIGHT * terms.is_light
        term_flags = flags.take(term_ids)
        return weights.take(term_ids), term_flags & _IS_STOP != 0, term_flags & _IS_LIGHT != 0
