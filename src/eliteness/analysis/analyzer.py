"""The analyzer, which turns text into terms: it tokenizes, folds, marks stop words and stems."""

import functools
import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import Stemmer
from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from eliteness._util.arguments import show
from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness._util.locks import ProcessLock
from eliteness.analysis.config import AnalyzerConfig, Functions, WordFunction
from eliteness.analysis.folding import Folding
from eliteness.analysis.languages import LANGUAGES, language_named
from eliteness.analysis.scan import Scanner, Tokenizer
from eliteness.analysis.stop_words import LIGHT_WORDS
from eliteness.errors import ArgumentError
from eliteness.strings import Strings, StringTable, encode

# A stop word's term starts with this, which keeps "will" apart from the stem of "willing".
STOP_MARK = " "
MAX_TERM_CHARACTERS = 256

# A user's token that starts as a stop word's or a field's term does is escaped with this prefix.
_ESCAPE, _ESCAPED = "\x02", (STOP_MARK, "\x00", "\x01", "\x02")
# These are the first two UTF-8 bytes of U+4E00 to U+9FFF (Han), and of U+AC00 to U+D77F (Hangul).
_UNCHANGING_LEADS = (0xE4B8, 0xEA80), (0xEAB0, 0xED9E)
_DIGEST_CHARACTERS = 32
_MAX_CACHED_CHARACTERS = 2**19
# The probes are English words that Snowball's releases have disagreed on, and ordinary words of several languages.
_PROBES = (
    "added adding ebbed university universal organization emergency lateral pasted international interval geologist "
    "evening skis vying dying running cities generously nationally happiness häuser freundlichkeit continuellement "
    "chevaux hablaban rapidamente kinderen книгами красивая"
)
_PROBES_FOR_FUNCTIONS = "The Cafés of Tōkyō (東京の天気) don't re-open at 9.30, getUser_id/x."


class Token(NamedTuple):
    """One word of a text, as `Index.analyze` returns it.

    Attributes:
        word: The word as it is written in the text.
        term: What the index holds for it, after case folding, accent folding and stemming.
        is_stop_word: Whether it is a stop word. A plain query ignores stop words, unless it has nothing else.

    Example:
        >>> for token in Index().analyze("The Cafés"):
        ...     print(token)
        Token(word='The', term='the', is_stop_word=True)
        Token(word='Cafés', term='cafe', is_stop_word=False)
    """

    word: str
    term: str
    is_stop_word: bool


def display_term(term: str) -> str:
    """Return a term as users see it, without its stop mark or escape."""
    return term[1:] if term[0] in (STOP_MARK, _ESCAPE) else term


def _stemmer(algorithm: str) -> WordFunction:
    class PerThread(threading.local):
        """A stemmer has state, so each thread has its own. It needs no cache, since it meets each word once."""

        def __init__(self) -> None:
            self.stem: WordFunction = Stemmer.Stemmer(algorithm, 0).stemWord

    local = PerThread()
    return lambda word: local.stem(word)


class _TermCache(dict[str, str]):
    """Caches the terms of recent words. With `drops_stop_words`, a stop word's term is empty.

    A hit is quicker than one in `functools.lru_cache`, and the bound is on characters, since a word can be very long.
    """

    __slots__ = ("_characters", "_drops_stop_words", "_term")

    def __init__(self, term: WordFunction, drops_stop_words: bool) -> None:
        self._term, self._drops_stop_words, self._characters = term, drops_stop_words, 0

    def __missing__(self, word: str) -> str:
        self._characters += len(word)
        if self._characters > _MAX_CACHED_CHARACTERS:
            self._characters = 0
            self.clear()
        term = self._term(word)
        self[word] = term = "" if term[0] == STOP_MARK and self._drops_stop_words else term
        return term


