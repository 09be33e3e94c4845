"""Synonyms as people write them down: rules such as `a, b, c` and `a => b`, the rows of a table, or JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from eliteness._util.arguments import show
from eliteness.documents import field_name
from eliteness.errors import InputError
from eliteness.query.synonyms import MAX_SYNONYMS

_COMMENT = re.compile(r'^\s*"?(#|//|sep=).*|\s(#|//)(\s.*)?$')
_TOKEN = re.compile(
    r"""(?P<separator><=>|<->|=(?!>)|[,;|\t]) | (?P<arrow>=>|->|→|:(?=\s))
    | [ ]*"(?P<quoted>(?:[^"]|"")*)"[ ]*(?=[,;|\t=:→<-]|$) | \\(?P<escaped>.) | (?P<plain>.)""",
    re.VERBOSE,
)
_WORD_KEYS = ("word", "term", "input", "root", "key", "keyword", "canonical")
_LIST_KEYS = ("synonyms", "synonym", "alternatives", "aliases", "variants")
_COLUMN_NAME = re.compile(rf"({'|'.join([*_WORD_KEYS, *_LIST_KEYS, 'alternative', 'alias', 'variant'])})s?_?\d*")


class _Rule(NamedTuple):
    """Each of the words also finds all of the synonyms."""

    words: list[str]
    synonyms: list[str]


def parse_synonyms(text: str) -> dict[str, list[str]]:
    """Return, for each word, the others that it finds. An `InputError` names the line that cannot be read."""
    is_json = text.lstrip().startswith(("{", "["))
    synonyms, pairs = dict[str, dict[str, None]](), 0
    for rule in _json_rules(text) if is_json else _line_rules(text):
        if (pairs := pairs + len(rule.words) * len(rule.synonyms)) > MAX_SYNONYMS:
            raise InputError(f"there may be at most {MAX_SYNONYMS:,} pairs of synonyms")
        for word in rule.words:
            synonyms.setdefault(word, {}).update((other, None) for other in rule.synonyms if other != word)
    return {word: list(others) for word, others in synonyms.items() if others}


def _line_rules(text: str) -> Iterator[_Rule]:
    """Yield a rule for each line, less a table's header and any titles above that."""
    lines = [(number, _COMMENT.sub("", line)) for number, line in enumerate(text.split("\n"), 1)]
    rows = [(number, line, sides) for number, line in lines if (sides := _sides(line)) != [[]]]
    first = next((index for index, (_, _, sides) in enumerate(rows) if sum(map(len, sides)) > 1), None)
    has_header = first is not None and _is_header(rows[first][2])
    for number, line, sides in rows[first + 1 :] if first is not None and has_header else rows:
        if has_header or sum(map(len, sides)) == 1:  # A spreadsheet quotes a cell that holds a list, or a whole rule.
            sides = _sides(line.replace('"', ""))
        is_sentence = len(sides) == len(sides[0]) == 1 and " " in sides[0][0] and not has_header
        if len(sides) > 2 or not all(sides) or is_sentence:
            raise InputError(
                f"line {number}: {show(line)} is not like 'car, automobile' or 'car => automobile', and a comment "
                "starts with #"
            )
        yield _Rule(sides[0], sides[-1])


def _sides(line: str) -> list[list[str]]:
    """Return the words and phrases of a line, in one list or, around an arrow, in several."""
    sides = [[""]]
    for token in _TOKEN.finditer(line):
        if token["arrow"]:
            sides.append([""])
        elif token["separator"]:
            sides[-1].append("")
        else:
            sides[-1][-1] += token[token.lastgroup or 0]
    return [[" ".join(cell.split()) for cell in side if cell.strip()] for side in sides]


def _is_header(sides: list[list[str]]) -> bool:
    names = [field_name(cell) for side in sides for cell in side]
    return all(map(_COLUMN_NAME.fullmatch, names)) and not set(names) <= set(_WORD_KEYS)


def _json_rules(text: str) -> Iterator[_Rule]:
    """Yield the rules of one JSON value, or of several in a row."""
    decoder, end = json.JSONDecoder(), 0
    try:
        while start := re.compile(r"\S").search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            yield from _rules_in(value)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}: this is not JSON ({error.msg}, column {error.colno})") from None
    except RecursionError:
        raise InputError("this JSON is nested too deeply") from None


def _rules_in(value: Any) -> Iterator[_Rule]:
    if isinstance(value, dict):
        yield from _rules_of_object(value)
    elif not isinstance(value, list):
        raise InputError(f"expected lists of words, or a mapping from words to their synonyms, not {show(value)}")
    elif not all(isinstance(item, str) for item in value):
        for item in value:
            yield from _rules_in(item)
    elif any("," in item or "=>" in item for item in value):  # Elasticsearch keeps its rules as a list of lines.
        yield from _line_rules("\n".join(value))
    else:
        yield _Rule(value, value)


def _rules_of_object(value: dict[str, Any]) -> Iterator[_Rule]:
    """Read a record with a key such as `synonyms`, as search services export them, or else a mapping of words."""
    named = {field_name(key): item for key, item in value.items()}
    listed = next((named[key] for key in _LIST_KEYS if key in named), None)
    word = next((named[key] for key in _WORD_KEYS if isinstance(named.get(key), str) and named[key]), None)
    others = [item for key, item in named.items() if key not in _LIST_KEYS]
    if listed is None or any(isinstance(item, list) for item in others):
        yield from (_Rule([key], _words(key, item)) for key, item in value.items())
    elif word:
        yield _Rule([word], _words(word, listed))
    else:
        yield from _rules_in([listed] if isinstance(listed, str) else listed)


def _words(word: str, value: object) -> list[str]:
    if isinstance(value, str):
        return _sides(value)[0]
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise InputError(f"the synonyms of {show(word)} must be a text or a list of texts, not {show(value)}")
    return value
