"""The spellings of one segment as they would be if it had only its live documents, or those that pass a filter."""

from itertools import compress

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness._util.cancellation import checkpoint
from eliteness.kernels.spelling.completions import HIDDEN, UNKNOWN, VISIBLE, SegmentSpellings
from eliteness.spelling.near import NearSpellings
from eliteness.storage.segment import SegmentReader
from eliteness.storage.spellings import DocSet, Spellings
from eliteness.strings import Strings


class VisibleSpellings:
    """`passing` is a bitmap of the live documents that pass a filter. Doc freqs are counted when first needed."""

    def __init__(self, leaf: SegmentReader, spellings: Spellings, passing: Array | None) -> None:
        self.segment, self.spellings = leaf.segment, spellings
        self._leaf, self._passing, self._terms = leaf, passing, leaf.segment.terms.strings
        self._hidden_count = leaf.segment.size - (leaf.size if passing is None else self.docs.size)

    @cached_property
    def docs(self) -> DocSet:
        if self._passing is not None:
            return DocSet.of(self._passing)
        everything = self.spellings.all_docs
        return DocSet.of(everything.bits ^ self._leaf.deleted_bits) if self._hidden_count else everything

    @cached_property
    def _counted(self) -> Array:
        """By spelling: its doc freq plus one, or 0 until that is known."""
        return np.zeros(self.spellings.size, np.uint32)

    def doc_freqs(self, ids: Array | slice) -> Array:
        """Return how many visible documents have each of some ascending spellings."""
        if not self._hidden_count:
            return self.spellings.doc_freqs[ids]
        if not (counted := self._counted[ids]).all():
            missing = np.flatnonzero(counted == 0)
            missing = missing + ids.start if isinstance(ids, slice) else ids[missing]
            self._counted[missing] = self._count(missing) + 1
        return self._counted[ids] - 1

    def _count(self, ids: Array) -> Array:
        checkpoint()
        if self.docs.size < self._hidden_count:
            return self.spellings.count(ids, self.docs)
        hidden = DocSet(self.spellings.all_docs.bits ^ self.docs.bits, self._hidden_count)
        return np.asarray(self.spellings.doc_freqs[ids] - self.spellings.count(ids, hidden))

    def are_visible(self, ids: Array) -> Array | slice:
        """Return an index that selects those of some ascending spellings that a visible document has."""
        if not self._hidden_count:
            return slice(None)
        is_visible = self.spellings.doc_freqs[ids] > self._hidden_count
        is_visible[~is_visible] = self.doc_freqs(ids[~is_visible]) > 0
        return np.asarray(is_visible)

    @cached_property
    def for_completing(self) -> SegmentSpellings:
        spellings, segment = self.spellings, self.segment
        visibility = np.full(spellings.size if self._hidden_count else 0, UNKNOWN, np.uint8)
        return SegmentSpellings(spellings.strings, spellings.term_ids, visibility, segment.terms, segment.plain_terms)

    def note_visibility(self, found: slice) -> None:
        """Tell the kernel that lists completions which of a range of spellings a visible document has."""
        if self._hidden_count and found.start < found.stop:
            is_visible = np.asarray(self.are_visible(np.arange(found.start, found.stop)))
            self.for_completing.visibility[found] = np.where(is_visible, VISIBLE, HIDDEN)

    @cached_property
    def _near(self) -> NearSpellings:
        return NearSpellings(self.spellings, self._terms)

    def terms(self, ids: Array | slice) -> list[str]:
        return self._terms.take(self.spellings.term_ids[ids])

    def near(self, key: str, edits: int) -> list[tuple[int, str, int]]:
        """Return the id, the term and the distance of each visible spelling within some edits of a key."""
        found = self._near.find(key, edits)
        if found and self._hidden_count:
            return list(compress(found, np.asarray(self.are_visible(np.array([id_ for id_, _, _ in found])))))
        return found

    def has_term(self, term: str) -> bool:
        """Return whether a visible document has a term."""
        spellings = self.spellings
        if (term_id := spellings.term_id(term)) < 0:
            return False
        if not self._hidden_count or spellings.doc_freqs[spellings.usual_ids[term_id]] > self._hidden_count:
            return True
        return bool(spellings.with_terms(np.array([term_id], np.uint32), self.docs)[1][0])

    def having(self, term: Strings, docs: DocSet) -> DocSet:
        """Return those documents of a set that have one term."""
        term_ids = self.segment.terms.find(term)
        marks, counts = self.spellings.with_terms(term_ids[term_ids >= 0].astype(np.uint32), docs)
        return DocSet(marks, sum(counts.tolist()))
