"""What the page offers for an index: its models, and the fields that are worth clicking or sorting by."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

from eliteness.index import Index, searcher_of
from eliteness.models import Model
from eliteness.results.passages import bookkeeping_keys
from eliteness.results.samples import sample
from eliteness.search.searcher import Searcher
from eliteness.storage.reader import IndexReader
from eliteness.values import as_number, as_time
from eliteness.web.options import usable_models

FILE = "file"
_MAX_FACETS, _MAX_SORTS, _MAX_VALUE_CHARACTERS = 6, 12, 60
_overviews: WeakKeyDictionary[Searcher, dict[str, Any]] = WeakKeyDictionary()


def overview(index: Index) -> dict[str, Any]:
    """Return the facts about a snapshot. Its `commit` differs from that of any other."""
    searcher = searcher_of(index)
    if searcher not in _overviews:
        reader, values = searcher.reader, _sampled_values(searcher.reader)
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
            "models": {name: _settings(model) for name, model in usable_models(reader.is_stored).items()},
            "facets": facets[:_MAX_FACETS],
            "sorts": [key for key in values if _is_ordered(values[key])][:_MAX_SORTS],
            "has_files": FILE in values,
        }
        _overviews.setdefault(searcher, facts)
    return _overviews[searcher]


def _settings(model: Model) -> dict[str, float]:
    return {key: value for key, value in model.parameters.items() if key in ("k1", "b") and type(value) is float}


def _sampled_values(reader: IndexReader) -> dict[str, list[Any]]:
    values = defaultdict[str, list[Any]](list)
    for document in sample(reader) if reader.is_stored else ():
        hidden = bookkeeping_keys(document) - {FILE}
        for key, value in _scalars(document):
            if value is not None and key not in hidden and not reader.fields.is_id(key):
                values[key].append(value)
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
