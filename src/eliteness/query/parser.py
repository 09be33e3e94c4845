"""The opt-in syntax. Its operators only narrow the hits: a score is that of the words, as in plain text."""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from eliteness._util.arguments import show
from eliteness._util.cancellation import checkpoint, has_deadline
from eliteness.analysis.analyzer import STOP_MARK, Analyzer
from eliteness.documents import field_name
from eliteness.errors import ArgumentError
from eliteness.kernels.match import ANY_IN_FIELD, ANY_TERM, EVERY_FIELD, PHRASE
from eliteness.query.plain import MAX_QUERY_WEIGHT

MAX_OPERATORS = 1000
# A query's operators are applied in one step, which a server cannot interrupt.
MAX_OPERATORS_UNDER_DEADLINE = 100
MAX_EXPANSIONS = 10_000

_CLAUSE = re.compile(
    r"""(?P<sign>[+-]?) (?:(?P<field>[^\W\d][\w.-]{0,99}):(?=[^\s:/]))?
    (?: ["“„](?P<phrase>[^"“”]*)(?P<closed>["“”]?) | (?P<word>[^\s"“„^]+) | (?=\^)) (?:\^(?P<boost>\S*))?""",
    re.VERBOSE,
)
# Other engines' operators. To read them as words would answer another query than was meant.
_RESERVED = re.compile(r"\A(AND|OR|NOT)\Z|&&|\|\||[()\[\]{}~]")
_BOOST = re.compile(r"\d{1,9}(\.\d*)?|\.\d+", re.ASCII)
# A stem can be shorter than what was typed: "aerodynami*" must find "aerodynam". So these complete a prefix too.
_SUFFIXES = "ing ed es ies er ly al ical ation ity ness ment ive ize ance ence able ous ism ful ional ically"
_ENDINGS = sorted({suffix[start:] for suffix in _SUFFIXES.split() for start in range(len(suffix) + 1)} | set("acinou"))


Step: TypeAlias = tuple[int, bool, int, list[str]]
"""A test, whether a document must pass it or fail it, a field, and terms: see `eliteness.kernels.match`."""


class Parsed(NamedTuple):
    terms: list[str]
    amounts: list[float]
    steps: list[Step]


class Parser:
    def __init__(self, analyzer: Analyzer, fields: list[str], complete: Callable[[str, list[str]], list[str]]) -> None:
        """`complete` gives the index's terms that have a prefix, or are among some others."""
        self._analyzer, self._fields, self._complete = analyzer, fields, complete

    def parse(self, text: str) -> Parsed:
        parsed, stop_words = Parsed([], [], []), Parsed([], [], [])
        operators = expansions = 0
        most_operators = MAX_OPERATORS_UNDER_DEADLINE if has_deadline() else MAX_OPERATORS
        for clause in _CLAUSE.finditer(text):
            checkpoint()
            sign, field, phrase, closed, word, boost = clause.groups()
            if word and (reserved := _RESERVED.search(word)):
                place = clause.start("word") + reserved.start() + 1
                raise ArgumentError(
                    f"{show(reserved[0])}, at character {place}, is not an operator. "
                    'There are +must, -not, "a phrase", field:word, pre* and word^2; to search for it, put it in quotes'
                )
            if phrase is not None and not closed:
                raise ArgumentError(f"this phrase has no closing quote: {show(clause[0])}")
            is_prefix, amount = bool(word) and word[-1] == "*", 1.0 if boost is None else _boost(clause)
            terms = (
                self._expand(word)
                if is_prefix
                else self._analyzer.remembered_terms(self._analyzer.split(word or phrase or ""))
            )
            narrows = bool(sign or field or phrase) and bool(terms or is_prefix)
            if narrows:
                number = self._field_number(field)
                test = PHRASE if len(terms) > 1 and not is_prefix else ANY_TERM if field is None else ANY_IN_FIELD
                parsed.steps.append((test, sign != "-", number, terms))
            for term in terms if sign != "-" else ():
                scored = parsed if narrows or term[0] != STOP_MARK else stop_words
                scored.terms.append(term)
                scored.amounts.append(amount)
            operators, expansions = operators + (narrows or is_prefix), expansions + is_prefix * len(terms)
            if operators > most_operators:
                raise ArgumentError(f"a query may have at most {most_operators:,} operators")
            if expansions > MAX_EXPANSIONS:
                raise ArgumentError(f"with {show(word)}, the query's prefixes match more than {MAX_EXPANSIONS:,} words")
        return parsed if parsed.terms else stop_words._replace(steps=parsed.steps)

    def _field_number(self, field: str | None) -> int:
        if field is None:
            return EVERY_FIELD
        if field_name(field) not in self._fields:
            raise ArgumentError(
                f"{show(field)} is not a searched field; those are {', '.join(self._fields)}. For others, use a filter"
            )
        return self._fields.index(field_name(field))

    def _expand(self, word: str) -> list[str]:
        stem, fold = word.rstrip("*"), self._analyzer.fold
        if not (words := self._analyzer.split(stem)) or fold(stem) not in map(fold, words):
            raise ArgumentError(f"a prefix must be the start of one word, unlike {show(word)}")
        prefix = fold(stem)
        completed = self._analyzer.terms([prefix + ending for ending in _ENDINGS])
        return self._complete(prefix, completed + self._analyzer.stop_terms_starting(prefix))


def _boost(clause: re.Match[str]) -> float:
    if not _BOOST.fullmatch(clause["boost"]) or not (clause["word"] or clause["closed"]):
        raise ArgumentError(
            f"a boost is a word or a phrase, ^ and a number below {MAX_QUERY_WEIGHT:g}, not {show(clause[0])}"
        )
    return float(clause["boost"])
