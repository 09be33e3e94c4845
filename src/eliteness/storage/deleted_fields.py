"""The fields that deleted documents had, so that a filter on one is not later taken for a misspelling.

Only digests are kept, since a key can itself be the text that its owner deleted.
"""

from collections.abc import Iterable
from itertools import islice
from typing import TypeAlias

from xxhash import xxh32_intdigest

from eliteness.documents import field_name
from eliteness.storage.segment import SegmentReader
from eliteness.strings import encode
from eliteness.values import kinds_by_field

DeletedFields: TypeAlias = frozenset[int] | None
"""None stands for every field, once there have been too many to list."""

_MOST_DIGESTS, _DOCUMENTS_AT_ONCE = 2000, 1024


def _digest(field: str, kind: str) -> int:
    return xxh32_intdigest(encode(f"{kind} {field_name(field)}"))


def includes(known: DeletedFields, field: str, kind: str) -> bool:
    return known is None or _digest(field, kind) in known


def extended(known: DeletedFields, leaves: Iterable[SegmentReader]) -> DeletedFields:
    """Add the fields of the deleted documents of some segments, which are about to be dropped or merged."""
    for leaf in leaves:
        documents = leaf.segment.stored.each_of(leaf.deleted)
        while known is not None and (some := list(islice(documents, _DOCUMENTS_AT_ONCE))):
            known = known.union(_digest(*found) for found in islice(kinds_by_field(some), _MOST_DIGESTS + 1))
            known = known if len(known) <= _MOST_DIGESTS else None
    return known
