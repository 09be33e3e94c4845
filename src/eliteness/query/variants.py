"""From a query's words to its terms, each with its variants: synonyms, completions and near spellings."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain, repeat
from typing import NamedTuple, TypeAlias

from eliteness._util.arguments import show
from eliteness._util.arrays import Array
from eliteness._util.cancellation import checkpoint
from eliteness.analysis.analyzer import STOP_MARK, Analyzer
from eliteness.analysis.scan import Reading
from eliteness.errors import ArgumentError
from eliteness.kernels.search.prefixes import ROWS_PER_TF
from eliteness.query.compounds import QueryTerms, is_stop
from eliteness.query.synonyms import SynonymMap
from eliteness.query.tree import Synonyms, Term
from eliteness.spelling.speller import Speller

Variants: TypeAlias = dict[tuple[str, ...], float]
"""Terms and phrases, each with what one of its occurrences counts as."""

# An occurrence of another spelling counts as this much of one of the word as typed, and as much
# again for a second edit.
_OTHER_SPELLING = 1 / ROWS_PER_TF


class WordOptions(NamedTuple):
    """How a query's words are matched."""

    needs_all: bool = False
    typos: bool = False
    prefix: bool = False
    synonyms: SynonymMap | None = None


AS_TYPED = WordOptions()


class Expander:
    """Finds the variants that the live documents have. `doc_freqs` looks some terms up in the whole index."""

    def __init__(
        self, analyzer: Analyzer, doc_freqs: Callable[[list[str]], Array], speller: Callable[[], Speller]
    ) -> None:
        self._analyzer, self._doc_freqs, self._speller = analyzer, doc_freqs, speller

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
        terms, synonyms = [], options.synonyms.alternatives(names) if options.synonyms else repeat(())
        is_known = self._doc_freqs(names).tolist() if options.typos else []
        for index, (word, name, alternatives) in enumerate(zip(words, names, synonyms, strict=False), 1):
            checkpoint()
            is_unfinished = options.prefix and index == len(words)
            spellings = dict.fromkeys(self._completions(word, is_required), 1.0) if is_unfinished else {}
            if options.typos and not (spellings or alternatives or is_known[index - 1] or is_stop(name)):
                spellings = self._speller().typo_variants(word)
            # A stop word that is part of a longer synonym stays what it is, so that it is still left out.
            alternatives = () if is_stop(name) and len(words) > 1 else alternatives
            terms.append(self._as_one(name, {(name,): 1.0, **dict.fromkeys(alternatives, 1.0)}, spellings))
        return terms

    def prefix(self, text: str, is_required: bool) -> Sequence[Term]:
        """Return the term for `text*`, or nothing if no word starts so."""
        name, names = self.complete(text, is_required)
        spellings = dict.fromkeys(names, 1.0)
        return [self._as_one(name, {(name,): 1.0} if name in spellings else {}, spellings)] if spellings else []

    def complete(self, text: str, is_required: bool) -> tuple[str, list[str]]:
        """Return the term of a prefix as a whole word, and the distinct terms that complete it."""
        word = self._one_word(text, "a prefix must be the start of")
        return self._analyzer.cached_terms([word])[0], self._completions(word, is_required)

    def fuzzy(self, text: str, edits: int) -> Sequence[Term]:
        """Return the term for `text~edits`."""
        name = self._analyzer.term(word := self._one_word(text, "~ must follow a phrase or"))
        distances = self._speller().near(word, edits)
        least = max(min(distances.values(), default=1), 1)
        weights = {term: _OTHER_SPELLING if distance > least else 1.0 for term, distance in distances.items()}
        return [self._as_one(name, {(name,): 1.0}, weights)]

    def _one_word(self, text: str, rule: str) -> str:
        fold = self._analyzer.fold
        if text not in (words := self._analyzer.split(text)) and fold(text) not in map(fold, words):
            raise ArgumentError(f"{rule} one word, unlike {show(text)}")
        return text

    def _completions(self, word: str, keeps_stop_words: bool) -> list[str]:
        names = self._speller().completions(word)
        content_words = [name for name in names if name[0] != STOP_MARK]
        return list(names) if keeps_stop_words or not content_words else content_words

    def _as_one(self, typed: str, exact: Variants, spellings: Mapping[str, float]) -> Term:
        """Return one term for the variants that the index has. Other spellings count for less than `exact` ones."""
        if len(exact) == 1 and not spellings:
            return typed
        names = sorted({*chain(*exact), *spellings})
        doc_freqs = dict(zip(names, self._doc_freqs(names).tolist(), strict=True))
        exact = {variant: weight for variant, weight in exact.items() if all(map(doc_freqs.get, variant))}
        scale = _OTHER_SPELLING if exact else 1.0
        variants = {(name,): scale * spellings[name] for name in names if name in spellings} | exact
        ordered = sorted(variants)
        if not ordered or (len(ordered) == len(ordered[0]) == 1 and variants[ordered[0]] == 1):
            return ordered[0][0] if ordered else typed
        # They are weighed as the commonest word among them or, if all are phrases, as the rarest word of the first.
        words = [variant[0] for variant in ordered if len(variant) == 1]
        content_words = [name for name in words if name[0] != STOP_MARK] or words
        weighed_as = (
            max(content_words, key=doc_freqs.__getitem__) if words else min(ordered[0], key=doc_freqs.__getitem__)
        )
        return Synonyms(weighed_as, tuple(ordered), tuple(map(variants.__getitem__, ordered)))
