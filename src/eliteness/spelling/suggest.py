"""Suggestions: a text with its last word completed in the likeliest ways."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.cancellation import checkpoint
from eliteness.analysis.analyzer import STOP_MARK
from eliteness.analysis.spellings import key_and_word
from eliteness.kernels.spelling.order import add_weights
from eliteness.spelling.speller import Speller
from eliteness.spelling.text import words_of
from eliteness.storage.spellings import DocSet, sort_distinct
from eliteness.strings import Strings

MAX_SUGGESTIONS = 1000
# At most this many of the documents that have the earlier words are read, unless they give too few completions.
SAMPLE_SIZE = 256
# A completion's weight has three counts of documents, from its highest bits down: those of the sample in which it
# follows the previous word, those in which it occurs with the earlier words, and all that have it.
_FOLLOWER_BONUS, _COUNT_SHIFT = 2**16, 32


class _Completion(NamedTuple):
    key: str
    word: str
    is_in_context: bool
    is_dull: bool
    """Whether it is a stop word or an earlier word again, which would add nothing to a search."""


def suggest(speller: Speller, text: str, k: int) -> list[str]:
    """Return up to k texts. If several words end the text, as a compound and its part do, the longest goes first."""
    words, suggestions = words_of(speller.analyzer, text), list[str]()
    for last in sorted((word for word in words if word.end == len(text)), key=lambda word: word.start):
        earlier = speller.analyzer.cached_terms([word.text for word in words if word.start < last.start])
        suggestions += (text[: last.start] + word for word in _Completer(speller, last.text, earlier).best(k))
        if len(suggestions := list(dict.fromkeys(suggestions))) >= k:
            break
    return suggestions[:k]


class _Completer:
    """Ranks the completions of one prefix, given the terms of the words before it."""

    def __init__(self, speller: Speller, prefix: str, earlier: list[str]) -> None:
        self._speller, self._earlier = speller, earlier
        self._segments, self._ranges = speller.segments, speller.starting_with(prefix)

    def best(self, k: int) -> list[str]:
        if all(ids.start == ids.stop for ids in self._ranges):
            return []
        context = self._speller.documents_with(self._earlier)
        sample = context and _sample(context)
        best = self._best(self._weights(sample, self._speller.has_word_order), k)
        found = [completion for completion in best if completion.is_in_context and not completion.is_dull]
        if len(found) < k and sample is not context:
            best = found + self._best(self._weights(context, False), k)
        return [completion.word for completion in _first_of_each_key(best)[:k]]

    def _best(self, weights: list[Array], k: int) -> list[_Completion]:
        """Return the k best: those in the context before the others, dull ones last in both, and then by weight."""
        depth = 2 * k
        while True:
            checkpoint()
            heaviest = self._heaviest(weights, depth)
            completions = _first_of_each_key(list(self._describe(heaviest)))
            # Any that were not read are lighter, so they cannot come before these.
            has_read_context = not heaviest or not heaviest[-1][1] >> _COUNT_SHIFT
            settled = sum(not each.is_dull or (each.is_in_context and has_read_context) for each in completions)
            if settled >= k or len(heaviest) < depth:
                return sorted(completions, key=lambda each: (not each.is_in_context, each.is_dull))[:k]
            depth *= 4

    def _weights(self, context: list[DocSet] | None, uses_order: bool) -> list[Array]:
        """Return, by segment, the weight of each spelling in its range."""
        weights = []
        for ordinal, (segment, ids) in enumerate(zip(self._segments, self._ranges, strict=True)):
            if not context or not context[ordinal].size:
                weights.append(segment.doc_freqs(ids).astype(np.int64))
                continue
            checkpoint()
            wanted, docs, spellings = np.arange(ids.start, ids.stop), context[ordinal], segment.spellings
            if uses_order:
                counts = spellings.count_in_order(self._earlier[-1], _FOLLOWER_BONUS, wanted, docs)
            else:
                counts = spellings.count(wanted, docs)
            counts <<= _COUNT_SHIFT
            counts += segment.doc_freqs(ids)
            weights.append(counts)
        return weights

    def _heaviest(self, weights: list[Array], depth: int) -> list[tuple[str, int]]:
        """Return the spellings with the highest sums of weights above zero, and those sums. Ties go by their order."""
        # One segment's weights give a sum that enough spellings reach. A spelling that reaches it must have, in some
        # segment, at least that segment's share of it.
        threshold = max(_nth_highest(each, depth) for each in weights)
        total_size, chosen = sum(segment.segment.size for segment in self._segments), []
        for segment, ids, each in zip(self._segments, self._ranges, weights, strict=True):
            (indexes,) = (each >= max(threshold * segment.segment.size // total_size, 1)).nonzero()
            chosen.append(segment.spellings.strings.select((indexes + ids.start).astype(np.uint32)))
        candidates = Strings.concatenate(chosen)
        candidates = candidates.select(sort_distinct(candidates, np.zeros(candidates.size, np.uint32))[0])
        sums = np.zeros(candidates.size, np.int64)
        for segment, ids, each in zip(self._segments, self._ranges, weights, strict=True):
            add_weights.native(segment.spellings.strings, ids.start, each, candidates, sums)
        best = np.argsort(-sums, kind="stable")[:depth].astype(np.uint32)
        return list(zip(candidates.take(best), sums[best].tolist(), strict=True))

    def _describe(self, weighted: list[tuple[str, int]]) -> Iterator[_Completion]:
        for spelling, weight in weighted:
            key, word = key_and_word(spelling)
            if word:
                (term,) = self._speller.analyzer.cached_terms([word])
                is_repeat = term in self._earlier
                is_in_context = weight >> _COUNT_SHIFT > 0 and not is_repeat
                yield _Completion(key, word, is_in_context, is_repeat or term[0] == STOP_MARK)


def _nth_highest(weights: Array, n: int) -> int:
    """Return 0 if there are too few. Those in the context are usually enough, and far fewer than all."""
    if len(in_context := weights[weights >= 1 << _COUNT_SHIFT]) >= n:
        weights = in_context
    return int(np.partition(weights, -n)[-n]) if len(weights) >= n else 0


def _first_of_each_key(completions: list[_Completion]) -> list[_Completion]:
    by_key: dict[str, _Completion] = {}
    return [each for each in completions if by_key.setdefault(each.key, each) is each]


def _sample(context: list[DocSet]) -> list[DocSet]:
    """Return evenly spaced documents, which are the same however the segments divide them."""
    if (step := -(-sum(docs.size for docs in context) // SAMPLE_SIZE)) == 1:
        return context
    sample, skipped = [], 0
    for docs in context:
        doc_ids, bits = docs.doc_ids(skipped, step), np.zeros(len(docs.bits), np.uint16)
        np.bitwise_or.at(bits, doc_ids >> 4, (1 << (doc_ids & 15)).astype(np.uint16))
        sample.append(DocSet(bits, len(doc_ids)))
        skipped = (skipped - docs.size) % step
    return sample
