"""From a query's words to its terms, each with its variants: synonyms, completions and near spellings."""

from collections.abc import Callable, Container, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from eliteness._util.arguments import show
from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness._util.cancellation import checkpoint
from eliteness.analysis.analyzer import STOP_MARK, Analyzer
from eliteness.analysis.scan import Reading
from eliteness.errors import ArgumentError
from eliteness.kernels.search.variants import OTHER_SPELLING, commonest
from eliteness.query.compounds import QueryTerms, is_stop
from eliteness.query.synonyms import SynonymMap
from eliteness.query.tree import Synonyms, Term
from eliteness.spelling.speller import Speller, packed_prefix
from eliteness.strings import Strings, encode

Variants: TypeAlias = dict[tuple[str, ...], float]
"""Terms and phrases, each with what one of its occurrences counts as."""
_Variant = TypeVar("_Variant")

Prefix: TypeAlias = tuple[bytes, bytes, bytes]
"""A query that ends in a prefix, as `search_prefix` takes it: the earlier terms, the prefix's own, and its key."""

# With more, the order in which a score is summed would depend on whether the groups of variants are in the plan.
_MAX_EXPANDED_WORDS = 32
_PREFIXES_KEPT = 4096


class WordOptions(NamedTuple):
    """How a query's words are matched."""

    needs_all: bool = False
    typos: bool = False
    prefix: bool = False
    synonyms: SynonymMap | None = None


AS_TYPED = WordOptions()


class Expansion(NamedTuple):
    """A disjunction as the fast path takes it: distinct plain terms, and distinct groups of weighted variants."""

    terms: list[str]
    groups: list[dict[str, float]]


def _weighted(exact: dict[_Variant, float], spellings: dict[_Variant, float]) -> dict[_Variant, float]:
    """Other spellings count for less if the index has an `exact` variant."""
    if not exact:
        return spellings
    variants = {variant: OTHER_SPELLING * weight for variant, weight in spellings.items()}
    variants |= exact
    return variants


def _is_plain(variants: Mapping[_Variant, float]) -> bool:
    return len(variants) == 1 and 1 in variants.values()


def _one_word(analyzer: Analyzer, text: str, rule: str) -> str:
    if text not in (words := analyzer.split(text)) and analyzer.fold(text) not in map(analyzer.fold, words):
        raise ArgumentError(f"{rule} one word, unlike {show(text)}")
    return text


def _lone_prefix(analyzer: Analyzer, word: str) -> Prefix | None:
    if not word.isalnum() or analyzer.split(word) not in ([word], [word.lower()]):
        return None
    (name,) = analyzer.cached_terms([word])
    return None if is_stop(name) else (b"", *packed_prefix(analyzer, word, name))


