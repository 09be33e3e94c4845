"""The values inside a document's mappings and lists, which are named by paths such as `meta.title`."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from eliteness.documents import Fields, field_name
from eliteness.errors import InputError

_NAMES_KEPT = 1024
_cached_name = lru_cache(_NAMES_KEPT)(field_name)


def values_at(value: object, field: str, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value that a normalized field names, with its path as it is spelled, such as `Authors.0.Name`.

    A list stands for each of its items, and a key may itself hold a dot. A null or an empty list on the way is a null.
    """
    if isinstance(value, Mapping):
        for key, inner in value.items():
            if isinstance(key, str) and field.startswith(name := _cached_name(key)):
                if name == field:
                    yield path + key, inner
                elif field[len(name)] == ".":
                    yield from values_at(inner, field[len(name) + 1 :], f"{path}{key}.")
    elif isinstance(value, list | tuple) and value:
        for position, item in enumerate(value):
            yield from values_at(item, field, f"{path}{position}.")
    elif value is None or isinstance(value, list | tuple):
        yield path + field, None


def scalars_in(path: str, value: object) -> Iterator[tuple[str, Any]]:
    """Yield all in a stored value that is neither a mapping nor a list, in order, each with its path."""
    pending = [(path, value)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            pending += reversed([(f"{path}.{key}", item) for key, item in items])
        else:
            yield path, value


class NestedFields(Fields):
    """Reads a field whose name has a dot from inside a document too, and not only from a key of that name."""

    def __init__(self, text_keys: Sequence[str], id_keys: Sequence[str] | None, needs_id: bool) -> None:
        self._paths = [name for name in dict.fromkeys(map(field_name, text_keys)) if "." in name]
        self._parents = {path[:end] for path in self._paths for end, mark in enumerate(path) if mark == "."}
        super().__init__(text_keys, id_keys, needs_id=needs_id)

    def is_text(self, key: str) -> bool:
        return super().is_text(key) or self.is_parent(key)

    def is_body(self, key: str) -> bool:
        return super().is_body(key) and not self.is_parent(key)

    def is_parent(self, key: object) -> bool:
        return isinstance(key, str) and _cached_name(key) in self._parents

    def read_fields(self, document: Mapping[str, Any]) -> tuple[str | None, list[str], tuple[int, ...]]:
        found: dict[str, list[Any]] = {}
        try:
            for field, _, value in self._nested_values(document):
                if field not in found:
                    found[field] = [*_as_list(document.get(field, ()))]
                found[field] += _as_list(value)
        except RecursionError:
            raise InputError("it is nested too deeply, or holds itself") from None
        return super().read_fields({**document, **found})

    def searched_values(self, document: Mapping[str, Any]) -> Iterator[tuple[int, str, Any]]:
        if any(isinstance(key, str) and field_name(key) in self._text_names for key in document):
            yield from super().searched_values(document)
        for field, path, value in self._nested_values(document):
            yield self._text_names.index(field), path, value

    def _nested_values(self, document: Mapping[str, Any]) -> Iterator[tuple[str, str, Any]]:
        parents = {key: value for key, value in document.items() if self.is_parent(key)}
        for field in self._paths:
            below = {key: value for key, value in parents.items() if _cached_name(key) != field}
            yield from ((field, path, value) for path, value in values_at(below, field))


def _as_list(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]
