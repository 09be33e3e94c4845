"""`Speller`, which finds the spellings that complete a prefix or are near a word, and their terms."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness._util.cancellation import checkpoint
from eliteness.analysis.analyzer import MAX_TERM_CHARACTERS, STOP_MARK
from eliteness.analysis.spellings import clipped, key_and_word
from eliteness.indexing.spellings import spellings_of
from eliteness.kernels.spelling.trie import MAX_CHARACTERS
from eliteness.spelling import typos
from eliteness.spelling.visible import VisibleSpellings
from eliteness.storage.reader import IndexReader
from eliteness.storage.spellings import DocSet
from eliteness.strings import Strings

MAX_CONTEXT_TERMS = 8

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
    def _has_stems(self) -> bool:
        return any(segment.spellings.has_stems for segment in self.segments)

    def known(self, terms: list[str]) -> list[bool]:
        """Return for each term whether some document has it."""
        packed, is_known = Strings.pack(terms), np.zeros(len(terms), np.bool_)
        for segment in self.segments:
            is_known |= segment.has_terms(packed)
        return is_known.tolist()

    def starting_with(self, prefix: str) -> list[slice]:
        """Return each segment's range of the spellings that start with a prefix, be they visible or not."""
        key = self.analyzer.fold(prefix)
        if len(key) > MAX_TERM_CHARACTERS:
            return [slice(0, 0)] * len(self.segments)
        return [segment.spellings.starting_with(clipped(key)) for segment in self.segments]

    def completions(self, prefix: str) -> set[str]:
        """Return the terms of the spellings that start with a prefix, and that of the prefix as a whole word."""
        terms, guesses = set(), self.analyzer.cached_terms([prefix])
        for segment, found in zip(self.segments, self.starting_with(prefix), strict=True):
            if found.start < found.stop:
                terms.update(segment.terms(segment.visible_in(found)))
        if self._has_stems:
            key = self.analyzer.fold(prefix)
            guesses += self.analyzer.terms([key + ending for ending in _ENDINGS])
        if not terms.issuperset(guesses):
            terms.update(compress(guesses, self.known(guesses)))
        return terms

    def _near_by_segment(self, word: str, edits: int) -> list[tuple[VisibleSpellings, Array, Array]]:
        """Return the segments that have spellings within some edits of a word, with their ids and distances."""
        if len(key := clipped(self.analyzer.fold(word))) > MAX_CHARACTERS:
            return []
        characters, found = np.frombuffer(key.encode("utf-32-le", "surrogatepass"), np.uint32), []
        for segment in self.segments:
            checkpoint()
            ids, distances = segment.spellings.near(characters, edits)
            if len(ids):
                visible = segment.are_visible(ids)
                found.append((segment, ids[visible], distances[visible]))
        return found

    def near(self, word: str, edits: int) -> dict[str, int]:
        """Return the terms of the spellings within 0, 1 or 2 edits of a word, each with its least distance."""
        pairs: list[tuple[int, str]] = []
        for segment, ids, distances in self._near_by_segment(word, edits):
            pairs += zip(distances.tolist(), segment.terms(ids), strict=True)
        return {term: distance for distance, term in sorted(pairs, reverse=True)}

    def nearest(self, word: str) -> dict[Near, float]:
        """Return the spellings that a word could be a typo for, with numbers in proportion to their chances."""
        key, doc_freqs = self.analyzer.fold(word), Counter[Near]()
        # A word that splits into others is a compound, or a run of a script without spaces. Its parts stand for it.
        if not (max_edits := typos.max_edits(key)) or len(self.analyzer.split(word)) > 1:
            return {}
        for edits in range(1, max_edits + 1):
            for segment, ids, distances in self._near_by_segment(word, edits):
                spellings = segment.spellings.strings.take(ids.astype(np.uint32))
                found = map(Near, spellings, segment.terms(ids), distances.tolist())
                doc_freqs.update(dict(zip(found, segment.doc_freqs(ids).tolist(), strict=True)))
            if doc_freqs:
                break
        least = min((near.distance for near in doc_freqs), default=0)
        return {
            near: doc_freq * typos.likelihood(key, key_and_word(near.spelling)[0])
            for near, doc_freq in sorted(doc_freqs.items())
            if near.distance == least
        }

    def typo_variants(self, word: str) -> dict[str, float]:
        """Return the terms to search for in place of a word that the index lacks, with weights on their tfs."""
        chances = dict[str, float]()
        for near, chance in self.nearest(word).items():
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
