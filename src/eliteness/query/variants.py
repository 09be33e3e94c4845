"""From a query's words to its terms, each with its variants: synonyms, completions and near spellings."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain, repeat
from typing import NamedTuple, TypeAlias

from eliteness._util.arguments import show
from eliteness._util.arrays import Array
from eliteness._util.cancellation import checkpoint
from eliteness.analysis.scan import Reading
from eliteness.errors import ArgumentError
from eliteness.query.compounds import QueryTerms, is_stop
from eliteness.query.synonyms import SynonymMap
from eliteness.query.tree import Synonyms, Term
from eliteness.storage.reader import IndexReader

Variants: TypeAlias = dict[tuple[str, ...], float]
"""Terms and phrases, each with what one of its occurrences counts as."""

# An occurrence of another spelling counts as this much of one of the word as typed.
_OTHER_SPELLING = 0.5
# A stem can be shorter than what was typed: "aerodynami*" must find "aerodynam". So these complete a prefix too.
_SUFFIXES = "ing ed es ies er ly al ical ation ity ness ment ive ize ance ence able ous ism ful ional ically"
_ENDINGS = sorted({suffix[start:] for suffix in _SUFFIXES.split() for start in range(len(suffix) + 1)} | set("acinou"))


class WordOptions(NamedTuple):
    """How a query's words are matched."""

    needs_all: bool = False
    typos: bool = False
    prefix: bool = False
    synonyms: SynonymMap | None = None


AS_TYPED = WordOptions()


class Expander:
    """Finds the variants that the live documents have. `doc_freqs` looks some terms up in the whole index."""

    def __init__(self, reader: IndexReader, doc_freqs: Callable[[list[str]], Array]) -> None:
        self._reader, self._analyzer, self._doc_freqs = reader, reader.analyzer, doc_freqs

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
        for index, (word, name, alternatives) in enumerate(zip(words, names, synonyms, strict=False), 1):
            checkpoint()
            spellings = self._completions(word, is_required) if options.prefix and index == len(words) else {}
            if options.typos and not spellings and not self._doc_freqs([name])[0]:
                spellings = self._near(word, 1 + (len(word) > 7)) if len(word) > 3 else {}
            # A stop word that is part of a longer synonym stays what it is, so that it is still left out.
            alternatives = () if is_stop(name) and len(words) > 1 else alternatives
            terms.append(self._as_one(name, {(name,): 1.0, **dict.fromkeys(alternatives, 1.0)}, spellings))
        return terms

    def prefix(self, text: str, is_required: bool) -> Sequence[Term]:
        """Return the term for `text*`, or nothing if no word starts so."""
        spellings = self._completions(word := self._one_word(text, "a prefix must be the start of"), is_required)
        name = self._analyzer.term(word)
        return [self._as_one(name, {(name,): 1.0} if name in spellings else {}, spellings)] if spellings else []

    def fuzzy(self, text: str, edits: int) -> Sequence[Term]:
        """Return the term for `text~edits`."""
        name = self._analyzer.term(word := self._one_word(text, "~ must follow a phrase or"))
        return [self._as_one(name, {(name,): 1.0}, self._near(word, edits))]

    def _one_word(self, text: str, rule: str) -> str:
        fold = self._analyzer.fold
        if not (words := self._analyzer.split(text)) or fold(text) not in map(fold, words):
            raise ArgumentError(f"{rule} one word, unlike {show(text)}")
        return text

    def _completions(self, word: str, keeps_stop_words: bool) -> dict[str, float]:
        prefix = self._analyzer.fold(word)
        completed = self._analyzer.terms([prefix + ending for ending in _ENDINGS])
        found = (leaf.segment.terms.strings.starting_with(prefix) for leaf in self._reader.leaves)
        names = sorted(set(completed).union(self._analyzer.stop_terms_starting(prefix), *found))
        live = [name for name, doc_freq in zip(names, self._doc_freqs(names), strict=True) if doc_freq]
        return dict.fromkeys(live if keeps_stop_words else [name for name in live if not is_stop(name)] or live, 1.0)

    def _near(self, word: str, edits: int) -> dict[str, float]:
        folded, names = self._analyzer.fold(word), (leaf.segment.term_names() for leaf in self._reader.leaves)
        return {name: 1.0 for name in chain.from_iterable(names) if _is_within(folded, name, edits)}

    def _as_one(self, typed: str, exact: Variants, spellings: Mapping[str, float]) -> Term:
        """Return one term for the variants that the index has. Other spellings count for less than `exact` ones."""
        if len(exact) == 1 and not spellings:
            return typed
        names = list(dict.fromkeys(chain(*exact, spellings)))
        doc_freqs = dict(zip(names, self._doc_freqs(names).tolist(), strict=True))
        exact = {variant: weight for variant, weight in exact.items() if all(map(doc_freqs.get, variant))}
        scale = _OTHER_SPELLING if exact else 1.0
        variants = {(name,): scale * weight for name, weight in spellings.items() if doc_freqs[name]} | exact
        ordered = sorted(variants)
        if not ordered or (len(ordered) == len(ordered[0]) == 1):
            return ordered[0][0] if ordered else typed
        # They are weighed as the commonest word among them or, if all are phrases, as the rarest word of the first.
        words = [name for name, *rest in ordered if not rest]
        content_words = [name for name in words if not is_stop(name)] or words
        weighed_as = (
            max(content_words, key=doc_freqs.__getitem__) if words else min(ordered[0], key=doc_freqs.__getitem__)
        )
        return Synonyms(weighed_as, tuple(ordered), tuple(map(variants.__getitem__, ordered)))


def _is_within(word: str, other: str, edits: int) -> bool:
    if word == other or not edits or abs(len(word) - len(other)) > edits:
        return word == other
    while word[:1] == other[:1]:
        word, other = word[1:], other[1:]
    rests = [(word[1:], other[1:]), (word[1:], other), (word, other[1:])]
    rests += [(word[2:], other[2:])] * (word[:2] == other[1::-1])
    return any(_is_within(*rest, edits - 1) for rest in rests)
