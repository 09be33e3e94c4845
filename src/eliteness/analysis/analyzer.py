"""From words to terms: folding, stop words and stemming."""

import functools
import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from typing import NamedTuple

import numpy as np
import Stemmer
from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from eliteness._util.arguments import show
from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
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

# A user's token may start as a stop word's or a field's term does, so it is put behind this.
_ESCAPE, _ESCAPED = "\x02", (STOP_MARK, "\x00", "\x01", "\x02")
# The first two bytes of U+4E00 to U+9FFF, and of U+AC00 to U+D77F.
_UNCHANGING_LEADS = (0xE4B8, 0xEA80), (0xEAB0, 0xED9E)
_DIGEST_CHARACTERS = 32
_CHARACTERS_REMEMBERED = 2**19
# English words that Snowball's releases have disagreed on, and some ordinary ones in several languages.
_PROBES = (
    "added adding ebbed university universal organization emergency lateral pasted international interval geologist "
    "evening skis vying dying running cities generously nationally happiness häuser freundlichkeit continuellement "
    "chevaux hablaban rapidamente kinderen книгами красивая"
)
_PROBES_FOR_FUNCTIONS = "The Cafés of Tōkyō (東京の天気) don't re-open at 9.30, getUser_id/x."


class Token(NamedTuple):
    word: str
    term: str
    is_stop_word: bool


def spelled(term: str) -> str:
    """As users see it."""
    return term[1:] if term[0] in (STOP_MARK, _ESCAPE) else term


def _stemmer(algorithm: str) -> WordFunction:
    class Own(threading.local):
        """A stemmer has state, so each thread has its own. It needs no cache, since it meets each word once."""

        def __init__(self) -> None:
            self.stem: WordFunction = Stemmer.Stemmer(algorithm, 0).stemWord

    own = Own()
    return lambda word: own.stem(word)


class _Memory(dict[str, str]):
    """The terms of recent words. With `drops_stop_words`, theirs are empty."""

    __slots__ = ("_characters", "_drops_stop_words", "_term")

    def __init__(self, term: WordFunction, drops_stop_words: bool) -> None:
        self._term, self._drops_stop_words, self._characters = term, drops_stop_words, 0

    def __missing__(self, word: str) -> str:
        self._characters += len(word)
        if self._characters > _CHARACTERS_REMEMBERED:
            self._characters = 0
            self.clear()
        term = self._term(word)
        self[word] = term = "" if term[0] == STOP_MARK and self._drops_stop_words else term
        return term


