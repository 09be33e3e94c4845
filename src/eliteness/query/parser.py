"""The parser of the opt-in syntax. From the loosest to the tightest, it binds as SQLite's FTS5 does.

disjunction = conjunction (OR conjunction)*
conjunction = operand ((AND | NOT | AND NOT) operand)*
operand     = NOT operand | sequence
sequence    = ([+ | -] [field:] (word | "phrase" | [range] | "(" disjunction ")") [~n] [^boost])+
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from eliteness._util.arguments import show
from eliteness._util.cancellation import checkpoint, has_deadline
from eliteness.analysis.scan import Reading
from eliteness.documents import FILE_FIELDS, field_name
from eliteness.errors import ArgumentError
from eliteness.query import lexer
from eliteness.query.compounds import (
    QueryTerms,
    Weighted,
    all_of,
    any_of,
    is_stop_query,
    phrase_query,
    without_stop_words,
)
from eliteness.query.filters.conditions import Group, Where
from eliteness.query.lexer import AND, CLOSE, END, NOT, OPEN, OR, PHRASE, RANGE, WORD, Token
from eliteness.query.plain import MAX_QUERY_WEIGHT, is_unfinished
from eliteness.query.ranges import condition_of
from eliteness.query.tree import (
    FILTER,
    MATCH_ALL,
    MUST,
    MUST_NOT,
    SHOULD,
    BooleanQuery,
    Clause,
    FilterQuery,
    QueryTree,
    Term,
    TermsQuery,
    scoring_leaves,
)
from eliteness.query.variants import Expander, WordOptions
from eliteness.storage.reader import IndexReader

MAX_OPERATORS = 1000
# A query's operators are applied in one step, which a server cannot interrupt.
MAX_OPERATORS_UNDER_DEADLINE = 100
MAX_EXPANSIONS = 10_000
MAX_DEPTH = 32
MAX_EDITS, MAX_SLOP, MAX_SLOPPY_WORDS = 2, 1_000_000, 100

_OPERANDS = WORD, PHRASE, RANGE, OPEN
_BOOST = re.compile(r"\d{1,9}(\.\d*)?|\.\d+", re.ASCII)
_WHOLE_NUMBER = re.compile(r"\d{1,9}", re.ASCII)


class Parser:
    """Parses one query. `parse_filter` checks a condition on stored values."""

    def __init__(
        self, reader: IndexReader, expander: Expander, parse_filter: Callable[[Where], Group], options: WordOptions
    ) -> None:
        self._analyzer, self._fields, self._expander = reader.analyzer, reader.field_names, expander
        self._passage_fields = FILE_FIELDS if reader.fields.searches_files_whole and reader.is_stored else ()
        self._parse_filter, self._options = parse_filter, options
        self._max_operators = MAX_OPERATORS_UNDER_DEADLINE if has_deadline() else MAX_OPERATORS
        self._operators = self._expansions = self._depth = 0
        self._exclusions = 0
        """How many of NOT and - apply to what is being read."""

    def parse(self, text: str) -> QueryTree:
        self._text, self._tokens = text, lexer.tokenize(text)[::-1]
        if self._next.kind == END:
            return TermsQuery([])
        query = self._disjunction(None)
        if self._next.kind != END:
            raise self._error(self._next, "this bracket was never opened")
        return query

    @property
    def _next(self) -> Token:
        return self._tokens[-1]

    def _take(self, kind: str) -> bool:
        if is_next := self._next.kind == kind:
            self._count_operator(self._tokens.pop())
        return is_next

    def _error(self, token: Token, fault: str) -> ArgumentError:
        return lexer.error_at(self._text, token.start, fault)

    def _count_operator(self, token: Token) -> None:
        checkpoint()
        self._operators += 1
        if self._operators > self._max_operators:
            raise self._error(token, f"a query may have at most {self._max_operators:,} operators")

    def _disjunction(self, field: str | None) -> QueryTree:
        """`field` is that of the brackets around it, if they have one."""
        queries = [self._conjunction(field)]
        while self._take(OR):
            queries.append(self._conjunction(field))
        return queries[0] if len(queries) == 1 else BooleanQuery([Clause(SHOULD, query) for query in queries])

    def _conjunction(self, field: str | None) -> QueryTree:
        clauses: list[Clause] = []
        while not clauses or self._take(AND) or self._next.kind == NOT:
            is_negated = False
            while self._take(NOT):
                is_negated = not is_negated
            self._exclusions += is_negated
            clauses.append(Clause(MUST_NOT if is_negated else MUST, self._sequence(field)))
            self._exclusions -= is_negated
        return clauses[0].query if len(clauses) == 1 and clauses[0].occur is MUST else _with_the_rest(clauses)

    def _sequence(self, field: str | None) -> QueryTree:
        """Optional stop words are left out, unless nothing else would score."""
        if self._next.kind not in _OPERANDS:
            found = "the query ends" if self._next.kind == END else f"there is {self._next.kind}"
            raise self._error(self._next, f"a word, a phrase or a bracket must come next, but {found}")
        is_operand = self._operators > 0 or self._tokens[-2].kind in (AND, OR, NOT)
        if is_operand and self._next.kind == WORD and self._tokens[-2].kind not in _OPERANDS:
            self._tokens[-1] = self._next._replace(sign=self._next.sign or "+")  # So `wi-fi AND x` needs all of wi-fi.
        clauses, stop_words, default = list[Clause](), list[Clause](), MUST if self._options.needs_all else SHOULD
        forms = list[Weighted]()
        while self._next.kind in _OPERANDS:
            token = self._tokens.pop()
            if token.kind == WORD and not (token.sign or token.field or field or _has_suffix(token)):
                terms = self._plain_words(token)
                forms += terms.extras if default is MUST else terms.forms
                for word in terms.required() if default is MUST else [any_of([part]) for part in terms.parts]:
                    (stop_words if is_stop_query(word) else clauses).append(Clause(default, word))
                continue
            self._count_operator(token)
            is_required = bool(token.sign or token.field or token.kind in (PHRASE, RANGE))
            self._exclusions += token.sign == "-"
            query = self._operand(token, token.field or field, is_required or default is MUST)
            self._exclusions -= token.sign == "-"
            if query is not None:
                clause = Clause(MUST_NOT if token.sign == "-" else MUST if is_required else default, query)
                is_optional_stop = not is_required and is_stop_query(query)
                (stop_words if is_optional_stop else clauses).append(clause)
        if stop_words and not any(leaf.terms for leaf in scoring_leaves(BooleanQuery(clauses))):
            clauses += stop_words
        if forms:
            clauses.append(Clause(SHOULD, any_of(forms)))
        # Exclusions alone find nothing, unless they are an operand of something else.
        is_whole_query = not is_operand and self._next.kind == END
        return BooleanQuery(clauses) if is_whole_query or not clauses else _with_the_rest(clauses)

    def _plain_words(self, token: Token) -> QueryTerms:
        """Take a run of words with no operators together, since a synonym may have several words."""
        texts = [token.text]
        while self._next.kind == WORD and not (self._next.sign or self._next.field or _has_suffix(self._next)):
            texts.append((token := self._tokens.pop()).text)
        if self._analyzer.scanner.has_forms:  # Its neighbours tell whether a stop word is meant.
            reading = self._analyzer.read(" ".join(texts))
        else:
            reading = Reading([word for text in texts for word in self._analyzer.split(text)])
        return self._expander.read(reading, self._options_of(token), self._options.needs_all)

    def _options_of(self, token: Token) -> WordOptions:
        """Only the query's last word may be unfinished. An excluded word is never a guess."""
        if not self._options.typos and not self._options.prefix:
            return self._options
        if self._exclusions:
            return self._options._replace(typos=False, prefix=False)
        is_last = token.end == len(self._text) and token.boost is None and is_unfinished(self._text)
        return self._options._replace(prefix=self._options.prefix and is_last)

    def _operand(self, token: Token, field: str | None, is_required: bool) -> QueryTree | None:
        """Return the query of one token, or of a bracket. Return None if it has no words."""
        if token.kind == OPEN:
            return self._bracket(token, field)
        field_id = self._fields.index(field_name(field)) if field and field_name(field) in self._fields else None
        if token.kind == RANGE or (field and field_id is None):
            return self._filter(token, field)
        words = self._words(token, field, field_id, is_required)
        if field and field_name(field) in self._passage_fields:  # In other documents, these keys are only stored.
            with suppress(ArgumentError):
                choices = [FilterQuery(self._parse_filter(condition_of(token, field))), words]
                return BooleanQuery([Clause(SHOULD, choice) for choice in choices if choice is not None])
        return words

    def _words(self, token: Token, field: str | None, field_id: int | None, is_required: bool) -> QueryTree | None:
        boost = self._boost(token)
        if token.kind == WORD and (token.distance is not None or token.text[-1] == "*"):
            terms = self._expand(token, is_required)
            return TermsQuery(terms, boost and [boost[0]] * len(terms), field_id)
        reading, weight = self._analyzer.read(token.text), boost[0] if boost else 1.0
        if len(reading.words) > 1 and (token.kind == PHRASE or token.sign or field):
            return phrase_query(self._analyzer, reading, weight, field_id, self._slop(token, len(reading.words)))
        options = WordOptions() if token.kind == PHRASE else self._options_of(token)
        found = self._expander.read(reading, options, is_required, weight)
        parts = without_stop_words(found.parts)
        if is_required and (len(parts) > 1 or found.forms):
            required = all_of(found.required() if len(found.parts) > 1 else [any_of(parts, field_id)])
            return BooleanQuery(required + [Clause(SHOULD, any_of([extra])) for extra in found.extras])
        return any_of(parts + found.forms, field_id) if parts else None

    def _bracket(self, opening: Token, field: str | None) -> QueryTree:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self._error(opening, f"brackets may be nested at most {MAX_DEPTH} deep")
        query, closing = self._disjunction(field), self._tokens.pop()
        if closing.kind != CLOSE:
            raise self._error(opening, "this bracket is never closed")
        if closing.distance is not None:
            raise self._error(closing, "~ must come right after a word or a phrase")
        self._depth -= 1
        return _boosted(query, boost[0]) if (boost := self._boost(closing)) else query

    def _filter(self, token: Token, field: str | None) -> QueryTree:
        try:
            return FilterQuery(self._parse_filter(condition_of(token, field)))
        except ArgumentError as error:
            searched = f". The searched fields are {', '.join(self._fields)}" * (token.kind != RANGE)
            raise self._error(token, f"{error}{searched}") from None

    def _expand(self, token: Token, is_required: bool) -> Sequence[Term]:
        edits = token.distance or str(MAX_EDITS)
        if not _WHOLE_NUMBER.fullmatch(edits) or int(edits) > MAX_EDITS:
            raise self._error(token, f"a fuzzy word is a word, ~ and a number of edits from 0 to {MAX_EDITS}")
        try:
            if token.distance is None:
                terms = self._expander.prefix(token.text.rstrip("*"), is_required)
            else:
                terms = self._expander.fuzzy(token.text, int(edits))
        except ArgumentError as error:
            raise self._error(token, str(error)) from None
        self._expansions += sum(1 if isinstance(term, str) else len(term.variants) for term in terms)
        if self._expansions > MAX_EXPANSIONS:
            raise self._error(token, f"the query's fuzzy words and prefixes match more than {MAX_EXPANSIONS:,} words")
        return terms

    def _slop(self, token: Token, word_count: int) -> int:
        if token.distance is None:
            return 0
        if not _WHOLE_NUMBER.fullmatch(token.distance) or int(token.distance) > MAX_SLOP:
            raise self._error(token, f"a phrase's slop is ~ and a whole number up to {MAX_SLOP:,}")
        if word_count > MAX_SLOPPY_WORDS:
            raise self._error(token, f"a phrase with a slop may have at most {MAX_SLOPPY_WORDS} words")
        return int(token.distance)

    def _boost(self, token: Token) -> list[float] | None:
        if token.boost is not None and not _BOOST.fullmatch(token.boost):
            fault = f"a boost is a word or a phrase, ^ and a number below {MAX_QUERY_WEIGHT:g}, not {show(token.boost)}"
            raise self._error(token, fault)
        return None if token.boost is None else [float(token.boost)]


def _has_suffix(token: Token) -> bool:
    return token.distance is not None or token.boost is not None or token.text[-1] == "*"


def _with_the_rest(clauses: list[Clause]) -> BooleanQuery:
    """Return a Boolean query in which exclusions alone leave every other document."""
    only_excludes = all(occur is MUST_NOT for occur, _ in clauses)
    return BooleanQuery([*clauses, Clause(FILTER, MATCH_ALL)] if only_excludes else clauses)


def _boosted(query: QueryTree, boost: float) -> QueryTree:
    if isinstance(query, BooleanQuery):
        return BooleanQuery([Clause(occur, _boosted(inner, boost)) for occur, inner in query.clauses])
    if isinstance(query, FilterQuery):
        return query
    return query._replace(boosts=[boost * old for old in query.boosts or [1.0] * len(query.terms)])
