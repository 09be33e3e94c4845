"""From words to terms: folding, stop words and stemming."""

import threading
from collections.abc import Iterable
from typing import Any

import Stemmer

from eliteness.analysis.characters import fold
from eliteness.arguments import show
from eliteness.errors import ArgumentError

# A stop word's term starts with this, which keeps "will" apart from the stem of "willing".
STOP_MARK = " "

_STOP_WORDS = {
    "english": "a an and are as at be but by for if in into is it no not of on or such that the their then there "
    "these they this to was will with"
}
# These are written without spaces between words, or have no inflections to strip.
_UNSTEMMED_LANGUAGES = ("chinese", "japanese", "korean", "thai")


def language_named(name: object) -> str:
    known = sorted([*Stemmer.algorithms(), *_UNSTEMMED_LANGUAGES])
    if not isinstance(name, str) or name.lower() not in known:
        raise ArgumentError(f"unknown language {show(name)}; choose from {', '.join(known)}")
    return name.lower()


def default_stop_words(language: str) -> list[str]:
    return _STOP_WORDS.get(language, "").split()


class Analyzer:
    def __init__(self, language: str, stem: bool, stop_words: Iterable[str]) -> None:
        self._algorithm = language_named(language) if stem and language not in _UNSTEMMED_LANGUAGES else None
        self._stop_terms = {word: STOP_MARK + word for word in map(fold, stop_words)}
        self._per_thread = threading.local()

    def terms(self, words: list[str]) -> list[str]:
        """The term of each scanned word."""
        folded = [word if word.isascii() else fold(word) for word in words]
        stems = self._stemmer().stemWords(folded) if self._algorithm else folded
        return list(map(self._stop_terms.get, folded, stems))

    def _stemmer(self) -> Any:
        # A stemmer has state, so threads cannot share one. It needs no cache: it meets each word once.
        if not hasattr(self._per_thread, "stemmer"):
            self._per_thread.stemmer = Stemmer.Stemmer(self._algorithm, 0)
        return self._per_thread.stemmer
