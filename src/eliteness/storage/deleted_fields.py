"""The fields that deleted documents had, so that a filter on one is not later taken for a misspelling.

Only digests are kept, since a key can itself be the text that its owner deleted.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeAlias

from xxhash import xxh32_intdigest

from eliteness.documents import field_name
from eliteness.storage.segment import SegmentReader
from eliteness.strings import encode
from eliteness.values import ANYTHING, NUMBER, SORT_KEYS, TEXT, TIME

DeletedFields: TypeAlias = frozenset[int] | None
"""A digest for each (field, kind of value). None stands for every field, once there are too many to list."""

_MAX_DIGESTS, _CHUNK_DOCUMENTS = 2000, 1024


def _digest(field: str, kind: str) -> int:
    return xxh32_intdigest(encode(f"{kind} {field_name(field)}"))


def includes(digests: DeletedFields, field: str, kind: str) -> bool:
    """Return whether a deleted document may have had that kind of value in the field."""
    return digests is None or _digest(field, kind) in digests


def extended(digests: DeletedFields, leaves: Iterable[SegmentReader]) -> DeletedFields:
    """Return the digests plus those of the deleted documents of segments that are about to be dropped or merged."""
    for leaf in leaves:
        documents = leaf.segment.stored.get_many(leaf.deleted)
        while digests is not None and (chunk := list(islice(documents, _CHUNK_DOCUMENTS))):
            digests = digests.union(_digest(*pair) for pair in islice(_field_kinds(chunk), _MAX_DIGESTS + 1))
            digests = digests if len(digests) <= _MAX_DIGESTS else None
    return digests


def _field_kinds(documents: list[dict[Any, Any]]) -> Iterator[tuple[str, str]]:
    """Yield (dotted path, kind) for each path in the documents: `ANYTHING`, and each ordered kind that it holds."""
    pending: list[tuple[str, list[Any]]] = [("", documents)]
    while pending:
        prefix, mappings = pending.pop()
        columns = defaultdict[Any, list[Any]](list)
        for mapping in mappings:
            for key, value in mapping.items():
                columns[key].append(value)
        for key, column in columns.items():
            while list in (types := set(map(type, column))):
                column = [item for value in column for item in (value if type(value) is list else [value])]
            yield (path := f"{prefix}{key}"), ANYTHING
            if str in types:
                yield path, TEXT
            # A text that spells a number or a date starts with a space, sign, point or digit, which sort before ":".
            candidates = [value for value in column if type(value) is not str or value < ":"]
            for kind in NUMBER, TIME:
                if any(sort_key is not None for sort_key in map(SORT_KEYS[kind], candidates)):
                    yield path, kind
            if dict in types:
                pending.append((f"{path}.", [value for value in column if type(value) is dict]))
