"""What the page offers for an index: its models, and the fields that are worth clicking or sorting by."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

from eliteness._util.cancellation import checkpoint
from eliteness.index import Index, searcher_of
from eliteness.models import MODELS, Model
from eliteness.search.searcher import Searcher
from eliteness.storage.reader import IndexReader
from eliteness.values import as_number, as_time

FILE = "file"
PLACES = "page", "line", "paragraph", "cell", "row"
"""The keys that say where in its file a document is."""
BOOKKEEPING = {*PLACES, "basename", "breadcrumbs", "defines", "is_code", "spellings"}
_SAMPLE_SIZE, _MAX_SAMPLE_CHARACTERS, _MAX_FACETS, _MAX_SORTS, _MAX_VALUE_CHARACTERS = 200, 2**22, 6, 12, 60
_overviews: WeakKeyDictionary[Searcher, dict[str, Any]] = WeakKeyDictionary()


def overview(index: Index) -> dict[str, Any]:
    """Return the facts about a snapshot. Its `commit` differs from that of any other."""
    searcher = searcher_of(index)
    if searcher not in _overviews:
        reader, values = searcher.reader, _sample(searcher.reader) if searcher.reader.is_stored else {}
        models = {name: model for name, model in MODELS.items() if reader.is_stored or not model.first_pass_depth}
        facets = sorted(filter(lambda key: _suits_a_facet(key, values[key]), values), key=lambda key: -len(values[key]))
        facts = {
            "commit": os.urandom(8).hex(),
            "documents": len(index),
            "store": reader.is_stored,
            "default": {
                "spec": searcher.snapshot.model,
                "name": index.default_model.name,
                "settings": _settings(index.default_model),
            },
            "models": {name: _settings(model) for name, model in models.items()},
            "facets": facets[:_MAX_FACETS],
            "sorts": [key for key in values if _is_ordered(values[key])][:_MAX_SORTS],
            "has_files": FILE in values,
        }
        _overviews.setdefault(searcher, facts)
    return _overviews[searcher]


def _settings(model: Model) -> dict[str, float]:
    return {key: value for key, value in model.parameters.items() if key in ("k1", "b") and type(value) is float}


def _sample(reader: IndexReader) -> dict[str, list[Any]]:
    """Return the values of each key in some documents, which are spread evenly through the index."""
    doc_ids, values, size = reader.live_doc_ids(), defaultdict[str, list[Any]](list), 0
    for doc_id in doc_ids[:: len(doc_ids) // _SAMPLE_SIZE + 1].tolist():
        checkpoint()
        document = reader.document(doc_id)
        hidden = {*BOOKKEEPING, "section"} if FILE in document else set()
        for key, value in _scalars(document):
            size += len(value) if isinstance(value, str) else 1
            if value is not None and key not in hidden and not reader.fields.is_id(key):
                values[key].append(value)
        if size > _MAX_SAMPLE_CHARACTERS:
            break
    return values


def _scalars(document: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the values of a document and of the mappings in it, with each of a list's items as one."""
    for key, value in document.items():
        if isinstance(value, dict) and not prefix:
            yield from _scalars(value, f"{key}.")
        elif isinstance(key, str):
            items = value if isinstance(value, list) else [value]
            is_vector = len(items) > 1 and isinstance(items[0], float)
            yield from ((prefix + key, item) for item in items if not is_vector and not isinstance(item, dict | list))


def _suits_a_facet(key: str, values: list[Any]) -> bool:
    """Return whether a key's values are short labels that documents share."""
    if not all(isinstance(value, str | int) for value in values):
        return False
    distinct = set(values)
    are_short = key == FILE or all(len(str(value)) <= _MAX_VALUE_CHARACTERS for value in distinct)
    return are_short and len(distinct) > 1 and (key == FILE or 2 * len(distinct) <= len(values))


def _is_ordered(values: list[Any]) -> bool:
    return any(None not in map(convert, values) for convert in (as_number, as_time)) and len(set(values)) > 1
