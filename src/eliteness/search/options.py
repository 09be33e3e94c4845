"""The options of a search, as callers pass them and as they are once checked."""

import marshal
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache, partial
from typing import Any, Generic, Literal, TypedDict, TypeVar

from msgspec import Struct

from eliteness._util import arguments
from eliteness._util.arrays import Array, distinct
from eliteness.errors import ArgumentError
from eliteness.query.arrangement import Arrangement, FacetsLike, SortLike, parse_arrangement
from eliteness.query.boosts import BoostLike, as_of_now
from eliteness.query.filters import conditions
from eliteness.query.filters.conditions import Group, Where
from eliteness.query.filters.selection import FieldSource, FilterChecker
from eliteness.query.synonyms import SynonymMap, SynonymsLike
from eliteness.query.variants import AS_TYPED, WordOptions
from eliteness.scoring.statistics import NO_DOCUMENTS
from eliteness.storage.reader import IndexReader

_Checked = TypeVar("_Checked")
_VALUES_KEPT, _MAX_CACHED_FILTER_BYTES, _MAX_CACHED_SYNONYM_BYTES = 8, 2**18, 2**24
# Later versions write the same value in different ways.
_MARSHAL_VERSION = 2
_PLAIN = {"where", "offset"}
_PLAIN_OR_ARRANGED = {*_PLAIN, *Arrangement._fields}


class QueryArguments(TypedDict, total=False):
    """The options that say which documents a query matches. `Index.search` describes them."""

    where: Where | None
    syntax: bool
    match: Literal["any", "all"]
    typos: bool
    prefix: bool
    synonyms: SynonymsLike | None


class ScoreArguments(QueryArguments, total=False):
    """Those, and the options that change scores."""

    relevant: Iterable[str | int]
    boost: BoostLike | None


class SearchArguments(ScoreArguments, total=False):
    """Those, and the options that arrange the hits."""

    offset: int
    sort: SortLike | None
    collapse: str | None
    facets: FacetsLike | None


class SearchOptions(Struct, frozen=True):
    """What a call asks of all its queries. A struct is quicker to make and to read than a named tuple."""

    syntax: bool = False
    where: Group | None = None
    words: WordOptions = AS_TYPED
    relevant: Array = NO_DOCUMENTS
    offset: int = 0
    are_plain: bool = True
    """Whether they leave the query a plain text."""
    template_syntax: int = 0
    """If they would but for operators, for needing every word or for variants, their index in TEMPLATE_OPTIONS."""
    arrangement: Arrangement | None = None


NO_OPTIONS = SearchOptions()
OPERATORS_ONLY = 1
_OPERATORS = SearchOptions(syntax=True, are_plain=False, template_syntax=OPERATORS_ONLY)
_ALL_WORDS = SearchOptions(words=WordOptions(needs_all=True), are_plain=False, template_syntax=2)
WITH_VARIANTS = 4
"""From this index on, a query's terms depend on the index, so it has no template."""
PREFIX_ONLY = 5
_TYPOS, _PREFIX, _TYPOS_AND_PREFIX = (
    SearchOptions(words=WordOptions(False, *flags), are_plain=False, template_syntax=index)
    for index, flags in enumerate([(True, False), (False, True), (True, True)], WITH_VARIANTS)
)
_ALL_OPERANDS = SearchOptions(True, None, _ALL_WORDS.words, are_plain=False)
TEMPLATE_OPTIONS = NO_OPTIONS, _OPERATORS, _ALL_WORDS, _ALL_OPERANDS, _TYPOS, _PREFIX, _TYPOS_AND_PREFIX


class _ByValue(Generic[_Checked]):
    """Caches a function of plain values by their serialised form, since the caller may change them later."""

    def __init__(self, check: Callable[[Any], _Checked], max_bytes: int) -> None:
        self._check, self._max_bytes = check, max_bytes
        self._check_serialised = lru_cache(_VALUES_KEPT)(lambda serialised: check(marshal.loads(serialised)))

    def __call__(self, value: Any) -> _Checked:
        try:
            if len(serialised := marshal.dumps(value, _MARSHAL_VERSION)) <= self._max_bytes:
                return self._check_serialised(serialised)
        except ValueError:  # Anything else cannot be serialised, or comes back as bytes, which is refused.
            pass
        return self._check(value)


