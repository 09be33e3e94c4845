"""A user's synonyms, analysed into terms."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from eliteness._util.arguments import show, strings
from eliteness.analysis.analyzer import Analyzer
from eliteness.errors import ArgumentError

SynonymsLike: TypeAlias = Mapping[str, str | Iterable[str]] | Iterable[Iterable[str]]
"""A mapping from a word to those that it also finds, or groups of words that all find each other."""

MAX_SYNONYM_WORDS, MAX_SYNONYMS = 16, 1_000_000
_Terms: TypeAlias = tuple[str, ...]


class SynonymMap:
    """For each sequence of terms, the other sequences that it stands for."""

    def __init__(self, analyzer: Analyzer, synonyms: object) -> None:
        self._analyzer, self._size = analyzer, 0
        self._alternatives: dict[_Terms, list[_Terms]] = defaultdict(list)
        if isinstance(synonyms, Mapping):
            for key, values in synonyms.items():
                self._add(self._analyze([key]), self._analyze([values] if isinstance(values, str) else values))
        elif isinstance(synonyms, Iterable) and not isinstance(synonyms, str | bytes):
            for group in map(self._analyze, synonyms):
                self._add(group, group)
        else:
            raise ArgumentError(
                "synonyms must be a mapping such as {'car': ['automobile']}, or lists of equivalent words, "
                f"not {show(synonyms)}"
            )
        self._longest = max(map(len, self._alternatives), default=0)

    def _analyze(self, texts: object) -> list[_Terms]:
        sequences = []
        for text in strings("a group of synonyms", texts):
            if not 0 < len(words := self._analyzer.read(text).words) <= MAX_SYNONYM_WORDS:
                raise ArgumentError(f"a synonym must have from 1 to {MAX_SYNONYM_WORDS} words, unlike {show(text)}")
            sequences.append(tuple(self._analyzer.cached_terms(words)))
        return sequences

    def _add(self, keys: list[_Terms], values: list[_Terms]) -> None:
        self._size += len(keys) * len(values)
        if self._size > MAX_SYNONYMS:
            raise ArgumentError(f"there may be at most {MAX_SYNONYMS:,} pairs of synonyms")
        for key in keys:
            self._alternatives[key] += (value for value in values if value != key)

    def alternatives(self, terms: Sequence[str]) -> Iterator[Sequence[_Terms]]:
        """Yield for each term of a query what may stand for it. The longest key wins, and serves each of its terms."""
        start = 0
        while start < len(terms):
            keys = (tuple(terms[start:end]) for end in range(min(start + self._longest, len(terms)), start, -1))
            key = next(filter(self._alternatives.get, keys), (terms[start],))
            yield from [self._alternatives.get(key, ())] * len(key)
            start += len(key)
