"""Changing some keys of a stored document, which then takes the place of the old one."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from eliteness._util.arguments import show
from eliteness.documents import field_name
from eliteness.errors import ArgumentError, InputError
from eliteness.indexing.batcher import Revision
from eliteness.storage.reader import IndexReader


def revise(reader: IndexReader, id_: str, changes: object) -> Revision:
    """Return a live document with some changes. It keeps its id and its origin, so that a file still owns it."""
    if not isinstance(changes, Mapping):
        raise ArgumentError(f"changes must map keys to their new values, as in {{'price': 3}}, not {show(changes)}")
    reader.require_stored("updates")
    segment, doc_id = reader.locate(reader.require([id_]).item())
    document, (codes, origins) = segment.stored.get(doc_id), segment.origins
    own_id = reader.fields.read_fields(document)[0]
    places = [_place_of(document, key) for key in changes]  # Found first, so that no new value is ever altered.
    for (mapping, key), value in zip(places, changes.values(), strict=True):
        mapping[key] = value
    with suppress(InputError):  # The batcher refuses such a document, as it does any other.
        if (new_id := reader.fields.read_fields(document)[0]) not in (id_, own_id):
            raise ArgumentError(
                f"an update cannot change the id {show(id_)} to {show(new_id)}: delete the document and add a new one"
            )
    return Revision(id_, origins[codes[doc_id]], document)


def _place_of(mapping: dict[Any, Any], key: object) -> tuple[dict[Any, Any], Any]:
    """Return the mapping and the key that a change is for. As in a filter, case is ignored and a dot leads inside."""
    if key in mapping or not isinstance(key, str):
        return mapping, key
    spellings = {field_name(known): known for known in mapping if isinstance(known, str)}
    if field_name(key) in spellings:
        return mapping, spellings[field_name(key)]
    first, _, rest = key.partition(".")
    inner = mapping.get(first, mapping.get(spellings.get(field_name(first), first)))
    if rest and isinstance(inner, list):
        raise ArgumentError(f"{show(key)} is inside a list: give {show(first)} its whole new value")
    return _place_of(inner, rest) if rest and isinstance(inner, dict) else (mapping, key)
