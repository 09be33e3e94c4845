"""`Speller`, which finds the spellings that complete a prefix or are near a word, and their terms."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness._util.cancellation import checkpoint
from eliteness.analysis.analyzer import MAX_TERM_CHARACTERS, STOP_MARK, Analyzer
from eliteness.analysis.spellings import clipped, key_and_word
from eliteness.errors import DamagedIndexError
from eliteness.indexing.spellings import spellings_of
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.spelling import completions
from eliteness.kernels.spelling.completions import SegmentSpellings, find_terms, list_completions
from eliteness.kernels.spelling.near import MAX_CHARACTERS
from eliteness.kernels.text.strings import PADDING
from eliteness.spelling import typos
from eliteness.spelling.visible import VisibleSpellings
from eliteness.storage.reader import IndexReader
from eliteness.storage.spellings import DocSet
from eliteness.strings import Strings, encode

MAX_CONTEXT_TERMS = 8
_END = "\0" * (1 + PADDING)
_USUAL_COMPLETIONS, _USUAL_TERM_BYTES = 1024, 16

# A stem can be shorter than what was typed: "aerodynami*" must find "aerodynam". Where an index of format 1 has only
# stems, these complete a prefix too.
_SUFFIXES = "ing ed es ies er ly al ical ation ity ness ment ive ize ance ence able ous ism ful ional ically"
_ENDINGS = sorted({suffix[start:] for suffix in _SUFFIXES.split() for start in range(len(suffix) + 1)} | set("acinou"))


class Near(NamedTuple):
    """A spelling that is near a word."""

    spelling: str
    """Its stored form: see `eliteness.analysis.spellings`."""
    term: str
    distance: int


_Found: TypeAlias = list[tuple[VisibleSpellings, list[tuple[int, str, int]]]]
"""Segments, each with the ids, terms and distances of some spellings."""


def _chances(key: str, candidates: _Found) -> dict[Near, float]:
    """Return the nearest of some spellings, with numbers in proportion to the chances that they were meant."""
    doc_freqs: dict[Near, int] = {}
    least = min([distance for _, found in candidates for _, _, distance in found], default=0)
    for segment, found in candidates:
        ids = np.array([id_ for id_, _, _ in found])
        spellings = segment.spellings.strings.take(ids.astype(np.uint32))
        for (_, term, distance), spelling, count in zip(found, spellings, segment.doc_freqs(ids).tolist(), strict=True):
            if distance == least:
                near = Near(spelling, term, distance)
                doc_freqs[near] = doc_freqs.get(near, 0) + count
    return {near: doc_freqs[near] * typos.likelihood(key, key_and_word(near.spelling)[0]) for near in sorted(doc_freqs)}


def packed_prefix(analyzer: Analyzer, prefix: str, whole: str) -> tuple[bytes, bytes]:
    """Return a prefix's own term and its key, as `list_completions` takes them."""
    key = analyzer.fold(prefix)
    # No character of UTF-8 starts with byte 255, so nothing completes a prefix that is too long.
    return encode(whole) + bytes(PADDING), b"\xff\0" if len(key) > MAX_TERM_CHARACTERS else encode(clipped(key)) + b"\0"


