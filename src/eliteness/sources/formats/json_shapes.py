"""Where the records are in one JSON value, in the shapes that programs write them."""

from itertools import chain
from typing import Any

from eliteness._util.arguments import show
from eliteness.documents import Fields, field_name, texts_in
from eliteness.sources.formats.rows import Skip

# A list under one of these keys is the whole content, and a title beside it names only the file.
_ENVELOPE_KEYS = ("data", "items", "results", "records", "rows", "documents", "docs", "hits", "value")
_MOST_ENVELOPES = 8


def records_in(value: Any, keys: Fields, skip: Skip, depth: int = 0) -> list[Any] | None:
    """Return the records of a value, or None if it is itself one."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    kinds, has_text, has_id = set(map(type, value.values())), any(map(keys.is_text, value)), any(map(keys.is_id, value))
    if has_text and kinds == {dict} and _are_columns(value):  # As pandas writes a frame.
        labels = next(iter(value.values()))
        return [{name: column[label] for name, column in value.items()} for label in labels]
    if has_text and kinds == {list} and has_id and len(set(map(len, value.values()))) == 1:
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    has_body = any(isinstance(value[key], str) for key in value if keys.is_body(key))
    own_keys = [key for key in value if keys.is_text(key) and not _is_table(value[key])]
    # An export may have an id and a name too, but only a record has an id and a title, or a body.
    is_record = has_body or (has_id and not all(map(keys.is_secondary, own_keys)))
    if not is_record and (tables := _tables_in(value, keys, bool(own_keys))):
        return _of_tables(value, tables, keys, skip)
    if kinds == {dict} and all(any(map(keys.is_text, row)) for row in value.values()):
        return _by_id(value, keys)
    if has_text:
        return None
    envelope = next((key for key in value if field_name(key) in _ENVELOPE_KEYS and isinstance(value[key], dict)), None)
    if envelope and depth < _MOST_ENVELOPES and (records := records_in(value[envelope], keys, skip, depth + 1)):
        _report_unread({key: rest for key, rest in value.items() if key != envelope}, keys, skip)
        return records
    if kinds == {dict}:
        return _by_id(value, keys)
    if kinds == {str} and keys.takes_pairs and not has_id:
        return [{keys.id_key: id_, keys.plain_key: text} for id_, text in value.items()]
    return None


def _by_id(value: dict[str, dict[str, Any]], keys: Fields) -> list[dict[str, Any]]:
    """Return the objects of a mapping, each with its key as its id unless it has one."""
    return [row if any(map(keys.is_id, row)) else {keys.id_key: id_, **row} for id_, row in value.items()]


def _are_columns(value: dict[str, dict[str, Any]]) -> bool:
    first, *others = value.values()
    return all(column.keys() == first.keys() for column in others)


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(type(row) is dict for row in value)


def _tables_in(value: dict[str, Any], keys: Fields, has_own_text: bool) -> dict[str, list[dict[str, Any]]]:
    """Return the lists of records that have text or, failing that, the one list that the error should be about."""
    tables = {key: rows for key, rows in value.items() if _is_table(rows)}
    with_text = {key: rows for key, rows in tables.items() if any(map(keys.is_text, rows[0]))}
    return with_text or (tables if len(tables) == 1 and not has_own_text else {})


def _of_tables(value: dict[str, Any], tables: dict[str, list[Any]], keys: Fields, skip: Skip) -> list[Any]:
    """Return the records of an object's lists, and then one of what is left, if that has text of its own."""
    rest = {key: item for key, item in value.items() if key not in tables}
    own_texts = [field_name(key) for key in rest if keys.is_text(key)]
    is_envelope = own_texts == ["title"] and all(field_name(key) in _ENVELOPE_KEYS for key in tables)
    is_record = bool(own_texts) and not is_envelope and not keys.takes_pairs
    if not is_record:
        _report_unread(rest, keys, skip)
    return [*chain.from_iterable(_with_distinct_ids(tables, keys)), *[rest] * is_record]


def _with_distinct_ids(tables: dict[str, list[Any]], keys: Fields) -> list[list[Any]]:
    """Each list of an export often numbers its records from 1. Their ids then get the list's key, as in posts/1."""
    if len(tables) == 1:
        return list(tables.values())
    ids = [{str(row[key]) for row in rows for key in filter(keys.is_id, row)} for rows in tables.values()]
    if sum(map(len, ids)) == len(set().union(*ids)):
        return list(tables.values())
    return [
        [row | {key: f"{name}/{row[key]}" for key in filter(keys.is_id, row) if row[key] is not None} for row in rows]
        for name, rows in tables.items()
    ]


def _report_unread(rest: dict[str, Any], keys: Fields, skip: Skip) -> None:
    """A title, a status or a date beside the records is no loss, but a sentence or a list may be."""
    for key, item in rest.items():
        if texts := list(texts_in(item)):
            is_loss = not keys.is_text(key) and (_is_table(item) or any(" " in text for text in texts))
            skip(f"key {show(key)}", "outside its records", is_loss)
