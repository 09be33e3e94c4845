"""The analyzer, which turns text into terms: it tokenizes, folds, marks stop words and stems."""

import functools
import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from itertools import compress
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
from eliteness.analysis.forms import joined, joined_simple, with_plain_marks
from eliteness.analysis.languages import LANGUAGES, WITH_DECIMAL_COMMA, language_named
from eliteness.analysis.scan import Scanner, Tokenizer, weights_of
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
# These are written in capitals without being names.
_NEVER_MEANT = frozenset(["AND", "OR", "NOT", "I"])
_DIGEST_CHARACTERS = 32
_MAX_CACHED_CHARACTERS = 2**19
# For fewer words than this, sorting out the simple ones takes longer than it saves.
_MIN_WORDS_IN_BULK = 200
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


class _PerThread(threading.local):
    """A stemmer has state, so each thread has its own. It needs no cache, since it meets each word once."""

    def __init__(self, before: list[WordFunction], algorithm: str | None, after: list[WordFunction]) -> None:
        self.stem = _compose(before + ([Stemmer.Stemmer(algorithm, 0).stemWord] if algorithm else []) + after)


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
        self._has_forms = config.word_rules > 1 and not functions.tokenizer
        self.keeps_initials = not self.has_functions and config.language == "english"
        """Whether a term has its word's first character if both are ASCII, and its second if both are letters.

        The exception is a word whose second letter is y, such as dying. Other stemmers may remove prefixes.
        """
        self._has_decimal_comma = config.language in WITH_DECIMAL_COMMA
        folding = Folding(False, False, language.has_dotless_i, config.word_rules)

        # Some stemmers need the accents, which are then folded after stemming.
        folds_late = config.fold_accents and config.stem and language.stems_accented
        normalizing: list[WordFunction] = []
        if not functions.tokenizer or config.lowercase or config.fold_accents:
            early = folding._replace(case=config.lowercase, accents=config.fold_accents and not folds_late)
            normalizing.append(early.word)
        normalizing += [_user_stage(function) for function in (functions.lowercase, functions.fold_accents) if function]

        stemming: list[WordFunction] = [_user_stage(functions.stem)] if functions.stem else []
        if config.stem and language.endings and config.fold_accents:
            stemming.append(_accent_restorer(language.endings.split()))
        late: list[WordFunction] = [folding._replace(accents=True).word] if folds_late else []
        endings: list[WordFunction] = []
        if config.word_rules > 1 and config.fold_accents:
            endings.append(_arabic_ending_folder(is_stemmed=config.stem and config.language == "arabic"))
        self._normalize, self._local = (
            _compose(normalizing),
            _PerThread(stemming, config.language if config.stem else None, late),
        )
        self._before_stem, self._fold = _compose(endings), _compose(normalizing + endings + late)

        stop_words = map(with_plain_marks, config.stopwords) if self._has_forms else config.stopwords
        self._stop_terms = {word: STOP_MARK + word for word in map(self._normalize, stop_words)}
        self._query_term, self._cached_term = (_TermCache(self.term, drops).__getitem__ for drops in (True, False))

        lowers = config.lowercase and not language.has_dotless_i
        self.scanner = Tokenizer(functions.tokenizer) if functions.tokenizer else self._built_in_scanner(lowers)
        self.split, self.read = self.scanner.split, self.scanner.read

    def _built_in_scanner(self, lowers: bool) -> Scanner:
        cased = {case(word) for word in self._config.stopwords for case in (str.lower, str.title, str.upper)}
        stop_words = [word for word in sorted(cased - _NEVER_MEANT) if self._normalize(word) in self._stop_terms]
        return Scanner(lowers, self._config.code, self._has_forms, stop_words)

    def fold(self, word: str) -> str:
        """Apply every stage but the stemmer to a word."""
        is_form = self._has_forms and not (word.isascii() and word.isalnum())
        return self._fold(joined(with_plain_marks(word), self._has_decimal_comma) if is_form else word)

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
            terms = list(map(self._local.stem, _PROBES.split()))
        digest = xxh3_64_hexdigest(encode(" ".join(terms)))[:8]
        return f"{' and '.join(components)} ({digest})" if components else "none"

    def term(self, word: str) -> str:
        """Return the term of a word that the scanner found."""
        is_form = self._has_forms and (not word.isalnum() or "ʼ" in word or "ʻ" in word)  # Those two are letters.
        folded = self._normalize(word := with_plain_marks(word) if is_form else word)
        if folded in self._stop_terms:
            return self._stop_terms[folded]
        if is_form and (whole := joined(word, self._has_decimal_comma)) != word:
            folded = self._normalize(whole or word)
            if folded in self._stop_terms and len(folded) < MAX_TERM_CHARACTERS:
                return folded.upper()  # It is meant. Capitals keep IT apart from the stem of "its".
        if not folded.isascii():
            folded = self._before_stem(folded)
        if self.has_functions or len(folded) > MAX_TERM_CHARACTERS:
            return self._safe_stem(folded)
        return self._local.stem(folded) or folded

    def terms(self, words: Iterable[str]) -> list[str]:
        return list(map(self.term, words))

    def packed_terms(self, words: Strings) -> tuple[Array, Strings]:
        """Return the terms of many words that the scanner found, in some order, after the index of each one's word.

        Most words are simple, and need only the stemmer. Sparing them the other stages halves the time.
        """
        indexes = np.arange(words.size, dtype=np.uint32)
        if self.has_functions or words.size < _MIN_WORDS_IN_BULK:
            return indexes, Strings.pack(self.terms(words.take(indexes)))
        is_simple, packed_keys = self.simple_keys(words)
        keys = packed_keys.take(simple := indexes[is_simple & (self._stop_table.find(words) < 0)])
        stems = list(map(self._local.stem, keys))
        if "" in stems or not self._stop_terms.keys().isdisjoint(keys):
            is_usual = [bool(stem) and key not in self._stop_terms for key, stem in zip(keys, stems, strict=True)]
            simple, stems = simple[is_usual], list(compress(stems, is_usual))
        others = np.delete(indexes, simple)
        return np.concatenate([simple, others]), Strings.pack(stems + self.terms(words.take(others)))

    def simple_keys(self, words: Strings) -> tuple[Array, Strings]:
        """Return a mask of the words that can be folded in bulk, and strings that for those are what `fold` gives."""
        is_simple, keys = joined_simple(words, self._has_forms, self._has_decimal_comma)
        return is_simple & (np.diff(words.offsets) <= MAX_TERM_CHARACTERS), keys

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
                stem = self._local.stem(word) or word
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
        words, _, spans = self.scanner.split_with_places(text)
        written = words if self._functions.tokenizer else [text[start:end] for start, end in spans.tolist()]
        terms = zip(written, self.terms(words), strict=True)
        return [Token(word, display_term(term), term[0] == STOP_MARK) for word, term in terms]

    def stop_terms_starting(self, prefix: str) -> list[str]:
        return [term for word, term in self._stop_terms.items() if word.startswith(prefix)]

    def cached_terms(self, words: list[str]) -> list[str]:
        """Return what `terms` does, through a cache."""
        return list(map(self._cached_term, words))

    def query_terms(self, query: str) -> tuple[list[str], list[float] | None]:
        """Return a query's terms, less its stop words unless the rest are forms, and their boosts unless all are 1."""
        words, extents = self.scanner.split_with_extents(query)
        if not any(extents):
            return [*filter(None, map(self._query_term, words))] or self.terms(words), None
        terms = list(map(self._query_term, words))
        if not any(term for term, extent in zip(terms, extents, strict=True) if not extent):
            terms = self.terms(words)
        return [*filter(None, terms)], [*compress(weights_of(extents), terms)]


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


def _arabic_ending_folder(is_stemmed: bool) -> WordFunction:
    """Return a stage that folds the final letters that writers interchange. The Arabic stemmer sees to ة itself.

    It comes after stop words are recognised, since these letters tell على, which means "on", from the name علي.
    """
    return lambda word: word.replace("ى", "ي") if is_stemmed else word.replace("ى", "ي").replace("ة", "ه")


def _accent_restorer(endings: list[str]) -> WordFunction:
    """Return a stage that puts the accents back on some endings, which the stemmer knows only with them."""
    accented = dict(zip(map(Folding(False, True).word, endings), endings, strict=True))
    pattern = re.compile(rf"(?<=...)(?:{'|'.join(accented)})\Z")
    return functools.partial(pattern.sub, lambda ending: accented[ending[0]])


_cached_analyzer = functools.lru_cache(16)(Analyzer)


def analyzer_for(config: AnalyzerConfig, functions: Functions) -> Analyzer:
    # A user's function may not be hashable, and may hold a model that should not outlive its index.
    return Analyzer(config, functions) if config.functions else _cached_analyzer(config, functions)
