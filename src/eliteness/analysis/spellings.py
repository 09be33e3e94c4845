"""Spellings, which are words as they were written, in the form in which a segment sorts and stores them.

That form starts with the word's key, which is the word after every stage of analysis but the stemmer. Prefixes and
edits are matched against keys. If the word is written differently, byte 1 and the written word follow.
"""

import re

import numpy as np

from eliteness.analysis.analyzer import MAX_TERM_CHARACTERS, Analyzer, display_term
from eliteness.kernels.text.forms import MEANT_MARK
from eliteness.strings import Strings

WRITTEN_MARK = "\x01"
# This follows a term that stands in for spellings which an index of format 1 did not keep.
STEM_MARK = "\x02"
MAX_SPELLING_BYTES = 2 * 4 * MAX_TERM_CHARACTERS + 2

_RESERVED = re.compile("[\0-\x02]")
_PLAIN_BYTES = b"\0abcdefghijklmnopqrstuvwxyz0123456789"
_FLAG_OTHER_BYTES = bytes(byte not in _PLAIN_BYTES for byte in range(256))


def clipped(key: str) -> str:
    """Return a key within the limit on length, and without the bytes that end one, which a user's token may hold."""
    return _RESERVED.sub("\ufffd", key[:MAX_TERM_CHARACTERS])


def _spelling(analyzer: Analyzer, word: str) -> str:
    key = analyzer.fold(word)
    if analyzer.scanner.has_forms and word.endswith(MEANT_MARK):
        return key + WRITTEN_MARK  # This is not shown, since the stop word itself is a spelling too.
    both = key + WRITTEN_MARK + word
    if len(both) > MAX_TERM_CHARACTERS or not (word.isprintable() and key.isprintable()):
        is_too_long = max(len(word), len(key)) > MAX_TERM_CHARACTERS
        if is_too_long or _RESERVED.search(key + word):
            return clipped(key) + WRITTEN_MARK  # It can be found, but has nothing to show.
    if key == word:
        return key
    # The lower case of these two letters depends on the language.
    if (lowered := word.lower()) == word or "İ" in word or ("I" in word and not analyzer.scanner.lowers):
        return both
    if lowered == key:
        return key
    return key + WRITTEN_MARK + lowered if analyzer.fold(lowered) == key else both


def spellings_of_words(analyzer: Analyzer, words: Strings) -> Strings:
    """Return the spelling of each word. It is in lower case if case does not matter to the analyzer."""
    others = np.arange(words.size, dtype=np.uint32)
    compounds, spellings = others[:0], []
    if not analyzer.has_functions:  # Most words are then their own keys, and need not reach Python.
        is_other = np.frombuffer(words.data[: words.offsets[-1]].tobytes().translate(_FLAG_OTHER_BYTES), np.bool_)
        if not is_other.any():
            return words
        others = others[np.logical_or.reduceat(is_other, words.offsets[:-1])]
        others = others[~analyzer.unchanged_mask(words.select(others))]
        is_simple, keys = analyzer.simple_keys(chosen := words.select(others))
        is_compound = is_simple & (np.diff(keys.offsets) < np.diff(chosen.offsets))
        compounds, others = others[is_compound], others[~is_simple]
        pairs = zip(keys.take(np.flatnonzero(is_compound).astype(np.uint32)), words.take(compounds), strict=True)
        spellings = list(map(WRITTEN_MARK.join, pairs))
    changed = Strings.pack(spellings + [_spelling(analyzer, word) for word in words.take(others)])
    indexes = np.arange(words.size, dtype=np.uint32)
    indexes[np.concatenate([compounds, others])] = np.arange(words.size, words.size + changed.size)
    return Strings.concatenate([words, changed]).select(indexes)


def spelling_of_stem(term: str) -> str:
    return clipped(display_term(term)) + STEM_MARK


def key_and_word(spelling: str) -> tuple[str, str]:
    """Return a spelling's key, and the word to show, which is empty if it has none."""
    key, mark, word = spelling.removesuffix(STEM_MARK).partition(WRITTEN_MARK)
    return key, word if mark else key