class Expander:
    """Finds the variants that the live documents have. `doc_freqs` looks some terms up in the whole index."""

    def __init__(
        self, analyzer: Analyzer, doc_freqs: Callable[[list[str]], Array], speller: Callable[[], Speller]
    ) -> None:
        self._analyzer, self._doc_freqs, self._speller = analyzer, doc_freqs, speller
        self.lone_prefix = lru_cache(_PREFIXES_KEPT)(partial(_lone_prefix, analyzer))
        """Analyses the word of `word*`, unless that is a stop word or more than one word."""

    @cached_property
    def spellings_address(self) -> int:
        """What `search_prefix` finds completions in, or 0 if the index has stems, which complete in other ways too."""
        speller = self._speller()
        return 0 if speller.has_stems else speller.for_completing.address

    def read(self, reading: Reading, options: WordOptions, is_required: bool, boost: float = 1.0) -> QueryTerms:
        """Return the terms of a query's words. A compound's typos are left to its parts."""
        parts, wholes = self.terms(reading.words, options, is_required), list[Term]()
        for word, _, end in reading.wholes:
            of_whole = options._replace(typos=False, prefix=options.prefix and end == len(parts))
            wholes += self.terms([word], of_whole, is_required)
        return QueryTerms.of(self._analyzer, reading, parts, wholes, boost)

    def terms(self, words: list[str], options: WordOptions, is_required: bool) -> Sequence[Term]:
        """Return a term for each word. With `options.prefix`, the last word is unfinished."""
        names = self._analyzer.cached_terms(words)
        if not (options.typos or options.prefix or options.synonyms):
            return names
        synonyms = list(options.synonyms.alternatives(names)) if options.synonyms else [()] * len(names)
        with_synonyms = {index for index, alternatives in enumerate(synonyms) if alternatives}
        terms, spellings = [], self._other_spellings(words, names, options, is_required, with_synonyms)
        for index, (name, alternatives) in enumerate(zip(names, synonyms, strict=True)):
            checkpoint()
            # A stop word that is part of a longer synonym stays what it is, so that it is still left out.
            alternatives = () if is_stop(name) and len(words) > 1 else alternatives
            exact = {(name,): 1.0, **dict.fromkeys(alternatives, 1.0)}
            terms.append(self._as_one(name, exact, spellings.get(index, {})))
        return terms

    def prefix(self, text: str, is_required: bool) -> Sequence[Term]:
        """Return the term for `text*`, or nothing if no word starts so."""
        name, spellings = self._complete(text, is_required)
        return [self._as_one(name, {(name,): 1.0} if name in spellings else {}, spellings)] if spellings else []

    def fuzzy(self, text: str, edits: int) -> Sequence[Term]:
        """Return the term for `text~edits`."""
        name, spellings = self._near(text, edits)
        return [self._as_one(name, {(name,): 1.0}, spellings)]

    def unfinished_text(self, text: str) -> Prefix | None:
        """Analyse a text whose last word is a prefix, unless it has a compound, a repeat or many words."""
        words, extents = self._analyzer.scanner.split_with_extents(text)
        if not 0 < len(words) <= _MAX_EXPANDED_WORDS or any(extents) or not (last := self.lone_prefix(words.pop())):
            return None
        terms = [name for name in self._analyzer.cached_terms(words) if name[0] != STOP_MARK]
        return (encode("\0".join([*terms, ""])), last[1], last[2]) if len(set(terms)) == len(terms) else None

    def expand_operator(self, query: str) -> Expansion | None:
        """Return what `prefix` or `fuzzy` does for a query that is one word with either operator, and else None."""
        try:
            if query[-1:] == "*" and query[:-1].isalnum():
                name, spellings = self._complete(query[:-1], is_required=False)
                is_known = name in spellings
            elif query[-2:] in ("~0", "~1", "~2") and query[:-2].isalnum():
                name, spellings = self._near(query[:-2], int(query[-1]))
                is_known = name in spellings or self._speller().has_term(name)
            else:
                return None
        except ArgumentError:  # The parser will say where the fault is.
            return None
        variants = _weighted({name: 1.0} if is_known else {}, spellings)
        return Expansion([*variants], []) if _is_plain(variants) or not variants else Expansion([], [variants])

    def expand_text(self, text: str, options: WordOptions) -> Expansion | None:
        """Return a text's terms under `typos` and `prefix`, or None if it has a compound, a repeat or many words."""
        if (reading := self._analyzer.read(text)).weights:
            return None
        names, groups = self._analyzer.cached_terms(reading.words), list[dict[str, float]]()
        for index, spellings in self._other_spellings(reading.words, names, options, False).items():
            name = names[index]
            is_known = name in spellings or (is_stop(name) and self._speller().has_term(name))
            if (variants := _weighted({name: 1.0} if is_known else {}, spellings)) in groups:
                return None
            if _is_plain(variants):
                (names[index],) = variants
            else:
                names[index] = STOP_MARK  # It is then left out of the plain terms.
                groups.append(variants)
        terms = [name for name in names if name[0] != STOP_MARK] or ([] if groups else names)
        is_simple = len(set(terms)) == len(terms) <= _MAX_EXPANDED_WORDS - len(groups)
        return Expansion(terms, groups) if is_simple else None

    def _other_spellings(
        self, words: list[str], names: list[str], options: WordOptions, is_required: bool, meant: Container[int] = ()
    ) -> dict[int, dict[str, float]]:
        """Return the completions or the near spellings of the words that have any, by ascending index."""
        completions = self._completions(words[-1], names[-1], is_required) if options.prefix and words else {}
        found = {}
        for index, is_known in enumerate(self._are_known(names) if options.typos else ()):
            if not (is_known or index in meant or is_stop(names[index]) or (completions and index == len(words) - 1)):
                checkpoint()
                if variants := self._speller().typo_variants(words[index]):
                    found[index] = variants
        if completions:
            found[len(words) - 1] = completions
        return found

    def _are_known(self, names: list[str]) -> Sequence[float]:
        return self._speller().has_terms(names) or self._doc_freqs(names).tolist()

    def _complete(self, text: str, is_required: bool) -> tuple[str, dict[str, float]]:
        """Return the term of a prefix as a whole word, and the terms that complete it."""
        word = _one_word(self._analyzer, text, "a prefix must be the start of")
        (name,) = self._analyzer.cached_terms([word])
        return name, self._completions(word, name, is_required)

    def _near(self, text: str, edits: int) -> tuple[str, dict[str, float]]:
        """Return the term of a fuzzy word as it is, and the terms that are near it."""
        (name,) = self._analyzer.cached_terms([word := _one_word(self._analyzer, text, "~ must follow a phrase or")])
        distances = self._speller().near(word, edits)
        least = max(min(distances.values(), default=1), 1)
        return name, {term: OTHER_SPELLING if distance > least else 1.0 for term, distance in distances.items()}

    def _completions(self, word: str, whole: str, keeps_stop_words: bool) -> dict[str, float]:
        names = self._speller().completions(word, whole)
        if keeps_stop_words or STOP_MARK not in "".join(names):
            return dict.fromkeys(names, 1.0)
        content_words = {name: 1.0 for name in names if name[0] != STOP_MARK}
        return content_words or dict.fromkeys(names, 1.0)

    def _as_one(self, typed: str, exact: Variants, spellings: Mapping[str, float]) -> Term:
        """Return one term for the variants that the index has."""
        if len(exact) == 1 and not spellings:
            return typed
        names = sorted({*chain(*exact), *spellings})
        doc_freqs = dict(zip(names, self._doc_freqs(names).tolist(), strict=True))
        exact = {variant: weight for variant, weight in exact.items() if all(map(doc_freqs.get, variant))}
        others: Variants = {(name,): weight for name, weight in spellings.items()}
        variants = _weighted(exact, others)
        ordered = sorted(variants)
        if not ordered or (_is_plain(variants) and len(ordered[0]) == 1):
            return ordered[0][0] if ordered else typed
        # They are weighed as the commonest word among them or, if all are phrases, as the rarest word of the first.
        if words := [variant[0] for variant in ordered if len(variant) == 1]:
            weighed_as = words[commonest(Strings.pack(words), np.array([doc_freqs[word] for word in words]))]
        else:
            weighed_as = min(ordered[0], key=doc_freqs.__getitem__)
        return Synonyms(weighed_as, tuple(ordered), tuple(map(variants.__getitem__, ordered)))