class Analyzer:
    """Turns the words that its scanner finds into terms. Several threads may use one at once."""

    def __init__(self, config: AnalyzerConfig, functions: Functions) -> None:
        language = LANGUAGES[language_named(config.language)]
        self._config, self._functions, self.has_functions = config, functions, bool(config.functions)
        lowers = config.lowercase and not language.has_dotless_i
        self.scanner = Tokenizer(functions.tokenizer) if functions.tokenizer else Scanner(lowers, config.code)
        self.split = self.scanner.split

        # Some stemmers need the accents, which are then folded after stemming.
        folds_late = config.fold_accents and config.stem and language.stems_accented
        normalizing: list[WordFunction] = []
        if not functions.tokenizer or config.lowercase or config.fold_accents:
            early = Folding(config.lowercase, config.fold_accents and not folds_late, language.has_dotless_i)
            normalizing.append(early.word)
        normalizing += [_user_stage(function) for function in (functions.lowercase, functions.fold_accents) if function]

        stemming: list[WordFunction] = [_user_stage(functions.stem)] if functions.stem else []
        if config.stem:
            stemming.append(_stemmer(config.language))
            if language.endings and config.fold_accents:
                stemming.insert(0, _accent_restorer(language.endings.split()))
        late: list[WordFunction] = [Folding(False, True, language.has_dotless_i).word] if folds_late else []
        self._normalize, self._stem = _compose(normalizing), _compose(stemming + late)
        self.fold = _compose(normalizing + late)
        """Applies every stage but the stemmer to a word."""

        self._stop_terms = {word: STOP_MARK + word for word in map(self._normalize, config.stopwords)}
        self._query_term, self._cached_term = (_TermCache(self.term, drops).__getitem__ for drops in (True, False))

    @cached_property
    def signature(self) -> str:
        """A fingerprint of the analyzer's output, which an index keeps.

        Snowball's stems change between releases, and a user may pass other functions. The probes catch most changes.
        """
        components = ["functions of its own"] if self.has_functions else []
        if self._config.stem:
            components.append("PyStemmer " + ".".join(Stemmer.version().split(".")[:2]))
        terms: list[str] = []
        if self.has_functions:
            with suppress(Exception):  # They may know only the words that they were made for.
                terms = self.terms(self.split(f"{_PROBES} {_PROBES_FOR_FUNCTIONS}"))
        else:
            terms = list(map(self._stem, _PROBES.split()))
        digest = xxh3_64_hexdigest(encode(" ".join(terms)))[:8]
        return f"{' and '.join(components)} ({digest})" if components else "none"

    def term(self, word: str) -> str:
        """Return the term of a word that the scanner found."""
        folded = self._normalize(word)
        if folded in self._stop_terms:
            return self._stop_terms[folded]
        if self.has_functions or len(folded) > MAX_TERM_CHARACTERS:
            return self._safe_stem(folded)
        return self._stem(folded) or folded

    def terms(self, words: Iterable[str]) -> list[str]:
        return list(map(self.term, words))

    def unchanged_mask(self, words: Strings) -> Array:
        """Return a mask of the words that analysis is sure to leave unchanged, so that it can skip them.

        They are those of one or two Han characters or Hangul syllables, of which a text has very many.
        """
        data, offsets = words
        sizes = np.diff(offsets) - 1
        is_term = ((sizes == 3) | (sizes == 6)) & (not self.has_functions)
        for starts in offsets[:-1], offsets[1:] - np.minimum(sizes, 3) - 1:  # The first character, and the last.
            leads = data[starts].astype(np.uint16) << 8 | data[starts + 1]
            is_term &= np.any([(low <= leads) & (leads < high) for low, high in _UNCHANGING_LEADS], axis=0)
        if is_term.any():
            is_term &= self._stop_table.find(words) < 0
        return np.asarray(is_term)

    @cached_property
    def _stop_table(self) -> StringTable:
        return StringTable.build(Strings.pack(list(self._stop_terms) or [""]))

    def _safe_stem(self, word: str) -> str:
        """Stem a word that may be too long, or come from a user's function.

        A term that is too long ends in a digest of itself, so that it is still found, and only by the same word.
        """
        stem = word
        if len(word) <= MAX_TERM_CHARACTERS:
            with suppress(UnicodeEncodeError):  # A user's token may hold a lone surrogate.
                stem = self._stem(word) or word
        stem = _ESCAPE + stem if stem.startswith(_ESCAPED) else stem
        if len(stem) <= MAX_TERM_CHARACTERS:
            return stem
        return stem[: MAX_TERM_CHARACTERS - _DIGEST_CHARACTERS] + xxh3_128_hexdigest(encode(stem))

    @cached_property
    def light_terms(self) -> frozenset[str]:
        """The terms of the language's `LIGHT_WORDS`. An index without stop words has none of these either."""
        words = LIGHT_WORDS.get(self._config.language, "").split() if self._config.stopwords else []
        return frozenset(self.terms(words)).difference(self._stop_terms.values())

    def tokens(self, text: str) -> list[Token]:
        words = self.split(text) if self._functions.tokenizer else Scanner(False, self._config.code).split(text)
        terms = zip(words, self.terms(words), strict=True)
        return [Token(word, display_term(term), term[0] == STOP_MARK) for word, term in terms]

    def stop_terms_starting(self, prefix: str) -> list[str]:
        return [term for word, term in self._stop_terms.items() if word.startswith(prefix)]

    def cached_terms(self, words: list[str]) -> list[str]:
        """Return what `terms` does, through a cache."""
        return list(map(self._cached_term, words))

    def query_terms(self, query: str) -> list[str]:
        """Return a query's terms, less its stop words unless it has nothing else."""
        words = self.split(query)
        return [*filter(None, map(self._query_term, words))] or self.terms(words)


def _compose(stages: list[WordFunction]) -> WordFunction:
    if len(stages) < 2:
        return stages[0] if stages else str
    earlier, last = _compose(stages[:-1]), stages[-1]
    return lambda word: last(earlier(word))


def _user_stage(function: WordFunction) -> WordFunction:
    """Wrap a user's function, which may not be thread-safe and may return anything."""
    lock = ProcessLock()

    def apply(word: str) -> str:
        with lock():
            result = function(word)
        if not isinstance(result, str):
            raise ArgumentError(f"{show(function)} must give a string, and gave {show(result)} for {show(word)}")
        return result or word

    return apply


def _accent_restorer(endings: list[str]) -> WordFunction:
    """Return a stage that puts the accents back on some endings, which the stemmer knows only with them."""
    accented = dict(zip(map(Folding(False, True).word, endings), endings, strict=True))
    pattern = re.compile(rf"(?<=...)(?:{'|'.join(accented)})\Z")
    return functools.partial(pattern.sub, lambda ending: accented[ending[0]])


_cached_analyzer = functools.lru_cache(16)(Analyzer)


def analyzer_for(config: AnalyzerConfig, functions: Functions) -> Analyzer:
    # A user's function may not be hashable, and may hold a model that should not outlive its index.
    return Analyzer(config, functions) if config.functions else _cached_analyzer(config, functions)
