"""From words to terms: folding, stop words and stemming."""

import functools
import threading
from collections.abc import Callable, Iterable
from importlib import metadata

import Stemmer
from xxhash import xxh3_64_hexdigest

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
_CHARACTERS_REMEMBERED = 2**19
# These are written without spaces between words, or have no inflections to strip.
_UNSTEMMED_LANGUAGES = ("chinese", "japanese", "korean", "thai")
# English words that Snowball's releases have disagreed on, and some ordinary ones in several languages.
_PROBES = (
    "added adding ebbed university universal organization emergency lateral pasted international interval geologist "
    "evening skis vying dying running cities generously nationally happiness häuser freundlichkeit continuellement "
    "chevaux hablaban rapidamente kinderen книгами красивая"
)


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
        self.stems: Callable[[list[str]], list[str]] = Stemmer.Stemmer(algorithm, 0).stemWords if algorithm else list


class Analyzer:
    def __init__(self, language: str, stem: bool, stop_words: Iterable[str]) -> None:
        algorithm = language_named(language) if stem and language not in _UNSTEMMED_LANGUAGES else None
        self._stemmer = _Stemmer(algorithm)
        release = ".".join(metadata.version("PyStemmer").split(".")[:2]) if algorithm else None
        stems = " ".join(self._stemmer.stems(_PROBES.split())).encode()
        self.stemmer_signature = f"PyStemmer {release} ({xxh3_64_hexdigest(stems)[:8]})" if release else "none"
        """Snowball's output changes between releases. A build that misstates its release may still fail the probes."""
        self._stop_terms = {word: STOP_MARK + word for word in map(fold, stop_words)}
        # The terms of recent query words, with None for a stop word.
        self._asked: dict[str, str | None] = {}
        self._asked_characters = 0

    def terms(self, words: Iterable[str]) -> list[str]:
        """The term of each scanned word."""
        folded = [word if word.isascii() else fold(word) for word in words]
        stop_term = self._stop_terms.get
        return [stop_term(word) or stem or word for word, stem in zip(folded, self._stemmer.stems(folded), strict=True)]

    def stop_terms_starting(self, prefix: str) -> list[str]:
        return [term for word, term in self._stop_terms.items() if word.startswith(prefix)]

    def query_terms(self, queries: list[str]) -> list[list[str]]:
        """Each query's terms, less its stop words unless it has nothing else."""
        if self._asked_characters > _CHARACTERS_REMEMBERED:
            self._asked, self._asked_characters = {}, 0  # Not cleared, since another thread may be reading it.
        asked, split_queries = self._asked, list(map(split, queries))
        if new := set().union(*split_queries).difference(asked):
            asked.update(zip(new, [None if term[0] == STOP_MARK else term for term in self.terms(new)], strict=True))
            self._asked_characters += sum(map(len, new))
        term_of = asked.__getitem__
        return [[*filter(None, map(term_of, words))] or self.terms(words) for words in split_queries]


analyzer_for = functools.lru_cache(16)(Analyzer)
