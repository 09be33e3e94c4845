"""The words of a text that is to be completed or corrected, with their places in it."""

from typing import NamedTuple

from eliteness._util.arguments import show
from eliteness.analysis.analyzer import Analyzer
from eliteness.errors import ArgumentError

MAX_TEXT_CHARACTERS = 10_000


class Word(NamedTuple):
    """Its start and end count characters. Words overlap where a compound has parts, and in scripts without spaces."""

    text: str
    start: int
    end: int


def check_length(characters: int) -> None:
    if characters > MAX_TEXT_CHARACTERS:
        raise ArgumentError(
            f"a text to complete or correct has {characters:,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}"
        )


def words_of(analyzer: Analyzer, text: str) -> list[Word]:
    """Return the words that are in a text as they are, which a user's tokens need not be."""
    if not isinstance(text, str):
        raise ArgumentError(f"the text must be a string, not {show(text)}")
    check_length(len(text))
    spans = analyzer.scanner.character_spans(text)
    return [Word(text[start:end], start, end) for start, end in spans.tolist() if start < end]
