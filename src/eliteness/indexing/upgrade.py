"""The upgrade of segments of an earlier format, which lack some groups of arrays.

Until an index is written to, a reader derives what it needs in memory, through `Segment.arrays_with`. The first commit
copies each such segment with the missing arrays added, so it is as atomic as any other.
"""

from collections.abc import Callable

from eliteness._util.arrays import Array
from eliteness.indexing.spellings import derive_spellings
from eliteness.storage.columns import stored_columns
from eliteness.storage.segment import Segment
from eliteness.storage.snapshot import Snapshot
from eliteness.storage.spellings import USUAL_SPELLINGS


def _columns(segment: Segment, snapshot: Snapshot) -> dict[str, Array]:
    if not snapshot.settings.store:
        return stored_columns.NO_COLUMNS
    return stored_columns.column_arrays(segment.stored, snapshot.settings.fields)


ADDED_ARRAYS: dict[str, Callable[[Segment, Snapshot], dict[str, Array]]] = {
    stored_columns.DIRECTORY: _columns,
    USUAL_SPELLINGS: derive_spellings,
}
"""For each group, an array that every new segment has, and the function that derives the group for an old one."""
_UNUSED_ARRAYS = {"norms"}


def is_current(segment: Segment) -> bool:
    return all(name in segment.arrays for name in ADDED_ARRAYS)


def upgraded(segment: Segment, snapshot: Snapshot) -> Segment:
    """Return a segment in memory that has the same documents, under the same doc ids, and every array."""
    added: dict[str, Array] = {}
    for name, derive in ADDED_ARRAYS.items():
        if name not in segment.arrays:
            added |= derive(segment, snapshot)
    return Segment(segment.arrays.with_replaced(added, _UNUSED_ARRAYS))
