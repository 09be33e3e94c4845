"""Corrections: a text with the likeliest spelling in place of each word that the documents lack."""

import re

from eliteness._util.cancellation import checkpoint
from eliteness.analysis.analyzer import STOP_MARK
from eliteness.analysis.spellings import key_and_word
from eliteness.spelling import typos
from eliteness.spelling.speller import Near, Speller
from eliteness.spelling.text import Word, words_of
from eliteness.strings import Strings

# These are the parts of the query syntax that are not plain words: keywords, fields, prefixes, fuzzy words and ranges.
_SYNTAX = re.compile(r"\b(?:AND|OR|NOT)\b|(?<![\w.])[\w.][\w.-]{0,99}:(?=\S)|\b\w+[*~]|(?<=:)[\[{][^\[\]{}]*")


def correct(speller: Speller, text: str) -> str:
    """Return the text with its typos replaced. All else in it stays as it is."""
    words, is_syntax = words_of(speller.analyzer, text), bytearray(len(text))
    for match in _SYNTAX.finditer(text):
        is_syntax[match.start() : match.end()] = b"\1" * len(match[0])
    words = [word for word in words if not any(is_syntax[word.start : word.end])]
    terms, context, candidates = speller.analyzer.cached_terms([word.text for word in words]), [], {}
    known_end = 0  # A compound comes before its parts, which are right if it is.
    for word, term, is_known in zip(words, terms, map(speller.has_term, terms), strict=True):
        if is_known or term[0] == STOP_MARK:
            context.append(term)
            known_end = max(known_end, word.end)
        elif word.end > known_end and word.text not in candidates:
            checkpoint()
            candidates[word.text] = _likeliest(speller, word.text)
    # The words with the fewest candidates are settled first, and then help to settle the others.
    corrections = {}
    for typed in sorted(filter(candidates.get, candidates), key=lambda typed: len(candidates[typed])):
        best = _choose(speller, candidates[typed], context)
        corrections[typed] = _in_case_of(typed, key_and_word(best.spelling)[1], speller)
        context.append(best.term)
    return _replaced(text, words, corrections)


def _likeliest(speller: Speller, word: str) -> list[Near]:
    chances = speller.nearest(word)
    shown = [near for near in chances if key_and_word(near.spelling)[1]]
    return sorted(shown, key=lambda near: -chances[near])[: typos.MAX_VARIANTS]


def _choose(speller: Speller, candidates: list[Near], context: list[str]) -> Near:
    """Return the candidate that most documents have together with the other words, or of equals, the first."""
    if len(candidates) == 1 or not (documents := speller.documents_with(context)):
        return candidates[0]

    def count(near: Near) -> int:
        term = Strings.pack([near.term])
        return sum(segment.having(term, docs).size for segment, docs in zip(speller.segments, documents, strict=True))

    return max(candidates, key=count)


def _in_case_of(typed: str, word: str, speller: Speller) -> str:
    """Give a word the capitals of the one that was typed, unless that would make it another word."""
    cased = word.upper() if typed.isupper() else word[0].upper() + word[1:] if typed[0].isupper() else word
    return cased if speller.analyzer.term(cased) == speller.analyzer.term(word) else word


def _replaced(text: str, words: list[Word], corrections: dict[str, str]) -> str:
    pieces, end = list[str](), 0
    for word in words:
        if word.text in corrections and word.start >= end:
            pieces += text[end : word.start], corrections[word.text]
            end = word.end
    return "".join([*pieces, text[end:]])
