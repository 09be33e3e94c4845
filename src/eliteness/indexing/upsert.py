"""Upserts: a new document replaces an older one with the same id, unless that looks like an accident."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from eliteness._util.arguments import show
from eliteness._util.arrays import Array, distinct
from eliteness.documents import STREAM
from eliteness.errors import InputError, StorageError
from eliteness.indexing.batcher import GIVEN, NUMBERED
from eliteness.storage.segment import SegmentReader

# A ranking key has 32 bits for the doc id.
MAX_DOCUMENTS = 2**32 - 1
# With more new segments than this, hashing all ids is quicker than looking each segment's up in all the others.
_FEW_SEGMENTS = 4
_ORIGIN_DESCRIPTIONS = {GIVEN: "a document that was given it", NUMBERED: "an automatically numbered document"}


class Clash(NamedTuple):
    """An id that a new document, the taker, would take from its owner. Each of the two is given by its origin."""

    id: str
    owner: str
    taker: str

    def error(self, advice: str = "Each needs an id of its own") -> InputError:
        origins = self.owner, self.taker
        both = " and ".join(_ORIGIN_DESCRIPTIONS.get(origin, f"a document of {origin}") for origin in origins)
        if self.owner == self.taker:
            both = "two of the documents" if self.owner == GIVEN else f"two documents of {self.owner}"
        return InputError(f"the id {show(self.id)} belongs to {both}. {advice}")


class _Match(NamedTuple):
    """Pairs of documents that have the same id, as the doc ids in an earlier and a later segment."""

    earlier_ordinal: int
    earlier: Array
    later_ordinal: int
    later: Array


class Upsert:
    """Finds the documents that some new segments replace, in the old segments and among themselves."""

    def __init__(self, old: Sequence[SegmentReader], new: Sequence[SegmentReader]) -> None:
        self._leaves, self._first_new = [*old, *new], len(old)
        if sum(leaf.segment.size for leaf in self._leaves) > MAX_DOCUMENTS:
            raise StorageError(f"an index may hold at most {MAX_DOCUMENTS:,} documents, replaced ones included")
        self._matches = list(self._find_matches())

    def _find_matches(self) -> Iterator[_Match]:
        for ordinal, candidates in enumerate(self._candidates(), self._first_new):
            segment = self._leaves[ordinal].segment
            ids = segment.id_strings.select(candidates)
            for earlier_ordinal, leaf in enumerate(self._leaves[:ordinal] if len(candidates) else ()):
                found = leaf.find(ids)
                if (is_found := found >= 0).any():
                    yield _Match(earlier_ordinal, found[is_found], ordinal, candidates[is_found])
            # If an id occurs twice in a segment, the segment's table finds the last.
            lasts = segment.ids.find(ids)
            if (is_repeated := lasts != candidates).any():
                yield _Match(ordinal, candidates[is_repeated], ordinal, lasts[is_repeated])

    def _candidates(self) -> list[Array]:
        """Return, for each new segment, the doc ids of the documents whose ids may occur twice."""
        new = [leaf.segment for leaf in self._leaves[self._first_new :]]
        if len(new) <= _FEW_SEGMENTS:
            return [np.arange(segment.size, dtype=np.uint32) for segment in new]
        hashes = np.concatenate([leaf.segment.id_strings.hashes() for leaf in self._leaves])
        hashes.sort()
        repeated = distinct(hashes[1:][hashes[1:] == hashes[:-1]])
        del hashes
        masks = (np.isin(segment.id_strings.hashes(), repeated) if len(repeated) else () for segment in new)
        return [np.flatnonzero(mask).astype(np.uint32) for mask in masks]

    def result(self) -> list[SegmentReader]:
        """Return all the segments, each less the documents that a later one replaces."""
        leaves = self._leaves.copy()
        for match in self._matches:
            leaves[match.earlier_ordinal] = leaves[match.earlier_ordinal].without(match.earlier)
        return leaves

    def clashes(self) -> Iterator[Clash]:
        """Yield a clash for each pair of origins of which one should not replace the other, in the takers' order."""
        for match in self._matches:
            old, new = self._leaves[match.earlier_ordinal].segment, self._leaves[match.later_ordinal].segment
            owners, takers = _pair_with_first(match) if old is new else (match.earlier, match.later)
            (old_codes, old_names), (new_codes, new_names) = old.origins, new.origins
            # One integer stands for each pair of origins, so that `unique` finds the first match of each pair.
            pairs = old_codes[owners].astype(np.int64) * len(new_names) + new_codes[takers]
            for pair in np.sort(np.unique(pairs, return_index=True)[1]):
                owner, taker = old_names[old_codes[owners[pair]]], new_names[new_codes[takers[pair]]]
                if match.earlier_ordinal >= self._first_new or not _may_replace(owner, taker):
                    yield Clash(new.id_strings.get(takers[pair]), owner, taker)


def _pair_with_first(match: _Match) -> tuple[Array, Array]:
    """Within one segment, pair the first document of each id with all the others."""
    lasts, firsts, groups = np.unique(match.later, return_index=True, return_inverse=True)
    owners = match.earlier[np.concatenate([firsts[groups], firsts])]
    takers = np.concatenate([match.earlier, lasts])
    order = takers.argsort()
    order = order[owners[order] != takers[order]]
    return owners[order], takers[order]


def _may_replace(owner: str, taker: str) -> bool:
    """Return whether a document of one origin may replace one of another without `replace=True`.

    A file owns its ids. A mapping or a stream has no such claim, so it may replace and be replaced by any document
    but a numbered one.
    """
    return NUMBERED not in (owner, taker) and (owner == taker or not {GIVEN, STREAM}.isdisjoint((owner, taker)))