class Speller:
    """Answers as if the index had only its live documents or, with a bitmap for each segment, those `passing` a filter.

    Threads share it without locks, since whatever two of them both compute is the same.
    """

    def __init__(self, reader: IndexReader, passing: Sequence[Array] | None = None) -> None:
        self.analyzer, self.has_word_order = reader.analyzer, reader.is_stored
        self.segments = [
            VisibleSpellings(leaf, spellings_of(leaf.segment, reader.snapshot), passing[ordinal] if passing else None)
            for ordinal, leaf in enumerate(reader.leaves)
        ]

    @cached_property
    def has_stems(self) -> bool:
        return any(segment.spellings.has_stems for segment in self.segments)

    def has_term(self, term: str) -> bool:
        for segment in self.segments:  # noqa: SIM110 - A generator would take longer than the look-up.
            if segment.has_term(term):
                return True
        return False

    def has_terms(self, terms: list[str]) -> bytearray | None:
        """Return what `has_term` does for each, or None if hidden documents make that more than a look-up."""
        found, address = bytearray(len(terms)), self.for_completing.address
        return found if find_terms.native(address, len(self.segments), encode("\0".join(terms) + _END), found) else None

    def starting_with(self, prefix: str) -> list[slice]:
        """Return each segment's range of the spellings that start with a prefix, be they visible or not."""
        key = self.analyzer.fold(prefix)
        if len(key) > MAX_TERM_CHARACTERS:
            return [slice(0, 0)] * len(self.segments)
        key = clipped(key)
        return [segment.spellings.starting_with(key) for segment in self.segments]

    @cached_property
    def for_completing(self) -> Packed[SegmentSpellings]:
        return Packed(SegmentSpellings, [segment.for_completing for segment in self.segments])

    def completions(self, prefix: str, whole: str) -> list[str]:
        """Return the terms of the spellings that start with a prefix, and `whole`, its own term, if that is known.

        A term may be repeated.
        """
        sought = self.for_completing.address, len(self.segments), *packed_prefix(self.analyzer, prefix, whole), True
        size, count, of_whole, has_noted = _USUAL_COMPLETIONS, -1, completions.UNKNOWN, False
        while count < 0:
            found = Strings(np.empty(_USUAL_TERM_BYTES * size, np.uint8), np.zeros(size, np.uint32))
            scratch = np.empty(completions.SCRATCH_PER_TERM * size, np.uint32)
            count, of_whole = list_completions.native(*sought, found, scratch)  # type: ignore[arg-type]
            if count == completions.NEEDS_ROOM:
                size *= 8
            elif count == completions.NEEDS_VISIBILITY:
                if has_noted:
                    raise DamagedIndexError("the index is damaged: its spellings are out of order")
                has_noted = True
                for segment, ids in zip(self.segments, self.starting_with(prefix), strict=True):
                    segment.note_visibility(ids)
        terms = found.take(np.arange(count, dtype=np.uint32)) if count else []
        if of_whole == completions.VISIBLE or (of_whole == completions.UNKNOWN and self.has_term(whole)):
            terms.append(whole)
        if self.has_stems:
            key = self.analyzer.fold(prefix)
            terms += filter(self.has_term, self.analyzer.terms([key + ending for ending in _ENDINGS]))
        return terms

    def _near(self, key: str, edits: int) -> _Found:
        """Return the segments that have spellings within some edits of a key, with their ids, terms and distances."""
        by_segment, key = [], key if key.isalnum() else clipped(key)
        for segment in self.segments if len(key) <= MAX_CHARACTERS else ():
            checkpoint()
            if found := segment.near(key, edits):
                by_segment.append((segment, found))
        return by_segment

    def near(self, word: str, edits: int) -> dict[str, int]:
        """Return the terms of the spellings within 0, 1 or 2 edits of a word, each with its least distance."""
        distances: dict[str, int] = {}
        for _, found in self._near(self.analyzer.fold(word), edits):
            for _, term, distance in found:
                distances[term] = min(distance, distances.get(term, distance))
        return distances

    def _candidates(self, word: str, key: str) -> _Found:
        """Return what `_near` does for the fewest edits that a typo may have and that find anything."""
        for edits in range(1, typos.max_edits(key) + 1):
            if by_segment := self._near(key, edits):
                # A word that splits into others is a compound, or a run of a script without spaces.
                # Its parts stand for it.
                return by_segment if len(self.analyzer.split(word)) <= 1 else []
        return []

    def nearest(self, word: str) -> dict[Near, float]:
        """Return the spellings that a word could be a typo for, with numbers in proportion to their chances."""
        return _chances(key := self.analyzer.fold(word), self._candidates(word, key))

    def typo_variants(self, word: str) -> dict[str, float]:
        """Return the terms to search for in place of a word that the index lacks, with weights on their tfs."""
        if not (candidates := self._candidates(word, key := self.analyzer.fold(word))):
            return {}
        chances = {term: 1.0 for _, found in candidates for _, term, _ in found}
        if len(chances) > 1:  # The chance of the only term does not matter.
            chances = {}
            for near, chance in _chances(key, candidates).items():
                chances[near.term] = chances.get(near.term, 0) + chance
        # A stop word would match nearly everything, and the query would not be better for it.
        return typos.weights({term: chance for term, chance in chances.items() if term[0] != STOP_MARK})

    def documents_with(self, terms: list[str]) -> list[DocSet] | None:
        """Return, by segment, the documents that have some terms, or None if no term says anything.

        Stop words do not count. The others are taken last first, and one that would leave no document is passed over.
        """
        context = None
        content_terms = [term for term in dict.fromkeys(reversed(terms)) if term[0] != STOP_MARK]
        for term in content_terms[:MAX_CONTEXT_TERMS]:
            checkpoint()
            packed, earlier = Strings.pack([term]), context or [segment.docs for segment in self.segments]
            narrowed = [segment.having(packed, docs) for segment, docs in zip(self.segments, earlier, strict=True)]
            if any(docs.size for docs in narrowed):
                context = narrowed
        return context