class Analyzer:
    def __init__(self, config: AnalyzerConfig, functions: Functions) -> None:
        language = LANGUAGES[language_named(config.language)]
        self._config, self._functions, self.has_functions = config, functions, bool(config.functions)
        lowers = config.lowercase and not language.has_dotless_i
        self.scanner = Tokenizer(functions.tokenizer) if functions.tokenizer else Scanner(lowers, config.code)
        self.split = self.scanner.split

        folds_late = config.fold_accents and config.stem and language.stems_accented
        before: list[WordFunction] = []
        if not functions.tokenizer or config.lowercase or config.fold_accents:
            early = Folding(config.lowercase, config.fold_accents and not folds_late, language.has_dotless_i)
            before.append(early.word)
        before += [_users_stage(one) for one in (functions.lowercase, functions.fold_accents) if one]

        stemming: list[WordFunction] = [_users_stage(functions.stem)] if functions.stem else []
        if config.stem:
            stemming.append(_stemmer(config.language))
            if language.endings and config.fold_accents:
                stemming.insert(0, _restorer(language.endings.split()))
        late: list[WordFunction] = [Folding(False, True, language.has_dotless_i).word] if folds_late else []
        self._before, self._stem = _in_turn(before), _in_turn(stemming + late)
        self.fold = _in_turn(before + late)
        """Every stage but the stemmer."""

        self._stop_terms = {word: STOP_MARK + word for word in map(self._before, config.stopwords)}
        self._asked, self._shown = (_Memory(self.term, drops).__getitem__ for drops in (True, False))

    @cached_property
    def signature(self) -> str:
        """Snowball's output changes between releases, and a user may pass other functions. Probes catch most of it."""
        makers = ["functions of its own"] if self.has_functions else []
        if self._config.stem:
            makers.append("PyStemmer " + ".".join(metadata.version("PyStemmer").split(".")[:2]))
        terms: list[str] = []
        if self.has_functions:
            with suppress(Exception):  # They may know only the words that they were made for.
                terms = self.terms(self.split(f"{_PROBES} {_PROBES_FOR_FUNCTIONS}"))
        else:
            terms = list(map(self._stem, _PROBES.split()))
        return f"{' and '.join(makers)} ({xxh3_64_hexdigest(encode(' '.join(terms)))[:8]})" if makers else "none"

    def term(self, word: str) -> str:
        """Of a scanned word."""
        folded = self._before(word)
        if folded in self._stop_terms:
            return self._stop_terms[folded]
        if self.has_functions or len(folded) > MAX_TERM_CHARACTERS:
            return self._stem_of_any(folded)
        return self._stem(folded) or folded

    def terms(self, words: Iterable[str]) -> list[str]:
        return list(map(self.term, words))

    def are_their_own_terms(self, words: Strings) -> Array:
        """Those that are sure to be: one or two Han characters or Hangul syllables, of which there are very many."""
        (data, bounds), sizes = words, np.diff(words.bounds) - 1
        is_term = ((sizes == 3) | (sizes == 6)) & (not self.has_functions)
        for starts in bounds[:-1], bounds[1:] - np.minimum(sizes, 3) - 1:
            leads = data[starts].astype(np.uint16) << 8 | data[starts + 1]
            is_term &= np.any([(low <= leads) & (leads < high) for low, high in _UNCHANGING_LEADS], axis=0)
        if is_term.any():
            is_term &= self._stop_table.find(words) < 0
        return np.asarray(is_term)

    @cached_property
    def _stop_table(self) -> StringTable:
        return StringTable.build(Strings.pack(list(self._stop_terms) or [""]))

    def _stem_of_any(self, word: str) -> str:
        """A word that is too long ends in a digest of itself, so that it is still found, and only by itself."""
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
        """An index without stop words has none of these either."""
        words = LIGHT_WORDS.get(self._config.language, "").split() if self._config.stopwords else []
        return frozenset(self.terms(words)).difference(self._stop_terms.values())

    def tokens(self, text: str) -> list[Token]:
        words = self.split(text) if self._functions.tokenizer else Scanner(False, self._config.code).split(text)
        return [
            Token(word, spelled(term), term[0] == STOP_MARK)
            for word, term in zip(words, self.terms(words), strict=True)
        ]

    def stop_terms_starting(self, prefix: str) -> list[str]:
        return [term for word, term in self._stop_terms.items() if word.startswith(prefix)]

    def remembered_terms(self, words: list[str]) -> list[str]:
        return list(map(self._shown, words))

    def query_terms(self, query: str) -> list[str]:
        """Less its stop words, unless it has nothing else."""
        words = self.split(query)
        return [*filter(None, map(self._asked, words))] or self.terms(words)


def _in_turn(stages: list[WordFunction]) -> WordFunction:
    if len(stages) < 2:
        return stages[0] if stages else str
    earlier, last = _in_turn(stages[:-1]), stages[-1]
    return lambda word: last(earlier(word))


def _users_stage(function: WordFunction) -> WordFunction:
    lock = threading.Lock()

    def apply(word: str) -> str:
        with lock:
            result = function(word)
        if not isinstance(result, str):
            raise ArgumentError(f"{show(function)} must give a string, and gave {show(result)} for {show(word)}")
        return result or word

    return apply


def _restorer(endings: list[str]) -> WordFunction:
    """Puts the accents back on some endings for the stemmer, which mostly removes them."""
    accented = dict(zip(map(Folding(False, True).word, endings), endings, strict=True))
    pattern = re.compile(rf"(?<=...)(?:{'|'.join(accented)})\Z")
    return functools.partial(pattern.sub, lambda ending: accented[ending[0]])


_kept = functools.lru_cache(16)(Analyzer)


def analyzer_for(config: AnalyzerConfig, functions: Functions) -> Analyzer:
    # A user's function may not be hashable, and may hold a model that should not outlive its index.
    return Analyzer(config, functions) if config.functions else _kept(config, functions)
