"""Synonyms as people write them down: rules such as `a, b, c` and `a => b`, the rows of a table, or JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from eliteness._util.arguments import show
from eliteness.documents import field_name
from eliteness.errors import InputError
from eliteness.query.synonyms import MAX_SYNONYMS
from eliteness.sources.formats.separators import csv, split_line, split_rows

_COMMENT_LINE = re.compile(r'^[ \t]*"?(#|//|sep=).*', re.MULTILINE)
_COMMENT_AT_END = re.compile(r"\s(#|//)(\s.*)?$")
_SEPARATOR = re.compile(r"[,;|\t]")
_NOT_SPACE = re.compile(r"\S")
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
    text = _COMMENT_LINE.sub("", text)
    is_json = text.lstrip().startswith(("{", "["))
    synonyms, pairs = dict[str, dict[str, None]](), 0
    for rule in _json_rules(text) if is_json else _line_rules(text):
        if (pairs := pairs + len(rule.words) * len(rule.synonyms)) > MAX_SYNONYMS:
            raise InputError(f"there may be at most {MAX_SYNONYMS:,} pairs of synonyms")
        for word in rule.words:
            synonyms.setdefault(word, {}).update((other, None) for other in rule.synonyms if other != word)
    return {word: list(others) for word, others in synonyms.items() if others}


def _line_rules(text: str) -> Iterator[_Rule]:
    """Yield a rule for each line, or for each row of a table if the first line with several cells is a header."""
    lines = [_COMMENT_AT_END.sub("", line) for line in text.split("\n")]
    first = next((index for index, line in enumerate(lines) if sum(map(len, _sides(line))) > 1), None)
    if first is not None and (separator := _SEPARATOR.search(lines[first])):
        header = [field_name(cell) for cell in split_line(lines[first], separator[0])]
        if len(known := set(filter(_COLUMN_NAME.fullmatch, header))) > 1 and not known <= set(_WORD_KEYS):
            yield from _table_rules(header, lines[first + 1 :], separator[0])
            return
    for number, line in enumerate(lines, 1):
        if (sides := _sides(line)) == [[]]:
            continue
        if sum(map(len, sides)) == 1:  # A spreadsheet of one column quotes each whole rule.
            sides = _sides(line.replace('"', ""))
        is_sentence = len(sides) == len(sides[0]) == 1 and " " in sides[0][0]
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


def _table_rules(header: list[str], lines: list[str], separator: str) -> Iterator[_Rule]:
    """Yield a group for each row. A cell may hold a list, and columns such as ids and notes are left out."""
    ignored = {column for column, name in enumerate(header) if name and not _COLUMN_NAME.fullmatch(name)}
    try:
        rows = split_rows(lines, separator)
    except csv.Error as error:
        raise InputError(f"this table cannot be read: {error}") from None
    for row in rows:
        cells = (cell for column, cell in enumerate(row) if column not in ignored)
        words = [word.strip() for cell in cells for word in re.split(r"[,;|\n]", cell) if word.strip()]
        yield _Rule(words, words)


def _json_rules(text: str) -> Iterator[_Rule]:
    """Yield the rules of one JSON value, or of several in a row."""
    decoder, end = json.JSONDecoder(), 0
    try:
        while start := _NOT_SPACE.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            yield from _rules_in(value)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}: this is not JSON ({error.msg}, column {error.colno})") from None
    except RecursionError:
        raise InputError("this JSON is nested too deeply") from None
    except InputError:
        raise
    except ValueError:
        raise InputError("this JSON has too long a number") from None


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
