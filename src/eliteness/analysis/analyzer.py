"""From words to terms: folding, stop words and stemming."""

import threading
from collections.abc import Callable, Iterable

import Stemmer

from eliteness.analysis.characters import fold
from eliteness.analysis.scan import split
from eliteness.arguments import show
from eliteness.errors import ArgumentError

# A stop word's term starts with this, which keeps "will" apart from the stem of "willing".
STOP_MARK = " "

_STOP_WORDS = {
    "english": "a an and are as at be but by for if in into is it no not of on or such that the their then there "
    "these they this to was will with"
}
_WORDS_REMEMBERED, _LONGEST_WORD_REMEMBERED = 2**16, 64
# These are written without spaces between words, or have no inflections to strip.
_UNSTEMMED_LANGUAGES = ("chinese", "japanese", "korean", "thai")


def language_named(name: object) -> str:
    known = sorted([*Stemmer.algorithms(), *_UNSTEMMED_LANGUAGES])
    if not isinstance(name, str) or name.lower() not in known:
        raise ArgumentError(f"unknown language {show(name)}; choose from {', '.join(known)}")
    return name.lower()


def default_stop_words(language: str) -> list[str]:
    return _STOP_WORDS.get(language, "").split()


class _Stemmer(threading.local):
    """A stemmer has state, so each thread has its own. It needs no cache, since it meets each word once."""

    def __init__(self, algorithm: str | None) -> None:
        self.stem: Callable[[str], str] = Stemmer.Stemmer(algorithm, 0).stemWord if algorithm else str


class _QueryWords(dict[str, str | None]):
    """Each word's term, or None for a stop word. Bounded like `functools.lru_cache`, and much quicker to read."""

    def __init__(self, term_of: Callable[[str], str]) -> None:
        self._term_of = term_of

    def __missing__(self, word: str) -> str | None:
        term = self._term_of(word)
        value = None if term[0] == STOP_MARK else term
        if len(self) >= _WORDS_REMEMBERED:
            self.clear()
        if len(word) <= _LONGEST_WORD_REMEMBERED:
            self[word] = value
        return value


class Analyzer:
    def __init__(self, language: str, stem: bool, stop_words: Iterable[str]) -> None:
        self._stemmer = _Stemmer(language_named(language) if stem and language not in _UNSTEMMED_LANGUAGES else None)
        self._stop_terms = {word: STOP_MARK + word for word in map(fold, stop_words)}
        self._query_term = _QueryWords(self._term).__getitem__

    def terms(self, words: Iterable[str]) -> list[str]:
        """The term of each scanned word."""
        return list(map(self._term, words))

    def _term(self, word: str) -> str:
        folded = word if word.isascii() else fold(word)
        return self._stop_terms.get(folded) or self._stemmer.stem(folded) or folded

    def query_terms(self, query: str) -> list[str]:
        """The query's terms, less its stop words unless it has nothing else."""
        words = split(query)
        return list(filter(None, map(self._query_term, words))) or self.terms(words)
