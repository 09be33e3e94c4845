"""The parser of the opt-in syntax. Its operators only narrow the hits: a score is that of the plain words."""

import re
from collections.abc import Callable

from eliteness._util.arguments import show
from eliteness._util.cancellation import checkpoint, has_deadline
from eliteness.analysis.analyzer import STOP_MARK, Analyzer
from eliteness.documents import field_name
from eliteness.errors import ArgumentError
from eliteness.query.plain import MAX_QUERY_WEIGHT
from eliteness.query.tree import MUST, MUST_NOT, SHOULD, BooleanQuery, Clause, PhraseQuery, TermsQuery

MAX_OPERATORS = 1000
# A query's operators are applied in one step, which a server cannot interrupt.
MAX_OPERATORS_UNDER_DEADLINE = 100
MAX_EXPANSIONS = 10_000

_CLAUSE = re.compile(
    r"""(?P<sign>[+-]?) (?:(?P<field>[^\W\d][\w.-]{0,99}):(?=[^\s:/]))?
    (?: ["“„](?P<phrase>[^"“”]*)(?P<closed>["“”]?) | (?P<word>[^\s"“„^]+) | (?=\^)) (?:\^(?P<boost>\S*))?""",
    re.VERBOSE,
)
# These are other engines' operators. To read them as words would answer another query than was meant.
_RESERVED = re.compile(r"\A(AND|OR|NOT)\Z|&&|\|\||[()\[\]{}~]")
_BOOST = re.compile(r"\d{1,9}(\.\d*)?|\.\d+", re.ASCII)
# A stem can be shorter than what was typed: "aerodynami*" must find "aerodynam". So these complete a prefix too.
_SUFFIXES = "ing ed es ies er ly al ical ation ity ness ment ive ize ance ence able ous ism ful ional ically"
_ENDINGS = sorted({suffix[start:] for suffix in _SUFFIXES.split() for start in range(len(suffix) + 1)} | set("acinou"))


class Parser:
    """`expand_prefix` gives the index's terms that have a prefix, or are among some others."""

    def __init__(
        self, analyzer: Analyzer, fields: list[str], expand_prefix: Callable[[str, list[str]], list[str]]
    ) -> None:
        self._analyzer, self._fields, self._expand_prefix = analyzer, fields, expand_prefix

    def parse(self, text: str) -> BooleanQuery:
        """Return the query's tree. Optional stop words are left out, unless nothing else would score."""
        clauses, stop_words, scores, operators, expansions = [], list[Clause](), False, 0, 0
        terms_of, split, is_interruptible = self._analyzer.cached_terms, self._analyzer.split, has_deadline()
        max_operators = MAX_OPERATORS_UNDER_DEADLINE if is_interruptible else MAX_OPERATORS
        for match in _CLAUSE.finditer(text):
            if is_interruptible:
                checkpoint()
            sign, field, phrase, closed, word, boost = match.groups()
            if word and not (word.isalnum() and word.islower()):
                _reject_reserved(match)
            if phrase is not None and not closed:
                raise ArgumentError(f"this phrase has no closing quote: {show(match[0])}")
            boosts, is_prefix = None if boost is None else [_boost(match)], word is not None and word[-1] == "*"
            terms = self._expand(word) if is_prefix else terms_of(split(word or phrase or ""))
            if is_prefix and (expansions := expansions + len(terms)) > MAX_EXPANSIONS:
                raise ArgumentError(f"with {show(word)}, the query's prefixes match more than {MAX_EXPANSIONS:,} words")
            if (sign or field or phrase) and (terms or is_prefix):
                kind = PhraseQuery if len(terms) > 1 and not is_prefix else TermsQuery
                query = kind(terms, boosts and boosts * len(terms), self._field_id(field) if field else None)
                clauses.append(Clause(MUST_NOT if sign == "-" else MUST, query))
                scores, operators = scores or (sign != "-" and len(terms) > 0), operators + 1
            else:
                kept, operators = [term for term in terms if term[0] != STOP_MARK], operators + is_prefix
                optional = Clause(SHOULD, TermsQuery(kept or terms, boosts and boosts * len(kept or terms)))
                (clauses if kept else stop_words).append(optional)
                scores = scores or len(kept) > 0
            if operators > max_operators:
                raise ArgumentError(f"a query may have at most {max_operators:,} operators")
        return BooleanQuery(clauses if scores else clauses + stop_words)

    def _field_id(self, field: str) -> int:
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
        return self._expand_prefix(prefix, completed + self._analyzer.stop_terms_starting(prefix))


def _reject_reserved(clause: re.Match[str]) -> None:
    if reserved := _RESERVED.search(clause["word"]):
        raise ArgumentError(
            f"{show(reserved[0])}, at character {clause.start('word') + reserved.start() + 1}, is not an operator. "
            'There are +must, -not, "a phrase", field:word, pre* and word^2; to search for it, put it in quotes'
        )


def _boost(clause: re.Match[str]) -> float:
    if not _BOOST.fullmatch(clause["boost"]) or not (clause["word"] or clause["closed"]):
        raise ArgumentError(
            f"a boost is a word or a phrase, ^ and a number below {MAX_QUERY_WEIGHT:g}, not {show(clause[0])}"
        )
    return float(clause["boost"])
