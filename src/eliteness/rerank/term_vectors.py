"""Reading documents as terms that have one number in all segments."""

import threading

import numpy as np

from eliteness._util.arrays import Array, offsets_of, ranges
from eliteness._util.caching import cached_property
from eliteness.analysis.analyzer import STOP_MARK
from eliteness.analysis.vocabulary import Numbering
from eliteness.kernels.merge import read_sequences
from eliteness.models import Model
from eliteness.scoring.scorer import ByModel
from eliteness.scoring.statistics import Statistics
from eliteness.strings import Strings

_WEIGHED, _STOP, _LIGHT = 1, 2, 4


class Lexicon:
    """Terms are numbered and weighed as documents bring them, so a commit costs it nothing."""

    def __init__(self, statistics: Statistics) -> None:
        self._statistics, self._reader, self._lock = statistics, statistics.reader, threading.Lock()
        self._terms, self.size = Numbering(), sum(leaf.segment.plain_terms for leaf in statistics.leaves)
        # By segment and its own number: ours plus one. Pages that are never written cost nothing.
        self._numbers = [np.zeros(leaf.segment.plain_terms, np.uint32) for leaf in statistics.leaves]
        size = self.size
        self._weighed = ByModel(lambda _: (np.zeros(size), np.zeros(size, np.uint8)))

    @cached_property
    def _unchanged(self) -> Array:
        return np.arange(max(map(len, self._numbers)), dtype=np.uint32)

    def number(self, terms: Strings) -> Array:
        with self._lock:
            return self._terms.add(terms.data, terms.spans)

    def names(self, terms: Array) -> list[str]:
        with self._lock:
            return self._terms.strings.take(terms)

    def read(self, documents: Array) -> tuple[Array, Array, Array]:
        """The terms of some documents, in no order of documents, and for each where its own start and how many."""
        homes = self._reader.homes_of(documents)
        pieces, (starts, sizes), total = [np.zeros(0, np.uint32)], np.zeros((2, len(documents)), np.int64), 0
        for home in np.flatnonzero(np.bincount(homes)).tolist():
            own = np.flatnonzero(homes == home)
            terms, sizes[own] = self._read_own(home, documents[own] - self._reader.firsts[home])
            starts[own] = total + offsets_of(sizes[own], np.int64)[:-1]
            pieces.append(terms)
            total += len(terms)
        return np.concatenate(pieces), starts, sizes

    def _read_own(self, home: int, documents: Array) -> tuple[Array, Array]:
        segment, numbers = self._statistics.leaves[home].segment, self._numbers[home]
        (data, bounds), fields = segment.sequences, len(segment.fields)
        texts = ranges(documents * fields, np.full(len(documents), fields))
        own = np.empty(int((bounds[texts + 1] - bounds[texts]).sum()) + 1, np.uint32)
        counts = np.empty(len(texts), np.uint32)
        own = own[: read_sequences(data, bounds, texts, self._unchanged[: len(numbers)], own, counts)]
        terms = numbers.take(own)
        if len(unknown := np.flatnonzero(terms == 0)):
            new = np.unique(own[unknown])
            numbers[new] = self.number(segment.terms.strings.select(new)) + 1
            terms[unknown] = numbers[own[unknown]]
        return terms - 1, counts.reshape(-1, fields).sum(axis=1)

    def weigh(self, model: Model, terms: Array) -> tuple[Array, Array, Array]:
        """Each term's weight, and whether it is a stop word or a light one."""
        weights, flags = self._weighed.of(model)
        if len(new := np.unique(terms[flags.take(terms) == 0])):
            found = self._statistics.look_up(self.names(new))
            weights[new] = found.weights(model)
            is_stop = np.array([name[0] == STOP_MARK for name in found.names])
            flags[new] = _WEIGHED + _STOP * is_stop + _LIGHT * found.is_light  # Last, for other threads.
        own = flags.take(terms)
        return weights.take(terms), own & _STOP != 0, own & _LIGHT != 0