class OptionChecker:
    """Checks callers' options against one snapshot."""

    def __init__(self, reader: IndexReader, fields: FieldSource) -> None:
        self._reader, checker = reader, FilterChecker(reader.snapshot, fields)
        self.parse_filter = _ByValue(lambda where: checker.check(conditions.parse(where)), _MAX_CACHED_FILTER_BYTES)
        self._synonyms = _ByValue(partial(_synonym_map, reader), _MAX_CACHED_SYNONYM_BYTES)
        self._arranging = _ByValue(partial(_arranging, checker), _MAX_CACHED_FILTER_BYTES)

    def check(self, given: Mapping[str, Any], allowed: type) -> SearchOptions:
        """`allowed` is the `TypedDict` that names the options which the call takes."""
        if len(given) == 1:  # Checking these in full would take a tenth of their searches' time.
            if (where := given.get("where")) is not None:
                return SearchOptions(False, self.parse_filter(where))
            if given.get("syntax") is True:
                return _OPERATORS
            if given.get("match") == "all":
                return _ALL_WORDS
            if given.get("prefix") is True:
                return _PREFIX
            if given.get("typos") is True:
                return _TYPOS
            if ("sort" in given or "facets" in given) and allowed is SearchArguments:
                return self._arranging(given)
        where, offset = given.get("where"), given.get("offset", 0)
        if not given.keys() <= allowed.__annotations__.keys():
            refuse_unknown(given, allowed.__annotations__)
        where = None if where is None else self.parse_filter(where)
        offset = offset if type(offset) is int and offset >= 0 else arguments.whole_number("offset", offset)
        if given.keys() <= _PLAIN:
            return SearchOptions(False, where, AS_TYPED, NO_DOCUMENTS, offset)
        arrangement = self._arrangement(given)
        if given.keys() <= _PLAIN_OR_ARRANGED:
            return SearchOptions(False, where, AS_TYPED, NO_DOCUMENTS, offset, True, 0, arrangement)
        syntax, words = arguments.boolean("syntax", given.get("syntax", False)), self._word_options(given)
        relevant = NO_DOCUMENTS if given.get("relevant") is None else self._doc_ids(given["relevant"])
        is_simple = not (words.typos or words.prefix or words.synonyms or len(relevant))
        template_syntax = is_simple * (syntax + 2 * words.needs_all)
        is_plain = is_simple and not template_syntax
        if (words.typos or words.prefix) and not (syntax or words.needs_all or words.synonyms or len(relevant)):
            template_syntax = WITH_VARIANTS - 1 + words.typos + 2 * words.prefix
        return SearchOptions(syntax, where, words, relevant, offset, is_plain, template_syntax, arrangement)

    def _arrangement(self, given: Mapping[str, Any]) -> Arrangement | None:
        if given.keys().isdisjoint(Arrangement._fields):
            return None
        parsed = self._arranging({name: given.get(name) for name in Arrangement._fields}).arrangement
        return parsed._replace(boost=as_of_now(parsed.boost)) if parsed and parsed.boost else parsed

    def _word_options(self, given: Mapping[str, Any]) -> WordOptions:
        if (match := given.get("match", "any")) not in ("any", "all"):
            raise ArgumentError(f"match must be 'any' or 'all', not {arguments.show(match)}")
        return WordOptions(
            needs_all=match == "all",
            typos=arguments.boolean("typos", given.get("typos", False)),
            prefix=arguments.boolean("prefix", given.get("prefix", False)),
            synonyms=None if given.get("synonyms") is None else self._synonyms(given["synonyms"]),
        )

    def _doc_ids(self, relevant: Iterable[str | int]) -> Array:
        ids = arguments.identifiers("relevant", relevant)
        return distinct(self._reader.require(ids)) if ids else NO_DOCUMENTS


def refuse_unknown(given: Iterable[str], names: Collection[str]) -> None:
    if unknown := set(given).difference(names):
        raise TypeError(f"there is no option {min(unknown)!r} here; there are {', '.join(names)}")


def _arranging(checker: FilterChecker, given: Mapping[str, Any]) -> SearchOptions:
    return SearchOptions(arrangement=parse_arrangement(checker, [*map(given.get, Arrangement._fields)]))


def _synonym_map(reader: IndexReader, synonyms: object) -> SynonymMap:
    return SynonymMap(reader.analyzer, synonyms)
