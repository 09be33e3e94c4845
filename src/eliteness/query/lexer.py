"""The tokens of the opt-in syntax."""

import re
from typing import NamedTuple

from eliteness._util.text import printable
from eliteness.errors import ArgumentError

AND, OR, NOT, OPEN, CLOSE, END, WORD, PHRASE, RANGE = "AND", "OR", "NOT", "(", ")", "end", "word", "phrase", "range"
_KEYWORDS = {"AND": AND, "&&": AND, "OR": OR, "||": OR, "NOT": NOT}
_OPENING_QUOTES, _CLOSING_QUOTES = '"“„', '"“”'
QUOTE = re.compile(f"[{_OPENING_QUOTES}{_CLOSING_QUOTES}]")
_TOKEN = re.compile(
    rf"""(?P<sign>[+-]?) (?:(?P<field>[^\W\d][\w.-]{{0,99}}):(?=[^\s:/)]))?
    (?: (?P<open>\()
      | (?: [{_OPENING_QUOTES}](?P<phrase>[^{_CLOSING_QUOTES}]*)(?P<closed>[{_CLOSING_QUOTES}]?)
          | (?P<range>[\[{{](?:"[^"]*"|[^\]}}"])*[\]}}]?) | (?P<close>\))
          | (?P<word>&&|\|\||(?:[^\s{_OPENING_QUOTES}^~()\[\]{{}}&|]|&(?!&)|\|(?!\|))+)
          | (?P<stray>[\]}}]) | (?=[~^]) )
        (?:~(?P<distance>[^\s^()]*))? (?:\^(?P<boost>[^\s()]*))? )""",
    re.VERBOSE,
)
_CONTEXT_CHARACTERS = 30


class Token(NamedTuple):
    """An operator, a bracket or an operand, with what is written just before and after it."""

    kind: str
    start: int
    end: int
    text: str = ""
    sign: str = ""
    field: str | None = None
    distance: str | None = None
    """What follows ~."""
    boost: str | None = None
    """What follows ^."""


def error_at(query: str, position: int, fault: str) -> ArgumentError:
    """Return an error that gives the place in a query, and shows the text from there on."""
    rest = query[position : position + _CONTEXT_CHARACTERS] + "…" * (len(query) > position + _CONTEXT_CHARACTERS)
    return ArgumentError(f"{fault}, at character {position + 1}" + (f": {printable(rest)}" if rest else ", the end"))


def tokenize(query: str) -> list[Token]:
    """Return a query's tokens, and then END."""
    tokens = []
    for match in _TOKEN.finditer(query):
        sign, field, opening, phrase, closed, bounds, closing, word, stray, distance, boost = match.groups()
        start, end = match.span()
        if word:
            is_bare = end - start == len(word)
            kind, text = _KEYWORDS.get(word, WORD) if is_bare else WORD, word
        elif phrase is not None:
            if not closed:
                raise error_at(query, match.start("phrase") - 1, "this phrase has no closing quote")
            kind, text = PHRASE, phrase
        elif opening or closing or bounds:
            kind, text = OPEN if opening else CLOSE if closing else RANGE, bounds or ""
            start = match.start("close") if closing else start
        elif stray:
            raise error_at(query, match.start("stray"), f"this {stray} closes no range")
        elif distance is not None:
            raise error_at(query, start, "~ must come right after a word or a phrase")
        else:
            raise error_at(query, start, "a boost is a word or a phrase, ^ and a number, with no space between")
        tokens.append(Token(kind, start, end, text, sign, field, distance, boost))
    return [*tokens, Token(END, len(query), len(query))]
